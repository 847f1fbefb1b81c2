apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: resource-limits
spec:
  title: Resource limits
  category: Resources
  description: >-
    Requires limits on containers and init containers, and caps them. A limit of zero is no limit, and one
    for the whole Pod stands in for a container's. Limits that the namespace's LimitRange adds count, for a
    workload's template too.
  parameterSchema:
    type: object
    properties:
      required:
        title: Required limits
        description: The resources that must have a limit.
        type: array
        items: {type: string, minLength: 1}
        default: [memory]
        example: [cpu, memory]
      maximum:
        title: Highest limits
        description: The highest limit for each resource. A resource that is named here must have a limit.
        type: object
        additionalProperties:
          x-kubernetes-int-or-string: true
          format: quantity
          pattern: '^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$'
        default: {}
        example: {cpu: "2", memory: 4Gi}
  match:
    kinds: [Pod]
  implementations:
    cel:
      variables:
      - name: wanted
        expression: params.required + params.maximum.filter(name, !(name in params.required))
      - name: limits
        expression: >-
          variables.wanted.transformMapEntry(i, name, {name: [
            quantity(string(item.?resources.?limits[?name].orValue('0'))),
            quantity(string(object.spec.?resources.?limits[?name].orValue('0')))
          ].filter(limit, limit.isGreaterThan(quantity('0')))})
      - name: unlimited
        expression: variables.wanted.filter(name, size(variables.limits[name]) == 0)
      - name: excessive
        expression: >-
          params.maximum.filter(name, size(variables.limits[name]) > 0
            && variables.limits[name][0].isGreaterThan(quantity(string(params.maximum[name]))))
      validations:
      - forEach: &containers [object.spec.initContainers, object.spec.containers]
        expression: size(variables.unlimited) == 0
        field: resources.limits
        messageExpression: >-
          'container "%s" has no limit on %s; set one above zero'.format([item.name, variables.unlimited.join(' or ')])
      - forEach: *containers
        expression: size(variables.excessive) == 0
        fieldExpression: "'resources.limits[' + variables.excessive[0] + ']'"
        messageExpression: >-
          'container "%s" may use too much; lower %s'.format([item.name, variables.excessive.map(name,
            '%s from %s to at most %s'.format([
              name,
              string(item.?resources.?limits[?name].orValue("the Pod's limit")),
              string(params.maximum[name])])).join(' and ')])
  examples:
  - name: Limits at the maximum, in other units
    parameters: &caps
      maximum: {cpu: 2, memory: 1Gi}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web, resources: {limits: {cpu: 2000m, memory: 1024Mi}}}]
  - name: A limit for the whole Pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {limits: {memory: 1Gi}}
        containers: [{name: web, image: web}]
  - name: No limit, and a limit of zero
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        initContainers: [{name: setup, image: setup}]
        containers: [{name: web, image: web, resources: {limits: {memory: "0"}}}]
    violations: ["spec.initContainers[0].resources.limits", "spec.containers[0].resources.limits"]
  - name: A resize to above the maximum
    parameters: *caps
    operation: UPDATE
    subresource: resize
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web, resources: {limits: {cpu: 500m, memory: 1G}}}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web, resources: {limits: {cpu: 500m, memory: 1.1G}}}]
    violations: ["spec.containers[0].resources.limits.memory"]
