{{- $console := .Values.console | default dict }}
{{- if and $console.enabled (has .Values.part (list "all" "karmada-workload")) }}
{{- if not $console.tlsSecret }}
{{- fail "console.tlsSecret must name a Secret with tls.crt and tls.key: callers send their tokens to this Service" }}
{{- end }}
{{- $service := $console.service | default dict }}
# Apart from the webhook's Service, so that a load balancer for one does not publish the other.
apiVersion: v1
kind: Service
metadata:
  {{- include "portcullis.metadata" (list . "portcullis-console") | nindent 2 }}
  {{- with $service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ $service.type | default "ClusterIP" }}
  selector:
    {{- include "portcullis.labels" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: console, appProtocol: https}
{{- end }}
