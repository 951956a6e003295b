"""Each way in which the kernel can keep a process, after a delete and after the pod's own exit."""

import os
import platform
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import HOLD, pod, process_state, read_line, until
from stuck import (StalledFiles, cgroup_of, children_of, end, need_command, need_root, start, teardown_of,
                   victim, wait_gone)

either_end = pytest.mark.parametrize("how", ["delete", "exit"])
either_freezer = pytest.mark.parametrize("version", ["freezer", "v2"])


@pytest.fixture
def agent(mesh):
    return mesh.lone("--stuck-after", "300ms")


def beside(command):
    """Runs the command as the only child of a main process that is itself easy to end."""
    return f"{shlex.join(map(str, command))} & exec {HOLD} victim sleeps >/dev/null"


def start_beside(agent, command):
    main = start(agent, beside(command))
    until(lambda: signal_is_caught(main, signal.SIGUSR1), "the main process to be ready")
    return main, children_of(main)[0]


def signal_is_caught(pid, number):
    mask = Path(f"/proc/{pid}/status").read_text().partition("SigCgt:")[2].split()[0]
    return int(mask, 16) >> (number - 1) & 1


def threads_of(pid):
    return {int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()}


def culprit(agent, cause, pid, holder):
    """Checks what every stuck pod must show, and returns its first process."""
    teardown = teardown_of(agent)
    first = teardown["processes"][0]
    assert (teardown["cause"], first["pid"]) == (cause, pid), teardown
    assert f"(pid {pid})" in teardown["remedy"] and f"(pid {holder})" in teardown["remedy"], teardown
    assert teardown["held"]["room"] == {"cpu": "1"}
    assert agent.room("n1")["stuck"]["cpu"] == "1"
    assert not agent.pod("p")["status"]["containerStatuses"][0]["ready"]
    return first


def wait_reclaimed(agent):
    if tuple(map(int, platform.release().split(".")[:2])) < (5, 15):
        return
    little = {"0", *(f"{count}Mi" for count in range(1, 16))}
    until(lambda: teardown_of(agent)["held"]["memory"] in little, "the victim's 32 MiB to be taken back")


def set_frozen(cgroup, frozen=True):
    if (cgroup / "freezer.state").exists():
        (cgroup / "freezer.state").write_text("FROZEN" if frozen else "THAWED")
        until(lambda: not frozen or (cgroup / "freezer.state").read_text() == "FROZEN\n", "the freeze")
    else:
        (cgroup / "cgroup.freeze").write_text(str(int(frozen)))
        until(lambda: not frozen or "frozen 1" in (cgroup / "cgroup.events").read_text(), "the freeze")


@either_end
def test_a_daemon_that_ignores_sigterm_is_killed_when_grace_ends(agent, how):
    daemon = "(trap '' TERM; setsid sleep 600 & echo $!)"
    main = start(agent, f"{daemon}; exec {HOLD} victim sleeps")
    pid = int(agent.cli("logs", "p").stdout.split()[0])
    began = time.monotonic()
    end(agent, main, how)
    wait_gone(agent, how, main, pid)
    assert time.monotonic() - began >= 0.99
    assert "is stuck" not in agent.log.read_text()


@either_end
def test_fork_churn_is_ended(agent, how):
    main = start(agent, victim("churns"))
    cgroup = cgroup_of(main, "v2")
    end(agent, main, how)
    wait_gone(agent, how, main)
    assert not cgroup.exists()


@either_end
def test_a_zombie_leader_is_alive_while_a_thread_is(agent, how):
    main = start(agent, victim("leader-exits"))
    until(lambda: process_state(main) == "Z", "the first thread to exit")
    agent.cli("run", "--", "true")
    assert agent.wait_pid("p") == main
    assert agent.room("n1")["used"]["cpu"] == "1"
    end(agent, main, how)
    wait_gone(agent, how, main)


@either_end
def test_a_zombie_with_an_outside_parent(mesh, agent, how):
    main = start(agent, victim("sleeps"))
    guest = mesh.spawn(["sleep", "600"])
    (cgroup_of(main, "v2") / "cgroup.procs").write_text(str(guest.pid))
    end(agent, main, how)
    process = culprit(agent, "Zombie", guest.pid, os.getpid())
    assert (process["state"], process["heldBy"]["pid"]) == ("Z", os.getpid())
    guest.wait()
    wait_gone(agent, how, main, guest.pid)


