{{- $policy := .Values.networkPolicy | default dict }}
{{- if and $policy.enabled (has .Values.part (list "all" "karmada-workload")) }}
{{- if not $policy.webhookFrom }}
{{- fail "networkPolicy.webhookFrom must say where the API server calls from, such as [{ipBlock: {cidr: 10.0.0.0/28}}]" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "portcullis.metadata" (list . "portcullis") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "portcullis.labels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: webhook}]
      from: {{ toJson $policy.webhookFrom }}
    - ports: [{port: peers}]
      from:
        - podSelector:
            matchLabels:
              {{- include "portcullis.labels" . | nindent 14 }}
    {{- if (.Values.console | default dict).enabled }}
    - ports: [{port: console}]
      {{- if not $policy.consoleFrom }}
      {{- fail "networkPolicy.consoleFrom must say who may reach the console, such as [{namespaceSelector: {}}] for every pod" }}
      {{- end }}
      from: {{ toJson $policy.consoleFrom }}
    {{- end }}
    - ports: [{port: probes}]
      {{- with $policy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
{{- end }}
