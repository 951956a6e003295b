"""The work that every system is given, and what is counted meanwhile. Times are in milliseconds."""

import os
import random
import select
import struct
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from bench.lab.clients import PATIENCE, Command, failures_among, has_failed, launch, wait_for
from bench.lab.figures import Figures, spread
from bench.lab.meter import KIB, MIB, Use, cpu_seconds_of, processes, pss_bytes
from bench.lab.system import SLEEP, SLOTS, TRUE, Batch, System
from harness import BUILD

GANG = 8
SLEEPERS = 20
STAMP = struct.Struct("q")
Submit = Callable[[Batch], int | None]  # It may return how many of its clients failed.


@dataclass(frozen=True)
class Sizes:
    launches: int = 200
    launch_seconds: float = 12  # A slow system gets fewer launches.
    round_jobs: int = 300
    rounds: int = 15
    round_seconds: float = 15  # After this no further round begins.
    watch_seconds: float = 30


class Stamps:
    """A program that tells when it ran."""

    def __init__(self) -> None:
        pipe = Path("stamps").resolve()
        if not pipe.exists():
            os.mkfifo(pipe)
        self.pipe = os.open(pipe, os.O_RDWR)
        self.command = [str(BUILD / "stamp"), str(pipe)]

    def time(self, clients: list[Command], members: int) -> float:
        """From launching the clients until the last member runs."""
        began = time.monotonic_ns()
        failed = sum(map(has_failed, [launch(client) for client in clients]))
        assert not failed, f"{clients[0]} failed"
        return (max(self.next() for _ in range(members)) - began) / 1e6

    def next(self) -> int:
        assert select.select([self.pipe], [], [], PATIENCE)[0], "a member did not run"
        return STAMP.unpack(os.read(self.pipe, STAMP.size))[0]


def sample(once: Callable[[int], float], sizes: Sizes) -> list[float]:
    """The first call warms the caches, and is not counted."""
    once(0)
    samples: list[float] = []
    deadline = time.monotonic() + sizes.launch_seconds
    while len(samples) < sizes.launches and time.monotonic() < deadline:
        time.sleep(random.uniform(0.005, 0.025))  # Out of step with any timer of the system's.
        samples.append(once(len(samples) + 1))
    return samples


def launches(system: System, sizes: Sizes, name: str, members: int) -> Figures:
    stamps = Stamps()

    def once(index: int) -> float:
        batch = Batch(f"{name}-{index}", 1, stamps.command)
        elapsed = stamps.time([system.client(batch.names()[0], batch.command, members)], members)
        system.drain(batch)
        if index == 0:
            system.check_gang(batch.names()[0], members)
        return elapsed

    return spread(name, sample(once, sizes))


def latency(system: System, sizes: Sizes) -> Figures:
    return launches(system, sizes, "one", 1) | launches(system, sizes, "gang", GANG)


def finish(system: System, batch: Batch, submit: Submit) -> float:
    """Jobs a second, from the first submission until the system reports the last of them complete."""
    began = time.monotonic()
    failed = submit(batch) or 0
    system.drain(batch)
    elapsed = time.monotonic() - began
    completed = system.completed(batch)
    assert completed >= batch.count - failed, f"{completed} of {batch.count} jobs completed"
    return completed / elapsed


def rounds(system: System, sizes: Sizes, name: str, submit: Submit, fewest: int = 1) -> Figures:
    before = Use.so_far()
    rates: list[float] = []
    deadline = time.monotonic() + sizes.round_seconds
    while len(rates) < fewest or (len(rates) < sizes.rounds and time.monotonic() < deadline):
        rates.append(finish(system, Batch(f"{name}-{len(rates)}", sizes.round_jobs, TRUE), submit))
    used, jobs = Use.so_far().since(before), len(rates) * sizes.round_jobs
    return spread(name, rates) | {f"{name}.cpu": 1000 * used.cpu_seconds / jobs,
                                  f"{name}.written_kib": used.dirtied_bytes / KIB / jobs,
                                  f"{name}.device_kib": used.device_bytes / KIB / jobs}


def rate(system: System, sizes: Sizes) -> Figures:
    return rounds(system, sizes, "rate", system.submit)


def clients(system: System, sizes: Sizes) -> Figures:
    """Under this load an srun now and then waits and gives up. It is counted, and its round is outvoted."""
    failures: list[int] = []

    def submit(batch: Batch) -> int:
        failures.append(failures_among(system.client(name, batch.command) for name in batch.names()))
        return failures[-1]

    return rounds(system, sizes, "clients", submit, fewest=3) | {"clients.failed": sum(failures)}


def watch(system: System, sizes: Sizes, name: str) -> Figures:
    time.sleep(system.settle_seconds)
    pids = system.pids()
    before, own_before = Use.so_far(), {pid: cpu_seconds_of(pid) for pid in pids}
    time.sleep(sizes.watch_seconds)
    own = sum(cpu_seconds_of(pid) - own_before[pid] for pid in own_before.keys() & processes().keys())
    used = Use.so_far().since(before)
    return {f"{name}.pss_mib": pss_bytes(system.pids()) / MIB,
            f"{name}.written_kib": used.own_bytes / KIB,
            f"{name}.cpu_percent": 100 * used.cpu_seconds / sizes.watch_seconds,
            f"{name}.node_cpu_percent": 100 * own / sizes.watch_seconds}


def at_rest(system: System, sizes: Sizes) -> Figures:
    """After one job, so that what a system loads at first use is counted."""
    finish(system, Batch("first", 1, TRUE), system.submit)
    return watch(system, sizes, "empty")


def idle(system: System, sizes: Sizes) -> Figures:
    def sleeping() -> bool:
        return list(processes().values()).count("sleep") == SLEEPERS

    figures = at_rest(system, sizes)
    system.submit(Batch("sleeper", SLEEPERS, SLEEP))
    wait_for(sleeping, "the pods to run", every=0.1)
    system.submit(Batch("large", 1, SLEEP, cpus=SLOTS // 2))
    figures |= watch(system, sizes, "busy")
    assert sleeping() and system.waiting() == 1
    return figures | {"pod_kib": (figures["busy.pss_mib"] - figures["empty.pss_mib"]) * KIB / SLEEPERS}
