apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, disruption-budget.yaml]
labels:
  - pairs: {app.kubernetes.io/name: siameseduo}
    includeSelectors: true
images:
  - {name: siameseduo, newName: registry.example.com/siameseduo, newTag: 0.2.0}
# Its name follows its content, so a change of settings restarts the workers.
configMapGenerator:
  - {name: siameseduo, files: [siameseduo.toml]}
