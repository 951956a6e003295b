"""Who takes part, and in what."""

import os
import shutil
from functools import partial
from pathlib import Path
from typing import Any, Callable

from bench.lab import measures
from bench.lab.figures import Figures
from bench.lab.measures import Sizes
from bench.lab.picket import Picket, PicketMesh
from bench.rivals import floor
from bench.rivals.nomad import Nomad
from bench.rivals.restart import restart
from bench.rivals.slurm import Slurm

Parts = dict[str, Callable[[Sizes], Figures]]
TITLES = {"picket": "picket", "mesh": "Three agents", "slurm": "Slurm", "nomad": "Nomad", "floor": "Floor"}
MEASURES = {"latency": measures.latency, "rate": measures.rate, "clients": measures.clients,
            "idle": measures.idle, "restart": restart}


def start_and_measure(start: Callable[[], Any], part: str, sizes: Sizes) -> Figures:
    return MEASURES[part](start(), sizes)


def parts(start: Callable[[], Any], *names: str) -> Parts:
    return {name: partial(start_and_measure, start, name) for name in names}


def parts_of(contender: str) -> Parts | str:
    """Or why it cannot take part."""
    match contender:
        case "picket":
            return parts(Picket, *MEASURES)
        case "mesh":
            return parts(PicketMesh, "latency", "idle")
        case "slurm":
            if not (root := os.environ.get("PICKET_SLURM")):
                return "PICKET_SLURM does not name its unpacked packages; ./dev bench sees to that"
            return parts(partial(Slurm, Path(root).resolve()), "latency", "rate", "clients", "idle")
        case "nomad":
            if not (program := shutil.which(os.environ.get("PICKET_NOMAD", "nomad"))):
                return "it is not on PATH, and PICKET_NOMAD does not name it"
            # It has no client that waits for a job's end.
            return parts(partial(Nomad, Path(program).resolve()), "latency", "rate", "idle")
    return {"latency": floor.latency, "rate": floor.rate}
