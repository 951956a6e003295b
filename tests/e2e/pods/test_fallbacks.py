"""Pods on a node that lacks what newer kernels, or root, would give it."""

import os
import shutil

import pytest
from harness import HOLD, OLD_KERNEL, PICKET, pod, process_state, shell_in, until

NEWER_CALLS = ["pidfds", "clone3", "process_mrelease"]


def without_cgroup_v2(mesh, agent):
    namespace = mesh.namespace()
    shell_in(namespace, "umount --all --lazy --types cgroup2")
    agent.under(*namespace, OLD_KERNEL)
    return [*NEWER_CALLS, "cgroup.kill"]


def as_an_ordinary_user(mesh, agent):
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    mesh.folder.chmod(0o777)
    agent.program = [shutil.copy(PICKET, mesh.folder)]
    agent.under(OLD_KERNEL, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    return [*NEWER_CALLS, "cgroup.kill", "No cgroup is writable"]


def as_it_is(mesh, agent):
    agent.under(OLD_KERNEL)
    return NEWER_CALLS


@pytest.mark.parametrize("set_up", [as_it_is, without_cgroup_v2, as_an_ordinary_user])
def test_on_linux_4_19_pods_run_stop_stick_and_heal_and_the_status_says_what_is_weaker(mesh, set_up):
    agent = mesh.agent("--capacity", "cpu=4", "--stuck-after", "300ms")
    missing = set_up(mesh, agent)
    agent.start().wait_ready()
    shortfalls = " ".join(agent.room("n1")["shortfalls"])
    assert [name for name in missing if name not in shortfalls] == []

    forks = "trap '' TERM; for i in $(seq 40); do (setsid sleep 600 & echo $!); done; echo ready; sleep 600"
    agent.apply(pod("short", "echo out; exit 7"), pod("forks", forks, terminationGracePeriodSeconds=1),
                pod("held", [shutil.copy(HOLD, mesh.folder), "traceable", "--", "sh", "-c",
                             "echo ready; exec sleep 600"], terminationGracePeriodSeconds=1))
    [status] = agent.wait_task("short", "Failed")["status"]["containerStatuses"]
    assert (status["state"]["terminated"]["exitCode"], agent.cli("logs", "short").stdout) == (7, "out\n")
    held = agent.wait_pid("held")
    agent.wait_task("forks", "Running")
    for name in "held", "forks":
        until(lambda: agent.cli("logs", name).stdout.endswith("ready\n"), f"{name} to be ready")
    daemons = agent.cli("logs", "forks").stdout.split()[:-1]
    tracer = mesh.hold("trace", held)
    agent.kill()
    agent.start().wait_ready()

    agent.cli("delete", "pod", "held", "--wait=false")
    agent.cli("delete", "pod", "forks")
    assert [process_state(pid) for pid in daemons] == [None] * 40
    teardown = agent.wait_task("held", "ReleasingFailed")["status"]["teardown"]
    assert (teardown["cause"], teardown["processes"][0]["heldBy"]["pid"]) == ("Traced", tracer.pid)
    tracer.terminate()
    until(lambda: agent.pod("held") is None, "the stuck pod to go")
