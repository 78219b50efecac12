cluster: vault
target:
  cloud: gcp
  account: example-project
  region: europe-west3
  id: null
digest: c3924db1a9428670
changes:
  - action: create
    kind: record
    name: vault
    disruptive: false
    fields:
      - path: zones
        from: null
        to:
          - europe-west3-b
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
        to: 4b301cb502fb075a
  - action: create
    kind: secrets
    name: vault
    disruptive: false
    fields: []
  - action: create
    kind: network
    name: network
    disruptive: false
    fields: []
  - action: create
    kind: subnetwork
    name: nodes
    disruptive: false
    fields:
      - path: ipCidrRange
        from: null
        to: 10.0.0.0/16
      - path: secondaryIpRanges
        from: null
        to:
          - rangeName: pods
            ipCidrRange: 10.112.0.0/12
  - action: create
    kind: health-check
    name: api
    disruptive: false
    fields: []
  - action: create
    kind: firewall
    name: api-health-ipv4
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - tcp:6443
      - path: sourceRanges
        from: null
        to:
          - 35.191.0.0/16
          - 130.211.0.0/22
          - 209.85.152.0/22
          - 209.85.204.0/22
  - action: create
    kind: firewall
    name: api-private-ipv4
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - tcp:6443
      - path: sourceRanges
        from: null
        to:
          - 10.0.0.0/16
          - 10.112.0.0/12
  - action: create
    kind: firewall
    name: api-public-ipv4
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - tcp:6443
      - path: sourceRanges
        from: null
        to:
          - 203.0.113.0/24
  - action: create
    kind: firewall
    name: pods-ipv4
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - all
      - path: sourceRanges
        from: null
        to:
          - 10.0.0.0/16
          - 10.112.0.0/12
      - path: destinationRanges
        from: null
        to:
          - 10.112.0.0/12
  - action: create
    kind: firewall
    name: service-health-ipv4
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - tcp:10256
      - path: sourceRanges
        from: null
        to:
          - 35.191.0.0/16
          - 130.211.0.0/22
          - 209.85.152.0/22
          - 209.85.204.0/22
  - action: create
    kind: service-account
    name: control-plane
    disruptive: false
    fields: []
  - action: create
    kind: iam-role
    name: control-plane
    disruptive: false
    fields: []
  - action: create
    kind: iam-role
    name: volumes
    disruptive: false
    fields: []
  - action: create
    kind: iam-binding
    name: control-plane
    disruptive: false
    fields:
      - path: roles
        from: null
        to:
          - <iam-role/control-plane>
          - <iam-role/volumes>
          - roles/artifactregistry.reader
  - action: create
    kind: instance-template
    name: control-plane-398fee
    disruptive: false
    fields:
      - path: machineType
        from: null
        to: n2d-standard-4
      - path: image
        from: null
        to: projects/ubuntu-os-cloud/global/images/ubuntu-2404-noble-amd64-v20260101
      - path: confidential
        from: null
        to: sev
  - action: create
    kind: firewall
    name: control-plane-from-control-plane
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - tcp:23-65535
          - udp:1-65535
          - icmp
          - ipip
      - path: sourceTags
        from: null
        to:
          - vault-control-plane-aaaaaaaaaa
  - action: create
    kind: firewall
    name: control-plane-from-worker
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - tcp:23-2378
          - tcp:2382-65535
          - udp:1-65535
          - icmp
          - ipip
      - path: sourceTags
        from: null
        to:
          - vault-worker-aaaaaaaaaa
  - action: create
    kind: firewall
    name: control-plane-from-pods-ipv4
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - tcp:23-2378
          - tcp:2382-65535
          - udp:1-65535
          - icmp
          - ipip
      - path: sourceRanges
        from: null
        to:
          - 10.112.0.0/12
  - action: create
    kind: firewall
    name: control-plane-node-ports-ipv4
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - tcp:30000-32767
          - udp:30000-32767
      - path: sourceRanges
        from: null
        to:
          - 10.0.0.0/16
          - 10.112.0.0/12
  - action: create
    kind: control-plane-group
    name: control-plane-europe-west3-b
    disruptive: false
    fields: []
  - action: create
    kind: control-plane
    name: control-plane-0
    disruptive: false
    fields:
      - path: zone
        from: null
        to: europe-west3-b
  - action: create
    kind: control-plane
    name: control-plane-1
    disruptive: false
    fields:
      - path: zone
        from: null
        to: europe-west3-b
  - action: create
    kind: control-plane
    name: control-plane-2
    disruptive: false
    fields:
      - path: zone
        from: null
        to: europe-west3-b
  - action: create
    kind: backend-service
    name: api-private
    disruptive: false
    fields:
      - path: loadBalancingScheme
        from: null
        to: INTERNAL
  - action: create
    kind: address
    name: api-private
    disruptive: false
    fields:
      - path: addressType
        from: null
        to: INTERNAL
  - action: create
    kind: forwarding-rule
    name: api-private
    disruptive: false
    fields:
      - path: loadBalancingScheme
        from: null
        to: INTERNAL
      - path: ports
        from: null
        to:
          - "6443"
  - action: create
    kind: backend-service
    name: api-public
    disruptive: false
    fields:
      - path: loadBalancingScheme
        from: null
        to: EXTERNAL
  - action: create
    kind: address
    name: api-public
    disruptive: false
    fields:
      - path: addressType
        from: null
        to: EXTERNAL
  - action: create
    kind: forwarding-rule
    name: api-public
    disruptive: false
    fields:
      - path: loadBalancingScheme
        from: null
        to: EXTERNAL
      - path: ports
        from: null
        to:
          - "6443"
  - action: create
    kind: firewall
    name: worker-from-control-plane
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - tcp:23-65535
          - udp:1-65535
          - icmp
          - ipip
      - path: sourceTags
        from: null
        to:
          - vault-control-plane-aaaaaaaaaa
  - action: create
    kind: firewall
    name: worker-from-worker
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - tcp:23-65535
          - udp:1-65535
          - icmp
          - ipip
      - path: sourceTags
        from: null
        to:
          - vault-worker-aaaaaaaaaa
  - action: create
    kind: firewall
    name: worker-from-pods-ipv4
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - tcp:23-65535
          - udp:1-65535
          - icmp
          - ipip
      - path: sourceRanges
        from: null
        to:
          - 10.112.0.0/12
  - action: create
    kind: firewall
    name: worker-node-ports-ipv4
    disruptive: false
    fields:
      - path: allowed
        from: null
        to:
          - tcp:30000-32767
          - udp:30000-32767
      - path: sourceRanges
        from: null
        to:
          - 10.0.0.0/16
          - 10.112.0.0/12
  - action: create
    kind: service-account
    name: worker
    disruptive: false
    fields: []
  - action: create
    kind: iam-binding
    name: worker
    disruptive: false
    fields:
      - path: roles
        from: null
        to:
          - roles/artifactregistry.reader
  - action: create
    kind: instance-template
    name: pool-general-0ac30e
    disruptive: false
    fields:
      - path: machineType
        from: null
        to: n2d-standard-4
      - path: image
        from: null
        to: projects/ubuntu-os-cloud/global/images/ubuntu-2404-noble-amd64-v20260101
      - path: confidential
        from: null
        to: sev
  - action: create
    kind: instance-group
    name: pool-general
    disruptive: false
    fields:
      - path: size
        from: null
        to: 2
      - path: zones
        from: null
        to:
          - europe-west3-b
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
        to: v36.0.7
  - action: create
    kind: addon
    name: storage
    disruptive: false
    fields:
      - path: driver
        from: null
        to: pd.csi.storage.gke.io
      - path: image
        from: null
        to: registry.k8s.io/cloud-provider-gcp/gcp-compute-persistent-disk-csi-driver:v1.26.0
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
        to: 68d0d5a5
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
    detail: n2d-standard-4
    count: 5
  - item: disk
    detail: 40 GB
    count: 5
  - item: disk
    detail: 30 GB
    count: 5
  - item: load-balancer
    count: 2
  - item: address
    count: 6
