# Every source of mutations and every language. No two mutations undo each other.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.shop.example}
spec:
  group: shop.example
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}
---
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata: {name: default-labels}
spec: {template: default-labels}
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata: {name: native-labels}
spec:
  policy: default-labels
  match: {kinds: [Pod, Widget.shop.example]}
  parameters: {labels: {example.com/tier: standard}}
---
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata: {name: default-seccomp-profile}
spec: {template: default-seccomp-profile}
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata: {name: native-seccomp}
spec: {policy: default-seccomp-profile}
---
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata: {name: image-tags}
spec: {template: image-tags, provider: cel}
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata: {name: native-cel}
spec: {policy: image-tags, action: warn}
---
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata: {name: trusted-registries}
spec: {template: trusted-registries, provider: rego}
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata: {name: native-rego}
spec:
  policy: trusted-registries
  parameters: {registries: [registry.example, docker.io/library]}
---
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata: {name: privileged-containers}
spec: {template: privileged-containers, provider: casbin}
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata: {name: native-casbin}
spec: {policy: privileged-containers}
---
apiVersion: portcullis.dev/v1alpha1
kind: Exception
metadata: {name: bank}
spec: {rules: [{name: native-casbin}], match: {namespaces: [bank]}, reason: It is moving.}
---
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata: {name: by-caller}
spec:
  match: {kinds: [Widget.shop.example]}
  source: {cel: {validations: [{expression: "request.userInfo.username != 'guest'"}]}}
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata: {name: by-caller}
spec: {policy: by-caller}
---
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata: {name: by-old-object}
spec:
  match: {kinds: [Widget.shop.example], operations: [UPDATE]}
  source: {cel: {validations: [{expression: "object.spec.size >= oldObject.spec.size"}]}}
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata: {name: by-old-object}
spec: {policy: by-old-object}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: json-patch}
spec:
  reinvocationPolicy: IfNeeded
  failurePolicy: Fail
  matchConstraints:
    resourceRules: [{apiGroups: [shop.example], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [widgets]}]
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        object.spec.sparse.filter(key, object.spec.sparse[key] == null)
          .map(key, JSONPatch{op: 'remove', path: '/spec/sparse/' + jsonpatch.escapeKey(key)})
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        'first' in object.spec.queue ? [] : [JSONPatch{op: 'add', path: '/spec/queue/0', value: 'first'}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: json-patch}
spec: {policyName: json-patch}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: apply-configuration}
spec:
  reinvocationPolicy: Never
  failurePolicy: Fail
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{spec: Object.spec{initContainers: [Object.spec.initContainers{name: 'setup', image: 'setup:1'}]}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: apply-configuration}
spec: {policyName: apply-configuration}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: kubernetes-cel}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [shop.example], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [widgets]}]
  validations:
  - expression: type(object.spec.size) == int && object.spec.size <= 9007199254740992
    messageExpression: "'the size is ' + string(object.spec.size)"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: kubernetes-cel}
spec: {policyName: kubernetes-cel, validationActions: [Deny]}
---
apiVersion: mutations.gatekeeper.sh/v1
kind: Assign
metadata: {name: assign}
spec:
  applyTo: [{groups: [shop.example], versions: [v1], kinds: [Widget]}]
  location: spec.data."a/b"
  parameters: {assign: {value: {"~": [], "": {"0": 9223372036854775807}}}}
---
apiVersion: mutations.gatekeeper.sh/v1
kind: AssignMetadata
metadata: {name: assign-metadata}
spec:
  location: metadata.annotations."example.com/home"
  match: {kinds: [{apiGroups: ["", shop.example], kinds: [Pod, Widget.shop.example]}], namespaces: [shop]}
  parameters: {assign: {fromMetadata: {field: namespace}}}
---
apiVersion: mutations.gatekeeper.sh/v1
kind: ModifySet
metadata: {name: modify-set}
spec:
  applyTo: [{groups: [shop.example], versions: [v1], kinds: [Widget]}]
  location: spec.set
  parameters: {operation: prune, values: {fromList: ["", "/", "~", 0, true, []]}}
---
apiVersion: mutations.gatekeeper.sh/v1alpha1
kind: AssignImage
metadata: {name: assign-image}
spec:
  applyTo: [{groups: [""], versions: [v1], kinds: [Pod]}]
  location: "spec.containers[name: *].image"
  match: {namespaces: [shop]}
  parameters: {assignDomain: registry.example}
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: emptykey}
spec:
  crd: {spec: {names: {kind: EmptyKey}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    rego: |
      package emptykey
      violation[{"msg": sprintf("the empty key holds %v", [input.review.object.spec.data[""]])}] { true }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: EmptyKey
metadata: {name: gatekeeper-rego}
spec: {match: {kinds: [{apiGroups: [shop.example], kinds: [Widget]}]}}
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: shortqueue}
spec:
  crd: {spec: {names: {kind: ShortQueue}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    code:
    - engine: K8sNativeValidation
      source: {validations: [{expression: size(object.spec.queue) < 4, message: the queue is long}]}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: ShortQueue
metadata: {name: gatekeeper-cel}
spec: {enforcementAction: warn, match: {kinds: [{apiGroups: [shop.example], kinds: [Widget]}]}}
---
apiVersion: auth.casbin.org/v1
kind: CasbinModel
metadata: {name: casbin-model, namespace: shop}
spec:
  enabled: true
  modelText: |
    [request_definition]
    r = obj
    [policy_definition]
    p = obj, eft
    [policy_effect]
    e = !some(where (p.eft == deny))
    [matchers]
    m = ${RESOURCE} == "pods" && contain(accessWithWildcard(${OBJECT}.Spec.Containers, "*", "Name"), p.obj)
---
apiVersion: auth.casbin.org/v1
kind: CasbinPolicy
metadata: {name: casbin-model, namespace: shop}
spec: {policyItem: "p, c2, deny"}
