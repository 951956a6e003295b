"""Manifests in the manner of those that people already have for Volcano, stray fields and all."""

LAB = """
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: lab}
spec: {weight: 3, reclaimable: false, capability: {cpu: 8}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: solver, labels: {"volcano.sh/job-type": MPI}}
spec:
  schedulerName: volcano
  queue: lab
  maxRetry: 4
  minAvailable: 1
  plugins:
    env: []
    ssh: [--ssh-key-file-path=/home/lab/.ssh]
    svc: [--publish-not-ready-addresses=true, --disable-network-policy=true, --inject-hosts-env=true]
  policies: [{event: PodEvicted, action: RestartJob}]
  tasks:
    - name: rank
      replicas: 4
      template:
        metadata: {name: rank}
        spec:
          priorityClass: gold
          nodeSelector: {kubernetes.io/os: linux}
          containers:
            - {name: sshd, image: "lab/solver:2", resources: {}, ports: [{containerPort: 22, name: ssh}]}
    - name: launcher
      replicas: 1
      dependsOn: {name: [rank]}
      policies: [{event: TaskCompleted, action: CompleteJob}]
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: mpirun
              image: lab/solver:2
              imagePullPolicy: IfNotPresent
              command: [sh, -c, 'mpirun --hostfile /etc/volcano/rank.host solve ${VK_TASK_INDEX}']
---
"""


def test_a_stray_field_is_only_a_warning_on_request_and_a_repeated_task_never_is(mesh):
    agent = mesh.lone()

    def apply(text, *flags, status):
        return agent.cli("apply", "-f", "-", *flags, input=text, status=status)

    stray = 'unknown field "spec.tasks[0].template.spec.priorityClass"'
    assert stray in apply(LAB, status=1).stderr
    twice = LAB.replace("name: launcher", "name: rank").replace("dependsOn: {name: [rank]}", "")
    assert 'another task is named "rank"' in apply(twice, "--validate", "warn", status=1).stderr
    assert agent.job("solver") is None

    assert stray in apply(LAB, "--validate", "warn", status=0).stderr
    assert agent.job("solver")["spec"]["queue"] == "lab"
    assert apply(LAB, "--validate", "warn", status=0).stdout.count(" unchanged\n") == 2
