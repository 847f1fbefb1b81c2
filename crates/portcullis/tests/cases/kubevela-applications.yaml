# KubeVela's Applications. The format is described in ../e2e/support/case.rs.
# No verdict here was observed on a running KubeVela.
name: vela-app-types-found
why: A definition is in the Application's namespace or in vela-system.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: site, namespace: vela-system},
    spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "a: 1"}}}}
  - {apiVersion: core.oam.dev/v1beta1, kind: TraitDefinition, metadata: {name: shield, namespace: shop},
    spec: {schematic: {cue: {template: "a: 1"}}}}
  - {apiVersion: core.oam.dev/v1beta1, kind: WorkloadDefinition, metadata: {name: jobs.batch, namespace: vela-system},
    spec: {definitionRef: {name: jobs.batch}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [{name: web, type: site, traits: [{type: shield}]}, {name: job, type: jobs.batch}]}}
expect: {allowed: true, warns: false}
---
name: vela-app-types-missing
why: Each type without a definition is refused, with the nearest name.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: storefront, namespace: vela-system},
    spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "a: 1"}}}}
  - {apiVersion: core.oam.dev/v1beta1, kind: TraitDefinition, metadata: {name: foreign, namespace: other},
    spec: {schematic: {cue: {template: "a: 1"}}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [{name: web, type: storefrnt, traits: [{type: foreign}]}], policies: [{name: a, type: nothing, properties: {}}], workflow: {steps: [{name: a, type: step-group, subSteps: [{name: b, type: "../none"}]}]}}}
expect: {allowed: false, violations: 4, mentions: ['spec.components[0].type: there is no ComponentDefinition "storefrnt" in namespace "shop" or "vela-system"; did you mean "storefront"?', 'no TraitDefinition "foreign"', 'no PolicyDefinition "nothing"', "subSteps[0].type: there is no WorkflowStepDefinition"]}
---
name: vela-app-system-namespace
why: vela-core may keep its definitions elsewhere.
basis: source
flags: [--kubevela-system-namespace=platform]
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: site, namespace: platform},
    spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "a: 1"}}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [{name: web, type: site}]}}
expect: {allowed: true, warns: false}
---
name: vela-app-revisions
why: name@v2 is a DefinitionRevision of the same kind.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: DefinitionRevision, metadata: {name: cart-v2, namespace: vela-system},
    spec: {definitionType: Component, revision: 1, revisionHash: a, componentDefinition: {spec: {}}}}
  - {apiVersion: core.oam.dev/v1beta1, kind: DefinitionRevision, metadata: {name: cart-v3.1.0, namespace: vela-system, labels: {componentdefinition.oam.dev/name: cart}},
    spec: {definitionType: Component, revision: 1, revisionHash: a, componentDefinition: {spec: {}}}}
  - {apiVersion: core.oam.dev/v1beta1, kind: DefinitionRevision, metadata: {name: gate-v1, namespace: vela-system},
    spec: {definitionType: Trait, revision: 1, revisionHash: a, traitDefinition: {spec: {}}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [{name: web, type: cart@v2}, {name: b, type: cart@v3}, {name: c, type: gate@v1}]}}
expect: {allowed: false, violations: 2, mentions: ['components[1].type: there is no DefinitionRevision for ComponentDefinition "cart@v3"', "components[2].type"]}
---
name: vela-app-auto-update
why: With autoUpdate it is the highest revision under that version, here the one that needs no properties.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: DefinitionRevision, metadata: {name: sweep-v1.9.0, namespace: shop, labels: {policydefinition.oam.dev/name: sweep}},
    spec: {definitionType: Policy, revision: 1, revisionHash: a, policyDefinition: {spec: {}}}}
  - {apiVersion: core.oam.dev/v1beta1, kind: DefinitionRevision, metadata: {name: sweep-v1.10.0, namespace: shop, labels: {policydefinition.oam.dev/name: sweep}},
    spec: {definitionType: Policy, revision: 1, revisionHash: a, policyDefinition: {spec: {scope: Application}}}}
  - {apiVersion: core.oam.dev/v1beta1, kind: DefinitionRevision, metadata: {name: sweep-v11.0.0, namespace: shop, labels: {policydefinition.oam.dev/name: sweep}},
    spec: {definitionType: Policy, revision: 1, revisionHash: a, policyDefinition: {spec: {}}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/autoUpdate: "true"}},
  spec: {components: [], policies: [{type: sweep@v1}]}}
