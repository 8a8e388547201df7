# Legato without a Redis: whatever builds on this sets LEGATO_REDIS_URL.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - deployment.yaml
  - services.yaml
  - scaling.yaml
  - network-policy.yaml
images:
  # Set newName to where you pushed the image.
  - name: legato
    newTag: 0.2.0
# Its name ends in a hash of its contents, so a change of settings rolls the pods.
configMapGenerator:
  - name: legato
    envs:
      - settings.env
