# shellcheck shell=bash
# The four things that the steward may ask of root, by one word on a socket. The answer ends with `done`. The work
# goes on if the steward dies.
set -euo pipefail
here=$(dirname "$0")
pki=/etc/kubernetes/pki
run() { bash -euo pipefail "$here/$1.sh"; }

# A key, its certificate for the API, and the CAs. The name is fixed, so this gives no more than the steward's rights.
credentials() {
  openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout - -days 1 \
    -subj /CN=keelson:steward -CA $pki/ca.crt -CAkey $pki/ca.key -addext extendedKeyUsage=clientAuth 2>/dev/null
  cat $pki/ca.crt
}

renew() {
  CONFIG=$(printf '%s\n' 'apiVersion: kubeadm.k8s.io/v1beta4' 'kind: ClusterConfiguration' \
    'encryptionAlgorithm: ECDSA-P256' "kubernetesVersion: $(kubeadm version -o short)") run renew-control-plane
  ROLE=control-plane CLIENT_PEM='' SERVER_PEM='' run renew-kubelet
}

# The version of Kubernetes, then etcd's snapshot as its gateway streams it. Only while backups are ordered.
snapshot() {
  [ -e /etc/keelson/backups.json ]
  kubeadm version -o short
  curl -sS --http1.1 --noproxy '*' --connect-timeout 10 --max-time 7200 --cacert $pki/etcd/ca.crt \
    --cert $pki/etcd/healthcheck-client.crt --key $pki/etcd/healthcheck-client.key \
    -d '{}' https://127.0.0.1:2379/v3/maintenance/snapshot 2>&1
}

read -r -t 10 word
[ -e /var/lib/keelson/join ] || { echo absent; exit; }
case $word in
  credentials) credentials ;;
  certificates) run list-certificates ;;
  renew) renew </dev/null >&2 ;;
  snapshot) snapshot </dev/null ;;
  *) exit 1 ;;
esac
echo 'done' 2>/dev/null || true
