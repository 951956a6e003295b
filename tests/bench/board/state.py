"""A state with objects of every kind, in proportion to one size."""

import json
from functools import partial
from typing import Any, Callable

import apps
from batch import BATCH, host_cron_job, host_job
from bench.lab.clients import post_all, wait_for
from board import config_map
from harness import JOBS, Agent, container, job, pod

Manifest = dict[str, Any]
TOO_MANY_CPUS = 1000
YEARLY = "0 0 1 1 *"
CORE = "/api/v1/namespaces/default"
VOLCANO = "/apis/scheduling.volcano.sh/v1beta1"
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
VOLUME = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Mi"}, "storageClassName": "static",
          "hostPath": {"path": "/none"}}


def plain(version: str, kind: str, **fields: object) -> Callable[[str], Manifest]:
    return lambda name: {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def volcano_cron_job(name: str) -> Manifest:
    return job(name, "true") | {
        "kind": "CronJob", "spec": {"schedule": YEARLY, "jobTemplate": {"spec": job(name, "true")["spec"]}}}


# For each collection: how many objects there are for each of its own, and how one is made.
COLLECTIONS: dict[str, tuple[int, Callable[[str], Manifest]]] = {
    "/api/v1/namespaces": (10, plain("v1", "Namespace")),
    f"{VOLCANO}/queues": (100, plain("scheduling.volcano.sh/v1beta1", "Queue", spec={"weight": 1})),
    "/apis/scheduling.k8s.io/v1/priorityclasses": (100, plain("scheduling.k8s.io/v1", "PriorityClass",
                                                              value=1)),
    f"{CORE}/resourcequotas": (1000, plain("v1", "ResourceQuota", spec={"hard": {"pods": "1000000"}})),
    f"{CORE}/limitranges":
    (1000, plain("v1", "LimitRange", spec={"limits": [{"type": "Container", "min": {"cpu": "1m"}}]})),
    f"{CORE}/configmaps": (1, lambda name: config_map(name, 1000)),
    f"{CORE}/secrets": (1, plain("v1", "Secret", stringData={"k": "x" * 100})),
    f"{CORE}/pods": (10, lambda name: pod(name, cpu=TOO_MANY_CPUS)),
    f"{VOLCANO}/namespaces/default/podgroups":
    (10, plain("scheduling.volcano.sh/v1beta1", "PodGroup", spec={"minMember": 1})),
    JOBS: (1, lambda name: job(name, "true", cpu=TOO_MANY_CPUS)),
    JOBS.replace("/jobs", "/cronjobs"): (10, volcano_cron_job),
    f"{BATCH}/jobs": (1, lambda name: host_job(name, "true", cpu=TOO_MANY_CPUS)),
    f"{BATCH}/cronjobs": (10, lambda name: host_cron_job(name, "true")),
    f"{CORE}/persistentvolumeclaims": (10, plain("v1", "PersistentVolumeClaim", spec=CLAIM)),
    "/api/v1/persistentvolumes": (100, plain("v1", "PersistentVolume", spec=VOLUME)),
    apps.path_of("Service"): (10, plain("v1", "Service", spec={"ports": [{"port": 80}]})),
    apps.path_of("ServiceAccount"): (10, plain("v1", "ServiceAccount")),
    apps.path_of("PodDisruptionBudget"): (100, lambda name: apps.budget(name, minAvailable=1)),
    **{apps.path_of(kind): (100, partial(apps.app, kind, cpu=TOO_MANY_CPUS))
       for kind in ("Deployment", "ReplicaSet", "DaemonSet")},
    apps.path_of("StatefulSet"): (100, partial(apps.app, "StatefulSet", replicas=0)), }


def fill(agent: Agent, size: int) -> None:
    """Objects are named o-0, o-1 and so on. Of each kind of job there are also `done` and `reader`."""
    points = size * 3 // 10  # So that a board keeps all the pods of both arrays.
    reader = job("vc-reader", "", cpu="1m")
    reader["spec"]["tasks"][0]["template"]["spec"]["containers"] = [
        container("cat >/dev/null", "1m", stdin=True, stdinOnce=True)]
    batch_reader = host_job("reader", "", cpu="1m")
    batch_reader["spec"]["template"] = reader["spec"]["tasks"][0]["template"]
    volcano_array = job("vc-done", "echo point", points, cpu="100m", minAvailable=1)
    volcano_array["spec"]["tasks"][0]["minAvailable"] = 1
    agent.apply(host_job("done", "echo point", cpu="100m", completions=points, parallelism=20), volcano_array,
                reader, batch_reader, pod("talker", f"yes | head -c {size * 500}", cpu="1m"),
                *(pod(f"running-{index}", "exec sleep 3600", cpu="1m") for index in range(size // 100)))
    wait_for(lambda: agent.status()["tasks"]["Succeeded"] == 2 * points + 1, "the arrays to end", every=0.5)
    for path, (share, make) in COLLECTIONS.items():
        post_all(str(agent.socket), path, (json.dumps(make(f"o-{index}")) for index in range(size // share)))
    for _ in range(size // 100):
        for path in "/tokens", "/credentials?role=admin":
            assert agent.request("POST", path)[0] == 201
