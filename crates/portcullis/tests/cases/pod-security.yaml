# Pod Security under --new-violations-only.
---
name: pod-security-spares-an-old-host-path
why: A workload that broke the standard before may get a new image.
basis: design
operation: UPDATE
flags: [--pod-security=baseline, --new-violations-only]
oldObject: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:1'}], volumes: [{name: logs, hostPath: {path: /var/log}}]}}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:2'}], volumes: [{name: logs, hostPath: {path: /var/log}}]}}}}
expect: {allowed: true, warns: true}
---
name: pod-security-refuses-another-host-path
why: The same volume on another path is a new violation.
basis: design
operation: UPDATE
flags: [--pod-security=baseline, --new-violations-only]
oldObject: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:1'}], volumes: [{name: logs, hostPath: {path: /var/log}}]}}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:1'}], volumes: [{name: logs, hostPath: {path: /}}]}}}}
expect: {allowed: false, violations: 1, mentions: ['mounts "/" of the node']}
