# The edges of the guards' rules. The format is described in ../e2e/support/case.rs.
name: ric-old-collision-can-be-mended
basis: design
operation: UPDATE
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: v1, kind: Pod}, customizations: {retention: {luaScript: "function Retain() end"}}}}
oldObject: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: twin},
  spec: {target: {apiVersion: v1, kind: Pod}, customizations: {retention: {luaScript: "function Retain() end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: twin},
  spec: {target: {apiVersion: v1, kind: Pod}, customizations: {retention: {luaScript: "function Retain(a) return a end"}}}}
expect: {allowed: true, warns: false}
---
name: ric-comment-holds-its-operation
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: v1, kind: Pod}, customizations: {retention: {luaScript: "-- later"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {generateName: next-},
  spec: {target: {apiVersion: v1, kind: Pod}, customizations: {retention: {luaScript: "x = 1\ny = = 2"}}}}
expect: {allowed: false, violations: 2, mentions: [incumbent, "Retain script", "line 2, column 5"]}
---
name: ric-local-entry-point-warns
basis: design
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: shy},
  spec: {target: {apiVersion: v1, kind: Pod}, customizations: {replicaResource: {luaScript: "local function GetReplicas() end"}}}}
expect: {allowed: true, violations: 0, warns: true, mentions: [GetReplicas]}
---
name: ric-script-of-the-wrong-type
basis: design
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: odd},
  spec: {target: {apiVersion: v1, kind: Pod}, customizations: {retention: {luaScript: [x]}}}}
expect: {allowed: false, violations: 1, mentions: ["must be a string, not a list"]}
---
name: pp-older-purge-mode
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: v1, kind: Pod}],
    propagateDeps: true, failover: {application: {decisionConditions: {}, purgeMode: Graciously}}}}
expect: {allowed: true, fields: {"/spec/failover/application/gracePeriodSeconds": 600}}
---
name: pp-crd-defaults-are-assumed
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: v1, kind: Pod}],
    propagateDeps: true, failover: {application: {decisionConditions: {}}}, placement: {replicaScheduling: {}}}}
expect: {allowed: true, fields: {"/spec/failover/application/gracePeriodSeconds": 600, "/spec/placement/replicaScheduling/replicaDivisionPreference": Weighted}}
---
name: pp-grace-period-zero
basis: source
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: v1, kind: Pod}],
    propagateDeps: true, failover: {application: {decisionConditions: {}, gracePeriodSeconds: 0}}}}
expect: {allowed: false, violations: 1, mentions: ["gracePeriodSeconds: must be above 0"]}
---
name: pp-empty-lists-are-unset
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: v1, kind: Pod}],
    placement: {clusterAffinity: {}, clusterAffinities: []}, suspension: {dispatching: true, dispatchingOnClusters: {clusterNames: []}}}}
expect: {allowed: true}
---
name: pp-every-violation-at-once
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: v1, kind: Pod, labelSelector: {matchExpressions: [{key: a, operator: In}, {key: b, operator: Exists, values: [c]}]}}],
    placement: {clusterAffinities: [{affinityName: main, overflowAffinities: [{affinityName: spare}]}], workloadAffinity: {affinity: {groupByLabelKey: ""}},
      replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}}}}
expect: {allowed: false, violations: 4, mentions: ["In needs at least one value", "Exists takes no values", "to overflow from", "groupByLabelKey: \"\" must not be empty"]}
---
name: pp-wrong-type-is-not-defaulted-away
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: v1, kind: Pod, namespace: [other]}], placement: {spreadConstraints: [{minGroups: "2"}]}}}
expect: {allowed: false, violations: 2, mentions: ["namespace: must be a string", "minGroups: must be an integer"]}
---
name: pp-stored-bad-selector-survives-relabelling
why: The mutator fills in the namespace, which must not count as a change of spec.
basis: design
operation: UPDATE
oldObject: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop, labels: {propagationpolicy.karmada.io/permanent-id: one}},
  spec: {resourceSelectors: [{apiVersion: v1, kind: Pod, labelSelector: {matchLabels: {"a b": c}}}]}}
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop, labels: {propagationpolicy.karmada.io/permanent-id: one, team: a}},
  spec: {resourceSelectors: [{apiVersion: v1, kind: Pod, labelSelector: {matchLabels: {"a b": c}}}]}}
expect: {allowed: true}
---
name: cpp-pattern-for-no-namespace-warns
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: v1, kind: Pod, namespace: "Shop_.*"}]}}
expect: {allowed: true, warns: true, mentions: ["can match no namespace"]}
---
name: cpp-pattern-must-compile-alone
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: v1, kind: Pod, namespace: "a)|(b"}, {apiVersion: v1, kind: Pod, namespace: ".."}, {apiVersion: v1, kind: Pod, namespace: "a{1001}"}]}}
expect: {allowed: false, violations: 3, mentions: ["never finish deleting", "nor an RE2 pattern"]}
---
name: cop-selectors-that-cannot-coincide
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterOverridePolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: v1, kind: Pod, namespace: "test-.*", name: a}, {apiVersion: v1, kind: Pod, name: b},
    {apiVersion: v1, kind: Pod, namespace: latest-a}, {apiVersion: v1, kind: Service}, {apiVersion: v1, kind: Pod, namespace: "test.*"}]}}
expect: {allowed: false, violations: 1, mentions: ["resourceSelectors[4].namespace: this pattern and spec.resourceSelectors[1]"]}
---
name: op-false-is-a-value-and-null-is-not
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: web, namespace: shop},
  spec: {overrideRules: [{overriders: {annotationsOverrider: [{operator: add, value: {Example.com/Key: a}}],
    fieldOverrider: [{fieldPath: "", json: [{subPath: /a, operator: add, value: false}, {subPath: /b, operator: add, value: null}]}]}}]}}
expect: {allowed: false, violations: 1, mentions: ["json[1].value"]}
---
name: vela-half-a-definition
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: autodetects.core.oam.dev, definition: {apiVersion: "", kind: Deployment}}}}
expect: {allowed: false, mentions: ["needs a kind and an apiVersion"], creates: []}
---
name: vela-names-stay-out-of-urls
basis: design
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: "?limit=1"}}}
expect: {allowed: false, mentions: ["there is no WorkloadDefinition"], creates: []}
---
name: vela-subresource-is-no-kind
basis: design
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Scale}}}}
expect: {allowed: false, mentions: ["does not serve"], creates: []}
---
name: vela-refusal-elsewhere-creates-nothing
basis: design
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}}, version: v1.2.3}}
expect: {allowed: false, mentions: ["three integers"], creates: []}
---
name: vela-same-revision-again
why: A Go controller stores empty strings that the author never wrote.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: DefinitionRevision, metadata: {name: again-v1, namespace: shop},
    spec: {componentDefinition: {spec: {workload: {type: autodetects.core.oam.dev, definition: {apiVersion: "", kind: ""}}}}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: again, namespace: shop, annotations: {definitionrevision.oam.dev/name: "1"}},
  spec: {workload: {type: autodetects.core.oam.dev}}}
expect: {allowed: true}
