# shellcheck shell=bash
# Renews kubeadm's certificates. Given CONFIG, kubeadm does not ask the API for one. etcd reads its files at each
# handshake; renew-kubelet.sh restarts the other programs, and then removes `renewing`.
exec 9>/run/keelson-renewal.lock
flock 9
touch /var/lib/keelson/renewing
sync /var/lib/keelson
file=$(mktemp /run/keelson-config.XXXXXX)
trap 'rm -f "$file"' EXIT
printf %s "$CONFIG" >"$file"
kubeadm certs renew all --config "$file"
# kubeadm leaves only the signing CA in the kubeconfigs.
if (($(grep -c 'BEGIN CERTIFICATE' /etc/kubernetes/pki/ca.crt) > 1)); then
  sed -i "s|\(certificate-authority-data:\).*|\1 $(base64 -w0 /etc/kubernetes/pki/ca.crt)|" /etc/kubernetes/*.conf
fi
sync -f /etc/kubernetes/pki
