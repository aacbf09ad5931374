apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: siameseduo
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: siameseduo}
