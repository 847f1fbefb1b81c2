apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: shop}, annotations: {example.com/owner: Shop team}, finalizers: [example.com/keep]}
spec: {finalizers: [kubernetes]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: clerk}
automountServiceAccountToken: false
imagePullSecrets: [{name: registry}]
secrets: [{name: till}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: till, labels: {app: till}, finalizers: [orphan]}
data: {colour: blue, till.conf: "a = 1"}
binaryData: {logo.png: AAEC}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: frozen}
immutable: true
data: {colour: blue}
binaryData: {logo.png: AAEC}
---
{apiVersion: v1, kind: Secret, metadata: {name: till}, type: Opaque, immutable: true, data: {pin: MTIz}, stringData: {user: till}}
---
{apiVersion: v1, kind: Secret, metadata: {name: tls}, type: kubernetes.io/tls, stringData: {tls.crt: a, tls.key: b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: registry}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '{"auths": {}}'}}
---
{apiVersion: v1, kind: Secret, metadata: {name: old-registry}, type: kubernetes.io/dockercfg, stringData: {.dockercfg: "{}"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, type: kubernetes.io/basic-auth, stringData: {username: till}}
---
{apiVersion: v1, kind: Secret, metadata: {name: ssh}, type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: a}}
---
apiVersion: v1
kind: Secret
metadata: {name: token, annotations: {kubernetes.io/service-account.name: till}}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: disk}
spec:
  accessModes: [ReadWriteOnce, ReadOnlyMany]
  volumeMode: Block
  storageClassName: fast
  volumeAttributesClassName: gold
  resources: {requests: {storage: 2Gi}, limits: {storage: 4Gi}}
  selector: {matchLabels: {disk: ssd}}
  dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: monday}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: clone}
spec:
  accessModes: [ReadWriteOncePod]
  volumeName: local
  resources: {requests: {storage: 2Gi}}
  dataSourceRef: {kind: PersistentVolumeClaim, name: disk}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 2Gi}
  volumeMode: Filesystem
  storageClassName: fast
  persistentVolumeReclaimPolicy: Delete
  claimRef: {namespace: shop, name: clone}
  local: {path: /mnt/disk}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-1]}]}]}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: csi}
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Ti}
  mountOptions: [noatime]
  volumeAttributesClassName: gold
  csi:
    driver: disks.example
    volumeHandle: disk-1
    controllerPublishSecretRef: {name: disks, namespace: shop}
    controllerExpandSecretRef: {name: disks, namespace: shop}
    nodeStageSecretRef: {name: disks, namespace: shop}
    nodePublishSecretRef: {name: disks, namespace: shop}
    nodeExpandSecretRef: {name: disks, namespace: shop}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: host}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, persistentVolumeReclaimPolicy: Recycle, hostPath: {path: /mnt/a, type: DirectoryOrCreate}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: nfs}
spec: {accessModes: [ReadOnlyMany], capacity: {storage: 1Gi}, nfs: {server: nfs.example, path: /export}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: disks.example/csi
parameters: {type: ssd}
reclaimPolicy: Retain
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a, b]}]}]
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: batch}, value: 1000, preemptionPolicy: Never, description: text}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: all, namespace: kube-public}
spec:
  hard: {pods: "10", requests.cpu: "4", limits.memory: 8Gi, services.nodeports: "2", count/jobs.batch: "5", requests.example.com/gpu: "2", hugepages-2Mi: 1Gi}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: scoped, namespace: kube-public}
spec:
  hard: {pods: "10", cpu: "4"}
  scopes: [NotTerminating, NotBestEffort]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [urgent]}, {scopeName: Terminating, operator: Exists}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds, namespace: kube-public}
spec:
  limits:
    - type: Container
      min: {cpu: 100m, memory: 16Mi}
      defaultRequest: {cpu: 200m, example.com/gpu: "1"}
      default: {cpu: 500m, example.com/gpu: "1"}
      max: {cpu: "2", memory: 1Gi}
      maxLimitRequestRatio: {cpu: "4"}
    - {type: Pod, max: {cpu: "4"}}
    - {type: PersistentVolumeClaim, min: {storage: 1Gi}, max: {storage: 10Gi}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "shop:reader"}
rules: [{apiGroups: [""], resources: [pods, pods/log], resourceNames: [till], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/reader: "true"}}]}
rules: [{nonResourceURLs: [/healthz], verbs: [get]}, {apiGroups: [apps], resources: ["*"], verbs: [watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "shop:reader"}
subjects: [{kind: ServiceAccount, name: till}, {kind: User, name: alice@shop.example, apiGroup: rbac.authorization.k8s.io}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: readers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
subjects: [{kind: ServiceAccount, name: till, namespace: shop}, {kind: Group, name: auditors}]
