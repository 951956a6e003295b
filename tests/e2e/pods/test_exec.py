"""Commands in running pods, by `picket exec`, by kubectl and by a bare WebSocket."""

import fcntl
import json
import os
import random
import select
import socket
import struct
import subprocess
import termios
import threading
from pathlib import Path
from subprocess import PIPE

import pytest

from callers import ADA, BOB, Bearer, User, namespace, needs_root
from harness import PATIENCE, container, job, pod, process_state, read_line, until

NOISE = random.Random(1).randbytes(8 << 20)
# Prints the PIDs of a shell and of its child in a process group of its own. Only SIGKILL ends them.
STUBBORN = ["bash", "-c", "trap '' HUP TERM; set -m; sleep 600 & echo $$ $!; wait"]


class Client:
    """`exec WORDS...`, by either program."""

    def __init__(self, mesh, command, env=None):
        self.mesh, self.command, self.env = mesh, command, env

    def spawn(self, *words, **options):
        return self.mesh.spawn(self.command("exec", *words), env=self.env, **options)

    def run(self, *words, input=b""):
        done = subprocess.run(self.command("exec", *words), env=self.env, input=input, capture_output=True,
                              timeout=4 * PATIENCE)
        return done.returncode, done.stdout, done.stderr


@pytest.fixture(params=["picket", "kubectl"])
def client_of(request, mesh):
    if request.param == "picket":
        return lambda agent: Client(mesh, agent.cli_command)
    kubectl = request.getfixturevalue("kubectl")

    def connect(agent):
        made = kubectl(agent)
        return Client(mesh, made.command, made.env)

    return connect


def start_pod(agent, name="p", **spec):
    agent.apply(pod(name, **spec))
    return agent.wait_pid(name)


def start_stubborn(client, *flags, **options):
    process = client.spawn(*flags, "p", "--", *STUBBORN, stdout=PIPE, stderr=PIPE, **options)
    return process, [int(word) for word in read_line(process.stdout).split()]


def wait_gone(pids):
    assert len(pids) == 2
    until(lambda: not any(map(process_state, pids)), "the command's processes to be killed and reaped")


def test_streams_and_status_pass_to_and_from_a_pod_on_another_node(mesh, client_of):
    here, there = mesh.form(2)
    start_pod(here, node=there.name)
    client = client_of(here)
    status, out, err = client.run("p", "--", "sh", "-c", 'printf "%s|" "$@"; cat; echo e >&2; exit 7', "-",
                                  "a b", "", "&+%", "a b", input=b"not passed")
    assert (status, out, err.splitlines()[0]) == (7, b"a b||&+%|a b|", b"e")
    status, out, err = client.run("-i", "p", "--", "cat", input=NOISE)
    assert (status, len(out), out == NOISE, err) == (0, len(NOISE), True, b"")
    assert client.run("-i", "p", "--", "head", "-c", 3, input=NOISE)[:2] == (0, NOISE[:3])
    assert client.run("p", "--", "sh", "-c", "kill -9 $$")[0] == 137
    for words, message in ((["p", "--", "nonesuch"], b'cannot run "nonesuch"'),
                           (["q", "--", "true"], b"not found"),
                           (["p", "-c", "x", "--", "true"], b"container")):
        status, _, err = client.run(*words)
        assert status == 1 and message in err, err


