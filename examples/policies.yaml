# A starter set: portcullis check -p examples/policies.yaml MANIFESTS, or kubectl apply -f.
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata: {name: privileged-containers}
spec: {template: privileged-containers}
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata: {name: no-privileged-containers}
spec:
  policy: privileged-containers
  newViolationsOnly: true
---
apiVersion: portcullis.dev/v1alpha1
kind: Exception
metadata: {name: node-agent}
spec:
  rules: [{name: no-privileged-containers}]
  match:
    namespaces: [monitoring]
    labelSelector: {matchLabels: {app: node-agent}}
  reason: The agent loads programs into the kernel.
---
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata: {name: trusted-registries}
spec: {template: trusted-registries}
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata: {name: team-registries}
spec:
  policy: trusted-registries
  match:
    namespacePatterns: ["team-.*"]
  parameters:
    registries: [registry.example, docker.io/library]
---
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata: {name: image-tags}
spec: {template: image-tags}
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata: {name: no-latest}
spec:
  policy: image-tags
  action: warn
---
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata: {name: unique-ingress-host}
spec: {template: unique-ingress-host}
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata: {name: one-ingress-a-host}
spec:
  policy: unique-ingress-host
