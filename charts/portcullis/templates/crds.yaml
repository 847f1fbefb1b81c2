{{- /*
They are templates because Helm never upgrades a crds folder. Their annotations keep Helm, Argo CD and Flux
from deleting them, since they hold users' policies. The file is generated: see docs/internals/contributing.md.
The CRDs of Gatekeeper and Kyverno are left to the leader, which can see whether those have made them.
*/}}
{{- if ne .Values.part "karmada-workload" }}
{{- range .Files.Get "files/portcullis-crds.json" | fromJsonArray }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
