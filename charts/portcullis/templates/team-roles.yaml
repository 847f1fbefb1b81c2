{{- /* What a RoleBinding gives a team. Kubernetes adds them to view, edit and admin. */}}
{{- if ne .Values.part "karmada-workload" }}
{{- range list "view" "edit" "admin" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis-{{ . }}
  labels:
    {{- include "portcullis.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
rules:
  - {apiGroups: [portcullis.dev], resources: [exceptionrequests, namespacehistories, namespacerules], verbs: [get, list, watch]}
  - {apiGroups: [portcullis.dev], resources: [rulesreviews], verbs: [create]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [podtemplates], verbs: [list]}
  {{- if ne . "view" }}
  - {apiGroups: [portcullis.dev], resources: [exceptionrequests], verbs: [create, update, patch, delete, deletecollection]}
  {{- end }}
  {{- if eq . "admin" }}
  - {apiGroups: [portcullis.dev], resources: [namespacerules], verbs: [create, update, patch, delete, deletecollection]}
  {{- end }}
{{- end }}
{{- end }}
