# Propagation and override policies. The format is described in ../e2e/support/case.rs.
# No case depends on a default of the CRD schema.
name: pp-create-defaults
why: A new policy gets its selector namespace and the finalizer.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: apps/v1, kind: Deployment, namespace: shop, name: cart}]}}
expect: {allowed: true, fields: {"/spec/resourceSelectors/0/namespace": shop, "/spec/resourceSelectors/1/namespace": shop, "/metadata/finalizers": [karmada.io/propagation-policy-controller]}, creates: []}
---
name: cpp-create-defaults
why: A cluster policy gets its own finalizer after any others, and no selector namespace.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web, finalizers: [shop.example/hold]},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}
expect: {allowed: true, fields: {"/metadata/finalizers": [shop.example/hold, karmada.io/cluster-propagation-policy-controller]}, absent: ["/spec/resourceSelectors/0/namespace"]}
---
name: pp-spread-defaults
why: A bare spread constraint spreads by cluster over at least one group.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {spreadConstraints: [{maxGroups: 3}, {spreadByLabel: rack}]}}}
expect: {allowed: true, fields: {"/spec/placement/spreadConstraints/0/spreadByField": cluster, "/spec/placement/spreadConstraints/0/minGroups": 1, "/spec/placement/spreadConstraints/1/minGroups": 1}, absent: ["/spec/placement/spreadConstraints/1/spreadByField"]}
---
name: cpp-divided-defaults-to-weighted
why: Divided replicas are weighted unless the policy says otherwise.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {replicaScheduling: {replicaSchedulingType: Divided}}}}
expect: {allowed: true, fields: {"/spec/placement/replicaScheduling/replicaDivisionPreference": Weighted}}
---
name: pp-duplicated-has-no-preference
why: Duplicated replicas get no division preference.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {replicaScheduling: {replicaSchedulingType: Duplicated}}}}
expect: {allowed: true, absent: ["/spec/placement/replicaScheduling/replicaDivisionPreference"]}
---
name: pp-service-import-forces-deps
why: Selecting a ServiceImport turns propagateDeps on, even against an explicit false.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceImport}], propagateDeps: false}}
expect: {allowed: true, fields: {"/spec/propagateDeps": true}}
---
name: pp-grace-period-default
why: A graceful purge waits 600 seconds by default.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], propagateDeps: true, failover: {application: {decisionConditions: {tolerationSeconds: 30}, purgeMode: Gracefully}}}}
expect: {allowed: true, fields: {"/spec/failover/application/gracePeriodSeconds": 600}}
---
name: pp-update-keeps-identity
why: An update keeps the permanent id and does not bring a removed finalizer back.
basis: observed
operation: UPDATE
oldObject: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop, labels: {propagationpolicy.karmada.io/permanent-id: "11111111-1111-4111-8111-111111111111"}, finalizers: [karmada.io/propagation-policy-controller]},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: shop}]}}
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop, labels: {propagationpolicy.karmada.io/permanent-id: "11111111-1111-4111-8111-111111111111"}},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: shop}], priority: 2}}
expect: {allowed: true, fields: {"/metadata/labels/propagationpolicy.karmada.io~1permanent-id": "11111111-1111-4111-8111-111111111111"}, absent: ["/metadata/finalizers/0"]}
---
name: pp-update-changes-id
why: The permanent id cannot change.
basis: observed
operation: UPDATE
oldObject: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop, labels: {propagationpolicy.karmada.io/permanent-id: "11111111-1111-4111-8111-111111111111"}},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: shop}]}}
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop, labels: {propagationpolicy.karmada.io/permanent-id: "22222222-2222-4222-8222-222222222222"}},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, namespace: shop}]}}
expect: {allowed: false, mentions: [permanent-id]}
---
name: cpp-update-drops-id
why: The permanent id cannot be removed, and is not restored on update.
basis: observed
operation: UPDATE
oldObject: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web, labels: {clusterpropagationpolicy.karmada.io/permanent-id: "11111111-1111-4111-8111-111111111111"}},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}
expect: {allowed: false, mentions: [permanent-id]}
---
name: cpp-update-changes-scheduler
why: The scheduler is fixed at creation.
basis: observed
operation: UPDATE
oldObject: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web, labels: {clusterpropagationpolicy.karmada.io/permanent-id: "11111111-1111-4111-8111-111111111111"}},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], schedulerName: day}}
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web, labels: {clusterpropagationpolicy.karmada.io/permanent-id: "11111111-1111-4111-8111-111111111111"}},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], schedulerName: night}}
expect: {allowed: false, mentions: [schedulerName]}
---
name: pp-preemption-needs-names
why: A preempting policy names each resource it may take.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: cart}, {apiVersion: apps/v1, kind: Deployment}], preemption: Always}}
expect: {allowed: false, mentions: ["resourceSelectors[1]"]}
---
name: pp-invalid-label-selector
why: Upstream admits a malformed label selector, which then silently matches nothing.
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, labelSelector: {matchExpressions: [{key: tier, operator: Near, values: [gold]}]}}]}}
expect: {allowed: false, mentions: [labelSelector]}
---
name: pp-both-affinity-forms
why: The single and the listed affinity exclude each other.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {clusterAffinity: {clusterNames: [east]}, clusterAffinities: [{affinityName: main, clusterNames: [west]}]}}}
expect: {allowed: false, mentions: [clusterAffinities]}
---
name: pp-affinity-name-repeated
why: Affinity terms have distinct names.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {clusterAffinities: [{affinityName: main, clusterNames: [east]}, {affinityName: main, clusterNames: [west]}]}}}
expect: {allowed: false, mentions: [clusterAffinities, main]}
---
name: cpp-affinity-name-malformed
why: An affinity name is shaped like a label key.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {clusterAffinities: [{affinityName: "first choice"}]}}}
expect: {allowed: false, mentions: ["clusterAffinities[0]"]}
---
name: pp-field-selector-key
why: Clusters can be selected by provider, region and zone only.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {clusterAffinity: {fieldSelector: {matchExpressions: [{key: country, operator: In, values: [north]}]}}}}}
expect: {allowed: false, mentions: [fieldSelector, country]}
---
name: cpp-field-selector-operator
why: Field selectors take In and NotIn only.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {clusterAffinities: [{affinityName: main, fieldSelector: {matchExpressions: [{key: zone, operator: Gt, values: [north]}]}}]}}}
expect: {allowed: false, mentions: [fieldSelector, Gt]}
---
name: pp-overflow-aggregated
why: Overflow groups work with aggregated division.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {clusterAffinities: [{affinityName: main, clusterNames: [east], overflowAffinities: [{affinityName: spare, clusterNames: [west]}]}], replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Aggregated}}}}
expect: {allowed: true}
---
name: pp-overflow-static-weights
why: Overflow groups need aggregated or dynamically weighted division.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {clusterAffinities: [{affinityName: main, clusterNames: [east], overflowAffinities: [{affinityName: spare, clusterNames: [west]}]}], replicaScheduling: {replicaSchedulingType: Divided}}}}
expect: {allowed: false, mentions: [overflowAffinities]}
---
name: pp-overflow-reuses-name
why: An overflow group cannot share the name of its term.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {clusterAffinities: [{affinityName: main, clusterNames: [east], overflowAffinities: [{affinityName: main, clusterNames: [west]}]}], replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Aggregated}}}}
expect: {allowed: false, mentions: [overflowAffinities, main]}
---
name: pp-spread-field-and-label
why: One constraint spreads by a field or by a label, never both.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {spreadConstraints: [{spreadByField: cluster, spreadByLabel: rack}]}}}
expect: {allowed: false, mentions: ["spreadConstraints[0]"]}
---
name: pp-spread-max-below-min
why: The upper bound cannot be under the lower one.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {spreadConstraints: [{spreadByField: cluster, minGroups: 3, maxGroups: 2}]}}}
expect: {allowed: false, mentions: [maxGroups]}
---
name: pp-spread-negative
why: Group counts cannot be negative.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {spreadConstraints: [{spreadByField: cluster, minGroups: -1}]}}}
expect: {allowed: false, mentions: [minGroups]}
---
name: cpp-spread-region-alone
why: Spreading by any field needs a cluster constraint too.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {spreadConstraints: [{spreadByField: region}]}}}
expect: {allowed: false, mentions: [spreadConstraints]}
---
name: cpp-spread-region-and-cluster
why: Region and cluster constraints combine.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {spreadConstraints: [{spreadByField: region, minGroups: 2}, {spreadByField: cluster, minGroups: 2, maxGroups: 2}]}}}
expect: {allowed: true, fields: {"/spec/placement/spreadConstraints/0/minGroups": 2}}
---
name: pp-spread-field-twice
why: A field is spread over at most once.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {spreadConstraints: [{spreadByField: cluster}, {spreadByField: cluster, maxGroups: 2}]}}}
expect: {allowed: false, mentions: [spreadConstraints]}
---
name: pp-workload-affinity-same-key
why: One label key cannot both attract and repel.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {workloadAffinity: {affinity: {groupByLabelKey: team}, antiAffinity: {groupByLabelKey: team}}}}}
expect: {allowed: false, mentions: [groupByLabelKey]}
---
name: pp-toleration-comparison
why: Cluster tolerations do not take Lt or Gt.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {clusterTolerations: [{key: load, operator: Gt, value: "5"}]}}}
expect: {allowed: false, mentions: ["clusterTolerations[0]"]}
---
name: pp-failover-needs-deps
why: Application failover needs propagateDeps.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], failover: {application: {decisionConditions: {tolerationSeconds: 30}, purgeMode: Directly}}}}
expect: {allowed: false, mentions: [propagateDeps]}
---
name: pp-failover-negative-toleration
why: The toleration cannot be negative.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], propagateDeps: true, failover: {application: {decisionConditions: {tolerationSeconds: -1}, purgeMode: Never}}}}
expect: {allowed: false, mentions: [tolerationSeconds]}
---
name: cpp-grace-period-without-graceful
why: A grace period goes with a graceful purge only.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], propagateDeps: true, failover: {application: {decisionConditions: {tolerationSeconds: 30}, purgeMode: Directly, gracePeriodSeconds: 60}}}}
expect: {allowed: false, mentions: [gracePeriodSeconds]}
---
name: pp-state-alias-malformed
why: A preserved state alias is a label key.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], failover: {cluster: {purgeMode: Directly, statePreservation: {rules: [{aliasLabelName: "job id", jsonPath: "{.id}"}]}}}}}
expect: {allowed: false, mentions: [aliasLabelName]}
---
name: pp-suspension-both-forms
why: Dispatch is suspended everywhere or on listed clusters, never both.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], suspension: {dispatching: true, dispatchingOnClusters: {clusterNames: [east]}}}}
expect: {allowed: false, mentions: [suspension]}
---
name: op-create-defaults
why: An override policy gets its selector namespace, but no finalizer or id.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {tier: gold}}]}}]}}
expect: {allowed: true, fields: {"/spec/resourceSelectors/0/namespace": shop}, absent: ["/metadata/finalizers", "/metadata/labels"]}
---
name: cop-without-selectors
why: An override policy needs no selectors, and the cluster kind is not mutated.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterOverridePolicy, metadata: {name: web},
  spec: {overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {tier: gold}}]}}]}}
