apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: read-only-root-filesystem
spec:
  title: Read-only root filesystem
  category: Pod security
  description: Requires containers to mount their image read-only, so that an intruder cannot change it.
  controls:
  - {standard: NSA/CISA 1.0, id: Immutable container file systems}
  parameterSchema: {type: object}
  match:
    kinds: [Pod]
  implementations:
    cel:
      validations:
      - forEach: [containers]
        expression: item.?securityContext.?readOnlyRootFilesystem.orValue(false) == true
        field: securityContext.readOnlyRootFilesystem
        messageExpression: >-
          'container "%s" can write to its image; set this field to true, and mount an emptyDir where it writes'.format([item.name])
  examples:
  - name: Read-only
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web, securityContext: {readOnlyRootFilesystem: true}}]
  - name: Left out, which means writable
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: web}]
    violations: ["spec.containers[0].securityContext.readOnlyRootFilesystem"]
