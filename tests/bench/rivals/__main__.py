"""picket, Slurm, Nomad and the bare machine, on the same work. See docs/reference/performance.md."""

import argparse
import sys

from bench.lab.box import Failed, in_box, need_boxes
from bench.lab.figures import keep, kept, machine, progress
from bench.lab.measures import Sizes
from bench.rivals.contenders import MEASURES, TITLES, parts_of
from bench.rivals.report import Results, print_figures, print_targets


def measure(contenders: list[str], parts: list[str], sizes: Sizes) -> tuple[Results, list[str]]:
    """The figures, and the parts that failed."""
    results: Results = {}
    failed = []
    for contender in contenders:
        offered = parts_of(contender)
        if isinstance(offered, str):
            print(f"{TITLES[contender]} is skipped: {offered}", flush=True)
            continue
        for part in filter(offered.__contains__, parts):
            try:
                with progress(f"{contender} {part}"):
                    results[contender] = results.get(contender, {}) | in_box(offered[part], sizes)
            except Failed:
                failed.append(f"{contender} {part}")
    return results, failed


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench rivals", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD",
                        help=f"only these contenders ({', '.join(TITLES)}) or parts ({', '.join(MEASURES)})")
    parser.add_argument("--watch", type=float, default=Sizes.watch_seconds, metavar="SECONDS",
                        help="how long to watch each idle state (%(default)s)")
    flags = parser.parse_intermixed_args()
    if unknown := set(flags.words) - {*TITLES, *MEASURES}:
        parser.error(f"there is no contender or part {min(unknown)}")
    if flags.watch <= 0:
        parser.error("--watch must be above 0")
    need_boxes()
    print(machine(), flush=True)
    contenders, parts = ([name for name in names if name in flags.words] or list(names)
                         for names in (TITLES, MEASURES))
    sizes = Sizes(watch_seconds=flags.watch)
    results, failed = measure(contenders, parts, sizes)
    earlier = kept("rivals") or {}
    keep("rivals", earlier | {name: earlier.get(name, {}) | figures for name, figures in results.items()})
    print_figures(results, sizes)
    met = print_targets(results)
    if failed:
        print(f"\nThese failed, and have no figures: {', '.join(failed)}")
    return 0 if met and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
