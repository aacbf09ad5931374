apiVersion: apps/v1
kind: Deployment
{{ include "siameseduo.metadata" . }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int .Values.replicas }}
  {{- end }}
  strategy:
    # All at once, since new workers may have to stand by until the last old one has gone.
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "siameseduo.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "siameseduo.selector" . | nindent 8 }}
      annotations:
        checksum/settings: {{ sha256sum .Values.settings | quote }} # a change restarts the workers
        {{- range $name, $value := .Values.podAnnotations }}
        {{ quote $name }}: {{ quote $value }}
        {{- end }}
    spec:
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      # On SIGTERM a worker commits and leaves its group. It gives that up after 20 seconds.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      # They would add variables that begin with SIAMESEDUO_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          {{- $repository := required "name your image, in image.repository" .Values.image.repository }}
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          args: [worker, --config, /etc/siameseduo/settings/siameseduo.toml]
          ports:
            - {name: http, containerPort: 6066}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/siameseduo/settings, readOnly: true}
            - {name: secrets, mountPath: /etc/siameseduo/secrets, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: settings
          configMap:
            name: {{ .Release.Name | quote }}
        - name: secrets
          secret:
            secretName: {{ .Values.secret | quote }}
            defaultMode: 288 # 0440
        - name: scratch
          emptyDir: {sizeLimit: 256Mi}
