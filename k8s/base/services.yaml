# One address, for a mesh, a gateway or a one-off call. It balances connections, not calls.
apiVersion: v1
kind: Service
metadata:
  name: legato
  labels:
    app.kubernetes.io/name: legato
spec:
  selector:
    app.kubernetes.io/name: legato
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
      appProtocol: grpc
---
# Every ready pod's address, for backends: dns:///legato-headless.legato.svc.cluster.local:50051
apiVersion: v1
kind: Service
metadata:
  name: legato-headless
  labels:
    app.kubernetes.io/name: legato
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: legato
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
      appProtocol: grpc
