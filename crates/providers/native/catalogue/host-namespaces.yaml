apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: host-namespaces
spec:
  title: No host namespaces
  category: Pod security
  description: Denies Pods that share the node's network, processes or IPC.
  controls:
  - {standard: CIS Kubernetes 1.12, id: 5.2.3, title: No use of the node's processes, parameters: {forbidden: [hostPID]}}
  - {standard: CIS Kubernetes 1.12, id: 5.2.4, title: No use of the node's IPC, parameters: {forbidden: [hostIPC]}}
  - {standard: CIS Kubernetes 1.12, id: 5.2.5, title: No use of the node's network, parameters: {forbidden: [hostNetwork]}}
  - {standard: NSA/CISA 1.0, id: "hostPID, hostIPC", title: No use of the node's processes or IPC, parameters: {forbidden: [hostPID, hostIPC]}}
  - {standard: NSA/CISA 1.0, id: hostNetwork, title: No use of the node's network, parameters: {forbidden: [hostNetwork]}}
  - {standard: Pod Security Standards, id: Host Namespaces, parameters: {forbidden: [hostNetwork, hostPID, hostIPC]}}
  parameterSchema:
    type: object
    properties:
      forbidden:
        title: Forbidden namespaces
        description: The fields that must not be true.
        type: array
        minItems: 1
        items: {type: string, enum: [hostNetwork, hostPID, hostIPC]}
        default: [hostNetwork, hostPID, hostIPC]
        example: [hostPID, hostIPC]
  match:
    kinds: [Pod]
  implementations:
    cel:
      validations:
      - forEach: [params.forbidden]
        expression: object.?spec[?item].orValue(false) == false
        fieldExpression: "'spec.' + item"
        message: a Pod must not share this namespace with the node; remove the field
  examples:
  - name: Namespaces of its own
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        hostNetwork: false
        containers: [{name: web, image: web}]
  - name: The node's network and processes
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        hostNetwork: true
        hostPID: true
        containers: [{name: web, image: web}]
    violations: [spec.hostNetwork, spec.hostPID]
