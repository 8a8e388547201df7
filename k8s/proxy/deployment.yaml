apiVersion: apps/v1
kind: Deployment
metadata:
  name: legato-proxy
  labels:
    app.kubernetes.io/name: legato-proxy
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: legato-proxy
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: legato-proxy
        legato-client: "true"
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8484"
        prometheus.io/path: /legato/metrics
    spec:
      # The Service named legato-proxy would otherwise inject LEGATO_PROXY_PORT=tcp://...
      enableServiceLinks: false
      automountServiceAccountToken: false
      # More than LEGATO_DRAIN_S and LEGATO_PROXY_GRACE_S together, with time for the last records.
      terminationGracePeriodSeconds: 140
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
              app.kubernetes.io/name: legato-proxy
      containers:
        - name: proxy
          image: legato
          # Not the image's entrypoint, which copies kernels that only the service needs.
          command: [legato]
          args: [proxy]
          envFrom:
            - configMapRef:
                name: legato-proxy
          ports:
            - name: http
              containerPort: 8484
          readinessProbe:
            httpGet:
              path: /legato/health
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /legato/health
              port: http
            initialDelaySeconds: 10
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests:
              cpu: "1"
              memory: 256Mi
            # No CPU limit: readers would see the throttling. Memory has room for several large prompts at once.
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tokens
              mountPath: /etc/legato/tokens
              readOnly: true
      volumes:
        - name: tokens
          secret:
            secretName: legato-tokens
            defaultMode: 0440
            # Without the admin tokens, so profiles are read and erased only through the service.
            items:
              - key: backend
                path: backend