def test_a_terminal_has_its_size_and_its_keys(mesh, client_of):
    [agent] = mesh.form(1)
    start_pod(agent)
    master, slave = os.openpty()
    settings = termios.tcgetattr(slave)
    seen = bytearray()

    def resize(rows, columns):
        fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def expect(text):
        while text not in seen:
            assert select.select([master], [], [], PATIENCE)[0], f"waited for {text} after {seen}"
            seen.extend(os.read(master, 4096))

    script = ("trap 'exit 5' INT; echo $TERM >/dev/tty; read word; echo got-$word >&2; "
              "for i in $(seq 600); do stty size; sleep 0.1; done")
    resize(24, 80)
    process = client_of(agent).spawn("-it", "p", "--", "sh", "-c", script, stdin=slave, stdout=slave,
                                     stderr=slave, start_new_session=True,
                                     preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    try:
        expect(b"xterm\r\n")
        os.write(master, b"hello\r")
        expect(b"got-hello\r\n")
        expect(b"24 80\r\n")
        resize(50, 132)
        expect(b"50 132\r\n")
        os.write(master, b"\x03")
        assert process.wait(PATIENCE) == 5
        assert termios.tcgetattr(slave) == settings
    finally:
        os.close(master)
        os.close(slave)


@needs_root
def test_a_command_runs_as_its_container_does(mesh):
    agent = mesh.lone()
    facts = "id; pwd; hostname; echo $WHO; cat /proc/self/cgroup; readlink /proc/self/ns/mnt; echo done"
    second = container(f"{facts}; exec sleep 600", name="second", workingDir="/mnt",
                       env=[{"name": "WHO", "value": "two"}], securityContext={"runAsUser": ADA},
                       volumeMounts=[{"name": "v", "mountPath": "/mnt"}])
    start_pod(agent, containers=[container("exec sleep 600"), second], hostname="inside",
              volumes=[{"name": "v", "emptyDir": {}}])
    until(lambda: "running" in agent.pod("p")["status"]["containerStatuses"][1]["state"], "the second to run")
    until(lambda: agent.cli("logs", "p", "-c", "second").stdout.endswith("done\n"), "its facts")
    own = agent.cli("logs", "p", "-c", "second").stdout
    assert f"uid={ADA}" in own and "/mnt\ninside\ntwo\n" in own
    assert agent.cli("exec", "p", "-c", "second", "--", "sh", "-c", facts).stdout == own
    done = agent.cli("exec", "p", "--", "id", "-u")
    assert done.stdout == "0\n" and 'container "main"' in done.stderr

    agent.apply(job("j", "exec sleep 600"), pod("ended", "true"))
    agent.wait_task("j-w-0", "Running")
    assert agent.cli("exec", "job/j", "--", "echo", "in").stdout == "in\n"
    agent.wait_task("ended", "Succeeded")
    assert "is not running" in agent.cli("exec", "ended", "--", "true", status=1).stderr
    agent.cli("exec", "p", status=2)


def test_a_command_ends_with_its_client_even_behind_unread_input(mesh, client_of):
    [agent] = mesh.form(1)
    start_pod(agent)
    with open("/dev/zero") as endless:
        process, pids = start_stubborn(client_of(agent), "-i", stdin=endless)
    process.kill()
    wait_gone(pids)


def test_a_command_ends_with_its_agent_its_credential_and_its_pod(mesh, kubectl):
    [agent] = mesh.form(1)
    main = start_pod(agent, terminationGracePeriodSeconds=600)
    local = Client(mesh, agent.cli_command)
    process, pids = start_stubborn(local)
    agent.kill()
    wait_gone(pids)
    assert process.wait(PATIENCE) == 1
    agent.start().wait_ready()

    remote = kubectl(agent)
    process, pids = start_stubborn(Client(mesh, remote.command, remote.env))
    [credential] = agent.get("/credentials")["items"]
    agent.cli("kubeconfig", "revoke", credential["id"])
    wait_gone(pids)
    assert process.wait(PATIENCE) != 0

    # What a command leaves behind of its own accord is the pod's, and does not hold up its caller.
    left = int(agent.cli("exec", "p", "--", "sh", "-c", "sleep 600 & echo $!").stdout)
    process, pids = start_stubborn(local)
    assert process_state(main) and process_state(left)
    agent.cli("delete", "pod", "p")
    assert process.wait(PATIENCE) == 137
    assert not any(map(process_state, [left, *pids]))


def test_a_client_that_does_not_read_holds_up_its_command_and_loses_nothing(mesh):
    agent = mesh.lone()
    start_pod(agent)
    size = 32 << 20
    process = Client(mesh, agent.cli_command).spawn(
        "p", "--", "sh", "-c", f"echo $$ >&2; exec head -c {size} /dev/zero", stdout=PIPE, stderr=PIPE)
    pid = int(read_line(process.stderr))
    for _ in range(20):
        agent.cli("exec", "p", "--", "true")
    written = int(Path(f"/proc/{pid}/io").read_text().split("wchar:")[1].split()[0])
    assert written < 4 << 20
    assert len(process.communicate(timeout=4 * PATIENCE)[0]) == size and process.returncode == 0


def test_no_byte_is_lost_or_repeated_when_the_leader_dies(mesh):
    agents = mesh.form(3)
    leader = mesh.leader()
    here, there = [agent for agent in agents if agent is not leader]
    start_pod(here, node=there.name)
    process = Client(mesh, here.cli_command).spawn("-i", "p", "--", "cat", stdin=PIPE, stdout=PIPE)
    feeder = threading.Thread(target=lambda: (process.stdin.write(NOISE), process.stdin.close()), daemon=True)
    feeder.start()
    first = process.stdout.read(1 << 20)
    leader.kill()
    whole = first + process.stdout.read()
    feeder.join(PATIENCE)
    process.stdin = None
    assert (process.wait(PATIENCE), len(whole), whole == NOISE) == (0, len(NOISE), True)


@needs_root
def test_a_tenant_enters_only_its_own_pods_and_only_so_often(mesh, kubectl):
    [agent] = mesh.form(1)
    agent.apply(namespace("lab", ADA, BOB), pod("roots", namespace="lab"))
    ada = User(agent, ADA)
    manifests = [pod("adas", namespace="lab"),
                 pod("group", namespace="lab", securityContext={"runAsGroup": ADA})]
    for manifest in manifests:
        assert ada.status("POST", "/api/v1/namespaces/lab/pods", manifest) == 201
    for name in "roots", "adas", "group":
        agent.wait_task(name, "Running", "lab")

    facts = ["-n", "lab", "adas", "--", "sh", "-c", "id -u; grep NoNewPrivs /proc/self/status"]
    remote = kubectl(agent, "-n", "lab", "--uid", ADA)
    for run in ada.cli, agent.cli, remote:
        assert run("exec", *facts).stdout.split() == [str(ADA), "NoNewPrivs:", "1"]
    for run, name, why in ((ada.cli, "roots", "belongs to an admin"),
                           (remote, "roots", "belongs to an admin"),
                           (User(agent, BOB).cli, "adas", f"belongs to user {ADA}"),
                           (remote, "group", f"has group {ADA}")):
        assert why in run("exec", "-n", "lab", name, "--", "true", status=1).stderr

    bearer = Bearer(agent, f"role=tenant&namespace=lab&uid={ADA}")
    sessions = [Socket(bearer, "lab/pods/adas", "command=sh&command=-c&command=echo;cat") for _ in range(16)]
    assert [each.message() for each in sessions] == [(1, b"\n")] * 16
    assert "limit of 16 exec sessions" in ada.cli("exec", *facts, status=1).stderr
    agent.cli("exec", *facts)
    for each in sessions:
        each.close()


class Socket:
    """The oldest protocol that is served, by hand."""

    def __init__(self, bearer, pod_path, query):
        self.socket = bearer.connect().sock
        self.socket.sendall(
            f"GET /api/v1/namespaces/{pod_path}/exec?stdin=1&stdout=1&{query} HTTP/1.1\r\nHost: picket\r\n"
            f"Authorization: {bearer.headers['Authorization']}\r\nConnection: Upgrade\r\n"
            "Upgrade: WebSocket\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
            "Sec-WebSocket-Protocol: channel.k8s.io, v4.channel.k8s.io\r\n\r\n".encode())
        self.reader = self.socket.makefile("rb")
        head = b"".join(iter(lambda: self.reader.readline() or b"\r\n", b"\r\n"))
        assert b" 101 " in head and b"s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" in head and b": v4.channel" in head, head

    def send(self, first, payload):
        masked = bytes(byte ^ 0x20 for byte in payload)
        self.socket.sendall(bytes([first, 0x80 | len(payload)]) + b"\x20" * 4 + masked)

    def frame(self):
        """Passes over the empty pongs that show the agent to be there."""
        for _ in range(PATIENCE):
            first, size = self.reader.read(2)
            payload = self.reader.read(int.from_bytes(self.reader.read(2), "big") if size == 126 else size)
            if (first, payload) != (0x8A, b""):
                return first, payload
        raise socket.timeout("waited in vain for a frame")

    def message(self):
        first, payload = self.frame()
        assert first == 0x82
        return payload[0], payload[1:]

    def close(self):
        self.reader.close()
        self.socket.close()


def test_a_bare_websocket_is_answered_and_a_bad_frame_ends_its_command(mesh):
    [agent] = mesh.form(1)
    start_pod(agent)
    session = Socket(Bearer(agent), "default/pods/p", "command=sh&command=-c&command=echo+$$;cat;sleep+600")
    pid = int(session.message()[1])
    session.send(0x89, b"ping")
    assert session.frame() == (0x8A, b"ping")
    session.send(0x81, b"\0text")
    assert session.message() == (1, b"text")
    session.send(0x82, b"\4not a size")
    channel, status = session.message()
    assert channel == 3 and "terminal's size" in json.loads(status)["message"]
    assert session.frame()[0] == 0x88
    until(lambda: not process_state(pid), "the command to be killed")
    session.close()
    status, refusal = agent.request("POST", "/api/v1/namespaces/default/pods/p/exec?command=id")
    assert status == 400 and "needs a WebSocket" in refusal["message"]
