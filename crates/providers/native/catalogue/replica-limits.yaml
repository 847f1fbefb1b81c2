apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: replica-limits
spec:
  title: Replica limits
  category: Resources
  description: >-
    Keeps the number of replicas in a range, also through `kubectl scale` and autoscalers. The minimum does
    not apply to ReplicaSets, which a Deployment scales to zero in every rollout.
  parameterSchema:
    type: object
    required: [maximum]
    x-kubernetes-validations:
    - rule: self.minimum <= self.maximum
      fieldPath: .minimum
      message: must not be above the maximum, or no number of replicas would be allowed
    properties:
      minimum:
        title: Fewest replicas
        description: The lowest number allowed.
        type: integer
        minimum: 0
        default: 0
        example: 2
      maximum:
        title: Most replicas
        description: The highest number allowed.
        type: integer
        minimum: 0
        example: 20
  match:
    kinds: [Deployment, StatefulSet, ReplicaSet, ReplicationController]
    subresources: ["", scale]
  implementations:
    cel:
      variables:
      # A Scale leaves zero out, and a workload defaults to one.
      - name: replicas
        expression: "object.?spec.?replicas.orValue(request.kind.kind == 'Scale' ? 0 : 1)"
      validations:
      - expression: variables.replicas <= params.maximum
        field: spec.replicas
        messageExpression: "'%d is too many replicas; ask for at most %d'.format([variables.replicas, params.maximum])"
      - expression: variables.replicas >= params.minimum || request.resource.resource == 'replicasets'
        field: spec.replicas
        messageExpression: "'%d is too few replicas; ask for at least %d'.format([variables.replicas, params.minimum])"
  examples:
  - name: In the range
    parameters: &range {minimum: 2, maximum: 20}
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 20}
  - name: The ReplicaSet of an earlier version
    parameters: *range
    object:
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: web-1}
      spec: {replicas: 0}
  - name: Too many
    parameters: *range
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 21}
    violations: [spec.replicas]
  - name: Scaling to zero
    parameters: {minimum: 1, maximum: 20}
    operation: UPDATE
    subresource: scale
    parentKind: Deployment
    oldObject:
      apiVersion: autoscaling/v1
      kind: Scale
      metadata: {name: web}
      spec: {replicas: 3}
    object:
      apiVersion: autoscaling/v1
      kind: Scale
      metadata: {name: web}
      spec: {}
    violations: [spec.replicas]
