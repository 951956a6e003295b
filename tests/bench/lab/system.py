"""What a measurement needs of a batch system. Making one starts it, in the box's working directory."""

import os
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass

from bench.lab.clients import Command
from bench.lab.meter import processes

SLOTS = 32
TRUE = ["/bin/true"]
SLEEP = ["/bin/sleep", "3600"]


@dataclass(frozen=True)
class Batch:
    """Jobs of one member each, which are alike but for their names."""

    name: str
    count: int
    command: Command
    cpus: int = 1

    def names(self) -> list[str]:
        return [f"{self.name}-{index}" for index in range(self.count)]


class System(ABC):
    settle_seconds = 6  # From its last work until it counts as idle. Slurm saves its state up to 5 s late.

    @abstractmethod
    def submit(self, batch: Batch) -> None:
        """In the system's cheapest way. Returns once every job is accepted."""

    @abstractmethod
    def client(self, name: str, command: Command, members: int = 1) -> Command:
        """What a user would type to run one job."""

    @abstractmethod
    def drain(self, batch: Batch) -> None:
        """Returns once the system reports that nothing of the batch waits or runs."""

    @abstractmethod
    def completed(self, batch: Batch) -> int:
        """How many of its jobs the system reports as successes."""

    @abstractmethod
    def waiting(self) -> int:
        """How many jobs have no room."""

    def check_gang(self, name: str, members: int) -> None:
        """Fails if the job, which has ended, ran elsewhere than it should."""

    def pids(self) -> list[int]:
        """The processes whose memory is the system's."""
        return [pid for pid, name in processes().items() if pid not in (1, os.getpid()) and name != "sleep"]


def start_daemon(name: str, command: Command) -> None:
    with open(f"{name}.log", "a") as log:
        subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
