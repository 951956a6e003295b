"""Kubernetes' official Python client, with typed models and the kubeconfig as picket prints it."""

import json
import re
import socket
from types import SimpleNamespace

import pytest
from client_cases import GLOBAL, OBJECTS
from harness import PATIENCE, free_address, job, pod, until

kubernetes = pytest.importorskip("kubernetes")
client = kubernetes.client
APIS = {"v1": client.CoreV1Api, "apps/v1": client.AppsV1Api, "batch/v1": client.BatchV1Api,
        "policy/v1": client.PolicyV1Api, "scheduling.k8s.io/v1": client.SchedulingV1Api}


@pytest.fixture
def agent(mesh):
    return mesh.form(1, "--host-images", "host", cpu=4)[0]


@pytest.fixture
def api(agent):
    config = agent.data.parent / "kubeconfig"
    config.write_text(agent.cli("kubeconfig").stdout)
    with kubernetes.config.new_client_from_config(str(config)) as made:
        yield made


def test_it_creates_lists_watches_patches_and_deletes_every_kind(api):
    for wanted in OBJECTS:
        kind = wanted["kind"]
        group, scope = APIS[wanted["apiVersion"]](api), () if kind in GLOBAL else ("default",)
        noun = "namespaced" * bool(scope) + re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), kind)

        def call(verb, suffix=""):
            return getattr(group, f"{verb}_{noun.lstrip('_')}{suffix}")

        body = api.deserialize(SimpleNamespace(data=json.dumps(wanted)), f"V1{kind}")
        body.kind = body.api_version = None
        name = call("create")(*scope, body).metadata.name
        listed = call("list")(*scope)
        assert name in [each.metadata.name for each in listed.items], kind
        patched = call("patch")(name, *scope, {"metadata": {"labels": {"mark": "1"}}})
        assert patched.metadata.labels["mark"] == "1", kind
        events = kubernetes.watch.Watch().stream(call("list"), *scope, timeout_seconds=PATIENCE,
                                                 resource_version=listed.metadata.resource_version)
        assert any((each["object"].metadata.labels or {}).get("mark") for each in events), kind
        if patched.to_dict().get("status"):
            assert call("read", "_status")(name, *scope).metadata.uid == patched.metadata.uid
        if kind in ("Namespace", "Service"):  # This client cannot delete a collection of those.
            call("delete")(name, *scope)
        else:
            call("delete_collection")(*scope, label_selector="mark=1")
        until(lambda: not call("list")(*scope, label_selector="mark=1").items, f"the {kind} to go")


def test_it_reads_what_picket_makes_and_writes_volcanos_kinds(agent, api):
    core, custom = client.CoreV1Api(api), client.CustomObjectsApi(api)
    assert client.VersionApi(api).get_code().major == "1"
    assert "pods" in [each.name for each in core.get_api_resources().resources]
    [node] = core.list_node().items
    assert node.status.node_info.operating_system == "linux" and node.status.node_info.kernel_version
    assert [each.type for each in node.status.addresses] == ["InternalIP", "Hostname"]
    place = "batch.volcano.sh", "v1alpha1", "default", "jobs"
    custom.create_namespaced_custom_object(*place, job("train", "exec sleep 600"))
    agent.wait_task("train-w-0", "Running")
    [member] = core.list_pod_for_all_namespaces(field_selector="spec.restartPolicy=Never").items
    assert {each.type: each.status for each in member.status.conditions} == dict.fromkeys(
        ["PodScheduled", "Initialized", "PodReadyToStartContainers", "ContainersReady", "Ready"], "True")
    assert "Started" in [each.reason for each in core.list_namespaced_event("default").items]
    custom.delete_namespaced_custom_object(*place, "train", propagation_policy="Foreground")
    assert agent.pods() == []


def test_it_reads_logs_execs_and_forwards_a_port(agent, api):
    core, port = client.CoreV1Api(api), int(free_address().split(":")[1])
    agent.apply(pod("p", f"echo hello; exec busybox nc -ll -p {port} -e cat"))
    agent.wait_task("p", "Running")
    until(lambda: core.read_namespaced_pod_log("p", "default") == "hello\n", "the log")

    command = kubernetes.stream.stream(core.connect_get_namespaced_pod_exec, "p", "default", stdin=True,
                                       command=["sh", "-c", "read word; echo $word; echo bad >&2; exit 3"],
                                       stdout=True, stderr=True, _preload_content=False)
    command.write_stdin("typed\n")
    command.run_forever(PATIENCE)
    assert (command.read_stdout(), command.read_stderr(), command.returncode) == ("typed\n", "bad\n", 3)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    until(listens, "the pod to listen")
    forward = kubernetes.stream.portforward(core.connect_get_namespaced_pod_portforward, "p", "default",
                                            ports=str(port))
    connection = forward.socket(port)
    connection.settimeout(PATIENCE)
    connection.sendall(b"a")
    assert connection.recv(1) == b"a"
    forward.close()
