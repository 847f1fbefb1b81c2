apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: privileged-containers
spec:
  title: No privileged containers
  category: Pod security
  description: >-
    Denies containers that run privileged, and so have every capability and device of the node. Init and
    ephemeral containers count.
  controls:
  - {standard: CIS Kubernetes 1.12, id: 5.2.2, title: No privileged containers}
  - {standard: NSA/CISA 1.0, id: privileged, title: No privileged containers}
  - {standard: Pod Security Standards, id: Privileged Containers}
  parameterSchema: {type: object}
  match:
    kinds: [Pod]
  implementations:
    cel:
      validations:
      - forEach: [containers]
        expression: item.?securityContext.?privileged.orValue(false) == false
        field: securityContext.privileged
        messageExpression: >-
          'container "%s" must not be privileged; remove the field, and add only the capabilities that it needs'.format([item.name])
    rego:
      module: |
        package privileged_containers

        violation contains {"msg": msg, "details": {"field": field}} if {
          some list in ["initContainers", "containers", "ephemeralContainers"]
          some index, container in input.review.object.spec[list]
          object.get(container, ["securityContext", "privileged"], false) != false
          field := sprintf("spec.%s[%d].securityContext.privileged", [list, index])
          msg := sprintf(
            `container "%s" must not be privileged; remove the field, and add only the capabilities that it needs`,
            [object.get(container, "name", "")],
          )
        }
    casbin:
      model: |
        [request_definition]
        r = container

        [policy_definition]
        p = unused

        [policy_effect]
        e = some(where (p.eft == allow))

        [matchers]
        m = !(get(r.container, "securityContext", "privileged") ?? false)

        [violation]
        field = r.container.securityContext.privileged
        message = 'container "' + r.container.name + '" must not be privileged; ' + \
          "remove the field, and add only the capabilities that it needs"
  examples:
  - name: Unprivileged containers
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
        - {name: web, image: web}
        - {name: proxy, image: proxy, securityContext: {privileged: false}}
  - name: A privileged sidecar
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
        - {name: web, image: web}
        - {name: proxy, image: proxy, securityContext: {privileged: true}}
    violations: ["spec.containers[1].securityContext.privileged"]
  - name: A privileged init container in a Deployment
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            initContainers: [{name: tune, image: tune, securityContext: {privileged: true}}]
            containers: [{name: web, image: web}]
    violations: ["spec.template.spec.initContainers[0].securityContext.privileged"]
  - name: A privileged debug container
    operation: UPDATE
    subresource: ephemeralcontainers
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web}]
        ephemeralContainers: [{name: debug, image: shell, securityContext: {privileged: true}}]
    violations: ["spec.ephemeralContainers[0].securityContext.privileged"]
