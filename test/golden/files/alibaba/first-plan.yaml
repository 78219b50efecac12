cluster: harbour
target:
  cloud: alibaba
  account: "1000000000000001"
  region: ap-southeast-1
  id: null
digest: 92c4329598270722
changes:
  - action: create
    kind: record
    name: harbour
    disruptive: false
    fields:
      - path: zones
        from: null
        to:
          - ap-southeast-1a
          - ap-southeast-1b
      - path: spec.kubernetes.version
        from: null
        to: 1.36.6
      - path: spec.api
        from: null
        to:
          access: public
          allowedCidrs:
            - 203.0.113.0/24
          extraNames: []
      - path: spec.ssh.allowedCidrs
        from: null
        to:
          - 198.51.100.7/32
          - 2001:db8:7::/48
      - path: spec
        from: null
        to: a8e019819d1c8cf0
  - action: create
    kind: secrets
    name: harbour
    disruptive: false
    fields: []
  - action: create
    kind: vpc
    name: network
    disruptive: false
    fields:
      - path: cidr
        from: null
        to: 10.0.0.0/16
  - action: create
    kind: ipv6-gateway
    name: ipv6
    disruptive: false
    fields: []
  - action: create
    kind: vswitch
    name: ap-southeast-1a
    disruptive: false
    fields:
      - path: zone
        from: null
        to: ap-southeast-1a
      - path: cidr
        from: null
        to: 10.0.0.0/19
  - action: create
    kind: vswitch
    name: ap-southeast-1b
    disruptive: false
    fields:
      - path: zone
        from: null
        to: ap-southeast-1b
      - path: cidr
        from: null
        to: 10.0.32.0/19
  - action: create
    kind: nat-gateway
    name: nat
    disruptive: false
    fields: []
  - action: create
    kind: address
    name: nat-ap-southeast-1a
    disruptive: false
    fields: []
  - action: create
    kind: snat-entry
    name: ap-southeast-1a
    disruptive: false
    fields: []
  - action: create
    kind: address
    name: nat-ap-southeast-1b
    disruptive: false
    fields: []
  - action: create
    kind: snat-entry
    name: ap-southeast-1b
    disruptive: false
    fields: []
  - action: create
    kind: security-group
    name: control-plane
    disruptive: false
    fields: []
  - action: create
    kind: security-group
    name: worker
    disruptive: false
    fields: []
  - action: create
    kind: security-group
    name: api-private
    disruptive: false
    fields: []
  - action: create
    kind: security-group
    name: api-public
    disruptive: false
    fields: []
  - action: create
    kind: security-rules
    name: control-plane
    disruptive: false
    fields:
      - path: rules
        from: null
        to:
          - accept TCP 23/65535 from <security-group/control-plane> at priority 1
          - accept UDP 1/65535 from <security-group/control-plane> at priority 1
          - drop TCP 1/65535 from <security-group/control-plane> at priority 99
          - accept ALL from <security-group/control-plane> at priority 100
          - accept TCP 23/2378 from <security-group/worker> at priority 1
          - accept TCP 2382/65535 from <security-group/worker> at priority 1
          - accept UDP 1/65535 from <security-group/worker> at priority 1
          - drop TCP 1/65535 from <security-group/worker> at priority 99
          - accept ALL from <security-group/worker> at priority 100
          - accept TCP 30000/32767 from 10.0.0.0/16 at priority 1
          - accept UDP 30000/32767 from 10.0.0.0/16 at priority 1
          - accept TCP 30000/32767 from <vpc/network.ipv6Cidr> at priority 1
          - accept UDP 30000/32767 from <vpc/network.ipv6Cidr> at priority 1
          - accept TCP 6443/6443 from 10.0.0.0/16 at priority 1
  - action: create
    kind: security-rules
    name: worker
    disruptive: false
    fields:
      - path: rules
        from: null
        to:
          - accept TCP 23/65535 from <security-group/control-plane> at priority 1
          - accept UDP 1/65535 from <security-group/control-plane> at priority 1
          - drop TCP 1/65535 from <security-group/control-plane> at priority 99
          - accept ALL from <security-group/control-plane> at priority 100
          - accept TCP 23/65535 from <security-group/worker> at priority 1
          - accept UDP 1/65535 from <security-group/worker> at priority 1
          - drop TCP 1/65535 from <security-group/worker> at priority 99
          - accept ALL from <security-group/worker> at priority 100
          - accept TCP 30000/32767 from 10.0.0.0/16 at priority 1
          - accept UDP 30000/32767 from 10.0.0.0/16 at priority 1
          - accept TCP 30000/32767 from <vpc/network.ipv6Cidr> at priority 1
          - accept UDP 30000/32767 from <vpc/network.ipv6Cidr> at priority 1
  - action: create
    kind: security-rules
    name: api-private
    disruptive: false
    fields:
      - path: rules
        from: null
        to:
          - accept TCP 6443/6443 from 10.0.0.0/16 at priority 1
          - accept TCP 6443/6443 from <vpc/network.ipv6Cidr> at priority 1
          - drop ALL from 0.0.0.0/0 at priority 100
          - drop ALL from ::/0 at priority 100
  - action: create
    kind: security-rules
    name: api-public
    disruptive: false
    fields:
      - path: rules
        from: null
        to:
          - accept TCP 6443/6443 from 203.0.113.0/24 at priority 1
          - drop ALL from 0.0.0.0/0 at priority 100
          - drop ALL from ::/0 at priority 100
  - action: create
    kind: policy
    name: control-plane
    disruptive: false
    fields: []
  - action: create
    kind: role
    name: control-plane
    disruptive: false
    fields:
      - path: policies
        from: null
        to:
          - Custom/<policy/control-plane>
          - System/AliyunContainerRegistryReadOnlyAccess
  - action: create
    kind: instance
    name: control-plane-0
    disruptive: false
    fields:
      - path: zone
        from: null
        to: ap-southeast-1a
      - path: machineType
        from: null
        to: ecs.g7.large
      - path: image
        from: null
        to: ubuntu_24_04_x64_20G_alibase_20260615.vhd
      - path: diskGb
        from: null
        to: 40
  - action: create
    kind: instance
    name: control-plane-1
    disruptive: false
    fields:
      - path: zone
        from: null
        to: ap-southeast-1b
      - path: machineType
        from: null
        to: ecs.g7.large
      - path: image
        from: null
        to: ubuntu_24_04_x64_20G_alibase_20260615.vhd
      - path: diskGb
        from: null
        to: 40
  - action: create
    kind: instance
    name: control-plane-2
    disruptive: false
    fields:
      - path: zone
        from: null
        to: ap-southeast-1a
      - path: machineType
        from: null
        to: ecs.g7.large
      - path: image
        from: null
        to: ubuntu_24_04_x64_20G_alibase_20260615.vhd
      - path: diskGb
        from: null
        to: 40
  - action: create
    kind: server-group
    name: api
    disruptive: false
    fields: []
  - action: create
    kind: backends
    name: api
    disruptive: false
    fields: []
  - action: create
    kind: load-balancer
    name: api-private
    disruptive: false
    fields:
      - path: public
        from: null
        to: false
      - path: zones
        from: null
        to:
          - ap-southeast-1a
          - ap-southeast-1b
  - action: create
    kind: listener
    name: api-private
    disruptive: false
    fields:
      - path: port
        from: null
        to: 6443
  - action: create
    kind: load-balancer
    name: api-public
    disruptive: false
    fields:
      - path: public
        from: null
        to: true
      - path: zones
        from: null
        to:
          - ap-southeast-1a
          - ap-southeast-1b
  - action: create
    kind: listener
    name: api-public
    disruptive: false
    fields:
      - path: port
        from: null
        to: 6443
  - action: create
    kind: role
    name: pool-general
    disruptive: false
    fields:
      - path: policies
        from: null
        to:
          - System/AliyunContainerRegistryReadOnlyAccess
  - action: create
    kind: scaling-group
    name: pool-general
    disruptive: false
    fields:
      - path: size
        from: null
        to: 2
      - path: machineType
        from: null
        to: ecs.g7.xlarge
      - path: image
        from: null
        to: ubuntu_24_04_x64_20G_alibase_20260615.vhd
  - action: create
    kind: control-plane-member
    name: control-plane-0
    disruptive: false
    fields:
      - path: version
        from: null
        to: 1.36.6
  - action: create
    kind: addon
    name: join-token
    disruptive: false
    fields:
      - path: group
        from: null
        to: system:bootstrappers:keelson:applicants
  - action: create
    kind: addon
    name: admitted-only
    disruptive: false
    fields: []
  - action: create
    kind: addon
    name: steward
    disruptive: false
    fields:
      - path: repair
        from: null
        to: []
  - action: create
    kind: addon
    name: admin-access
    disruptive: false
    fields:
      - path: group
        from: null
        to: keelson:admins
  - action: create
    kind: addon
    name: kubelet-access
    disruptive: false
    fields:
      - path: user
        from: null
        to: kube-apiserver-kubelet-client
  - action: create
    kind: addon
    name: dns-budget
    disruptive: false
    fields:
      - path: maxUnavailable
        from: null
        to: 1
  - action: create
    kind: addon
    name: kube-proxy
    disruptive: false
    fields:
      - path: mode
        from: null
        to: iptables
      - path: version
        from: null
        to: 1.36.6
  - action: create
    kind: addon
    name: flannel
    disruptive: false
    fields:
      - path: podCidrs
        from: null
        to:
          - 10.112.0.0/12
          - fd00:10:112::/48
  - action: create
    kind: addon
    name: network-policy
    disruptive: false
    fields:
      - path: image
        from: null
        to: registry.k8s.io/networking/kube-network-policies:v1.1.1
  - action: create
    kind: addon
    name: cloud-controller-manager
    disruptive: false
    fields:
      - path: kubernetesVersion
        from: null
        to: 1.36.6
      - path: release
        from: null
        to: v2.14.0
  - action: create
    kind: addon
    name: storage
    disruptive: false
    fields:
      - path: driver
        from: null
        to: diskplugin.csi.alibabacloud.com
      - path: image
        from: null
        to: registry-ap-southeast-1.ack.aliyuncs.com/acs/csi-plugin:v1.36.2
  - action: create
    kind: kubernetes-api
    name: certificates
    disruptive: false
    fields: []
  - action: create
    kind: kubernetes-api
    name: private-address
    disruptive: false
    fields: []
  - action: create
    kind: control-plane-member
    name: control-plane-1
    disruptive: false
    fields:
      - path: version
        from: null
        to: 1.36.6
  - action: create
    kind: control-plane-member
    name: control-plane-2
    disruptive: false
    fields:
      - path: version
        from: null
        to: 1.36.6
  - action: create
    kind: steward
    name: service
    disruptive: false
    fields:
      - path: version
        from: null
        to: d56133e9
      - path: node
        from: null
        to: docker.io/library/node:24.19.0-bookworm-slim
  - action: create
    kind: kubernetes-api
    name: kubelet-verification
    disruptive: false
    fields:
      - path: kubelet-certificate-authority
        from: null
        to: the cluster's CA
unchecked: []
billed:
  - item: machine
    detail: ecs.g7.large
    count: 3
  - item: machine
    detail: ecs.g7.xlarge
    count: 2
  - item: disk
    detail: 40 GB
    count: 5
  - item: nat-gateway
    count: 1
  - item: load-balancer
    count: 2
  - item: address
    count: 4
