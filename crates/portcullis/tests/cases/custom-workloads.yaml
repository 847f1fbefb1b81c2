name: rollout-is-judged
why: A known workload needs neither its CRD nor a namespace.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard, match: {namespaces: [default]}}
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: false, violations: 1, mentions: [must not be privileged]}
---
name: rollout-under-pod-security
why: The flag covers the same workloads.
basis: design
flags: [--pod-security=baseline]
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: false, violations: 1, mentions: [violates PodSecurity]}
---
name: rollout-and-pod-security-labels
flags: [--validate=strict]
why: An API server knows only its own workloads.
basis: design
inventory:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/warn: baseline}}}
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: true, violations: 0}
---
name: rollout-with-workload-ref
why: Its controller writes a hollow template. The Deployment is judged by itself.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: required-labels}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard, match: {kinds: [Pod]}, parameters: {labels: [{key: team}]}}
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {creationTimestamp: null}, spec: {containers: []}}
    workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}
expect: {allowed: true, violations: 0}
---
name: rollout-with-malformed-template
why: No API server checks its types.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {spec: {containers: 7}}
expect: {allowed: false, mentions: [no verdict]}
---
name: rollout-named-by-a-rule
why: A policy that is not about Pods gets it as it is.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: required-labels}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard, match: {kinds: [Rollout.argoproj.io]}, parameters: {labels: [{key: team}]}}
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop, labels: {team: a}}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: true, violations: 0}
---
name: rollout-chosen-by-a-rule
why: A policy about Pods can be narrowed to it.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard, match: {kinds: [Rollout.argoproj.io]}}
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: false, violations: 1, mentions: [must not be privileged]}
---
name: rollout-left-alone
why: A kind with no path is no workload.
basis: design
flags: [--workload=Rollout.argoproj.io=]
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: true, violations: 0}
---
name: rollout-is-excepted
why: An Exception for its Pods covers it.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
- apiVersion: portcullis.dev/v1alpha1
  kind: Exception
  metadata: {name: old}
  spec: {rules: [{name: guard}], reason: It is old, match: {kinds: [Pod], namespaces: [shop], labelSelector: {matchLabels: {app: web}}}}
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: true, violations: 0}
---
name: rollout-is-mutated
why: It gets the edit, and none of the defaults of a Pod.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: default-seccomp-profile}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
expect: {allowed: true, fields: {/spec/template/spec/securityContext/seccompProfile/type: RuntimeDefault}, absent: [/spec/template/spec/dnsPolicy]}
---
name: rollout-written-by-its-controller
why: A Go client tidies the template. That is no change, so nothing is refused or rolled out.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: seccomp}, spec: {template: default-seccomp-profile}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: seccomp}
  spec: {policy: seccomp}
operation: UPDATE
oldObject:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}, resources: {limits: {cpu: 0.5}}}, {name: log, image: log, tty: false}]}}
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {creationTimestamp: null, labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}, resources: {limits: {cpu: 500m}}}, {name: log, image: log, resources: {}}]}}
expect: {allowed: true, warns: true, absent: [/spec/template/spec/securityContext]}
---
name: rollout-gets-a-new-template
why: That is judged in full.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
operation: UPDATE
oldObject:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: other, securityContext: {privileged: true}}]}}
expect: {allowed: false, violations: 1, mentions: [must not be privileged]}
---
name: united-deployment-advancedstatefulset
why: Each variant has its own path.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
object:
  apiVersion: apps.kruise.io/v1alpha1
  kind: UnitedDeployment
  metadata: {name: web, namespace: shop}
  spec:
    template:
      advancedStatefulSetTemplate:
        spec:
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: false, violations: 1, mentions: [must not be privileged]}
---
name: united-deployment-cloneset
why: Each variant has its own path.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
object:
  apiVersion: apps.kruise.io/v1alpha1
  kind: UnitedDeployment
  metadata: {name: web, namespace: shop}
  spec:
    template:
      cloneSetTemplate:
        spec:
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: false, violations: 1, mentions: [must not be privileged]}
---
name: united-deployment-deployment
why: Each variant has its own path.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
object:
  apiVersion: apps.kruise.io/v1alpha1
  kind: UnitedDeployment
  metadata: {name: web, namespace: shop}
  spec:
    template:
      deploymentTemplate:
        spec:
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: false, violations: 1, mentions: [must not be privileged]}
---
name: united-deployment-statefulset
why: Each variant has its own path.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
object:
  apiVersion: apps.kruise.io/v1alpha1
  kind: UnitedDeployment
  metadata: {name: web, namespace: shop}
  spec:
    template:
      statefulSetTemplate:
        spec:
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: false, violations: 1, mentions: [must not be privileged]}
---
name: advanced-cron-job-with-two-templates
why: An Exception has to cover both.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
- apiVersion: portcullis.dev/v1alpha1
  kind: Exception
  metadata: {name: old}
  spec: {rules: [{name: guard}], reason: It is old, match: {kinds: [Pod], namespaces: [shop], labelSelector: {matchLabels: {app: web}}}}
