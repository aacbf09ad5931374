image:
  repository: "" # required: your build of deploy/Dockerfile
  tag: "" # the chart's appVersion
  pullSecrets: [] # names

# Required: the workers' TOML, as with --set-file settings=siameseduo.toml.
settings: ""
# A secret that exists. Its keys become files in /etc/siameseduo/secrets.
secret: siameseduo

replicas: 2
resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 2Gi}
podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "6066"
nodeSelector: {}
tolerations: []
affinity: {}

# Needs KEDA, the metrics server, and a Prometheus that scrapes the workers. `replicas` is the least.
autoscaling:
  enabled: false
  prometheus: "" # required: such as http://prometheus.monitoring:9090
  query: sum(siameseduo_lag_records{topic="readings"})
  lagPerWorker: 50000
  cpuPerWorker: 600m
  maxReplicas: 4 # workers past the number of partitions would only stand by
