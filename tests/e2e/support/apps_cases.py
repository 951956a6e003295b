"""What record_apps.py asks Kubernetes. A case's metadata and spec are a merge patch to apps.manifest_of()."""

from functools import partial


def case(kind, name, **spec):
    return {"name": name, "kind": kind, "spec": spec}


deployment, replica_set = partial(case, "Deployment"), partial(case, "ReplicaSet")
daemon_set, stateful_set = partial(case, "DaemonSet"), partial(case, "StatefulSet")
budget, service = partial(case, "PodDisruptionBudget"), partial(case, "Service")


def rolling(**bounds):
    return {"rollingUpdate": bounds}


def update(base, **patch):
    return {**base, "patch": {"spec": patch}}


def claim(name="data", size="1Gi"):
    return {"metadata": {"name": name},
            "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}}


def run(base, *steps, **more):
    """The first step of every run is its creation."""
    return {**base, **more, "steps": [{}, *steps]}


DEFAULTS = [
    deployment("plain"),
    deployment("recreate", strategy={"type": "Recreate"}),
    deployment("one-bound", strategy=rolling(maxSurge=2)),
    deployment("zeros", replicas=0, minReadySeconds=0, paused=False, revisionHistoryLimit=0),
    replica_set("plain-set"),
    daemon_set("plain-daemon"),
    daemon_set("daemon-on-delete", updateStrategy={"type": "OnDelete"}),
    daemon_set("daemon-surge", updateStrategy=rolling(maxSurge="10%", maxUnavailable=0)),
    stateful_set("plain-stateful"),
    stateful_set("typed", serviceName="db", updateStrategy={"type": "RollingUpdate"}),
    stateful_set("stateful-on-delete", updateStrategy={"type": "OnDelete"}, ordinals={"start": 5}),
    stateful_set("claims", volumeClaimTemplates=[claim()],
                 persistentVolumeClaimRetentionPolicy={"whenScaled": "Delete"}),
    budget("plain-budget", minAvailable="50%"),
    service("plain-service"),
    service("named-target", ports=[{"port": 53, "protocol": "UDP", "targetPort": "dns"}],
            sessionAffinity="ClientIP"),
    service("node-port", type="NodePort", ports=[{"port": 80, "nodePort": 30080}]),
    service("balanced", type="LoadBalancer", ports=[{"port": 80, "nodePort": 30081}]),
    service("external", type="ExternalName", externalName="db.example.test", ports=None),
]

OTHER = {"matchLabels": {"app": "other"}}
WRITES = [
    deployment("no-selector", selector=None),
    deployment("empty-selector", selector={"matchLabels": None}),
    deployment("other-selector", selector=OTHER),
    deployment("by-expression",
               selector={"matchLabels": None, "matchExpressions": [{"key": "app", "operator": "Exists"}]}),
    deployment("negative", replicas=-1),
    deployment("never", template={"spec": {"restartPolicy": "Never"}}),
    deployment("deadline", template={"spec": {"activeDeadlineSeconds": 5}}),
    deployment("no-class", template={"spec": {"priorityClassName": "later"}}),
    deployment("both-zero", strategy=rolling(maxSurge=0, maxUnavailable="0%")),
    deployment("over-all", strategy=rolling(maxUnavailable="101%")),
    deployment("large-surge", strategy=rolling(maxSurge="200%")),
    deployment("no-number", strategy=rolling(maxSurge="some")),
    deployment("recreate-bounds", strategy={"type": "Recreate", **rolling(maxSurge=1)}),
    deployment("short-deadline", minReadySeconds=10, progressDeadlineSeconds=10),
    deployment("negative-history", revisionHistoryLimit=-1),
    deployment("negative-ready", minReadySeconds=-1),
    update(deployment("new-selector"), selector=OTHER, template={"metadata": {"labels": {"app": "other"}}}),
    update(deployment("new-bounds"), replicas=3, strategy=rolling(maxSurge=2), paused=True),
    replica_set("set-selector", selector=OTHER),
    daemon_set("daemon-both", updateStrategy=rolling(maxSurge=1)),
    daemon_set("daemon-neither", updateStrategy=rolling(maxUnavailable=0)),
    daemon_set("daemon-never", template={"spec": {"restartPolicy": "OnFailure"}}),
    stateful_set("dotted.name"),
    stateful_set("bad-service", serviceName="a.b"),
    stateful_set("bad-partition", updateStrategy=rolling(partition=-1)),
    stateful_set("delete-partition", updateStrategy={"type": "OnDelete", **rolling(partition=1)}),
    stateful_set("bad-start", ordinals={"start": -1}),
    stateful_set("bad-policy", podManagementPolicy="Random"),
    update(stateful_set("new-claims", volumeClaimTemplates=[claim()]),
           volumeClaimTemplates=[claim(size="2Gi")]),
    update(stateful_set("new-service", serviceName="a"), serviceName="b"),
    update(stateful_set("new-policy"), podManagementPolicy="Parallel"),
    update(stateful_set("new-partition"), replicas=3, updateStrategy=rolling(partition=2),
           ordinals={"start": 1}),
    budget("both-limits", minAvailable=1, maxUnavailable=1),
    budget("over-hundred", minAvailable="150%"),
    budget("below-zero", maxUnavailable=-1),
    update(budget("new-limit", minAvailable=1), minAvailable=2, selector=OTHER),
    service("no-ports", ports=None),
    service("headless", ports=None, clusterIP="None"),
    service("unnamed", ports=[{"port": 80}, {"port": 81}]),
    service("same-name", ports=[{"name": "a", "port": 80}, {"name": "a", "port": 81}]),
    service("same-port", ports=[{"name": "a", "port": 80}, {"name": "b", "port": 80}]),
    service("port-zero", ports=[{"port": 0}]),
    service("stray-node-port", ports=[{"port": 80, "nodePort": 30082}]),
    service("bad-address", externalIPs=["nowhere"]),
    service("no-name", type="ExternalName"),
]

UNDO = {"kubectl": ["undo"]}
RUNS = [
    run(deployment("update", replicas=2), {"version": "v2"}, {"version": "bad"}, UNDO,
        {"kubectl": ["undo", "--to-revision=1"]}, budget={"minAvailable": 1}),
    run(deployment("wide", replicas=5), {"version": "bad"}, {"version": "bad2"}, {"spec": {"replicas": 9}},
        {"spec": {"replicas": 3}}, {"version": "v2"}, budget={"maxUnavailable": "25%"}),
    run(deployment("no-surge", replicas=3, strategy=rolling(maxSurge=0, maxUnavailable=1)),
        {"version": "bad"}, UNDO,
        budget={"minAvailable": "50%"}),
    run(deployment("recreated", replicas=2, strategy={"type": "Recreate"}), {"version": "bad"},
        {"version": "v2"}),
    run(deployment("overdue", progressDeadlineSeconds=5), {"version": "bad", "wait": 6}, UNDO),
    run(deployment("held", replicas=2), {"kubectl": ["pause"]}, {"version": "v2"}, {"spec": {"replicas": 3}},
        {"kubectl": ["resume"]}, {"kubectl": ["restart"]}),
    run(deployment("forgetful", revisionHistoryLimit=1), {"version": "v2"}, {"version": "v3"},
        {"spec": {"replicas": 0}}),
    run(replica_set("set", replicas=2), {"version": "v2", "spec": {"replicas": 3}}),
    run(daemon_set("daemon"), {"version": "v2"}, {"version": "bad"}, UNDO),
    run(daemon_set("surging", updateStrategy=rolling(maxSurge=1, maxUnavailable=0)), {"version": "bad"},
        {"version": "v2"}),
    run(daemon_set("manual", updateStrategy={"type": "OnDelete"}), {"version": "v2"}),
    run(stateful_set("ordered", replicas=3), {"version": "v2"}, UNDO, {"spec": {"replicas": 2}},
        {"version": "bad"},
        budget={"maxUnavailable": 1}),
    run(stateful_set("staged", replicas=3, updateStrategy=rolling(partition=2)), {"version": "v2"},
        {"spec": {"updateStrategy": rolling(partition=0)}}),
    run(stateful_set("parallel", replicas=2, podManagementPolicy="Parallel", ordinals={"start": 7}),
        {"version": "v2"}),
]