expect: {allowed: true, warns: false}
---
name: vela-app-auto-update-published
why: An Application is updated automatically, or published.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/autoUpdate: "true", app.oam.dev/publishVersion: a}},
  spec: {components: []}}
expect: {allowed: false, violations: 1, mentions: ["cannot be set together with app.oam.dev/autoUpdate"]}
---
name: vela-app-published
why: What is published no longer needs its definitions.
basis: source
operation: UPDATE
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/publishVersion: a}},
  spec: {components: [{name: web, type: gone}]}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/publishVersion: a}, labels: {team: shop}},
  spec: {components: [{name: web, type: gone}]}}
expect: {allowed: true, warns: false}
---
name: vela-app-published-anew
why: A new version does.
basis: source
operation: UPDATE
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/publishVersion: a}},
  spec: {components: [{name: web, type: gone}]}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/publishVersion: b}},
  spec: {components: [{name: web, type: gone}]}}
expect: {allowed: false, violations: 1, mentions: ['no ComponentDefinition "gone"']}
---
name: vela-app-being-deleted
why: An Application that is being deleted is not validated.
basis: source
flags: [--guard=kubevela-identity=off]
operation: UPDATE
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [a/b]},
  spec: {components: [{name: web, type: gone}]}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [a/b]},
  spec: {components: [{name: web, type: gone}, {name: web, type: gone}]}}
expect: {allowed: true, warns: false}
---
name: vela-app-step-names
why: A step without a name gets its position.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [], workflow: {steps: [{type: suspend, name: a}, {type: step-group, subSteps: [{type: suspend, name: b}, {type: suspend, name: ""}]}]}}}
expect: {allowed: true, fields: {"/spec/workflow/steps/0/name": a, "/spec/workflow/steps/1/name": step-1, "/spec/workflow/steps/1/subSteps/1/name": step-1-1}}
---
name: vela-app-repeated-names
why: Components have names of their own, and so have steps and sub-steps together.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: kiosk, namespace: shop},
    spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "a: 1"}}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [{name: web, type: kiosk}, {name: web, type: kiosk}], workflow: {steps: [{type: suspend, name: step-1}, {type: step-group, subSteps: [{type: suspend, name: step-1}]}]}}}
expect: {allowed: false, violations: 3, mentions: ['spec.components[1].name: "web" is already the name of spec.components[0]', 'steps[1].subSteps[0].name: "step-1" is already']}
---
name: vela-app-timeouts
why: A timeout is a Go duration, in a sub-step too.
basis: design
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [], workflow: {steps: [{name: a, type: step-group, timeout: "1h30m", subSteps: [{type: suspend, name: b, timeout: "1d"}]}]}}}
expect: {allowed: false, violations: 1, mentions: ['subSteps[0].timeout: must be a duration like 30s, 10m or 24h, not "1d"']}
---
name: vela-app-stored-timeout
why: vela-core has admitted such a sub-step.
basis: design
operation: UPDATE
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [], workflow: {steps: [{name: a, type: step-group, timeout: "1h30m", subSteps: [{type: suspend, name: b, timeout: "1d"}]}]}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, labels: {team: shop}},
  spec: {components: [], workflow: {steps: [{name: a, type: step-group, timeout: "1h30m", subSteps: [{type: suspend, name: b, timeout: "1d"}]}]}}}
expect: {allowed: true, warns: false}
---
name: vela-app-workflow-missing
why: ref names a Workflow, and excludes steps.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [], workflow: {ref: rollout, steps: [{type: suspend, name: a}]}}}
expect: {allowed: false, violations: 2, mentions: ["cannot be set together with steps", 'there is no Workflow "rollout" in namespace "shop"']}
---
name: vela-app-workflow-steps
why: The Workflow's steps need definitions.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1alpha1, kind: Workflow, metadata: {name: canary, namespace: shop},
    steps: [{type: suspend, name: a}, {name: b, type: page}]}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [], workflow: {ref: canary}}}
