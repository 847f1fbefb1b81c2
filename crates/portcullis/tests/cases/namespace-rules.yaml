name: namespace-rule-judges-copies-in-its-namespace
why: A team's rule judges what a write in its namespace gives a member cluster.
basis: design
policies:
- apiVersion: portcullis.dev/v1alpha1
  kind: Policy
  metadata: {name: tags}
  spec: {template: image-tags}
- apiVersion: portcullis.dev/v1alpha1
  kind: NamespaceRule
  metadata: {name: tags, namespace: shop}
  spec: {policy: tags}
inventory:
- apiVersion: cluster.karmada.io/v1alpha1
  kind: Cluster
  metadata: {name: east}
  spec: {syncMode: Push}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: till, namespace: shop}
  spec:
    selector: {matchLabels: {app: till}}
    template:
      metadata: {labels: {app: till}}
      spec: {containers: [{name: till, image: 'till:3'}]}
- apiVersion: policy.karmada.io/v1alpha1
  kind: PropagationPolicy
  metadata: {name: till, namespace: shop}
  spec:
    resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: till, namespace: shop}]
    placement: {clusterAffinity: {clusterNames: [east]}}
object:
  apiVersion: policy.karmada.io/v1alpha1
  kind: OverridePolicy
  metadata: {name: edit, namespace: shop}
  spec:
    resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: till, namespace: shop}]
    overrideRules:
    - overriders:
        imageOverrider: [{component: Tag, operator: replace, value: latest}]
expect:
  allowed: false
  mentions: [shop/till, east, latest]
---
name: namespace-rule-does-not-block-a-cluster-scoped-write
why: A team cannot refuse an administrator's override by the copies of its own workloads.
basis: design
policies:
- apiVersion: portcullis.dev/v1alpha1
  kind: Policy
  metadata: {name: tags}
  spec: {template: image-tags}
- apiVersion: portcullis.dev/v1alpha1
  kind: NamespaceRule
  metadata: {name: tags, namespace: shop}
  spec: {policy: tags}
inventory:
- apiVersion: cluster.karmada.io/v1alpha1
  kind: Cluster
  metadata: {name: east}
  spec: {syncMode: Push}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: till, namespace: shop}
  spec:
    selector: {matchLabels: {app: till}}
    template:
      metadata: {labels: {app: till}}
      spec: {containers: [{name: till, image: 'till:3'}]}
- apiVersion: policy.karmada.io/v1alpha1
  kind: PropagationPolicy
  metadata: {name: till, namespace: shop}
  spec:
    resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: till, namespace: shop}]
    placement: {clusterAffinity: {clusterNames: [east]}}
object:
  apiVersion: policy.karmada.io/v1alpha1
  kind: ClusterOverridePolicy
  metadata: {name: edit}
  spec:
    resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: till, namespace: shop}]
    overrideRules:
    - overriders:
        imageOverrider: [{component: Tag, operator: replace, value: latest}]
expect:
  allowed: true
