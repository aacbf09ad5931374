apiVersion: 1
providers:
  - {name: siameseduo, type: file, options: {path: /etc/grafana/dashboards}}
