import os
import signal
import subprocess
import time

import pytest
from harness import PATIENCE, job, process_state, read_line, until, wait_for_file

LEASE = 10
FLOOD = 50_000_000  # More than a container's files keep.


def start_flood(mesh, agent, *flags):
    """A run that nobody reads yet, and the file that its job makes once it has written everything."""
    written = mesh.folder / "written"
    script = f"head -c {FLOOD} /dev/zero; touch {written}"
    client = mesh.spawn(agent.cli_command("run", "--name", "flood", *flags, "--", "sh", "-c", script),
                        stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    until(lambda: any(path.stat().st_size > 6 << 20 for path in mesh.folder.glob("n*/pods/*/output-0.1")),
          "the second file to fill")
    return client, written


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


def test_it_runs_where_the_caller_is_and_can_leave_the_environment_behind(mesh):
    script = 'pwd; echo "$GREETING/$PRIVATE"'
    done = mesh.lone().cli("run", "--export", "NONE", "--env", "GREETING=a b=c", "--", "sh", "-c", script,
                           cwd=mesh.folder, env={**os.environ, "PRIVATE": "secret"})
    assert done.stdout == f"{mesh.folder}\na b=c/\n"


def test_a_missing_program_is_named(mesh):
    assert "no-such-program" in mesh.lone().cli("run", "--", "no-such-program", status=128).stderr


def test_a_memory_limit_is_enforced(mesh):
    agent = mesh.lone()
    if any("memory" in line for line in agent.room("n1").get("shortfalls", [])):
        pytest.skip("no memory cgroup can be made here")
    hog = ["dd", "if=/dev/zero", "of=/dev/null", "bs=200M", "count=1"]
    assert "OOMKilled" in agent.cli("run", "--memory", "32Mi", "--", *hog, status=137).stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda how: how.name)
def test_a_signal_cancels_the_job(mesh, how):
    agent = mesh.lone()
    command = agent.cli_command("run", "--name", "long", "--", "sh", "-c", "echo $$; exec sleep 600")
    client = mesh.spawn(["env", "--default-signal", *command], stdout=subprocess.PIPE, text=True)
    pid = int(read_line(client.stdout))
    client.send_signal(how)
    assert client.wait(PATIENCE) == 128 + how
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


def test_a_fast_writer_loses_nothing(mesh):
    command = mesh.lone().cli_command("run", "--", "head", "-c", 2 * FLOOD, "/dev/zero")
    assert len(subprocess.check_output(command, timeout=PATIENCE)) == 2 * FLOOD


def test_a_reader_that_stalls_for_longer_than_the_lease_loses_nothing(mesh):
    n1, n2 = mesh.form(2)
    client, written = start_flood(mesh, n1, "--node", "n2")
    time.sleep(LEASE + 2)  # The stall is what is tested.
    assert not written.exists()
    out, err = client.communicate(timeout=PATIENCE)
    assert (client.returncode, len(out), err) == (0, FLOOD, b"")


def test_a_hold_lapses_with_its_agent_and_the_reader_is_told_of_the_gap(mesh):
    agent = mesh.lone()
    client, written = start_flood(mesh, agent)
    agent.process.send_signal(signal.SIGSTOP)
    try:
        until(written.exists, "the pod to go on")
    finally:
        agent.process.send_signal(signal.SIGCONT)
    out, err = client.communicate(timeout=PATIENCE)
    assert client.returncode == 1 and len(out) < FLOOD
    assert b"flood-main-0/main: some output was dropped" in err


def test_a_hold_lapses_with_its_client(mesh):
    client, written = start_flood(mesh, mesh.lone())
    client.kill()
    until(written.exists, "the pod to go on")


def test_a_pod_that_is_being_stopped_is_not_held(mesh):
    agent = mesh.lone()
    written = mesh.folder / "written"
    script = f"trap '' TERM; echo ready; head -c {FLOOD} /dev/zero; touch {written}"
    client = mesh.spawn(agent.cli_command("run", "--name", "flood", "--", "sh", "-c", script),
                        stdout=subprocess.PIPE)
    assert read_line(client.stdout) == b"ready\n"
    agent.cli("delete", "job/flood", "--grace-period", 20)
    assert written.exists()


