# KubeVela's definitions and their templates. The format is described in ../e2e/support/case.rs.
# No verdict here was observed on a running KubeVela.
name: vela-cue-syntax
why: A syntax error is refused with its place in the template.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "output: { this is ((( not CUE"}}}}
expect: {allowed: false, violations: 1, mentions: ["spec.schematic.cue.template: line 1, column 16", "found `is`"]}
---
name: vela-cue-names
why: Every unknown name and unused import is listed, with the nearest name.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: TraitDefinition, metadata: {name: tuner, namespace: shop},
  spec: {schematic: {cue: {template: "import \"strings\"\npatch: name: paramter.name\nparameter: name: strng\n"}}}}
expect: {allowed: false, violations: 3, mentions: ["line 1, column 8: `strings` is imported and not used", "line 2, column 14: `paramter` is not declared; did you mean `parameter`?", "did you mean `string`?"]}
---
name: vela-cue-context-in-condition
why: vela-core forgives context only where the error has a path.
basis: design
object: {apiVersion: core.oam.dev/v1beta1, kind: TraitDefinition, metadata: {name: tuner, namespace: shop},
  spec: {schematic: {cue: {template: "if context.name == \"a\" {\npatch: {}\n}\n"}}}}
expect: {allowed: true, warns: false}
---
name: vela-cue-imports
why: An import is standard, or a provider for that kind.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "import (\"strngs\", \"vela/op\", \"vela/kube\")\na: [strngs, op, kube]\n"}}}}
expect: {allowed: false, violations: 2, mentions: ['cannot import "strngs": did you mean "strings"?', 'cannot import "vela/op": that provider is not there for a ComponentDefinition']}
---
name: vela-cue-package
why: A Package of the cluster may be imported, and nothing else.
basis: source
inventory:
  - {apiVersion: cue.oam.dev/v1alpha1, kind: Package, metadata: {name: pricing, namespace: vela-system},
    spec: {path: shop/pricing, templates: {a.cue: "package pricing"}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "import (\"shop/pricing\", \"shop/stock\")\na: [pricing, stock]\n"}}}}
expect: {allowed: false, violations: 1, mentions: ['cannot import "shop/stock"', "no Package has that path"]}
---
name: vela-cue-parameter-slip
why: CUE takes a misspelled parameter for one that is yet to be given.
basis: design
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "output: {a: parameter.imgae, b: parameter.probe[\"prot\"]}\n#Probe: port: int\nparameter: {image: string, probe?: #Probe}\n"}}}}
expect: {allowed: true, warns: true, mentions: ["line 1, column 23: `parameter` declares no field `imgae`; did you mean `image`?", "`parameter.probe` declares no field `prot`"]}
---
name: vela-cue-parameter-open
why: A field that parameter may have gets no warning.
basis: design
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "output: [parameter.labels.a, parameter.b, parameter.c, parameter.d, parameter.any.e, {parameter: f: 1, g: parameter.f}]\nparameter: close({labels: [string]: string, any: _, if true {b: 1}, {c: 1} | {d: 1}})\n"}}}}
expect: {allowed: true, warns: false}
---
name: vela-cue-old-syntax
why: KubeVela rewrites list arithmetic, and the label error.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: TraitDefinition, metadata: {name: tuner, namespace: shop},
  spec: {schematic: {cue: {template: "a: [1] + parameter.more\nb: 2 * a\nerror: \"none\"\nparameter: more: *[] | [...int]\n"}}}}
expect: {allowed: true, warns: true, mentions: ["line 1, column 8: `+` on lists is old syntax", "line 2, column 6: `*` on a list", "line 3, column 1: the label `error`"]}
---
name: vela-cue-old-syntax-places
why: An error has its place in the template as it was written.
basis: design
object: {apiVersion: core.oam.dev/v1beta1, kind: TraitDefinition, metadata: {name: tuner, namespace: shop},
  spec: {schematic: {cue: {template: "a: [1] + [2] + [nope]\n"}}}}
expect: {allowed: false, violations: 1, mentions: ["line 1, column 17: `nope` is not declared"]}
---
name: vela-cue-old-syntax-uses-import
why: The rewritten template is what has to compile.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: TraitDefinition, metadata: {name: tuner, namespace: shop},
  spec: {schematic: {cue: {template: "import \"list\"\na: [1] + [2]\n"}}}}
expect: {allowed: true, warns: true, mentions: ["use list.Concat"]}
---
name: vela-trait-empty
why: A trait needs a template or a resource.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: TraitDefinition, metadata: {name: tuner, namespace: shop},
  spec: {podDisruptive: true}}
expect: {allowed: false, violations: 1, mentions: ["needs schematic.cue.template, or definitionRef.name"]}
---
name: vela-trait-by-reference
why: A trait that names a resource needs no template.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: TraitDefinition, metadata: {name: tuner, namespace: shop},
  spec: {definitionRef: {name: routes.shop.example}}}
expect: {allowed: true, warns: false}
---
name: vela-trait-revision-changed
why: A named revision of a trait cannot change.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: DefinitionRevision, metadata: {name: tuner-v1.0.0, namespace: shop},
    spec: {definitionType: Trait, revision: 1, revisionHash: a, traitDefinition: {spec: {schematic: {cue: {template: "a: 1"}}}}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: TraitDefinition, metadata: {name: tuner, namespace: shop, annotations: {definitionrevision.oam.dev/name: "1.0.0"}},
  spec: {schematic: {cue: {template: "a: 2"}}}}
