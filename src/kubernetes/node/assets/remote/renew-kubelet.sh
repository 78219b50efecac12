# shellcheck shell=bash
# Gives the kubelet CLIENT_PEM and SERVER_PEM, each a certificate with its key, unless they are empty. Its pods run on
# while it is stopped. If ROLE is control-plane, the programs that read old files restart too, and with
# RESTART_ETCD so does etcd, which reads its CAs only once.
pki=/var/lib/kubelet/pki

running() {
  for name; do
    ctr -n k8s.io containers list -q \
      "labels.\"io.kubernetes.container.name\"==$name,labels.\"io.kubernetes.pod.name\"==$name-$(</etc/keelson/node-name)"
  done | grep -Fxf <(ctr -n k8s.io tasks list | awk '$3 == "RUNNING" { print $1 }') || true
}

# The kubelet starts them again. An API server takes no more requests once it is told, but its watches hold it up.
stop() {
  for signal in TERM KILL; do
    for id in $(running "$@"); do ctr -n k8s.io tasks kill -s SIG$signal "$id" || true; done
    deadline=$((SECONDS + 15))
    [[ $signal != TERM || $1 != kube-apiserver ]] || deadline=$((SECONDS + 5))
    while [ -n "$(running "$@")" ] && ((SECONDS < deadline)); do sleep 1; done
  done
  [ -z "$(running "$@")" ]
}

give() {
  [ -n "$2" ] || return 0
  local file
  file=$pki/kubelet-$1-$(date -u +%F-%H-%M-%S).pem
  printf %s "$2" >"$file"
  sync "$file"
  ln -sfT "$file" "$pki/kubelet-$1-current.pem"
}

exec 9>/run/keelson-renewal.lock
flock 9
touch /var/lib/keelson/renewing
sync /var/lib/keelson
umask 077
trap 'systemctl start kubelet' EXIT
trap '' HUP PIPE
systemctl stop kubelet
give client "$CLIENT_PEM"
# A kubelet that signs its own serving certificate makes another when there is none.
if grep -q '^serverTLSBootstrap: true' /var/lib/kubelet/config.yaml; then give server "$SERVER_PEM"; else rm -f $pki/kubelet.{crt,key}; fi
[ "$ROLE" != control-plane ] || stop kube-apiserver kube-controller-manager kube-scheduler
[ -z "${RESTART_ETCD:-}" ] || stop etcd
systemctl start kubelet
rm -f /var/lib/keelson/renewing
