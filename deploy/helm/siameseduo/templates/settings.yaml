apiVersion: v1
kind: ConfigMap
{{ include "siameseduo.metadata" . }}
data:
  siameseduo.toml: {{ required "give the workers' settings, with --set-file settings=FILE" .Values.settings | toJson }}
