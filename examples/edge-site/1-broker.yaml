# An edge site on three nodes: `picket apply -f examples/edge-site`. With no uplink, first import the image on any
# one node. The broker keeps retained messages in a claim, which is a directory on its node.
apiVersion: v1
kind: ConfigMap
metadata: {name: site}
data:
  BROKER: 127.0.0.1   # Put n1's address here.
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
          listener 1883 $(BROKER)
          allow_anonymous true
          persistence true
          persistence_location /data/
          autosave_interval 10
          END
          exec mosquitto -c /tmp/mosquitto.conf
        envFrom: [configMapRef: {name: site}]
        readinessProbe:
          exec: {command: [sh, -c, "mosquitto_pub -h $BROKER -t health -n"]}
          periodSeconds: 1
        volumeMounts: [{name: data, mountPath: /data}]
        resources: {requests: {cpu: 100m}, limits: {memory: 32Mi}}
      volumes:
      - {name: data, persistentVolumeClaim: {claimName: broker}}
