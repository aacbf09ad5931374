# Any worker shows every model, so the console needs no sticky sessions.
apiVersion: v1
kind: Service
metadata:
  name: siameseduo
spec:
  ports:
    - {name: http, port: 6066, targetPort: http}
