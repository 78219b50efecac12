# shellcheck shell=bash
# Copies Node out of IMAGE into HOME_DIR. The steward then needs neither the kubelet nor containerd.
umask 022
mkdir -p "$HOME_DIR"
cd "$HOME_DIR" || exit
exec 9>/run/keelson-steward.lock
flock 9
[ "$(cat node.image 2>/dev/null)" != "$IMAGE" ] || exit 0

set -a
# shellcheck source=/dev/null
[ ! -e /etc/keelson/proxy.env ] || . /etc/keelson/proxy.env
set +a
images() { ctr --timeout 10m --namespace keelson images "$@" >/dev/null; }
pull() { images pull --hosts-dir /etc/containerd/certs.d "$IMAGE"; }
pull || { sleep 5; pull; } || { sleep 15; pull; }

# `ctr images mount` does not work in containerd 2.2.0 and 2.2.1.
ctr --namespace keelson run --rm --mount "type=bind,src=$HOME_DIR,dst=/out,options=rbind:rw" "$IMAGE" "copy-node-$$" \
  /usr/local/bin/node -e 'fs.copyFileSync(process.execPath, "/out/node.new")'
chmod 755 node.new
images remove "$IMAGE"
./node.new --version >/dev/null
sync node.new
mv node.new node
echo "$IMAGE" >node.image
