# The dashboard, as a ConfigMap that Grafana's sidecar picks up.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: legato
configMapGenerator:
  - name: legato-dashboard
    files:
      - legato.json=dashboard.json
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
