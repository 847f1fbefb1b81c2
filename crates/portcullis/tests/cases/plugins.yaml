# The expectation is the verdict of kube-apiserver 1.34.3.
name: field-limit-range-supplies-limit
why: The given LimitRange fills in the limit that the policy asks for.
basis: observed
policies:
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: needs-limit}, spec: {matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}, validations: [{expression: 'object.spec.containers.all(c, has(c.resources.limits) && ''memory'' in c.resources.limits)', message: set a memory limit}]}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: needs-limit}, spec: {policyName: needs-limit, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: lr1}}}}}
inventory:
- {apiVersion: v1, kind: LimitRange, metadata: {name: bounds, namespace: lr1}, spec: {limits: [{type: Container, default: {memory: 256Mi}}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: lr1}, spec: {containers: [{name: till, image: 'registry.example/till:3'}]}}
expect: {allowed: true}
---
name: field-limit-range-maximum
why: The given LimitRange caps memory.
basis: observed
inventory:
- {apiVersion: v1, kind: LimitRange, metadata: {name: bounds, namespace: lr2}, spec: {limits: [{type: Container, max: {memory: 1Gi}}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: lr2}, spec: {containers: [{name: till, image: 'registry.example/till:3', resources: {limits: {memory: 4Gi}}}]}}
flags: [--validate=strict]
expect: {allowed: false, mentions: [memory]}
---
name: field-default-storage-class-is-seen
why: The given default StorageClass is on the claim when the policy runs.
basis: observed
policies:
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: sealed-only}, spec: {matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [persistentvolumeclaims]}]}, validations: [{expression: 'object.spec.?storageClassName.orValue('''') == ''sealed''', message: use the class sealed}]}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: sealed-only}, spec: {policyName: sealed-only, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: sc1}}}}}
inventory:
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: sealed, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}, provisioner: disks.example/csi}
object: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: till, namespace: sc1}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
expect: {allowed: true}
---
name: field-priority-class-value-is-seen
why: The given PriorityClass sets the priority that the policy caps.
basis: observed
policies:
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: modest-priority}, spec: {matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}, validations: [{expression: 'object.spec.?priority.orValue(0) <= 1000', message: priority is too high}]}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: modest-priority}, spec: {policyName: modest-priority, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: pc1}}}}}
inventory:
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 900000}
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: pc1}, spec: {priorityClassName: urgent, containers: [{name: till, image: 'registry.example/till:3'}]}}
expect: {allowed: false, mentions: [priority is too high]}
---
name: field-hpa-v1-under-v2-policy
why: A policy on autoscaling/v2 sees a v1 object converted, and it passes.
basis: observed
policies:
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: small-hpa}, spec: {matchConstraints: {resourceRules: [{apiGroups: [autoscaling], apiVersions: [v2], operations: [CREATE, UPDATE], resources: [horizontalpodautoscalers]}]}, validations: [{expression: object.spec.maxReplicas <= 10, message: refused by the test policy}]}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: small-hpa}, spec: {policyName: small-hpa, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: h1}}}}}
object: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: till, namespace: h1}, spec: {maxReplicas: 4, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: till}}}
expect: {allowed: true}
