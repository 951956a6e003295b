"""`picket run` is its caller's command: the input, the umask and the environment are the caller's."""

import base64
import json
import os
import signal
import subprocess

import pytest
from callers import ADA, BOB, User, namespace, needs_root
from harness import PATIENCE, parent_of, read_line, until
from images import NAME, busybox, needs_images
from terminal import Terminal

LAB_JOBS = "/apis/batch.volcano.sh/v1alpha1/namespaces/lab/jobs"


def start_cat(mesh, agent, *flags):
    """A run that has passed one line through."""
    client = mesh.spawn(
        agent.cli_command("run", "--name", "j", *flags, "--", "cat"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
    )
    client.stdin.write(b"one\n")
    assert read_line(client.stdout) == b"one\n"
    return client


def test_input_arrives_byte_for_byte_on_another_node(mesh):
    n1, n2 = mesh.form(2)
    data = os.urandom(5 << 20)
    command = n1.cli_command("run", "--node", "n2", "--", "cat")
    assert subprocess.check_output(command, input=data, timeout=PATIENCE) == data


def test_every_member_gets_all_of_it(mesh):
    n1, n2 = mesh.form(2, cpu=2)
    assert (
        n1.cli("run", "--replicas", 4, "--", "wc", "-l", input="x\n" * 100_000).stdout.split()
        == ["100000"] * 4
    )


def test_input_from_a_file_or_none_at_all(mesh):
    agent = mesh.lone()
    (mesh.folder / "in").write_text("a\nb\n")
    with open(mesh.folder / "in") as file:
        assert agent.cli("run", "--", "cat", "/dev/stdin", stdin=file).stdout == "a\nb\n"
    for nothing in {"input": ""}, {"stdin": subprocess.DEVNULL}:
        done = agent.cli("run", "--", "wc", "-l", **nothing)
        assert (done.stdout, done.stderr) == ("0\n", "")


def test_a_job_need_not_read_its_input(mesh):
    agent = mesh.lone()
    with open("/dev/zero") as endless:
        assert agent.cli("run", "--", "head", "-c", 3, stdin=endless).stdout == "\0\0\0"
    silent = mesh.spawn(agent.cli_command("run", "--", "true"), stdin=subprocess.PIPE)
    assert silent.wait(PATIENCE) == 0


def test_what_is_typed_is_passed_on(mesh):
    terminal = Terminal(mesh, mesh.lone().cli_command("run", "--", "tr", "a-z", "A-Z"))
    terminal.type("typed\n\x04")
    assert terminal.finish() == 0
    assert "TYPED" in terminal.screen()


def test_input_outlasts_the_agent_of_its_node(mesh):
    agents = mesh.form(3)
    asked = mesh.leader()
    far = next(agent for agent in agents if agent is not asked)
    client = start_cat(mesh, asked, "--node", far.name)
    far.kill()
    client.stdin.write(b"two\n")
    far.start()
    assert client.communicate(b"three\n", PATIENCE)[0] == b"two\nthree\n"
    assert client.returncode == 0


def test_input_that_a_lost_monitor_cuts_short_is_no_success(mesh):
    agent = mesh.lone()
    client = mesh.spawn(
        agent.cli_command("run", "--name", "j", "--", "sh", "-c", "cat; exec sleep 600"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
    )
    for line in (
        b"one\n",
        b"two\n",
    ):  # The second is taken only after the monitor has saved that input has begun.
        client.stdin.write(line)
        assert read_line(client.stdout) == line
    os.kill(parent_of(agent.wait_pid("j-main-0")), signal.SIGKILL)
    assert client.wait(PATIENCE) != 0
    [status] = agent.pod("j-main-0")["status"]["containerStatuses"]
    assert "input was cut short" in status["state"]["terminated"]["message"]


def test_a_member_that_runs_again_is_not_given_a_part_of_the_input(mesh):
    agent = mesh.lone()
    client = start_cat(mesh, agent, "--requeue")
    agent.cli("delete", "pod", "j-main-0", "--wait=false")
    assert client.wait(PATIENCE) == 1
    assert b"cannot be passed twice" in client.stderr.read()
    until(lambda: agent.job("j") is None, "the job to go")


def test_a_detached_job_leaves_the_input_to_the_shell(mesh):
    command = " ".join(map(str, mesh.lone().cli_command("run", "--detach", "--", "true")))
    done = subprocess.run(
        f"{command} >/dev/null; cat", shell=True, input="kept\n", capture_output=True, text=True
    )
    assert done.stdout == "kept\n"


def test_the_environment_and_the_umask_are_the_callers(mesh):
    agent = mesh.lone()
    tool = mesh.folder / "venv/tool"
    tool.parent.mkdir()
    tool.write_text('#!/bin/sh\numask; echo "$HOME $PICKET_NODE $SET $(printf %s "$RAW" | od -An -tx1)"\n')
    tool.chmod(0o755)
    mine = {
        "PATH": f"{tool.parent}:/usr/bin:/bin",
        "HOME": str(mesh.folder),
        "PICKET_NODE": "stale",
        "SET": "old",
        "RAW": os.fsdecode(b"\xff$$"),
    }
    done = agent.cli("run", "--env", "SET=new", "--", "tool", env=mine, umask=0o077)
    assert done.stdout.split() == ["0077", str(mesh.folder), "n1", "new", "ff", "24", "24"]
    script = 'umask; echo "$SET"'
    assert (
        agent.cli("run", "--export", "NONE", "--", "sh", "-c", script, env=mine, umask=0o027).stdout
        == "0027\n\n"
    )
    assert "ALL or NONE" in agent.cli("run", "--export", "SET", "--", "true", status=2).stderr


def test_a_caller_with_no_home_gets_the_scratch_directory(mesh):
    done = mesh.lone().cli("run", "--", "sh", "-c", "touch ~/a; echo ~", env={"HOME": "/nonexistent"})
    assert done.stdout.endswith("/scratch\n")


@needs_images
@pytest.mark.parametrize("flags, seen", [([], ""), (["--export", "ALL"], "mine")])
def test_an_image_gets_the_input_and_the_umask_but_the_environment_only_if_asked(mesh, flags, seen):
    agent = mesh.lone()
    agent.cli("image", "import", busybox().oci_archive)
    done = agent.cli(
        "run",
        "--image",
        NAME,
        *flags,
        "--",
        "sh",
        "-c",
        'umask; cat; echo "$SET"',
        input="in\n",
        env={"PATH": "/bin", "SET": "mine"},
        umask=0o077,
    )
    assert done.stdout == f"0077\nin\n{seen}\n"


@needs_root
def test_only_its_author_and_admins_read_the_environment_or_write_the_input(mesh):
    agent = mesh.lone()
    agent.apply(namespace("lab", ADA, BOB))
    ada, bob = User(agent, ADA), User(agent, BOB)
    ada.cli("run", "-n", "lab", "--name", "j", "--", "cat", input="x", env={"KEY": "private"})
    exported = base64.b64encode(b"KEY=private\0").decode()
    assert exported in ada.request("GET", f"{LAB_JOBS}/j")[1]
    assert exported in json.dumps(agent.get(f"{LAB_JOBS}/j"))

    pods = "/api/v1/namespaces/lab/pods"
    for method, path in [
        ("GET", LAB_JOBS),
        ("GET", f"{LAB_JOBS}/j"),
        ("GET", pods),
        ("GET", f"{pods}/j-main-0"),
        ("GET", f"{pods}?watch=true&timeoutSeconds=1"),
        ("DELETE", f"{LAB_JOBS}/j?dryRun=All"),
    ]:
        status, text = bob.request(method, path)
        assert (status, "picketExport" in text, exported in text) == (200, True, False), path
    copy = [
        {
            "op": "copy",
            "from": "/spec/tasks/0/template/spec/picketExport/environment",
            "path": "/spec/maxRetry",
        }
    ]
    connection = bob.connect()
    connection.request(
        "PATCH", f"{LAB_JOBS}/j", json.dumps(copy), {"Content-Type": "application/json-patch+json"}
    )
    response = connection.getresponse()
    assert response.status >= 400 and exported[:8] not in response.read().decode()
    assert bob.status("POST", f"{LAB_JOBS}/j/stdin?offset=1") == 403
