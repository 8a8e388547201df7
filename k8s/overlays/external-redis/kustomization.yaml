# Legato on a Redis that you run. The Secret legato-redis holds its `url` and, unless the URL does, its `password`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: legato
resources:
  - ../../base
  - network-policy.yaml
patches:
  - path: deployment.yaml
