# The kubelet's probes need no rule. The way out to Redis is opened by whatever provides one.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: legato
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: legato
  policyTypes: [Ingress, Egress]
  ingress:
    # Pods with this label, in any namespace. They still need a token.
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels:
              legato-client: "true"
      ports:
        - port: 50051
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 9464
  egress:
    # To any address, because a node-local DNS cache is not a pod.
    - ports:
        - port: 53
          protocol: UDP
        - port: 53
          protocol: TCP
    # An OpenTelemetry collector in the cluster.
    - to:
        - namespaceSelector: {}
      ports:
        - port: 4317
        - port: 4318
