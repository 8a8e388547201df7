apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: legato-redis
  labels:
    app.kubernetes.io/name: legato-redis
spec:
  serviceName: legato-redis
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: legato-redis
  template:
    metadata:
      labels:
        app.kubernetes.io/name: legato-redis
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: redis
          image: redis:7.4-alpine
          # The shell drops a newline at the password's end, as Legato does. Redis then hides its arguments from `ps`.
          command:
            - sh
            - -c
            - exec redis-server /etc/redis/redis.conf --requirepass "$(printenv PASSWORD)"
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef:
                  name: legato-redis
                  key: password
          ports:
            - name: redis
              containerPort: 6379
          readinessProbe:
            exec:
              command:
                - sh
                - -c
                - REDISCLI_AUTH="$(printenv PASSWORD)" redis-cli -p 6379 ping | grep -q PONG
            periodSeconds: 2
            timeoutSeconds: 2
          # Any reply will do, so a Redis that is loading a large file is left to finish.
          livenessProbe:
            exec:
              command:
                - sh
                - -c
                - redis-cli -p 6379 ping | grep -q .
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 250m
              memory: 2Gi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
            - name: config
              mountPath: /etc/redis
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: legato-redis
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 8Gi
