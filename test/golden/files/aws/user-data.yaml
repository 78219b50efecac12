controlPlane:
  users:
    - default
    - name: keelson
      shell: /bin/bash
      sudo: ALL=(ALL) NOPASSWD:ALL
      ssh_authorized_keys:
        - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID5R5ISZ2RBAzbT9mYRrS5B/mnsNsGa6bMAIZ12myq6t
  ssh_pwauth: false
  ssh_deletekeys: true
  ssh_keys: b9ea87b3f3537aa3
  manage_etc_hosts: false
  write_files:
    - path: /usr/local/sbin/keelson-node
      permissions: "0755"
      content: |
        #!/bin/bash
        set -euo pipefail
        . /etc/keelson/node.env
        CONFIG=/etc/keelson
        STATE=/var/lib/keelson
        export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
        say() { echo "$(date -u +%FT%TZ) keelson: $*"; }
        die() { say "$*" >&2; exit 1; }
        once() {
        [ ! -e "$STATE/$1" ] || return 0
        say "$1"
        "$@"
        sync -f $STATE
        touch "$STATE/$1"
        }
        patiently() {
        local deadline=$((SECONDS + 300))
        until "$@"; do
        ((SECONDS < deadline)) || die "gave up on: $*"
        sleep 5
        done
        }
        add_line() { grep -qxF "$2" "$1" 2>/dev/null || echo "$2" >>"$1"; }
        pre_install() { [ ! -e $CONFIG/pre-install ] || $CONFIG/pre-install || die "scripts.preInstall failed"; }
        pre_join() { [ ! -e $CONFIG/pre-join ] || $CONFIG/pre-join || die "scripts.preJoin failed"; }
        spare_disk() {
        local path found
        found=$(for path in $STATE_DISK_DEVICES; do
        [ "$(lsblk -nro TYPE,MOUNTPOINT "$path" 2>/dev/null | xargs)" != disk ] || readlink -f "$path"
        done | sort -u)
        [ "$(wc -w <<<"$found")" = 1 ] || { say "expected one state disk, found: $found" >&2; return 1; }
        echo "$found"
        }
        state_disk() {
        [ -n "$STATE_DISK_DEVICES" ] || return 0
        local disk dir copy top=/var/lib/keelson-state
        if ! mountpoint -q $top; then
        disk=$(patiently spare_disk)
        blkid -p "$disk" >/dev/null || mkfs.ext4 -q -L keelson-state "$disk"
        [ "$(blkid -p -s LABEL -o value "$disk")" = keelson-state ] || die "$disk holds other data"
        mkdir -p $top
        add_line /etc/fstab "LABEL=keelson-state $top ext4 defaults,nofail 0 2"
        mount "$disk" $top
        fi
        systemctl stop kubelet containerd 2>/dev/null || true
        for dir in $STATE_DIRS; do
        ! mountpoint -q "$dir" || continue
        copy=$top/$(basename "$dir")
        mkdir -p "$dir" "$copy"
        cp -a "$dir/." "$copy"
        add_line /etc/fstab "$copy $dir none bind,nofail,x-systemd.requires-mounts-for=$top 0 0"
        mount --bind "$copy" "$dir"
        done
        systemctl daemon-reload
        }
        apt_install() {
        apt-get -q update --error-on=any && apt-get -qy -o DPkg::Lock::Timeout=120 -o Dpkg::Options::=--force-confold \
        install --no-install-recommends --allow-downgrades --allow-change-held-packages "$@"
        }
        repair_packages() {
        [ -n "$(dpkg --audit 2>/dev/null; ls /var/lib/dpkg/updates 2>/dev/null)" ] || return 0
        dpkg --force-confold --configure -a || true
        local broken
        mapfile -t broken < <(dpkg -l | awk -v pin="=$KUBERNETES_VERSION-*" '
        $1 ~ /^i(H|.R)/ { print $2 ($2 ~ /^kube(adm|let|ctl)$/ ? pin : "") }')
        apt_install --fix-broken --reinstall "${broken[@]}"
        }
        has_kubernetes() {
        [ "$(kubeadm version -o short)" = "v$KUBERNETES_VERSION" ] &&
        [ "$(kubelet --version)" = "Kubernetes v$KUBERNETES_VERSION" ] && command -v kubectl
        } &>/dev/null
        repository() { echo "${PACKAGE_REPOSITORY//\{minor\}/1.$1}"; }
        download_key() { curl -fsSL --max-time 30 -o "$2" "$(repository "$1")/Release.key"; }
        key_facts() {
        gpg --batch --homedir "$(mktemp -d)" --show-keys --with-colons "$1" 2>/dev/null | awk -F: '
        $1 == "pub" { primary = 1; end = $7 == "" ? "9999999999" : $7; if (end + 0 > last + 0) last = end }
        $1 == "fpr" && primary { primary = 0; keys = keys $10 "," }
        END { if (keys) print keys, last }'
        }
        signing_key() {
        local minor=$1 key=$2 given=$CONFIG/packages-key.asc own end later other until
        if [ -e $given ]; then cp $given "$key"; else patiently download_key "$minor" "$key"; fi
        read -r own end < <(key_facts "$key") || die "the packages' signing key is not an OpenPGP key"
        ((end <= $(date +%s))) || return 0
        for later in $(seq $((minor + 1)) $((minor + 12))); do
        download_key "$later" "$key.new" 2>/dev/null || continue
        read -r other until < <(key_facts "$key.new") || continue
        [[ $other == "$own" && $until -gt $(date +%s) ]] || continue
        say "the signing key of 1.$minor has expired; using the extended copy of 1.$later"
        mv "$key.new" "$key"
        return
        done
        die "the packages' signing key expired on $(date -u +%F -d "@$end"), and no later minor has an extended copy: give one in spec.mirrors.packagesKey"
        }
        packages() {
        local tool minor installed=() missing=() key=/etc/apt/keyrings/kubernetes.asc list=/etc/apt/sources.list.d/kubernetes.list
        minor=$(cut -d . -f 2 <<<"$KUBERNETES_VERSION")
        patiently repair_packages
        has_kubernetes || rm -f $list
        for tool in containerd conntrack iptables curl $(has_kubernetes || echo gpg); do
        command -v "$tool" >/dev/null || missing+=("$tool")
        done
        ((${#missing[@]} == 0)) || patiently apt_install ca-certificates "${missing[@]}"
        if ! has_kubernetes; then
        mkdir -p /etc/apt/keyrings
        signing_key "$minor" $key
        chmod a+rX /etc/apt/keyrings $key
        echo "deb [signed-by=$key] $(repository "$minor")/ /" >$list
        sync $key $list
        patiently apt_install {kubeadm,kubelet,kubectl}"=$KUBERNETES_VERSION-*"
        ! apt-cache show cri-tools &>/dev/null || apt_install cri-tools || true
        fi
        for tool in containerd runc kubeadm kubelet kubectl; do ! dpkg -s $tool &>/dev/null || installed+=("$tool"); done
        ((${#installed[@]} == 0)) || patiently apt-mark hold "${installed[@]}"
        }
        containerd_config() {
        local cri='plugins."io.containerd.grpc.v1.cri"' pause
        local runc=$cri.containerd.runtimes.runc
        pause=$(kubeadm config images list --kubernetes-version "$KUBERNETES_VERSION" | grep /pause:)
        if grep -qs '^ *SystemdCgroup *=' "$1"; then
        sed -i -e 's/SystemdCgroup *= *false/SystemdCgroup = true/' -e "s|registry.k8s.io/pause:[^\"']*|$pause|" "$1"
        else
        mkdir -p "$(dirname "$1")"
        [ ! -e "$1" ] || mv "$1" "$1.orig"
        printf '%s\n' 'version = 2' "[$cri]" "sandbox_image = \"$pause\"" "[$runc]" 'runtime_type = "io.containerd.runc.v2"' \
        "[$runc.options]" 'SystemdCgroup = true' >"$1"
        fi
        }
        use_mirrors() {
        local plugin=io.containerd.grpc.v1.cri section='^ *\[plugins\.[^]]*\(cri\|images\).\.registry\]'
        ! grep -q '^version *= *[3-9]' "$1" || plugin=io.containerd.cri.v1.images
        grep -q "$section" "$1" || printf '\n[plugins."%s".registry]\n' $plugin >>"$1"
        sed -i -e "/$section/,/^ *\[/{/^ *config_path *=/d}" -e "/$section/a config_path = \"/etc/containerd/certs.d\"" "$1"
        }
        runtime() {
        swapoff -a 2>/dev/null || true
        [ ! -e /etc/fstab ] || sed -i '/^[^#].*\sswap\s/s/^/#/' /etc/fstab
        modprobe -a overlay br_netfilter
        sysctl -q -p /etc/sysctl.d/90-keelson.conf
        containerd_config /etc/containerd/config.toml
        [ -z "$MIRRORED_REGISTRIES" ] || use_mirrors /etc/containerd/config.toml
        systemctl enable -q containerd kubelet
        systemctl restart containerd
        }
        own_address() {
        local device
        device=$(ip -4 route show default | grep -om1 'dev [^ ]*') &&
        ip "-$1" -o address show dev "${device#dev }" scope global | grep -v -e temporary -e tentative |
        awk 'NR == 1 { sub("/.*", "", $4); print $4 }' | grep .
        }
        fill() {
        local id zone host
        IFS='|' read -r id zone host <<<"$2"
        sed "s|{instanceId}|$id|g; s|{zone}|$zone|g; s|{hostname}|$host|g" <<<"$1"
        }
        reserve() {
        local base_millis millis_per_cpu base_mib memory_divisor
        read -r base_millis millis_per_cpu base_mib memory_divisor <<<"$RESERVE"
        local cpu=$((base_millis + millis_per_cpu * $(nproc --all)))
        local memory=$((base_mib + $(awk '/^MemTotal/ { print $2 }' /proc/meminfo) / 1024 / memory_divisor))
        printf '{"kubeReserved": {"cpu": "%dm", "memory": "%dMi"}}\n' $cpu $memory >$CONFIG/patches/kubeletconfiguration+merge.json
        }
        identity() {
        local facts addresses flags
        facts=$(cloud-init query --format '{{v1.instance_id}}|{{v1.availability_zone}}|{{v1.local_hostname}}')
        addresses=$(patiently own_address 4)
        [ "$IP_FAMILY" = ipv4 ] || addresses+=,$(patiently own_address 6)
        fill "$NODE_NAME" "$facts" | tr '[:upper:]' '[:lower:]' >$CONFIG/node-name
        mkdir -p $CONFIG/patches
        echo "{\"providerID\": \"$(fill "$PROVIDER_ID" "$facts")\"}" >$CONFIG/patches/kubeletconfiguration1+merge.json
        [ -z "$RESERVE" ] || reserve
        flags="--cloud-provider=external --hostname-override=$(<$CONFIG/node-name)"
        [ "$NODE_IP" = cloud ] || flags+=" --node-ip=$addresses"
        [ ! -e $CONFIG/registry-login.json ] ||
        flags+=" --image-credential-provider-config=$CONFIG/registry-login.json --image-credential-provider-bin-dir=/usr/local/lib/keelson"
        echo "KUBELET_EXTRA_ARGS=$flags" >/etc/default/kubelet
        }
        point() (
        flock 9
        [ $# = 0 ] || echo "$*" >$CONFIG/api-address
        lines=$(for host in $(<$CONFIG/api-address); do
        getent ahostsv4 "$host" | awk '{ print $1, "api.keelson.internal" }' | sort -u
        done)
        [ -n "$lines" ] || die "cannot resolve $(<$CONFIG/api-address)"
        hosts=$(grep -vF ' api.keelson.internal' /etc/hosts; echo "$lines")
        [ "$hosts" != "$(</etc/hosts)" ] || exit 0
        { echo "$hosts"; printf '%*s' "$(wc -c </etc/hosts)" ''; } 1<>/etc/hosts || true
        truncate -s "$(wc -c <<<"$hosts")" /etc/hosts
        ) 9>/run/keelson-hosts.lock
        guard() {
        local address tool rule
        for address in 169.254.169.254 100.100.100.200 fd00:ec2::254 fd20:ce::254; do
        tool=iptables
        [[ $address != *:* ]] || { [ -d /proc/sys/net/ipv6 ] || continue; tool=ip6tables; }
        rule=(FORWARD -t mangle -d "$address" -p tcp ! --dport 53 -j DROP)
        $tool -w -C "${rule[@]}" 2>/dev/null || $tool -w -I "${rule[@]}"
        done
        }
        clean() {
        [ ! -e $STATE/join ] || die "this node has joined"
        if [ -e $STATE/attempted ]; then
        rm -f /etc/kubernetes/admin.conf
        kubeadm reset phase cleanup-node
        ip link delete cni0 2>/dev/null || true
        rm -rf /var/lib/cni /run/flannel/subnet.env
        [ ! -d /var/lib/etcd ] || find /var/lib/etcd -mindepth 1 -delete
        fi
        touch $STATE/attempted
        }
        admission() {
        local code=0
        /usr/local/sbin/keelson-request-admission "$API_ENDPOINT" "$OWN_POOL" || code=$?
        ((code != 3)) || { echo >>$STATE/failures; sleep 15; }
        return $code
        }
        join() {
        say "waiting for the API at $(<$CONFIG/api-address)"
        until point && curl -sSko /dev/null --noproxy '*' --max-time 5 "https://$API_ENDPOINT/livez"; do sleep 3; done
        clean
        [ ! -e $CONFIG/applicant-token ] || admission
        kubeadm join --config $CONFIG/join.json --node-name "$(<$CONFIG/node-name)"
        }
        prepare() {
        trap '[ $? = 0 ] || echo >>$STATE/failures' EXIT
        for stage in pre_install state_disk packages runtime identity pre_join; do once $stage; done
        bash $CONFIG/pull-images &>/var/log/keelson-images.log &
        rm -f $STATE/failures
        touch $STATE/prepared
        trap - EXIT
        }
        boot() {
        mkdir -p $STATE
        [ -e $STATE/prepared ] || prepare
        [ "$ROLE" != worker ] || once join
        rm -rf $STATE/admission $STATE/failures
        }
        label_nodes() {
        local pool label
        export KUBECONFIG=/etc/kubernetes/admin.conf
        kubectl --request-timeout 20s -n kube-system get configmap keelson-node-labels --ignore-not-found -o 'jsonpath={.data.labels}' |
        while read -r pool label; do
        kubectl --request-timeout 20s label nodes --overwrite -l "keelson.dev/pool=$pool,${label/=/!=}" "$label" >/dev/null
        done
        }
        stop_stranded_pods() {
        local range lease
        range=$(sed -n 's|^FLANNEL_SUBNET=\(.*\.\)[0-9]*/24$|\1|p' /run/flannel/subnet.env 2>/dev/null | grep .) || return 0
        for lease in /var/lib/cni/networks/cbr0/[0-9]*.*.*.*; do
        [[ -f $lease && ${lease##*/} != "$range"* ]] || continue
        ctr -n k8s.io tasks kill -s SIGKILL "$(head -n 1 "$lease" | tr -d '\r')" 2>/dev/null || true
        done
        }
        report() {
        { tail -n 20 /var/log/keelson.log; journalctl -q --no-pager -o cat -n 10 -u kubelet; } | cut -c -300 | sed 's/^/keelson| /' >/dev/console
        }
        tend() {
        local unwell=0
        while sleep 15; do
        if [ -e $STATE/join ] && systemctl -q is-active kubelet; then unwell=0; else ((++unwell)); fi
        ((unwell < 4 || unwell & (unwell - 1))) || report || true
        [ -e $STATE/join ] || continue
        point || true
        stop_stranded_pods
        [ "$ROLE" = worker ] || label_nodes || true
        done
        }
        "$@"
    - path: /var/log/keelson.log
      permissions: "0600"
      content: ""
    - path: /etc/systemd/system/keelson-boot.service
      permissions: "0644"
      content: |
        [Unit]
        Description=Keelson: boot
        Wants=network-online.target
        After=network-online.target
        StartLimitIntervalSec=0

        [Service]
        ExecStart=/usr/local/sbin/keelson-node boot
        Environment=HOME=/root
        RestartSec=5
        Restart=on-failure
        KillMode=process
        StandardOutput=append:/var/log/keelson.log

        [Install]
        WantedBy=multi-user.target
    - path: /etc/systemd/system/keelson-tend.service
      permissions: "0644"
      content: |
        [Unit]
        Description=Keelson: tend
        Wants=network-online.target
        After=network-online.target
        StartLimitIntervalSec=0

        [Service]
        ExecStart=/usr/local/sbin/keelson-node tend
        Environment=HOME=/root
        RestartSec=5
        Restart=always

        [Install]
        WantedBy=multi-user.target
    - path: /etc/systemd/system/kubelet.service.d/20-keelson.conf
      permissions: "0644"
      content: |
        [Service]
        ExecStartPre=/usr/local/sbin/keelson-node guard
        ExecStartPre=-/bin/bash -c 'chmod -f 600 /var/lib/kubelet/config.yaml /{etc,lib}/systemd/system/kubelet.service{,.d/*}'
    - path: /etc/systemd/system/containerd.service.d/20-keelson.conf
      permissions: "0644"
      content: |
        [Service]
        LimitNOFILE=1048576
    - path: /etc/systemd/logind.conf.d/unattended-upgrades-logind-maxdelay.conf
      permissions: "0644"
      content: ""
    - path: /etc/modules-load.d/keelson.conf
      permissions: "0644"
      content: |
        overlay
        br_netfilter
    - path: /etc/sysctl.d/90-keelson.conf
      permissions: "0644"
      content: |
        net.ipv4.ip_forward = 1
        net.bridge.bridge-nf-call-iptables = 1
        -vm.overcommit_memory = 1
        -vm.panic_on_oom = 0
        -kernel.panic = 10
        -kernel.panic_on_oops = 1
        -fs.inotify.max_user_instances = 8192
        -fs.inotify.max_user_watches = 524288
    - path: /usr/local/lib/keelson/registry-login
      permissions: "0755"
      content: |
        #!/usr/bin/env python3
        import base64
        import json
        import time
        from registry_login import answer, canonical, fetch, mac, metadata
        def login(host):
            root = 'http://169.254.169.254/latest/'
            token = {'X-aws-ec2-metadata-token': metadata(root + 'api/token', {'X-aws-ec2-metadata-token-ttl-seconds': '60'}, 'PUT')}
            roles = root + 'meta-data/iam/security-credentials/'
            keys = json.loads(metadata(roles + metadata(roles, token).strip(), token))
            region, domain = host.split('.', 4)[3:]
            api, now = f'api.ecr.{region}.{domain}', time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())
            headers = {'content-type': 'application/x-amz-json-1.1', 'host': api, 'x-amz-date': now,
                'x-amz-security-token': keys['Token'], 'x-amz-target': 'AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken'}
            names, request = canonical('', headers, '{}')
            scope, key = f'{now[:8]}/{region}/ecr/aws4_request', ('AWS4' + keys['SecretAccessKey']).encode()
            for part in [*scope.split('/'), f'AWS4-HMAC-SHA256\n{now}\n{scope}\n{request}']:
                key = mac(key, part)
            headers['authorization'] = f"AWS4-HMAC-SHA256 Credential={keys['AccessKeyId']}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
            reply = json.loads(fetch(f'https://{api}/', headers, 'POST', b'{}'))
            return base64.b64decode(reply['authorizationData'][0]['authorizationToken']).decode().split(':', 1)
        answer(login)
    - path: /usr/local/lib/keelson/registry_login.py
      permissions: "0644"
      content: |
        import hashlib
        import hmac
        import json
        import sys
        from urllib.request import ProxyHandler, Request, build_opener
        def fetch(url, headers, method='GET', body=None, proxies=None):
            request = Request(url, body, headers, method=method)
            return build_opener(ProxyHandler(proxies)).open(request, timeout=10).read().decode()
        def metadata(url, headers, method='GET'):
            return fetch(url, headers, method, proxies={})
        def sha256(text):
            return hashlib.sha256(text.encode()).hexdigest()
        def mac(key, text):
            return hmac.new(key, text.encode(), 'sha256').digest()
        def canonical(query, headers, body):
            names = ';'.join(sorted(headers))
            lines = [f'{name}:{headers[name]}' for name in sorted(headers)]
            return names, sha256('\n'.join(['POST', '/', query, *lines, '', names, sha256(body)]))
        def answer(login):
            host = json.load(sys.stdin)['image'].split('/')[0]
            username, password = login(host)
            reply = {'apiVersion': 'credentialprovider.kubelet.k8s.io/v1', 'kind': 'CredentialProviderResponse'}
            auth = {host: {'username': username, 'password': password}}
            print(json.dumps({**reply, 'cacheKeyType': 'Registry', 'auth': auth}))
    - path: /etc/keelson/registry-login.json
      permissions: "0644"
      content: '{"apiVersion":"kubelet.config.k8s.io/v1","kind":"CredentialProviderConfig","providers":[{"name":"registry-login","apiVersion":"credentialprovider.kubelet.k8s.io/v1","matchImages":["*.dkr.ecr.*.amazonaws.com","*.dkr.ecr.*.amazonaws.com.cn"],"defaultCacheDuration":"2m"}]}'
    - path: /etc/keelson/node.env
      permissions: "0644"
      content: |
        ROLE='control-plane'
        KUBERNETES_VERSION='1.36.6'
        PACKAGE_REPOSITORY='https://pkgs.k8s.io/core:/stable:/v{minor}/deb'
        MIRRORED_REGISTRIES=''
        API_ENDPOINT='api.keelson.internal:6443'
        IP_FAMILY='ipv4'
        NODE_IP='own'
        RESERVE='60 10 256 32'
        NODE_NAME='{instanceId}'
        PROVIDER_ID='aws:///{zone}/{instanceId}'
        STATE_DISK_DEVICES=''
        STATE_DIRS='/var/lib/etcd'
    - path: /etc/keelson/pull-images
      permissions: "0644"
      content: |
        VERSION='1.36.6'
        IMAGES='registry.k8s.io/etcd:3.6.16-0 registry.k8s.io/kube-proxy:v1.36.6 ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3 ghcr.io/flannel-io/flannel:v0.28.9'
        OF_KUBEADM='pause|coredns|apiserver|manager|scheduler'
        STEWARD_IMAGE='docker.io/library/node:24.19.0-bookworm-slim'
        pull() { ctr --debug --timeout 5m -n "$1" images pull --hosts-dir /etc/containerd/certs.d "$2" 2>&1 | grep ^ctr:; }
        [ -z "$STEWARD_IMAGE" ] || (flock 9 && pull keelson "$STEWARD_IMAGE") 9>/run/keelson-steward.lock &
        present=$(ctr -n k8s.io images list -q)
        for image in $IMAGES $(kubeadm config images list --kubernetes-version "$VERSION" | grep -E "$OF_KUBEADM"); do
          grep -qxF "$image" <<<"$present" || pull k8s.io "$image" &
        done
        wait
    - path: /etc/keelson/patches/kubeletconfiguration0+merge.json
      permissions: "0644"
      content: '{"serverTLSBootstrap":true,"shutdownGracePeriod":"30s","shutdownGracePeriodCriticalPods":"10s"}'
  runcmd:
    - - systemctl
      - daemon-reload
    - - systemctl
      - enable
      - --now
      - --no-block
      - keelson-boot
      - keelson-tend
worker:
  users:
    - default
    - name: keelson
      shell: /bin/bash
      sudo: ALL=(ALL) NOPASSWD:ALL
      ssh_authorized_keys:
        - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID5R5ISZ2RBAzbT9mYRrS5B/mnsNsGa6bMAIZ12myq6t
  ssh_pwauth: false
  ssh_deletekeys: true
  ssh_keys: e9bdb8e77842b61a
  manage_etc_hosts: false
  write_files:
    - path: /usr/local/sbin/keelson-node
      permissions: "0755"
      content: |
        #!/bin/bash
        set -euo pipefail
        . /etc/keelson/node.env
        CONFIG=/etc/keelson
        STATE=/var/lib/keelson
        export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
        say() { echo "$(date -u +%FT%TZ) keelson: $*"; }
        die() { say "$*" >&2; exit 1; }
        once() {
        [ ! -e "$STATE/$1" ] || return 0
        say "$1"
        "$@"
        sync -f $STATE
        touch "$STATE/$1"
        }
        patiently() {
        local deadline=$((SECONDS + 300))
        until "$@"; do
        ((SECONDS < deadline)) || die "gave up on: $*"
        sleep 5
        done
        }
        add_line() { grep -qxF "$2" "$1" 2>/dev/null || echo "$2" >>"$1"; }
        pre_install() { [ ! -e $CONFIG/pre-install ] || $CONFIG/pre-install || die "scripts.preInstall failed"; }
        pre_join() { [ ! -e $CONFIG/pre-join ] || $CONFIG/pre-join || die "scripts.preJoin failed"; }
        spare_disk() {
        local path found
        found=$(for path in $STATE_DISK_DEVICES; do
        [ "$(lsblk -nro TYPE,MOUNTPOINT "$path" 2>/dev/null | xargs)" != disk ] || readlink -f "$path"
        done | sort -u)
        [ "$(wc -w <<<"$found")" = 1 ] || { say "expected one state disk, found: $found" >&2; return 1; }
        echo "$found"
        }
        state_disk() {
        [ -n "$STATE_DISK_DEVICES" ] || return 0
        local disk dir copy top=/var/lib/keelson-state
        if ! mountpoint -q $top; then
        disk=$(patiently spare_disk)
        blkid -p "$disk" >/dev/null || mkfs.ext4 -q -L keelson-state "$disk"
        [ "$(blkid -p -s LABEL -o value "$disk")" = keelson-state ] || die "$disk holds other data"
        mkdir -p $top
        add_line /etc/fstab "LABEL=keelson-state $top ext4 defaults,nofail 0 2"
        mount "$disk" $top
        fi
        systemctl stop kubelet containerd 2>/dev/null || true
        for dir in $STATE_DIRS; do
        ! mountpoint -q "$dir" || continue
        copy=$top/$(basename "$dir")
        mkdir -p "$dir" "$copy"
        cp -a "$dir/." "$copy"
        add_line /etc/fstab "$copy $dir none bind,nofail,x-systemd.requires-mounts-for=$top 0 0"
        mount --bind "$copy" "$dir"
        done
        systemctl daemon-reload
        }
        apt_install() {
        apt-get -q update --error-on=any && apt-get -qy -o DPkg::Lock::Timeout=120 -o Dpkg::Options::=--force-confold \
        install --no-install-recommends --allow-downgrades --allow-change-held-packages "$@"
        }
        repair_packages() {
        [ -n "$(dpkg --audit 2>/dev/null; ls /var/lib/dpkg/updates 2>/dev/null)" ] || return 0
        dpkg --force-confold --configure -a || true
        local broken
        mapfile -t broken < <(dpkg -l | awk -v pin="=$KUBERNETES_VERSION-*" '
        $1 ~ /^i(H|.R)/ { print $2 ($2 ~ /^kube(adm|let|ctl)$/ ? pin : "") }')
        apt_install --fix-broken --reinstall "${broken[@]}"
        }
        has_kubernetes() {
        [ "$(kubeadm version -o short)" = "v$KUBERNETES_VERSION" ] &&
        [ "$(kubelet --version)" = "Kubernetes v$KUBERNETES_VERSION" ] && command -v kubectl
        } &>/dev/null
        repository() { echo "${PACKAGE_REPOSITORY//\{minor\}/1.$1}"; }
        download_key() { curl -fsSL --max-time 30 -o "$2" "$(repository "$1")/Release.key"; }
        key_facts() {
        gpg --batch --homedir "$(mktemp -d)" --show-keys --with-colons "$1" 2>/dev/null | awk -F: '
        $1 == "pub" { primary = 1; end = $7 == "" ? "9999999999" : $7; if (end + 0 > last + 0) last = end }
        $1 == "fpr" && primary { primary = 0; keys = keys $10 "," }
        END { if (keys) print keys, last }'
        }
        signing_key() {
        local minor=$1 key=$2 given=$CONFIG/packages-key.asc own end later other until
        if [ -e $given ]; then cp $given "$key"; else patiently download_key "$minor" "$key"; fi
        read -r own end < <(key_facts "$key") || die "the packages' signing key is not an OpenPGP key"
        ((end <= $(date +%s))) || return 0
        for later in $(seq $((minor + 1)) $((minor + 12))); do
        download_key "$later" "$key.new" 2>/dev/null || continue
        read -r other until < <(key_facts "$key.new") || continue
        [[ $other == "$own" && $until -gt $(date +%s) ]] || continue
        say "the signing key of 1.$minor has expired; using the extended copy of 1.$later"
        mv "$key.new" "$key"
        return
        done
        die "the packages' signing key expired on $(date -u +%F -d "@$end"), and no later minor has an extended copy: give one in spec.mirrors.packagesKey"
        }
        packages() {
        local tool minor installed=() missing=() key=/etc/apt/keyrings/kubernetes.asc list=/etc/apt/sources.list.d/kubernetes.list
        minor=$(cut -d . -f 2 <<<"$KUBERNETES_VERSION")
        patiently repair_packages
        has_kubernetes || rm -f $list
        for tool in containerd conntrack iptables curl $(has_kubernetes || echo gpg); do
        command -v "$tool" >/dev/null || missing+=("$tool")
        done
        ((${#missing[@]} == 0)) || patiently apt_install ca-certificates "${missing[@]}"
        if ! has_kubernetes; then
        mkdir -p /etc/apt/keyrings
        signing_key "$minor" $key
        chmod a+rX /etc/apt/keyrings $key
        echo "deb [signed-by=$key] $(repository "$minor")/ /" >$list
        sync $key $list
        patiently apt_install {kubeadm,kubelet,kubectl}"=$KUBERNETES_VERSION-*"
        ! apt-cache show cri-tools &>/dev/null || apt_install cri-tools || true
        fi
        for tool in containerd runc kubeadm kubelet kubectl; do ! dpkg -s $tool &>/dev/null || installed+=("$tool"); done
        ((${#installed[@]} == 0)) || patiently apt-mark hold "${installed[@]}"
        }
        containerd_config() {
        local cri='plugins."io.containerd.grpc.v1.cri"' pause
        local runc=$cri.containerd.runtimes.runc
        pause=$(kubeadm config images list --kubernetes-version "$KUBERNETES_VERSION" | grep /pause:)
        if grep -qs '^ *SystemdCgroup *=' "$1"; then
        sed -i -e 's/SystemdCgroup *= *false/SystemdCgroup = true/' -e "s|registry.k8s.io/pause:[^\"']*|$pause|" "$1"
        else
        mkdir -p "$(dirname "$1")"
        [ ! -e "$1" ] || mv "$1" "$1.orig"
        printf '%s\n' 'version = 2' "[$cri]" "sandbox_image = \"$pause\"" "[$runc]" 'runtime_type = "io.containerd.runc.v2"' \
        "[$runc.options]" 'SystemdCgroup = true' >"$1"
        fi
        }
        use_mirrors() {
        local plugin=io.containerd.grpc.v1.cri section='^ *\[plugins\.[^]]*\(cri\|images\).\.registry\]'
        ! grep -q '^version *= *[3-9]' "$1" || plugin=io.containerd.cri.v1.images
        grep -q "$section" "$1" || printf '\n[plugins."%s".registry]\n' $plugin >>"$1"
        sed -i -e "/$section/,/^ *\[/{/^ *config_path *=/d}" -e "/$section/a config_path = \"/etc/containerd/certs.d\"" "$1"
        }
        runtime() {
        swapoff -a 2>/dev/null || true
        [ ! -e /etc/fstab ] || sed -i '/^[^#].*\sswap\s/s/^/#/' /etc/fstab
        modprobe -a overlay br_netfilter
        sysctl -q -p /etc/sysctl.d/90-keelson.conf
        containerd_config /etc/containerd/config.toml
        [ -z "$MIRRORED_REGISTRIES" ] || use_mirrors /etc/containerd/config.toml
        systemctl enable -q containerd kubelet
        systemctl restart containerd
        }
        own_address() {
        local device
        device=$(ip -4 route show default | grep -om1 'dev [^ ]*') &&
        ip "-$1" -o address show dev "${device#dev }" scope global | grep -v -e temporary -e tentative |
        awk 'NR == 1 { sub("/.*", "", $4); print $4 }' | grep .
        }
        fill() {
        local id zone host
        IFS='|' read -r id zone host <<<"$2"
        sed "s|{instanceId}|$id|g; s|{zone}|$zone|g; s|{hostname}|$host|g" <<<"$1"
        }
        reserve() {
        local base_millis millis_per_cpu base_mib memory_divisor
        read -r base_millis millis_per_cpu base_mib memory_divisor <<<"$RESERVE"
        local cpu=$((base_millis + millis_per_cpu * $(nproc --all)))
        local memory=$((base_mib + $(awk '/^MemTotal/ { print $2 }' /proc/meminfo) / 1024 / memory_divisor))
        printf '{"kubeReserved": {"cpu": "%dm", "memory": "%dMi"}}\n' $cpu $memory >$CONFIG/patches/kubeletconfiguration+merge.json
        }
        identity() {
        local facts addresses flags
        facts=$(cloud-init query --format '{{v1.instance_id}}|{{v1.availability_zone}}|{{v1.local_hostname}}')
        addresses=$(patiently own_address 4)
        [ "$IP_FAMILY" = ipv4 ] || addresses+=,$(patiently own_address 6)
        fill "$NODE_NAME" "$facts" | tr '[:upper:]' '[:lower:]' >$CONFIG/node-name
        mkdir -p $CONFIG/patches
        echo "{\"providerID\": \"$(fill "$PROVIDER_ID" "$facts")\"}" >$CONFIG/patches/kubeletconfiguration1+merge.json
        [ -z "$RESERVE" ] || reserve
        flags="--cloud-provider=external --hostname-override=$(<$CONFIG/node-name)"
        [ "$NODE_IP" = cloud ] || flags+=" --node-ip=$addresses"
        [ ! -e $CONFIG/registry-login.json ] ||
        flags+=" --image-credential-provider-config=$CONFIG/registry-login.json --image-credential-provider-bin-dir=/usr/local/lib/keelson"
        echo "KUBELET_EXTRA_ARGS=$flags" >/etc/default/kubelet
        }
        point() (
        flock 9
        [ $# = 0 ] || echo "$*" >$CONFIG/api-address
        lines=$(for host in $(<$CONFIG/api-address); do
        getent ahostsv4 "$host" | awk '{ print $1, "api.keelson.internal" }' | sort -u
        done)
        [ -n "$lines" ] || die "cannot resolve $(<$CONFIG/api-address)"
        hosts=$(grep -vF ' api.keelson.internal' /etc/hosts; echo "$lines")
        [ "$hosts" != "$(</etc/hosts)" ] || exit 0
        { echo "$hosts"; printf '%*s' "$(wc -c </etc/hosts)" ''; } 1<>/etc/hosts || true
        truncate -s "$(wc -c <<<"$hosts")" /etc/hosts
        ) 9>/run/keelson-hosts.lock
        guard() {
        local address tool rule
        for address in 169.254.169.254 100.100.100.200 fd00:ec2::254 fd20:ce::254; do
        tool=iptables
        [[ $address != *:* ]] || { [ -d /proc/sys/net/ipv6 ] || continue; tool=ip6tables; }
        rule=(FORWARD -t mangle -d "$address" -p tcp ! --dport 53 -j DROP)
        $tool -w -C "${rule[@]}" 2>/dev/null || $tool -w -I "${rule[@]}"
        done
        }
        clean() {
        [ ! -e $STATE/join ] || die "this node has joined"
        if [ -e $STATE/attempted ]; then
        rm -f /etc/kubernetes/admin.conf
        kubeadm reset phase cleanup-node
        ip link delete cni0 2>/dev/null || true
        rm -rf /var/lib/cni /run/flannel/subnet.env
        [ ! -d /var/lib/etcd ] || find /var/lib/etcd -mindepth 1 -delete
        fi
        touch $STATE/attempted
        }
        admission() {
        local code=0
        /usr/local/sbin/keelson-request-admission "$API_ENDPOINT" "$OWN_POOL" || code=$?
        ((code != 3)) || { echo >>$STATE/failures; sleep 15; }
        return $code
        }
        join() {
        say "waiting for the API at $(<$CONFIG/api-address)"
        until point && curl -sSko /dev/null --noproxy '*' --max-time 5 "https://$API_ENDPOINT/livez"; do sleep 3; done
        clean
        [ ! -e $CONFIG/applicant-token ] || admission
        kubeadm join --config $CONFIG/join.json --node-name "$(<$CONFIG/node-name)"
        }
        prepare() {
        trap '[ $? = 0 ] || echo >>$STATE/failures' EXIT
        for stage in pre_install state_disk packages runtime identity pre_join; do once $stage; done
        bash $CONFIG/pull-images &>/var/log/keelson-images.log &
        rm -f $STATE/failures
        touch $STATE/prepared
        trap - EXIT
        }
        boot() {
        mkdir -p $STATE
        [ -e $STATE/prepared ] || prepare
        [ "$ROLE" != worker ] || once join
        rm -rf $STATE/admission $STATE/failures
        }
        label_nodes() {
        local pool label
        export KUBECONFIG=/etc/kubernetes/admin.conf
        kubectl --request-timeout 20s -n kube-system get configmap keelson-node-labels --ignore-not-found -o 'jsonpath={.data.labels}' |
        while read -r pool label; do
        kubectl --request-timeout 20s label nodes --overwrite -l "keelson.dev/pool=$pool,${label/=/!=}" "$label" >/dev/null
        done
        }
        stop_stranded_pods() {
        local range lease
        range=$(sed -n 's|^FLANNEL_SUBNET=\(.*\.\)[0-9]*/24$|\1|p' /run/flannel/subnet.env 2>/dev/null | grep .) || return 0
        for lease in /var/lib/cni/networks/cbr0/[0-9]*.*.*.*; do
        [[ -f $lease && ${lease##*/} != "$range"* ]] || continue
        ctr -n k8s.io tasks kill -s SIGKILL "$(head -n 1 "$lease" | tr -d '\r')" 2>/dev/null || true
        done
        }
        report() {
        { tail -n 20 /var/log/keelson.log; journalctl -q --no-pager -o cat -n 10 -u kubelet; } | cut -c -300 | sed 's/^/keelson| /' >/dev/console
        }
        tend() {
        local unwell=0
        while sleep 15; do
        if [ -e $STATE/join ] && systemctl -q is-active kubelet; then unwell=0; else ((++unwell)); fi
        ((unwell < 4 || unwell & (unwell - 1))) || report || true
        [ -e $STATE/join ] || continue
        point || true
        stop_stranded_pods
        [ "$ROLE" = worker ] || label_nodes || true
        done
        }
        "$@"
    - path: /var/log/keelson.log
      permissions: "0600"
      content: ""
    - path: /etc/systemd/system/keelson-boot.service
      permissions: "0644"
      content: |
        [Unit]
        Description=Keelson: boot
        Wants=network-online.target
        After=network-online.target
        StartLimitIntervalSec=0

        [Service]
        ExecStart=/usr/local/sbin/keelson-node boot
        Environment=HOME=/root
        RestartSec=5
        Restart=on-failure
        KillMode=process
        StandardOutput=append:/var/log/keelson.log

        [Install]
        WantedBy=multi-user.target
    - path: /etc/systemd/system/keelson-tend.service
      permissions: "0644"
      content: |
        [Unit]
        Description=Keelson: tend
        Wants=network-online.target
        After=network-online.target
        StartLimitIntervalSec=0

        [Service]
        ExecStart=/usr/local/sbin/keelson-node tend
        Environment=HOME=/root
        RestartSec=5
        Restart=always

        [Install]
        WantedBy=multi-user.target
    - path: /etc/systemd/system/kubelet.service.d/20-keelson.conf
      permissions: "0644"
      content: |
        [Service]
        ExecStartPre=/usr/local/sbin/keelson-node guard
        ExecStartPre=-/bin/bash -c 'chmod -f 600 /var/lib/kubelet/config.yaml /{etc,lib}/systemd/system/kubelet.service{,.d/*}'
    - path: /etc/systemd/system/containerd.service.d/20-keelson.conf
      permissions: "0644"
      content: |
        [Service]
        LimitNOFILE=1048576
    - path: /etc/systemd/logind.conf.d/unattended-upgrades-logind-maxdelay.conf
      permissions: "0644"
      content: ""
    - path: /etc/modules-load.d/keelson.conf
      permissions: "0644"
      content: |
        overlay
        br_netfilter
    - path: /etc/sysctl.d/90-keelson.conf
      permissions: "0644"
      content: |
        net.ipv4.ip_forward = 1
        net.bridge.bridge-nf-call-iptables = 1
        -vm.overcommit_memory = 1
        -vm.panic_on_oom = 0
        -kernel.panic = 10
        -kernel.panic_on_oops = 1
        -fs.inotify.max_user_instances = 8192
        -fs.inotify.max_user_watches = 524288
    - path: /usr/local/lib/keelson/registry-login
      permissions: "0755"
      content: |
        #!/usr/bin/env python3
        import base64
        import json
        import time
        from registry_login import answer, canonical, fetch, mac, metadata
        def login(host):
            root = 'http://169.254.169.254/latest/'
            token = {'X-aws-ec2-metadata-token': metadata(root + 'api/token', {'X-aws-ec2-metadata-token-ttl-seconds': '60'}, 'PUT')}
            roles = root + 'meta-data/iam/security-credentials/'
            keys = json.loads(metadata(roles + metadata(roles, token).strip(), token))
            region, domain = host.split('.', 4)[3:]
            api, now = f'api.ecr.{region}.{domain}', time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())
            headers = {'content-type': 'application/x-amz-json-1.1', 'host': api, 'x-amz-date': now,
                'x-amz-security-token': keys['Token'], 'x-amz-target': 'AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken'}
            names, request = canonical('', headers, '{}')
            scope, key = f'{now[:8]}/{region}/ecr/aws4_request', ('AWS4' + keys['SecretAccessKey']).encode()
            for part in [*scope.split('/'), f'AWS4-HMAC-SHA256\n{now}\n{scope}\n{request}']:
                key = mac(key, part)
            headers['authorization'] = f"AWS4-HMAC-SHA256 Credential={keys['AccessKeyId']}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
            reply = json.loads(fetch(f'https://{api}/', headers, 'POST', b'{}'))
            return base64.b64decode(reply['authorizationData'][0]['authorizationToken']).decode().split(':', 1)
        answer(login)
    - path: /usr/local/lib/keelson/registry_login.py
      permissions: "0644"
      content: |
        import hashlib
        import hmac
        import json
        import sys
        from urllib.request import ProxyHandler, Request, build_opener
        def fetch(url, headers, method='GET', body=None, proxies=None):
            request = Request(url, body, headers, method=method)
            return build_opener(ProxyHandler(proxies)).open(request, timeout=10).read().decode()
        def metadata(url, headers, method='GET'):
            return fetch(url, headers, method, proxies={})
        def sha256(text):
            return hashlib.sha256(text.encode()).hexdigest()
        def mac(key, text):
            return hmac.new(key, text.encode(), 'sha256').digest()
        def canonical(query, headers, body):
            names = ';'.join(sorted(headers))
            lines = [f'{name}:{headers[name]}' for name in sorted(headers)]
            return names, sha256('\n'.join(['POST', '/', query, *lines, '', names, sha256(body)]))
        def answer(login):
            host = json.load(sys.stdin)['image'].split('/')[0]
            username, password = login(host)
            reply = {'apiVersion': 'credentialprovider.kubelet.k8s.io/v1', 'kind': 'CredentialProviderResponse'}
            auth = {host: {'username': username, 'password': password}}
            print(json.dumps({**reply, 'cacheKeyType': 'Registry', 'auth': auth}))
    - path: /etc/keelson/registry-login.json
      permissions: "0644"
      content: '{"apiVersion":"kubelet.config.k8s.io/v1","kind":"CredentialProviderConfig","providers":[{"name":"registry-login","apiVersion":"credentialprovider.kubelet.k8s.io/v1","matchImages":["*.dkr.ecr.*.amazonaws.com","*.dkr.ecr.*.amazonaws.com.cn"],"defaultCacheDuration":"2m"}]}'
    - path: /etc/keelson/node.env
      permissions: "0644"
      content: |
        ROLE='worker'
        OWN_POOL='general'
        KUBERNETES_VERSION='1.36.6'
        PACKAGE_REPOSITORY='https://pkgs.k8s.io/core:/stable:/v{minor}/deb'
        MIRRORED_REGISTRIES=''
        API_ENDPOINT='api.keelson.internal:6443'
        IP_FAMILY='ipv4'
        NODE_IP='own'
        RESERVE='60 10 256 32'
        NODE_NAME='{instanceId}'
        PROVIDER_ID='aws:///{zone}/{instanceId}'
        STATE_DISK_DEVICES=''
        STATE_DIRS='/var/lib/containerd /var/lib/kubelet'
    - path: /etc/keelson/pull-images
      permissions: "0644"
      content: |
        VERSION='1.36.6'
        IMAGES='registry.k8s.io/kube-proxy:v1.36.6 ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3 ghcr.io/flannel-io/flannel:v0.28.9'
        OF_KUBEADM='pause|coredns'
        STEWARD_IMAGE=''
        pull() { ctr --debug --timeout 5m -n "$1" images pull --hosts-dir /etc/containerd/certs.d "$2" 2>&1 | grep ^ctr:; }
        [ -z "$STEWARD_IMAGE" ] || (flock 9 && pull keelson "$STEWARD_IMAGE") 9>/run/keelson-steward.lock &
        present=$(ctr -n k8s.io images list -q)
        for image in $IMAGES $(kubeadm config images list --kubernetes-version "$VERSION" | grep -E "$OF_KUBEADM"); do
          grep -qxF "$image" <<<"$present" || pull k8s.io "$image" &
        done
        wait
    - path: /etc/keelson/patches/kubeletconfiguration0+merge.json
      permissions: "0644"
      content: '{"serverTLSBootstrap":true,"shutdownGracePeriod":"30s","shutdownGracePeriodCriticalPods":"10s"}'
    - path: /etc/keelson/api-address
      permissions: "0644"
      content: shop-private.elb.example
    - path: /etc/keelson/join.json
      permissions: "0600"
      content: '{"apiVersion":"kubeadm.k8s.io/v1beta4","kind":"JoinConfiguration","discovery":{"file":{"kubeConfigPath":"/var/lib/keelson/admission/kubeconfig"}},"nodeRegistration":{"criSocket":"unix:///run/containerd/containerd.sock","kubeletExtraArgs":[{"name":"node-labels","value":"keelson.dev/pool=general"}],"imagePullSerial":false,"taints":[]},"patches":{"directory":"/etc/keelson/patches"}}'
    - path: /etc/keelson/ca.crt
      permissions: "0644"
      content: |
        -----BEGIN CERTIFICATE-----
        MIIBnzCCAUSgAwIBAgIQAfodkdRM8pba2tCG5QOv/DAKBggqhkjOPQQDAjAvMRgw
        FgYDVQQKDA9zaG9wLWhzdjExcm4xOHkxEzARBgNVBAMMCmt1YmVybmV0ZXMwHhcN
        MjYxMjMwMDUwMTEwWhcNMzYxMjI3MDUxNjEwWjAvMRgwFgYDVQQKDA9zaG9wLWhz
        djExcm4xOHkxEzARBgNVBAMMCmt1YmVybmV0ZXMwWTATBgcqhkjOPQIBBggqhkjO
        PQMBBwNCAAQuEQb6rPRodN/PhjcT+CBuSsygkJGcmPDAtXvAQiyXHlBNbnJ5FCcY
        NWoStpDDqtemLaflgjm612OmGzRUnCX+o0IwQDAPBgNVHRMBAf8EBTADAQH/MA4G
        A1UdDwEB/wQEAwIBhjAdBgNVHQ4EFgQUdu0e8O8D90soK+a0Yqo6eTNEFeswCgYI
        KoZIzj0EAwIDSQAwRgIhAOwt4xvv08HbpdBhdbuT8kXgi8/EMQb22sCEXGefhdiH
        AiEAgqigpzPedXytbN7DRcoh+53WriAG7V4VjlAaSI8s3n8=
        -----END CERTIFICATE-----
    - path: /etc/keelson/applicant-token
      permissions: "0600"
      content: 4a7c5c.84d013f24d1c0278
    - path: /usr/local/sbin/keelson-request-admission
      permissions: "0755"
      content: |
        #!/usr/bin/python3
        import base64
        import hashlib
        import http.client
        import http.server
        import json
        import os
        import socketserver
        import ssl
        import subprocess
        import sys
        import threading
        import time
        from pathlib import Path
        CONFIG = Path('/etc/keelson')
        STATE = Path('/var/lib/keelson/admission')
        KEY, CERTIFICATE = STATE / 'key.pem', STATE / 'certificate.pem'
        REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests'
        REFUSED = 3
        endpoint, pool = sys.argv[1:]
        def openssl(*args):
            return subprocess.run(['openssl', *args], check=True, stdout=subprocess.PIPE).stdout
        def encode(data):
            return base64.b64encode(data).decode()
        def write(path, data):
            with open(f'{path}.new', 'wb') as file:
                file.write(data)
                file.flush()
                os.fsync(file)
            os.rename(f'{path}.new', path)
            subprocess.run(['sync', STATE, STATE.parent], check=True)
        def call(method, path, body=None):
            trust = ssl.create_default_context(cafile=CONFIG / 'ca.crt')
            headers = {'Authorization': f'Bearer {(CONFIG / "applicant-token").read_text()}', 'Content-Type': 'application/json'}
            told = None
            while True:
                try:
                    api = http.client.HTTPSConnection(endpoint, context=trust, timeout=20)
                    api.request(method, path, body and json.dumps(body), headers)
                    reply = api.getresponse()
                    answer = json.load(reply)
                    if reply.status < 300:
                        return answer
                    if reply.status == 404:
                        sys.exit(f'{path} is gone')
                    trouble = answer.get('message')
                except (OSError, ValueError, http.client.HTTPException) as error:
                    trouble = str(error)
                if trouble != told:
                    print('waiting to ask for admission:', told := trouble, flush=True)
                subprocess.run(['/usr/local/sbin/keelson-node', 'point'])
                time.sleep(2)
        class Proof(http.server.BaseHTTPRequestHandler):
            timeout = 5
            def do_GET(self):
                self.send_response_only(200)
                self.end_headers()
                self.wfile.write(self.key_hash)
        def ask():
            Proof.key_hash = hashlib.sha256(openssl('pkey', '-in', KEY, '-pubout', '-outform', 'DER')).hexdigest().encode()
            socketserver.ThreadingTCPServer.allow_reuse_address = socketserver.ThreadingTCPServer.daemon_threads = True
            threading.Thread(target=socketserver.ThreadingTCPServer(('', 921), Proof).serve_forever, daemon=True).start()
            subject = f'/O=system:nodes/CN=system:node:{(CONFIG / "node-name").read_text().strip()}'
            spec = {
                'request': encode(openssl('req', '-new', '-config', '/dev/null', '-key', KEY, '-subj', subject)),
                'signerName': 'kubernetes.io/kube-apiserver-client-kubelet',
                'usages': ['digital signature', 'client auth'],
                'expirationSeconds': 3600,
            }
            metadata = {'generateName': 'keelson-join-', 'labels': {'keelson.dev/join': pool}}
            name = call('POST', REQUESTS, {'metadata': metadata, 'spec': spec})['metadata']['name']
            print('asked for admission in', name, flush=True)
            while 'certificate' not in (status := call('GET', f'{REQUESTS}/{name}')['status']):
                for condition in status.get('conditions', []):
                    if condition['type'] != 'Approved':
                        print('admission was refused:', condition.get('message'))
                        sys.exit(REFUSED)
                time.sleep(1)
            write(CERTIFICATE, base64.b64decode(status['certificate']))
        os.umask(0o077)
        STATE.mkdir(exist_ok=True)
        if not KEY.exists():
            write(KEY, openssl('ecparam', '-genkey', '-name', 'prime256v1', '-noout'))
        if not CERTIFICATE.exists() or time.time() - CERTIFICATE.stat().st_mtime > 2700:
            ask()
        info = call('GET', '/api/v1/namespaces/kube-public/configmaps/cluster-info')['data']['kubeconfig']
        cluster = {'server': f'https://{endpoint}', 'certificate-authority-data': info.split('authority-data:')[1].split()[0]}
        user = {'client-certificate-data': encode(CERTIFICATE.read_bytes()), 'client-key-data': encode(KEY.read_bytes())}
        kubeconfig = {
            'apiVersion': 'v1',
            'kind': 'Config',
            'clusters': [{'name': 'kubernetes', 'cluster': cluster}],
            'users': [{'name': 'node', 'user': user}],
            'contexts': [{'name': 'node', 'context': {'cluster': 'kubernetes', 'user': 'node'}}],
            'current-context': 'node',
        }
        (STATE / 'kubeconfig').write_text(json.dumps(kubeconfig))
  runcmd:
    - - systemctl
      - daemon-reload
    - - systemctl
      - enable
      - --now
      - --no-block
      - keelson-boot
      - keelson-tend
bastion:
  users:
    - default
    - name: keelson
      shell: /usr/sbin/nologin
      ssh_authorized_keys:
        - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID5R5ISZ2RBAzbT9mYRrS5B/mnsNsGa6bMAIZ12myq6t
  ssh_pwauth: false
  ssh_deletekeys: true
  ssh_keys: 4ad4b701418079ab
  write_files:
    - path: /etc/keelson/expires-at
      permissions: "0644"
      content: "1893459600"
    - path: /usr/local/sbin/keelson-expire
      permissions: "0755"
      content: |
        #!/bin/sh
        until [ "$(date +%s)" -ge "$(cat /etc/keelson/expires-at)" ]; do sleep 5; done
        systemctl poweroff
    - path: /etc/systemd/system/keelson-expire.service
      permissions: "0644"
      content: |
        [Service]
        ExecStart=/usr/local/sbin/keelson-expire

        [Install]
        WantedBy=multi-user.target
  runcmd:
    - - systemctl
      - enable
      - --now
      - --no-block
      - keelson-expire
