{{- if and (include "portcullis.takesOver" .) (has .Values.part (list "all" "karmada-workload")) }}
{{- $split := eq .Values.part "karmada-workload" }}
# Before the release goes, karmada-webhook gets back what was taken over.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "portcullis.metadata" (list . "portcullis-give-back") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  # Its pod has none of our labels, or the Service would select it.
  template:
    spec:
      restartPolicy: Never
      {{- if $split }}
      automountServiceAccountToken: false
      volumes:
        - {name: kubeconfig, secret: {secretName: {{ quote .Values.karmada.kubeconfigSecret }}}}
      {{- else }}
      serviceAccountName: portcullis
      {{- end }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: portcullis
          image: {{ .Values.image | default (printf "portcullis:%s" .Chart.AppVersion) | quote }}
          args:
            - uninstall
            - --webhooks-only
            {{- if $split }}
            - --karmada-kubeconfig=/etc/portcullis/kubeconfig
          volumeMounts:
            - {name: kubeconfig, mountPath: /etc/portcullis, readOnly: true}
            {{- end }}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
{{- end }}
