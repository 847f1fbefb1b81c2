apiVersion: v1
kind: Pod
metadata:
  name: containers
  labels: {app: till, example.com/tier: web}
  annotations:
    note: any text
    controller.kubernetes.io/pod-deletion-cost: "10"
    container.apparmor.security.beta.kubernetes.io/proxy: localhost/proxy
  finalizers: [example.com/keep]
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: till, uid: 0b1e, controller: true, blockOwnerDeletion: true}
    - {apiVersion: v1, kind: ConfigMap, name: till, uid: 0b1f, controller: false}
spec:
  restartPolicy: OnFailure
  terminationGracePeriodSeconds: 40
  activeDeadlineSeconds: 600
  serviceAccountName: till
  imagePullSecrets: [{name: registry}]
  resourceClaims: [{name: gpu, resourceClaimName: gpu}, {name: nic, resourceClaimTemplateName: nic}]
  volumes:
    - {name: cache, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    - {name: disk, persistentVolumeClaim: {claimName: disk, readOnly: true}}
  initContainers:
    - {name: setup, image: "setup:1", command: [sh, -c, "true"], ports: [{containerPort: 80, hostPort: 8080}]}
    - name: proxy
      image: proxy:1
      restartPolicy: Always
      startupProbe: {tcpSocket: {port: 15000}}
      lifecycle: {preStop: {exec: {command: [drain]}}}
      resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]
  containers:
    - name: till
      image: registry.example/till:3
      imagePullPolicy: IfNotPresent
      args: [--verbose]
      workingDir: /srv
      terminationMessagePath: /tmp/end
      terminationMessagePolicy: FallbackToLogsOnError
      ports:
        - {name: http, containerPort: 80, hostPort: 8080, hostIP: 10.0.0.1, protocol: TCP}
        - {name: dns, containerPort: 53, hostPort: 53, protocol: UDP}
      env:
        - {name: PLAIN, value: text}
        - {name: NODE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
        - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
        - {name: NOTE, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['Example.com/note']"}}}
        - {name: CPU, valueFrom: {resourceFieldRef: {containerName: till, resource: limits.cpu, divisor: 1m}}}
        - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: requests.memory, divisor: 1Mi}}}
        - {name: COLOUR, valueFrom: {configMapKeyRef: {name: till, key: colour, optional: true}}}
        - {name: PIN, valueFrom: {secretKeyRef: {name: till, key: pin.txt}}}
      envFrom: [{prefix: TILL_, configMapRef: {name: till}}, {secretRef: {name: till, optional: true}}]
      resources:
        requests: {cpu: 100m, memory: 64Mi, ephemeral-storage: 1Gi, example.com/gpu: "1", hugepages-2Mi: 4Mi}
        limits: {cpu: "1", memory: 128Mi, example.com/gpu: "1", hugepages-2Mi: 4Mi}
        claims: [{name: gpu, request: first}, {name: nic}]
      resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: memory, restartPolicy: RestartContainer}]
      volumeMounts:
        - {name: cache, mountPath: /cache, subPath: till/a, mountPropagation: HostToContainer}
        - {name: cache, mountPath: /logs, subPathExpr: $(NODE), readOnly: true, recursiveReadOnly: Enabled}
      volumeDevices: [{name: disk, devicePath: /dev/xvda}]
      livenessProbe:
        httpGet: {path: /live, port: http, scheme: HTTPS, host: localhost, httpHeaders: [{name: X-Probe, value: live}]}
        initialDelaySeconds: 5
        periodSeconds: 5
        timeoutSeconds: 2
        successThreshold: 1
        failureThreshold: 4
        terminationGracePeriodSeconds: 5
      readinessProbe: {grpc: {port: 9000, service: till}, successThreshold: 2}
      startupProbe: {exec: {command: [ready]}}
      lifecycle: {postStart: {httpGet: {port: 80}}, preStop: {sleep: {seconds: 10}}}
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        runAsNonRoot: true
        privileged: false
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        procMount: Default
        capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
        seccompProfile: {type: Localhost, localhostProfile: profiles/till.json}
        appArmorProfile: {type: Localhost, localhostProfile: till}
    - name: agent
      image: agent:1
      ports: [{name: http, containerPort: 81, hostPort: 8081}]
      volumeMounts: [{name: cache, mountPath: /cache, mountPropagation: Bidirectional}]
      securityContext: {privileged: true, capabilities: {add: [CAP_SYS_ADMIN]}}
