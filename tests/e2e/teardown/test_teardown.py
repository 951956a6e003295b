import time

import pytest
from harness import HOLD, job, pod, process_state, until, wait_for_file

TRACEABLE = [HOLD, "traceable", "--", "sleep", "600"]


def test_a_job_is_routed_around_a_pod_that_will_not_die(mesh):
    grace, stuck_after = 2, 1
    n1, n2, n3 = mesh.form(3, "--stuck-after", f"{stuck_after}s")
    free_n2 = mesh.folder / "free"
    n1.apply(pod("old", TRACEABLE, cpu=1, node="n1", terminationGracePeriodSeconds=grace),
             pod("busy2", wait_for_file(free_n2), cpu=1, node="n2"), pod("busy3", cpu=1, node="n3"))
    pid = n1.wait_pid("old")
    n1.wait_task("busy2", "Running")
    n1.wait_task("busy3", "Running")
    tracer = mesh.hold("trace", pid)

    n2.cli("delete", "pod", "old", "--wait=false")
    deleted_at = time.monotonic()
    n3.apply(job("next", "exec sleep 600"))
    promised = n3.pod("next-w-0")["status"]
    assert (promised["taskStatus"], promised["nominatedNodeName"]) == ("Pipelined", "n1")
    room = n3.room("n1")
    assert [room[part]["cpu"] for part in ("releasing", "pipelined", "stuck", "idle")] == ["1", "1", "0", "0"]

    teardown = n2.wait_task("old", "ReleasingFailed")["status"]["teardown"]
    assert time.monotonic() - deleted_at <= grace + stuck_after + 1
    assert process_state(pid) == "Z"
    assert teardown["cause"] == "Traced"
    [process] = teardown["processes"]
    assert (process["pid"], process["comm"], process["state"]) == (pid, "sleep", "Z")
    assert process["heldBy"] == {"pid": tracer.pid, "comm": "hold"}
    assert str(tracer.pid) in teardown["remedy"]
    room = n3.room("n1")
    parts = ("stuck", "releasing", "pipelined", "futureIdle")
    assert [room[part]["cpu"] for part in parts] == ["1", "0", "0", "0"]
    assert "ReleasingFailed" in n3.cli("get", "pods").stdout
    assert str(tracer.pid) in n3.cli("status").stdout

    free_n2.touch()
    assert n3.wait_task("next-w-0", "Running")["spec"]["nodeName"] == "n2"
    assert n3.pod("old")["status"]["taskStatus"] == "ReleasingFailed"

    tracer.terminate()
    until(lambda: n3.pod("old") is None, "the stuck pod to go")
    assert process_state(pid) is None
    room = n3.room("n1")
    assert [room[part]["cpu"] for part in ("idle", "futureIdle", "stuck")] == ["1", "1", "0"]
    assert n3.status()["stuck"] == []


def test_of_many_pods_that_are_killed_at_once_only_the_stuck_one_is_flagged(mesh):
    agent = mesh.lone()
    many = job("many", "trap '' TERM; exec sleep 600", replicas=400, cpu="1m")
    many["spec"]["tasks"][0]["template"]["spec"]["terminationGracePeriodSeconds"] = 1
    agent.apply(many, pod("held", TRACEABLE, terminationGracePeriodSeconds=1))
    until(lambda: agent.status()["tasks"]["Running"] == 401, "all to run")
    mesh.hold("trace", agent.wait_pid("held"))
    agent.cli("delete", "job/many", "pod/held", "--wait=false")
    flagged = set()

    def only_the_stuck_one_is_left():
        status = agent.status()
        flagged.update(each["name"] for each in status["stuck"])
        return {key: count for key, count in status["tasks"].items() if count} == {"ReleasingFailed": 1}

    until(only_the_stuck_one_is_left, "the healthy pods to go")
    assert flagged == {"held"}


def test_a_pod_that_only_waits_for_a_cpu_is_not_flagged(mesh):
    agent = mesh.lone("--stuck-after", "20ms")
    # Under the limit below it runs for a millisecond a second, and each of its threads must run to exit.
    script = ("import threading, time\n"
              "for _ in range(50): threading.Thread(target=time.sleep, args=(600,)).start()\n"
              "print('ready', flush=True)\n"
              "while True: pass")
    agent.apply(pod("slow", ["/usr/bin/python3", "-c", script], terminationGracePeriodSeconds=0))
    until(lambda: agent.wait_pid("slow") and agent.cli("logs", "slow").stdout, "its threads")
    quotas = [path for top in agent.cgroups() for path in top.glob("pods/*/cpu.cfs_quota_us")]
    if not quotas:
        pytest.skip("no v1 cpu cgroup can be made here")
    quotas[0].with_name("cpu.cfs_period_us").write_text("1000000")
    quotas[0].write_text("1000")
    until(lambda: "nr_throttled 0" not in quotas[0].with_name("cpu.stat").read_text(), "it to be throttled")
    agent.cli("delete", "pod", "slow", "--wait=false")
    until(lambda: agent.status()["stuck"] or agent.pod("slow") is None, "it to go")
    assert agent.status()["stuck"] == [] and agent.pod("slow") is None


def test_a_promise_is_kept_when_the_pod_does_die(mesh):
    agent = mesh.lone(cpu=1)
    trapped, leave = mesh.folder / "trapped", mesh.folder / "leave"
    agent.apply(pod("old", f"trap '' TERM; touch {trapped}; {wait_for_file(leave)}", cpu=1))
    until(trapped.exists, "the pod to ignore SIGTERM")
    agent.cli("delete", "pod", "old", "--wait=false")
    agent.apply(job("next", "true"))
    assert agent.pod("next-w-0")["status"]["taskStatus"] == "Pipelined"

    leave.touch()
    agent.wait_job("next", "Completed")
    assert agent.pod("old") is None
