apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: non-root-containers
spec:
  title: No root containers
  category: Pod security
  description: >-
    Requires every container to set `runAsNonRoot`, or a `runAsUser` other than 0. A container's setting
    overrides the Pod's.
  controls:
  - {standard: CIS Kubernetes 1.12, id: 5.2.7, title: No containers as root}
  - {standard: NSA/CISA 1.0, id: Non-root containers}
  parameterSchema: {type: object}
  match:
    kinds: [Pod]
  implementations:
    cel:
      variables:
      - name: user
        expression: item.?securityContext.?runAsUser.or(object.spec.?securityContext.?runAsUser).orValue(-1)
      - name: refusesRoot
        expression: >-
          item.?securityContext.?runAsNonRoot.or(object.spec.?securityContext.?runAsNonRoot).orValue(false) == true
      validations:
      - forEach: [containers]
        expression: variables.user != 0
        field: securityContext.runAsUser
        messageExpression: >-
          'container "%s" runs as user 0; set runAsUser to another'.format([item.name])
      - forEach: [containers]
        expression: variables.user >= 0 || variables.refusesRoot
        field: securityContext.runAsNonRoot
        messageExpression: >-
          'container "%s" may run as root; set runAsNonRoot to true, here or for the Pod'.format([item.name])
  examples:
  - name: Set for the whole Pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        securityContext: {runAsNonRoot: true}
        containers: [{name: web, image: web}]
  - name: Containers that override the Pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        securityContext: {runAsNonRoot: true}
        containers:
        - {name: a, image: web, securityContext: {runAsUser: 0}}
        - {name: b, image: web, securityContext: {runAsNonRoot: false}}
    violations: ["spec.containers[0].securityContext.runAsUser", "spec.containers[1].securityContext.runAsNonRoot"]
