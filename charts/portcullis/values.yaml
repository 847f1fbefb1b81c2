# What this release holds. One release guards one API server.
#   all               guards the cluster that it runs in
#   no-workload       state, RBAC and webhook configurations; you run `portcullis serve` yourself
#   karmada-api       split mode: the part for Karmada's API server, in karmada-system
#   karmada-workload  split mode: the part for the host cluster
part: all

# A published chart names its image here. Otherwise build and push one. Empty means portcullis:<appVersion>.
image: ""
imagePullSecrets: []
replicas: 2

# Make namespace patterns take effect. It adds RBAC too, so in split mode set it in both parts.
karmadaPatterns: false

# Take karmada-webhook's place, and with that enforce FederatedResourceQuotas. Likewise for both parts.
# Read docs/guide/karmada-webhook.md first.
karmadaTakeover: false
karmadaQuota: false

# Enforce Gatekeeper's templates, constraints and mutators. The leader makes those of its CRDs that the
# cluster lacks. Likewise for both parts.
gatekeeper: false

# Enforce Kyverno's policies. The leader makes CRDs for them if the cluster has none of a Kyverno's. Likewise for
# both parts.
kyverno: false

# Enforce CasbinModels and CasbinPolicies, whose CRDs are yours to install. Likewise for both parts.
casbin: false

# Apply the rules in the release's namespace, kube-system and Karmada's reserved namespaces too. A rule
# for Pods can then keep Portcullis itself from starting.
noDefaultExemptions: false

# Custom kinds whose pod templates the rules about Pods judge, besides those of Argo Rollouts, OpenKruise
# and Knative. With no path, a kind is left alone:
#   Flock.farm.example: [spec.template]
workloads: {}
# By API group, the user whose Pods and workloads inherit old violations from such a kind:
#   argoproj.io: system:serviceaccount:argo:argo-rollouts
workloadControllers: {}

# The resources that generating rules may write, such as networkpolicies.networking.k8s.io or secrets. In split
# mode it is for the part karmada-api. See docs/guide/generation.md.
allowWrite: []

# Private hosts that rules may reach, as HOST or HOST:PORT. See docs/guide/network.md.
allowedHosts: []
# Secrets of the type kubernetes.io/dockerconfigjson in the release's namespace, with which rules about
# images log in to registries. imagePullSecrets is only for Portcullis's own image.
pullSecrets: []

# More flags for `portcullis serve`, such as --shadow or --guard=kubevela=warn.
args: []

# The container's environment, for settings that are secrets:
#   - {name: PORTCULLIS_NOTIFY_URL, valueFrom: {secretKeyRef: {name: chat, key: url}}}
env: []
envFrom: []

# For part karmada-workload.
karmada:
  # A Secret of yours whose key `kubeconfig` reaches Karmada as the ServiceAccount portcullis.
  kubeconfigSecret: portcullis-kubeconfig
  # Where Karmada's API server reaches the Service. Empty means https://portcullis.<namespace>.svc.
  webhookURL: ""

resources:
  requests:
    cpu: 100m
    # A node that is short of memory first evicts the pods that use more than they ask for.
    memory: 512Mi
  limits:
    # Room for the worst flood on the largest node: see docs/reference/limits.md.
    memory: 3Gi

priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations: []

# For certificates of your own: mount them here, and name them in args.
volumes: []
volumeMounts: []

# For both webhook configurations, such as cert-manager.io/inject-ca-from. For part no-workload,
# portcullis.dev/address names the --webhook-url of the only servers that may lead.
webhookAnnotations: {}

# The Service portcullis-console, for the console and the management API. It speaks only TLS.
console:
  enabled: false
  # A Secret of yours in the release's namespace, with tls.crt and tls.key. It is reloaded when it changes.
  tlsSecret: ""
  service:
    type: ClusterIP
    annotations: {}

# Lets only the API server reach the webhook, and only the replicas reach each other.
networkPolicy:
  enabled: false
  # Where the API server calls from, as NetworkPolicy peers: [{ipBlock: {cidr: 10.0.0.0/28}}]. It differs
  # from cluster to cluster. With a wrong one, the rules are Unreachable and guarded writes fail.
  webhookFrom: []
  # Who may reach the console and the API. It is required with console.enabled.
  consoleFrom: []
  # Who may read /metrics and /readyz. Empty means anyone.
  metricsFrom: []
