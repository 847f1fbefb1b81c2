# Admitted. The guard sets spec.workload.type to deployments.apps, and creates that WorkloadDefinition.
apiVersion: core.oam.dev/v1beta1
kind: ComponentDefinition
metadata:
  name: worker
  namespace: shop
spec:
  workload:
    definition:
      apiVersion: apps/v1
      kind: Deployment