@either_end
@pytest.mark.parametrize("kind, state", [("trace", "Z"), ("trace-exit", "t")])
def test_a_tracer(mesh, agent, how, kind, state):
    main = start(agent, victim("sleeps"))
    tracer = mesh.hold(kind, main)
    end(agent, main, how)
    process = culprit(agent, "Traced", main, tracer.pid)
    assert (process["state"], process["heldBy"]) == (state, {"pid": tracer.pid, "comm": "hold"})
    assert agent.pod("p")["status"]["teardown"]["held"]["tasks"] == 1
    wait_reclaimed(agent)
    tracer.terminate()
    wait_gone(agent, how, main)


@either_end
def test_a_tracer_of_a_second_thread(mesh, agent, how):
    main = start(agent, victim("leader-exits"))
    until(lambda: process_state(main) == "Z", "the first thread to exit")
    [thread] = threads_of(main) - {main}
    tracer = mesh.hold("trace", thread)
    end(agent, main, how)
    assert culprit(agent, "Traced", main, tracer.pid)["tid"] == thread
    tracer.terminate()
    wait_gone(agent, how, main)


@either_end
def test_a_namespace_init_names_the_parent_of_its_outsider(mesh, agent, how):
    need_command("unshare", "-pf", "true")
    main, unshare = start_beside(agent, ["unshare", "-pf", *victim("sleeps")])
    [init] = children_of(unshare)
    outsider = mesh.hold("pidns", init)
    end(agent, main, how)
    process = culprit(agent, "NamespaceInit", init, outsider.pid)
    assert process["heldBy"] == {"pid": outsider.pid, "comm": "hold"}
    assert f"(pid {children_of(outsider.pid)[0]})" in teardown_of(agent)["remedy"]
    outsider.terminate()
    wait_gone(agent, how, main, init)


@either_end
@pytest.mark.parametrize("kind", ["reads", "thread-reads"])
def test_a_blocked_read_in_any_thread(mesh, agent, how, kind):
    files, idle = StalledFiles(mesh), StalledFiles(mesh)
    main, reader = start_beside(agent, [*files.enter, *victim(kind, files.folder / "read")])
    files.wait_holding()
    threads = threads_of(reader)
    end(agent, main, how)
    process = culprit(agent, "Blocked", reader, files.daemon.pid)
    assert (process["state"], process["wchan"]) == ("D", "request_wait_answer")
    assert {reader, process.get("tid", reader)} == threads
    assert str(files.folder) in teardown_of(agent)["remedy"]
    descriptors = Path(f"/proc/{idle.daemon.pid}/fdinfo").iterdir()
    if any("fuse_connection" in each.read_text() for each in descriptors):
        assert process["heldBy"] == {"pid": files.daemon.pid, "comm": "hold"}
    else:
        assert "heldBy" not in process  # This kernel does not tell the two daemons apart.
    wait_reclaimed(agent)
    files.daemon.terminate()
    wait_gone(agent, how, main, reader)


def test_a_healthy_filesystem_is_not_blamed_for_one_that_was_lazily_unmounted(mesh, agent):
    files = StalledFiles(mesh)
    healthy = mesh.folder / "healthy"
    healthy.mkdir()
    other = mesh.spawn([*files.enter, HOLD, "fuse", healthy, 300], stdout=subprocess.PIPE)
    assert read_line(other.stdout) == b"ready\n"
    reader = files.start_reader(agent)
    subprocess.run([*map(str, files.enter), "umount", "-l", files.folder], check=True)
    end(agent, reader, "delete")
    teardown = teardown_of(agent)
    assert f"(pid {files.daemon.pid})" in teardown["remedy"] and str(healthy) not in teardown["remedy"]
    assert teardown["processes"][0].get("heldBy", {}).get("pid") != other.pid
    files.daemon.terminate()
    wait_gone(agent, "delete", reader)


def test_a_tracer_that_is_stopped_is_to_be_resumed(mesh, agent):
    main = start(agent, victim("sleeps"))
    tracer = mesh.hold("trace", main)
    tracer.send_signal(signal.SIGSTOP)
    try:
        end(agent, main, "delete")
        assert f"kill -CONT {tracer.pid}" in teardown_of(agent)["remedy"]
    finally:
        tracer.send_signal(signal.SIGCONT)


@either_end
@pytest.mark.parametrize("kind, file", [("opens", "close"), ("thread-reads", "read")])
def test_a_main_process_that_blocks_in_its_exit(mesh, agent, how, kind, file):
    files = StalledFiles(mesh)
    main = start(agent, [*files.enter, *victim(kind, files.folder / file)])
    if file == "read":
        files.wait_holding()
    end(agent, main, how)
    assert culprit(agent, "Blocked", main, files.daemon.pid)["wchan"] == "request_wait_answer"
    files.daemon.terminate()
    wait_gone(agent, how, main)


