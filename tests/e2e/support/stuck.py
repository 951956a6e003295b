"""Pods that are hard to end, built with the hold fixture, and what the kernel shows of them."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import HOLD, pod, process_state, read_line, until


def need_root(why):
    if os.geteuid() != 0:
        pytest.skip(f"only root can {why}")


def need_command(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        pytest.skip(f"`{' '.join(command)}` fails here: {done.stderr.strip()}")


def victim(*words):
    return [HOLD, "traceable", "--", HOLD, "victim", *words]


def start(agent, command, name="p", grace=1, **spec):
    """Returns the pod's main process, once the pod has said that it is ready."""
    agent.apply(pod(name, command, terminationGracePeriodSeconds=grace, **{"cpu": 1, **spec}))
    return wait_ready(agent, name)


def wait_ready(agent, name):
    pid = agent.wait_pid(name)
    until(lambda: "ready\n" in agent.cli("logs", name).stdout, f"pod {name} to be ready")
    return pid


def end(agent, pid, how, name="p"):
    """Deletes the pod, or has its main process exit 3."""
    if how == "delete":
        agent.cli("delete", "pod", name, "--wait=false")
    else:
        os.kill(pid, signal.SIGUSR1)


def teardown_of(agent, name="p"):
    return agent.wait_task(name, "ReleasingFailed")["status"]["teardown"]


def wait_gone(agent, how, *pids, name="p"):
    if how == "delete":
        until(lambda: agent.pod(name) is None, f"pod {name} to go")
    else:
        status = agent.wait_task(name, "Failed")["status"]
        assert status["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 3
        assert "teardown" not in status
    assert [process_state(pid) for pid in pids] == [None] * len(pids)


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def cgroup_of(pid, controller):
    """The directory of a pod's cgroup in a v1 hierarchy, or with "v2" in the v2 one."""
    lines = [line.split(":", 2) for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines()]
    path = next((path for _, names, path in lines if controller in (names or "v2").split(",")), "")
    for fields in map(str.split, Path("/proc/self/mountinfo").read_text().splitlines()):
        names = {"cgroup2": "v2", "cgroup": fields[-1]}.get(fields[-3], "")
        if controller in names.split(",") and "/pods/" in path:
            return Path(fields[4]) / Path(path).relative_to(fields[3])
    return pytest.skip(f"pods have no {controller} cgroup here")


class StalledFiles:
    """A FUSE mount that only commands run with `enter` can see. Its daemon lets go on terminate()."""

    def __init__(self, mesh, seconds=300):
        need_root("mount FUSE")
        need_command("unshare", "-m", "sh", "-c", ": <>/dev/fuse")
        self.folder = mesh.folder / f"mnt{len(mesh.children)}"
        self.folder.mkdir()
        command = ["unshare", "-m", HOLD, "fuse", self.folder, seconds]
        self.daemon = mesh.spawn(command, stdout=subprocess.PIPE, bufsize=0)
        assert read_line(self.daemon.stdout) == b"ready\n"
        self.enter = ["nsenter", "-m", "-t", self.daemon.pid]

    def wait_holding(self):
        assert read_line(self.daemon.stdout) == b"holding\n"

    def start_reader(self, agent, kind="reads", **more):
        pid = start(agent, [*self.enter, *victim(kind, self.folder / "read")], **more)
        self.wait_holding()
        return pid
