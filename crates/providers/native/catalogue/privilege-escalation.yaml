apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: privilege-escalation
spec:
  title: No privilege escalation
  category: Pod security
  description: >-
    Requires `allowPrivilegeEscalation: false`, so that no setuid program can gain privileges. Windows Pods,
    which cannot set the field, are left alone.
  controls:
  - {standard: CIS Kubernetes 1.12, id: 5.2.6, title: No gain of privileges}
  - {standard: NSA/CISA 1.0, id: allowPrivilegeEscalation, title: No gain of privileges}
  - {standard: Pod Security Standards, id: Privilege Escalation}
  parameterSchema: {type: object}
  match:
    kinds: [Pod]
    conditions:
    - name: not-windows
      expression: object.?spec.?os.?name.orValue('') != 'windows'
  implementations:
    cel:
      validations:
      - forEach: [containers]
        expression: item.?securityContext.?allowPrivilegeEscalation.orValue(true) == false
        field: securityContext.allowPrivilegeEscalation
        messageExpression: >-
          'container "%s" can gain privileges; set this field to false'.format([item.name])
  examples:
  - name: Switched off
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web, securityContext: {allowPrivilegeEscalation: false}}]
  - name: Left out, which allows it
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web}]
    violations: ["spec.containers[0].securityContext.allowPrivilegeEscalation"]
