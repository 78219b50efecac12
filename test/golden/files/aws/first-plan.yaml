cluster: shop
target:
  cloud: aws
  account: "100000000001"
  region: us-east-1
  id: null
digest: a12b500b7989fa68
changes:
  - action: create
    kind: record
    name: shop
    disruptive: false
    fields:
      - path: zones
        from: null
        to:
          - us-east-1a
          - us-east-1b
          - us-east-1c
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
      - path: spec
        from: null
        to: ec1a78024edd4026
  - action: create
    kind: secrets
    name: shop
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
      - path: ipv6
        from: null
        to: false
  - action: create
    kind: subnet
    name: private-us-east-1a
    disruptive: false
    fields:
      - path: zone
        from: null
        to: us-east-1a
      - path: cidr
        from: null
        to: 10.0.0.0/19
  - action: create
    kind: subnet
    name: private-us-east-1b
    disruptive: false
    fields:
      - path: zone
        from: null
        to: us-east-1b
      - path: cidr
        from: null
        to: 10.0.32.0/19
  - action: create
    kind: subnet
    name: private-us-east-1c
    disruptive: false
    fields:
      - path: zone
        from: null
        to: us-east-1c
      - path: cidr
        from: null
        to: 10.0.64.0/19
  - action: create
    kind: subnet
    name: public-us-east-1a
    disruptive: false
    fields:
      - path: zone
        from: null
        to: us-east-1a
      - path: cidr
        from: null
        to: 10.0.96.0/22
  - action: create
    kind: subnet
    name: public-us-east-1b
    disruptive: false
    fields:
      - path: zone
        from: null
        to: us-east-1b
      - path: cidr
        from: null
        to: 10.0.100.0/22
  - action: create
    kind: subnet
    name: public-us-east-1c
    disruptive: false
    fields:
      - path: zone
        from: null
        to: us-east-1c
      - path: cidr
        from: null
        to: 10.0.104.0/22
  - action: create
    kind: internet-gateway
    name: internet
    disruptive: false
    fields: []
  - action: create
    kind: route-table
    name: public
    disruptive: false
    fields: []
  - action: create
    kind: route
    name: public-ipv4
    disruptive: false
    fields:
      - path: target
        from: null
        to: <internet-gateway/internet>
  - action: create
    kind: route-association
    name: public-us-east-1a
    disruptive: false
    fields:
      - path: tableId
        from: null
        to: <route-table/public>
  - action: create
    kind: route-association
    name: public-us-east-1b
    disruptive: false
    fields:
      - path: tableId
        from: null
        to: <route-table/public>
  - action: create
    kind: route-association
    name: public-us-east-1c
    disruptive: false
    fields:
      - path: tableId
        from: null
        to: <route-table/public>
  - action: create
    kind: address
    name: nat-us-east-1a
    disruptive: false
    fields: []
  - action: create
    kind: nat-gateway
    name: nat-us-east-1a
    disruptive: false
    fields: []
  - action: create
    kind: address
    name: nat-us-east-1b
    disruptive: false
    fields: []
  - action: create
    kind: nat-gateway
    name: nat-us-east-1b
    disruptive: false
    fields: []
  - action: create
    kind: address
    name: nat-us-east-1c
    disruptive: false
    fields: []
  - action: create
    kind: nat-gateway
    name: nat-us-east-1c
    disruptive: false
    fields: []
  - action: create
    kind: route-table
    name: private-us-east-1a
    disruptive: false
    fields: []
  - action: create
    kind: route
    name: private-us-east-1a-ipv4
    disruptive: false
    fields:
      - path: target
        from: null
        to: <nat-gateway/nat-us-east-1a>
  - action: create
    kind: route-association
    name: private-us-east-1a
    disruptive: false
    fields:
      - path: tableId
        from: null
        to: <route-table/private-us-east-1a>
  - action: create
    kind: route-table
    name: private-us-east-1b
    disruptive: false
    fields: []
  - action: create
    kind: route
    name: private-us-east-1b-ipv4
    disruptive: false
    fields:
      - path: target
        from: null
        to: <nat-gateway/nat-us-east-1b>
  - action: create
    kind: route-association
    name: private-us-east-1b
    disruptive: false
    fields:
      - path: tableId
        from: null
        to: <route-table/private-us-east-1b>
  - action: create
    kind: route-table
    name: private-us-east-1c
    disruptive: false
    fields: []
  - action: create
    kind: route
    name: private-us-east-1c-ipv4
    disruptive: false
    fields:
      - path: target
        from: null
        to: <nat-gateway/nat-us-east-1c>
  - action: create
    kind: route-association
    name: private-us-east-1c
    disruptive: false
    fields:
      - path: tableId
        from: null
        to: <route-table/private-us-east-1c>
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
    name: api-public
    disruptive: false
    fields: []
  - action: create
    kind: security-group
    name: api-private
    disruptive: false
    fields: []
  - action: create
    kind: security-group
    name: bastion-persistent
    disruptive: false
    fields: []
  - action: create
    kind: security-rules
    name: control-plane
    disruptive: false
    fields:
      - path: ingress
        from: null
        to:
          - tcp 23-65535 <security-group/control-plane>
          - udp 1-65535 <security-group/control-plane>
          - icmp <security-group/control-plane>
          - protocol 4 <security-group/control-plane>
          - tcp 23-2378 <security-group/worker>
          - tcp 2382-65535 <security-group/worker>
          - udp 1-65535 <security-group/worker>
          - icmp <security-group/worker>
          - protocol 4 <security-group/worker>
          - tcp 30000-32767 10.0.0.0/16
          - udp 30000-32767 10.0.0.0/16
          - tcp 22 <security-group/bastion-persistent>
          - tcp 6443 <security-group/api-public>
          - tcp 6443 <security-group/api-private>
      - path: egress
        from: null
        to:
          - all 0.0.0.0/0
  - action: create
    kind: security-rules
    name: worker
    disruptive: false
    fields:
      - path: ingress
        from: null
        to:
          - tcp 23-65535 <security-group/control-plane>
          - udp 1-65535 <security-group/control-plane>
          - icmp <security-group/control-plane>
          - protocol 4 <security-group/control-plane>
          - tcp 23-65535 <security-group/worker>
          - udp 1-65535 <security-group/worker>
          - icmp <security-group/worker>
          - protocol 4 <security-group/worker>
          - tcp 30000-32767 10.0.0.0/16
          - udp 30000-32767 10.0.0.0/16
          - tcp 22 <security-group/bastion-persistent>
      - path: egress
        from: null
        to:
          - all 0.0.0.0/0
  - action: create
    kind: security-rules
    name: api-public
    disruptive: false
    fields:
      - path: ingress
        from: null
        to:
          - tcp 6443 203.0.113.0/24
      - path: egress
        from: null
        to:
          - all 0.0.0.0/0
  - action: create
    kind: security-rules
    name: api-private
    disruptive: false
    fields:
      - path: ingress
        from: null
        to:
          - tcp 6443 10.0.0.0/16
      - path: egress
        from: null
        to:
          - all 0.0.0.0/0
  - action: create
    kind: security-rules
    name: bastion-persistent
    disruptive: false
    fields:
      - path: ingress
        from: null
        to:
          - tcp 22 203.0.113.0/24
      - path: egress
        from: null
        to:
          - tcp 22 <security-group/control-plane>
          - tcp 22 <security-group/worker>
  - action: create
    kind: role
    name: control-plane
    disruptive: false
    fields: []
  - action: create
    kind: instance-profile
    name: control-plane
    disruptive: false
    fields:
      - path: role
        from: null
        to: <role/control-plane>
  - action: create
    kind: instance
    name: control-plane-0
    disruptive: false
    fields:
      - path: zone
        from: null
        to: us-east-1a
      - path: machineType
        from: null
        to: m5.large
      - path: image
        from: null
        to: ami-00000000000002404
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
        to: us-east-1b
      - path: machineType
        from: null
        to: m5.large
      - path: image
        from: null
        to: ami-00000000000002404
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
        to: us-east-1c
      - path: machineType
        from: null
        to: m5.large
      - path: image
        from: null
        to: ami-00000000000002404
      - path: diskGb
        from: null
        to: 40
  - action: create
    kind: load-balancer
    name: api-public
    disruptive: false
    fields:
      - path: type
        from: null
        to: network
      - path: scheme
        from: null
        to: internet-facing
  - action: create
    kind: target-group
    name: api-public
    disruptive: false
    fields:
      - path: port
        from: null
        to: 6443
  - action: create
    kind: listener
    name: api-public
    disruptive: false
    fields:
      - path: port
        from: null
        to: 6443
  - action: create
    kind: targets
    name: api-public
    disruptive: false
    fields:
      - path: instances
        from: null
        to:
          - <instance/control-plane-0>
          - <instance/control-plane-1>
          - <instance/control-plane-2>
  - action: create
    kind: load-balancer
    name: api-private
    disruptive: false
    fields:
      - path: type
        from: null
        to: network
      - path: scheme
        from: null
        to: internal
  - action: create
    kind: target-group
    name: api-private
    disruptive: false
    fields:
      - path: port
        from: null
        to: 6443
  - action: create
    kind: listener
    name: api-private
    disruptive: false
    fields:
      - path: port
        from: null
        to: 6443
  - action: create
    kind: targets
    name: api-private
    disruptive: false
    fields:
      - path: instances
        from: null
        to:
          - <instance/control-plane-0>
          - <instance/control-plane-1>
          - <instance/control-plane-2>
  - action: create
    kind: role
    name: worker
    disruptive: false
    fields: []
  - action: create
    kind: instance-profile
    name: worker
    disruptive: false
    fields:
      - path: role
        from: null
        to: <role/worker>
  - action: create
    kind: launch-template
    name: pool-general
    disruptive: false
    fields:
      - path: machineType
        from: null
        to: m5.xlarge
      - path: image
        from: null
        to: ami-00000000000002404
      - path: diskGb
        from: null
        to: 40
  - action: create
    kind: auto-scaling-group
    name: pool-general
    disruptive: false
    fields:
      - path: size
        from: null
        to: 3
  - action: create
    kind: launch-template
    name: pool-batch
    disruptive: false
    fields:
      - path: machineType
        from: null
        to: c5.2xlarge
      - path: image
        from: null
        to: ami-00000000000002404
      - path: diskGb
        from: null
        to: 40
  - action: create
    kind: auto-scaling-group
    name: pool-batch
    disruptive: false
    fields:
      - path: size
        from: null
        to: 2
  - action: create
    kind: bastion
    name: bastion-persistent
    disruptive: false
    fields:
      - path: zone
        from: null
        to: us-east-1a
      - path: machineType
        from: null
        to: the smallest on offer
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
        to: v1.36.1
  - action: create
    kind: addon
    name: storage
    disruptive: false
    fields:
      - path: driver
        from: null
        to: ebs.csi.aws.com
      - path: image
        from: null
        to: public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.64.0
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
        to: a8aec3bc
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
    detail: m5.large
    count: 3
  - item: machine
    detail: m5.xlarge
    count: 3
  - item: machine
    detail: c5.2xlarge
    count: 2
  - item: machine
    detail: the smallest type (bastion)
    count: 1
  - item: disk
    detail: 40 GB
    count: 8
  - item: disk
    detail: a bastion's
    count: 1
  - item: nat-gateway
    count: 3
  - item: load-balancer
    count: 2
  - item: address
    count: 7
