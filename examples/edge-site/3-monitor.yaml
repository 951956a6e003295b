# Two replicas that share the collectors' messages. A rollout or a drain always leaves one running.
apiVersion: apps/v1
kind: Deployment
metadata: {name: monitor}
spec:
  replicas: 2
  selector: {matchLabels: {app: monitor}}
  template:
    metadata: {labels: {app: monitor}}
    spec:
      terminationGracePeriodSeconds: 1
      tolerations:   # Replace a replica on a silent node after 5 s, not 60.
      - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
      containers:
      - name: monitor
        image: eclipse-mosquitto:2
        command: [sh, -c, "touch /tmp/up; while :; do mosquitto_sub -h broker -v -t '$share/monitor/load/#'; sleep 1; done"]
        readinessProbe:
          exec: {command: [test, -e, /tmp/up]}
          periodSeconds: 1
        resources: {requests: {cpu: 100m}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: monitor}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: monitor}}
