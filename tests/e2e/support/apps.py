"""Manifests of apps/v1, and the form in which Kubernetes' answers about them and picket's are compared."""

import re

from batch import merged
from harness import container, until

APPS = "/apis/apps/v1/namespaces/default"
ROOTS = {"Deployment": "apps/v1", "ReplicaSet": "apps/v1", "DaemonSet": "apps/v1", "StatefulSet": "apps/v1",
         "PodDisruptionBudget": "policy/v1", "Service": "v1", "ServiceAccount": "v1"}
COUNTS = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "unavailableReplicas",
          "currentReplicas", "desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled",
          "numberReady", "numberAvailable", "numberUnavailable", "numberMisscheduled", "disruptionsAllowed",
          "currentHealthy", "desiredHealthy", "expectedPods")


def manifest(kind, name, **fields):
    return {"apiVersion": ROOTS[kind], "kind": kind, "metadata": {"name": name}, **fields}


def path_of(kind, name=""):
    root = "/api/v1" if ROOTS[kind] == "v1" else f"/apis/{ROOTS[kind]}"
    return f"{root}/namespaces/default/{kind.lower()}s/{name}".rstrip("/")


def app(kind, name, command="exec sleep 600", cpu=None, main=None, pod=None, **spec):
    """`main` and `pod` are more fields of the container and of the pod's spec."""
    template = {"metadata": {"labels": {"app": name}},
                "spec": {"containers": [container(command, cpu, **main or {})],
                         "terminationGracePeriodSeconds": 1, **(pod or {})}}
    return manifest(kind, name,
                    spec={"selector": {"matchLabels": {"app": name}}, "template": template, **spec})


def versioned(version):
    """The fields of a container that is ready unless its version starts with `bad`."""
    probe = {"exec": {"command": ["sh", "-c", 'case $VERSION in bad*) exit 1; esac']}, "periodSeconds": 1}
    return {"env": [{"name": "VERSION", "value": version}], "readinessProbe": probe}


def budget(name, **spec):
    return manifest("PodDisruptionBudget", name, spec={"selector": {"matchLabels": {"app": name}}, **spec})


def pods_of(agent, name):
    return agent.get(f"/api/v1/namespaces/default/pods?labelSelector=app%3D{name}")["items"]


def is_ready(pod):
    return any(
        (each["type"], each["status"]) == ("Ready", "True") for each in pod["status"].get("conditions", []))


def version_of(pod):
    return pod["spec"]["containers"][0]["env"][0]["value"]


def wait_ready(agent, name, count):
    """Returns the app's pods, once they are so many and all ready."""
    def ready():
        pods = pods_of(agent, name)
        return len(pods) == count and all(map(is_ready, pods)) and pods

    return until(ready, f"{name} to have {count} pods, all ready")


def manifest_of(case, version="v1"):
    kind, name = case["kind"], case["name"]
    if ROOTS[kind] == "apps/v1":
        base = app(kind, name, main={"image": "demo", **versioned(version)})
    else:
        base = {"PodDisruptionBudget": budget(name), "ServiceAccount": manifest(kind, name),
                "Service": manifest(kind, name, spec={"ports": [{"port": 80}]})}[kind]
    return merged(base, {key: case[key] for key in ("metadata", "spec") if key in case})


def patch_for(case, step):
    """The merge patch of a step that sets `version` or `spec`."""
    patch = {"spec": dict(step.get("spec", {}))}
    if "version" in step:
        patch["spec"]["template"] = manifest_of(case, step["version"])["spec"]["template"]
    return patch


def spec_summary(found):
    """Without the template, whose defaults are the pod's, and without a Service's addresses."""
    left_out = ("template", "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
    spec = {key: value for key, value in found.get("spec", {}).items() if key not in left_out and value != ""}
    for claim in spec.get("volumeClaimTemplates", []):
        claim["metadata"].pop("creationTimestamp", None)
    return {"generation": found["metadata"].get("generation"), "spec": spec}


def state_summary(get, case):
    """`get` reads a path from either server."""
    kind, name = case["kind"], case["name"]
    found = get(path_of(kind, name))
    status = found.get("status", {})
    selected = f"?labelSelector=app%3D{name}"
    pods = get(f"/api/v1/namespaces/default/pods{selected}")["items"]
    summary = {
        "observed": status.get("observedGeneration") == found["metadata"]["generation"],
        "counts": {key: status[key]
                   for key in COUNTS
                   if status.get(key)}, "conditions": sorted([each["type"], each["status"], each["reason"]]
                                                             for each in status.get("conditions", [])),
        "pods": sorted(f"{pod['metadata']['name'] + ' ' if kind == 'StatefulSet' else ''}{version_of(pod)}"
                       f"{'' if is_ready(pod) else ' unready'}" for pod in pods), }
    if kind == "Deployment":
        summary["revisions"] = {each["metadata"]["annotations"]["deployment.kubernetes.io/revision"]:
                                [version_of(each["spec"]["template"]), each["spec"]["replicas"]]
                                for each in get(path_of("ReplicaSet") + selected)["items"]}
    elif kind != "ReplicaSet":
        summary["revisions"] = {str(each["revision"]): version_of(each["data"]["spec"]["template"])
                                for each in get(f"{APPS}/controllerrevisions{selected}")["items"]}
    if "budget" in case:
        counts = get(path_of("PodDisruptionBudget", name)).get("status", {})
        summary["budget"] = {key: counts[key] for key in COUNTS if counts.get(key)}
    return summary


def rollout_summary(done, name):
    """Of a finished `rollout status --watch=false`: its exit status, and its first line if that is 0."""
    line = re.sub(rf"{name}-\w+", f"{name}-HASH", done.stdout.partition("\n")[0])
    return [done.returncode, line]
