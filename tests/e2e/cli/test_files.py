"""Files as people write them and as `get` prints them, against real agents."""

import json
import subprocess

import pytest
from harness import job, pod

EVERY_KIND = """\
{apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {version: 1.10}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gold}, value: 100}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: lab}, spec: {capability: {cpu: 8}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: lab}, spec: {hard: {cpu: 4}}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: l, namespace: lab}
spec: {limits: [{type: Container, default: {cpu: 0.1}}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: c, namespace: lab}
data: {number: "1.10", lines: "a\\n  b\\n", empty: "", word: "null", flag: "no"}
binaryData: {bytes: /w==}
---
{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: lab}, stringData: {key: hush}}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: g, namespace: lab}
spec: {minMember: 1, queue: lab}
---
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: lab, annotations: {scheduling.k8s.io/group-name: g}}
spec: {priorityClassName: gold, containers: [{name: main, command: [sleep, 600]}]}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: j, namespace: lab}
spec:
  queue: lab
  plugins: {svc: [], env: []}
  tasks: [{name: w, replicas: 1, template: {spec: {containers: [{name: main, command: [sleep, 600]}]}}}]
---
apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata: {name: cj, namespace: lab}
spec:
  schedule: "0 0 1 1 *"
  suspend: true
  jobTemplate:
    spec: {tasks: [{name: w, replicas: 1, template: {spec: {containers: [{name: main, command: [date]}]}}}]}
"""
KINDS = ("namespaces,priorityclasses,queues,resourcequotas,limitranges,configmaps,secrets,podgroups,"
         "pods,vcjob,cronvcjob")


def settings(agent):
    """Every object, less what the mesh sets."""
    found = {}
    for item in json.loads(agent.cli("get", KINDS, "-A", "-o", "json").stdout)["items"]:
        metadata = item.pop("metadata")
        item.pop("status", None)
        item.get("spec", {}).pop("nodeName", None)
        found[item["kind"], metadata["name"]] = item, metadata.get("labels")
    return found


@pytest.mark.parametrize("client", ["picket", "kubectl"])
def test_what_get_printed_applies_to_the_same_mesh_and_to_a_fresh_one(mesh, request, client):
    kubectl = request.getfixturevalue("kubectl") if client == "kubectl" else None
    [old] = mesh.form(1, cpu=4)
    get = kubectl(old) if kubectl else old.cli
    old.cli("apply", "-f", "-", input=EVERY_KIND)
    for name in "p", "j-w-0":
        old.wait_task(name, "Running", "lab")
    before = settings(old)

    for syntax in "json", "yaml":
        printed = get("get", KINDS, "-A", "-o", syntax).stdout
        again = old.cli("apply", "-f", "-", input=printed)
        assert (again.stdout.count(" unchanged\n"), again.stderr) == (len(before), "")
    assert "configured" not in old.cli("apply", "-f", "-", input=EVERY_KIND).stdout
    rest = old.cli("apply", "-f", "-", input=get("get", "nodes,events", "-A", "-o", "yaml").stdout).stdout
    assert rest.startswith("node/n1 unchanged\n") and " skipped (made by picket)\n" in rest

    fresh = mesh.lone()
    moved = fresh.cli("apply", "-f", "-", input=printed)
    assert "pod/j-w-0 skipped (made by Job j)\n" in moved.stdout
    assert "warning: spec.nodeName ties the pod to n1" in moved.stderr
    fresh.wait_task("j-w-0", "Running", "lab")
    assert settings(fresh) == before


def test_a_document_that_only_the_agent_can_call_invalid_applies_nothing(mesh):
    agent = mesh.lone()
    lab = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "lab"}}
    lost = job("lost", "true", queue="nowhere")
    lost["metadata"]["namespace"] = "lab"
    agent.apply(job("old", "exec sleep 600"))
    changed = job("old", "exec sleep 601")

    for bad, cause in (lost, 'there is no queue "nowhere"'), (changed, "field is immutable"):
        done = agent.apply(lab, bad, status=1)
        assert done.stderr.startswith("picket: <stdin>:3: ") and cause in done.stderr
        assert (done.stdout, agent.get("/api/v1/namespaces/lab")) == ("", None)

    # Whole, this would be refused; as a patch it keeps the field that its file never stated.
    assert agent.request("POST", "/api/v1/namespaces/default/pods", pod("p", hostname="h"))[0] == 201
    assert agent.apply(lab, pod("p")).stdout == "namespace/lab created\npod/p unchanged\n"


def test_a_bad_limit_comes_with_the_hint_that_explains_it(mesh):
    small = pod("p")
    [main] = small["spec"]["containers"]
    main["resources"] = {"requests": {"memory": "1Mi"}, "limits": {"memory": "400m"}}
    hint, fault = mesh.agent().apply(small, status=1).stderr.splitlines()
    assert "did you mean 400Mi?" in hint and "must not be above the limit" in fault


def test_an_endless_input_is_refused(mesh):
    endless = mesh.spawn(["yes", "# more"], stdout=subprocess.PIPE)
    assert "limit of 4 MiB" in mesh.agent().cli("apply", "-f", "-", stdin=endless.stdout, status=1).stderr


def test_an_agent_runs_as_its_file_says(mesh):
    config = mesh.folder / "agent.yaml"
    config.write_text("node-name: overruled\r\ncapacity:\r\n  cpu: 3\r\nlabel: {rack: 07}\r\n")
    agent = mesh.agent("--config", config).start().wait_ready()
    node = agent.get("/api/v1/nodes/n1")
    assert (node["status"]["allocatable"]["cpu"], node["metadata"]["labels"]["rack"]) == ("3", "07")
