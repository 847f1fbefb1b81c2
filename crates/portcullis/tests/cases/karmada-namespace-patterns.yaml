# Namespace patterns in resource selectors. The format is described in ../e2e/support/case.rs.
# Upstream has no patterns: where it admits one, it takes it for a literal name.
name: pattern-cpp-prefix
why: A pattern is admitted and stored as written.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "test-.*", name: test}]}}
expect: {allowed: true, fields: {"/spec/resourceSelectors/0/namespace": "test-.*"}}
---
name: pattern-cop-prefix
why: Cluster override policies take patterns too.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterOverridePolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "test-.*"}], overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {tier: gold}}]}}]}}
expect: {allowed: true, fields: {"/spec/resourceSelectors/0/namespace": "test-.*"}}
---
name: pattern-alternation
why: The implied anchors are not written into the stored text.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "shop|depot"}]}}
expect: {allowed: true, fields: {"/spec/resourceSelectors/0/namespace": "shop|depot"}}
---
name: pattern-mixed-with-literals
why: Patterns, literals and open selectors can share a policy.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "team-\\d{2}"}, {apiVersion: apps/v1, kind: Deployment, namespace: shop}, {apiVersion: apps/v1, kind: Deployment}]}}
expect: {allowed: true, fields: {"/spec/resourceSelectors/0/namespace": "team-\\d{2}", "/spec/resourceSelectors/1/namespace": shop}, absent: ["/spec/resourceSelectors/2/namespace"]}
---
name: pattern-cpp-unclosed-class
why: A pattern must compile, and the message points at the selector.
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: shop}, {apiVersion: apps/v1, kind: Deployment, namespace: "test-[a-z"}]}}
expect: {allowed: false, mentions: ["resourceSelectors[1].namespace"]}
---
name: pattern-cop-unclosed-group
why: The same holds for cluster override policies.
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterOverridePolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "(shop|depot"}], overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {tier: gold}}]}}]}}
expect: {allowed: false, mentions: ["resourceSelectors[0].namespace"]}
---
name: pattern-bare-star
why: A glob star is not a regular expression.
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "*"}]}}
expect: {allowed: false, mentions: ["resourceSelectors[0].namespace"]}
---
name: pattern-lookahead
why: RE2 has no look-around.
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "(?!kube-).*"}]}}
expect: {allowed: false, mentions: ["resourceSelectors[0].namespace"]}
---
name: pattern-backreference
why: RE2 has no back-references.
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterOverridePolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "(\\w+)-\\1"}], overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {tier: gold}}]}}]}}
expect: {allowed: false, mentions: ["resourceSelectors[0].namespace"]}
---
name: pattern-with-slash
why: Karmada admits this valid pattern but can never finish deleting the policy.
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "test-[^/]+"}]}}
expect: {allowed: false, mentions: ["resourceSelectors[0].namespace"]}
---
name: pattern-with-preemption
why: Preemption must name exactly what it may take.
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "test-.*", name: cart}], preemption: Always}}
expect: {allowed: false, mentions: [preemption, "resourceSelectors[0].namespace"]}
---
name: pattern-literal-with-preemption
why: A namespace name is a literal, so preemption stays available.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: test-1, name: cart}], preemption: Always}}
expect: {allowed: true}
---
name: pattern-update-turns-preemption-on
why: The preemption rule also holds on update.
basis: design
operation: UPDATE
oldObject: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web, labels: {clusterpropagationpolicy.karmada.io/permanent-id: "11111111-1111-4111-8111-111111111111"}},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "test-.*", name: cart}]}}
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web, labels: {clusterpropagationpolicy.karmada.io/permanent-id: "11111111-1111-4111-8111-111111111111"}},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "test-.*", name: cart}], preemption: Always}}
expect: {allowed: false, mentions: [preemption]}
---
name: pattern-stored-invalid-can-finish-deleting
why: A policy stored before this check must still be able to lose its finalizer.
basis: observed
operation: UPDATE
oldObject: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web, labels: {clusterpropagationpolicy.karmada.io/permanent-id: "11111111-1111-4111-8111-111111111111"}, finalizers: [karmada.io/cluster-propagation-policy-controller]},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "*"}]}}
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web, labels: {clusterpropagationpolicy.karmada.io/permanent-id: "11111111-1111-4111-8111-111111111111"}},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "*"}]}}
expect: {allowed: true}
---
name: pattern-pp-refused
why: A namespaced policy takes no pattern, even one that matches its own namespace.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "sho.*"}]}}
expect: {allowed: false, mentions: ["resourceSelectors[0].namespace"]}
---
name: pattern-pp-foreign-namespace
why: A namespaced policy cannot reach into another namespace.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: shop}, {apiVersion: apps/v1, kind: Deployment, namespace: other}]}}
expect: {allowed: false, mentions: ["resourceSelectors[1].namespace"]}
---
name: pattern-op-foreign-namespace
why: The same holds for override policies.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: other}], overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {tier: gold}}]}}]}}
expect: {allowed: false, mentions: ["resourceSelectors[0].namespace"]}
---
name: pattern-cop-would-override-twice
why: The open selector and the derived policy would both apply to one Deployment.
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterOverridePolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: "test-.*"}, {apiVersion: apps/v1, kind: Deployment, namespace: test-a}], overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {tier: gold}}]}}]}}
expect: {allowed: false, mentions: ["resourceSelectors[0]", "resourceSelectors[1]"]}
---
name: pattern-key-in-wrong-case
why: Dropping the capitalised keys would silently select every Deployment in every namespace.
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, Namespace: "test-.*", Name: test}]}}
expect: {allowed: false, mentions: [Namespace, namespace]}
