apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: host-ports
spec:
  title: Host ports
  category: Pod security
  description: >-
    Denies containers that bind a port of the node, except the listed ones. On the node's network every
    declared port is one; such a Pod can also bind ports that it does not declare, which `host-namespaces`
    prevents.
  controls:
  - {standard: CIS Kubernetes 1.12, id: 5.2.12, title: No ports of the node, parameters: {allowed: []}}
  - {standard: Pod Security Standards, id: Host Ports, parameters: {allowed: []}}
  parameterSchema:
    type: object
    properties:
      allowed:
        title: Allowed ports
        description: The ports of the node that may be bound.
        type: array
        items: {type: integer, minimum: 1, maximum: 65535}
        default: []
        example: [9100]
  match:
    kinds: [Pod]
  implementations:
    cel:
      variables:
      - name: field
        expression: "object.spec.?hostNetwork.orValue(false) == true ? 'containerPort' : 'hostPort'"
      - name: port
        expression: item[?variables.field].orValue(0)
      validations:
      - forEach: [containers.ports]
        expression: variables.port == 0 || variables.port in params.allowed
        fieldExpression: variables.field
        messageExpression: "'port %d of the node must not be bound; reach the Pod through a Service'.format([variables.port])"
  examples:
  - name: A port of the Pod, and an allowed one of the node
    parameters: {allowed: [9100]}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web, ports: [{containerPort: 80}, {containerPort: 9100, hostPort: 9100}]}]
  - name: A port of the node
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web, ports: [{containerPort: 80}, {containerPort: 443, hostPort: 443}]}]
    violations: ["spec.containers[0].ports[1].hostPort"]
  - name: A port on the node's network
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        hostNetwork: true
        containers: [{name: web, image: web, ports: [{containerPort: 80}]}]
    violations: ["spec.containers[0].ports[0].containerPort"]