def test_a_signal_reaches_a_run_whose_reader_stalls(mesh):
    agent = mesh.lone()
    client, _ = start_flood(mesh, agent)
    client.terminate()
    assert client.wait(PATIENCE) == 128 + signal.SIGTERM
    until(lambda: agent.job("flood") is None, "the job to go")


def test_logs_holds_nothing_back_and_tells_of_a_gap(mesh):
    agent = mesh.lone()
    go = mesh.folder / "go"
    agent.apply(job("j", f"echo ready; {wait_for_file(go)}; yes {'y' * 999} | head -c {FLOOD}"))
    agent.wait_task("j-w-0", "Running")
    of_job, of_pod = (mesh.spawn(agent.cli_command("logs", "-f", what), stdout=subprocess.PIPE,
                                 stderr=subprocess.PIPE) for what in ("job/j", "pod/j-w-0"))
    for client in of_job, of_pod:
        assert read_line(client.stdout).endswith(b"ready\n")
    go.touch()
    agent.wait_job("j", "Completed")
    assert b"some output was dropped" in of_job.communicate(timeout=PATIENCE)[1]
    assert of_job.returncode == 1
    assert b"\npicket: some output was dropped" in of_pod.communicate(timeout=PATIENCE)[0]
    assert of_pod.returncode == 1


def test_logs_fails_when_the_node_is_out_of_reach(mesh):
    agents = mesh.form(3)
    leader = mesh.leader()
    far = next(agent for agent in agents if agent is not leader)
    leader.cli("run", "--name", "j", "--node", far.name, "--", "echo", "hi")
    far.stop()
    assert "some output may be missing" in leader.cli("logs", "job/j", status=1).stderr


def test_a_hangup_is_ignored_under_nohup(mesh):
    leave = mesh.folder / "leave"
    command = mesh.lone().cli_command("run", "--", "sh", "-c", f"echo ready; {wait_for_file(leave)}")
    client = mesh.spawn(["nohup", *command], stdout=subprocess.PIPE, text=True)
    assert read_line(client.stdout) == "ready\n"
    client.send_signal(signal.SIGHUP)
    leave.touch()
    assert client.wait(PATIENCE) == 0


def test_input_that_a_detached_job_leaves_unread_gets_a_warning(mesh):
    agent = mesh.lone()
    with open(__file__) as file:
        assert "standard input is not passed" in agent.cli("run", "--detach", "--", "cat", stdin=file).stderr
    assert agent.cli("run", "--detach", "--", "cat", stdin=subprocess.DEVNULL).stderr == ""


def test_a_member_that_fails_while_others_run_is_named(mesh):
    leave = mesh.folder / "leave"
    script = f'[ "$PICKET_POD" = j-main-1 ] && exit 7; {wait_for_file(leave)}'
    command = mesh.lone().cli_command("run", "--name", "j", "--replicas", 2, "--", "sh", "-c", script)
    client = mesh.spawn(command, stderr=subprocess.PIPE, text=True)
    assert read_line(client.stderr) == "picket: j-main-1/main: exited with status 7 while other members run\n"
    leave.touch()
    assert client.wait(PATIENCE) == 7


def test_a_death_by_signal_is_named(mesh):
    done = mesh.lone().cli("run", "--", "sh", "-c", "ulimit -c 0; kill -SEGV $$", status=139)
    assert "killed by signal 11 (SIGSEGV)" in done.stderr


@pytest.mark.parametrize("flag, value, words", [("--node", "n9", "hostname=n9"), ("--cpu", 64, "cpu=64")])
def test_a_script_is_told_once_why_its_job_waits(mesh, flag, value, words):
    client = mesh.spawn(mesh.lone().cli_command("run", "--name", "j", flag, value, "--", "true"),
                        stderr=subprocess.PIPE, text=True)
    line = read_line(client.stderr)
    assert line.startswith("picket: waiting: ") and words in line
    client.terminate()
    assert client.stderr.read() == "picket: job j deleted\n"


@pytest.mark.parametrize("closed, status", [("<&-", 0), ("2>&-", 0), (">&-", 1)])
def test_a_closed_stream_is_not_mistaken_for_the_agents_socket(mesh, closed, status):
    command = mesh.lone().cli_command("run", "--", "sh", "-c", "echo out; echo err >&2")
    done = subprocess.run(["sh", "-c", f'exec "$@" {closed}', "sh", *command], capture_output=True,
                          timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (status, b"" if status else b"out\n"), done.stderr
