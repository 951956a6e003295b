"""What a program in an image can see of its pod is what a kubelet would show it."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from callers import ADA, User, namespace
from harness import container, parent_of, pod, process_state, until, wait_for_file
from images import Image, needs_images
from test_oci import STAYS, agent, assert_nothing_left, boxed, load, outcome, printed, start, wait_ready

pytestmark = needs_images
__all__ = ["agent"]


def secret(**data):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": data}


def run_in(agent, script, name="main"):
    return agent.cli("exec", "p", "-c", name, "--", "sh", "-c", script).stdout


def status_of(agent, index=0):
    return agent.pod("p")["status"]["containerStatuses"][index]


def wait_restarts(agent, count):
    until(
        lambda: status_of(agent)["restartCount"] == count and "running" in status_of(agent)["state"],
        "a restart",
    )


def test_containers_share_shm_and_ipc_through_their_restarts(agent):
    start(agent, boxed(STAYS), boxed(STAYS, name="other"), restartPolicy="Always")
    start(agent, boxed(STAYS), name="stranger", restartPolicy="Always")
    until(
        lambda: [each["ready"] for each in agent.pod("p")["status"].get("containerStatuses", [])]
        == [True] * 2,
        "both",
    )
    look = "readlink /proc/self/ns/ipc; cat /dev/shm/frame; stat -c %a /dev/shm"
    first = run_in(agent, "echo 1 > /dev/shm/frame; " + look)
    assert first == run_in(agent, look, "other") and first.endswith("\n1\n1777\n")
    os.kill(status_of(agent)["state"]["running"]["pid"], signal.SIGKILL)
    wait_restarts(agent, 1)
    assert run_in(agent, look) == first
    others = {os.readlink("/proc/self/ns/ipc"), os.readlink(f"/proc/{agent.wait_pid('stranger')}/ns/ipc")}
    assert len(others | {first.split()[0]}) == 3
    agent.cli("delete", "pod", "p", "stranger")
    assert_nothing_left(agent)


def test_host_pid_and_host_ipc_are_the_nodes(agent):
    seen = printed(
        agent,
        "p",
        boxed("readlink /proc/self/ns/pid; readlink /proc/self/ns/ipc; stat -c %d /dev/shm"),
        hostPID=True,
        hostIPC=True,
    )
    assert seen == [
        os.readlink("/proc/self/ns/pid"),
        os.readlink("/proc/self/ns/ipc"),
        str(os.stat("/dev/shm").st_dev),
    ]


def test_containers_that_share_processes_see_and_signal_each_other(agent):
    script = "until killall sleep; do usleep 10000; done 2>/dev/null; cat /proc/1/comm; ls /proc/1/root/"
    tracer = boxed(script, securityContext={"capabilities": {"add": ["SYS_PTRACE"]}})
    start(
        agent,
        tracer,
        boxed("sleep 600; true", name="helper"),
        shareProcessNamespace=True,
        initContainers=[boxed("true", name="first")],
    )
    agent.wait_task("p", "Succeeded")
    assert agent.cli("logs", "p", "-c", "main").stdout == "pause\n"
    assert_nothing_left(agent)


@pytest.mark.parametrize("sharing", ["shareProcessNamespace", "hostPID"])
def test_a_container_that_is_not_pid_1_still_ends_whole(agent, sharing):
    start(agent, boxed("setsid sleep 6543 & echo started"), boxed(STAYS, name="other"), **{sharing: True})
    agent.wait_task("p", "Running")
    until(lambda: "terminated" in status_of(agent)["state"] and status_of(agent, 1)["ready"], "one to end")
    until(lambda: run_in(agent, "ps | grep -c '[s]leep 654[3]'; true", "other") == "0\n", "its child to go")


@pytest.mark.parametrize("make", [boxed, container])
def test_stdin_and_tty_keep_a_shell_waiting(agent, make):
    script = "test -t 0 -a -t 1 && echo $TERM > /dev/tty; read -t 1 line; echo $?"
    start(agent, make(["sh"], stdin=True), name="shell", terminationGracePeriodSeconds=0)
    shell = ["sh", "-c", script] if make is boxed else ["bash", "-c", script]
    start(agent, make(shell, stdin=True, tty=True))
    assert outcome(agent)[1].split() == ["xterm", "1" if make is boxed else "142"]  # Timed out, by shell.
    assert process_state(agent.wait_pid("shell")) == "S"


def test_the_termination_message_reaches_the_status(agent):
    fallback = {"terminationMessagePolicy": "FallbackToLogsOnError"}
    cases = {
        "usual": (boxed("echo 0.97 > /dev/termination-log", securityContext={"runAsUser": 7}), "0.97\n"),
        "moved": (
            boxed("echo -n why > /out/why; exit 1", terminationMessagePath="/out/why", **fallback),
            "why",
        ),
        "long": (boxed("seq 5000 > /dev/termination-log"), "".join(f"{i}\n" for i in range(1, 5001))[-4096:]),
        "logs": (boxed("seq 100; exit 1", **fallback), "".join(f"{i}\n" for i in range(21, 101))),
        "host": (container("echo oops; exit 1", **fallback), "oops\n"),
        "fine": (boxed("echo chatter", **fallback), None),
    }
    for name, (one, message) in cases.items():
        start(agent, one, name=name)
        assert outcome(agent, name)[0].get("message") == message, name


def test_its_name_is_its_pods(agent):
    script = "hostname; echo $HOSTNAME; cat /etc/hostname; hostname -i; echo 192.0.2.9 x >> /etc/hosts"
    assert printed(agent, "web.1", boxed(script)) == ["web.1"] * 3 + [agent.pod("web.1")["status"]["podIP"]]
    assert (
        printed(agent, "p", boxed("env | sed -n s/^HOSTNAME=//p; cat /etc/hostname"), hostNetwork=True)
        == [socket.gethostname()] * 2
    )
    assert printed(agent, "q", boxed("hostname"), hostname="a", subdomain="b", setHostnameAsFQDN=True) == [
        "a.b.default.svc.cluster.local"
    ]
    assert "192.0.2.9" not in Path("/etc/hosts").read_text()


def test_a_service_account_is_read_back_with_no_token(agent):
    name = {"name": "SA", "valueFrom": {"fieldRef": {"fieldPath": "spec.serviceAccountName"}}}
    assert printed(
        agent, "p", boxed("echo $SA; test ! -e /var/run/secrets", env=[name]), serviceAccountName="up",
        automountServiceAccountToken=True
    ) == ["up"]
    assert agent.pod("p")["spec"]["serviceAccountName"] == "up"


@pytest.mark.parametrize(
    "field, spec",
    [
        ("hostUsers", {"hostUsers": False}),
        ("appArmorProfile", {"securityContext": {"appArmorProfile": {"type": "RuntimeDefault"}}}),
        ("dnsPolicy", {"dnsPolicy": "None"}),
        ("os.name", {"os": {"name": "windows"}}),
        ("shareProcessNamespace", {"hostPID": True, "shareProcessNamespace": True}),
        ("hostIP", {"containers": [container("true", ports=[{"containerPort": 80, "hostIP": "127.0.0.1"}])]}),
        ("terminationMessagePath", {"containers": [container("true", terminationMessagePath="/tmp/why")]}),
    ],
)
def test_what_cannot_be_honoured_is_refused(mesh, field, spec):
    assert field in mesh.lone().apply(pod("p", **spec), status=1).stderr


def test_a_tenant_gets_neither_of_the_nodes_namespaces(agent):
    agent.apply(namespace("lab", ADA))
    for field in "hostPID", "hostIPC":
        status, text = User(agent, ADA).request(
            "POST", "/api/v1/namespaces/lab/pods", pod("p", namespace="lab", **{field: True})
        )
        assert status == 403 and field in text


@pytest.mark.parametrize("make", [boxed, container])
def test_a_restart_reads_the_secret_again_and_a_running_container_does_not(agent, make):
    agent.apply(secret(WORD="old"))
    mount = {"volumeMounts": [{"name": "s", "mountPath": "/tmp/s" if make is boxed else "/mnt"}]}
    start(
        agent,
        make(STAYS, envFrom=[{"secretRef": {"name": "s"}}], **mount),
        restartPolicy="Always",
        volumes=[{"name": "s", "secret": {"secretName": "s"}}],
    )
    pid = wait_ready(agent)
    for count, word in enumerate(["new", "newer"], 1):
        before = run_in(agent, "echo $WORD")
        agent.apply(secret(WORD=word))
        until(
            lambda: run_in(agent, f"cat {mount['volumeMounts'][0]['mountPath']}/WORD") == word, "the change"
        )
        assert run_in(agent, "echo $WORD") == before
        if count == 2:
            agent.stop()
            agent.start().wait_ready()
        os.kill(pid, signal.SIGKILL)
        wait_restarts(agent, count)
        assert run_in(agent, "echo $WORD") == word + "\n"
        pid = agent.wait_pid("p")


def test_the_files_of_a_secret_are_roots_and_change_together(agent):
    agent.apply(secret(crt="1", key="1", old="1"))
    mounts = [{"name": "s", "mountPath": "/tls"}, {"name": "s", "mountPath": "/one", "subPath": "key"}]
    start(
        agent,
        boxed(STAYS, volumeMounts=mounts),
        securityContext={"runAsUser": 70, "fsGroup": 71},
        volumes=[{"name": "s", "secret": {"secretName": "s", "defaultMode": 0o640}}],
    )
    wait_ready(agent)
    assert (
        run_in(agent, "stat -Lc '%u %g %a' /tls/key; readlink /tls/key; cat /one")
        == "0 71 640\n..data/key\n1"
    )
    first = run_in(agent, "readlink /tls/..data")
    agent.request("PUT", "/api/v1/namespaces/default/secrets/s", secret(crt="2", key="2"))
    until(lambda: run_in(agent, "ls /tls") == "crt\nkey\n", "the old key to go")
    assert run_in(agent, "cat /tls/crt /tls/key /one; ls -A /tls | wc -l") == "2214\n"
    assert run_in(agent, "readlink /tls/..data") != first


@pytest.mark.parametrize("script", ["sleep 30; true", "while true; do sleep 30 | cat; done"])
def test_a_probe_that_times_out_leaves_no_zombie(agent, script):
    probe = {"exec": {"command": ["sh", "-c", "echo >> /tries; " + script]}, "periodSeconds": 1}
    start(agent, boxed(["sleep", "600"], readinessProbe=probe), terminationGracePeriodSeconds=0)
    pid = agent.wait_pid("p")
    tries = Path(f"/proc/{pid}/root/tries")
    until(lambda: tries.exists() and len(tries.read_text()) >= 3, "two tries to time out")
    assert Path(f"/proc/{pid}/task/{pid}/children").read_text() == ""


def test_an_images_volume_stays_writable_under_a_read_only_root(mesh):
    agent = load(mesh.lone(), Image(config=["--config.volume", "/data"]))
    script = "touch /data/a && echo wrote; touch /a 2>/dev/null || echo refused"
    assert printed(agent, "p", boxed(script, securityContext={"readOnlyRootFilesystem": True})) == [
        "wrote", "refused"]


def test_it_may_open_as_many_files_as_the_node_allows(mesh):
    agent = load(mesh.agent().under("prlimit", "--nofile=1024:4096").start().wait_ready())
    assert printed(agent, "p", boxed("ulimit -Sn; ulimit -Hn")) == ["4096", "4096"]


def test_a_runtime_may_exit_before_its_helper(mesh):
    wrapper = mesh.folder / "bin/runc"
    wrapper.parent.mkdir()
    # As crun does, it leaves a helper that is the container's parent for a moment longer.
    wrapper.write_text(
        """#!/usr/bin/python3
