"""Measured figures: how they are summed up, printed and kept for the plot."""

import contextlib
import json
import math
import operator
import os
import platform
import re
import statistics
import sys
import time
from pathlib import Path
from typing import Any, Iterator, Sequence

from harness import ROOT
from sandbox import PURE_V2

Figures = dict[str, float]
KEPT = ROOT / "build/bench"


def spread(name: str, samples: Sequence[float]) -> Figures:
    """The median goes by the name itself. With under 100 samples, p99 is the largest."""
    ranked = sorted(samples)
    return {name: statistics.median(ranked), f"{name}.p99": ranked[math.ceil(0.99 * len(ranked)) - 1],
            f"{name}.least": ranked[0], f"{name}.most": ranked[-1], f"{name}.n": len(ranked)}


def number(value: float) -> str:
    """To three digits, but whole numbers in full."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"


def time_of(figures: Figures, name: str) -> str:
    count = figures[f"{name}.n"]
    tail = "p99" if count >= 100 else "worst"
    return f"{number(figures[name])} ({tail} {number(figures[f'{name}.p99'])}, n={count})"


def rate_of(figures: Figures, name: str) -> str:
    count = figures[f"{name}.n"]
    span = f"{number(figures[f'{name}.least'])} to {number(figures[f'{name}.most'])}, " if count > 1 else ""
    return f"{number(figures[name])} ({span}n={count})"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def print_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As Markdown."""
    lines = ["| " + " | ".join(row) + " |" for row in (head, *rows)]
    print("", lines[0], "|---" * len(head) + "|", *lines[1:], sep="\n", flush=True)


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
            f"Linux {platform.release()}, {'v2' if PURE_V2 else 'hybrid'} cgroups, "
            f"load {os.getloadavg()[0]:.2f}")


def ticks() -> tuple[int, int]:
    """For how long the cores have had work, and how much of that a hypervisor has kept from them."""
    user, nice, system, _, _, irq, softirq, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    return user + nice + system + irq + softirq + stolen, stolen


@contextlib.contextmanager
def progress(name: str) -> Iterator[None]:
    began, before = time.monotonic(), ticks()
    yield
    wanted, stolen = map(operator.sub, ticks(), before)
    print(f"{name}: {time.monotonic() - began:.0f} s, {stolen / max(wanted, 1):.0%} of CPU time stolen",
          file=sys.stderr)


def kept(name: str) -> Any:
    """None if it has not been measured."""
    path = KEPT / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else None


def keep(name: str, figures: object) -> None:
    KEPT.mkdir(parents=True, exist_ok=True)
    (KEPT / f"{name}.json").write_text(json.dumps(figures, indent=1))
