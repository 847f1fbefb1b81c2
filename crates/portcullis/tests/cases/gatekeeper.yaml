# Gatekeeper's templates, constraints, expansion and mutators.
# observed: gator 3.21.1 gave this verdict on the object as kube-apiserver 1.34.3 defaults it (for
# mutators, through `gator expand`). source: read in Gatekeeper 3.24's source, as is the prefix
# "[constraint] " of a message.
---
name: gk-suffix-glob-excludes-namespace
why: A leading star in excludedNamespaces matches by suffix.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: closed}
  spec:
    crd: {spec: {names: {kind: Closed}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package closed
        violation[{"msg": "the gate is closed"}] { true }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Closed, metadata: {name: gate}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}], excludedNamespaces: ['*-dev']}}}
inventory:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop-dev}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop-dev}}
expect: {allowed: true}
---
name: gk-two-star-glob-matches-inside
why: Stars at both ends match a substring; a denial reads "[constraint] message".
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: closed}
  spec:
    crd: {spec: {names: {kind: Closed}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package closed
        violation[{"msg": "the gate is closed"}] { true }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Closed, metadata: {name: gate}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}], namespaces: ['*pay*']}}}
inventory:
- {apiVersion: v1, kind: Namespace, metadata: {name: eu-payments}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: eu-payments}}
expect: {allowed: false, mentions: ['[gate] the gate is closed']}
---
name: gk-namespace-without-star-is-exact
why: An entry without a star is not a prefix, so it exempts nothing else.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: closed}
  spec:
    crd: {spec: {names: {kind: Closed}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package closed
        violation[{"msg": "the gate is closed"}] { true }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Closed, metadata: {name: gate}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}], excludedNamespaces: [shop]}}}
inventory:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop-dev}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop-dev}}
expect: {allowed: false, mentions: [the gate is closed]}
---
name: gk-namespaces-list-keeps-cluster-objects
why: A namespaces list does not filter out cluster-scoped objects (gator verify agrees, gator test wrongly admits).
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: closed}
  spec:
    crd: {spec: {names: {kind: Closed}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package closed
        violation[{"msg": "the gate is closed"}] { true }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Closed, metadata: {name: gate}, spec: {match: {kinds: [{apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole]}], namespaces: [shop]}}}
object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: viewer-of-nothing}}
expect: {allowed: false, mentions: [the gate is closed]}
---
name: gk-namespace-selector-on-namespace-itself
why: A Namespace being created is selected by its own labels.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: closed}
  spec:
    crd: {spec: {names: {kind: Closed}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package closed
        violation[{"msg": "the gate is closed"}] { true }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Closed, metadata: {name: gate}, spec: {match: {kinds: [{apiGroups: [''], kinds: [Namespace]}], namespaceSelector: {matchLabels: {tier: gold}}}}}
object: {apiVersion: v1, kind: Namespace, metadata: {name: vault, labels: {tier: gold}}}
expect: {allowed: false, mentions: [the gate is closed]}
---
name: gk-namespace-selector-reads-cluster
why: Labels of the containing Namespace decide, not those of the object.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: closed}
  spec:
    crd: {spec: {names: {kind: Closed}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package closed
        violation[{"msg": "the gate is closed"}] { true }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Closed, metadata: {name: gate}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}], namespaceSelector: {matchLabels: {tier: gold}}}}}
inventory:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: tin}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop, labels: {tier: gold}}}
expect: {allowed: true}
---
name: gk-label-selector-matches-old-object
why: Dropping the selected label does not escape the constraint in that same update.
basis: observed
operation: UPDATE
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: closed}
  spec:
    crd: {spec: {names: {kind: Closed}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package closed
        violation[{"msg": "the gate is closed"}] { true }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Closed, metadata: {name: gate}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}], labelSelector: {matchLabels: {sealed: shut}}}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}}
oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default, labels: {sealed: shut}}}
expect: {allowed: false, mentions: [the gate is closed]}
---
name: gk-name-glob-matches-generate-name
why: A prefix glob also matches an object that only has generateName.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: closed}
  spec:
    crd: {spec: {names: {kind: Closed}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package closed
        violation[{"msg": "the gate is closed"}] { true }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Closed, metadata: {name: gate}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}], name: tmp-*}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, generateName: tmp-build-}}
expect: {allowed: false, mentions: [the gate is closed]}
---
name: gk-rego-delete-sees-old-as-object
why: On DELETE, Rego finds the stored object under review.object too.
basis: observed
operation: DELETE
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: keep}
  spec:
    crd: {spec: {names: {kind: Keep}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package keep
        violation[{"msg": sprintf("%s must stay", [input.review.oldObject.metadata.name])}] { input.review.operation == "DELETE"; input.review.object.metadata.labels.keep }
      operations:
      - DELETE
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Keep, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}]}}}
oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default, labels: {keep: forever}}}
expect: {allowed: false, mentions: [settings must stay]}
---
name: gk-cel-delete-uses-any-object
why: On DELETE, CEL has a null object and variables.anyObject holds the stored one.
basis: observed
operation: DELETE
policies:
- {apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, metadata: {name: keep}, spec: {crd: {spec: {names: {kind: Keep}}}, targets: [{target: admission.k8s.gatekeeper.sh, operations: [DELETE], code: [{engine: K8sNativeValidation, source: {validations: [{expression: object != null, messageExpression: "variables.anyObject.metadata.name + ' must stay'"}]}}]}]}}
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Keep, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}]}}}
oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}}
expect: {allowed: false, mentions: [settings must stay]}
---
name: gk-cel-wins-over-rego
why: With both engines only CEL runs, whatever their order.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: twoengines}
  spec:
    crd: {spec: {names: {kind: TwoEngines}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      code:
      - engine: Rego
        source:
          rego: |
            package twoengines
            violation[{"msg": "rego said no"}] { true }
      - {engine: K8sNativeValidation, source: {validations: [{expression: 'true', message: cel said no}]}}
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: TwoEngines, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}]}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}}
expect: {allowed: true}
---
name: gk-parameter-default-from-schema
why: Schema defaults fill in a parameters object that leaves them out.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: fewkeys}
  spec:
    crd: {spec: {names: {kind: FewKeys}, validation: {openAPIV3Schema: {type: object, properties: {most: {type: integer, default: 1}}}}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package fewkeys
        violation[{"msg": sprintf("at most %d keys", [input.parameters.most])}] { count(input.review.object.data) > input.parameters.most }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: FewKeys, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}]}, parameters: {}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}, data: {a: x, b: x}}
expect: {allowed: false, mentions: [at most 1 keys]}
---
name: gk-legacy-schema-keeps-unknown-parameters
why: A v1beta1 template without a schema takes any parameters.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1beta1
  kind: ConstraintTemplate
  metadata: {name: bannedname}
  spec:
    crd: {spec: {names: {kind: BannedName}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package bannedname
        violation[{"msg": "that name is reserved"}] { input.review.object.metadata.name == input.parameters.names[_] }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: BannedName, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}]}, parameters: {names: [settings]}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}}
expect: {allowed: false, mentions: [that name is reserved]}
---
name: gk-rego-v1-with-library
why: Rego v1 is chosen by source.version and can import its own libs.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: pinned}
  spec:
    crd: {spec: {names: {kind: Pinned}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      code:
      - engine: Rego
        source:
          version: v1
          rego: |
            package pinned
            import data.lib.refs
            violation contains {"msg": concat(" ", [c.name, "floats"])} if {
              some c in input.review.object.spec.containers
              not refs.pinned(c.image)
            }
          libs:
          - |
            package lib.refs
            pinned(ref) if contains(ref, "@sha256:")
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Pinned, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {containers: [{name: app, image: 'registry.example/app:1.0'}, {name: sidecar, image: 'registry.example/app:1.0'}]}}
expect: {allowed: false, mentions: [app floats, sidecar floats]}
---
name: gk-sprintf-prints-collections-as-opa
why: Alerts and suites match on messages, so %v must print sets, arrays and objects as OPA does.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: show}
  spec:
    crd: {spec: {names: {kind: Show}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package show
        violation[{"msg": sprintf("%v %v %v", [{"pear", "fig"}, [1, "two"], {"k": true}])}] { true }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Show, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}]}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}}
