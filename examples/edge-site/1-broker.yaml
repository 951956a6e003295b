# An edge site on three nodes: `picket apply -f examples/edge-site`. With no uplink, first import the image on any
# one node. The broker keeps retained messages in a claim, which is a directory on its node.
apiVersion: v1
kind: Service
metadata: {name: broker}
spec:
  type: LoadBalancer   # Pods reach it by name, and the site's devices at any node's address.
  selector: {app: broker}
  ports: [{port: 1883}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: broker}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 64Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: broker}
spec:
  selector: {matchLabels: {app: broker}}
  template:
    metadata: {labels: {app: broker}}
    spec:
      nodeSelector: {kubernetes.io/hostname: n1}
      securityContext: {runAsUser: 1883, runAsGroup: 1883, fsGroup: 1883}
      containers:
      - name: mosquitto
        image: eclipse-mosquitto:2
        command:
        - sh
        - -c
        - |
          cat > /tmp/mosquitto.conf <<END
          listener 1883
          allow_anonymous true
          persistence true
          persistence_location /data/
          autosave_interval 10
          END
          exec mosquitto -c /tmp/mosquitto.conf
        readinessProbe:
          exec: {command: [mosquitto_pub, -t, health, -n]}
          periodSeconds: 1
        volumeMounts: [{name: data, mountPath: /data}]
        resources: {requests: {cpu: 100m}, limits: {memory: 32Mi}}
      volumes:
      - {name: data, persistentVolumeClaim: {claimName: broker}}
