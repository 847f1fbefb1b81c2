apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: ingress-host-per-namespace
spec:
  title: Ingress host in one namespace
  category: Networking
  description: >-
    Lets the Ingresses of one namespace share a host, as for several paths or a canary, and keeps it from all
    other namespaces, even when two are written at the same moment. The host is free again when its last Ingress
    is gone. Hosts are compared as in `unique-ingress-host`.
  parameterSchema: {type: object}
  match:
    kinds: [Ingress]
  implementations:
    cel:
      uniqueKeys:
      - name: host
        forEach: [object.spec.rules]
        expression: item.?host.orValue('').lowerAscii()
        field: host
        sharedInNamespace: true
  examples:
  - name: The host of an Ingress in the same namespace
    inventory:
    - apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: first, namespace: default}
      spec:
        rules: [{host: shop.example}]
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: canary, namespace: default}
      spec:
        rules: [{host: shop.example}]
  - name: The host of an Ingress in another namespace
    inventory:
    - apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: first, namespace: shop}
      spec:
        rules: [{host: shop.example}]
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: second, namespace: default}
      spec:
        rules: [{host: blog.example}, {host: shop.example}]
    violations: ["spec.rules[1].host"]
