"""Changing objects: merge patches, apply of a changed file, and the verbs that patch."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import job, pod

QUOTA = "/api/v1/namespaces/default/resourcequotas/q"
PODS = "/api/v1/namespaces/default/pods"


def manifest(kind, name, spec, version="v1", **metadata):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def quota(hard, **metadata):
    return manifest("ResourceQuota", "q", {"hard": hard}, **metadata)


def outcomes(done):
    return [line.split(" ", 1)[1] for line in done.stdout.splitlines()]


def test_a_patch_merges_removes_and_wakes_waiting_work(mesh):
    agent = mesh.lone()
    agent.apply(quota({"cpu": "1", "pods": "1", "count/pods": "9"}), job("pair", "true", replicas=2))
    patch = {"spec": {"hard": {"cpu": 2, "pods": None}}}
    assert agent.request("PATCH", QUOTA + "?dryRun=All", patch)[0] == 200
    assert agent.pods("pair") == []

    status, patched = agent.request("PATCH", QUOTA, patch)
    assert (status, patched["spec"]["hard"]) == (200, {"cpu": "2", "count/pods": "9"})
    agent.wait_job("pair", "Completed")


def test_a_refused_patch_changes_nothing(mesh):
    agent = mesh.lone()
    agent.apply(quota({"cpu": "1"}))
    before = agent.get(QUOTA)
    for status, patch in [
        (400, [1]), (400, {"metadata": {"name": "other"}}), (400, {"metadata": None}), (400, {"kind": "Pod"}),
        (400, {"spec": {"hard": {"cpu": "1gb"}}}), (400, {"spec": {"hrad": {"cpu": 2}}}),
        (422, {"spec": {"hard": {"bananas": 1}}}), (422, {"spec": {"scopes": ["Terminating"]}}),
        (409, {"metadata": {"resourceVersion": "1"}}), (409, {"metadata": {"uid": "another"}}),
    ]:
        assert agent.request("PATCH", QUOTA + "?fieldValidation=Strict", patch)[0] == status, patch
    assert agent.request("PATCH", QUOTA + "2", {"spec": {}})[0] == 404
    assert agent.request("PATCH", QUOTA, {"status": {"used": {"cpu": "1"}}}) == (200, before)


def test_patches_that_race_with_each_other_and_with_the_status_all_hold(mesh):
    agents = mesh.form(3)
    agents[0].apply(pod("busy", "exit 1", restartPolicy="Always"))

    def write(number):
        agent = agents[number % 3]
        if number % 4 == 0:
            agent.cli("taint", "node", "n1", f"t{number}:PreferNoSchedule")
        return agent.request("PATCH", PODS + "/busy", {"metadata": {"labels": {f"l{number}": "x"}}})[0]

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write, range(60))) == {200}
    assert len(agents[1].pod("busy")["metadata"]["labels"]) == 60
    assert len(agents[2].get("/api/v1/nodes/n1")["spec"]["taints"]) == 15


def test_apply_removes_what_the_file_dropped_and_keeps_what_others_added(mesh):
    agent = mesh.lone()
    agent.apply(quota({"cpu": "1", "pods": "1"}, labels={"mine": "a"}))
    agent.cli("label", "quota", "q", "theirs=b")
    agent.cli("patch", "quota", "q", "--type", "merge", "-p", "spec: {hard: {memory: 1Gi}}")

    assert outcomes(agent.apply(quota({"cpu": "2"}))) == ["configured"]
    assert agent.get(QUOTA)["metadata"]["labels"] == {"theirs": "b"}
    assert agent.get(QUOTA)["spec"]["hard"] == {"cpu": "2", "memory": "1Gi"}

    assert outcomes(agent.apply(quota({"cpu": "2000m"}, labels={}))) == ["unchanged"]
    agent.request("PATCH", QUOTA, {"spec": {"hard": {"cpu": "9"}}})
    assert outcomes(agent.apply(quota({"cpu": "2"}))) == ["configured"]
    assert agent.get(QUOTA)["spec"]["hard"]["cpu"] == "2"


def test_an_unchanged_file_is_unchanged_whatever_admission_filled_in(mesh):
    agent = mesh.lone()
    limits = manifest("LimitRange", "lr", {"limits": [{"type": "Container", "max": {"memory": "64Mi"}}]})
    usual = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "usual"},
             "value": 5, "globalDefault": True}
    work = [pod("p", cpu=0.5), job("j", "exec sleep 600"), pod("named", priorityClassName="usual")]
    assert outcomes(agent.apply(limits, usual, *work)) == ["created"] * 5
    assert outcomes(agent.apply(limits, usual, *work)) == ["unchanged"] * 5
    spec = agent.wait_task("j-w-0", "Running")["spec"]
    assert (spec["priority"], spec["containers"][0]["resources"]["limits"]) == (5, {"memory": "64Mi"})

    agent.cli("delete", "limitrange/lr", "priorityclass/usual")
    assert outcomes(agent.apply(*work)) == ["unchanged"] * 3
    exported = agent.cli("get", "pod/p", "job/j", "node/n1", "-o", "yaml").stdout
    assert outcomes(agent.cli("apply", "-f", "-", input=exported)) == ["unchanged"] * 3
    assert outcomes(agent.apply(*work)) == ["unchanged"] * 3
    assert "requests[cpu]: field is immutable" in agent.apply(pod("p"), status=1).stderr


def test_apply_and_patch_close_and_open_a_queue_and_say_so(mesh):
    agent = mesh.lone()
    queue = manifest("Queue", "lab", {"weight": 1}, "scheduling.volcano.sh/v1beta1")
    closed = {**queue, "status": {"state": "Closed"}}

    def state():
        return agent.get("/apis/scheduling.volcano.sh/v1beta1/queues/lab")["status"]["state"]

    steps = [(outcomes(agent.apply(each))[0], state()) for each in (queue, closed, closed, queue)]
    assert steps == [("created", "Open"), ("configured", "Closed"), *[("unchanged", "Closed")] * 2]
    opened = agent.cli("patch", "queue", "lab", "-p", '{"status": {"state": "Open"}}')
    assert (outcomes(opened), state()) == (["patched"], "Open")


def test_a_cordoned_or_tainted_node_takes_no_pod(mesh):
    agent = mesh.lone()
    assert agent.cli("cordon", "n1").stdout == "node/n1 cordoned\n"
    assert agent.cli("cordon", "node/n1").stdout == "node/n1 already cordoned\n"
    agent.apply(pod("p"))
    assert "cordoned" in agent.pod("p")["status"]["message"]

    assert agent.cli("taint", "nodes", "--all", "team=ml:NoSchedule").stdout == "node/n1 tainted\n"
    assert "--overwrite" in agent.cli("taint", "node", "n1", "team=db:NoSchedule", status=1).stderr
    agent.cli("taint", "node", "n1", "team=db:NoSchedule", "--overwrite")
    assert agent.cli("uncordon", "-l", "kubernetes.io/hostname=n1").stdout == "node/n1 uncordoned\n"
    taint = {"key": "team", "value": "db", "effect": "NoSchedule"}
    assert agent.get("/api/v1/nodes/n1")["spec"] == {"taints": [taint]}
    assert agent.pod("p")["status"]["taskStatus"] == "Pending"

    assert agent.cli("taint", "node", "n1", "team-").stdout == "node/n1 untainted\n"
    agent.wait_task("p", "Running")
    assert "no such taint" in agent.cli("taint", "node", "n1", "team-", status=1).stderr


def test_a_label_is_replaced_only_on_request(mesh):
    agent = mesh.lone()
    agent.apply(quota({"pods": 1}))
    assert outcomes(agent.cli("label", "quota/q", "a=1", "b=")) == ["labeled"]
    assert "--overwrite" in agent.cli("label", "quota/q", "c=3", "a=2", status=1).stderr
    agent.cli("label", "quota/q", "a=2", "b-", "--overwrite")
    assert agent.get(QUOTA)["metadata"]["labels"] == {"a": "2"}
    assert outcomes(agent.cli("label", "quota/q", "a-")) == ["unlabeled"]
    assert outcomes(agent.cli("label", "quota/q", "a-")) == ["not labeled"]


@pytest.mark.parametrize("memory, hints", [("400m", 1), ("400Mi", 0)])
def test_thousandths_of_a_byte_draw_a_hint(mesh, memory, hints):
    assert mesh.lone().apply(quota({"memory": memory})).stderr.count("did you mean 400Mi?") == hints
