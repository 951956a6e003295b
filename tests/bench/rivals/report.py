"""The figures side by side, and picket's against its targets."""

import math
from dataclasses import dataclass

from bench.lab.figures import Figures, number, print_table, rate_of, time_of, verdict
from bench.lab.measures import GANG, SLEEPERS, Sizes
from bench.rivals.contenders import TITLES

Results = dict[str, Figures]  # By contender.
BUSY = f"with {SLEEPERS} pods and a waiting job"


def rows(sizes: Sizes) -> dict[str, str]:
    return {
        "one": "Launch to running, 1 pod, ms",
        "gang": f"Launch to running, gang of {GANG}, ms",
        "sync": "One sync, ms",
        "rate": "Jobs finished a second",
        "clients": "The same with 32 waiting clients",
        "clients.failed": "Clients that failed",
        "rate.cpu": "CPU a job, ms",
        "rate.written_kib": "Writes a job, KiB",
        "rate.device_kib": "The same at the device, KiB",
        "empty.pss_mib": "Idle memory, MiB",
        "pod_kib": "Memory a running pod, KiB",
        "empty.written_kib": f"Idle writes in {sizes.watch_seconds:g} s, KiB",
        "busy.written_kib": f"The same {BUSY}",
        "empty.node_cpu_percent": "Idle CPU, % of a core",
        "busy.node_cpu_percent": f"The same {BUSY}",
        "restart": "Start to ready with 10,000 jobs, ms",
    }


@dataclass(frozen=True)
class Target:
    """Figures are named as "CONTENDER FIGURE". With `of`, the bounds are on the ratio to that figure."""

    title: str
    figure: str
    unit: str = ""
    of: str = ""
    least: float = -math.inf
    most: float = math.inf


TARGETS = [
    Target("`srun`'s time over `picket run`'s, 1 pod", "slurm one", of="picket one", least=3),
    Target(f"The same for a gang of {GANG}", "slurm gang", of="picket gang", least=3),
    Target("The same with the gang across three agents", "slurm gang", of="mesh gang", least=1),
    Target("Jobs a second, over Slurm's", "picket rate", of="slurm rate", least=20),
    Target("Jobs a second, over the floor", "picket rate", of="floor rate", least=0.2),
    Target("Jobs a second with 32 clients, over Slurm's", "picket clients", of="slurm clients", least=10),
    Target("`picket run` clients that failed", "picket clients.failed", most=0),
    Target("Idle memory, over Slurm's", "picket empty.pss_mib", of="slurm empty.pss_mib", most=1),
    Target("Idle memory as leader of three", "mesh empty.pss_mib", " MiB", most=20),
    Target("Memory a running pod, over Slurm's", "picket pod_kib", of="slurm pod_kib", most=0.2),
    Target("Idle writes, alone", "picket empty.written_kib", " KiB", most=0),
    Target(f"The same {BUSY}", "picket busy.written_kib", " KiB", most=0),
    Target("Idle writes, three agents", "mesh empty.written_kib", " KiB", most=0),
    Target(f"The same {BUSY}", "mesh busy.written_kib", " KiB", most=0),
    Target("Idle CPU, alone", "picket empty.node_cpu_percent", "%", most=0.1),
    Target(f"The same {BUSY}", "picket busy.node_cpu_percent", "%", most=0.1),
    Target("Idle CPU as leader of three", "mesh empty.node_cpu_percent", "%", most=0.5),
    Target(f"The same {BUSY}", "mesh busy.node_cpu_percent", "%", most=0.5),
    Target("Writes a job, over Slurm's", "picket rate.written_kib", of="slurm rate.written_kib", most=0.5),
    Target("Start to ready with 10,000 jobs, slowest", "picket restart.most", " ms", most=1000),
]


def cell(contender: str, figures: Figures, name: str) -> str:
    # Only the leader's share of a mesh's pods is in its memory.
    if name not in figures or (contender, name) == ("mesh", "pod_kib"):
        return ""
    if name in ("rate", "clients"):
        return rate_of(figures, name)
    return time_of(figures, name) if f"{name}.n" in figures else number(figures[name])


def print_figures(results: Results, sizes: Sizes) -> None:
    table = [[title, *(cell(contender, figures, name) for contender, figures in results.items())]
             for name, title in rows(sizes).items()]
    print_table(["", *map(TITLES.get, results)], [row for row in table if any(row[1:])])


def print_targets(results: Results) -> bool:
    """Returns whether all that were measured are met."""
    known = {f"{contender} {name}": value for contender, figures in results.items()
             for name, value in figures.items()}
    table, all_met = [], True
    for target in TARGETS:
        bound = f"at least {target.least:g}" if target.most == math.inf else f"at most {target.most:,g}"
        outcome = ["", "not measured"]
        if target.figure in known and (not target.of or target.of in known):
            value = known[target.figure] / (known[target.of] if target.of else 1)
            met = target.least <= value <= target.most
            outcome = [number(value) + target.unit, verdict(met)]
            all_met &= met
        table.append([target.title, bound + target.unit, *outcome])
    print_table(["", "Target", "Measured", ""], table)
    return all_met
