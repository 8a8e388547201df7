apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: legato
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: legato
  minReplicas: 3
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          # Two pods of three can then carry the load of all.
          averageUtilization: 60
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: legato
spec:
  maxUnavailable: 1
  # A pod that cannot start must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: legato
