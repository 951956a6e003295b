# Three workers that start together or not at all.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: train
spec:
  minAvailable: 3
  tasks:
    - name: worker
      replicas: 3
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              command: [sh, -c, 'echo "$(date +%T) starts on $PICKET_NODE"; sleep 2; echo "$(date +%T) ends"']
              resources:
                requests: {cpu: 1}
