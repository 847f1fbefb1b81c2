apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: default-limit-range
spec:
  title: A LimitRange in each namespace
  category: Namespaces
  description: Generates a LimitRange, from which containers get the requests and limits that they do not name.
  parameterSchema:
    type: object
    properties:
      name:
        title: Name
        description: The name of the LimitRange.
        type: string
        minLength: 1
        default: default
        example: containers
      requests:
        title: Default requests
        description: What a container requests unless it says.
        <<: &quantities
          type: object
          additionalProperties:
            x-kubernetes-int-or-string: true
            format: quantity
            pattern: '^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$'
        default: {cpu: 100m, memory: 128Mi}
        example: {cpu: 50m, memory: 64Mi}
      limits:
        title: Default limits
        description: A container's limits unless it says. A Pod that requests more, and names no limit, is refused.
        <<: *quantities
        default: {}
        example: {memory: 512Mi}
      maximum:
        title: Highest limits
        description: The highest limit that a container may have. Without a default limit, it is that too.
        <<: *quantities
        default: {}
        example: {memory: 4Gi}
  match:
    kinds: [Namespace]
    operations: [CREATE]
  implementations:
    cel:
      generations:
      - apiVersion: v1
        kind: LimitRange
        expression: >-
          {'metadata': {'name': params.name},
           'spec': {'limits': [{
             'type': 'Container',
             ?'defaultRequest': optional.ofNonZeroValue(params.requests),
             ?'default': optional.ofNonZeroValue(params.limits),
             ?'max': optional.ofNonZeroValue(params.maximum)}]}}
  examples:
  - name: A new namespace
    parameters: {limits: {memory: 512Mi}}
    object: &shop {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
    generated:
    - apiVersion: v1
      kind: LimitRange
      metadata: {name: default, namespace: shop}
      spec:
        limits: [{type: Container, defaultRequest: {cpu: 100m, memory: 128Mi}, default: {memory: 512Mi}}]
  - name: A namespace that has one of that name
    object: *shop
    inventory:
    - {apiVersion: v1, kind: LimitRange, metadata: {name: default, namespace: shop}, spec: {limits: []}}
