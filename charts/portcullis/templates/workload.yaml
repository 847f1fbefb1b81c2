{{- if has .Values.part (list "all" "karmada-workload") }}
{{- $split := eq .Values.part "karmada-workload" }}
{{- $volumes := .Values.volumes }}
{{- $mounts := .Values.volumeMounts }}
{{- if $split }}
{{- $volumes = append $volumes (dict "name" "kubeconfig" "secret" (dict "secretName" .Values.karmada.kubeconfigSecret)) }}
{{- $mounts = append $mounts (dict "name" "kubeconfig" "mountPath" "/etc/portcullis" "readOnly" true) }}
{{- end }}
{{- $pullSecrets := .Values.pullSecrets | default list }}
{{- range .Values.args }}
{{- if hasPrefix "--pull-secret" . }}{{ fail "name pull secrets in pullSecrets, which mounts them too" }}{{ end }}
{{- end }}
{{- if $pullSecrets }}
{{- $sources := list }}
{{- range $pullSecrets | uniq | sortAlpha }}
{{- $sources = append $sources (dict "secret" (dict "name" . "optional" true "items" (list (dict "key" ".dockerconfigjson" "path" .)))) }}
{{- end }}
{{- $volumes = append $volumes (dict "name" "pull-secrets" "projected" (dict "sources" $sources)) }}
{{- $mounts = append $mounts (dict "name" "pull-secrets" "mountPath" "/var/run/portcullis/pull-secrets" "readOnly" true) }}
{{- end }}
{{- $console := .Values.console | default dict }}
{{- if $console.enabled }}
{{- $volumes = append $volumes (dict "name" "console-tls" "secret" (dict "secretName" $console.tlsSecret)) }}
{{- $mounts = append $mounts (dict "name" "console-tls" "mountPath" "/etc/portcullis-console" "readOnly" true) }}
{{- end }}
{{- if hasPrefix "system-" .Values.priorityClassName }}
# Some clusters admit a critical pod outside kube-system only under such a quota.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "portcullis.metadata" (list . "portcullis") | nindent 2 }}
spec:
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}]}
---
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- include "portcullis.metadata" (list . "portcullis") | nindent 2 }}
spec:
  selector:
    {{- include "portcullis.labels" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "portcullis.metadata" (list . "portcullis") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "portcullis.labels" . | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "portcullis.metadata" (list . "portcullis") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "portcullis.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "portcullis.labels" . | nindent 8 }}
    spec:
      {{- if $split }}
      automountServiceAccountToken: false
      {{- else }}
      serviceAccountName: portcullis
      {{- end }}
      {{- range $key, $value := dict "imagePullSecrets" .Values.imagePullSecrets "nodeSelector" .Values.nodeSelector "priorityClassName" .Values.priorityClassName "tolerations" .Values.tolerations "volumes" $volumes }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "portcullis.labels" . | nindent 14 }}
      containers:
        - name: portcullis
          image: {{ .Values.image | default (printf "portcullis:%s" .Chart.AppVersion) | quote }}
          args:
            - serve
            - --cluster
            - --listen=0.0.0.0:8443
            - --probe-listen=0.0.0.0:8081
            - --peer-listen=0.0.0.0:8444
            {{- if $console.enabled }}
            - --console-listen=0.0.0.0:8080
            - --console-tls-cert=/etc/portcullis-console/tls.crt
            - --console-tls-key=/etc/portcullis-console/tls.key
            {{- end }}
            {{- if $split }}
            - --karmada
            - --kubeconfig=/etc/portcullis/kubeconfig
            - {{ .Values.karmada.webhookURL | default (printf "https://portcullis.%s.svc" .Release.Namespace) | printf "--webhook-url=%s" | quote }}
            {{- else }}
            - --namespace={{ .Release.Namespace }}
            {{- end }}
            {{- range include "portcullis.switches" . | fromJsonArray }}
            - {{ . }}
            {{- end }}
            {{- if .Values.noDefaultExemptions }}
            - --no-default-exemptions
            {{- end }}
            {{- range $kind, $paths := .Values.workloads }}
            - {{ printf "--workload=%s=%s" $kind (join "," $paths) | quote }}
            {{- end }}
            {{- range $group, $user := .Values.workloadControllers }}
            - {{ printf "--workload-controller=%s=%s" $group $user | quote }}
            {{- end }}
            {{- range .Values.allowedHosts }}
            - {{ printf "--allow-host=%s" . | quote }}
            {{- end }}
            {{- range $pullSecrets }}
            - {{ printf "--pull-secret=%s" . | quote }}
            {{- end }}
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          {{- range $key, $value := dict "env" .Values.env "envFrom" .Values.envFrom }}
          {{- with $value }}
          {{ $key }}: {{ toJson . }}
          {{- end }}
          {{- end }}
          ports:
            - {name: webhook, containerPort: 8443}
            - {name: probes, containerPort: 8081}
            - {name: peers, containerPort: 8444}
            {{- if $console.enabled }}
            - {name: console, containerPort: 8080}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          {{- with $mounts }}
          volumeMounts: {{ toJson . }}
          {{- end }}
{{- end }}