expect: {allowed: false, mentions: ['{"fig", "pear"} [1, "two"] {"k": true}']}
---
name: gk-builtin-error-is-undefined
why: A failing built-in makes the rule body undefined; it is not an evaluation error.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: small}
  spec:
    crd: {spec: {names: {kind: Small}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package small
        violation[{"msg": "too large"}] { to_number(input.review.object.data.size) > 5 }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Small, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}]}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}, data: {size: huge}}
expect: {allowed: true}
---
name: gk-rego-conflict-is-a-violation
why: An evaluation error counts as a violation of the constraint.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: torn}
  spec:
    crd: {spec: {names: {kind: Torn}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package torn
        pick = v { v := input.review.object.data[_] }
        violation[{"msg": "unreachable"}] { pick == "never" }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Torn, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}]}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}, data: {a: left, b: right}}
expect: {allowed: false, mentions: ['[rule]']}
---
name: gk-dryrun-admits
why: dryrun never denies.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: closed}
  spec:
    crd: {spec: {names: {kind: Closed}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package closed
        violation[{"msg": "the gate is closed"}] { true }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Closed, metadata: {name: gate}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}]}, enforcementAction: dryrun}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}}
expect: {allowed: true}
---
name: gk-scoped-audit-deny-only-warns
why: A deny scoped to audit does not deny at admission; the starred warn applies.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: closed}
  spec:
    crd: {spec: {names: {kind: Closed}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package closed
        violation[{"msg": "the gate is closed"}] { true }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Closed, metadata: {name: gate}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}]}, enforcementAction: scoped, scopedEnforcementActions: [{action: deny, enforcementPoints: [{name: audit.gatekeeper.sh}]}, {action: warn, enforcementPoints: [{name: '*'}]}]}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}}
expect: {allowed: true, mentions: [the gate is closed], warns: true}
---
name: gk-inventory-finds-rival
why: Namespaced objects sit under data.inventory.namespace[ns][groupVersion][kind][name].
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: onehost}
  spec:
    crd: {spec: {names: {kind: OneHost}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package onehost
        violation[{"msg": msg}] {
          mine := input.review.object
          rival := data.inventory.namespace[space]["networking.k8s.io/v1"].Ingress[id]
          [space, id] != [mine.metadata.namespace, mine.metadata.name]
          rival.spec.rules[_].host == mine.spec.rules[_].host
          msg := sprintf("host is taken by %s/%s", [space, id])
        }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: OneHost, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [networking.k8s.io], kinds: [Ingress]}]}}}
- {apiVersion: syncset.gatekeeper.sh/v1alpha1, kind: SyncSet, metadata: {name: lookups}, spec: {gvks: [{group: networking.k8s.io, version: v1, kind: Ingress}]}}
inventory:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
- {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: till, namespace: shop}, spec: {rules: [{host: a.example}]}}
object: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: front, namespace: default}, spec: {rules: [{host: a.example}]}}
expect: {allowed: false, mentions: [host is taken by shop/till]}
---
name: gk-expansion-inherits-deny
why: Without its own action, an expansion denies the workload as the constraint would deny the Pod.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: nohostnetwork}
  spec:
    crd: {spec: {names: {kind: NoHostNetwork}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package nohostnetwork
        violation[{"msg": sprintf("%s shares the node network", [input.review.object.metadata.name])}] { input.review.object.spec.hostNetwork }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: NoHostNetwork, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}}}
