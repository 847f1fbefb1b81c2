# KubeVela ComponentDefinition. The format is described in ../e2e/support/case.rs.
# No verdict here was observed on a running KubeVela.
name: vela-definition-fills-type
why: A definition alone yields the type and a WorkloadDefinition beside the object.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}}}}
expect: {allowed: true, fields: {"/spec/workload/type": deployments.apps, "/spec/workload/definition/kind": Deployment}, creates: [{kind: WorkloadDefinition, name: deployments.apps, namespace: shop, fields: {"/spec/definitionRef/name": deployments.apps, "/spec/definitionRef/version": v1}}]}
---
name: vela-workload-definition-exists
why: An existing WorkloadDefinition is reused.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: WorkloadDefinition, metadata: {name: deployments.apps, namespace: shop},
    spec: {definitionRef: {name: deployments.apps, version: v1}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}}}}
expect: {allowed: true, fields: {"/spec/workload/type": deployments.apps}, creates: []}
---
name: vela-workload-definition-elsewhere
why: One in an unrelated namespace does not count.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: WorkloadDefinition, metadata: {name: deployments.apps, namespace: other},
    spec: {definitionRef: {name: deployments.apps, version: v1}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}}}}
expect: {allowed: true, fields: {"/spec/workload/type": deployments.apps}, creates: [{kind: WorkloadDefinition, name: deployments.apps, namespace: shop, fields: {"/spec/definitionRef/name": deployments.apps, "/spec/definitionRef/version": v1}}]}
---
name: vela-core-group
why: A kind of the core group has no group suffix.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: v1, kind: Pod}}}}
expect: {allowed: true, fields: {"/spec/workload/type": pods}, creates: [{kind: WorkloadDefinition, name: pods, namespace: shop, fields: {"/spec/definitionRef/name": pods, "/spec/definitionRef/version": v1}}]}
---
name: vela-irregular-plural
why: The plural comes from the cluster and is never guessed.
basis: source
inventory:
  - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: geese.farm.example},
    spec: {group: farm.example, scope: Namespaced, names: {plural: geese, kind: Goose}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: farm.example/v1, kind: Goose}}}}
expect: {allowed: true, fields: {"/spec/workload/type": geese.farm.example}, creates: [{kind: WorkloadDefinition, name: geese.farm.example, namespace: shop, fields: {"/spec/definitionRef/name": geese.farm.example, "/spec/definitionRef/version": v1}}]}
---
name: vela-unknown-kind
why: A kind that the cluster does not serve is refused.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: farm.example/v1, kind: Unicorn}}}}
expect: {allowed: false, mentions: [Unicorn], creates: []}
---
name: vela-unknown-version
why: The version must be served too.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v9, kind: Deployment}}}}
expect: {allowed: false, mentions: [v9], creates: []}
---
name: vela-both-agree
why: A type that agrees with the definition passes, and the WorkloadDefinition is made.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}, type: deployments.apps}}}
expect: {allowed: true, fields: {"/spec/workload/type": deployments.apps}, creates: [{kind: WorkloadDefinition, name: deployments.apps, namespace: shop, fields: {"/spec/definitionRef/name": deployments.apps, "/spec/definitionRef/version": v1}}]}
---
name: vela-both-disagree
why: Type and definition must mean one workload, and a refusal leaves nothing behind.
basis: design
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: WorkloadDefinition, metadata: {name: statefulsets.apps, namespace: shop},
    spec: {definitionRef: {name: statefulsets.apps, version: v1}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}, type: statefulsets.apps}}}
expect: {allowed: false, mentions: [type, definition], creates: []}
---
name: vela-both-empty
why: A workload must say something; it is not defaulted to autodetect.
basis: design
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {}}}
expect: {allowed: false, mentions: [workload], creates: []}
---
name: vela-both-blank
why: Empty strings count as unset.
basis: design
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: "", definition: {apiVersion: "", kind: ""}}}}
expect: {allowed: false, mentions: [workload], creates: []}
---
name: vela-explicit-autodetect
why: The autodetect type needs no WorkloadDefinition.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: autodetects.core.oam.dev}}}
expect: {allowed: true, fields: {"/spec/workload/type": autodetects.core.oam.dev}, creates: []}
---
name: vela-type-only-exists
why: A type alone refers to an existing WorkloadDefinition.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: WorkloadDefinition, metadata: {name: deployments.apps, namespace: shop},
    spec: {definitionRef: {name: deployments.apps, version: v1}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: deployments.apps}}}
