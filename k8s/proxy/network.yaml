apiVersion: v1
kind: Service
metadata:
  name: legato-proxy
  labels:
    app.kubernetes.io/name: legato-proxy
spec:
  selector:
    app.kubernetes.io/name: legato-proxy
  ports:
    - name: http
      port: 8484
      targetPort: http
      appProtocol: http
---
# The way out is left open, since the upstream may be anywhere.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: legato-proxy
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: legato-proxy
  policyTypes: [Ingress]
  ingress:
    # Without a token, these get only health and metrics.
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels:
              legato-client: "true"
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 8484
