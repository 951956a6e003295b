"""One object of each of Kubernetes' kinds that a client may write, and series of server-side applies."""

from apps import app, budget, manifest
from harness import container, pod

CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
MAIN = {"image": "host", "ports": [{"name": "dns", "containerPort": 5353, "protocol": "UDP"}]}
BATCH = {"template": {"spec": {"restartPolicy": "Never",
                               "containers": [container("echo done", image="host")]}}}


def plain(version, kind, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "x"}, **fields}


# The image `host` needs `--host-images host`.
OBJECTS = [
    pod("x", containers=[container("echo hello; exec sleep 600", "100m", image="host")],
        terminationGracePeriodSeconds=1),
    plain("v1", "ConfigMap", data={"a": "1"}, binaryData={"b": "AAE="}),
    plain("v1", "Secret", data={"a": "MQ=="}, type="example.test/own"),
    plain("v1", "ServiceAccount", imagePullSecrets=[{"name": "x"}], secrets=[{"name": "x"}]),
    manifest("Service", "x", spec={
        "type": "LoadBalancer", "selector": {"app": "x"}, "ports": [{"port": 8053, "nodePort": 30053}],
        "sessionAffinity": "ClientIP", "sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 9}},
        "loadBalancerSourceRanges": ["192.0.2.0/24"], "publishNotReadyAddresses": True,
        "internalTrafficPolicy": "Local", "loadBalancerClass": "example.test/own"}),
    plain("v1", "PersistentVolumeClaim", spec={**CLAIM, "storageClassName": "absent"}),
    plain("v1", "PersistentVolume", spec={
        "capacity": {"storage": "1Mi"}, "accessModes": ["ReadWriteOnce"], "local": {"path": "/srv/x"},
        "claimRef": {"namespace": "default", "name": "other"}, "storageClassName": "own",
        "nodeAffinity": {"required": {"nodeSelectorTerms": [
            {"matchExpressions": [{"key": "disk", "operator": "Exists"}]}]}}}),
    plain("v1", "ResourceQuota", spec={"hard": {"pods": "500"}}),
    plain("v1", "LimitRange", spec={"limits": [
        {"type": "Container", "max": {"cpu": "4"}, "min": {"cpu": "1m"}, "default": {"cpu": "200m"},
         "defaultRequest": {"cpu": "10m"}, "maxLimitRequestRatio": {"cpu": "400"}}]}),
    plain("v1", "Namespace"),
    plain("scheduling.k8s.io/v1", "PriorityClass", value=7),
    plain("batch/v1", "Job", spec=BATCH),
    plain("batch/v1", "CronJob", spec={"schedule": "0 0 1 1 *", "jobTemplate": {"spec": BATCH}}),
    app("Deployment", "x", main={"image": "host"}, replicas=1, minReadySeconds=1),
    app("ReplicaSet", "y", main={"image": "host"}, replicas=1, minReadySeconds=1),
    app("DaemonSet", "z", main=MAIN, minReadySeconds=1, revisionHistoryLimit=3,
        updateStrategy={"rollingUpdate": {"maxUnavailable": "20%"}}),
    app("StatefulSet", "w", main={"image": "host"}, replicas=1, serviceName="x", minReadySeconds=1,
        podManagementPolicy="Parallel", revisionHistoryLimit=3, ordinals={"start": 2},
        updateStrategy={"rollingUpdate": {"partition": 1}},
        persistentVolumeClaimRetentionPolicy={"whenDeleted": "Delete", "whenScaled": "Retain"},
        volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": CLAIM}]),
    budget("x", minAvailable=0),
]
GLOBAL = ("Namespace", "Node", "PersistentVolume", "PriorityClass")


def collection_of(wanted):
    root = "/api/v1" if wanted["apiVersion"] == "v1" else f"/apis/{wanted['apiVersion']}"
    scope = "" if wanted["kind"] in GLOBAL else "/namespaces/default"
    plural = wanted["kind"].lower() + ("es" if wanted["kind"].endswith("Class") else "s")
    return f"{root}{scope}/{plural}"


def web(*containers, replicas=0, **pod_spec):
    wanted = app("Deployment", "x", pod={"containers": list(containers), **pod_spec}, paused=True)
    if replicas is not None:
        wanted["spec"]["replicas"] = replicas
    return wanted


def part(**spec):
    return manifest("Deployment", "x", spec=spec)


def within(*containers):
    return part(template={"spec": {"containers": list(containers)}})


def data(**entries):
    return plain("v1", "ConfigMap", data=entries)


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


A, B = {"name": "a", "image": "a:1"}, {"name": "b", "image": "b:1"}
# Each step is a manager, what it does (apply, force, or patch for a strategic merge patch) and the body.
APPLIES = {
    "a key that is left out goes": [("one", "apply", data(a="1", b="2")), ("one", "apply", data(a="3"))],
    "managers share a value, and conflict over a change": [
        ("one", "apply", data(a="1")), ("two", "apply", data(a="1", b="2")), ("two", "apply", data(a="9")),
        ("one", "apply", data(c="3")), ("two", "apply", data(a="9")), ("one", "force", data(a="5")),
        ("two", "apply", data(d="4"))],
    "a patch takes a field": [
        ("one", "apply", web(A, replicas=1)), ("scaler", "patch", part(replicas=2)),
        ("one", "apply", web(A, replicas=1)), ("one", "apply", web(A, replicas=None)),
        ("one", "force", web(A, replicas=1)), ("one", "apply", web(A, replicas=0))],
    "lists merge by their keys": [
        ("one", "apply", web({**A, "env": env(X="1", Y="2")})),
        ("two", "apply", within({"name": "a", "env": env(Z="3")}, B)),
        ("one", "apply", web({**A, "env": env(Y="2")})),
        ("two", "apply", within({"name": "a", "env": env(Y="4")})), ("two", "apply", within(B))],
    "an item goes with its defaults, though another has changed it": [
        ("one", "apply", web(A, B)), ("setter", "patch", within({**B, "image": "b:2"})),
        ("one", "apply", web(A, B)), ("one", "apply", web(A))],
    "a source is swapped": [
        ("one", "apply", web(A, volumes=[{"name": "v", "configMap": {"name": "c"}}])),
        ("one", "apply", web(A, volumes=[{"name": "v", "emptyDir": {}}])),
        ("one", "apply", web(A, volumes=[{"name": "v", "secret": {"secretName": "s"}}])),
        ("one", "apply", web(A))],
    "the order of items is the applier's": [
        ("one", "apply", web(A, B)), ("one", "apply", web(B, A)),
        ("two", "apply", within({"name": "a", "workingDir": "/tmp"}))],
    "a port is told by its protocol too": [
        ("one", "apply",
         web({**A, "ports": [{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}]})),
        ("one", "apply", web({**A, "ports": [{"containerPort": 53, "protocol": "UDP"}]}))],
    "a selector and a command have one value": [
        ("one", "apply", web({**A, "args": ["1"]}, nodeSelector={"a": "1"})),
        ("two", "apply", part(template={"spec": {"nodeSelector": {"b": "2"}}})),
        ("two", "apply", within({"name": "a", "args": ["2"]})),
        ("two", "force", part(template={"spec": {"nodeSelector": {"b": "2"}}}))],
}


def summary(found):
    """Without the defaults that picket leaves unsaid."""
    if "data" in found:
        return found["data"]
    spec = found["spec"]["template"]["spec"]
    kept = ("name", "image", "args", "env", "ports", "workingDir")
    return {"replicas": found["spec"]["replicas"], "nodeSelector": spec.get("nodeSelector"),
            "volumes": [sorted(each) for each in spec.get("volumes", [])],
            "containers": [{key: each[key] for key in kept if key in each} for each in spec["containers"]]}


def play(steps, request):
    """`request` takes a method, a path, a body and its type. Returns each step's code and what it left."""
    path, outcomes = f"{collection_of(steps[0][2])}/x", []
    for manager, verb, body in steps:
        media = "strategic-merge-patch+json" if verb == "patch" else "apply-patch+yaml"
        query = f"?fieldManager={manager}" + ("&force=true" if verb == "force" else "")
        code, answer = request("PATCH", path + query, body, f"application/{media}")
        found = request("GET", path, None, "application/json")[1]
        managers = sorted([each["manager"], each["operation"]] for each in found["metadata"]["managedFields"])
        field = answer["message"].rpartition(": ")[2] if code == 409 else None
        outcomes.append({"code": code, "conflict": field, "managers": managers, "left": summary(found)})
    request("DELETE", path, None, "application/json")
    return outcomes
