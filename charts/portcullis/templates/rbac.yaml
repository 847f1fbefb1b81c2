{{- if ne .Values.part "karmada-workload" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "portcullis.metadata" (list . "portcullis") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis
  {{- $annotations := pick (.Values.webhookAnnotations | default dict) "portcullis.dev/address" }}
  {{- with .Values.allowWrite }}
  {{- $_ := set $annotations "portcullis.dev/allow-write" (join "," .) }}
  {{- end }}
  {{- with $annotations }}
  annotations: {{ toJson . }}
  {{- end }}
  labels:
    {{- include "portcullis.labels" . | nindent 4 }}
rules:
  {{- $rbac := .Files.Get "files/rbac.json" | fromJson }}
  {{- $flags := concat (include "portcullis.switches" . | fromJsonArray) .Values.args }}
  {{- /* Replicas that no longer have the flag need its RBAC once more, to give back. */}}
  {{- range list "resourcebindings" "clusterresourcebindings" }}
  {{- $crd := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" (print . ".work.karmada.io") }}
  {{- if dig "metadata" "annotations" "portcullis.dev/conversion-before" "" $crd }}
  {{- $flags = append $flags "--karmada-takeover" }}
  {{- end }}
  {{- end }}
  {{- range $rbac.rules }}
  - {{ toJson . }}
  {{- end }}
  {{- range $rbac.switches }}
  {{- if has .flag $flags }}
  {{- range .rules }}
  - {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- end }}
  {{- range .Values.allowWrite }}
  {{- $parts := splitList "." . }}
  - apiGroups: [{{ rest $parts | join "." | quote }}]
    resources: [{{ first $parts | quote }}]
    verbs: [get, list, watch, create, update, delete]
  {{- end }}
---
# Gathers the RBAC that your own rules need, from the ClusterRoles with this label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis-reader
  labels:
    {{- include "portcullis.labels" . | nindent 4 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {portcullis.dev/aggregate-to-reader: "true"}
{{- range list "portcullis" "portcullis-reader" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ . }}
  labels:
    {{- include "portcullis.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ . }}}
subjects:
  - {kind: ServiceAccount, name: portcullis, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "portcullis.metadata" (list . "portcullis") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [portcullis-keyring]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      {{- include "portcullis.leases" . | nindent 6 }}
      {{- range until 32 }}
      - portcullis-generated-{{ . }}
      {{- end }}
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "portcullis.metadata" (list . "portcullis") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: portcullis}
subjects:
  - {kind: ServiceAccount, name: portcullis, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
{{- if eq .Values.part "karmada-api" }}
{{- if ne .Release.Namespace "karmada-system" }}
{{- fail "install part karmada-api in namespace karmada-system: Karmada copies other namespaces to its members" }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "portcullis.metadata" (list . "portcullis-token") | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: portcullis
type: kubernetes.io/service-account-token
{{- end }}
