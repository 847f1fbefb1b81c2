apiVersion: apps/v1
kind: Deployment
metadata: {name: till, labels: {app: till}}
spec:
  replicas: 3
  minReadySeconds: 5
  progressDeadlineSeconds: 300
  revisionHistoryLimit: 2
  paused: false
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector: {matchLabels: {app: till}, matchExpressions: [{key: tier, operator: NotIn, values: [db]}]}
  template:
    metadata: {labels: {app: till, tier: web}, annotations: {note: text}}
    spec:
      restartPolicy: Always
      hostNetwork: true
      terminationGracePeriodSeconds: 10
      volumes: [{name: cache, emptyDir: {}}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: zone, labelSelector: {matchLabels: {app: till}}, matchLabelKeys: [tier]}
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: till}}, matchLabelKeys: [tier]}
      containers:
        - name: till
          image: till:3
          ports: [{name: http, containerPort: 80}]
          resources: {requests: {cpu: 100m}, limits: {memory: 64Mi, example.com/gpu: "1"}}
          volumeMounts: [{name: cache, mountPath: /cache}]
          readinessProbe: {httpGet: {port: http}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: till}
spec:
  replicas: 2
  minReadySeconds: 1
  selector: {matchExpressions: [{key: app, operator: In, values: [till]}, {key: old, operator: DoesNotExist}]}
  template: {metadata: {labels: {app: till}}, spec: {containers: [{name: till, image: "till:3"}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: till}
spec:
  replicas: 2
  minReadySeconds: 1
  selector: {app: till}
  template: {metadata: {labels: {app: till}}, spec: {containers: [{name: till, image: "till:3"}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  minReadySeconds: 1
  revisionHistoryLimit: 3
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}}
  selector: {matchLabels: {app: agent}}
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: "agent:1"}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  serviceName: db
  minReadySeconds: 1
  revisionHistoryLimit: 3
  podManagementPolicy: Parallel
  ordinals: {start: 1}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}, annotations: {note: text}}
    spec:
      hostname: db
      subdomain: db
      volumes: [{name: run, emptyDir: {}}]
      containers: [{name: db, image: "db:1", ports: [{name: sql, containerPort: 5432}], volumeMounts: [{name: data, mountPath: /data}, {name: run, mountPath: /run}]}]
  volumeClaimTemplates:
    - metadata: {name: data, labels: {app: db}}
      spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: sweep}
spec:
  parallelism: 2
  completions: 5
  completionMode: Indexed
  backoffLimit: 10
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 60
  podReplacementPolicy: Failed
  managedBy: example.com/queue
  suspend: true
  successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 2}, {succeededCount: 4}]}
  podFailurePolicy:
    rules:
      - {action: FailIndex, onExitCodes: {containerName: sweep, operator: In, values: [1, 42]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
  template:
    metadata: {labels: {app: sweep}, annotations: {note: text}}
    spec:
      restartPolicy: Never
      nodeSelector: {disk: ssd}
      tolerations: [{key: spot, operator: Exists}]
      containers: [{name: sweep, image: "sweep:1"}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: manual}
spec:
  manualSelector: true
  selector: {matchLabels: {app: manual}}
  template:
    metadata: {labels: {app: manual}}
    spec: {restartPolicy: OnFailure, activeDeadlineSeconds: 60, containers: [{name: sweep, image: "sweep:1"}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: sweep}
spec:
  schedule: "*/5 1-3,22 * JAN-jun mon"
  timeZone: Europe/Paris
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 60
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 2
  suspend: false
  jobTemplate:
    metadata: {labels: {app: sweep}}
    spec:
      backoffLimit: 2
      parallelism: 1
      template: {metadata: {labels: {app: sweep}}, spec: {restartPolicy: OnFailure, containers: [{name: sweep, image: "sweep:1"}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: hourly}
spec:
  schedule: "@every 1h30m"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: sweep, image: "sweep:1"}]}}}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: simple}
spec: {minReplicas: 2, maxReplicas: 5, targetCPUUtilizationPercentage: 70, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: till}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: till}
spec:
  minReplicas: 2
  maxReplicas: 10
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: till}
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
    - {type: ContainerResource, containerResource: {name: memory, container: till, target: {type: AverageValue, averageValue: 1Gi}}}
    - {type: Pods, pods: {metric: {name: requests, selector: {matchLabels: {verb: GET}}}, target: {type: AverageValue, averageValue: "10"}}}
    - {type: Object, object: {describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: till}, metric: {name: hits}, target: {type: Value, value: 2k}}}
    - {type: External, external: {metric: {name: queue}, target: {type: Value, value: "30"}}}
  behavior:
    scaleUp: {stabilizationWindowSeconds: 60, selectPolicy: Max, policies: [{type: Pods, value: 4, periodSeconds: 60}]}
    scaleDown: {selectPolicy: Disabled, policies: [{type: Percent, value: 10, periodSeconds: 600}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: till}
spec: {minAvailable: 50%, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {app: till}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: db}
spec: {maxUnavailable: 1, selector: {matchExpressions: [{key: app, operator: In, values: [db]}]}}
