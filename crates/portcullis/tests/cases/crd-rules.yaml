# The rules of CRDs, and the constraints of the guarded kinds. The format is described in ../e2e/support/case.rs.
name: field-crd-rule-min-above-max
why: A rule of the CRD compares two fields.
basis: observed
flags: [--validate=strict]
inventory:
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pools.field.example}, spec: {group: field.example, scope: Namespaced, names: {kind: Pool, plural: pools}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-validations: [{rule: self.min <= self.max, message: min is above max}], properties: {min: {type: integer}, max: {type: integer}}}}}}}]}}
object: {apiVersion: field.example/v1, kind: Pool, metadata: {name: one, namespace: shop}, spec: {min: 5, max: 2}}
expect: {allowed: false, mentions: [min is above max]}
---
name: field-crd-rule-exactly-one-source
why: A rule of the CRD asks for exactly one of two fields.
basis: observed
flags: [--validate=strict]
inventory:
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: feeds.field.example}, spec: {group: field.example, scope: Namespaced, names: {kind: Feed, plural: feeds}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-validations: [{rule: has(self.url) != has(self.path), message: give url or path}], properties: {url: {type: string}, path: {type: string}}}}}}}]}}
object: {apiVersion: field.example/v1, kind: Feed, metadata: {name: one, namespace: shop}, spec: {url: a, path: b}}
expect: {allowed: false, mentions: [give url or path]}
---
name: field-crd-rule-on-root-name
why: A rule at the root reads the name.
basis: observed
flags: [--validate=strict]
inventory:
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: solos.field.example}, spec: {group: field.example, scope: Namespaced, names: {kind: Solo, plural: solos}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-validations: [{rule: self.metadata.name == 'only', message: the name must be only}], properties: {spec: {type: object}}}}}]}}
object: {apiVersion: field.example/v1, kind: Solo, metadata: {name: second, namespace: shop}, spec: {}}
expect: {allowed: false, mentions: [the name must be only]}
---
name: field-crd-transition-rule
why: A rule with oldSelf makes a field immutable.
basis: observed
flags: [--validate=strict]
operation: UPDATE
inventory:
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: disks.field.example}, spec: {group: field.example, scope: Namespaced, names: {kind: Disk, plural: disks}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: zone is fixed}]}}}}}}}]}}
oldObject: {apiVersion: field.example/v1, kind: Disk, metadata: {name: one, namespace: shop}, spec: {zone: east}}
object: {apiVersion: field.example/v1, kind: Disk, metadata: {name: one, namespace: shop}, spec: {zone: west}}
expect: {allowed: false, mentions: [zone is fixed]}
---
name: field-karmada-no-selectors
why: The CRD asks for at least one selector.
basis: observed
flags: [--validate=strict]
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: till, namespace: shop}, spec: {resourceSelectors: [], placement: {}}}
expect: {allowed: false, mentions: [resourceSelectors]}
---
name: field-karmada-bad-enum
why: The scheduling type is case sensitive.
basis: observed
flags: [--validate=strict]
object: {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: till, namespace: shop}, spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {replicaScheduling: {replicaSchedulingType: divided}}}}
expect: {allowed: false, mentions: [replicaSchedulingType]}
---
name: field-karmada-bad-operator
why: A plaintext overrider adds, removes or replaces.
basis: observed
flags: [--validate=strict]
object: {apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {name: till, namespace: shop}, spec: {overrideRules: [{overriders: {plaintext: [{operator: delete, path: /spec/paused}]}}]}}
expect: {allowed: false, mentions: [operator]}
---
name: field-vela-cue-without-template
why: The CRD requires the template of a CUE schematic.
basis: observed
flags: [--validate=strict]
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: till, namespace: shop}, spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {}}}}
expect: {allowed: false, mentions: [template]}
---
name: field-karmada-without-spec
why: The CRD requires spec.
basis: observed
flags: [--validate=strict]
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: till}}
expect: {allowed: false, mentions: [spec]}
