# Five independent runs, two at a time. Each reads its number from JOB_COMPLETION_INDEX, and gets one retry.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
spec:
  completionMode: Indexed
  completions: 5
  parallelism: 2
  backoffLimitPerIndex: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          command: [sh, -c, 'echo "run $JOB_COMPLETION_INDEX"']
          resources:
            requests: {cpu: 100m}
