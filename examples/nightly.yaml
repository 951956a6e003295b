# A report at three each night. If the cluster was off then, it runs once on waking, until nine.
apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: "0 3 * * *"
  timeZone: Europe/Berlin
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 21600
  jobTemplate:
    spec:
      tasks:
        - name: report
          replicas: 1
          template:
            spec:
              restartPolicy: Never
              activeDeadlineSeconds: 3600
              containers:
                - name: main
                  command: [sh, -c, 'date; df -h /']
                  resources:
                    requests: {cpu: 100m}
