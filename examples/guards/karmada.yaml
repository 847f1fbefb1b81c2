# Admitted. The guard fills in the selector's namespace, a permanent id and Karmada's finalizer.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: cart
  namespace: shop
spec:
  resourceSelectors:
    - apiVersion: apps/v1
      kind: Deployment
      name: cart
  placement:
    clusterAffinity:
      clusterNames: [east, west]
---
# Admitted: the first health script for this kind.
apiVersion: config.karmada.io/v1alpha1
kind: ResourceInterpreterCustomization
metadata:
  name: till-health
spec:
  target:
    apiVersion: shop.example/v1
    kind: Till
  customizations:
    healthInterpretation:
      luaScript: |
        function InterpretHealth(till)
          return till.status.open == true
        end
