"""Writes data/apps_v1.json: a real Kubernetes' answers to apps_cases.py. Run `./dev record-kubernetes`."""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import apps
import apps_cases
from batch import PODS, TABLE
from harness import until
from record_kubernetes import SETTLED_SECONDS, main, now, record_write

ABOUT = (
    "Recorded from kube-apiserver and kube-controller-manager {} by ./dev record-kubernetes, with three "
    "nodes. A pod is ready unless its version starts with bad. Each step of a run has the app's state once "
    "it had settled, and the exit status and first line of `kubectl rollout status --watch=false`."
)
CONTROLLERS = "deployment,replicaset,daemonset,statefulset,disruption,garbagecollector"
NODES = ("n1", "n2", "n3")


def play_kubelets(api, stop):
    while not stop.wait(0.1):
        for pod in api.must("GET", PODS)["items"]:
            path = f"{PODS}/{pod['metadata']['name']}"
            if "deletionTimestamp" in pod["metadata"]:
                api.request("DELETE", path,
                            {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}})
            elif pod["status"]["phase"] == "Pending":
                node = next((each for each in NODES if f"'{each}'" in str(pod["spec"].get("affinity"))),
                            NODES[0])
                api.request("POST", path + "/binding",
                            {"metadata": pod["metadata"], "target": {"name": node}})
                ready = {"type": "Ready", "status": str(not apps.version_of(pod).startswith("bad")),
                         "lastTransitionTime": now()}
                api.request("PATCH", path + "/status",
                            {"status": {"phase": "Running", "conditions": [ready]}})


def settled_state(api, case):
    state, since, deadline = None, time.monotonic(), time.monotonic() + 120
    while time.monotonic() < since + SETTLED_SECONDS:
        assert time.monotonic() < deadline, f"{case['name']} never settled"
        time.sleep(0.3)
        if (latest := apps.state_summary(lambda path: api.must("GET", path), case)) != state:
            state, since = latest, time.monotonic()
    return state


def record_run(api, case):
    kind, name, steps = case["kind"], case["name"], []
    api.must("POST", apps.path_of(kind), apps.manifest_of(case))
    if "budget" in case:
        api.must("POST", apps.path_of("PodDisruptionBudget"), apps.budget(name, **case["budget"]))
    for step in case["steps"]:
        if "kubectl" in step:
            api.kubectl("rollout", *step["kubectl"], f"{kind}/{name}")
        elif step:
            api.must("PATCH", apps.path_of(kind, name), apps.patch_for(case, step))
        time.sleep(step.get("wait", 0))
        state = settled_state(api, case)
        status = api.kubectl("rollout", "status", "--watch=false", f"{kind}/{name}", check=False)
        steps.append({**step, "state": state, "rolloutStatus": apps.rollout_summary(status, name)})
    return {**case, "steps": steps}


def record_default(api, case):
    made = api.must("POST", apps.path_of(case["kind"]) + "?dryRun=All", apps.manifest_of(case))
    return {**case, "stored": apps.spec_summary(made)}


def record(api):
    api.start_api()
    recorded = {"about": ABOUT.format(api.must("GET", "/version")["gitVersion"])}
    recorded["defaults"] = [record_default(api, case) for case in apps_cases.DEFAULTS]
    recorded["writes"] = [record_write(api, case, apps.path_of(case["kind"]), apps.manifest_of(case))
                          for case in apps_cases.WRITES]
    recorded["columns"] = {
        kind: [[each["name"].upper(), each["priority"]]
               for each in api.must("GET", apps.path_of(kind), accept=TABLE)["columnDefinitions"]]
        for kind in apps.ROOTS}
    for name in NODES:
        api.must("POST", "/api/v1/nodes", {"metadata": {"name": name}})
        api.must("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": None}})
    api.start_controllers(CONTROLLERS)
    api.must("POST", apps.path_of("ReplicaSet"),
             apps.app("ReplicaSet", "first", main={"image": "demo"}, replicas=0))
    until(lambda: api.must("GET", apps.path_of("ReplicaSet", "first"))["status"].get("observedGeneration"),
          "the controllers", timeout=180)
    stop = threading.Event()
    with ThreadPoolExecutor(len(apps_cases.RUNS) + 1) as threads, contextlib.ExitStack() as endings:
        endings.callback(stop.set)
        threads.submit(play_kubelets, api, stop)
        recorded["runs"] = list(threads.map(lambda case: record_run(api, case), apps_cases.RUNS))
    return recorded


if __name__ == "__main__":
    main(record, "apps_v1.json")
