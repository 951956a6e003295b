"""Agents that each have a board of 512 MiB, and a probe of how long their event loop is held."""

import multiprocessing
import time
from pathlib import Path

from bench.lab.clients import Connection, wait_for
from bench.lab.meter import named_counts
from bench.lab.picket import LICENCE, installed
from board import on_board
from harness import Agent, Mesh, free_address


class Boards:
    def __init__(self, count: int, cpus: int = 4) -> None:
        self.mesh = Mesh(Path.cwd())
        self.cpus = cpus
        self.kills_before = self.oom_kills_of_machine()
        self.agents = [self.add().wait_ready()]
        self.agents += [self.join().wait_ready() for _ in range(count - 1)]
        wait_for(lambda: self.voters() == count, "every agent to vote", every=0.1)

    def add(self, *flags: str) -> Agent:
        agent = self.mesh.agent("--capacity", f"cpu={self.cpus},{LICENCE}=1", "--listen", free_address(),
                                *flags)
        agent.install(installed("board"))
        return on_board(self.mesh, agent).start()

    def join(self) -> Agent:
        return self.add("--join", self.mesh.agents[0].cli("token").stdout.strip())

    def voters(self) -> int:
        return sum(node["role"] == "voter" for node in self.mesh.agents[0].status()["nodes"])

    def leader(self) -> Agent:
        return self.mesh.leader()

    @staticmethod
    def oom_kills_of_machine() -> int:
        """A cgroup's own count goes with the cgroup, and a pod's is soon removed."""
        return named_counts(Path("/proc/vmstat"))["oom_kill"]

    def oom_kills(self) -> int:
        return self.oom_kills_of_machine() - self.kills_before


class LoopProbe:
    """Asks for /version every 2 ms, from a process of its own. The event loop answers that by itself."""

    def __init__(self, agent: Agent) -> None:
        self.longest = multiprocessing.Value("d", 0)
        self.process = multiprocessing.Process(target=self.ask, args=[str(agent.socket)], daemon=True)
        self.process.start()

    def ask(self, socket: str) -> None:
        api = Connection(socket)
        while True:
            began = time.monotonic()
            api.call("GET", "/version")
            with self.longest.get_lock():
                self.longest.value = max(self.longest.value, 1000 * (time.monotonic() - began))
            time.sleep(0.002)

    def take_longest_ms(self) -> float:
        assert self.process.is_alive(), "the probe has lost its agent"
        with self.longest.get_lock():
            longest, self.longest.value = self.longest.value, 0
        return longest

    def is_at_rest(self) -> bool:
        self.take_longest_ms()
        time.sleep(0.025)  # Longer than a step.
        return self.take_longest_ms() < 5

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