object:
  apiVersion: apps.kruise.io/v1alpha1
  kind: AdvancedCronJob
  metadata: {name: web, namespace: shop}
  spec:
    template:
      jobTemplate: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}
      broadcastJobTemplate:
        spec: {template: {metadata: {labels: {app: other}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}}
expect: {allowed: false, violations: 1, mentions: [must not be privileged]}
---
name: clone-set-of-a-united-deployment
why: Its owner would undo a mutation.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: default-seccomp-profile}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
object:
  apiVersion: apps.kruise.io/v1alpha1
  kind: CloneSet
  metadata: {name: web, namespace: shop, ownerReferences: [{apiVersion: apps.kruise.io/v1alpha1, kind: UnitedDeployment, name: web, uid: u, controller: true}]}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
expect: {allowed: true, absent: [/spec/template/spec/securityContext]}
---
name: stateful-set-in-an-older-version
why: A template needs no conversion.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
inventory:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: statefulsets.apps.kruise.io}
  spec:
    group: apps.kruise.io
    scope: Namespaced
    names: {kind: StatefulSet, plural: statefulsets}
    conversion: {strategy: Webhook}
    versions:
    - {name: v1beta1, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    - {name: v1alpha1, served: true, storage: false, schema: *any}
object:
  apiVersion: apps.kruise.io/v1alpha1
  kind: StatefulSet
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: false, violations: 1, mentions: [must not be privileged]}
---
name: knative-container-without-a-name
why: It gets the one that Knative gives it.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
object:
  apiVersion: serving.knative.dev/v1
  kind: Service
  metadata: {name: web, namespace: shop}
  spec:
    template: {spec: {containerConcurrency: 4, containers: [{image: web, securityContext: {privileged: true}}]}}
expect: {allowed: false, violations: 1, mentions: ['"user-container" must not']}
---
name: knative-is-excepted-and-not-mutated
why: Its Pods get this label. Knative would refuse the field.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: seccomp}, spec: {template: default-seccomp-profile}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: seccomp}
  spec: {policy: seccomp}
- apiVersion: portcullis.dev/v1alpha1
  kind: Exception
  metadata: {name: old}
  spec: {rules: [{name: guard}], reason: It is old, match: {kinds: [Pod], labelSelector: {matchLabels: {serving.knative.dev/configuration: web}}}}
object:
  apiVersion: serving.knative.dev/v1
  kind: Service
  metadata: {name: web, namespace: shop}
  spec:
    template: {spec: {containerConcurrency: 4, containers: [{image: web, securityContext: {privileged: true}}]}}
expect: {allowed: true, violations: 0, absent: [/spec/template/spec/securityContext]}
---
name: knative-deployment-inherits
why: A Revision is its own template.
basis: design
userInfo: {username: 'system:serviceaccount:knative-serving:controller'}
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard, newViolationsOnly: true}
inventory:
- apiVersion: serving.knative.dev/v1
  kind: Revision
  metadata: {name: web, namespace: shop, uid: u}
  spec:
    containers: [{image: web, securityContext: {privileged: true}}]
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop, ownerReferences: [{apiVersion: serving.knative.dev/v1, kind: Revision, name: web, uid: u, controller: true}]}
  spec:
    selector: {matchLabels: {app: web}}
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: user-container, image: web, securityContext: {privileged: true}}]}}
expect: {allowed: true, warns: true}
---
name: flock-with-two-templates
why: A selector chooses among them.
basis: design
flags: ['--workload=Flock.farm.example=spec.leader,spec.workers.template']
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: default-seccomp-profile}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard, match: {labelSelector: {matchLabels: {app: web}}}}
object:
  apiVersion: farm.example/v1
  kind: Flock
  metadata: {name: web, namespace: shop}
  spec:
    leader: {metadata: {labels: {app: other}}, spec: {containers: [{name: web, image: web}]}}
    workers: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}
expect: {allowed: true, fields: {/spec/workers/template/spec/securityContext/seccompProfile/type: RuntimeDefault}, absent: [/spec/leader/spec/securityContext]}
---
name: flock-with-two-violations
why: Each template is judged.
basis: design
flags: ['--workload=Flock.farm.example=spec.leader,spec.workers.template']
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
object:
  apiVersion: farm.example/v1
  kind: Flock
  metadata: {name: web, namespace: shop}
  spec:
    leader: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}
    workers: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, securityContext: {privileged: true}}]}}}
expect: {allowed: false, violations: 2}
---
name: rollout-in-a-member-cluster
why: Karmada's copy is judged by its template too.
basis: design
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: guard}, spec: {template: privileged-containers}}
- apiVersion: portcullis.dev/v1alpha1
  kind: Rule
  metadata: {name: guard}
  spec: {policy: guard}
inventory:
- {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: east}, spec: {syncMode: Push}}
- apiVersion: policy.karmada.io/v1alpha1
  kind: PropagationPolicy
  metadata: {name: web, namespace: shop}
  spec:
    resourceSelectors: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, namespace: shop}]
    placement: {clusterAffinity: {clusterNames: [east]}}
- apiVersion: policy.karmada.io/v1alpha1
  kind: OverridePolicy
  metadata: {name: web, namespace: shop}
  spec:
    resourceSelectors: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, namespace: shop}]
    overrideRules:
    - overriders:
        plaintext: [{path: /spec/template/spec/containers/0/securityContext, operator: add, value: {privileged: true}}]
object:
  apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, namespace: shop}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
expect: {allowed: false, mentions: [east, must not be privileged]}
