# An Open MPI job of two ranks, which greet and then pass a message round a ring.
# Each node needs: apt install openmpi-bin openssh-server python3-mpi4py
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: ring
spec:
  plugins:
    mpi: ["--master=master", "--worker=worker", "--port=22"]
  policies:
    - event: PodFailed
      action: RestartJob
  tasks:
    - name: master
      replicas: 1
      policies:
        - event: TaskCompleted
          action: CompleteJob
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: master
              command:
                - /bin/sh
                - -c
                - |
                  mpiexec --allow-run-as-root --host $MPI_HOST -np 2 /usr/bin/python3 -m mpi4py.bench helloworld &&
                  mpiexec --allow-run-as-root --host $MPI_HOST -np 2 /usr/bin/python3 -m mpi4py.bench ringtest
              workingDir: /tmp
              resources:
                requests: {cpu: 1}
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              command: [/bin/sh, -c, "mkdir -p /var/run/sshd; /usr/sbin/sshd -D"]
              ports:
                - {containerPort: 22, name: mpijob-port}
              resources:
                requests: {cpu: 1}
