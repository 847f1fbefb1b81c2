apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: pod-security
spec:
  title: Pod Security level
  category: Pod security
  description: >-
    Enforces a level of the Pod Security Standards, with what Namespace labels cannot give: any match,
    exceptions, and the denial of a workload. As in Kubernetes, an update of a Pod is judged only if it
    changes which images run.
  controls:
  - {standard: Pod Security Standards, id: Baseline, title: The whole level, parameters: {level: baseline}}
  - {standard: Pod Security Standards, id: Restricted, title: The whole level, parameters: {level: restricted}}
  parameterSchema:
    type: object
    properties:
      level:
        title: Level
        description: Baseline prevents the known ways to escalate privileges. Restricted also forbids root.
        type: string
        enum: [baseline, restricted]
        default: baseline
        example: restricted
      version:
        title: Version
        description: The release of Kubernetes whose definition applies, or `latest` for the cluster's own.
        type: string
        pattern: '^(latest|v1\.(0|[1-9][0-9]*))$'
        default: v1.34
        example: latest
  match:
    kinds: [Pod]
  implementations:
    builtin:
      check: pod-security
  examples:
  - name: A plain Pod meets baseline
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web}]
  - name: The node's processes do not
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        hostPID: true
        containers: [{name: web, image: web}]
    violations: [spec.hostPID]
  - name: Restricted also wants capabilities dropped
    parameters: {level: restricted}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers: [{name: web, image: web, securityContext: {allowPrivilegeEscalation: false}}]
    violations: ["spec.containers[0].securityContext.capabilities.drop"]
