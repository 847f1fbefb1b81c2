# A small cluster for the console to audit, in which some workloads break policies.yaml:
# portcullis serve -p examples/policies.yaml --inventory examples/cluster.yaml
apiVersion: v1
kind: Namespace
metadata: {name: ci}
---
apiVersion: v1
kind: Namespace
metadata: {name: default}
---
apiVersion: v1
kind: Namespace
metadata: {name: monitoring}
---
apiVersion: v1
kind: Namespace
metadata: {name: team-payments}
---
apiVersion: v1
kind: Namespace
metadata: {name: team-search}
---
apiVersion: v1
kind: Namespace
metadata: {name: team-shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, namespace: team-shop}
spec:
  selector: {matchLabels: {app: storefront}}
  template:
    metadata: {labels: {app: storefront}}
    spec:
      containers:
      - name: storefront
        image: registry.example/storefront:4.2.0
        resources: {limits: {memory: 256Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: thumbnails, namespace: team-shop}
spec:
  selector: {matchLabels: {app: thumbnails}}
  template:
    metadata: {labels: {app: thumbnails}}
    spec:
      containers:
      - name: thumbnails
        image: images.example/thumbnails:latest
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: team-payments}
spec:
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      containers:
      - name: ledger
        image: registry.example/ledger:1.9.3
        resources: {limits: {memory: 256Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: receipts, namespace: team-payments}
spec:
  selector: {matchLabels: {app: receipts}}
  template:
    metadata: {labels: {app: receipts}}
    spec:
      containers:
      - name: receipts
        image: registry.example/receipts:latest
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: solr, namespace: team-search}
spec:
  selector: {matchLabels: {app: solr}}
  template:
    metadata: {labels: {app: solr}}
    spec:
      containers:
      - name: solr
        image: images.example/solr:9.6
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: builder, namespace: ci}
spec:
  selector: {matchLabels: {app: builder}}
  template:
    metadata: {labels: {app: builder}}
    spec:
      containers:
      - name: builder
        image: registry.example/builder:27
        securityContext: {privileged: true}
---
# An exception lets this one be privileged.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node-agent, namespace: monitoring}
spec:
  selector: {matchLabels: {app: node-agent}}
  template:
    metadata: {labels: {app: node-agent}}
    spec:
      hostNetwork: true
      containers:
      - name: node-agent
        image: registry.example/node-agent:2.1
        resources: {limits: {memory: 256Mi}}
        securityContext: {privileged: true}
---
apiVersion: v1
kind: Service
metadata: {name: solr, namespace: team-search}
spec:
  type: NodePort
  selector: {app: solr}
  ports: [{port: 8983}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: storefront, namespace: team-shop}
spec:
  defaultBackend: {service: {name: storefront, port: {number: 80}}}
  rules: [{host: www.shop.example}]
