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
    # The usual ports of Redis, its TLS and Sentinel. Put your own here, and narrow it with a `to`.
    - ports:
        - port: 6379
        - port: 6380
        - port: 26379