import ctypes, os, subprocess, sys, time
wait, done = os.pipe()
if os.fork() == 0:
    ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER
    subprocess.run(["/usr/sbin/runc", *sys.argv[1:]])
    os.write(done, b"+")
    time.sleep(0.3)
else:
    os.read(wait, 1)
"""
    )
    wrapper.chmod(0o755)
    agent = load(
        mesh.agent().under("env", f"PATH={wrapper.parent}:{os.environ['PATH']}").start().wait_ready()
    )
    assert printed(agent, "p", boxed("echo ran")) == ["ran"]


def read_as(uid, path):
    return subprocess.run(["cat", path], user=uid, group=uid, extra_groups=[], capture_output=True).stdout


@pytest.mark.parametrize("how", ["image", "host", "drops root"])
def test_a_tenant_cannot_look_into_a_pod_that_happens_to_have_its_uid(mesh, how):
    def add_user(root):
        (root / "etc/passwd").write_text(f"root:x:0:0::/:/bin/sh\ndb:x:{ADA}:{ADA}::/:/bin/sh\n")

    config = ["--config.user", "root" if how == "drops root" else "db"]
    agent = load(mesh.lone(), Image(config=config, edit=add_user))
    agent.apply(namespace("lab", ADA), secret(PASSWORD="private"))
    source = {"envFrom": [{"secretRef": {"name": "s"}}]}
    start(
        agent,
        {
            "image": boxed(STAYS, **source),
            "host": container(STAYS, securityContext={"runAsUser": ADA, "runAsGroup": ADA}, **source),
            "drops root": boxed(["su", "-m", "db", "-c", STAYS], **source),
        }[how],
    )
    pid = wait_ready(agent)
    path = f"/proc/{pid}/environ"
    assert os.stat(path).st_uid == ADA and b"private" in Path(path).read_bytes()
    done = User(agent, ADA).cli("run", "-n", "lab", "--", "cat", path, status=1)
    assert "Permission denied" in done.stderr
    if how != "drops root":
        assert read_as(ADA, path) == b""


def test_a_tenants_pods_can_still_trace_each_other(agent, mesh):
    agent.apply(namespace("lab", ADA))
    ada = User(agent, ADA)
    ada.cli(
        "run",
        "-n",
        "lab",
        "--name",
        "j",
        "--detach",
        "--env",
        "RANK=0",
        "--",
        "sh",
        "-c",
        wait_for_file(mesh.folder / "never"),
    )
    pid = agent.wait_task("j-main-0", "Running", "lab")["status"]["containerStatuses"][0]["state"]["running"][
        "pid"
    ]
    assert os.stat(f"/proc/{parent_of(pid)}").st_uid == 0
    assert "RANK=0" in ada.cli("run", "-n", "lab", "--", "cat", f"/proc/{pid}/environ").stdout
