"""Draws docs/reference/performance.svg from the figures that `rivals` and `growth` last measured."""

import sys
from dataclasses import dataclass
from xml.sax.saxutils import escape

from bench.lab.figures import Figures, kept, number
from harness import ROOT

PLOT = ROOT / "docs/reference/performance.svg"
COLUMNS, WIDTH, HEIGHT, MARGIN = 3, 290, 140, 16
LABEL_WIDTH, LONGEST_BAR, ROW = 74, 150, 22
# It brings its own background, so it reads the same on a light page and a dark one.
PAPER, INK, FAINT, OURS, OTHERS = "#ffffff", "#1f2328", "#59636e", "#0969da", "#afb8c1"
NAMES = {"picket": "picket", "slurm": "Slurm", "nomad": "Nomad", "floor": "floor"}
RIVALS = [("one", "Launch to running, 1 pod", "ms; less is better"),
          ("gang", "Launch to running, gang of 8", "ms; less is better"),
          ("rate", "Jobs finished a second", "more is better"),
          ("empty.pss_mib", "Idle memory", "MiB; less is better"),
          ("pod_kib", "Memory a running pod", "KiB; less is better"),
          ("rate.written_kib", "Writes a job", "KiB; less is better")]
GROWTH = [("waiting", "run", "Launch to running, as jobs wait", "ms, by waiting jobs"),
          ("agents", "one", "Launch to running, as the mesh grows", "ms, by agents"),
          ("finished", "pss_mib", "Memory, as jobs finish", "MiB, by finished jobs")]


@dataclass(frozen=True)
class Panel:
    title: str
    unit: str
    bars: dict[str, float]


def panels() -> list[Panel]:
    rivals: dict[str, Figures] = kept("rivals") or {}
    found = [Panel(title, unit, {name: rivals[key][figure] for key, name in NAMES.items()
                                 if figure in rivals.get(key, {})}) for figure, title, unit in RIVALS]
    for part, figure, title, unit in GROWTH:
        readings: list[Figures] = kept(part) or []
        if len(readings) > 3:
            readings = [readings[0], readings[len(readings) // 2 - 1], readings[-1]]
        found.append(Panel(title, unit, {number(each["count"]): each[figure] for each in readings}))
    for panel in found:
        if not panel.bars:
            print(f"left out, as it has not been measured: {panel.title}")
    return [panel for panel in found if panel.bars]


def text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{more}>{escape(words)}</text>'


def draw(panel: Panel, x: int, y: int) -> list[str]:
    """On a linear scale from zero."""
    shapes = [text(x, y + 14, panel.title, ' font-weight="bold"'),
              text(x, y + 30, panel.unit, f' font-size="11" fill="{FAINT}"')]
    for row, (name, value) in enumerate(panel.bars.items()):
        top, left = y + 40 + row * ROW, x + LABEL_WIDTH
        length = max(LONGEST_BAR * value / max(panel.bars.values()), 1)
        colour = OTHERS if name in NAMES.values() and name != "picket" else OURS
        shapes += [text(left - 8, top + 12, name, ' text-anchor="end"'),
                   f'<rect x="{left}" y="{top}" width="{length:.1f}" height="15" fill="{colour}"/>',
                   text(left + length + 6, top + 12, number(value))]
    return shapes


def main() -> None:
    shown = panels()
    if not shown:
        sys.exit("there is nothing to draw: run ./dev bench rivals first")
    width, height = COLUMNS * WIDTH + 2 * MARGIN, -(-len(shown) // COLUMNS) * HEIGHT + MARGIN
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
             f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{INK}">',
             f'<rect width="{width}" height="{height}" rx="6" fill="{PAPER}"/>']
    for index, panel in enumerate(shown):
        lines += draw(panel, MARGIN + index % COLUMNS * WIDTH, MARGIN + index // COLUMNS * HEIGHT)
    PLOT.write_text("\n".join([*lines, "</svg>\n"]))
    print(f"drew {PLOT.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
