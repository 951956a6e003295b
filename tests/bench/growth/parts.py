"""picket with more and more to hold. Each function runs in a box of its own."""

import random
import statistics
import time
from pathlib import Path
from typing import Callable

from bench.lab import measures
from bench.lab.clients import Connection, wait_for
from bench.lab.figures import Figures, spread
from bench.lab.measures import Sizes
from bench.lab.meter import MIB, pss_bytes
from bench.lab.picket import LICENCE, Picket, PicketMesh, manifests
from bench.lab.system import TRUE, Batch
from harness import BUILD, JOBS

SIZES = Sizes(launches=100)
SYNC_MS = 20
ROUND_JOBS = 500  # Fewer than the finished jobs that are kept, so that each can be checked.
READINGS = 10


def timed(call: Callable[..., object], *arguments: str) -> float:
    began = time.monotonic()
    call(*arguments)
    return 1000 * (time.monotonic() - began)


def operations(picket: Picket, line: list[str]) -> Figures:
    """One at a time. Each job that is deleted from the line is replaced, and `line` keeps its names."""
    api = Connection(str(picket.agent.socket))
    extra = Batch(f"extra-{len(line)}", SIZES.launches, TRUE)
    times: dict[str, list[float]] = {"submit": [], "get": [], "delete": [], "status": []}
    for name, manifest in zip(extra.names(), manifests(extra, {LICENCE: "1"})):
        times["submit"].append(timed(api.call, "POST", JOBS, manifest))
        line.append(name)
        times["get"].append(timed(api.call, "GET", f"{JOBS}/{random.choice(line)}"))
        times["delete"].append(timed(api.call, "DELETE", f"{JOBS}/{line.pop(random.randrange(len(line)))}"))
        times["status"].append(timed(api.call, "GET", "/status"))
    api.close()

    stamps = measures.Stamps()
    times["run"] = measures.sample(
        lambda index: stamps.time([picket.client(f"run-{len(line)}-{index}", stamps.command)], 1), SIZES)
    return {key: value for name in times for key, value in spread(name, times[name]).items()}


def waiting(counts: list[int]) -> list[Figures]:
    picket = Picket()
    picket.hold_licence()
    line: list[str] = []
    readings = []
    for count in counts:
        more = Batch(f"waiting-{count}", count - len(line), TRUE)
        picket.submit_for_licence(more)
        line += more.names()
        figures = operations(picket, line)
        assert picket.waiting() == count
        time.sleep(picket.settle_seconds)
        readings.append({"count": count, "pss_mib": pss_bytes(picket.pids()) / MIB} | figures)
    return readings


def agents(count: int) -> Figures:
    mesh = PicketMesh(count)
    return {"count": count} | measures.at_rest(mesh, SIZES) | measures.latency(mesh, SIZES)


def slow_disk() -> Figures:
    picket = Picket(BUILD / "bad_disk", "--only-slow", SYNC_MS)
    figures = measures.launches(picket, Sizes(launches=20), "one", 1)
    assert figures["one.least"] >= SYNC_MS, "a job ran with no slow sync before it"
    return figures | measures.rate(picket, Sizes(round_jobs=ROUND_JOBS, rounds=8))


def mebibytes_in(folder: Path, pattern: str) -> float:
    total = 0
    for path in folder.glob(pattern):
        try:
            total += path.lstat().st_blocks * 512
        except FileNotFoundError:  # The files of a job that is no longer kept.
            continue
    return total / MIB


def finished(count: int) -> list[Figures]:
    picket = Picket()
    readings = []
    for reading in range(READINGS):
        share = count // READINGS
        rates = [measures.finish(picket, Batch(f"j{reading}-{done}", min(ROUND_JOBS, share - done), TRUE),
                                 picket.submit) for done in range(0, share, ROUND_JOBS)]
        wait_for(lambda: len(picket.pids()) == 2, "only the agent and its spawner to be left", every=0.1)
        readings.append({"count": (reading + 1) * share, "rate": statistics.median(rates),
                         "pss_mib": pss_bytes(picket.pids()) / MIB,
                         "database_mib": mebibytes_in(picket.agent.data, "picket.db*"),
                         "folder_mib": mebibytes_in(picket.agent.data, "**/*")})
    return readings
