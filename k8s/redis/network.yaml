# Not headless: its address outlives the pod, so no cached DNS answer delays recovery.
apiVersion: v1
kind: Service
metadata:
  name: legato-redis
  labels:
    app.kubernetes.io/name: legato-redis
spec:
  selector:
    app.kubernetes.io/name: legato-redis
  ports:
    - name: redis
      port: 6379
      targetPort: redis
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: legato-redis
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: legato-redis
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: legato
      ports:
        - port: 6379
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: legato-to-redis
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: legato
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: legato-redis
      ports:
        - port: 6379
