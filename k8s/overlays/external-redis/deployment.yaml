apiVersion: apps/v1
kind: Deployment
metadata:
  name: legato
spec:
  template:
    spec:
      containers:
        - name: legato
          env:
            - name: LEGATO_REDIS_URL
              valueFrom:
                secretKeyRef:
                  name: legato-redis
                  key: url
            - name: LEGATO_REDIS_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: legato-redis
                  key: password
                  optional: true
          volumeMounts:
            - name: redis-tls
              mountPath: /etc/legato/redis-tls
              readOnly: true
      volumes:
        # For a private authority or a client certificate, which the URL's options then name.
        - name: redis-tls
          secret:
            secretName: legato-redis-tls
            optional: true
            defaultMode: 0440
