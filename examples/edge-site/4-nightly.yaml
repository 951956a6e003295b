# A gang of two runs each night, in the room that the services leave.
apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: "0 2 * * *"
  jobTemplate:
    spec:
      minAvailable: 2
      tasks:
      - name: report
        replicas: 2
        template:
          spec:
            restartPolicy: Never
            containers:
            - name: report
              image: eclipse-mosquitto:2
              command: [sh, -c, "mosquitto_sub -h broker -t 'load/#' -C 3 -W 20"]
              resources: {requests: {cpu: 600m}}