---
apiVersion: v1
kind: Pod
metadata: {name: scheduling, labels: {app: till, track: stable}}
spec:
  containers: [{name: till, image: "till:3"}]
  hostname: till
  subdomain: tills
  setHostnameAsFQDN: true
  schedulerName: packer
  priorityClassName: urgent
  preemptionPolicy: Never
  runtimeClassName: sandbox
  overhead: {cpu: 10m, memory: 16Mi}
  shareProcessNamespace: true
  os: {name: linux}
  nodeSelector: {kubernetes.io/arch: amd64}
  schedulingGates: [{name: example.com/quota}, {name: review}]
  readinessGates: [{conditionType: example.com/registered}]
  dnsPolicy: None
  dnsConfig: {nameservers: [10.0.0.10, "fd00::a", 10.0.0.11], searches: [shop.example, _tcp.shop.example.], options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 10.0.0.2, hostnames: [db.shop.example]}]
  securityContext:
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 2000
    fsGroupChangePolicy: OnRootMismatch
    supplementalGroups: [3000]
    supplementalGroupsPolicy: Strict
    seLinuxChangePolicy: Recursive
    seLinuxOptions: {level: "s0:c1"}
    sysctls: [{name: net.core.somaxconn, value: "1024"}, {name: kernel/shm_rmid_forced, value: "1"}]
    seccompProfile: {type: RuntimeDefault}
    appArmorProfile: {type: Unconfined}
  tolerations:
    - {key: example.com/spot, operator: Equal, value: "yes", effect: NoSchedule}
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
    - {operator: Exists, effect: PreferNoSchedule}
  topologySpreadConstraints:
    - maxSkew: 1
      minDomains: 2
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      nodeAffinityPolicy: Honor
      nodeTaintsPolicy: Ignore
      labelSelector: {matchLabels: {app: till}}
      matchLabelKeys: [track]
    - {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: disk, operator: In, values: [ssd]}, {key: cores, operator: Gt, values: ["4"]}, {key: spot, operator: DoesNotExist}]
            matchFields: [{key: metadata.name, operator: NotIn, values: [node-1]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 10, preference: {matchExpressions: [{key: zone, operator: NotIn, values: [a, b]}]}}
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector: {matchExpressions: [{key: app, operator: In, values: [cache]}]}
          namespaces: [shop]
          namespaceSelector: {matchLabels: {team: shop}}
          matchLabelKeys: [track]
          mismatchLabelKeys: [tenant]
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 100, podAffinityTerm: {topologyKey: zone, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}}
---
apiVersion: v1
kind: Pod
metadata: {name: volumes}
spec:
  nodeName: node-1
  serviceAccountName: till
  containers: [{name: till, image: "till:3", volumeMounts: [{name: settings, mountPath: /etc/till}]}]
  volumes:
    - {name: settings, configMap: {name: till, defaultMode: 420, items: [{key: a, path: a/b.conf, mode: 256}]}}
    - {name: keys, secret: {secretName: till, defaultMode: 256, optional: true, items: [{key: a, path: a}]}}
    - {name: host, hostPath: {path: /var/log, type: Directory}}
    - name: facts
      downwardAPI:
        defaultMode: 420
        items:
          - {path: labels, fieldRef: {fieldPath: metadata.labels}, mode: 256}
          - {path: cpu, resourceFieldRef: {containerName: till, resource: requests.cpu, divisor: "1"}}
    - name: all
      projected:
        defaultMode: 420
        sources:
          - serviceAccountToken: {path: token, audience: vault, expirationSeconds: 600}
          - configMap: {name: till, items: [{key: a, path: a}]}
          - secret: {name: till, items: [{key: b, path: b}]}
          - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          metadata: {labels: {app: till}, annotations: {note: text}}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    - {name: csi, csi: {driver: disks.example, fsType: ext4, volumeAttributes: {a: b}, nodePublishSecretRef: {name: disks}}}
    - {name: nfs, nfs: {server: nfs.example, path: /export}}
    - {name: iscsi, iscsi: {targetPortal: "10.0.0.3:3260", iqn: "iqn.2001-04.com.example:disk", lun: 1, initiatorName: "iqn.2001-04.com.example:me", chapAuthSession: true, secretRef: {name: chap}}}
    - {name: fc, fc: {targetWWNs: ["500a0982991b8dc5"], lun: 2}}
    - {name: git, gitRepo: {repository: "https://git.example/a", directory: a}}
    - {name: gce, gcePersistentDisk: {pdName: a, partition: 1}}
    - {name: aws, awsElasticBlockStore: {volumeID: a, partition: 1}}
    - {name: azure, azureDisk: {diskName: a, diskURI: "https://disks.example/a.vhd", cachingMode: None, kind: Shared}}
    - {name: share, azureFile: {secretName: a, shareName: a}}
    - {name: ceph, cephfs: {monitors: ["10.0.0.4:6789"]}}
    - {name: rbd, rbd: {monitors: ["10.0.0.4:6789"], image: a}}
    - {name: cinder, cinder: {volumeID: a, secretRef: {name: a}}}
    - {name: flex, flexVolume: {driver: example/a, options: {size: big}}}
    - {name: flocker, flocker: {datasetName: a}}
    - {name: gluster, glusterfs: {endpoints: a, path: a}}
    - {name: photon, photonPersistentDisk: {pdID: a}}
    - {name: portworx, portworxVolume: {volumeID: a}}
    - {name: quobyte, quobyte: {registry: "quobyte.example:7861", volume: a, tenant: a}}
    - {name: scaleio, scaleIO: {gateway: a, system: a, volumeName: a, secretRef: {name: a}}}
    - {name: storageos, storageos: {volumeName: a, volumeNamespace: a, secretRef: {name: a}}}
    - {name: vsphere, vsphereVolume: {volumePath: a}}
---
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  os: {name: windows}
  hostNetwork: true
  dnsPolicy: ClusterFirstWithHostNet
  securityContext: {windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM', gmsaCredentialSpecName: till}}
  containers:
    - name: till
      image: till:3
      ports: [{containerPort: 80, hostPort: 80}]
      securityContext: {windowsOptions: {hostProcess: true, runAsUserName: till, gmsaCredentialSpec: "{}"}}
---
apiVersion: v1
kind: Pod
metadata:
  name: isolated
  annotations: {seccomp.security.alpha.kubernetes.io/pod: runtime/default}
spec:
  hostUsers: false
  hostPID: false
  hostIPC: false
  restartPolicy: Never
  resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {cpu: "2", memory: 1Gi}}
  containers:
    - {name: till, image: "till:3", securityContext: {procMount: Unmasked}, resources: {requests: {cpu: 200m}, limits: {cpu: "1", memory: 128Mi}}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: till, generateName: till-}
template:
  metadata: {labels: {app: till}, annotations: {note: text}}
  spec: {hostPID: true, hostIPC: true, containers: [{name: till, image: "till:3"}]}
