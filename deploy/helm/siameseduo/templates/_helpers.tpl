{{- define "siameseduo.selector" -}}
app.kubernetes.io/name: siameseduo
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "siameseduo.metadata" -}}
metadata:
  name: {{ .Release.Name | quote }}
  labels:
    {{- include "siameseduo.selector" . | nindent 4 }}
    app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}
