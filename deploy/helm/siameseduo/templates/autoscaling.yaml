{{- $own := .Values.autoscaling }}
{{- if $own.enabled }}
{{- if lt (int $own.maxReplicas) (int .Values.replicas) }}
{{- fail "autoscaling.maxReplicas is below replicas" }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
{{ include "siameseduo.metadata" . }}
spec:
  scaleTargetRef:
    name: {{ .Release.Name | quote }}
  minReplicaCount: {{ int .Values.replicas }}
  maxReplicaCount: {{ int $own.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 900} # each change is a rebalance
  triggers:
    # The workers' own figure. The group's offsets may wait for checkpoints, and overstate it.
    - type: prometheus
      metadata:
        serverAddress: {{ required "name your Prometheus, in autoscaling.prometheus" $own.prometheus | quote }}
        query: {{ $own.query | quote }}
        threshold: {{ int $own.lagPerWorker | quote }}
        ignoreNullValues: "false" # no figure is not no lag
    # With no lag left, this keeps the workers that removed it.
    - type: cpu
      metricType: AverageValue
      metadata:
        value: {{ $own.cpuPerWorker | quote }}
{{- end }}
