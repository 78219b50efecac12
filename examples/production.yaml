# A cluster on AWS that survives the loss of a zone. docs/production.md explains it.
apiVersion: keelson.dev/v1
kind: Cluster
metadata:
  name: shop-production
spec:
  cloud:
    aws:
      region: us-east-1
      # Write your own, so that a run with credentials for another account is refused.
      # accountId: "123456789012"
  zones: [us-east-1a, us-east-1b, us-east-1c]
  kubernetes:
    version: 1.36.6

  # The ranges cannot change later. Keep them clear of networks that you will connect to.
  network:
    cidr: 10.20.0.0/16
    podCidrs: [10.112.0.0/12]
    serviceCidrs: [10.96.0.0/16]
    nat: per-zone
    policy: true

  # Replace these with your own ranges.
  api:
    allowedCidrs: [203.0.113.0/24]
  ssh:
    allowedCidrs: [203.0.113.0/28]

  controlPlane:
    count: 3
    machineType: m6i.xlarge
    stateDisk:
      sizeGb: 50

  workers:
    # Always there, in all three zones.
    - name: general
      machineType: m6i.xlarge
      autoscale: { min: 3, max: 12 }
      disk:
        sizeGb: 100
      rollout: { maxSurge: 2, maxUnavailable: 0 }
      repair: { after: 10m }

    # In one zone, so that a new node is always beside the volumes of the pods that wait for it.
    - name: data-a
      machineType: r6i.xlarge
      zones: [us-east-1a]
      autoscale: { min: 1, max: 3 }
      labels:
        workload: data
      taints:
        - { key: workload, value: data, effect: NoSchedule }

    # Spot machines for work that can be interrupted. The pool is empty until a pod needs it.
    - name: batch
      machineType: c6i.2xlarge
      capacity: spot
      autoscale: { min: 0, max: 20 }
      labels:
        workload: batch
      taints:
        - { key: workload, value: batch, effect: NoSchedule }

  # Keelson makes the bucket. To survive the loss of the region or the account, name one elsewhere in "bucket".
  backups:
    every: 1h
    keep: { hourly: 24, daily: 14 }

  tags:
    team: storefront
    environment: production
  deletionProtection: true
