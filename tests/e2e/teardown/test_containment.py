"""A pod in trouble costs the node that pod's room, and nothing else."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest
from harness import (HOLD, cpu_seconds, job, parent_of, pod, process_state, read_each, shell_in, until,
                     wait_for_file)

GPU = "nvidia.com/gpu"


def victim(name, **spec):
    command = [HOLD, "traceable", "--", HOLD, "victim", "sleeps"]
    return pod(name, command, **{"terminationGracePeriodSeconds": 1, **spec})


def wait_ready(agent, name):
    pid = agent.wait_pid(name)
    until(lambda: "ready" in agent.cli("logs", name).stdout, f"{name} to be ready")
    return pid


def with_gpu(manifest):
    manifest["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "1", GPU: "1"}}
    return manifest


def test_a_pod_that_collects_dead_children_gets_a_warning_and_stays_running(mesh):
    agent = mesh.lone()
    forks = "import os, time\nfor _ in range(100):\n    os.fork() or os._exit(0)\ntime.sleep(600)"
    agent.apply(pod("tidy", "for i in $(seq 100); do sleep 600 & done; wait"),
                pod("untidy", [sys.executable, "-c", forks]))
    pid = agent.wait_pid("untidy")
    [warning] = until(lambda: agent.pod("untidy")["status"].get("warnings"), "a warning")
    assert "dead processes went unreaped" in warning and f"(pid {pid})" in warning
    assert agent.pod("untidy")["status"]["taskStatus"] == "Running"
    assert not agent.wait_task("tidy", "Running")["status"].get("warnings")
    agent.cli("delete", "pod", "untidy")
    assert process_state(pid) is None


def test_stuck_pods_keep_neither_the_agent_nor_their_monitors_busy(mesh):
    agent = mesh.lone("--stuck-after", "300ms")
    kinds = {f"p{index}": kind for index, kind in enumerate(["trace", "trace-exit"] * 4)}
    agent.apply(*map(victim, kinds))
    pids = {name: wait_ready(agent, name) for name in kinds}
    ours = [agent.pid, *map(parent_of, pids.values())]
    for name, kind in kinds.items():
        mesh.hold(kind, pids[name])
        agent.cli("delete", "pod", name, "--wait=false")
    for name in kinds:
        agent.wait_task(name, "ReleasingFailed")

    def at_rest():
        before = sum(map(cpu_seconds, ours))
        time.sleep(2)
        return sum(map(cpu_seconds, ours)) - before <= 0.2

    until(at_rest, "the agent and the monitors to rest")
    assert len(agent.status()["stuck"]) == len(kinds)


def test_reads_that_hang_for_some_pods_delay_no_other(mesh):
    namespace = mesh.namespace()
    agent = mesh.agent("--capacity", "cpu=4", "--stuck-after", "300ms").under(*namespace).start().wait_ready()
    names = [f"hung{index}" for index in range(10)]  # More than either pool of workers is wide.
    agent.apply(*map(victim, names))
    # To open a pipe with no writer is to hang. It stands in for each pod's output, and its /proc/PID/status.
    hang = mesh.folder / "hang"
    os.mkfifo(hang)
    covered, tracers = [], []
    for name in names:
        pid = wait_ready(agent, name)
        tracers.append(mesh.hold("trace-exit", pid))
        output = agent.data / "pods" / agent.pod(name)["metadata"]["uid"] / "output-0.0"
        for path in output, f"/proc/{pid}/status", f"/proc/{pid}/task/{pid}/status":
            shell_in(namespace, f"mount --bind {hang} {path}")
            covered.append(str(path))
    try:
        readers = [mesh.spawn(agent.cli_command("logs", name)) for name in names]
        agent.cli("delete", "pod", *names, "--wait=false")
        for name in names:
            teardown = agent.wait_task(name, "ReleasingFailed")["status"]["teardown"]
            assert "has not returned" in teardown["remedy"]

        agent.apply(job("others", "setsid sleep 600 &", replicas=20, cpu="100m"), victim("traced"))
        agent.wait_job("others", "Completed")
        mesh.hold("trace", wait_ready(agent, "traced"))
        agent.cli("delete", "pod", "traced", "--wait=false")
        assert agent.wait_task("traced", "ReleasingFailed")["status"]["teardown"]["cause"] == "Traced"
        assert [reader.poll() for reader in readers] == [None] * len(names)
    finally:
        shell_in(namespace, f"umount --lazy --no-canonicalize {' '.join(covered)}")
        os.close(os.open(hang, os.O_RDWR))
    for tracer in tracers:
        tracer.terminate()
    until(lambda: not any(map(agent.pod, names)), "the hung pods to go")


@pytest.mark.parametrize("kind, lives", [("trace-exit", True), ("trace", False)], ids=["thread", "zombie"])
def test_after_a_forced_delete_room_and_devices_are_kept_only_while_a_thread_lives(mesh, kind, lives):
    agent = mesh.agent("--capacity", f"cpu=4,{GPU}=1", "--stuck-after", "300ms").start().wait_ready()
    agent.apply(with_gpu(victim("p", terminationGracePeriodSeconds=600)))
    pid = wait_ready(agent, "p")
    tracer = mesh.hold(kind, pid)
    agent.cli("delete", "pod", "p", "--force", "--grace-period=0")
    assert agent.pod("p") is None
    agent.apply(with_gpu(pod("p")))

    if lives:
        until(lambda: agent.room("n1")["stuck"][GPU] == "1", "the device to count as stuck")
        assert "default/p on n1 (deleted by force)" in agent.cli("status").stdout
        agent.kill()
        room = agent.start().wait_ready().room("n1")
        assert (room["stuck"]["cpu"], room["stuck"][GPU], room["futureIdle"][GPU]) == ("1", "1", "0")
        assert agent.pod("p")["status"]["taskStatus"] == "Pending"
        tracer.terminate()
    agent.wait_task("p", "Running")
    assert process_state(pid) == (None if lives else "Z")
    assert agent.room("n1")["stuck"][GPU] == "0"


def test_overdue_pods_of_a_silent_node_are_stuck_until_it_returns(mesh):
    n1, n2 = mesh.form(2, "--node-timeout", "2s", "--stuck-after", "60s", cpu=4)
    leave = mesh.folder / "leave"
    short = {"node": "n2", "cpu": 1, "terminationGracePeriodSeconds": 1}
    ends = [HOLD, "traceable", "--", "sh", "-c", f"echo ready; {wait_for_file(leave)}"]
    n1.apply(victim("during", **short), pod("after", **short), pod("ended", ends, **short))
    tracers = [mesh.hold("trace", wait_ready(n1, name)) for name in ("during", "ended")]
    n1.wait_task("after", "Running")
    n1.cli("delete", "pod", "during", "--wait=false")
    leave.touch()
    n1.wait_task("ended", "Releasing")

    os.kill(n2.pid, signal.SIGSTOP)
    try:
        n1.wait_task("after", "Unknown")
        n1.cli("delete", "pod", "after", "--wait=false")
        for name in "during", "ended", "after":
            teardown = n1.wait_task(name, "ReleasingFailed")["status"]["teardown"]
            assert teardown["cause"] == "NodeUnreachable" and "n2" in teardown["remedy"]
        assert n1.room("n2")["stuck"]["cpu"] == "3"
        for tracer in tracers:
            tracer.terminate()
    finally:
        os.kill(n2.pid, signal.SIGCONT)
    n1.wait_task("ended", "Succeeded")
    until(lambda: n1.room("n2")["idle"]["cpu"] == "4", "the room to return")
    assert [each["metadata"]["name"] for each in n1.pods()] == ["ended"]


def test_what_a_pod_mounted_in_its_scratch_directory_is_detached_and_not_emptied(mesh):
    namespace = mesh.namespace()
    agent = mesh.agent("--capacity", "cpu=4").under(*namespace).start().wait_ready()
    precious = mesh.folder / "precious/file"
    precious.parent.mkdir()
    precious.touch()
    agent.apply(pod("p", f"mkdir 'my data' && mount --bind {precious.parent} 'my data'"))
    agent.wait_task("p", "Succeeded")
    agent.cli("delete", "pod", "p")
    until(lambda: not any((agent.data / "pods").iterdir()), "the pod's files to go")
    assert precious.exists()


def processes_in(instance):
    cgroups = read_each(process / "cgroup" for process in Path("/proc").glob("[0-9]*"))
    return sum(instance in each for each in cgroups)


def test_5000_short_pods_and_five_agent_kills_leave_nothing_behind(mesh):
    count = 5000
    agent = mesh.agent("--capacity", "cpu=64").under(*mesh.namespace()).start().wait_ready()
    roots = agent.cgroups()
    if not roots:
        pytest.skip("no cgroup is writable")

    def counts():
        return {"cgroups": sum(1 for root in roots for _ in os.walk(root)),
                "mounts": Path(f"/proc/{agent.pid}/mountinfo").read_text().count("\n"),
                "descriptors": [len(os.listdir(f"/proc/{pid}/fd")) for pid in (agent.pid, agent.spawner())],
                "processes": processes_in(roots[0].name),
                "files": len(os.listdir(agent.data / "pods"))}

    def have_returned():
        # At the start it may have had a connection open, or a file of /proc.
        now = counts()
        descriptors = [max(pair) for pair in zip(now["descriptors"], before["descriptors"])]
        return {**now, "descriptors": descriptors} == before

    before = min((counts() for _ in range(5)), key=lambda each: each["descriptors"])
    runs = mesh.folder / "runs"
    runs.touch()
    # Such a pod has no cgroup for devices.
    children = " ".join(f"{root}/pods/${{id##*/}}/child" for root in roots if "devices" not in root.parts)
    script = (f"set -e; id=${{HOME%/*}}; case $PICKET_POD in *0) mkdir {children};; esac; "
              f"case $PICKET_POD in *00) mkdir tmp; mount -t tmpfs tmp tmp;; esac; "
              f"echo $PICKET_POD >> {runs}")
    agent.apply(job("many", script, replicas=count, minAvailable=1))
    for started in range(800, count - 800, 800):
        until(lambda: runs.read_text().count("\n") >= started, f"{started} pods to run", timeout=120)
        agent.kill()
        agent.start().wait_ready()
    until(lambda: sum(map(agent.status()["tasks"].get, ("Succeeded", "Failed"))) == count, "all to end",
          timeout=120)
    assert [each["status"] for each in agent.pods() if each["status"]["phase"] != "Succeeded"] == []
    assert sorted(runs.read_text().split()) == sorted(f"many-w-{index}" for index in range(count))

    agent.cli("delete", "job", "many")
    try:
        until(have_returned, "the counts to return")
    finally:
        assert have_returned(), (before, counts())
