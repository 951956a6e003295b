# One collector on each node, which publishes the node's load.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: collector}
spec:
  selector: {matchLabels: {app: collector}}
  template:
    metadata: {labels: {app: collector}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: collector
        image: eclipse-mosquitto:2
        command: [sh, -c, "while :; do mosquitto_pub -h broker -t load/$NODE -m \"`cat /proc/loadavg`\"; sleep 1; done"]
        env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
        resources: {requests: {cpu: 50m}}
