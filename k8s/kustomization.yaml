# Legato with a Redis of its own. docs/kubernetes.md says which two Secrets to create first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: legato
resources:
  - base
  - redis
configMapGenerator:
  - name: legato
    behavior: merge
    literals:
      - LEGATO_REDIS_URL=redis://legato-redis:6379
