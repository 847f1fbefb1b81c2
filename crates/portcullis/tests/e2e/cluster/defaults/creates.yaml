# Valid objects, for dry runs.
apiVersion: v1
kind: Pod
metadata: {name: a, uid: mine, deletionTimestamp: '2030-01-01T00:00:00Z', generation: 7}
spec: {containers: [{name: app, image: 'web:1'}]}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  hostNetwork: true
  hostPID: false
  priorityClassName: system-node-critical
  tolerations: [{operator: Exists}]
  volumes: [{name: a}, {name: b, secret: {secretName: b}}, {name: c, hostPath: {path: /}}]
  initContainers: [{name: init, image: web, resources: {limits: {cpu: 0.5, memory: 1024Mi}}}]
  containers:
  - name: app
    image: web:latest
    ports: [{containerPort: 80}]
    resources: {limits: {cpu: 1000m, memory: 1e9}}
    securityContext: {privileged: false, runAsUser: 0}
    readinessProbe: {httpGet: {port: 80}}
    livenessProbe: {grpc: {port: 80}}
    env: [{name: A, value: ''}, {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]
    volumeMounts: [{name: a, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]
---
apiVersion: v1
kind: Pod
metadata: {name: a, labels: {app: a, tier: b}, annotations: {container.apparmor.security.beta.kubernetes.io/app: localhost/mine}}
spec:
  automountServiceAccountToken: false
  serviceAccount: default
  schedulingGates: [{name: wait}]
  tolerations: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}, {key: node.kubernetes.io/unreachable}]
  containers: [{name: app, image: web, resources: {requests: {cpu: 100u}}}, {name: b, image: web}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: zone, labelSelector: {}, matchLabelKeys: [app, none], mismatchLabelKeys: [tier]}
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [app]}
---
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  resources: {limits: {cpu: 2, memory: 1Gi}}
  initContainers:
  - {name: side, image: web, restartPolicy: Always, resources: {requests: {cpu: 200m}}}
  - {name: init, image: web, resources: {requests: {cpu: 700m}}}
  containers: [{name: app, image: web, resources: {limits: {cpu: 500m}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: a}
spec: {resources: {limits: {cpu: 1, memory: 1Gi}}, containers: [{name: app, image: 'web:1'}]}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: a}
template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: 'web:1'}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: a}
spec:
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: 'web:1'}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: 'web:1'}]}}
status: {replicas: 3}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec:
  replicas: 0
  paused: false
  strategy: {type: Recreate}
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: 'web:1'}]}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: a}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: 'web:1'}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: a}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: 'web:1'}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: a}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: 'web:1'}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: a}
revision: 1
data: {a: ''}
---
apiVersion: batch/v1
kind: Job
metadata: {name: a}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: 'web:1'}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: a}
spec:
  parallelism: 2
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: app, image: 'web:1'}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: a, labels: {own: a}}
spec:
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: app, image: 'web:1'}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: a}
spec:
  manualSelector: true
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: app, image: 'web:1'}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: a}
spec:
  schedule: '@daily'
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: 'web:1'}]}}}}
---
apiVersion: v1
kind: Service
metadata: {name: a}
spec: {ports: [{port: 80}], selector: {app: a}}
---
apiVersion: v1
kind: Service
metadata: {name: a}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP, ports: [{port: 80, targetPort: http}]}
---
apiVersion: v1
kind: Service
metadata: {name: a}
spec: {type: ExternalName, externalName: a.example}
---
apiVersion: v1
kind: Service
metadata: {name: a}
spec: {clusterIP: None}
---
apiVersion: v1
kind: Service
metadata: {name: a}
spec: {clusterIP: None, selector: {app: a}}
---
apiVersion: v1
kind: Secret
metadata: {name: a}
data: {a: YQ==, b: Yg==}
stringData: {b: é, c: ''}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a, labels: {}, creationTimestamp: null}
data: {a: '', b: null}
binaryData: {}
immutable: false
---
apiVersion: v1
kind: Namespace
metadata: {name: a, labels: {kubernetes.io/metadata.name: other}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: a}
secrets: [{name: a, namespace: b}]
---
apiVersion: v1
kind: Node
metadata: {name: a}
spec: {podCIDR: 10.0.0.0/24}
status: {capacity: {cpu: 2000m}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: a}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1.5Gi}, hostPath: {path: /a}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: a}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}, dataSource: {kind: PersistentVolumeClaim, name: b}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: a}
spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: a}
spec: {hard: {pods: 1000, requests.cpu: 0.5}}
---
apiVersion: v1
kind: Endpoints
metadata: {name: a}
subsets: [{addresses: [{ip: 10.0.0.1}], ports: [{port: 80}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: a}
addressType: IPv4
endpoints: [{addresses: [10.0.0.1]}]
ports: [{port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a}
spec: {rules: [{host: a.example, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: a}
spec: {controller: a.example/b, parameters: {kind: A, name: a}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: a}
spec: {ingress: [], egress: [{ports: [{port: 53}]}]}
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: a}
spec: {cidrs: [10.97.0.0/24]}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: a}
spec: {maxReplicas: 3, targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: a}
spec: {maxReplicas: 3, behavior: {scaleDown: {selectPolicy: Min}}, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: a}
spec: {minAvailable: 0, selector: {}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: a}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: a}
rules: [{apiGroups: [''], resources: [pods], verbs: [get], resourceNames: []}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: a}
roleRef: {kind: Role, name: a}
subjects: [{kind: User, name: a}, {kind: ServiceAccount, name: a, apiGroup: ''}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: a}
roleRef: {kind: ClusterRole, name: a}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: a}
provisioner: a.example/b
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: a}
spec: {}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: a}
driverName: a
parameters: {a: b}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: a}
globalDefault: false
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: a}
handler: a
overhead: {podFixed: {cpu: 0.1}}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: a}
spec: {renewTime: '2030-01-01T00:00:00.000001+01:00'}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: a}
spec: {}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: a}
spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a}}]}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: a}
spec: {priorityLevelConfiguration: {name: a}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: a}
spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: a}
webhooks:
- {name: a.farm.example, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: a}},
   rules: [{apiGroups: [farm.example], apiVersions: [v1], operations: [CREATE], resources: [geese]}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: a}
webhooks:
- {name: a.farm.example, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: a}},
   rules: [{apiGroups: [farm.example], apiVersions: [v1], operations: [CREATE], resources: [geese]}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: a}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  validations: [{expression: 'true'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: a}
spec: {policyName: a, validationActions: [Deny], matchResources: {}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: a}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  reinvocationPolicy: Never
  mutations: [{patchType: JSONPatch, jsonPatch: {expression: '[JSONPatch{op: "remove", path: "/a"}]'}}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: a}
spec: {policyName: a, matchResources: {}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: geese.farm.example}
spec:
  group: farm.example
  scope: Cluster
  names: {kind: Goose, plural: geese}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {a: {type: array, items: {type: integer, nullable: false, minimum: 0}}}}}
