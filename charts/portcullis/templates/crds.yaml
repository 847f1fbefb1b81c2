{{- /*
They are templates because Helm never upgrades a crds folder. They outlast the release, since they hold
users' policies. The files are generated: see docs/contributing.md.
*/}}
{{- if ne .Values.part "karmada-workload" }}
{{- $crds := .Files.Get "files/portcullis-crds.json" | fromJsonArray }}
{{- if .Values.gatekeeper }}
{{- range .Files.Get "files/gatekeeper-crds.json" | fromJsonArray }}
{{- $stored := lookup .apiVersion .kind "" .metadata.name }}
{{- $isOurs := eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $stored) $.Release.Name }}
{{- if or (empty $stored) (and $isOurs (not (dig "metadata" "labels" "gatekeeper.sh/system" "" $stored))) }}
{{- $crds = append $crds . }}
{{- end }}
{{- end }}
{{- end }}
{{- range $crds }}
{{- $_ := set .metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
