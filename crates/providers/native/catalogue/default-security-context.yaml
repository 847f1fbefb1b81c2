apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: default-security-context
spec:
  title: Default security context
  category: Pod security
  description: >-
    Fills in the fields of `securityContext` that a container leaves out, and never changes one that is set. It
    leaves out what would contradict the rest, such as `runAsNonRoot` for user 0, and leaves privileged containers
    and Windows Pods alone. With `default-seccomp-profile`, a plain Pod meets the restricted standard. An image that
    runs as root no longer starts, so begin with the action `audit`.
  parameterSchema:
    type: object
    properties:
      runAsNonRoot:
        title: Run as non-root
        description: Sets `runAsNonRoot`, unless the Pod has that field.
        type: boolean
        default: true
        example: false
      forbidPrivilegeEscalation:
        title: Forbid privilege escalation
        description: Sets `allowPrivilegeEscalation` to false.
        type: boolean
        default: true
        example: false
      dropAllCapabilities:
        title: Drop all capabilities
        description: Sets `capabilities.drop` to ALL. Those in `capabilities.add` are still added.
        type: boolean
        default: true
        example: false
      readOnlyRootFilesystem:
        title: Read-only root filesystem
        description: Sets `readOnlyRootFilesystem`.
        type: boolean
        default: false
        example: true
  match:
    kinds: [Pod]
    conditions:
    - name: not-windows
      expression: object.?spec.?os.?name.orValue('') != 'windows'
  implementations:
    cel:
      variables:
      - name: pod
        expression: object.spec.?securityContext.orValue({})
      - name: contexts
        expression: >-
          ['initContainers', 'containers', 'ephemeralContainers'].map(list,
            object.spec[?list].orValue([]).transformList(index, container, {
              'path': dyn('/spec/' + list + '/' + string(index) + '/securityContext'),
              'exists': dyn(has(container.securityContext)),
              'own': dyn(container.?securityContext.orValue({}))
            })).flatten().filter(c, c.own.?privileged.orValue(false) != true)
      - name: edits
        expression: >-
          variables.contexts.map(c, {'context': dyn(c), 'patches': dyn(
            (params.runAsNonRoot && !has(c.own.runAsNonRoot) && !has(variables.pod.runAsNonRoot)
                && c.own.?runAsUser.or(variables.pod.?runAsUser).orValue(1) != 0
              ? [JSONPatch{op: 'add', path: c.path + '/runAsNonRoot', value: true}] : [])
            + (params.forbidPrivilegeEscalation && !has(c.own.allowPrivilegeEscalation)
                && !c.own.?capabilities.?add.orValue([]).exists(name, name in ['SYS_ADMIN', 'CAP_SYS_ADMIN'])
              ? [JSONPatch{op: 'add', path: c.path + '/allowPrivilegeEscalation', value: false}] : [])
            + (params.readOnlyRootFilesystem && !has(c.own.readOnlyRootFilesystem)
              ? [JSONPatch{op: 'add', path: c.path + '/readOnlyRootFilesystem', value: true}] : [])
            + (!params.dropAllCapabilities || c.own.?capabilities.?drop.hasValue() ? []
              : has(c.own.capabilities) ? [JSONPatch{op: 'add', path: c.path + '/capabilities/drop', value: ['ALL']}]
              : [JSONPatch{op: 'add', path: c.path + '/capabilities', value: {'drop': ['ALL']}}]))})
      mutations:
      - patchType: JSONPatch
        jsonPatch:
          expression: >-
            variables.edits.filter(e, size(e.patches) > 0).map(e,
              (e.context.exists ? [] : [JSONPatch{op: 'add', path: e.context.path, value: {}}]) + e.patches
            ).flatten()
  examples:
  - name: Containers that have made their own choices
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        securityContext: {runAsNonRoot: false}
        containers:
        - {name: web, image: web, securityContext: {allowPrivilegeEscalation: true, capabilities: {drop: [NET_RAW]}}}
        - {name: agent, image: agent, securityContext: {privileged: true}}
  - name: No security context, and a part of one
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        initContainers:
        - {name: mount, image: mount, securityContext: {runAsUser: 0, capabilities: {add: [SYS_ADMIN]}}}
        containers: [{name: web, image: web}]
    result:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        initContainers:
        - {name: mount, image: mount, securityContext: {runAsUser: 0, capabilities: {add: [SYS_ADMIN], drop: [ALL]}}}
        containers:
        - name: web
          image: web
          securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
