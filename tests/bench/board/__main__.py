"""picket on boards of 512 MiB: many waiting jobs, a long array, a full state, every request, and a soak.

docs/reference/performance.md has the method.
"""

import argparse
import sys

from bench.board import limits, report, requests, soak
from bench.lab.box import in_box, need_boxes
from bench.lab.figures import keep, machine, progress

PARTS = {
    "waiting": lambda flags: [in_box(limits.waiting, flags.jobs, voters) for voters in (1, 3)],
    "array": lambda flags: in_box(limits.array, flags.points),
    "full": lambda _: in_box(limits.full),
    "requests": lambda flags: [in_box(requests.measure, size) for size in (flags.usual, 10 * flags.usual)],
    "soak": lambda flags: in_box(soak.run, 60 * flags.minutes, flags.seed),
}


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench board", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only these: {', '.join(PARTS)}")
    parser.add_argument("--jobs", type=int, default=100_000, metavar="N", help="that wait (%(default)s)")
    parser.add_argument("--points", type=int, default=1_000_000, metavar="N",
                        help="of the array (%(default)s)")
    parser.add_argument("--usual", type=int, default=1000, metavar="N",
                        help="the objects of each common kind, in the smaller state (%(default)s)")
    parser.add_argument("--minutes", type=int, default=20, metavar="N", help="of the soak (%(default)s)")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="of the soak (%(default)s)")
    flags = parser.parse_args()
    if unknown := set(flags.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    if flags.points < 10_000:
        parser.error("an array of under 10,000 points ends before its memory can be compared")
    need_boxes()
    print(machine(), flush=True)
    met = True
    for part in flags.parts or PARTS:
        with progress(part):
            readings = PARTS[part](flags)
        keep(f"board-{part}", readings)
        met &= getattr(report, part)(readings)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