expect: {allowed: false, violations: 1, mentions: ['DefinitionRevision "tuner-v1.0.0" exists with another spec']}
---
name: vela-trait-revision-kept
why: It may be applied again.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: DefinitionRevision, metadata: {name: tuner-v1.0.1, namespace: shop},
    spec: {definitionType: Trait, revision: 1, revisionHash: a, traitDefinition: {spec: {schematic: {cue: {template: "a: 1"}}}}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: TraitDefinition, metadata: {name: tuner, namespace: shop, annotations: {definitionrevision.oam.dev/name: "1.0.1"}},
  spec: {schematic: {cue: {template: "a: 1"}}}}
expect: {allowed: true, warns: false}
---
name: vela-policy-without-template
why: A policy needs a template, and a version is three integers.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: PolicyDefinition, metadata: {name: audit, namespace: shop},
  spec: {version: v1}}
expect: {allowed: false, violations: 2, mentions: ["needs a CUE template", "must be three integers"]}
---
name: vela-policy-template
why: A policy imports no provider, and its enabled is a plain boolean.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: PolicyDefinition, metadata: {name: audit, namespace: shop},
  spec: {schematic: {cue: {template: "import \"vela/kube\"\nenabled: parameter.on\nparameter: on: bool\na: kube\n"}}}}
expect: {allowed: false, violations: 2, mentions: ["a policy can import only CUE's standard library", "line 2, column 10: `enabled` can be written only with"]}
---
name: vela-policy-global-wrong
why: A global policy has the scope Application, and a default for every parameter.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: PolicyDefinition, metadata: {name: audit, namespace: shop},
  spec: {schematic: {cue: {template: 'parameter: {team: string, zone: *"a" | string, tags: [...string]}'}}, priority: 5, global: true}}
expect: {allowed: false, violations: 2, mentions: ["spec.scope: must be Application", 'the parameter "team" needs a default']}
---
name: vela-policy-global-priority
why: A global policy without a priority gets a warning.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: PolicyDefinition, metadata: {name: audit, namespace: shop},
  spec: {schematic: {cue: {template: "enabled: *true | bool\n#Zone: *\"a\" | \"b\"\nparameter: zone: #Zone\n"}}, scope: Application, global: true}}
expect: {allowed: true, warns: true, mentions: ["should have a priority"]}
---
name: vela-step-is-compiled
why: vela-core does not compile a step.
basis: design
object: {apiVersion: core.oam.dev/v1beta1, kind: WorkflowStepDefinition, metadata: {name: notify, namespace: shop},
  spec: {schematic: {cue: {template: "import \"vela/op\"\nwait: op.#Suspend & {for: paramter.time}\n"}}}}
expect: {allowed: false, violations: 1, mentions: ["`paramter` is not declared; did you mean `parameter`?"]}
---
name: vela-step-stored-broken
why: So a stored step may be broken, and stays editable.
basis: design
operation: UPDATE
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: WorkflowStepDefinition, metadata: {name: notify, namespace: shop},
  spec: {schematic: {cue: {template: "a: {"}}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: WorkflowStepDefinition, metadata: {name: notify, namespace: shop, labels: {team: shop}},
  spec: {schematic: {cue: {template: "a: {"}}}}
expect: {allowed: true, warns: false}
---
name: vela-step-two-versions
why: A step has a version or a revision name.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: WorkflowStepDefinition, metadata: {name: notify, namespace: shop, annotations: {definitionrevision.oam.dev/name: "1"}},
  spec: {schematic: {cue: {template: "a: 1"}}, version: "1.0.0"}}
expect: {allowed: false, violations: 1, mentions: ["cannot be set together"]}
---
name: vela-outputs-unchecked
why: By default an output may be of any kind.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "output: {apiVersion: \"apps/v1\", kind: \"Deployment\"}\noutputs: pet: {apiVersion: \"farm.example/v1\", kind: \"Unicorn\"}\n"}}}}
expect: {allowed: true, warns: false}
---
name: vela-outputs-not-served
why: With the gate, a literal kind must be served.
basis: source
flags: [--kubevela-resources-exist]
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "output: {apiVersion: \"apps/v1\", kind: \"Deployment\"}\noutputs: pet: {apiVersion: \"farm.example/v1\", kind: \"Unicorn\"}\n"}}}}
expect: {allowed: false, violations: 1, mentions: ['line 2, column 53: the cluster does not serve kind "Unicorn"']}
---
name: vela-outputs-of-add-on
why: An add-on brings its own kinds.
basis: source
flags: [--kubevela-resources-exist]
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop, labels: {app.oam.dev/name: addon-farm}},
  spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "output: {apiVersion: \"apps/v1\", kind: \"Deployment\"}\noutputs: pet: {apiVersion: \"farm.example/v1\", kind: \"Unicorn\"}\n"}}}}
expect: {allowed: true, warns: false}
---
name: vela-definition-and-type-change
why: A type that the update itself writes has to agree.
basis: design
operation: UPDATE
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}, type: deployments.apps}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: worker, namespace: shop},
  spec: {workload: {definition: {apiVersion: apps/v1, kind: StatefulSet}, type: daemonsets.apps}}}
expect: {allowed: false, violations: 1, mentions: [disagrees]}
