"""The real kubectl, with the output of `picket kubeconfig` and no flag to help it along."""

import base64
import json
import subprocess

from callers import ADA, namespace, needs_root
from harness import HOLD, PATIENCE, job, pod, read_line, until, wait_for_file


def apply(kube, manifest, *words, **options):
    return kube("apply", "-f", "-", *words, input=json.dumps(manifest), **options)


def fetch(kube, *words):
    return json.loads(kube("get", *words, "-o", "json").stdout)


def column(kube, heading, *words):
    head, *rows = kube("get", *words).stdout.splitlines()
    return [row[head.index(heading):].split()[0] for row in rows]


def test_apply_get_describe_logs_and_delete(mesh, kubectl):
    [agent] = mesh.form(1, cpu=4)
    kube = kubectl(agent)
    assert "+picket-" in kube("version").stdout
    go_on = mesh.folder / "go-on"
    web = pod("web", f"echo one; {wait_for_file(go_on)}; echo two", cpu=1)
    web["spec"]["containers"][0]["env"] = [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]
    assert apply(kube, web, "--dry-run=server").stdout == "pod/web created (server dry run)\n"
    assert apply(kube, web).stdout == "pod/web created\n"
    again = apply(kube, web)
    assert (again.stdout, again.stderr) == ("pod/web unchanged\n", "")
    web["metadata"]["labels"] = {"app": "web"}
    assert apply(kube, web).stdout == "pod/web configured\n"
    kube("label", "pod", "web", "tier=front")
    assert fetch(kube, "po", "web")["metadata"]["labels"] == {"app": "web", "tier": "front"}
    del web["spec"]["containers"][0]["env"][0]
    refused = apply(kube, web, status=1).stderr
    assert refused.startswith('The Pod "web" is invalid: spec.') and refused.count("is invalid") == 1
    assert "did you mean" in apply(kube, pod("typo", restartPolicyy="Never"), status=1).stderr

    agent.wait_task("web", "Running")
    assert column(kube, "NODE", "pod", "web", "-o", "wide") == ["n1"]
    assert "NODE" not in kube("get", "pods").stdout
    assert "  taskStatus: Running\n" in kube("get", "pod", "web", "-o", "yaml").stdout
    assert "placed on n1" in kube("describe", "pod", "web").stdout
    follower = mesh.spawn(kube.command("logs", "-f", "web"), env=kube.env, stdout=subprocess.PIPE, bufsize=0)
    assert read_line(follower.stdout) == b"one\n"
    go_on.touch()
    assert read_line(follower.stdout) == b"two\n"
    assert follower.wait(PATIENCE) == 0
    assert kube("logs", "web", "--since=1h", "--limit-bytes=5").stdout == "one\nt"
    assert kube("logs", "web", "--since-time=2999-01-01T00:00:00Z").stdout == ""
    assert kube("logs", "web", "--tail=1", "--timestamps").stdout.endswith("Z two\n")

    train = job("train", "exec sleep 600")
    assert apply(kube, train).stdout == "job.batch.volcano.sh/train created\n"
    train["spec"]["tasks"][0]["replicas"] = 2
    assert apply(kube, train).stdout == "job.batch.volcano.sh/train configured\n"
    agent.wait_task("train-w-1", "Running")
    assert kube("get", "all", "-o", "name").stdout.split() == [
        "pod/train-w-0", "pod/train-w-1", "pod/web", "job.batch.volcano.sh/train"]
    assert "cannot be orphaned" in kube("delete", "vcjob", "train", "--cascade=orphan", status=1).stderr
    kube("delete", "vcjob/train", "--dry-run=server")
    kube("delete", "vcjob/train", "pod/web")
    assert (agent.job("train"), agent.pod("web")) == (None, None)


def test_create_patch_and_describe_each_kind(mesh, kubectl):
    [agent] = mesh.form(1)
    kube = kubectl(agent)
    blob = mesh.folder / "blob"
    blob.write_bytes(b"\xff\0")
    kube("create", "namespace", "lab")
    kube("create", "quota", "q", "--hard=cpu=500m,pods=2", "--scopes=NotTerminating")
    kube("create", "priorityclass", "low", "--value=-5", "--description=spare", "--preemption-policy=Never")
    kube("create", "configmap", "c", "--from-literal=a=1", "--from-literal=b=", "--from-file", blob)
    kube("create", "secret", "generic", "s", "--from-literal=key=hush")
    quota = fetch(kube, "quota", "q")
    assert quota["spec"] == {"hard": {"cpu": "500m", "pods": "2"}, "scopes": ["NotTerminating"]}
    low = fetch(kube, "pc", "low")
    assert (low["value"], low["description"], low["preemptionPolicy"]) == (-5, "spare", "Never")
    assert base64.b64decode(fetch(kube, "secret", "s")["data"]["key"]) == b"hush"
    before = fetch(kube, "cm", "c")
    assert (before["data"], before["binaryData"]) == ({"a": "1", "b": ""}, {"blob": "/wA="})

    kube("patch", "cm", "c", "-p", '{"data": {"b": null, "c": "3"}}')
    kube("patch", "cm", "c", "--type=json", "-p", '[{"op": "move", "from": "/data/a", "path": "/data/d"}]')
    misspelt = kube("patch", "cm", "c", "--type=json", "-p", '[{"op": "add", "path": "/dta", "value": {}}]')
    assert 'unknown field "dta"' in misspelt.stderr
    assert fetch(kube, "cm", "c")["data"] == {"c": "3", "d": "1"}
    assert "Conflict" in kube("replace", "-f", "-", input=json.dumps(before), status=1).stderr
    unnamed = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "made-"}}
    assert kube("create", "-f", "-", input=json.dumps(unnamed)).stdout.startswith("configmap/made-")

    volcano = "scheduling.volcano.sh/v1beta1"
    nightly = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job("x", "true")["spec"]}}
    others = [("v1", "LimitRange", {"limits": [{"type": "Container", "max": {"cpu": "4"}}]}),
              (volcano, "PodGroup", {"minMember": 1}), ("batch.volcano.sh/v1alpha1", "CronJob", nightly)]
    items = [{"apiVersion": version, "kind": kind, "metadata": {"name": "x"}, "spec": spec}
             for version, kind, spec in others]
    apply(kube, {"apiVersion": "v1", "kind": "List", "items": [*items, job("x", "true", cpu=2)]})
    named = ["ns/default", "no/n1", "quota/q", "pc/low", "cm/c", "secret/s", "q/default", "limits/x", "pg/x",
             "cronvcjob/x", "vj/x"]
    described = kube("describe", *named)
    assert described.stderr == ""
    names = [line.split()[1] for line in described.stdout.splitlines() if line.startswith("Name:")]
    assert names == [each.split("/")[1] for each in named]


