apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "siameseduo.metadata" . }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "siameseduo.selector" . | nindent 6 }}
