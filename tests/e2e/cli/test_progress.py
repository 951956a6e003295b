"""Long waits say what they wait for on a terminal, leave no trace of that, and are quiet in a pipe."""

import signal
import subprocess

from harness import PATIENCE, job, pod, until, wait_for_file
from terminal import Terminal


def full_node(mesh):
    """An agent whose one CPU is taken until the test makes the file."""
    agent, leave = mesh.lone(cpu=1), mesh.folder / "leave"
    agent.apply(job("first", wait_for_file(leave)))
    agent.wait_task("first-w-0", "Running")
    return agent, leave


def test_run_counts_the_wait_and_gives_way_to_the_output(mesh):
    agent, leave = full_node(mesh)
    terminal = Terminal(mesh, agent.cli_command("run", "--", "echo", "hi"), columns=300)
    terminal.expect("s] waiting: ", times=3)
    assert b"cpu=1" in terminal.bytes
    leave.touch()
    assert terminal.finish() == 0
    assert terminal.screen() == ["hi"]


def test_ctrl_c_cancels_a_job_and_a_long_reason_is_told_whole(mesh):
    agent, _ = full_node(mesh)
    terminal = Terminal(mesh, agent.cli_command("run", "--name", "j", "--", "true"), columns=30)
    terminal.expect("s] waiting")
    reason = agent.job("j")["status"]["state"]["message"]
    terminal.type("\x03")
    assert terminal.finish() == 128 + signal.SIGINT
    terminal.bytes = terminal.bytes.replace(b"^C", b"")  # The kernel echoes it when it likes.
    assert terminal.screen() == [f"picket: waiting: {reason}", "picket: job j deleted"]
    until(lambda: agent.job("j") is None, "the job to go")


def test_wait_and_drain_show_progress_only_on_a_terminal(mesh):
    agent, leave = full_node(mesh)
    wait, drain = agent.cli_command("wait", "job/first"), agent.cli_command("drain", "n1", "--wait-for-jobs")
    piped = [mesh.spawn(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for command in (wait, drain)]
    until(lambda: agent.get("/api/v1/nodes/n1")["spec"].get("unschedulable"), "the cordon")
    waiting, draining = Terminal(mesh, wait), Terminal(mesh, drain)
    waiting.expect("s] waiting for first: it is Running")
    draining.expect("s] draining n1, 1 pod left: default/first-w-0 has yet to finish")
    leave.touch()
    assert (waiting.finish(), draining.finish()) == (0, 0)
    assert waiting.screen() == ["job.batch.volcano.sh/first condition met"]
    assert draining.screen() == ["node/n1 already cordoned", "waiting for default/first-w-0",
                                 "node/n1 drained"]
    for client in piped:
        out, err = client.communicate(timeout=PATIENCE)
        assert (client.returncode, err, b"\r" in out) == (0, b"", False)


def test_wait_says_when_its_job_is_deleted(mesh):
    agent, _ = full_node(mesh)
    terminal = Terminal(mesh, agent.cli_command("wait", "job/first"))
    terminal.expect("s] waiting for first")
    agent.cli("delete", "job/first")
    assert terminal.finish() == 1
    assert terminal.screen()[-1] == "picket: job.batch.volcano.sh/first: it was deleted"


def test_delete_says_what_it_waits_for(mesh):
    agent, ready, leave = mesh.lone(), mesh.folder / "ready", mesh.folder / "leave"
    agent.apply(pod("slow", f"trap '' TERM; touch {ready}; {wait_for_file(leave)}"))
    until(ready.exists, "the pod to ignore SIGTERM")
    late = agent.cli("delete", "pod/slow", "--grace-period=300", "--timeout=1ms", status=1)
    assert late.stderr == "picket: timed out; pod/slow is still being deleted\n"
    terminal = Terminal(mesh, agent.cli_command("delete", "pod/slow", "--grace-period=300"))
    terminal.expect("s] deleting slow: 1 pod has yet to stop")
    leave.touch()
    assert terminal.finish() == 0
    assert terminal.screen() == ['pod "slow" deleted']
