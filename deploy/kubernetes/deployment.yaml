apiVersion: apps/v1
kind: Deployment
metadata:
  name: siameseduo
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "6066"
    spec:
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
          image: siameseduo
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
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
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
          configMap: {name: siameseduo}
        - name: secrets
          secret: {secretName: siameseduo, defaultMode: 288} # 0440
        - name: scratch
          emptyDir: {sizeLimit: 256Mi}
