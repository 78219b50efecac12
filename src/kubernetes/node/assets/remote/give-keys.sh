# shellcheck shell=bash
# Puts FILES, which has a name and a text for each, into the folder of keys, and their ca.crt into the kubeconfigs.
# Prints a word for each thing that is then due. Those are noted before a file changes, and stay until the caller has
# done them. SIGNING_CA is the CA that the kubelet's certificates should come from.
[ -e /var/lib/keelson/join ] || { echo absent; exit; }
pki=/etc/kubernetes/pki
due=/var/lib/keelson/due
exec 9>/run/keelson-renewal.lock
flock 9
umask 077
mkdir -p $due

changed=()
prepare() {
  ! cmp -s "$1" <(printf %s "$2") || return 0
  for work in "${@:3}"; do touch "$due/$work"; done
  [ ! -e "$1" ] || cp -p "$1" "$1.new"
  printf %s "$2" >"$1.new"
  changed+=("$1")
}

for ((i = 0; i < ${#FILES[@]}; i += 2)); do
  name=${FILES[i]} text=${FILES[i + 1]}
  case $name in
    *ca.key) prepare "$pki/$name" "$text" restart leaves ;;
    etcd/ca.crt) prepare "$pki/$name" "$text" restart etcd ;;
    *) prepare "$pki/$name" "$text" restart ;;
  esac
  [ "$name" = ca.crt ] || continue
  bundle=$(printf %s "$text" | base64 -w0)
  for file in /etc/kubernetes/*.conf; do
    prepare "$file" "$(sed "s|\(certificate-authority-data:\).*|\1 $bundle|" "$file")"$'\n' restart
  done
done

kinds=(client)
! grep -q '^serverTLSBootstrap: true' /var/lib/kubelet/config.yaml || kinds+=(server)
for kind in "${kinds[@]}"; do
  openssl verify -no_check_time -trusted <(printf %s "$SIGNING_CA") "/var/lib/kubelet/pki/kubelet-$kind-current.pem" &>/dev/null ||
    touch $due/restart $due/kubelet
done

sync -f $due
for file in "${changed[@]}"; do sync "$file.new"; done
for file in "${changed[@]}"; do mv "$file.new" "$file"; done
sync -f $pki
ls $due
