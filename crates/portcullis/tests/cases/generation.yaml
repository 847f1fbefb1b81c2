name: generation-builds-one-object-for-each-item-and-clones-a-source
why: An object goes into the trigger's namespace, and a clone leaves behind what belongs to its source.
basis: design
policies:
- apiVersion: portcullis.dev/v1alpha1
  kind: Policy
  metadata: {name: starter}
  spec:
    source:
      cel:
        generations:
        - apiVersion: v1
          kind: ServiceAccount
          forEach: [params.accounts]
          condition: item != 'default'
          expression: "{'metadata': {'name': item}, 'automountServiceAccountToken': false}"
        - {apiVersion: v1, kind: Secret, cloneExpression: "{'namespace': 'vault', 'name': 'registry'}"}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: starter}
  spec: {policy: starter, match: {kinds: [Namespace]}, parameters: {accounts: [build, default]}}
inventory:
- apiVersion: v1
  kind: Secret
  metadata:
    name: registry
    namespace: vault
    labels: {a: b}
    ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: "1"}]
  data: {word: YQ==}
object: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
expect:
  allowed: true
  warns: false
  creates:
  - {kind: ServiceAccount, namespace: shop, name: build, fields: {/automountServiceAccountToken: false}}
  - kind: Secret
    namespace: shop
    name: registry
    fields: {/data/word: YQ==, /metadata: {name: registry, namespace: shop, labels: {a: b}}}
---
name: generation-that-fails-denies-nothing-and-creates-nothing
why: No webhook runs the rule, and half of what it wants is not written.
basis: design
policies:
- apiVersion: portcullis.dev/v1alpha1
  kind: Policy
  metadata: {name: starter}
  spec:
    source:
      cel:
        generations:
        - {apiVersion: v1, kind: ConfigMap, expression: "{'metadata': {'name': 'first'}}"}
        - {apiVersion: v1, kind: ConfigMap, expression: "{'metadata': {'name': '../' + object.metadata.name}}"}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: starter}
  spec: {policy: starter, match: {kinds: [Namespace]}}
object: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
expect:
  allowed: true
  mentions: [nothing is generated, cannot be named]
  creates: []
---
name: generation-cannot-write-our-own-resources
why: An Exception that follows from any object would let its author waive rules.
basis: design
policies:
- apiVersion: portcullis.dev/v1alpha1
  kind: Policy
  metadata: {name: waiver}
  spec:
    source:
      cel:
        generations:
        - {apiVersion: portcullis.dev/v1alpha1, kind: Exception, expression: "{'metadata': {'name': 'x'}}"}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: waiver}
  spec: {policy: waiver, match: {kinds: [Namespace]}}
object: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
expect:
  allowed: true
  mentions: ["no rule may write Portcullis' own objects"]
  creates: []
---
name: generation-that-depends-on-the-user-says-that-it-does-nothing
why: A stored trigger does not say who wrote it.
basis: design
policies:
- apiVersion: portcullis.dev/v1alpha1
  kind: Policy
  metadata: {name: limits}
  spec: {template: default-limit-range}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: limits}
  spec: {policy: limits, match: {excludedUsers: [eve]}}
userInfo: {username: ada}
object: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
expect:
  allowed: true
  mentions: ["generates nothing in a cluster, since it depends on who is asking"]
  creates: []
---
name: generation-by-a-namespaced-policy-stays-in-its-namespace
why: A team must not place objects in another's namespace.
basis: design
policies:
- apiVersion: kyverno.io/v1
  kind: Policy
  metadata: {name: reach, namespace: shop}
  spec:
    rules:
    - name: reach
      match: {any: [{resources: {kinds: [ConfigMap]}}]}
      generate: {apiVersion: v1, kind: Secret, name: x, namespace: "{{ request.object.data.place }}", data: {stringData: {a: b}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {place: bank}}
expect:
  allowed: true
  mentions: [nothing is generated, namespace]
  creates: []