expect: {allowed: true, absent: ["/spec/resourceSelectors", "/metadata/finalizers"]}
---
name: op-rules-with-old-target
why: The old targetCluster cannot be mixed with overrideRules.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], targetCluster: {clusterNames: [east]}, overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {tier: gold}}]}}]}}
expect: {allowed: false, mentions: [targetCluster, overrideRules]}
---
name: cop-rules-with-old-overriders
why: The old overriders cannot be mixed with overrideRules.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterOverridePolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], overriders: {plaintext: [{path: "/spec/replicas", operator: replace, value: 2}]}, overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {tier: gold}}]}}]}}
expect: {allowed: false, mentions: [overriders, overrideRules]}
---
name: cop-rules-with-old-field-overrider
why: Upstream misses fieldOverrider in the mixing check, and then never applies it.
basis: design
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterOverridePolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], overriders: {fieldOverrider: [{fieldPath: "/data/conf", json: [{subPath: "/debug", operator: remove}]}]}, overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {tier: gold}}]}}]}}
expect: {allowed: false, mentions: [overriders, overrideRules]}
---
name: op-label-value-malformed
why: Labels to be written must be valid labels.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {tier: "gold star"}}]}}]}}
expect: {allowed: false, mentions: ["labelsOverrider[0]"]}
---
name: cop-annotation-key-malformed
why: Annotations to be written need valid keys.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterOverridePolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], overrideRules: [{overriders: {annotationsOverrider: [{operator: add, value: {a/b/c: note}}]}}]}}
expect: {allowed: false, mentions: ["annotationsOverrider[0]"]}
---
name: op-image-predicate-path
why: An image predicate is a JSON pointer.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], overrideRules: [{overriders: {imageOverrider: [{component: Tag, operator: replace, value: v2, predicate: {path: spec/image}}]}}]}}
expect: {allowed: false, mentions: [predicate]}
---
name: op-field-json-and-yaml
why: A field overrider edits JSON or YAML, never both.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], overrideRules: [{overriders: {fieldOverrider: [{fieldPath: "/data/conf", json: [{subPath: "/a", operator: remove}], yaml: [{subPath: "/a", operator: remove}]}]}}]}}
expect: {allowed: false, mentions: ["fieldOverrider[0]"]}
---
name: cop-field-replace-without-value
why: Add and replace need a value.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterOverridePolicy, metadata: {name: web},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], overrideRules: [{overriders: {fieldOverrider: [{fieldPath: "/data/conf", yaml: [{subPath: "/a", operator: replace}]}]}}]}}
expect: {allowed: false, mentions: ["yaml[0]", value]}
---
name: op-field-remove-with-value
why: Remove takes no value.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], overrideRules: [{overriders: {fieldOverrider: [{fieldPath: "/data/conf", json: [{subPath: "/a", operator: remove, value: 1}]}]}}]}}
expect: {allowed: false, mentions: ["json[0]", value]}
---
name: op-field-edits-accepted
why: Well-formed edits of an embedded document pass unchanged.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: web, namespace: shop},
  spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], overrideRules: [{overriders: {fieldOverrider: [{fieldPath: "/data/conf", yaml: [{subPath: "/a", operator: remove}, {subPath: "/b", operator: add, value: {depth: 2}}]}]}}]}}
expect: {allowed: true, fields: {"/spec/overrideRules/0/overriders/fieldOverrider/0/yaml/1/value": {depth: 2}}}
