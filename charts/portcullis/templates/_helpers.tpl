{{/* The names are fixed because `portcullis serve` looks for them. */}}
{{- define "portcullis.labels" -}}
app.kubernetes.io/name: portcullis
{{- end }}

{{/* Takes a list of the root context and a name. */}}
{{- define "portcullis.metadata" -}}
name: {{ index . 1 }}
namespace: {{ (index . 0).Release.Namespace | quote }}
labels:
  {{- include "portcullis.labels" . | nindent 2 }}
{{- end }}

{{- define "portcullis.leases" -}}
- portcullis-leader
- portcullis-peers
- portcullis-claims
{{- end }}

{{/* The flags that need RBAC and that the values switch on, as a JSON list: karmadaPatterns is --karmada-patterns. */}}
{{- define "portcullis.switches" -}}
{{- $flags := list }}
{{- range (.Files.Get "files/rbac.json" | fromJson).switches }}
{{- if get $.Values (trimPrefix "--" .flag | replace "-" "_" | camelcase | untitle) }}
{{- $flags = append $flags .flag }}
{{- end }}
{{- end }}
{{- toJson $flags }}
{{- end }}

{{/* Not empty if this release takes karmada-webhook's place. */}}
{{- define "portcullis.takesOver" -}}
{{- if or .Values.karmadaTakeover (has "--karmada-takeover" .Values.args) }}true
{{- else if .Values.karmadaQuota }}{{ fail "karmadaQuota needs karmadaTakeover" }}
{{- end }}
{{- end }}
