"""What the machine does with no scheduler at all."""

import os
import time

from bench.lab.clients import run_all
from bench.lab.figures import Figures, spread
from bench.lab.measures import GANG, Sizes, Stamps, sample
from bench.lab.system import TRUE
from harness import BUILD

ROUNDS = 5
FORKS_EACH = 1000
SYNCS = 300


def latency(sizes: Sizes) -> Figures:
    stamps = Stamps()
    figures = spread("sync", syncs())
    for name, members in ("one", 1), ("gang", GANG):
        figures |= spread(name, sample(lambda _: stamps.time([stamps.command] * members, members), sizes))
    return figures


def syncs() -> list[float]:
    """Each of 256 bytes, over what the file already holds, as in a log that is reused."""
    file = os.open("synced", os.O_CREAT | os.O_WRONLY)
    os.write(file, bytes(256))
    os.fsync(file)
    times = []
    for _ in range(SYNCS):
        began = time.monotonic()
        os.pwrite(file, bytes(256), 0)
        os.fdatasync(file)
        times.append(1000 * (time.monotonic() - began))
    return times


def rate(_: Sizes) -> Figures:
    cores = len(os.sched_getaffinity(0))
    rates = []
    for _ in range(ROUNDS):
        began = time.monotonic()
        run_all([[str(BUILD / "forks"), str(FORKS_EACH), *TRUE]] * cores)
        rates.append(cores * FORKS_EACH / (time.monotonic() - began))
    return spread("rate", rates)
