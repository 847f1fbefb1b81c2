apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: role-bindings
spec:
  title: Safe role bindings
  category: Access
  description: >-
    Denies bindings to the listed ClusterRoles, and bindings that give a role to everyone. The bindings that
    the API server itself keeps are left alone.
  controls:
  - {standard: CIS Kubernetes 1.12, id: 5.1.1, title: Few bindings to cluster-admin, parameters: {forbiddenRoles: [cluster-admin]}}
  parameterSchema:
    type: object
    properties:
      forbiddenRoles:
        title: Forbidden ClusterRoles
        description: The ClusterRoles that must not be bound.
        type: array
        items: {type: string, minLength: 1}
        default: [cluster-admin]
        example: [cluster-admin, admin]
      forbiddenSubjects:
        title: Forbidden subjects
        description: The users and groups that must not be given a role.
        type: array
        items: {type: string, minLength: 1}
        default: ["system:anonymous", "system:unauthenticated", "system:authenticated", "system:serviceaccounts"]
        example: ["system:anonymous", "system:unauthenticated"]
  match:
    kinds: [RoleBinding, ClusterRoleBinding]
    conditions:
    - name: not-kubernetes-own
      expression: >-
        request.kind.kind != 'ClusterRoleBinding' || request.userInfo.?username.orValue('') != 'system:apiserver'
  implementations:
    cel:
      validations:
      - expression: object.roleRef.kind != 'ClusterRole' || !(object.roleRef.name in params.forbiddenRoles)
        field: roleRef.name
        messageExpression: >-
          'the role %s must not be bound; bind one with only the permissions that are needed'.format([object.roleRef.name])
      - forEach: [object.subjects]
        expression: item.kind == 'ServiceAccount' || !(item.name in params.forbiddenSubjects)
        field: name
        messageExpression: "'%s must not be given a role; name the users or groups that need it'.format([item.name])"
  examples:
  - name: A narrow role for one group
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: viewers}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
      subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: shop}]
  - name: Every permission for everyone
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: open}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
      subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:unauthenticated"}]
    violations: [roleRef.name, "subjects[0].name"]