def test_a_list_comes_in_pages(mesh, kubectl):
    [agent] = mesh.form(1)
    agent.apply(namespace("lab"), *(pod(name, node="nowhere", namespace=home)
                                    for home in ("default", "lab") for name in "abc"))
    kube = kubectl(agent)
    assert column(kube, "NAME ", "pods", "-A", "--chunk-size=2") == list("abcabc")

    def pages(path):
        found = [agent.get(path)]
        while "continue" in found[-1]["metadata"]:
            assert len(found) < 9
            kube("annotate", "--overwrite", "ns", "lab", f"page={len(found)}")
            found.append(agent.get(f"{path}&continue={found[-1]['metadata']['continue']}"))
        assert len({page["metadata"]["resourceVersion"] for page in found}) == 1
        return ["".join(item["metadata"]["name"] for item in page["items"]) for page in found]

    assert pages("/api/v1/pods?limit=3") == ["abc", "abc"]
    assert pages("/api/v1/pods?limit=3&fieldSelector=metadata.name!%3Db") == ["aca", "c"]
    assert pages("/api/v1/namespaces/lab/pods?limit=2") == ["ab", "c"]
    elsewhere = agent.get("/api/v1/namespaces/lab/pods?continue=1/default/a")["items"]
    assert [item["metadata"]["namespace"] for item in elsewhere] == ["lab"] * 3


def test_cordon_taint_drain_and_a_stuck_pod(mesh, kubectl):
    [agent] = mesh.form(1, "--stuck-after", "1s", cpu=4)
    kube = kubectl(agent)
    apply(kube, job("train", "exec sleep 600"))
    agent.wait_task("train-w-0", "Running")
    kube("cordon", "n1")
    assert column(kube, "STATUS", "nodes") == ["Ready,SchedulingDisabled"]
    kube("taint", "node", "n1", "gpu=old:NoSchedule")
    taints = fetch(kube, "node", "n1")["spec"]["taints"]
    assert taints == [{"key": "gpu", "value": "old", "effect": "NoSchedule"}]
    kube("taint", "node", "n1", "gpu-")
    for how, verb in ([], "evicted"), (["--disable-eviction", "--grace-period=5"], "deleted"):
        kube("uncordon", "n1")
        agent.wait_task("train-w-0", "Running")
        assert f"pod/train-w-0 {verb}" in kube("drain", "n1", *how).stdout
    kube("delete", "vcjob", "train")
    kube("uncordon", "n1")

    apply(kube, pod("old", [HOLD, "traceable", "--", "sleep", "600"], terminationGracePeriodSeconds=1))
    tracer = mesh.hold("trace", agent.wait_pid("old"))
    kube("delete", "pod", "old", "--wait=false")
    agent.wait_task("old", "ReleasingFailed")
    assert column(kube, "STATUS", "pods") == ["ReleasingFailed"]
    assert str(tracer.pid) in kube("get", "pods").stdout
    tracer.terminate()
    until(lambda: agent.pod("old") is None, "the stuck pod to go")


@needs_root
def test_a_tenant_works_in_its_own_namespace_alone(mesh, kubectl):
    [agent] = mesh.form(1)
    agent.apply(namespace("lab", ADA))
    kube = kubectl(agent, "-n", "lab", "--uid", ADA)
    mine = pod("mine", "id -u", namespace="lab")
    assert apply(kube, mine).stdout == "pod/mine created\n"
    assert apply(kube, mine).stdout == "pod/mine unchanged\n"
    mine["metadata"]["labels"] = {"a": "b"}
    assert apply(kube, mine).stdout == "pod/mine configured\n"
    assert kube("logs", "-f", "mine").stdout == f"{ADA}\n"
    kube("create", "secret", "generic", "s", "--from-literal=a=b")
    assert "placed on n1" in kube("describe", "pod", "mine").stdout
    assert "mine" not in kube("describe", "node", "n1").stdout
    assert column(kube, "NAME", "all") == ["pod/mine"]
    for words in ("get pods -A", "get pods -n default", "label no n1 a=b", "create quota q --hard=cpu=9"):
        refused = kube(*words.split(), status=1).stderr
        assert "only an admin" in refused or "works only in namespace lab" in refused
    kube("delete", "pod", "mine")
    assert agent.pod("mine", "lab") is None


def test_a_kubeconfig_needs_a_port(mesh):
    assert "start it with --listen" in mesh.lone().cli("kubeconfig", status=1).stderr
