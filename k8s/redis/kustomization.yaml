apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - stateful-set.yaml
  - network.yaml
configMapGenerator:
  - name: legato-redis
    files:
      - redis.conf
