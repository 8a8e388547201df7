# `legato proxy`, beside a Legato that is already deployed. Set its upstream in settings.env.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: legato
resources:
  - deployment.yaml
  - network.yaml
  - scaling.yaml
images:
  # Set newName to where you pushed the image.
  - name: legato
    newTag: 0.2.0
configMapGenerator:
  - name: legato-proxy
    envs:
      - settings.env
