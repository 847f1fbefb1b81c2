apiVersion: v1
kind: Service
metadata: {name: till, annotations: {service.kubernetes.io/topology-mode: Auto}}
spec:
  type: ClusterIP
  selector: {app: till}
  ipFamilies: [IPv4]
  ipFamilyPolicy: SingleStack
  internalTrafficPolicy: Local
  trafficDistribution: PreferClose
  externalIPs: [192.0.2.1]
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 600}}
  ports:
    - {name: http, port: 80, targetPort: http, protocol: TCP, appProtocol: kubernetes.io/h2c}
    - {name: dns, port: 53, targetPort: 5353, protocol: UDP}
---
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec:
  type: LoadBalancer
  selector: {app: till}
  externalTrafficPolicy: Local
  allocateLoadBalancerNodePorts: true
  loadBalancerClass: example.com/internal
  loadBalancerIP: 192.0.2.2
  loadBalancerSourceRanges: [192.0.2.0/24]
  ports: [{name: https, port: 443}, {name: http, port: 80}]
---
apiVersion: v1
kind: Service
metadata: {name: exposed}
spec: {type: NodePort, selector: {app: till}, ports: [{port: 80, nodePort: 30080}]}
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, clusterIPs: [None], publishNotReadyAddresses: true, selector: {app: db}}
---
apiVersion: v1
kind: Service
metadata: {name: outside}
spec: {type: ExternalName, externalName: db.shop.example.}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: till, annotations: {kubernetes.io/ingress.class: public}}
spec:
  ingressClassName: public
  defaultBackend: {resource: {apiGroup: storage.example, kind: Bucket, name: static}}
  tls: [{hosts: [shop.example, "*.shop.example"], secretName: till}]
  rules:
    - host: shop.example
      http:
        paths:
          - {path: /till, pathType: Prefix, backend: {service: {name: till, port: {number: 80}}}}
          - {path: /pay/now, pathType: Exact, backend: {service: {name: pay, port: {name: http}}}}
    - host: "*.shop.example"
      http: {paths: [{path: "/(.*)", pathType: ImplementationSpecific, backend: {service: {name: till, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: public}
spec: {controller: example.com/ingress, parameters: {apiGroup: example.com, kind: Settings, name: public, scope: Namespace, namespace: shop}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: till}
spec:
  podSelector: {matchLabels: {app: till}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - {podSelector: {matchLabels: {app: web}}, namespaceSelector: {matchExpressions: [{key: team, operator: Exists}]}}
        - ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}
      ports: [{port: http, protocol: TCP}]
  egress:
    - to: [{ipBlock: {cidr: "fd00::/8", except: ["fd00:1::/32"]}}]
      ports: [{port: 8000, endPort: 9000, protocol: UDP}]