expect: {allowed: false, violations: 1, mentions: ['spec.workflow.ref: in Workflow "canary", steps[1].type: there is no WorkflowStepDefinition "page"']}
---
name: vela-app-policy-properties
why: A policy has properties, unless it is debug or of the scope Application.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: PolicyDefinition, metadata: {name: wide, namespace: shop},
    spec: {schematic: {cue: {template: "a: 1"}}, scope: Application}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [], policies: [{type: debug}, {type: wide}, {type: topology}, {type: apply-once, properties: {}}]}}
expect: {allowed: false, violations: 1, mentions: ['spec.policies[2].properties: a policy of type "topology" needs them']}
---
name: vela-app-override-types
why: The types in an override policy need definitions.
basis: source
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [], policies: [{type: override, properties: {components: [{name: web, traits: [{type: absent}]}]}}]}}
expect: {allowed: false, violations: 1, mentions: ['properties.components[0].traits[0].type: there is no TraitDefinition "absent"']}
---
name: vela-app-deploy-policies
why: A deploy step names policies of the Application, or Policy objects.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: WorkflowStepDefinition, metadata: {name: deploy, namespace: vela-system},
    spec: {schematic: {cue: {template: "a: 1"}}}}
  - {apiVersion: core.oam.dev/v1alpha1, kind: Policy, metadata: {name: shared, namespace: shop},
    type: topology, properties: {}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [], policies: [{name: here, type: topology, properties: {}}], workflow: {steps: [{name: a, type: deploy, properties: {policies: [here, shared, nowhere], paralelism: 2}}]}}}
expect: {allowed: false, violations: 2, mentions: ['policies[2]: there is no Policy "nowhere"', properties.paralelism]}
---
name: vela-app-miscased-property
why: Go reads a property in any letter case.
basis: source
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: ref-objects, namespace: vela-system},
    spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "a: 1"}}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [{name: web, type: ref-objects, properties: {URLs: []}}]}}
expect: {allowed: true, warns: true, mentions: [properties.URLs]}
---
name: vela-app-ref-objects
why: The properties of ref-objects are strict, and what they name is not read.
basis: design
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: ref-objects, namespace: vela-system},
    spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "a: 1"}}}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [{name: web, type: ref-objects, properties: {objects: [{resource: secret, name: a}, {name: b, labelSelector: {}}], url: [a]}}]}}
expect: {allowed: false, violations: 2, mentions: [properties.url, "objects[1].name: cannot be set together with labelSelector"]}
---
name: vela-app-permissions
why: With the gate the sender may get each definition, where it exists.
basis: source
flags: [--kubevela-definition-permissions]
userInfo: {username: alice, groups: ["kubevela:shop", staff]}
inventory:
  - {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: site, namespace: vela-system},
    spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "a: 1"}}}}
  - {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: vault, namespace: shop},
    spec: {workload: {type: autodetects.core.oam.dev}, schematic: {cue: {template: "a: 1"}}}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: alice, namespace: vela-system},
    rules: [{apiGroups: [core.oam.dev], resources: [componentdefinitions], verbs: [get]}]}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: alice, namespace: vela-system},
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: alice}, subjects: [{kind: User, name: alice}]}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop},
  spec: {components: [{name: web, type: site}, {name: b, type: vault}, {name: c, type: vaul}]}}
expect: {allowed: false, violations: 2, mentions: ['components[1].type: user "alice" may not get ComponentDefinition "vault" in namespace "shop"', '"vaul" in namespace "shop" or "vela-system"; export it']}
---
name: vela-identity-forged
why: vela-core impersonates these even with its gate off.
basis: design
flags: [--guard=kubevela-application=off]
userInfo: {username: alice, groups: ["kubevela:shop", staff]}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/username: admin, app.oam.dev/group: "staff,system:masters"}},
  spec: {components: []}}
expect: {allowed: false, violations: 2, mentions: ['vela-core would act as "admin", which user "alice" may not impersonate', 'act as "system:masters"']}
---
name: vela-identity-own
why: vela-core's own webhook writes the sender, and a ServiceAccount may be named.
basis: design
flags: [--guard=kubevela-application=off]
userInfo: {username: alice, groups: ["kubevela:shop", staff]}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/username: alice, app.oam.dev/group: "kubevela:shop", app.oam.dev/service-account-name: deployer}},
  spec: {components: []}}
