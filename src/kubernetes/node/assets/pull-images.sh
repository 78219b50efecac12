# shellcheck shell=bash
# Pulls IMAGES, those of kubeadm's that match OF_KUBEADM, and STEWARD_IMAGE, all at once. Nothing waits for this, and
# whoever needs an image that is missing pulls it.
# Without --debug, each ctr asks containerd for its progress ten times a second. Without a time limit, one that
# stalls keeps its layers locked against the kubelet.
pull() { ctr --debug --timeout 5m -n "$1" images pull --hosts-dir /etc/containerd/certs.d "$2" 2>&1 | grep ^ctr:; }
[ -z "$STEWARD_IMAGE" ] || (flock 9 && pull keelson "$STEWARD_IMAGE") 9>/run/keelson-steward.lock &
present=$(ctr -n k8s.io images list -q)
for image in $IMAGES $(kubeadm config images list --kubernetes-version "$VERSION" | grep -E "$OF_KUBEADM"); do
  grep -qxF "$image" <<<"$present" || pull k8s.io "$image" &
done
wait
