"""What a board with an SD card, no clock battery and a trimmed kernel needs."""

import os
import shutil
import signal
import struct
import time

import pytest
from harness import SKEWED_PICKET, container, free_address, job, pod, process_state, shell_in, until
from idle import files_of, settle, wakeups_of
from sandbox import need_namespaces, own_cgroups

YEAR = 365 * 24 * 3600


class Clock:
    """The wall clock of one agent and its monitors, and of nothing else. It starts an hour into 1970."""

    def __init__(self, agent, folder):
        agent.program = [shutil.copy(SKEWED_PICKET, folder)]
        self.file = folder / f"{SKEWED_PICKET.name}.skew"
        self.file.touch()
        self.skew = 0
        self.step(3600 - int(time.time()))

    def step(self, seconds):
        self.skew += seconds
        with self.file.open("r+b") as file:
            file.write(struct.pack("q", self.skew))


@pytest.mark.parametrize("position", [0, 2], ids=["founder", "joiner"])
def test_a_node_that_boots_in_1970_joins_and_keeps_time_while_its_clock_jumps(mesh, position):
    agents = [mesh.agent("--capacity", "cpu=1", "--listen", free_address()) for _ in range(3)]
    skewed = agents[position]
    clock = Clock(skewed, mesh.folder)
    token = agents[0].start().wait_ready().cli("token").stdout.strip()
    for agent in agents[1:]:
        agent.flags += ["--join", token]
        agent.start()
    for agent in agents:
        agent.wait_ready()
    warned = mesh.folder / "warned"
    stubborn = f"trap 'touch {warned}' TERM; echo ready; for i in $(seq 6000); do sleep 0.1; done"
    skewed.apply(pod("stubborn", stubborn, node=skewed.name, terminationGracePeriodSeconds=3),
                 pod("service", node=skewed.name, restartPolicy="Always", activeDeadlineSeconds=600))
    pid, service = skewed.wait_pid("stubborn"), skewed.wait_pid("service")
    until(lambda: skewed.cli("logs", "stubborn").stdout, "the pod to catch SIGTERM")

    def service_state():
        return skewed.pod("service")["status"]["containerStatuses"][0]["state"]

    assert service_state()["running"]["startedAt"].startswith("1970-")
    deleted_at = time.monotonic()
    skewed.cli("delete", "pod", "stubborn", "--wait=false")
    until(warned.exists, "the grace period to begin")
    clock.step(56 * YEAR)
    os.kill(service, signal.SIGKILL)
    until(lambda: service_state().get("running", {}).get("pid") != service, "the service's end to be seen")
    clock.step(-40)  # Longer than the test waits for anything.
    until(lambda: process_state(pid) is None, "the grace period to end")
    assert time.monotonic() - deleted_at >= 3
    assert until(lambda: service_state().get("running"), "the service to restart")["startedAt"] > "2025"
    assert "silent" not in "".join(agent.log.read_text() for agent in agents)


def test_an_idle_mesh_writes_nothing_and_does_not_poll(mesh):
    agents = mesh.form(3)
    agents[0].apply(job("sleepers", "exec sleep 600", replicas=10, cpu="100m"))
    agents[0].apply(job("too-big", "true", cpu=99))
    agents[0].wait_job("sleepers", "Running")
    files = settle(agents)
    wakeups = [wakeups_of(agent.pid) for agent in agents]
    began = time.monotonic()
    time.sleep(5)  # Longer than any heartbeat or timeout between peers.
    rates = [(wakeups_of(agent.pid) - before) / (time.monotonic() - began)
             for agent, before in zip(agents, wakeups)]
    assert max(rates) < 100

    for agent in agents:
        agent.cli("why", "too-big")
        agent.cli("status")
    assert files_of(agents) == files
    agents[0].cli("delete", "job", "too-big")
    assert files_of(agents) != files


def test_a_pod_that_needs_the_kernel_to_enforce_its_memory_limit_goes_to_a_node_that_can(mesh):
    need_namespaces("--mount")
    if "memory" not in own_cgroups():
        pytest.skip("only a v1 memory controller can be taken away")
    namespace = mesh.namespace()
    shell_in(namespace, "umount /sys/fs/cgroup/memory")
    weak = mesh.agent("--listen", free_address()).under(*namespace).start().wait_ready()
    assert "memory limits are enforced by sampling" in " ".join(weak.room(weak.name)["shortfalls"])
    assert "cgroup_enable=memory" in weak.log.read_text()

    def hog(name, **spec):
        main = container(["/usr/bin/python3", "-c", "import time; x = b'x' * (200 << 20); time.sleep(60)"],
                         resources={"limits": {"memory": "64Mi"}})
        return pod(name, containers=[main], **spec)

    weak.apply(hog("anywhere"), hog("strict", nodeSelector={"picket/enforces-memory": "true"}))
    [sampled] = weak.wait_task("anywhere", "Failed")["status"]["containerStatuses"]
    assert sampled["state"]["terminated"]["reason"] == "OOMKilled"
    assert "picket/enforces-memory" in weak.pod("strict")["status"]["message"]
    able = mesh.agent("--join", weak.cli("token").stdout.strip()).start().wait_ready()
    strict = weak.wait_task("strict", "Failed")
    assert strict["spec"]["nodeName"] == able.name
    assert strict["status"]["containerStatuses"][0]["state"]["terminated"]["reason"] == "OOMKilled"
