"""picket with many waiting jobs, many agents, a slow disk and many finished jobs.

docs/reference/performance.md has the method.
"""

import argparse
import sys

from bench.growth import parts, report
from bench.lab.box import in_box, need_boxes
from bench.lab.figures import keep, machine, progress
from bench.lab.picket import VOTERS

PARTS = {
    "waiting": lambda flags: in_box(parts.waiting, [flags.jobs // 100, flags.jobs // 10, flags.jobs]),
    "agents": lambda flags: [in_box(parts.agents, count) for count in sorted(flags.agents)],
    "disk": lambda _: [in_box(parts.slow_disk)],
    "finished": lambda flags: in_box(parts.finished, flags.jobs),
}


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench growth", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only these: {', '.join(PARTS)}")
    parser.add_argument("--jobs", type=int, default=100_000, metavar="N",
                        help="the most jobs that wait, or finish (%(default)s)")
    parser.add_argument("--agents", type=int, nargs="+", default=[3, 10, 50], metavar="N",
                        help="the sizes of mesh (3 10 50)")
    flags = parser.parse_args()
    if unknown := set(flags.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    if flags.jobs < 1000 or min(flags.agents) < VOTERS:
        parser.error(f"it takes at least 1,000 jobs and {VOTERS} agents")
    need_boxes()
    print(machine(), flush=True)
    met = True
    for part in flags.parts or PARTS:
        with progress(part):
            readings = PARTS[part](flags)
        keep(part, readings)
        met &= getattr(report, part)(readings)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
