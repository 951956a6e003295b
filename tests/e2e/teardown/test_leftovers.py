"""Which processes are a pod's, and what becomes of those that outlast a run."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import pod, process_state, read_line, until
from stuck import StalledFiles, cgroup_of, end, start, teardown_of, victim, wait_gone


@pytest.fixture
def agent(mesh):
    return mesh.lone("--stuck-after", "300ms")


def container_of(agent):
    return agent.pod("p")["status"]["containerStatuses"][0]


def test_a_process_that_is_moved_in_brings_no_children_from_outside(mesh, agent):
    main = start(agent, victim("sleeps"))
    # The child echoes until its input closes. Its parent outlasts SIGTERM, and then many rounds of SIGKILL.
    script = "exec 3<&0; cat <&3 & trap '' TERM; echo ready; exec sleep 600 >/dev/null"
    guest = mesh.spawn(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    assert read_line(guest.stdout) == b"ready\n"
    (cgroup_of(main, "v2") / "cgroup.procs").write_text(str(guest.pid))
    tracer = mesh.hold("trace-exit", guest.pid)
    end(agent, main, "delete")
    assert [process["pid"] for process in teardown_of(agent)["processes"]] == [guest.pid]
    tracer.terminate()
    guest.wait()
    wait_gone(agent, "delete", main)
    guest.stdin.write(b"alive\n")
    assert read_line(guest.stdout) == b"alive\n"


@pytest.mark.parametrize("blocked", ["child", "main"])
def test_a_restart_waits_for_the_last_run_and_names_what_holds_it(mesh, agent, blocked):
    files, again = StalledFiles(mesh), mesh.folder / "again"
    first = [*files.enter, *victim("thread-reads", files.folder / "read")]
    run = "exec {}" if blocked == "main" else "{} & wait"
    script = f"[ -e {again} ] && exec sleep 600; touch {again}; " + run.format(shlex.join(map(str, first)))
    main = start(agent, script, restartPolicy="Always")
    files.wait_holding()
    os.kill(main, signal.SIGUSR1)

    [warning] = until(lambda: agent.pod("p")["status"].get("warnings"), "a warning")
    assert f"(pid {files.daemon.pid})" in warning and str(files.folder) in warning
    container = container_of(agent)
    assert container["restartCount"] == 0 and warning.endswith(container["state"]["waiting"]["message"])
    files.daemon.terminate()
    until(lambda: "running" in container_of(agent)["state"], "the restart")
    assert container_of(agent)["restartCount"] == 1 and process_state(main) is None
    assert not agent.pod("p")["status"].get("warnings")


def test_a_process_that_blocks_before_exec_has_its_programs_name(mesh, agent):
    files = StalledFiles(mesh)
    manifest = pod("p", ["/bin/sleep", "600"], terminationGracePeriodSeconds=1)
    folder = Path(f"/proc/{files.daemon.pid}/root{files.folder}")
    manifest["spec"]["containers"][0]["workingDir"] = str(folder / "lookup")
    agent.apply(manifest)
    files.wait_holding()
    end(agent, None, "delete")
    assert [process["comm"] for process in teardown_of(agent)["processes"]] == ["sleep"]
    files.daemon.terminate()
    wait_gone(agent, "delete")


def test_the_warning_of_dead_children_goes_when_they_are_reaped(agent):
    script = """import os, signal, time
signal.signal(signal.SIGUSR1, lambda *_: [os.wait() for _ in range(30)])
for _ in range(30):
    os.fork() or os._exit(0)
time.sleep(600)"""
    agent.apply(pod("p", [sys.executable, "-c", script]))
    main = agent.wait_pid("p")
    until(lambda: agent.pod("p")["status"].get("warnings"), "a warning")
    os.kill(main, signal.SIGUSR1)
    until(lambda: not agent.pod("p")["status"].get("warnings"), "the warning to go")
    assert agent.wait_pid("p") == main
