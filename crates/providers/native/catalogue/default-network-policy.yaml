apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: default-network-policy
spec:
  title: A NetworkPolicy in each namespace
  category: Namespaces
  description: >-
    Generates a NetworkPolicy that shuts a namespace's Pods off from the rest, so that each further
    connection needs a NetworkPolicy of its own.
  parameterSchema:
    type: object
    properties:
      name:
        title: Name
        description: The name of the NetworkPolicy.
        type: string
        minLength: 1
        default: default
        example: default-deny
      allowSameNamespace:
        title: Allow within the namespace
        description: Whether the Pods of the namespace may reach each other.
        type: boolean
        default: true
        example: false
      denyEgress:
        title: Deny egress
        description: Whether outgoing connections are denied too, but for DNS in `kube-system`.
        type: boolean
        default: false
        example: true
  match:
    kinds: [Namespace]
    operations: [CREATE]
  implementations:
    cel:
      variables:
      - name: dns
        expression: >-
          {'to': [{'namespaceSelector': {'matchLabels': {'kubernetes.io/metadata.name': 'kube-system'}}}],
           'ports': [{'protocol': 'UDP', 'port': 53}, {'protocol': 'TCP', 'port': 53}]}
      generations:
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        expression: >-
          {'metadata': {'name': params.name},
           'spec': {
             'podSelector': {},
             'policyTypes': params.denyEgress ? ['Ingress', 'Egress'] : ['Ingress'],
             ?'ingress': optional.ofNonZeroValue(params.allowSameNamespace ? [{'from': [{'podSelector': {}}]}] : []),
             ?'egress': optional.ofNonZeroValue(!params.denyEgress ? [] :
               params.allowSameNamespace ? [dyn(variables.dns), {'to': [{'podSelector': {}}]}] : [dyn(variables.dns)])}}
  examples:
  - name: A new namespace
    object: &shop {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
    generated:
    - apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: default, namespace: shop}
      spec: {podSelector: {}, policyTypes: [Ingress], ingress: [{from: [{podSelector: {}}]}]}
  - name: Nothing but DNS
    parameters: {allowSameNamespace: false, denyEgress: true}
    object: *shop
    generated:
    - kind: NetworkPolicy
      spec:
        policyTypes: [Ingress, Egress]
        egress: [{ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]}]
  - name: A namespace that has one of that name
    object: *shop
    inventory:
    - apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: default, namespace: shop}
      spec: {podSelector: {}}
