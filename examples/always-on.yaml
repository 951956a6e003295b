# A job that is retried for ever, and moves to another node when its own is lost. For a service, see edge-site/.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: beacon
spec:
  maxRetry: -1
  policies:
    - event: PodFailed
      action: RestartPod
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Always  # A crash is mended on the node, even with no leader in reach.
          tolerations:
            - key: node.kubernetes.io/unreachable
              operator: Exists
              effect: NoExecute
              tolerationSeconds: 5
          containers:
            - name: main
              command: [sh, -c, 'echo "up on $PICKET_NODE"; exec sleep infinity']
              resources:
                requests: {cpu: 100m}
