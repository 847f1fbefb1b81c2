# `both` with `first` is applied, somebody else makes the edits in `meanwhile`, and then `both` with
# `next` is applied.
both:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: lists}
  spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}}}
first:
  metadata: {annotations: {old: a}, finalizers: [a.example/one, a.example/two]}
  spec:
    replicas: 3
    template:
      spec:
        volumes: [{name: data}]
        tolerations: [{key: a}]
        containers:
        - {name: app, image: 'web:1', args: [a, b], env: [{name: A, value: a}, {name: B, value: b}], ports: [{containerPort: 80}]}
        - {name: gone, image: web}
        - {name: log, image: log, resources: {limits: {cpu: 1}}}
meanwhile:
- {op: add, path: /spec/template/spec/containers/0, value: {name: proxy, image: proxy}}
- {op: add, path: /spec/template/spec/containers/-, value: {name: last, image: last}}
- {op: add, path: /spec/template/spec/containers/1/env/1, value: {name: INJECTED}}
- {op: add, path: /spec/template/spec/tolerations/-, value: {key: b}}
- {op: add, path: /metadata/finalizers/0, value: a.example/other}
- {op: add, path: /metadata/annotations/theirs, value: a}
next:
  metadata: {finalizers: [a.example/three, a.example/two]}
  spec:
    strategy: {type: Recreate}
    template:
      spec:
        volumes: [{name: data, configMap: {name: a}}]
        tolerations: [{key: c}]
        containers:
        - {name: new, image: new}
        - {name: log, image: 'log:2'}
        - {name: app, image: web, args: [c], env: [{name: B}, {name: C, value: c}], ports: [{containerPort: 80, name: http}]}
---
both: {apiVersion: v1, kind: Service, metadata: {name: narrowed}}
first: {spec: {type: LoadBalancer, ports: [{name: a, port: 80}]}}
next: {spec: {ports: [{name: b, port: 81}, {name: a, port: 80}]}}
---
both: {apiVersion: v1, kind: Service, metadata: {name: external}}
first: {spec: {ports: [{port: 80}]}}
next: {spec: {type: ExternalName, externalName: a.example}}
---
both: {apiVersion: v1, kind: Service, metadata: {name: kept}, spec: {type: NodePort}}
first: {spec: {ports: [{name: a, port: 80}]}}
next: {spec: {ports: [{name: a, port: 81}]}}
---
both: {apiVersion: v1, kind: Secret, metadata: {name: a}}
first: {stringData: {a: a, b: b}}
next: {stringData: {b: c}}
---
both: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}}
first: {spec: {selector: {matchLabels: {a: a}}}}
meanwhile: [{op: add, path: /spec/selector/matchLabels/theirs, value: a}]
next: {spec: {selector: {matchLabels: {b: b}}}}
---
both: {apiVersion: v1, kind: Pod, metadata: {name: a}}
first: {spec: {containers: [{name: app, image: 'web:1'}]}}
next: {spec: {containers: [{name: app, image: 'web:2'}]}}
---
both:
  apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: a}
  spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}}}
first: {spec: {template: {spec: {containers: [{name: app, image: 'web:1'}]}}}}
next: {spec: {template: {spec: {containers: [{name: app, image: 'web:2'}]}}}}
---
both: {apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
first: {}
next: {metadata: {annotations: {a: b}}}
---
both: {apiVersion: v1, kind: Namespace, metadata: {name: a}}
first: {metadata: {labels: {a: b}}}
next: {}
---
both: {apiVersion: v1, kind: PodTemplate, metadata: {name: order}}
first: {template: {spec: {containers: [{name: a, image: a, env: [{name: A}, {name: B}]}, {name: b, image: b, env: [{name: A}, {name: B}]}]}}}
meanwhile:
- {op: add, path: /template/spec/containers/0/env/0, value: {name: X}}
- {op: add, path: /template/spec/containers/0/env/-, value: {name: Z}}
- {op: add, path: /template/spec/containers/1/env/1, value: {name: X}}
next:
  template:
    spec:
      containers:
      - {name: a, image: a, env: [{name: C}, {name: A}, {name: D}, {name: B}, {name: E}]}
      - {name: b, image: b, env: [{name: B}, {name: C}, {name: D}]}