@either_end
@either_freezer
def test_nested_frozen_cgroups_are_thawed_and_removed(agent, how, version):
    main, child = start_beside(agent, victim("sleeps"))
    top = cgroup_of(main, version)
    (top / "a/b").mkdir(parents=True)
    (top / "a/b/cgroup.procs").write_text(str(child))
    set_frozen(top / "a/b")
    set_frozen(top / "a")
    end(agent, main, how)
    wait_gone(agent, how, main, child)
    assert not top.exists()
    assert "is stuck" not in agent.log.read_text()


@either_freezer
def test_a_frozen_pod_is_thawed_in_time_to_handle_sigterm(mesh, agent, version):
    handled = mesh.folder / "handled"
    main = start(agent, f"trap 'touch {handled}; exit' TERM; echo ready; sleep 600 & wait", grace=20)
    set_frozen(cgroup_of(main, version))
    agent.cli("delete", "pod", "p")
    assert handled.exists()


def test_a_process_in_another_freezer_is_ended_and_that_freezer_left_alone(agent):
    main = start(agent, victim("sleeps"))
    other = cgroup_of(main, "freezer").parents[1] / "other"
    other.mkdir()
    try:
        (other / "cgroup.procs").write_text(str(main))
        set_frozen(other)
        end(agent, main, "delete")
        wait_gone(agent, "delete", main)
        assert (other / "freezer.state").read_text() == "FROZEN\n"
    finally:
        set_frozen(other, False)


@either_freezer
def test_a_freeze_from_above_holds_a_pod_only_under_v1(agent, version):
    main = start(agent, victim("sleeps"))
    above = cgroup_of(main, version).parent
    try:
        set_frozen(above)
        end(agent, main, "delete")
        if version == "freezer":
            teardown = teardown_of(agent)
            assert (teardown["cause"], teardown["processes"][0]["pid"]) == ("Frozen", main)
            assert f"THAWED to {above}/freezer.state" in teardown["remedy"]
            set_frozen(above, False)
        wait_gone(agent, "delete", main)
    finally:
        set_frozen(above, False)


def test_a_hold_that_runs_out_heals_the_pod_and_frees_its_device(mesh):
    agent = mesh.agent("--capacity", "cpu=2,example.com/fpga=1", "--stuck-after", "300ms")
    agent.start().wait_ready()
    manifest = pod("p", victim("sleeps"), terminationGracePeriodSeconds=1)
    manifest["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "1", "example.com/fpga": "1"}}
    agent.apply(manifest)
    main = agent.wait_pid("p")
    until(lambda: signal_is_caught(main, signal.SIGUSR1), "the pod to be ready")
    mesh.spawn([HOLD, "trace", main, 5])
    until(lambda: "TracerPid:\t0\n" not in Path(f"/proc/{main}/status").read_text(), "the tracer")
    said = agent.cli("delete", "pod", "p", status=1).stderr
    assert "Still holds 1 task" in said and "room for cpu=1, example.com/fpga=1" in said
    wait_gone(agent, "delete", main)
    assert agent.room("n1")["idle"]["example.com/fpga"] == "1"


def test_an_exit_that_makes_progress_is_not_stuck(mesh):
    need_root("trace a shell's children under Yama")
    agent = mesh.lone("--stuck-after", "2s")
    main = start(agent, "trap '' TERM; for i in $(seq 8); do sleep 600 & done; echo ready; wait")
    children = children_of(main)
    tracers = [mesh.hold("trace", child) for child in children]
    end(agent, main, "delete")
    until(lambda: process_state(children[0]) == "Z", "SIGKILL")
    for tracer in tracers:
        time.sleep(0.4)  # The pace of the exit: 3.2 s in all.
        tracer.terminate()
    wait_gone(agent, "delete", *children)
    assert "is stuck" not in agent.log.read_text()


@pytest.mark.parametrize("script, expected", [
    ("exit 0", (0, None, "Completed")),
    ("exit 137", (137, None, "Error")),
    ("kill -TERM $$", (143, 15, "Error")),
    ("kill -KILL $$", (137, 9, "Error")),
    ("exec dd if=/dev/zero of=/dev/null bs=200M count=1", (137, 9, "OOMKilled")),
])
def test_an_end_is_reported_in_kubernetes_terms(agent, script, expected):
    if "OOMKilled" in expected and any("memory" in line for line in agent.room("n1").get("shortfalls", [])):
        pytest.skip("memory limits are not enforced here")
    manifest = pod("p", script)
    manifest["spec"]["containers"][0]["resources"] = {"limits": {"memory": "32Mi"}}
    agent.apply(manifest)
    status = agent.wait_task("p", "Failed" if expected[0] else "Succeeded")["status"]
    ended = status["containerStatuses"][0]["state"]["terminated"]
    assert (ended["exitCode"], ended.get("signal"), ended["reason"]) == expected
