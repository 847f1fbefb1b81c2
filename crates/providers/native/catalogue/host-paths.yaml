apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: host-paths
spec:
  title: Host paths
  category: Pod security
  description: >-
    Denies `hostPath` volumes, except below the listed folders. Whole path segments are compared, and `..`
    is never allowed. A Pod that can write to a folder can leave a link in it to anywhere on the node, so
    keep them read-only where you can.
  controls:
  - {standard: CIS Kubernetes 1.12, id: 5.2.11, title: No folders of the node, parameters: {allowed: []}}
  - {standard: NSA/CISA 1.0, id: allowedHostPaths, title: No folders of the node, parameters: {allowed: []}}
  - {standard: Pod Security Standards, id: HostPath Volumes, parameters: {allowed: []}}
  parameterSchema:
    type: object
    properties:
      allowed:
        title: Allowed folders
        description: The folders of the node that may be mounted, with all that is below them.
        type: array
        items:
          type: object
          required: [path]
          properties:
            path: {title: Path, description: An absolute path., type: string, pattern: '^/'}
            readOnly:
              title: Read-only
              description: Whether every mount of it must be read-only.
              type: boolean
              default: true
        default: []
        example: [{path: /var/log, readOnly: true}]
  match:
    kinds: [Pod]
  implementations:
    cel:
      variables:
      # For each hostPath volume, the entries that allow it.
      - name: grants
        expression: >-
          object.?spec.?volumes.orValue([]).transformMapEntry(i, volume, has(volume.hostPath), {
            volume.name: params.allowed.filter(entry,
              volume.hostPath.path.startsWith('/')
              && !volume.hostPath.path.matches(r'(^|[/\\])\.\.([/\\]|$)')
              && volume.hostPath.path.split('/').filter(s, s != '' && s != '.').map(s, s + '/').join()
                .startsWith(entry.path.split('/').filter(s, s != '' && s != '.').map(s, s + '/').join()))})
      validations:
      - forEach: [object.spec.volumes]
        expression: "!has(item.hostPath) || size(variables.grants[item.name]) > 0"
        field: hostPath.path
        messageExpression: >-
          '"%s" of the node must not be mounted; use %s'.format([item.hostPath.path,
            size(params.allowed) == 0 ? 'an emptyDir or a PersistentVolumeClaim'
              : 'a path in ' + params.allowed.map(entry, entry.path).join(' or ')])
      - forEach: [containers.volumeMounts]
        expression: >-
          item.?readOnly.orValue(false) == true
          || size(variables.grants[?item.name].orValue([])) == 0
          || variables.grants[item.name].exists(entry, !entry.readOnly)
        field: readOnly
        messageExpression: >-
          'volume "%s" is a folder of the node that may only be read; set readOnly to true'.format([item.name])
  examples:
  - name: A read-only mount below an allowed folder
    parameters: &logs
      allowed: [{path: /var/log/}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: logs}
      spec:
        containers:
        - name: logs
          image: logs
          volumeMounts: [{name: pods, mountPath: /logs, readOnly: true}, {name: scratch, mountPath: /tmp}]
        volumes: [{name: pods, hostPath: {path: /var//log/pods}}, {name: scratch, emptyDir: {}}]
  - name: A folder that only begins alike, and a way out
    parameters: *logs
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: logs}
      spec:
        containers: [{name: logs, image: logs}]
        volumes: [{name: a, hostPath: {path: /var/logins}}, {name: b, hostPath: {path: /var/log/../../etc}}]
    violations: ["spec.volumes[0].hostPath.path", "spec.volumes[1].hostPath.path"]
  - name: A writable mount in an init container
    parameters: *logs
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: logs}
      spec:
        initContainers: [{name: setup, image: setup, volumeMounts: [{name: logs, mountPath: /logs}]}]
        containers: [{name: logs, image: logs}]
        volumes: [{name: logs, hostPath: {path: /var/log}}]
    violations: ["spec.initContainers[0].volumeMounts[0].readOnly"]