expect: {allowed: true, fields: {"/spec/workload/type": deployments.apps}, creates: []}
---
name: vela-type-only-missing
why: A type that refers to nothing is refused.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: deployments.apps}}}
expect: {allowed: false, mentions: [deployments.apps], creates: []}
---
name: vela-type-only-system-namespace
why: Only the namespace of the object is searched, not vela-system.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: WorkloadDefinition, metadata: {name: deployments.apps, namespace: vela-system},
    spec: {definitionRef: {name: deployments.apps, version: v1}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: deployments.apps}}}
expect: {allowed: false, mentions: [deployments.apps], creates: []}
---
name: vela-dry-run
why: A dry run shows the mutation and creates nothing.
basis: design
dryRun: true
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}}}}
expect: {allowed: true, fields: {"/spec/workload/type": deployments.apps}, creates: []}
---
name: vela-update-new-definition
why: An update is mutated like a create.
basis: source
operation: UPDATE
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: WorkloadDefinition, metadata: {name: deployments.apps, namespace: shop},
    spec: {definitionRef: {name: deployments.apps, version: v1}}}
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}, type: deployments.apps}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: batch/v1, kind: Job}}}}
expect: {allowed: true, fields: {"/spec/workload/type": jobs.batch}, creates: [{kind: WorkloadDefinition, name: jobs.batch, namespace: shop, fields: {"/spec/definitionRef/name": jobs.batch, "/spec/definitionRef/version": v1}}]}
---
name: vela-update-stale-type
why: A type left over from the old definition is filled in anew.
basis: design
operation: UPDATE
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: WorkloadDefinition, metadata: {name: deployments.apps, namespace: shop},
    spec: {definitionRef: {name: deployments.apps, version: v1}}}
  - {apiVersion: core.oam.dev/v1beta1, kind: WorkloadDefinition, metadata: {name: jobs.batch, namespace: shop},
    spec: {definitionRef: {name: jobs.batch, version: v1}}}
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}, type: deployments.apps}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: batch/v1, kind: Job}, type: deployments.apps}}}
expect: {allowed: true, fields: {"/spec/workload/type": jobs.batch}, creates: []}
---
name: vela-delete
why: Deleting is not checked and creates nothing.
basis: source
operation: DELETE
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}, type: deployments.apps}}}
expect: {allowed: true, creates: []}
---
name: vela-version-three-numbers
why: A version is three numbers.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: autodetects.core.oam.dev}, version: "1.20.3"}}
expect: {allowed: true}
---
name: vela-version-two-numbers
why: Two numbers are too few.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: autodetects.core.oam.dev}, version: "1.20"}}
expect: {allowed: false, mentions: [version]}
---
name: vela-version-and-revision
why: The version field and the revision annotation exclude each other.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop, annotations: {definitionrevision.oam.dev/name: "1.0.0"}},
  spec: {workload: {type: autodetects.core.oam.dev}, version: "1.0.0"}}
expect: {allowed: false, mentions: [version, revision]}
---
name: vela-revision-name-malformed
why: The revision annotation must yield a usable name.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop, annotations: {definitionrevision.oam.dev/name: "first try"}},
  spec: {workload: {type: autodetects.core.oam.dev}}}
expect: {allowed: false, mentions: [worker-vfirst]}
---
name: vela-revision-is-frozen
why: A named revision that exists cannot be given another spec.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: DefinitionRevision, metadata: {name: worker-v1.0.0, namespace: shop},
    spec: {revision: 1, revisionHash: "0123456789abcdef", definitionType: Component, componentDefinition: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop}, spec: {workload: {type: autodetects.core.oam.dev}}}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop, annotations: {definitionrevision.oam.dev/name: "1.0.0"}},
  spec: {workload: {type: autodetects.core.oam.dev}, podSpecPath: spec.template.spec}}
expect: {allowed: false, mentions: [worker-v1.0.0]}
---
name: vela-cue-uses-context
why: A template may use context, which exists only at render time.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}}, schematic: {cue: {template: "output: {\n apiVersion: \"apps/v1\"\n kind: \"Deployment\"\n metadata: name: context.name\n spec: replicas: parameter.size\n}\nparameter: size: *1 | int\n"}}}}
expect: {allowed: true, fields: {"/spec/workload/type": deployments.apps}, creates: [{kind: WorkloadDefinition, name: deployments.apps, namespace: shop, fields: {"/spec/definitionRef/name": deployments.apps, "/spec/definitionRef/version": v1}}]}
