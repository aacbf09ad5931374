apiVersion: v1
kind: Service
{{ include "siameseduo.metadata" . }}
spec:
  selector:
    {{- include "siameseduo.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 6066, targetPort: http}