- {apiVersion: expansion.gatekeeper.sh/v1beta1, kind: ExpansionTemplate, metadata: {name: workloads}, spec: {applyTo: [{groups: [apps], versions: [v1], kinds: [Deployment]}], templateSource: spec.template, generatedGVK: {group: '', version: v1, kind: Pod}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'registry.example/app:1.0'}], hostNetwork: true}}}}
expect: {allowed: false, mentions: ['[Implied by workloads] web-pod shares the node network']}
---
name: gk-expansion-needs-no-namespace-object
why: Expanding a workload offline must not require its Namespace among the inputs.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: nohostnetwork}
  spec:
    crd: {spec: {names: {kind: NoHostNetwork}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package nohostnetwork
        violation[{"msg": sprintf("%s shares the node network", [input.review.object.metadata.name])}] { input.review.object.spec.hostNetwork }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: NoHostNetwork, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}}}
- {apiVersion: expansion.gatekeeper.sh/v1beta1, kind: ExpansionTemplate, metadata: {name: workloads}, spec: {applyTo: [{groups: [apps], versions: [v1], kinds: [Deployment]}], templateSource: spec.template, generatedGVK: {group: '', version: v1, kind: Pod}, enforcementAction: warn}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'registry.example/app:1.0'}], hostNetwork: true}}}}
expect: {allowed: true, mentions: [shares the node network], warns: true}
---
name: gk-rego-sees-server-defaults
why: An untagged image gets pull policy Always before any webhook sees it; offline must agree.
basis: observed
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: norepull}
  spec:
    crd: {spec: {names: {kind: NoRepull}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package norepull
        violation[{"msg": "pulls on every start"}] { input.review.object.spec.containers[_].imagePullPolicy == "Always" }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: NoRepull, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {containers: [{name: app, image: registry.example/app}]}}
expect: {allowed: false, mentions: [pulls on every start]}
---
name: gk-assign-glob-fills-only-gaps
why: A path test is judged per list element, and missing parents are created.
basis: observed
policies:
- {apiVersion: mutations.gatekeeper.sh/v1, kind: Assign, metadata: {name: uid}, spec: {applyTo: [{groups: [''], versions: [v1], kinds: [Pod]}], location: 'spec.containers[name: *].securityContext.runAsUser', parameters: {assign: {value: 4000}, pathTests: [{subPath: 'spec.containers[name: *].securityContext.runAsUser', condition: MustNotExist}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {containers: [{name: app, image: 'registry.example/app:1.0', securityContext: {runAsUser: 7}}, {name: sidecar, image: 'registry.example/app:1.0'}]}}
expect: {allowed: true, fields: {/spec/containers/0/securityContext/runAsUser: 7, /spec/containers/1/securityContext/runAsUser: 4000}}
---
name: gk-assign-metadata-never-overwrites
why: AssignMetadata only adds; quoted keys may hold dots and slashes.
basis: observed
policies:
- {apiVersion: mutations.gatekeeper.sh/v1, kind: AssignMetadata, metadata: {name: crew}, spec: {location: metadata.labels.crew, parameters: {assign: {value: nobody}}}}
- {apiVersion: mutations.gatekeeper.sh/v1, kind: AssignMetadata, metadata: {name: home}, spec: {location: metadata.annotations."site.example/home", parameters: {assign: {fromMetadata: {field: namespace}}}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default, labels: {crew: blue}}, spec: {containers: [{name: app, image: 'registry.example/app:1.0'}]}}
expect: {allowed: true, fields: {/metadata/labels/crew: blue, /metadata/annotations/site.example~1home: default}}
---
name: gk-modify-set-appends-once
why: merge (the CRD default, which gator needs spelled out) keeps order and appends only what is missing.
basis: observed
policies:
- {apiVersion: mutations.gatekeeper.sh/v1, kind: ModifySet, metadata: {name: flags}, spec: {applyTo: [{groups: [''], versions: [v1], kinds: [Pod]}], location: 'spec.containers[name: *].args', parameters: {values: {fromList: [--quiet, --json]}}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {containers: [{name: app, image: 'registry.example/app:1.0', args: [--json, serve]}]}}
expect: {allowed: true, fields: {/spec/containers/0/args: [--json, serve, --quiet]}}
---
name: gk-assign-image-finds-the-domain
why: The first segment is a registry only with a dot, a colon, or as localhost.
basis: observed
policies:
- {apiVersion: mutations.gatekeeper.sh/v1alpha1, kind: AssignImage, metadata: {name: mirror}, spec: {applyTo: [{groups: [''], versions: [v1], kinds: [Pod]}], location: 'spec.containers[name: *].image', parameters: {assignDomain: mirror.example}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {containers: [{name: app, image: 'crew/app:1.0'}, {name: sidecar, image: 'localhost:5000/sidecar:2'}]}}
expect: {allowed: true, fields: {/spec/containers/0/image: 'mirror.example/crew/app:1.0', /spec/containers/1/image: 'mirror.example/sidecar:2'}}
---
name: gk-create-only-mutator-spares-update
why: A mutator limited to CREATE must not touch the immutable spec of a running Pod (newer than gator 3.21.1).
basis: source
operation: UPDATE
policies:
- {apiVersion: mutations.gatekeeper.sh/v1, kind: Assign, metadata: {name: zone}, spec: {applyTo: [{groups: [''], versions: [v1], kinds: [Pod], operations: [CREATE]}], location: 'spec.containers[name: *].env[name: ZONE].value', parameters: {assign: {value: north}}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default, labels: {step: two}}, spec: {containers: [{name: app, image: 'registry.example/app:1.0'}]}}
oldObject: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {containers: [{name: app, image: 'registry.example/app:1.0'}]}}
expect: {allowed: true, absent: [/spec/containers/0/env]}
---
name: gk-config-excludes-namespace
why: Config exempts a namespace from every constraint for the listed processes.
basis: source
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: closed}
  spec:
    crd: {spec: {names: {kind: Closed}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package closed
        violation[{"msg": "the gate is closed"}] { true }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Closed, metadata: {name: gate}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}]}}}
- {apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config, metadata: {name: config, namespace: gatekeeper-system}, spec: {match: [{excludedNamespaces: [infra-*], processes: [webhook]}]}}
inventory:
- {apiVersion: v1, kind: Namespace, metadata: {name: infra-dns}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: infra-dns}}
expect: {allowed: true}
---
name: gk-template-operations-filter
why: A template limited to DELETE is not run for a CREATE (gator ignores the limit).
basis: source
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: keep}
  spec:
    crd: {spec: {names: {kind: Keep}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package keep
        violation[{"msg": "must stay"}] { true }
      operations:
      - DELETE
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Keep, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [ConfigMap]}]}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}}
expect: {allowed: true}
---
name: gk-finalizer-removal-is-never-blocked
why: Only dropping a finalizer from a terminating violator must pass (Gatekeeper denies it, and the Pod is stuck).
basis: design
operation: UPDATE
policies:
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: nohostnetwork}
  spec:
    crd: {spec: {names: {kind: NoHostNetwork}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package nohostnetwork
        violation[{"msg": sprintf("%s shares the node network", [input.review.object.metadata.name])}] { input.review.object.spec.hostNetwork }
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: NoHostNetwork, metadata: {name: rule}, spec: {match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default, deletionTimestamp: "2030-01-01T00:00:00Z"}, spec: {containers: [{name: app, image: 'registry.example/app:1.0'}], hostNetwork: true}}
oldObject: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default, deletionTimestamp: "2030-01-01T00:00:00Z", finalizers: [site.example/tracking]}, spec: {containers: [{name: app, image: 'registry.example/app:1.0'}], hostNetwork: true}}
expect: {allowed: true}
