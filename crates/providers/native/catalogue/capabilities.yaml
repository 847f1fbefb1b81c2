apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: capabilities
spec:
  title: Linux capabilities
  category: Pod security
  description: >-
    Limits the capabilities that containers add, and can require them to drop the runtime's defaults. A
    privileged container has them all regardless, which `privileged-containers` prevents.
  controls:
  - {standard: CIS Kubernetes 1.12, id: 5.2.8, title: No NET_RAW, parameters: {allowed: [], requireDropAll: true}}
  - {standard: CIS Kubernetes 1.12, id: 5.2.9, title: No capabilities, parameters: {allowed: [], requireDropAll: true}}
  parameterSchema:
    type: object
    properties:
      allowed:
        title: Allowed capabilities
        description: Those that may be added, in capitals and without `CAP_`.
        type: array
        items: {type: string, pattern: '^[A-Z_]+$'}
        default: [NET_BIND_SERVICE]
        example: [NET_BIND_SERVICE, CHOWN]
      requireDropAll:
        title: Require dropping ALL
        description: Whether every container must drop `ALL`.
        type: boolean
        default: false
        example: true
  match:
    kinds: [Pod]
  implementations:
    cel:
      validations:
      - forEach: [containers.securityContext.capabilities.add]
        expression: params.allowed.exists(name, item.upperAscii() in [string(name), 'CAP_' + string(name)])
        messageExpression: >-
          'the capability %s must not be added; remove it%s'.format([item,
            size(params.allowed) == 0 ? '' : ' (allowed: ' + params.allowed.join(', ') + ')'])
      - forEach: [containers]
        expression: >-
          !params.requireDropAll
          || item.?securityContext.?capabilities.?drop.orValue([]).exists(name, name.upperAscii() == 'ALL')
        field: securityContext.capabilities.drop
        messageExpression: >-
          'container "%s" keeps the default capabilities; add ALL to this list'.format([item.name])
  examples:
  - name: All dropped, and one added back
    parameters: {requireDropAll: true}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web, securityContext: {capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}}]
  - name: Others added, and none dropped
    parameters: {requireDropAll: true}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web, securityContext: {capabilities: {add: [NET_BIND_SERVICE, sys_admin, ALL]}}}]
    violations:
    - spec.containers[0].securityContext.capabilities.add[1]
    - spec.containers[0].securityContext.capabilities.add[2]
    - spec.containers[0].securityContext.capabilities.drop
