# shellcheck shell=bash
# Runs `kubeadm VERB` on a control plane machine at ADDRESS. PEERS serve the API until this machine does. ETCD_DATA,
# unless it is empty, is a restored data folder to start from.
set -euo pipefail
cd "$(dirname "$0")"
trap 'rm -rf "$PWD"' EXIT
agent=/usr/local/sbin/keelson-node
flags=(--config config --node-name "$(</etc/keelson/node-name)")
[ "$VERB" != init ] || flags+=(--skip-token-print)

# Before 1.33, kubeadm waits only for the API server, so a bad flag of another component would reach every member.
await_components() {
  local component tries=0
  [[ $(kubeadm version -o short) == v1.3[12].* ]] || return 0
  for component in kube-controller-manager:10257 kube-scheduler:10259; do
    until curl -fsko /dev/null --noproxy '*' --max-time 2 "https://127.0.0.1:${component#*:}/healthz"; do
      ((++tries < 120)) || { echo "${component%:*} is not healthy. Check its args in the spec."; return 1; }
      sleep 2
    done
  done
}

# A joining kubelet talks to its own API server, and has backed off for up to half a minute by the time that is ready.
wake_kubelet() {
  until curl -fsko /dev/null --noproxy '*' --max-time 2 "https://$ADDRESS:6443/readyz"; do sleep 0.5; done
  # One that is starting the API's pods, whose ids have hyphens, is awake. A restart would fail their containers.
  compgen -G '/var/lib/kubelet/pods/*-*/containers' >/dev/null || systemctl try-restart kubelet
}

$agent clean
id etcd &>/dev/null || useradd -rUM -d /var/lib/etcd -s /usr/sbin/nologin etcd
install -d -m 700 -o etcd -g etcd /var/lib/etcd
if [ -n "$ETCD_DATA" ]; then
  mv "$ETCD_DATA/member" /var/lib/etcd
  flags+=(--ignore-preflight-errors DirAvailable--var-lib-etcd --skip-phases addon)
fi
mkdir -p /etc/kubernetes/pki
cp -r pki/. /etc/kubernetes/pki
rm -rf /etc/kubernetes/files
cp -r files /etc/kubernetes/files

$agent point "${PEERS[@]}" "$ADDRESS"
[ "$VERB" != join ] || wake_kubelet &
kubeadm "$VERB" "${flags[@]}"
await_components
# kubeadm puts only the signing CA into kubeconfigs, and into cluster-info, from which workers take their trust.
if ! cmp -s pki/ca.crt pki/ca-signing.crt; then
  sed -i "s|\(certificate-authority-data:\).*|\1 $(base64 -w0 pki/ca.crt)|" /etc/kubernetes/*.conf
  [ "$VERB" != init ] || kubeadm init phase bootstrap-token --skip-token-print --config config
fi
$agent point "$ADDRESS"
sync -f /var/lib/keelson
touch /var/lib/keelson/join
sync /var/lib/keelson