expect: {allowed: true, warns: false}
---
name: vela-identity-impersonated
why: Whoever may impersonate a user may run an Application as that user.
basis: design
flags: [--guard=kubevela-application=off]
userInfo: {username: alice, groups: ["kubevela:shop", staff]}
inventory:
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: alice, namespace: shop},
    rules: [{apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}]}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: alice, namespace: shop},
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: alice}, subjects: [{kind: User, name: alice}]}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/username: "system:serviceaccount:shop:deployer"}},
  spec: {components: []}}
expect: {allowed: true, warns: false}
---
name: vela-identity-taken-over
why: An update cannot put new components under another's name.
basis: design
flags: [--guard=kubevela-application=off]
userInfo: {username: alice, groups: ["kubevela:shop", staff]}
operation: UPDATE
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/username: bob}},
  spec: {components: []}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/username: bob}},
  spec: {components: [{name: web, type: miner}]}}
expect: {allowed: false, violations: 1, mentions: ['act as "bob"']}
---
name: vela-identity-kept
why: An update that leaves spec and identity alone passes.
basis: design
flags: [--guard=kubevela-application=off]
userInfo: {username: alice, groups: ["kubevela:shop", staff]}
operation: UPDATE
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/username: bob}},
  spec: {components: []}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/username: bob}, labels: {team: shop}},
  spec: {components: []}}
expect: {allowed: true, warns: false}
---
name: vela-identity-while-deleted
why: The controller still acts for an Application that is being deleted.
basis: design
flags: [--guard=kubevela-application=off]
userInfo: {username: alice, groups: ["kubevela:shop", staff]}
operation: UPDATE
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [a/b]},
  spec: {components: []}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/username: admin}, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [a/b]},
  spec: {components: []}}
expect: {allowed: false, violations: 1, mentions: ['act as "admin"']}
---
name: vela-identity-groups
why: With the gate the groups are overwritten, and one with a comma is left out.
basis: design
flags: [--kubevela-authentication]
userInfo: {username: alice, groups: ["kubevela:shop", staff, "kubevela:a,system:masters"]}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/group: "system:masters"}},
  spec: {components: []}}
expect: {allowed: true, fields: {"/metadata/annotations/app.oam.dev~1group": "kubevela:shop"}, absent: ["/metadata/annotations/app.oam.dev~1username"]}
---
name: vela-identity-user-not-written
why: Without with-user vela-core lets any name through.
basis: design
flags: [--kubevela-authentication]
userInfo: {username: alice, groups: ["kubevela:shop", staff]}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/username: admin}},
  spec: {components: []}}
expect: {allowed: false, violations: 1, mentions: ['act as "admin"']}
---
name: vela-identity-user
why: With it, an update runs as its sender.
basis: source
flags: [--kubevela-authentication-with-user, "--kubevela-authentication-group-pattern=sta*"]
userInfo: {username: alice, groups: ["kubevela:shop", staff]}
operation: UPDATE
oldObject: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/username: bob}},
  spec: {components: []}}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/username: bob}},
  spec: {components: [], policies: [{type: debug}]}}
expect: {allowed: true, fields: {"/metadata/annotations/app.oam.dev~1username": alice, "/metadata/annotations/app.oam.dev~1group": staff}}
---
name: vela-identity-account
why: With the gate no ServiceAccount may be named.
basis: source
flags: [--kubevela-authentication]
userInfo: {username: alice, groups: ["kubevela:shop", staff]}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/service-account-name: deployer}},
  spec: {components: []}}
expect: {allowed: false, violations: 1, mentions: ["service-account-name]: cannot be set"]}
---
name: vela-identity-controller
why: vela-core's own writes keep the identity.
basis: source
flags: [--kubevela-authentication-with-user]
userInfo: {username: "system:serviceaccount:vela-system:kubevela-vela-core"}
object: {apiVersion: core.oam.dev/v1beta1, kind: Application, metadata: {name: store, namespace: shop, annotations: {app.oam.dev/username: bob, app.oam.dev/service-account-name: deployer}},
  spec: {components: []}}
expect: {allowed: true, fields: {"/metadata/annotations/app.oam.dev~1username": bob}}
