"""Deployments, DaemonSets and StatefulSets as an operator meets them, with real pods."""

import json
import os
import re
import signal
import subprocess

import apps
from apps import app, budget, manifest, pods_of, versioned, wait_ready
from harness import free_address, parent_of, pod, process_state, read_line, until
from stuck import need_root, victim


def pid_of(found):
    return found["status"]["containerStatuses"][0]["state"]["running"]["pid"]


def web(version, **spec):
    return app("Deployment", "web", f"echo {version}; exec sleep 600", main=versioned(version), **spec)


def test_a_rollout_its_history_and_its_undo(mesh):
    agent = mesh.lone()
    for version in "v1", "v2":
        noted = web(version, replicas=2)
        noted["metadata"]["annotations"] = {"kubernetes.io/change-cause": f"ship {version}"}
        agent.apply(noted)
        progress = agent.cli("rollout", "status", "deploy/web").stdout
        assert progress.endswith('deployment "web" successfully rolled out\n')
    assert agent.apply(noted).stdout == "deployment.apps/web unchanged\n"
    history = agent.cli("rollout", "history", "deploy", "web").stdout
    assert re.findall(r"^(\d) +(ship v\d)", history, re.M) == [("1", "ship v1"), ("2", "ship v2")]
    assert "echo v1" in agent.cli("rollout", "history", "deploy/web", "--revision", 1).stdout
    assert "there is no revision 9" in agent.cli("rollout", "undo", "deploy/web", "--to-revision", 9,
                                                 status=1).stderr

    assert agent.cli("rollout", "undo", "deploy/web").stdout == "deployment.apps/web rolled back\n"
    agent.cli("rollout", "status", "deploy/web")
    assert [apps.version_of(each) for each in wait_ready(agent, "web", 2)] == ["v1", "v1"]
    assert re.findall(r"\] (v\d)$", agent.cli("logs", "deploy/web").stdout, re.M) == ["v1", "v1"]
    assert agent.cli("exec", "deploy/web", "--", "printenv", "VERSION").stdout == "v1\n"
    assert "3          ship v1" in agent.cli("rollout", "history", "deploy/web").stdout

    pids = [pid_of(each) for each in pods_of(agent, "web")]
    agent.cli("delete", "deploy", "web")
    assert [process_state(pid) for pid in pids] == [None, None]
    assert agent.get(apps.path_of("ReplicaSet"))["items"] == []


def test_a_version_that_crashes_at_once_replaces_nothing_and_is_flagged_everywhere(mesh):
    agent = mesh.lone()
    agent.apply(app("Deployment", "web", replicas=2))
    healthy = {each["metadata"]["uid"] for each in wait_ready(agent, "web", 2)}
    agent.apply(app("Deployment", "web", "sleep 0.2; exit 7", replicas=2, progressDeadlineSeconds=5))
    failed = agent.cli("rollout", "status", "deploy/web", status=1)
    assert "exceeded its progress deadline" in failed.stderr
    until(lambda: "1 in a crash loop" in agent.cli("status").stdout, "status to flag the crash loop")
    assert "exit code 7" in failed.stdout + failed.stderr + agent.cli("why", "web").stdout
    until(lambda: re.search(r"web +2/2 +1 +2 .*waits to be restarted",
                            agent.cli("get", "deploy").stdout), "get to flag it")
    labels = '{namespace="default",kind="Deployment",name="web"}'
    until(lambda: f"picket_app_pods_crash_looping{labels} 1\n" in agent.get("/metrics"),
          "the metrics to flag it")
    assert f"picket_app_pods_wanted{labels} 2\n" in agent.get("/metrics")
    assert healthy <= {each["metadata"]["uid"] for each in pods_of(agent, "web") if apps.is_ready(each)}


def test_scale_by_command_and_by_subresource(mesh):
    agent = mesh.lone(cpu=2)
    agent.apply(app("Deployment", "web", cpu=1), app("DaemonSet", "agent"))
    assert agent.cli("scale", "deploy/web", "--replicas", 3).stdout == "deployment.apps/web scaled\n"
    until(lambda: "has 2 of 3 pods ready" in agent.cli("why", "deploy/web").stdout,
          "two replicas to be ready")
    assert "no node has room" in agent.cli("why", "deploy/web").stdout
    assert "it has 3 replicas, not 2" in agent.cli("scale", "deploy/web", "--replicas=1",
                                                   "--current-replicas=2", status=1).stderr
    agent.cli("scale", "ds/agent", "--replicas", 2, status=2)

    path = apps.path_of("Deployment", "web") + "/scale"
    scale = agent.get(path)
    assert (scale["spec"], scale["status"]) == ({"replicas": 3}, {"replicas": 3, "selector": "app=web"})
    assert agent.request("PATCH", path, {"spec": {"template": None}})[0] == 400
    assert agent.request("PATCH", path, {"spec": {"replicas": -1}})[0] == 422
    assert agent.request("PUT", path, {**scale, "spec": {}})[1]["spec"] == {"replicas": 0}
    assert agent.request("PUT", path, scale)[0] == 409
    until(lambda: not pods_of(agent, "web"), "the replicas to go")


