"""Manifests of batch/v1, and the form in which Kubernetes' answers and picket's are compared."""

import json
import re

from harness import container, until

BATCH = "/apis/batch/v1/namespaces/default"
PODS = "/api/v1/namespaces/default/pods"
TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io"
TEMPLATE = {"spec": {"restartPolicy": "Never",
                     "containers": [{"name": "main", "image": "demo", "command": ["true"]}]}}
BASES = {
    "Job": {"spec": {"template": TEMPLATE}},
    "CronJob": {"spec": {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": TEMPLATE}}}},
}


def merged(base, patch):
    """A JSON merge patch, applied to a copy."""
    if not isinstance(patch, dict):
        return patch
    base = base if isinstance(base, dict) else {}
    keys = [key for key in {**base, **patch} if patch.get(key, True) is not None]
    return json.loads(json.dumps({key: merged(base.get(key), patch[key]) if key in patch else base[key]
                                  for key in keys}))


def manifest_of(case):
    kind = case.get("kind", "Job")
    plain = {"apiVersion": "batch/v1", "kind": kind, "metadata": {"name": case["name"]}, **BASES[kind]}
    return merged(plain, {key: case[key] for key in ("metadata", "spec") if key in case})


def host_job(name, command, cpu=None, annotations=None, **spec):
    template = {"metadata": annotations and {"annotations": annotations},
                "spec": {"containers": [container(command, cpu)]}}
    return manifest_of({"name": name, "spec": merged({"template": template}, spec)})


def host_cron_job(name, command, **spec):
    template = {"spec": host_job(name, command)["spec"]}
    return manifest_of({"name": name, "kind": "CronJob", "spec": {"jobTemplate": template, **spec}})


def pods_of(agent, job_name):
    return agent.get(f"{PODS}?labelSelector=batch.kubernetes.io/job-name%3D{job_name}")["items"]


def wait_condition(agent, job_name, wanted):
    def reached():
        conditions = agent.get(f"{BATCH}/jobs/{job_name}")["status"].get("conditions", [])
        return next((each for each in conditions if (each["type"], each["status"]) == (wanted, "True")), None)

    return until(reached, f"job {job_name} to be {wanted}")


def path_of(case):
    return f"{BATCH}/{case.get('kind', 'Job').lower()}s"


def must(agent, *request, **headers):
    status, body = agent.request(*request, **headers)
    assert status < 300, body
    return body


def assert_written_as_recorded(agent, case, path, manifest, own_field=None):
    if "patch" in case:
        must(agent, "POST", path, manifest)
        code, body = agent.request("PATCH", f"{path}/{case['name']}", case["patch"])
        must(agent, "DELETE", f"{path}/{case['name']}")
    else:
        code, body = agent.request("POST", path + "?dryRun=All", manifest)
    assert code == case["code"], body
    if "causes" in case:
        assert body["reason"] == case["reason"]
        # picket gives one cause, in its own words, and may name a field within the one that Kubernetes names.
        [cause] = body["details"]["causes"]
        fields = [own_field or field for field, _ in case["causes"]]
        assert any(f"{cause['field']}.".startswith((f"{field}.", f"{field}[")) for field in fields), cause
    elif "patch" in case:
        assert merged(body, case["patch"]) == body


def stable(value):
    """With UID and TIME for what differs from run to run."""
    text = re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UID", json.dumps(value))
    return json.loads(re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)", "TIME", text))


def stable_row(cells):
    return [re.sub(r"^(\d+[smh])+$", "DURATION", str(cell)) for cell in stable(cells)]


def without_suffix(text, job_name):
    """With ????? for the random end of each pod's name."""
    return re.sub(rf"\b({job_name}(-\d+)?-)[a-z0-9]{{5}}\b", r"\1?????", text)


def metadata_of(found):
    return {key: found["metadata"][key] for key in ("name", "labels", "annotations", "ownerReferences")
            if found["metadata"].get(key)}


def object_summary(found):
    return stable({"metadata": metadata_of(found), "spec": found["spec"]})


def status_summary(job):
    """Counts of zero are left out, as are the controller's notes to itself."""
    status = {key: value for key, value in job.get("status", {}).items()
              if value and key != "uncountedTerminatedPods"}
    if "conditions" in status:
        status["conditions"] = [[each.get(key) for key in ("type", "status", "reason", "message")]
                                for each in status["conditions"]]
    return stable(json.loads(without_suffix(json.dumps(status), job["metadata"]["name"])))


def pod_summary(pod, job_name):
    summary = {**metadata_of(pod), "hostname": pod["spec"].get("hostname"),
               "env": pod["spec"]["containers"][0].get("env")}
    summary["name"] = without_suffix(summary["name"], job_name)
    return stable({key: value for key, value in summary.items() if value})


def pods_left(pods, job_name):
    return sorted(f"{without_suffix(pod['metadata']['name'], job_name)} {pod['status']['phase']}"
                  for pod in pods)


def index_of(pod):
    return pod["metadata"].get("annotations", {}).get("batch.kubernetes.io/job-completion-index", "any")


def oldest_live(pods):
    live = [pod for pod in pods
            if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]]
    return min(live, key=lambda pod: (index_of(pod), pod["metadata"]["creationTimestamp"]))


def request_for(step, job_name, pods):
    """The method, path and body of a step's action, or None if the step only waits or releases."""
    if "patch" in step:
        return "PATCH", f"{BATCH}/jobs/{job_name}", {"spec": step["patch"]}
    if step.get("do") not in ("delete", "evict"):
        return None
    name = oldest_live(pods)["metadata"]["name"]
    if step["do"] == "delete":
        return "DELETE", f"{PODS}/{name}", None
    return "POST", f"{PODS}/{name}/eviction", {"apiVersion": "policy/v1", "kind": "Eviction",
                                               "metadata": {"name": name, "namespace": "default"}}
