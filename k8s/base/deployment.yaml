apiVersion: apps/v1
kind: Deployment
metadata:
  name: legato
  labels:
    app.kubernetes.io/name: legato
spec:
  # No `replicas`: the autoscaler owns it, and every apply would set it back.
  selector:
    matchLabels:
      app.kubernetes.io/name: legato
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  # Lets a new pod reach DNS before an old one leaves.
  minReadySeconds: 10
  template:
    metadata:
      labels:
        app.kubernetes.io/name: legato
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # The Service named legato would otherwise inject LEGATO_PORT=tcp://...
      enableServiceLinks: false
      automountServiceAccountToken: false
      # More than LEGATO_DRAIN_S and LEGATO_GRACE_S together.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: legato
          matchLabelKeys: [pod-template-hash]
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: legato
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: legato
          image: legato
          # No `command`: the image's entrypoint finds the compiled kernels.
          args: [serve]
          envFrom:
            - configMapRef:
                name: legato
          env:
            - name: LEGATO_REDIS_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: legato-redis
                  key: password
          ports:
            - name: grpc
              containerPort: 50051
            - name: probes
              containerPort: 50052
            - name: metrics
              containerPort: 9464
          # The probes have a port of their own, which neither load, TLS nor Redis touches.
          startupProbe:
            grpc:
              port: 50052
            periodSeconds: 1
            # Time enough to compile the kernels, should those in the image ever not fit.
            failureThreshold: 180
          readinessProbe:
            grpc:
              port: 50052
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            grpc:
              port: 50052
              service: liveness
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          resources:
            requests:
              cpu: "1"
              memory: 512Mi
            # No CPU limit: throttling stalls a process for up to 100 ms, which is a call's whole budget.
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            # A whole folder, because a subPath mount never sees a rotated Secret.
            - name: tokens
              mountPath: /etc/legato/tokens
              readOnly: true
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 256Mi
        - name: tokens
          secret:
            secretName: legato-tokens
            defaultMode: 0440
