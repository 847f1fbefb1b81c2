apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: default-resource-quota
spec:
  title: A ResourceQuota in each namespace
  category: Namespaces
  description: >-
    Generates a ResourceQuota. Under a quota on CPU or memory every container has to name them, so use
    `default-limit-range` too.
  parameterSchema:
    type: object
    required: [hard]
    properties:
      name:
        title: Name
        description: The name of the ResourceQuota.
        type: string
        minLength: 1
        default: default
        example: team
      hard:
        title: Limits
        description: The most that the namespace may use of each resource.
        type: object
        minProperties: 1
        additionalProperties:
          x-kubernetes-int-or-string: true
          format: quantity
          pattern: '^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$'
        example: {requests.cpu: "8", requests.memory: 16Gi, pods: "100"}
  match:
    kinds: [Namespace]
    operations: [CREATE]
  implementations:
    cel:
      generations:
      - apiVersion: v1
        kind: ResourceQuota
        expression: "{'metadata': {'name': params.name}, 'spec': {'hard': params.hard}}"
  examples:
  - name: A new namespace
    parameters: &pods {hard: {pods: "100"}}
    object: &shop {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
    generated:
    - apiVersion: v1
      kind: ResourceQuota
      metadata: {name: default, namespace: shop}
      spec: {hard: {pods: "100"}}
  - name: A namespace that has one of that name
    parameters: *pods
    object: *shop
    inventory:
    - {apiVersion: v1, kind: ResourceQuota, metadata: {name: default, namespace: shop}}
