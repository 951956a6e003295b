"""What users of other schedulers have reported of pods that would not end, with the times scaled down."""

import re
import time
from pathlib import Path

import pytest
from harness import job, pod, until, wait_for_file
from stuck import StalledFiles, cgroup_of, end, start, teardown_of, victim, wait_gone, wait_ready


@pytest.mark.parametrize("other_node_busy", [True, False])
def test_a_job_takes_free_room_rather_than_wait_for_a_dying_pod(mesh, other_node_busy):
    n1, _ = mesh.form(2, "--stuck-after", "300ms", cpu=4)
    leave = mesh.folder / "leave"
    pid = start(n1, victim("sleeps"), cpu=4, node="n1", grace=30)
    mesh.hold("trace-exit", pid)
    if other_node_busy:
        n1.apply(pod("q", wait_for_file(leave), cpu=4, node="n2"))
        n1.wait_task("q", "Running")
    end(n1, pid, "delete")
    n1.apply(job("j", "exec sleep 600", cpu=4))
    if other_node_busy:
        assert n1.pod("j-w-0")["status"]["nominatedNodeName"] == "n1"
        leave.touch()
    assert n1.wait_task("j-w-0", "Running")["spec"]["nodeName"] == "n2"
    assert n1.pod("p")["status"]["taskStatus"] == "Releasing"

    n1.cli("delete", "pod", "p", "--grace-period=1", "--wait=false")
    teardown_of(n1)
    n1.apply(job("k", "true"))
    assert n1.pods("k") == []
    room = n1.room("n1")
    parts = ("used", "stuck", "pipelined", "futureIdle")
    assert [room[part]["cpu"] for part in parts] == ["4", "4", "0", "0"]


def test_a_blocked_thread_is_named_and_the_rest_of_the_node_stays_in_use(mesh):
    agent, files = mesh.lone("--stuck-after", "300ms"), StalledFiles(mesh)
    pid = files.start_reader(agent, "thread-reads")
    end(agent, pid, "delete")
    teardown = teardown_of(agent)
    assert teardown["since"]
    assert f"thread {teardown['processes'][0]['tid']}, state D in request_wait_answer" in agent.cli(
        "get", "pods").stdout
    assert agent.cli("run", "--cpu", "3", "--", "echo", "ran").stdout == "ran\n"
    files.daemon.terminate()
    wait_gone(agent, "delete", pid)


def test_a_gang_that_is_slow_to_die_withholds_only_its_own_room_and_drains_no_node(mesh):
    agents = mesh.form(4, "--stuck-after", "300ms", cpu=4)
    leader = mesh.leader()
    gang = job("gang", "true")
    gang["spec"]["tasks"] = []
    for each in agents:
        spec = pod("", victim("sleeps"), cpu=1, node=each.name, terminationGracePeriodSeconds=1)["spec"]
        gang["spec"]["tasks"].append({"name": each.name, "replicas": 1, "template": {"spec": spec}})
    leader.apply(gang)
    names = [f"gang-{each.name}-0" for each in agents]
    tracers = [mesh.hold("trace-exit", wait_ready(leader, name)) for name in names]

    def idle():
        return [node["idle"]["cpu"] for node in leader.status()["nodes"] if node["ready"]]

    leader.cli("delete", "job", "gang", "--wait=false")
    assert [teardown_of(leader, name)["cause"] for name in names] == ["Traced"] * 4
    assert idle() == ["3"] * 4
    for tracer in tracers:
        tracer.terminate()
    until(lambda: idle() == ["4"] * 4, "all the room to return")

    def healed():
        logs = "".join(each.log.read_text() for each in agents)
        return set(re.findall(r"default/(\S+) is no longer stuck, after \d+\.\ds", logs))

    until(lambda: healed() == set(names), "the log to say how long each took")


def test_pods_deleted_as_they_start_leave_no_cgroup(mesh):
    agent = mesh.lone()
    pods = cgroup_of(start(agent, victim("sleeps")), "v2").parent
    agent.cli("delete", "pod", "p")
    path = "/api/v1/namespaces/default/pods"
    for index in range(200):
        assert agent.request("POST", path, pod(f"p{index}", terminationGracePeriodSeconds=1))[0] == 201
        time.sleep(0.05 * (index % 20 / 19) ** 3)  # Up to 50 ms, and mostly early, where the races are.
        assert agent.request("DELETE", f"{path}/p{index}")[0] == 200
    until(lambda: not agent.pods(), "every pod to go")
    assert [each for each in pods.iterdir() if each.is_dir()] == []
    assert "is stuck" not in agent.log.read_text()


def test_a_parent_that_never_reaps_runs_and_is_deleted_as_usual(mesh):
    agent = mesh.lone()
    script = "import os, time\nfor _ in range(100): os.fork() or os._exit(0)\nprint('ready', flush=True)\n"
    pid = start(agent, ["/usr/bin/python3", "-c", script + "time.sleep(600)"])
    zombies = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    assert len(zombies) == 100
    agent.cli("delete", "pod", "p")
    wait_gone(agent, "delete", pid, *zombies)


def test_a_large_process_is_released_only_once_it_is_gone(mesh):
    agent = mesh.lone()
    script = "import time\nheld = b'x' * 2**30\nprint('ready', flush=True)\ntime.sleep(600)"
    pid = start(agent, ["/usr/bin/python3", "-c", script])
    end(agent, pid, "delete")
    wait_gone(agent, "delete", pid)
    assert "is stuck" not in agent.log.read_text()
