"""How soon writes resume when the leader is killed or cut off, and how soon they fail without a quorum."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import Agent, Mesh
from load import FAULTS, Load, mend, strike
from network import Network

ROUNDS = 5
RESUME_TARGET, REFUSE_TARGET = 3.0, 5.0


def one_round(network: Network, agents: list[Agent], load: Load, fault: str) -> tuple[float, float]:
    """The outage at the slower of the other voters, and at the worker."""
    for agent in agents:
        load.wait_accepted(agent, time.monotonic())
    old = network.mesh.leader()
    began = time.monotonic()
    strike(network, old, fault)
    struck = time.monotonic()
    *voters, worker = (load.wait_accepted(agent, struck) - began for agent in agents if agent is not old)
    mend(network, old)
    old.wait_ready()
    return max(voters), worker


def measure(network: Network) -> bool:
    agents = network.form(3)
    token = agents[0].cli("token").stdout.strip()
    agents.append(network.agent("--join", token, listen=None).start().wait_ready())
    met = True
    for fault in FAULTS:
        with Load(network.mesh.folder, agents) as load:
            rounds = [one_round(network, agents, load, fault) for _ in range(ROUNDS)]
        load.audit(agents[0])
        agents[0].cli("delete", "jobs", "--all")
        for where, times in zip(("voters", "worker"), zip(*rounds)):
            print(f"{fault:4} {where} resume: median {statistics.median(times):.2f} s, "
                  f"worst {max(times):.2f} s, target {RESUME_TARGET} s")
            met &= max(times) <= RESUME_TARGET

    network.cut(agents[0])
    with Load(network.mesh.folder, agents[:1]) as load:
        time.sleep(12)
    slowest = max(each.answered_at - each.asked_at for each in load.answers)
    print(f"without a quorum, a write fails within {slowest:.2f} s, target {REFUSE_TARGET} s")
    return met and slowest <= REFUSE_TARGET and all(each.status in (503, 504) for each in load.answers)


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="picket-") as folder:
        mesh = Mesh(Path(folder))
        network = Network(mesh)
        try:
            return 0 if measure(network) else 1
        finally:
            network.heal()
            mesh.close()


if __name__ == "__main__":
    sys.exit(main())
