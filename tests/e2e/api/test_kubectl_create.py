"""`kubectl create job` and `create cronjob` send protobuf, which must lose nothing of a pod template."""

from batch import BATCH, host_cron_job

SELECTOR = {"matchLabels": {"app": "a", "empty": ""},
            "matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["db"]}]}
NODES = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a", "b"]}],
         "matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n9"]}]}
APART = {"labelSelector": SELECTOR, "namespaces": ["default"], "topologyKey": "kubernetes.io/hostname"}
NEAR = {**APART, "topologyKey": "zone", "matchLabelKeys": ["a"], "mismatchLabelKeys": ["b"]}
ITEMS = [{"key": "k", "path": "p", "mode": 0}]
FIELDS = [{"path": "n", "mode": 0, "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}},
          {"path": "c", "resourceFieldRef": {"containerName": "main", "resource": "limits.cpu"}}]
SOURCES = [{"configMap": {"name": "m", "items": ITEMS, "optional": False}},
           {"downwardAPI": {"items": FIELDS}},
           {"secret": {"name": "s", "items": [{"key": "k", "path": "q"}], "optional": True}},
           {"serviceAccountToken": {"audience": "a", "expirationSeconds": 600, "path": "t"}}]

CONTAINER = {
    "name": "main", "image": "demo", "imagePullPolicy": "Never", "command": ["sh", "-c"],
    "args": ["true", ""], "workingDir": "/tmp", "stdin": True, "stdinOnce": True,
    "terminationMessagePath": "/tmp/last", "terminationMessagePolicy": "FallbackToLogsOnError",
    "ports": [{"name": "http", "containerPort": 8080, "hostPort": 8080, "hostIP": "0.0.0.0"},
              {"containerPort": 53, "protocol": "UDP"}],
    "env": [{"name": "PLAIN", "value": "x"}, {"name": "EMPTY"},
            {"name": "POD", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}},
            {"name": "CPU", "valueFrom": {"resourceFieldRef": {"resource": "requests.cpu"}}},
            {"name": "MEM", "valueFrom": {"resourceFieldRef": {
                "containerName": "main", "resource": "limits.memory", "divisor": "1Mi"}}},
            {"name": "CM", "valueFrom": {"configMapKeyRef": {"name": "m", "key": "k", "optional": False}}},
            {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k", "optional": True}}}],
    "envFrom": [{"prefix": "M_", "configMapRef": {"name": "m"}},
                {"secretRef": {"name": "s", "optional": False}}],
    "resources": {"requests": {"cpu": "250m", "memory": "0"},
                  "limits": {"memory": "64Mi", "example.com/fpga": "1"}},
    "volumeMounts": [{"name": "scratch", "mountPath": "/scratch", "subPath": "a"},
                     {"name": "host", "mountPath": "/host", "readOnly": True, "subPathExpr": "$(POD)",
                      "mountPropagation": "HostToContainer"}],
    "readinessProbe": {"httpGet": {"path": "/up", "port": "http", "host": "127.0.0.1", "scheme": "HTTP",
                                   "httpHeaders": [{"name": "A", "value": "b"}]},
                       "initialDelaySeconds": 1, "timeoutSeconds": 2, "periodSeconds": 3,
                       "successThreshold": 4, "failureThreshold": 5},
    "livenessProbe": {"tcpSocket": {"port": 8080, "host": "127.0.0.1"}, "terminationGracePeriodSeconds": 6},
    "startupProbe": {"exec": {"command": ["true"]}},
    "lifecycle": {"postStart": {"httpGet": {"port": 8080}}, "preStop": {"sleep": {"seconds": 1}}},
    "securityContext": {"runAsUser": 0, "runAsGroup": 0, "runAsNonRoot": False, "privileged": False,
                        "allowPrivilegeEscalation": False, "readOnlyRootFilesystem": False,
                        "capabilities": {"add": ["NET_RAW"], "drop": ["ALL"]},
                        "procMount": "Default", "appArmorProfile": {"type": "Unconfined"},
                        "seccompProfile": {"type": "Unconfined"}},
}
POD_SPEC = {
    "containers": [CONTAINER], "restartPolicy": "Never", "terminationGracePeriodSeconds": 2,
    "initContainers": [{"name": "side", "image": "demo", "command": ["true"], "restartPolicy": "Always",
                        "startupProbe": {"grpc": {"port": 9090, "service": "db"}},
                        "tty": True, "lifecycle": {"preStop": {"exec": {"command": ["true"]}}}}],
    "activeDeadlineSeconds": 60, "nodeSelector": {"disk": "ssd"}, "schedulerName": "volcano",
    "priorityClassName": "high", "hostname": "h", "subdomain": "d", "hostNetwork": True, "hostPID": True,
    "hostIPC": True, "shareProcessNamespace": False, "setHostnameAsFQDN": False, "os": {"name": "linux"},
    "automountServiceAccountToken": False, "serviceAccountName": "default", "serviceAccount": "default",
    "dnsPolicy": "Default", "runtimeClassName": "nvidia", "imagePullSecrets": [{"name": "s"}],
    "hostAliases": [{"ip": "127.0.0.2", "hostnames": ["a", "b"]}],
    "securityContext": {"runAsUser": 1000, "runAsGroup": 0, "runAsNonRoot": True, "fsGroup": 0,
                        "supplementalGroups": [0, 7], "seccompProfile": {"type": "RuntimeDefault"},
                        "supplementalGroupsPolicy": "Merge", "appArmorProfile": {"type": "Unconfined"}},
    "hostUsers": True, "dnsConfig": {"nameservers": ["192.0.2.1"], "searches": ["a.test"],
                                     "options": [{"name": "ndots", "value": "1"}, {"name": "edns0"}]},
    "tolerations": [{"operator": "Exists"},
                    {"key": "a", "value": "b", "effect": "NoExecute", "tolerationSeconds": 0}],
    "topologySpreadConstraints": [{"maxSkew": 2, "topologyKey": "zone", "matchLabelKeys": ["a"],
                                   "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": {}}],
    "affinity": {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [NODES]},
                         "preferredDuringSchedulingIgnoredDuringExecution": [
                             {"weight": 5, "preference": NODES}]},
        "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [NEAR],
                        "preferredDuringSchedulingIgnoredDuringExecution": [
                            {"weight": 3, "podAffinityTerm": NEAR}]},
        "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [APART],
                            "preferredDuringSchedulingIgnoredDuringExecution": [
                                {"weight": 7, "podAffinityTerm": APART}]}},
    "volumes": [{"name": "scratch", "emptyDir": {}},
                {"name": "info", "downwardAPI": {"items": FIELDS, "defaultMode": 0o400}},
                {"name": "all", "projected": {"sources": SOURCES, "defaultMode": 0o400}},
                {"name": "ram", "emptyDir": {"medium": "Memory", "sizeLimit": "1Mi"}},
                {"name": "host", "hostPath": {"path": "/tmp", "type": "Directory"}},
                {"name": "m",
                 "configMap": {"name": "m", "items": ITEMS, "defaultMode": 0, "optional": False}},
                {"name": "s", "secret": {"secretName": "s", "items": ITEMS, "defaultMode": 0o400}}],
}
JOB_SPEC = {
    "suspend": True, "completionMode": "Indexed", "completions": 4, "parallelism": 0, "backoffLimit": 0,
    "backoffLimitPerIndex": 0, "maxFailedIndexes": 0, "activeDeadlineSeconds": 600, "manualSelector": False,
    "ttlSecondsAfterFinished": 0, "podReplacementPolicy": "Failed",
    "podFailurePolicy": {"rules": [
        {"action": "FailIndex",
         "onExitCodes": {"containerName": "main", "operator": "NotIn", "values": [-1, 0, 3]}},
        {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]},
    "successPolicy": {"rules": [{"succeededIndexes": "0-2", "succeededCount": 2}]},
    "template": {"metadata": {"labels": {"app": "a"}, "annotations": {"note": ""}}, "spec": POD_SPEC},
}


def comparable_spec(agent, name):
    """Without what is generated from the job's name and UID."""
    spec = agent.get(f"{BATCH}/jobs/{name}")["spec"]
    del spec["selector"]
    metadata = spec["template"]["metadata"]
    metadata["labels"] = {key: value for key, value in metadata["labels"].items()
                          if not key.endswith(("controller-uid", "job-name"))}
    return spec


def test_a_job_from_a_cron_job_is_the_job_that_json_would_make(mesh, kubectl):
    [agent] = mesh.form(1)
    job_template = {"metadata": {"labels": {"from": "template"}}, "spec": JOB_SPEC}
    agent.apply({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"},
                 "value": 9},
                {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "rich"},
                 "spec": {"schedule": "0 0 1 1 *", "jobTemplate": job_template}},
                {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "json"}, "spec": JOB_SPEC})
    assert kubectl(agent)("create", "job", "protobuf", "--from=cronjob/rich").stderr == ""
    assert comparable_spec(agent, "protobuf") == comparable_spec(agent, "json")
    assert comparable_spec(agent, "protobuf")["template"]["spec"]["securityContext"]["fsGroup"] == 0
    metadata = agent.get(f"{BATCH}/jobs/protobuf")["metadata"]
    assert metadata["labels"] == {"from": "template"}
    assert [(each["kind"], each["name"]) for each in metadata["ownerReferences"]] == [("CronJob", "rich")]


def test_a_host_pod_stays_one_and_a_cron_job_is_created(mesh, kubectl):
    [agent] = mesh.form(1)
    kube = kubectl(agent)
    agent.apply(host_cron_job("host", "true"))
    kube("create", "job", "now", "--from=cronjob/host")
    assert "image" not in comparable_spec(agent, "now")["template"]["spec"]["containers"][0]

    kube("create", "cronjob", "made", "--image=demo", "--schedule=0 0 1 1 *", "--", "echo", "hi")
    spec = agent.get(f"{BATCH}/cronjobs/made")["spec"]
    pod_spec = spec["jobTemplate"]["spec"]["template"]["spec"]
    assert (spec["schedule"], spec["concurrencyPolicy"], spec["successfulJobsHistoryLimit"]) == (
        "0 0 1 1 *", "Allow", 3)
    assert pod_spec["restartPolicy"] == "OnFailure"
    assert pod_spec["containers"] == [{"name": "made", "image": "demo", "command": ["echo", "hi"]}]
