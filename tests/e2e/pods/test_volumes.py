"""Volumes, host names and variables, as a pod sees them, and the node's files afterwards."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import PICKET, container, job, pod, until, wait_for_file


@pytest.fixture
def agent(mesh):
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("this user cannot make mount namespaces")
    return mesh.lone()


def config(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def at(name, path, **more):
    return {"name": name, "mountPath": str(path), **more}


def mounting(name, command, volumes, mounts, **spec):
    volumes = [{"name": volume, **source} for volume, source in volumes.items()]
    return pod(name, containers=[container(command, volumeMounts=mounts)], volumes=volumes, **spec)


def output_of(agent, name):
    until(lambda: agent.pod(name)["status"]["taskStatus"] in ("Succeeded", "Failed"), f"{name} to end")
    status, output = agent.pod(name)["status"], agent.cli("logs", name)
    assert status["taskStatus"] == "Succeeded", (status, output)
    return output.stdout.splitlines()


def mounts_in(folder):
    return [line for line in Path("/proc/self/mountinfo").read_text().splitlines() if str(folder) in line]


def test_mounts_are_private_and_make_nothing_on_the_node(mesh, agent):
    shared, new = mesh.folder / "shared", mesh.folder.name
    (shared / "sub").mkdir(parents=True)
    hosts, host_name = Path("/etc/hosts").read_text(), socket.gethostname()
    script = f"""set -e; exec 2>&1
        cat /{new}/note /etc/{new}/a /etc/{new}/in/b /etc/{new}.conf; stat -c %a /etc/{new}/a /etc/{new}/in/b
        echo kept > /{new}/out/result; touch /{new}/ro/x 2>/dev/null || echo refused
        touch /etc/{new}/x 2>/dev/null || echo refused; ls /{new}/node/etc/{new} 2>/dev/null || echo absent
        head -c 2M /dev/zero 2>/dev/null > /dev/shm/big || wc -c < /dev/shm/big
        hostname; getent hosts db me.team | tr -s ' '; id -un; [ "$(/bin/pwd)" = "$HOME" ]"""
    items = [{"key": "a", "path": "a"}, {"key": "b", "path": "in/b", "mode": 0o400}]
    volumes = {"work": {"emptyDir": {}}, "shm": {"emptyDir": {"medium": "Memory", "sizeLimit": "1Mi"}},
               "host": {"hostPath": {"path": str(shared), "type": "Directory"}},
               "all": {"hostPath": {"path": "/"}}, "c": {"configMap": {"name": "c", "items": items}}}
    mounts = [at("host", f"/{new}/out", subPath="sub"), at("work", f"/{new}"), at("shm", "/dev/shm"),
              at("host", f"/{new}/ro", readOnly=True), at("all", f"/{new}/node", readOnly=True),
              at("c", f"/etc/{new}"), at("c", f"/etc/{new}.conf", subPath="a")]
    fetch = container(f"echo fetched > /{new}/note", name="i", volumeMounts=[at("work", new)])
    agent.apply(config("ConfigMap", "c", data={"a": "one\n"}, binaryData={"b": "dHdvCg=="}),
                mounting("p", script, volumes, mounts, initContainers=[fetch], hostname="me",
                         subdomain="team", hostAliases=[{"ip": "192.0.2.7", "hostnames": ["db"]}]))
    assert output_of(agent, "p") == [
        "fetched", "one", "two", "one", "644", "400", "refused", "refused", "absent", "1048576", "me",
        "192.0.2.7 db", "127.0.0.1 me.team.default.svc.cluster.local me.team me", "root"]
    assert (shared / "sub/result").read_text() == "kept\n"
    assert [path for path in (f"/{new}", f"/etc/{new}", f"/etc/{new}.conf") if os.path.lexists(path)] == []
    assert (Path("/etc/hosts").read_text(), socket.gethostname()) == (hosts, host_name)
    assert mounts_in(mesh.folder) == []
    agent.cli("delete", "pod", "p")
    until(lambda: not any((agent.data / "pods").iterdir()), "the pod's files to go")
    assert (shared / "sub/result").exists()


def test_a_pod_waits_for_its_secret_follows_it_and_restarts_without_it(mesh, agent):
    token = {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "s", "key": "token"}}}
    agent.apply(pod("p", containers=[container("echo $TOKEN; exec sleep 600", env=[token],
                                               volumeMounts=[at("s", "/run/picket-test/s")])],
                    volumes=[{"name": "s", "secret": {"secretName": "s", "defaultMode": 0o400}}],
                    restartPolicy="Always", securityContext={"runAsUser": 1234}),
                pod("leak", containers=[container(["$(TOKEN)"], env=[token])]))
    assert agent.pod("p")["status"]["reason"] == "FailedMount"
    assert agent.pod("leak")["status"]["containerStatuses"][0]["state"]["waiting"] == {
        "reason": "CreateContainerConfigError", "message": 'secret "s" not found'}
    agent.apply(config("Secret", "s", stringData={"other": "x"}))
    assert "unchanged" in agent.apply(config("Secret", "s", stringData={"other": "x"})).stdout
    assert agent.pod("p")["status"]["message"] == "couldn't find key token in Secret default/s"
    agent.apply(config("Secret", "s", stringData={"token": "hush-1", "old": "x"}))
    seen = Path(f"/proc/{agent.wait_pid('p')}/root/run/picket-test/s")
    assert sorted(os.listdir(seen)) == ["old", "token"]
    assert ((seen / "token").stat().st_uid, (seen / "token").read_text()) == (1234, "hush-1")
    assert [" tmpfs " in line for line in mounts_in(mesh.folder)] == [True]

    agent.kill()
    agent.start().wait_ready()
    agent.apply(config("Secret", "s", stringData={"token": "hush-2"}))
    until(lambda: os.listdir(seen) == ["token"] and (seen / "token").read_text() == "hush-2", "the update")
    agent.wait_task("leak", "Failed")
    agent.cli("delete", "secret", "s")
    agent.apply(pod("later", "true"))  # Its start is saved after all that came before.
    agent.wait_task("later", "Succeeded")
    first = agent.wait_pid("p")
    monitor = int(Path(f"/proc/{first}/stat").read_text().split()[3])
    agent.kill()
    for pid in monitor, first:
        os.kill(pid, 9)
    agent.start().wait_ready()
    until(lambda: agent.cli("logs", "p").stdout.endswith("hush-2\n"), "a restart with the node's copy")
    assert "hush" not in f"{agent.log.read_text()} {agent.status()} {agent.pods()}"


def test_a_pod_gets_nothing_of_the_agents_and_no_namespace_that_it_does_not_need(mesh, monkeypatch):
    monkeypatch.setenv("AGENT_ONLY", "1")
    agent = mesh.agent().under("sh", "-c", 'exec "$@" 7</dev/null', "-").start().wait_ready()
    agent.apply(pod("p", ["sleep", "600"]))
    process = Path(f"/proc/{agent.wait_pid('p')}")
    names = {line.partition("=")[0] for line in (process / "environ").read_text().split("\0") if line}
    assert names == {"PATH", "HOME", "PICKET_NODE", "PICKET_POD", "PICKET_NAMESPACE"}
    until(lambda: sorted(os.listdir(process / "fd")) == ["0", "1", "2"], "only the standard descriptors")
    assert os.readlink(process / "ns/mnt") == os.readlink("/proc/self/ns/mnt")
    typed = "$(PICKET_POD) $$ $$(x) $"
    assert agent.cli("run", "--cpu", "1m", "--env", f"V={typed}", "--", "sh", "-c", 'echo "$V" "$0"',
                     typed).stdout == f"{typed} {typed}\n"


def test_a_pod_of_another_user_has_its_groups_and_cannot_read_the_agents_keys(mesh, agent):
    script = "cd; touch /tmp/made/x; id -G; stat -c %g /tmp/made/x"
    agent.apply(mounting("p", script, {"v": {}}, [at("v", "/tmp/made"), at("v", "/tmp")],
                         securityContext={"runAsUser": 1234, "runAsGroup": 5, "runAsNonRoot": True,
                                          "supplementalGroups": [6], "fsGroup": 7}))
    assert output_of(agent, "p") == ["5 6 7", "7"]
    files = [str(path) for path in agent.data.iterdir() if path.is_file()]
    assert files
    agent.apply(pod("q", ["find", *files, "-readable"], securityContext={"runAsUser": 1234}))
    assert output_of(agent, "q") == []


def test_no_member_starts_while_one_cannot_be_prepared(mesh, agent):
    needed, ran = mesh.folder / "needed", mesh.folder / "ran"
    gang = job("j", f"touch {ran}", cpu="1m")
    volumes = {"v": {"hostPath": {"path": str(needed), "type": "Directory"}}}
    picky = mounting("", "true", volumes, [at("v", "/mnt")])
    gang["spec"]["tasks"].append({"name": "picky", "replicas": 1, "template": {"spec": picky["spec"]}})
    agent.apply(gang, pod("root", securityContext={"runAsNonRoot": True}))
    until(lambda: f"hostPath type check failed: {needed} is not a directory" in str(agent.job("j")), "why")
    until(lambda: "has runAsNonRoot and would run as root" in str(agent.pod("root")), "the refusal")
    assert not ran.exists()
    needed.mkdir()
    agent.wait_job("j", "Completed")


def test_a_stuck_pod_keeps_its_volumes_until_it_is_gone(mesh, agent):
    leave = mesh.folder / "leave"
    agent.apply(mounting("p", wait_for_file(leave), {"v": {"emptyDir": {"medium": "Memory"}}},
                         [at("v", f"/{mesh.folder.name}")], terminationGracePeriodSeconds=1))
    tracer = mesh.hold("trace", agent.wait_pid("p"))
    agent.cli("delete", "pod", "p", "--wait=false")
    teardown = agent.wait_task("p", "ReleasingFailed")["status"]["teardown"]
    assert (teardown["cause"], teardown["processes"][0]["heldBy"]["pid"]) == ("Traced", tracer.pid)
    assert len(mounts_in(mesh.folder)) == 1
    tracer.terminate()
    until(lambda: agent.pod("p") is None, "the pod to go")
    assert mounts_in(mesh.folder) == []


def test_an_agent_that_is_not_root_mounts_in_a_user_namespace(mesh):
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    if subprocess.run([*nobody, "unshare", "--user", "--mount", "true"]).returncode != 0:
        pytest.skip("this needs root, and user namespaces for other users")
    mesh.folder.chmod(0o777)
    agent = mesh.agent()
    agent.program = [shutil.copy(PICKET, mesh.folder)]
    agent.under(*nobody).start().wait_ready()
    new = mesh.folder.name
    agent.apply(config("Secret", "s", stringData={"k": "v\n"}),
                mounting("p", f"cat /root/.{new}/k /{new}/k /etc/{new}/k; hostname; id -u",
                         {"s": {"secret": {"secretName": "s"}}},
                         [at("s", f"/root/.{new}"), at("s", f"/{new}"), at("s", f"/etc/{new}")],
                         hostname="me"))
    assert output_of(agent, "p") == ["v", "v", "v", "me", "65534"]
    assert "volume s is on the node's disk" in str(agent.pod("p")["status"]["warnings"])


def test_an_immutable_config_stays_and_ephemeral_storage_is_counted(mesh):
    agent = mesh.agent("--capacity", "ephemeral-storage=3Gi").start().wait_ready()
    agent.apply(config("ConfigMap", "c", data={"a": "1"}, immutable=True))
    assert "unchanged" in agent.apply(config("ConfigMap", "c", data={"a": "1"}, immutable=True)).stdout
    for change in {"data": {"a": "2"}, "immutable": True}, {"data": {"a": "1"}, "immutable": False}:
        assert "field is immutable" in agent.apply(config("ConfigMap", "c", **change), status=1).stderr
    big = container("exec sleep 600", resources={"requests": {"ephemeral-storage": "2Gi"}})
    agent.apply(pod("a", containers=[big]), pod("b", containers=[big]))
    assert "ephemeral-storage" in agent.pod("b")["status"]["message"]
