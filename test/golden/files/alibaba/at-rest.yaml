cluster: shop
target:
  cloud: alibaba
  account: "1000000000000001"
  region: ap-southeast-1
  id: c6r7knfx9v
digest: 8ea4c19f72670e8a
changes:
  - action: update
    kind: policy
    name: control-plane
    disruptive: false
    fields:
      - path: document
        from:
          Version: "1"
          Statement:
            - Effect: Allow
              Resource: "*"
              Action:
                - ecs:DescribeInstances
                - ecs:DescribeNetworkInterfaces
                - ecs:DescribeSecurityGroups
                - ecs:DescribeSecurityGroupAttribute
                - ecs:DescribeAvailableResource
                - ecs:DescribeDisks
                - ecs:DescribeInstanceHistoryEvents
                - ecs:DescribeInstanceTypes
                - ecs:AddTags
                - ecs:TagResources
                - ecs:CreateDisk
                - ecs:AttachDisk
                - ecs:DetachDisk
                - ecs:ResizeDisk
                - ecs:DeleteDisk
                - vpc:DescribeVpcs
                - vpc:DescribeVpcAttribute
                - vpc:DescribeVSwitches
                - vpc:DescribeEipAddresses
                - slb:Describe*
                - slb:ListTagResources
                - slb:TagResources
                - slb:UntagResources
                - slb:AddTags
                - slb:RemoveTags
                - slb:CreateLoadBalancer*
                - slb:DeleteLoadBalancer*
                - slb:SetLoadBalancer*
                - slb:ModifyLoadBalancer*
                - slb:StartLoadBalancerListener
                - slb:StopLoadBalancerListener
                - slb:*VServerGroup*
                - nlb:List*
                - nlb:Get*
                - nlb:DescribeZones
                - nlb:TagResources
                - nlb:UntagResources
                - nlb:CreateLoadBalancer
                - nlb:DeleteLoadBalancer
                - nlb:UpdateLoadBalancer*
                - nlb:LoadBalancerJoinSecurityGroup
                - nlb:LoadBalancerLeaveSecurityGroup
                - nlb:*Listener
                - nlb:UpdateListenerAttribute
                - nlb:*ServerGroup*
        to:
          Version: "1"
          Statement:
            - Effect: Allow
              Action:
                - ecs:DescribeInstances
                - ecs:DescribeNetworkInterfaces
                - ecs:DescribeSecurityGroups
                - ecs:DescribeSecurityGroupAttribute
                - ecs:DescribeAvailableResource
                - ecs:DescribeDisks
                - ecs:DescribeInstanceHistoryEvents
                - ecs:DescribeInstanceTypes
                - vpc:DescribeVpcs
                - vpc:DescribeVpcAttribute
                - vpc:DescribeVSwitches
                - vpc:DescribeVSwitchAttributes
                - vpc:DescribeEipAddresses
                - slb:Describe*
                - slb:ListTagResources
                - nlb:List*
                - nlb:Get*
                - nlb:DescribeZones
                - ecs:ListTagResources
                - ess:DescribeScalingGroups
              Resource: "*"
            - Effect: Allow
              Action:
                - ecs:CreateDisk
                - ecs:AttachDisk
                - ecs:DetachDisk
                - ecs:ResizeDisk
                - ecs:DeleteDisk
                - ecs:CreateSecurityGroup
                - ecs:AuthorizeSecurityGroup
                - ecs:RevokeSecurityGroup
                - ecs:ModifySecurityGroupRule
                - ecs:ModifySecurityGroupAttribute
                - ecs:DeleteSecurityGroup
                - slb:CreateLoadBalancer*
                - slb:DeleteLoadBalancer*
                - slb:SetLoadBalancer*
                - slb:ModifyLoadBalancer*
                - slb:StartLoadBalancerListener
                - slb:StopLoadBalancerListener
                - slb:*VServerGroup*
                - slb:CreateDomainExtension
                - slb:SetDomainExtensionAttribute
                - slb:DeleteDomainExtension
                - nlb:CreateLoadBalancer
                - nlb:DeleteLoadBalancer
                - nlb:UpdateLoadBalancer*
                - nlb:LoadBalancer*SecurityGroup
                - nlb:*LoadBalancerIpv6Internet
                - nlb:*CommonBandwidthPackage*
                - nlb:*Listener
                - nlb:UpdateListenerAttribute
                - nlb:CreateServerGroup
                - nlb:DeleteServerGroup
                - nlb:UpdateServerGroup*
                - nlb:AddServersToServerGroup
                - nlb:RemoveServersFromServerGroup
                - ecs:AddTags
                - ecs:TagResources
                - slb:TagResources
                - slb:UntagResources
                - slb:AddTags
                - slb:RemoveTags
                - nlb:TagResources
                - nlb:UntagResources
              Resource:
                - acs:ecs:ap-southeast-1:*:*
                - acs:nlb:ap-southeast-1:*:*
                - acs:slb:ap-southeast-1:*:*
                - acs:vpc:ap-southeast-1:*:*
            - Effect: Deny
              Action:
                - ecs:CreateDisk
                - ecs:AttachDisk
                - ecs:DetachDisk
                - ecs:ResizeDisk
                - ecs:DeleteDisk
                - ecs:CreateSecurityGroup
                - ecs:AuthorizeSecurityGroup
                - ecs:RevokeSecurityGroup
                - ecs:ModifySecurityGroupRule
                - ecs:ModifySecurityGroupAttribute
                - ecs:DeleteSecurityGroup
                - slb:CreateLoadBalancer*
                - slb:DeleteLoadBalancer*
                - slb:SetLoadBalancer*
                - slb:ModifyLoadBalancer*
                - slb:StartLoadBalancerListener
                - slb:StopLoadBalancerListener
                - slb:*VServerGroup*
                - slb:CreateDomainExtension
                - slb:SetDomainExtensionAttribute
                - slb:DeleteDomainExtension
                - nlb:CreateLoadBalancer
                - nlb:DeleteLoadBalancer
                - nlb:UpdateLoadBalancer*
                - nlb:LoadBalancer*SecurityGroup
                - nlb:*LoadBalancerIpv6Internet
                - nlb:*CommonBandwidthPackage*
                - nlb:*Listener
                - nlb:UpdateListenerAttribute
                - nlb:CreateServerGroup
                - nlb:DeleteServerGroup
                - nlb:UpdateServerGroup*
                - nlb:AddServersToServerGroup
                - nlb:RemoveServersFromServerGroup
              Resource:
                - acs:ecs:*:*:disk/*
                - acs:ecs:*:*:securitygroup/*
                - acs:nlb:*:*:*
              Condition:
                StringLike:
                  acs:ResourceTag/keelson-cluster-id: ?*
                StringNotEquals:
                  acs:ResourceTag/ack.aliyun.com: shop-c6r7knfx9v
            - Effect: Deny
              Action:
                - ecs:CreateDisk
                - ecs:AttachDisk
                - ecs:DetachDisk
                - ecs:ResizeDisk
                - ecs:DeleteDisk
                - ecs:CreateSecurityGroup
                - ecs:AuthorizeSecurityGroup
                - ecs:RevokeSecurityGroup
                - ecs:ModifySecurityGroupRule
                - ecs:ModifySecurityGroupAttribute
                - ecs:DeleteSecurityGroup
                - slb:CreateLoadBalancer*
                - slb:DeleteLoadBalancer*
                - slb:SetLoadBalancer*
                - slb:ModifyLoadBalancer*
                - slb:StartLoadBalancerListener
                - slb:StopLoadBalancerListener
                - slb:*VServerGroup*
                - slb:CreateDomainExtension
                - slb:SetDomainExtensionAttribute
                - slb:DeleteDomainExtension
                - nlb:CreateLoadBalancer
                - nlb:DeleteLoadBalancer
                - nlb:UpdateLoadBalancer*
                - nlb:LoadBalancer*SecurityGroup
                - nlb:*LoadBalancerIpv6Internet
                - nlb:*CommonBandwidthPackage*
                - nlb:*Listener
                - nlb:UpdateListenerAttribute
                - nlb:CreateServerGroup
                - nlb:DeleteServerGroup
                - nlb:UpdateServerGroup*
                - nlb:AddServersToServerGroup
                - nlb:RemoveServersFromServerGroup
                - ecs:AddTags
                - ecs:TagResources
                - slb:TagResources
                - slb:UntagResources
                - slb:AddTags
                - slb:RemoveTags
                - nlb:TagResources
                - nlb:UntagResources
              Resource: "*"
              Condition:
                StringLike:
                  acs:ResourceTag/ack.aliyun.com: ?*
                StringNotEquals:
                  acs:ResourceTag/ack.aliyun.com: shop-c6r7knfx9v
                  acs:ResourceTag/kubernetes.reused.by.user: "true"
            - Effect: Deny
              Action:
                - oos:*
                - kms:*
              Resource:
                - acs:oos:*:*:parameter/*keelson/*
                - acs:oos:*:*:secretparameter/*keelson-secrets/*
                - acs:kms:*:*:secret/oos*keelson-secrets/*
            - Effect: Deny
              Action:
                - ecs:AddTags
                - ecs:TagResources
                - slb:TagResources
                - slb:UntagResources
                - slb:AddTags
                - slb:RemoveTags
                - nlb:TagResources
                - nlb:UntagResources
              Resource: "*"
              Condition:
                StringLike:
                  acs:ResourceTag/keelson-cluster-id: ?*
            - Effect: Deny
              Action:
                - ecs:CreateDisk
                - ecs:AttachDisk
                - ecs:DetachDisk
                - ecs:ResizeDisk
                - ecs:DeleteDisk
                - ecs:CreateSecurityGroup
                - ecs:AuthorizeSecurityGroup
                - ecs:RevokeSecurityGroup
                - ecs:ModifySecurityGroupRule
                - ecs:ModifySecurityGroupAttribute
                - ecs:DeleteSecurityGroup
                - slb:CreateLoadBalancer*
                - slb:DeleteLoadBalancer*
                - slb:SetLoadBalancer*
                - slb:ModifyLoadBalancer*
                - slb:StartLoadBalancerListener
                - slb:StopLoadBalancerListener
                - slb:*VServerGroup*
                - slb:CreateDomainExtension
                - slb:SetDomainExtensionAttribute
                - slb:DeleteDomainExtension
                - nlb:CreateLoadBalancer
                - nlb:DeleteLoadBalancer
                - nlb:UpdateLoadBalancer*
                - nlb:LoadBalancer*SecurityGroup
                - nlb:*LoadBalancerIpv6Internet
                - nlb:*CommonBandwidthPackage*
                - nlb:*Listener
                - nlb:UpdateListenerAttribute
                - nlb:CreateServerGroup
                - nlb:DeleteServerGroup
                - nlb:UpdateServerGroup*
                - nlb:AddServersToServerGroup
                - nlb:RemoveServersFromServerGroup
                - ecs:AddTags
                - ecs:TagResources
                - slb:TagResources
                - slb:UntagResources
                - slb:AddTags
                - slb:RemoveTags
                - nlb:TagResources
                - nlb:UntagResources
              Resource: "*"
              Condition:
                StringLike:
                  acs:RequestTag/keelson-cluster-id: ?*
  - action: update
    kind: scaling-group
    name: pool-general
    disruptive: false
    fields:
      - path: configuration
        from: keelson-f27cd2fa50d2f9c4
        to: keelson-a436da7cf55aa715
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
        to: v2.14.0
  - action: update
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
    detail: ecs.g7.large
    count: 2
  - item: disk
    detail: 40 GB
    count: 2
  - item: nat-gateway
    count: 1
  - item: load-balancer
    count: 2
  - item: address
    count: 3
