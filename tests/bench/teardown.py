"""How long after its deadline a stuck pod is flagged, and how long after its release it is gone."""

import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

from harness import HOLD, PATIENCE, Agent, Mesh, cpu_seconds, parent_of, pod, until

GRACE, STUCK_AFTER = 1, 2
ROUNDS = 5
TARGETS_MS = {"flagged": 250, "healed": 1000}


def moment_of(condition: Callable[[], bool]) -> float:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the pod did not get there"
        time.sleep(0.002)
    return time.monotonic()


def start_victim(agent: Agent, name: str) -> int:
    command = [HOLD, "traceable", "--", HOLD, "victim", "sleeps"]
    agent.apply(pod(name, command, terminationGracePeriodSeconds=GRACE))
    pid = agent.wait_pid(name)
    until(lambda: agent.cli("logs", name).stdout, "the pod to be ready")
    return pid


def one_round(mesh: Mesh, agent: Agent, kind: str, stuck_for: float) -> dict[str, float]:
    holder = mesh.hold(kind, start_victim(agent, "p"))
    deadline = time.monotonic() + GRACE + STUCK_AFTER
    agent.request("DELETE", "/api/v1/namespaces/default/pods/p")
    flagged = moment_of(lambda: agent.pod("p")["status"]["taskStatus"] == "ReleasingFailed")
    time.sleep(stuck_for)
    released = time.monotonic()
    holder.terminate()
    healed = moment_of(lambda: agent.pod("p") is None)
    return {"flagged": (flagged - deadline) * 1000, "healed": (healed - released) * 1000}


def cpu_share_while_stuck(mesh: Mesh, agent: Agent, count: int, seconds: int = 10) -> float:
    pids = {f"s{index}": start_victim(agent, f"s{index}") for index in range(count)}
    ours = [agent.pid, *map(parent_of, pids.values())]
    for pid in pids.values():
        mesh.hold("trace-exit", pid)
    agent.cli("delete", "pod", *pids, "--wait=false")
    for name in pids:
        agent.wait_task(name, "ReleasingFailed")
    before = sum(map(cpu_seconds, ours))
    time.sleep(seconds)
    return (sum(map(cpu_seconds, ours)) - before) / seconds


def measure(mesh: Mesh) -> bool:
    agent = mesh.lone("--stuck-after", f"{STUCK_AFTER}s")
    met = True
    for kind in "trace", "trace-exit":
        # Each release falls at another point between two of the agent's looks.
        rounds = [one_round(mesh, agent, kind, 0.09 * index) for index in range(ROUNDS)]
        for name, target in TARGETS_MS.items():
            times = [each[name] for each in rounds]
            print(f"{kind:10} {name:7} median {statistics.median(times):4.0f} ms, "
                  f"worst {max(times):4.0f} ms, target {target} ms")
            met &= max(times) <= target
    print(f"10 stuck pods take {cpu_share_while_stuck(mesh, agent, 10):.1%} of a core")
    return met


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="picket-") as folder:
        mesh = Mesh(Path(folder))
        try:
            return 0 if measure(mesh) else 1
        finally:
            mesh.close()


if __name__ == "__main__":
    sys.exit(main())
