cluster: shop
target:
  cloud: gcp
  account: example-project
  region: europe-west3
  id: hsv11rn18y
digest: 82ac51902a61cff8
changes:
  - action: update
    kind: record
    name: shop
    disruptive: false
    fields:
      - path: lastRun
        from: unfinished
        to: finished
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
  - action: update
    kind: iam-role
    name: control-plane
    disruptive: false
    fields:
      - path: permissions
        from: null
        to: compute.instanceGroupManagers.get
      - path: permissions
        from: null
        to: compute.instanceGroupManagers.list
      - path: permissions
        from: compute.disks.create
        to: null
      - path: permissions
        from: compute.disks.delete
        to: null
      - path: permissions
        from: compute.disks.resize
        to: null
      - path: permissions
        from: compute.disks.setLabels
        to: null
      - path: permissions
        from: compute.disks.update
        to: null
      - path: permissions
        from: compute.disks.useReadOnly
        to: null
  - action: create
    kind: iam-role
    name: volumes
    disruptive: false
    fields: []
  - action: update
    kind: iam-binding
    name: control-plane
    disruptive: false
    fields:
      - path: roles
        from: null
        to: <iam-role/volumes> if resource.name.extract("/disks/{name}").startsWith("pvc-")
      - path: roles
        from: null
        to: projects/example-project/roles/keelson_control_plane_hsv11rn18y if (resource.type != "compute.googleapis.com/Instance" || resource.name.extract("/instances/{group}-hsv11rn18y") != "") && (resource.type != "compute.googleapis.com/Firewall" || resource.name.extract("/firewalls/{start}-") == "" || resource.name.extract("/firewalls/k8s-fw-a{uid}") != "" || resource.name.endsWith("-hc")) && (resource.type != "compute.googleapis.com/ForwardingRule" || resource.name.extract("/forwardingRules/{start}-") == "") && (resource.type != "compute.googleapis.com/BackendService" || resource.name.extract("/backendServices/{start}-") == "" || resource.name.extract("/backendServices/k8s-hsv11rn18y-{shared}") != "")
      - path: roles
        from: projects/example-project/roles/keelson_control_plane_hsv11rn18y
        to: null
  - action: create
    kind: instance-template
    name: control-plane-71813c
    disruptive: false
    fields:
      - path: machineType
        from: null
        to: e2-standard-2
      - path: image
        from: null
        to: projects/ubuntu-os-cloud/global/images/ubuntu-2404-noble-amd64-v20260101
  - action: update
    kind: control-plane-group
    name: control-plane-europe-west3-a
    disruptive: false
    fields:
      - path: template
        from: projects/example-project/global/instanceTemplates/shop-control-plane-63ba9d-hsv11rn18y
        to: <instance-template/control-plane-71813c>
  - action: create
    kind: instance-template
    name: pool-general-1611e9
    disruptive: false
    fields:
      - path: machineType
        from: null
        to: e2-standard-4
      - path: image
        from: null
        to: projects/ubuntu-os-cloud/global/images/ubuntu-2404-noble-amd64-v20260101
  - action: update
    kind: instance-group
    name: pool-general
    disruptive: false
    fields:
      - path: template
        from: projects/example-project/global/instanceTemplates/shop-pool-general-0fdb25-hsv11rn18y
        to: <instance-template/pool-general-1611e9>
      - path: updateOnRepair
        from: false
        to: true
  - action: delete
    kind: instance-template
    name: control-plane-63ba9d
    disruptive: false
    fields:
      - path: id
        from: projects/example-project/global/instanceTemplates/shop-control-plane-63ba9d-hsv11rn18y
        to: null
  - action: delete
    kind: instance-template
    name: pool-general-0fdb25
    disruptive: false
    fields:
      - path: id
        from: projects/example-project/global/instanceTemplates/shop-pool-general-0fdb25-hsv11rn18y
        to: null
  - action: update
    kind: addon
    name: join-token
    disruptive: false
    fields:
      - path: group
        from: null
        to: system:bootstrappers:keelson:applicants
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
  - action: update
    kind: addon
    name: kube-proxy
    disruptive: false
    fields:
      - path: mode
        from: null
        to: iptables
      - path: version
        from: null
        to: 1.33.4
  - action: update
    kind: addon
    name: flannel
    disruptive: false
    fields:
      - path: podCidrs
        from: null
        to:
          - 10.112.0.0/12
  - action: update
    kind: addon
    name: cloud-controller-manager
    disruptive: false
    fields:
      - path: kubernetesVersion
        from: null
        to: 1.33.4
      - path: release
        from: null
        to: v33.1.1
  - action: update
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
    kind: joins
    name: method
    disruptive: false
    fields:
      - path: by
        from: null
        to: machine identity
  - action: create
    kind: joins
    name: old-token
    disruptive: false
    fields:
      - path: revoked
        from: null
        to: true
  - action: create
    kind: addon
    name: admitted-only
    disruptive: false
    fields: []
  - action: create
    kind: node-agent
    name: control-plane-0
    disruptive: false
    fields:
      - path: version
        from: null
        to: e77fbf16
  - action: create
    kind: host-key
    name: control-plane-0
    disruptive: false
    fields:
      - path: inUserData
        from: null
        to: false
unchecked: []
billed:
  - item: machine
    detail: e2-standard-2
    count: 1
  - item: machine
    detail: e2-standard-4
    count: 1
  - item: disk
    detail: 40 GB
    count: 2
  - item: nat-gateway
    count: 1
  - item: load-balancer
    count: 2
  - item: address
    count: 2