def test_kubectl_creates_scales_exposes_and_updates(mesh, kubectl):
    agent = mesh.lone("--listen", free_address(), "--host-images", "demo")
    run = kubectl(agent)
    run("create", "deployment", "web", "--image=demo:1", "--", "sleep", "600")
    run("scale", "deployment/web", "--replicas=2", "--current-replicas=1")
    run("wait", "--for=condition=Available", "deployment/web")
    run("set", "image", "deployment/web", "demo=demo:2")
    run("rollout", "status", "deployment/web")
    assert re.findall(r"^\d", run("rollout", "history", "deployment/web").stdout, re.M) == ["1", "2"]
    assert "2 desired | 2 updated | 2 total | 2 available" in run("describe", "deployment/web").stdout
    run("create", "pdb", "web", "--selector=app=web", "--min-available=1")
    run("create", "serviceaccount", "robot")
    run("expose", "deployment/web", "--port=80")
    first, second = {"name": "a", "port": 80}, {"name": "b", "port": 81}
    for ports in [first, second], [{**second, "targetPort": 8}]:
        run("apply", "-f", "-", input=json.dumps(manifest("Service", "two", spec={"ports": ports})))
    assert [each["targetPort"] for each in agent.get(apps.path_of("Service", "two"))["spec"]["ports"]] == [8]
    listed = run("get", "all", "-o", "name").stdout
    assert "service/web\n" in listed and "deployment.apps/web\n" in listed
    run("delete", "deployment/web")


def test_a_drain_leaves_daemons_and_waits_for_a_budget(mesh):
    n1, n2 = mesh.form(2)
    n1.cli("cordon", "n2")
    n1.apply(app("Deployment", "web", replicas=2), budget("web", minAvailable=1), app("DaemonSet", "agent"))
    wait_ready(n1, "web", 2)
    daemons = {pid_of(each) for each in wait_ready(n1, "agent", 2)}
    assert "--ignore-daemonsets" in n1.cli("drain", "n1", status=1).stderr

    drain = mesh.spawn(n1.cli_command("drain", "n1", "--ignore-daemonsets"), stderr=subprocess.PIPE,
                       text=True)
    assert "the disruption budget web needs 1 ready pod" in read_line(drain.stderr)
    assert sum(map(apps.is_ready, pods_of(n1, "web"))) == 1
    n1.cli("uncordon", "n2")
    assert drain.wait(30) == 0
    assert {each["spec"]["nodeName"] for each in wait_ready(n1, "web", 2)} == {"n2"}
    assert {pid_of(each) for each in pods_of(n1, "agent")} == daemons

    n1.cli("uncordon", "n1")
    n2.cli("leave")
    until(lambda: sum(process_state(pid) is not None for pid in daemons) == 1,
          "the daemon of the node that left to end")
    wait_ready(n1, "agent", 1)
    mesh.agents.remove(n2)
    n2.process.wait(30)


def test_a_stuck_pod_holds_up_a_stateful_set_and_no_deployment(mesh):
    need_root("trace a pod")
    agent = mesh.lone("--stuck-after", "1s")
    agent.apply(app("Deployment", "web", victim("sleeps"), strategy={"type": "Recreate"}),
                app("StatefulSet", "db", victim("sleeps")))
    old = [pid_of(wait_ready(agent, name, 1)[0]) for name in ("web", "db")]
    until(lambda: all("ready" in agent.cli("logs", each).stdout for each in ("deploy/web", "sts/db")),
          "both to be traceable")
    holders = [mesh.hold("trace-exit", pid) for pid in old]
    agent.cli("rollout", "restart", "deploy/web", "sts/db")
    agent.cli("rollout", "status", "deploy/web")
    agent.wait_task("db-0", "ReleasingFailed")
    assert "may still be running" in agent.cli("rollout", "status", "sts/db", "--watch=false").stdout
    for holder in holders:
        holder.terminate()
    until(lambda: (found := agent.pod("db-0")) and apps.is_ready(found), "db-0 to be replaced")
    assert process_state(old[1]) is None


def test_without_a_leader_a_replica_is_restarted_also_after_its_node_went_down(mesh):
    n1, n2, n3 = mesh.form(3)
    runs = mesh.folder / "runs"
    n1.apply(
        app("Deployment", "web", f"echo $$ >> {runs}; exec sleep 600",
            pod={"nodeSelector": {"kubernetes.io/hostname": "n3"}}))
    wait_ready(n1, "web", 1)
    until(lambda: [node["role"] for node in n1.status()["nodes"]] == ["voter"] * 3, "three voters")

    def run_number(count):
        return int(until(lambda: runs.exists() and runs.read_text().split()[count - 1:], f"run {count}")[0])

    n1.kill()
    n2.kill()
    os.kill(run_number(1), signal.SIGKILL)
    second = run_number(2)
    n3.kill()
    for pid in parent_of(second), second:
        os.kill(pid, signal.SIGKILL)
    n3.start()
    assert process_state(run_number(3)) is not None
    assert not n3.is_ready()


def test_each_namespace_has_a_default_account_whose_pull_secrets_its_pods_get(mesh):
    agent = mesh.lone()
    agent.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "lab"}})
    agent.cli("delete", "sa", "default", "-n", "lab")
    agent.cli("patch", "sa", "default", "-n", "lab", "-p", '{"imagePullSecrets": [{"name": "key"}]}')
    plain = pod("plain", "true", namespace="lab")
    agent.apply(plain, pod("named", "true", namespace="lab", serviceAccountName="absent"))
    assert agent.pod("plain", "lab")["spec"]["imagePullSecrets"] == [{"name": "key"}]
    assert agent.apply(plain).stdout == "pod/plain unchanged\n"
    agent.wait_task("named", "Succeeded", "lab")
    agent.cli("delete", "namespace", "lab")
