"""Memory, processor time and writes, counted in one way for whatever runs in the box."""

import ctypes
import operator
import os
import time
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Iterable

from harness import children_of, read_each
from idle import figure_in
from sandbox import own_cgroups

KIB, MIB = 1 << 10, 1 << 20
SECTOR_BYTES = 512


def processes() -> dict[int, str]:
    """The name of each."""
    return dict(read_each(Path("/proc").glob("[0-9]*"),
                          lambda path: (int(path.name), (path / "comm").read_text().strip())))


def family_of(pid: int) -> list[int]:
    return [pid, *(each for child in children_of(pid) for each in family_of(child))]


def pss_bytes(pids: Iterable[int]) -> int:
    return KIB * sum(read_each(pids, lambda pid: figure_in(f"/proc/{pid}/smaps_rollup", "Pss")))


def cpu_seconds_of(pid: int) -> float:
    """To the nanosecond, which /proc/PID/stat is not."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)


def device_bytes() -> float:
    """Not a number where the file system has no one device."""
    device = os.stat(".").st_dev
    counts = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat")
    return int(counts.read_text().split()[6]) * SECTOR_BYTES if counts.exists() else float("nan")


def named_counts(path: Path) -> dict[str, int]:
    return {name: int(count) for name, count in map(str.split, path.read_text().splitlines())}


@dataclass(frozen=True)
class Use:
    cpu_seconds: float  # Of all that has run in the box, but for this script.
    # Pages made dirty by the box's processes. It misses one that ended with no parent waiting for it, as
    # picket's monitors do, so under load only the whole machine's count is fair.
    own_bytes: int
    dirtied_bytes: int
    device_bytes: float  # What reached the disk, from the whole machine too.

    @staticmethod
    def so_far() -> "Use":
        os.sync()  # A write to a page that is already dirty would not be counted.
        return Use(named_counts(own_cgroups()[""] / "cpu.stat")["usage_usec"] / 1e6 - time.process_time(),
                   sum(read_each(processes(), lambda pid: figure_in(f"/proc/{pid}/io", "write_bytes"))),
                   named_counts(Path("/proc/vmstat"))["nr_dirtied"] * os.sysconf("SC_PAGE_SIZE"),
                   device_bytes())

    def since(self, before: "Use") -> "Use":
        return Use(*map(operator.sub, astuple(self), astuple(before)))
