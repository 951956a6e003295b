"""A table for each part. Each function returns whether the part met its targets."""

from bench.growth.parts import ROUND_JOBS, SYNC_MS
from bench.lab.figures import Figures, number, print_table, rate_of, time_of, verdict
from bench.lab.measures import GANG
from bench.lab.meter import KIB

FLAT = 2  # The most that a median may grow by, from the smallest size to the largest.
IN_LINE = 1.5  # The most that the memory for one more job may.
LEVEL = 1.1  # The most that a peak may, from the first half of the readings to the second.
SLOW_RATE = 200
OPERATIONS = {"submit": "Submit", "run": "Launch to running", "get": "Get", "delete": "Delete",
              "status": "`/status`"}


def growth(ratio: float, most: float) -> str:
    return f"{ratio:.2f} times, at most {most}: {verdict(ratio <= most)}"


def counts(readings: list[Figures]) -> list[str]:
    return [number(each["count"]) for each in readings]


def waiting(readings: list[Figures]) -> bool:
    ratios = {name: readings[-1][name] / readings[0][name] for name in OPERATIONS}
    table = [[f"{title}, ms", *(time_of(each, name) for each in readings), growth(ratios[name], FLAT)]
             for name, title in OPERATIONS.items()]
    slopes = [KIB * (high["pss_mib"] - low["pss_mib"]) / (high["count"] - low["count"])
              for low, high in zip(readings, readings[1:])]
    steeper = slopes[-1] / slopes[0]
    table += [["Memory, MiB", *(number(each["pss_mib"]) for each in readings), ""],
              ["Each further job, KiB", "", *map(number, slopes), growth(steeper, IN_LINE)]]
    print_table(["Waiting jobs", *counts(readings), "Growth"], table)
    return max(ratios.values()) <= FLAT and steeper <= IN_LINE


def agents(readings: list[Figures]) -> bool:
    ratio = readings[-1]["one"] / readings[0]["one"]
    print_table(["Agents", *counts(readings), "Growth"], [
        ["Launch to running, 1 pod, ms", *(time_of(each, "one") for each in readings), growth(ratio, FLAT)],
        [f"The same for a spread gang of {GANG}", *(time_of(each, "gang") for each in readings), ""],
        *([title, *(number(each[name]) for each in readings), ""] for name, title in (
            ("empty.pss_mib", "The leader's idle memory, MiB"),
            ("empty.node_cpu_percent", "The leader's idle CPU, % of a core"),
            ("empty.cpu_percent", "The same for all agents together"),
            ("empty.written_kib", "Idle writes of all agents, KiB")))])
    return ratio <= FLAT


def disk(readings: list[Figures]) -> bool:
    [figures] = readings
    met = figures["rate"] > SLOW_RATE
    print_table([f"With {SYNC_MS} ms a sync", "Measured", "Target"], [
        [f"Jobs finished a second, in rounds of {ROUND_JOBS}", rate_of(figures, "rate"),
         f"over {SLOW_RATE}: {verdict(met)}"],
        ["Launch to running, 1 pod, ms", time_of(figures, "one"), ""]])
    return met


def finished(readings: list[Figures]) -> bool:
    half = len(readings) // 2
    sizes = {"pss_mib": "Memory, MiB", "database_mib": "Database, MiB", "folder_mib": "Data directory, MiB"}
    ratios = {name: max(each[name] for each in readings[half:]) / max(each[name] for each in readings[:half])
              for name in sizes}
    shown = [readings[0], readings[half - 1], readings[-1]]
    table = [[title, *(number(each[name]) for each in shown), growth(ratios[name], LEVEL)]
             for name, title in sizes.items()]
    table.append(["Jobs finished a second", *(number(each["rate"]) for each in shown), ""])
    print_table(["Finished jobs", *counts(shown), "Growth"], table)
    return max(ratios.values()) <= LEVEL
