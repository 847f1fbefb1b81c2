# For `portcullis check -p`, `portcullis serve -p` or `kubectl apply -f`.
# A Policy is logic, and a Rule puts it to work. The console of `portcullis serve` lists the templates.
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata:
  name: trusted-registries
spec:
  template: trusted-registries
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata:
  name: our-registries
spec:
  policy: trusted-registries
  action: deny # or warn, or audit
  parameters:
    registries: [registry.example]
---
apiVersion: portcullis.dev/v1alpha1
kind: Policy
metadata:
  name: two-replicas
spec:
  match:
    kinds: [Deployment]
  source:
    cel:
      validations:
      - expression: object.spec.replicas >= 2
        field: spec.replicas
        message: run at least two replicas
---
apiVersion: portcullis.dev/v1alpha1
kind: Rule
metadata:
  name: teams-run-two-replicas
spec:
  policy: two-replicas
  action: warn
  match:
    namespacePatterns: ["team-.*"]
