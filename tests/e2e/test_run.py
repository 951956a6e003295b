import os
import signal
import subprocess

import pytest
from harness import PATIENCE, process_state, read_line, until, wait_for_file


def test_output_and_exit_status_pass_through(mesh):
    done = mesh.lone().cli("run", "--", "sh", "-c", "echo out; echo err >&2; exit 42", status=42)
    assert (done.stdout, done.stderr) == ("out\n", "err\n")


def test_output_is_byte_exact_from_another_node(mesh):
    n1, n2, n3 = mesh.form(3)
    data = mesh.folder / "data"
    data.write_bytes(os.urandom(3 << 20))
    command = n2.cli_command("run", "--node", "n3", "--", "cat", data)
    assert subprocess.check_output(command, timeout=PATIENCE) == data.read_bytes()


def test_output_arrives_while_the_job_runs(mesh):
    leave = mesh.folder / "leave"
    command = mesh.lone().cli_command("run", "--", "sh", "-c", f"echo early; {wait_for_file(leave)}")
    client = mesh.spawn(command, stdout=subprocess.PIPE, text=True)
    assert read_line(client.stdout) == "early\n"
    leave.touch()
    assert client.wait(PATIENCE) == 0


def test_it_runs_where_the_caller_is_with_only_the_environment_asked_for(mesh):
    script = 'pwd; echo "$GREETING/$PRIVATE"'
    done = mesh.lone().cli("run", "--env", "GREETING=a b=c", "--", "sh", "-c", script, cwd=mesh.folder,
                           env={**os.environ, "PRIVATE": "secret"})
    assert done.stdout == f"{mesh.folder}\na b=c/\n"


def test_a_missing_program_is_named(mesh):
    assert "no-such-program" in mesh.lone().cli("run", "--", "no-such-program", status=128).stderr


def test_a_memory_limit_is_enforced(mesh):
    agent = mesh.lone()
    if any("memory" in line for line in agent.room("n1").get("shortfalls", [])):
        pytest.skip("no memory cgroup can be made here")
    hog = ["dd", "if=/dev/zero", "of=/dev/null", "bs=200M", "count=1"]
    assert "OOMKilled" in agent.cli("run", "--memory", "32Mi", "--", *hog, status=137).stderr


def test_ctrl_c_cancels_the_job(mesh):
    agent = mesh.lone()
    command = agent.cli_command("run", "--name", "long", "--", "sh", "-c", "echo $$; exec sleep 600")
    client = mesh.spawn(command, stdout=subprocess.PIPE, text=True)
    pid = int(read_line(client.stdout))
    client.send_signal(signal.SIGINT)
    assert client.wait(PATIENCE) == 130
    until(lambda: agent.job("long") is None and process_state(pid) is None, "the job to go")


def test_a_run_outlasts_the_leader(mesh):
    agents = mesh.form(3)
    leader = mesh.leader()
    asked, runs = (agent for agent in agents if agent is not leader)
    leave = mesh.folder / "leave"
    script = f"echo before; {wait_for_file(leave)}; echo after; exit 3"
    client = mesh.spawn(asked.cli_command("run", "--node", runs.name, "--", "sh", "-c", script),
                        stdout=subprocess.PIPE, text=True)
    assert read_line(client.stdout) == "before\n"
    leader.kill()
    leave.touch()
    assert client.wait(PATIENCE) == 3
    assert client.stdout.read() == "after\n"
