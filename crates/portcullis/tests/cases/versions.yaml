# Kinds, versions and fields that a release of Kubernetes lacks, and Pod Security's `latest`.
# basis: observed = kube-apiserver gave this verdict, 1.34.3 unless the case names another release.
# basis: source = it was read in the types of that release.
---
name: field-removed-pdb-v1beta1
why: policy/v1beta1 is gone since 1.25.
basis: observed
flags: [--validate=strict]
object: {apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: till, namespace: shop}, spec: {minAvailable: 1}}
expect: {allowed: false, mentions: [policy/v1beta1, 'removed in 1.25; use policy/v1']}
---
name: field-removed-cronjob-v1beta1
why: batch/v1beta1 is gone since 1.25.
basis: observed
flags: [--validate=strict]
object: {apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: sweep, namespace: shop}, spec: {schedule: 5 2 * * *, jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: sweep, image: 'registry.example/sweep:1'}]}}}}}}
expect: {allowed: false, mentions: [batch/v1beta1, 'removed in 1.25; use batch/v1']}
---
name: field-removed-ingress-extensions
why: extensions/v1beta1 is gone since 1.22.
basis: observed
flags: [--validate=strict]
object: {apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: till, namespace: shop}, spec: {backend: {serviceName: till, servicePort: 80}}}
expect: {allowed: false, mentions: [extensions/v1beta1, 'removed in 1.22; use networking.k8s.io/v1']}
---
name: field-misspelled-kind-in-core-group
why: No CRD can add a kind to the core group.
basis: observed
flags: [--validate=strict]
object: {apiVersion: v1, kind: Configmap, metadata: {name: till, namespace: shop}}
expect: {allowed: false, mentions: [Configmap, 'did you mean ConfigMap of v1?']}
---
name: field-version-that-given-crd-lacks
why: The CRD serves v1 only.
basis: observed
flags: [--validate=strict]
inventory:
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: shelfs.field.example}, spec: {group: field.example, scope: Namespaced, names: {kind: Shelf, plural: shelfs}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object}}}}}]}}
object: {apiVersion: field.example/v2, kind: Shelf, metadata: {name: one, namespace: shop}, spec: {}}
expect: {allowed: false, mentions: [v2, 'its CRD does not serve', use field.example/v1]}
---
name: field-storage-class-v1beta1
why: StorageClass left storage.k8s.io/v1beta1 in 1.22.
basis: observed
flags: [--validate=strict]
object: {apiVersion: storage.k8s.io/v1beta1, kind: StorageClass, metadata: {name: slow}, provisioner: disks.example/csi}
expect: {allowed: false, mentions: [storage.k8s.io/v1beta1, 'removed in 1.22; use storage.k8s.io/v1']}
---
name: version-removed-kind-is-ignored
why: --validate ignore switches the check off.
basis: design
flags: [--validate=ignore]
object: {apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: till, namespace: shop}, spec: {minAvailable: 1}}
expect: {allowed: true, warns: false}
---
name: version-removed-kind-without-defaults
why: So does --no-defaults.
basis: design
flags: [--no-defaults]
object: {apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: till, namespace: shop}, spec: {minAvailable: 1}}
expect: {allowed: true, warns: false}
---
name: version-kind-without-replacement
why: PodSecurityPolicy has no later version.
basis: observed
flags: [--validate=strict]
object: {apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: tight}}
expect: {allowed: false, mentions: ['removed in 1.25, and no other version']}
---
name: version-removed-crd-version
why: A CRD that cannot be read is denied for its version.
basis: observed
flags: [--validate=strict]
object: {apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, metadata: {name: shelfs.field.example}}
expect: {allowed: false, mentions: ['removed in 1.22; use apiextensions.k8s.io/v1']}
---
name: version-kind-in-the-wrong-group
why: A Service is in the core group.
basis: observed
flags: [--validate=strict]
object: {apiVersion: networking.k8s.io/v1, kind: Service, metadata: {name: till, namespace: shop}}
expect: {allowed: false, mentions: ['did you mean Service of v1?']}
---
name: version-group-without-a-dot
why: No CRD can have such a group.
basis: observed
flags: [--validate=strict]
object: {apiVersion: app/v1, kind: Deployment, metadata: {name: till, namespace: shop}}
expect: {allowed: false, mentions: ['did you mean Deployment of apps/v1?']}
---
name: version-group-of-another-project
why: A group under k8s.io may be a CRD's.
basis: design
flags: [--validate=strict]
object: {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: till, namespace: shop}}
expect: {allowed: true, warns: false}
---
name: version-beta-that-is-off
why: A new beta has to be switched on.
basis: observed
flags: [--validate=strict]
object: {apiVersion: resource.k8s.io/v1beta1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}
expect: {allowed: false, mentions: ['off by default; use resource.k8s.io/v1']}
---
name: version-old-beta-in-1-31
why: An older cluster still serves it.
basis: observed
flags: [--validate=strict, --kubernetes-version=1.31]
object: {apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, kind: FlowSchema, metadata: {name: till}, spec: {priorityLevelConfiguration: {name: global-default}}}
expect: {allowed: true, warns: false}
---
name: version-old-beta-in-1-32
why: The upgrade to 1.32 breaks it.
basis: observed
flags: [--validate=strict, --kubernetes-version=1.32]
object: {apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, kind: FlowSchema, metadata: {name: till}, spec: {priorityLevelConfiguration: {name: global-default}}}
expect: {allowed: false, mentions: ['Kubernetes 1.32 does not serve', 'removed in 1.32; use flowcontrol.apiserver.k8s.io/v1']}
---
name: version-new-kind-in-1-33
why: An older cluster lacks a newer kind.
basis: observed
flags: [--validate=strict, --kubernetes-version=1.33]
object: {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}
expect: {allowed: false, mentions: ['it is new in 1.34']}
---
name: version-new-field-in-1-29
why: An older cluster lacks a newer field.
basis: observed
flags: [--validate=strict, --kubernetes-version=1.29]
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {securityContext: {appArmorProfile: {type: RuntimeDefault}}, containers: [{name: till, image: 'registry.example/till:3'}]}}
expect: {allowed: false, mentions: ['unknown field in Kubernetes 1.29: it is new in 1.30']}
---
name: version-old-field-in-1-31
why: A field may go.
basis: observed
flags: [--validate=strict, --kubernetes-version=1.31]
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {resourceClaims: [{name: gpu, source: {resourceClaimName: gpu}}], containers: [{name: till, image: 'registry.example/till:3'}]}}
expect: {allowed: false, mentions: ['it was removed in 1.31']}
---
name: version-kind-of-1-36
why: Mutating policies are stable in 1.36.
basis: source
flags: [--validate=strict, --kubernetes-version=1.36]
object: {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: team}, spec: {policyName: team}}
expect: {allowed: true, warns: false}
---
name: version-kind-of-1-36-by-default
why: The message names the flag.
basis: observed
flags: [--validate=strict]
object: {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: team}, spec: {policyName: team}}
expect: {allowed: false, mentions: ['it is new in 1.36', '--kubernetes-version']}
---
name: version-field-of-1-35
why: Rules see a field of 1.35.
basis: source
flags: [--validate=strict, --kubernetes-version=1.35]
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {workloadRef: {name: till, podGroup: all}, containers: [{name: till, image: 'registry.example/till:3'}]}}
expect: {allowed: true, warns: false, fields: {/spec/workloadRef/podGroup: all}}
---
name: version-field-of-1-35-by-default
why: The message names the flag.
basis: observed
flags: [--validate=strict]
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {workloadRef: {name: till, podGroup: all}, containers: [{name: till, image: 'registry.example/till:3'}]}}
expect: {allowed: false, mentions: ['it is new in 1.35', '--kubernetes-version']}
---
name: version-field-of-1-35-in-1-36
why: It gave way to schedulingGroup.
basis: source
flags: [--validate=strict, --kubernetes-version=1.36]
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {workloadRef: {name: till, podGroup: all}, containers: [{name: till, image: 'registry.example/till:3'}]}}
expect: {allowed: false, mentions: ['it was removed in 1.36']}
---
name: version-slip-in-a-field-of-1-36
why: New structs are checked too.
basis: source
flags: [--validate=strict, --kubernetes-version=1.36]
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {schedulingGroup: {podGroupNmae: all}, containers: [{name: till, image: 'registry.example/till:3'}]}}
expect: {allowed: false, mentions: ['did you mean "podGroupName"?']}
---
name: version-latest-in-1-34
why: In 1.34 a user namespace does not excuse root.
basis: design
flags: [--pod-security=restricted]
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {hostUsers: false, securityContext: {runAsUser: 0, seccompProfile: {type: RuntimeDefault}}, containers: [{name: till, image: 'registry.example/till:3', securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}
expect: {allowed: false, mentions: ['runs as root']}
---
name: version-latest-in-1-35
why: In 1.35 it does.
basis: design
flags: [--pod-security=restricted, --kubernetes-version=1.35]
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {hostUsers: false, securityContext: {runAsUser: 0, seccompProfile: {type: RuntimeDefault}}, containers: [{name: till, image: 'registry.example/till:3', securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}
expect: {allowed: true, warns: false}
---
name: version-pinned-standard-in-1-35
why: A pinned version stays.
basis: design
flags: [--pod-security=restricted:v1.34, --kubernetes-version=1.35]
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {hostUsers: false, securityContext: {runAsUser: 0, seccompProfile: {type: RuntimeDefault}}, containers: [{name: till, image: 'registry.example/till:3', securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}
expect: {allowed: false, mentions: ['runs as root']}
---
name: version-label-in-1-35
why: A label means the release of the cluster.
basis: source
flags: [--kubernetes-version=1.35]
inventory:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {hostUsers: false, securityContext: {runAsUser: 0, seccompProfile: {type: RuntimeDefault}}, containers: [{name: till, image: 'registry.example/till:3', securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}
expect: {allowed: true, warns: false}
---
name: version-label-of-a-later-release
why: An API server reads a later version as its own.
basis: observed
flags: [--kubernetes-version=1.34]
inventory:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.35}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {hostUsers: false, securityContext: {runAsUser: 0, seccompProfile: {type: RuntimeDefault}}, containers: [{name: till, image: 'registry.example/till:3', securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}
expect: {allowed: false, mentions: ['runs as root']}
---
name: version-probe-host-in-1-33
why: Before 1.34 a probe may name a host.
basis: observed
flags: [--kubernetes-version=1.33]
inventory:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {containers: [{name: till, image: 'registry.example/till:3', livenessProbe: {tcpSocket: {host: 10.0.0.1, port: 80}}}]}}
expect: {allowed: true, warns: false}
---
name: version-probe-host-in-1-34
why: Since then it may not.
basis: observed
flags: [--kubernetes-version=1.34]
inventory:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {containers: [{name: till, image: 'registry.example/till:3', livenessProbe: {tcpSocket: {host: 10.0.0.1, port: 80}}}]}}
expect: {allowed: false, mentions: ['sends the kubelet to']}
---
name: version-template-latest-in-1-34
why: The template follows the release too.
basis: design
flags: [--kubernetes-version=1.34]
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: level}, spec: {template: pod-security}}
- {apiVersion: portcullis.dev/v1alpha1, kind: Rule, metadata: {name: level}, spec: {policy: level, parameters: {level: restricted, version: latest}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {hostUsers: false, securityContext: {runAsUser: 0, seccompProfile: {type: RuntimeDefault}}, containers: [{name: till, image: 'registry.example/till:3', securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}
expect: {allowed: false, mentions: ['runs as root']}
---
name: version-template-latest-in-1-35
why: The template follows the release too.
basis: design
flags: [--kubernetes-version=1.35]
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: level}, spec: {template: pod-security}}
- {apiVersion: portcullis.dev/v1alpha1, kind: Rule, metadata: {name: level}, spec: {policy: level, parameters: {level: restricted, version: latest}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {hostUsers: false, securityContext: {runAsUser: 0, seccompProfile: {type: RuntimeDefault}}, containers: [{name: till, image: 'registry.example/till:3', securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}
expect: {allowed: true, warns: false}
---
name: version-slip-in-a-workload
why: A guard names the kind that was meant.
basis: design
flags: [--kubernetes-version=1.34]
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: till, namespace: shop}, spec: {workload: {definition: {apiVersion: apps/v1, kind: Deploymnet}}}}
expect: {allowed: false, mentions: ['did you mean Deployment of apps/v1?']}
---
name: version-workload-without-its-crd
why: Offline, the remedy is a flag.
basis: design
flags: [--kubernetes-version=1.34]
object: {apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {name: till, namespace: shop}, spec: {workload: {definition: {apiVersion: farm.example/v1, kind: Goose}}}}
expect: {allowed: false, mentions: ['give its CRD with --inventory']}
---
name: version-field-of-1-36-in-a-template
why: A rule about Pods sees a new field in a workload's template, and a mutation may set one.
basis: design
flags: [--validate=strict, --kubernetes-version=1.36]
policies:
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: grouped}, spec: {source: {cel: {validations: [{expression: "object.spec.schedulingGroup.podGroupName == 'all'"}]}}}}
- {apiVersion: portcullis.dev/v1alpha1, kind: Rule, metadata: {name: grouped}, spec: {policy: grouped, match: {kinds: [Pod]}}}
- {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: group}, spec: {source: {cel: {mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/template/spec/schedulingGroup', value: {'podGroupName': 'all'}}]"}}]}}}}
- {apiVersion: portcullis.dev/v1alpha1, kind: Rule, metadata: {name: group}, spec: {policy: group, match: {kinds: [Deployment]}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: till, namespace: shop}, spec: {selector: {matchLabels: {app: till}}, template: {metadata: {labels: {app: till}}, spec: {containers: [{name: till, image: 'registry.example/till:3'}]}}}}
expect: {allowed: true, fields: {/spec/template/spec/schedulingGroup/podGroupName: all}}
