"""A table for each part. Each function returns whether the part met its targets."""

import operator
from typing import Any

from bench.lab.figures import Figures, number, print_table, verdict

JOB_KIB = 1.5
RECORDS_MIB = 128
HELD_MS = 50
LEVEL = 1.1  # The most that the array's peak may grow by, from the first half of the readings to the second.
# What a request may take at ten times the size, as a factor and an allowance for noise.
FLAT, IN_PROPORTION, NOISE_MS, NOISE_MIB = 3, 15, 5, 4
# What an agent may keep after the soak: SQLite's cache and recent events, and the pages that those lie on.
LEFT_MIB = {"heap": 2, "resident": 16}
ROWS = {
    "each_kib": "Each further job, KiB", "records_mib": "ConfigMaps of 1 MiB accepted", "state_mib":
    "State, MiB", "memory_mib": "Memory, MiB", "peak_mib": "Peak with the binary, MiB", "rate":
    "Points a second", "backup_mib": "Backup, MiB", "catch_up_s": "A returning voter catches up, s",
    "restart_s": "From a kill to a leader, s", "held_ms": "Longest wait for the event loop, ms", "oom_kills":
    "OOM kills"}


def print_readings(head: list[str], readings: list[Figures]) -> None:
    print_table(head, [[title, *(number(each[name]) for each in readings)]
                       for name, title in ROWS.items() if name in readings[0]])


def check(what: str, met: bool) -> bool:
    print(f"{what}: {verdict(met)}")
    return met


def waiting(readings: list[Figures]) -> bool:
    print_readings([
        f"{number(readings[0]['count'])} waiting jobs; voters", *(number(each["voters"])
                                                                  for each in readings)], readings)
    return check(f"At most {JOB_KIB} KiB a job, and no OOM kill",
                 all(each["each_kib"] <= JOB_KIB and not each["oom_kills"] for each in readings))


def array(readings: list[Figures]) -> bool:
    half = len(readings) // 2
    shown = [readings[0], readings[half - 1], readings[-1]]
    print_readings(["Points done", *(number(each["count"]) for each in shown)], shown)
    early, late = (max(each["memory_mib"] for each in part) for part in (readings[:half], readings[half:]))
    return check(f"The second half takes {late / early:.2f} times the memory of the first, at most {LEVEL}",
                 late <= LEVEL * early)


def full(figures: Figures) -> bool:
    print_readings(["A full state", "Three voters"], [figures])
    return check(f"At least {RECORDS_MIB} MiB of records, and no OOM kill",
                 figures["records_mib"] >= RECORDS_MIB and not figures["oom_kills"])


def requests(readings: list[dict[str, Figures]]) -> bool:
    usual, tenfold = readings
    rows, missed = [], 0
    for name, large in tenfold.items():
        small, factor = usual[name], IN_PROPORTION if large["grows"] else FLAT
        met = large["held_ms"] <= HELD_MS and all(
            large[figure] <= factor * small[figure] + noise
            for figure, noise in (("ms", NOISE_MS), ("agent_mib", NOISE_MIB), ("client_mib", NOISE_MIB)))
        missed += not met
        rows.append([name, *(f"{number(small[figure])}, {number(large[figure])}"
                             for figure in ("ms", "agent_mib", "client_mib", "held_ms")),
                     ("in proportion: " if large["grows"] else "flat: ") + verdict(met)])
    print_table([
        "At the usual size, and ten times that", "Time, ms", "Agent's peak grows, MiB", "Client's peak, MiB",
        "Wait for the loop, ms", "Growth"], rows)
    return check(
        f"{len(rows) - missed} of {len(rows)} grow no faster than their job, and hold the loop for at most "
        f"{HELD_MS} ms", not missed)


def soak(figures: dict[str, Any]) -> bool:
    answers = figures["answers"]
    print_table(
        [f"A soak of {number(figures['minutes'])} minutes", ""],
        [["Answers", ", ".join(f"{name}: {number(count)}" for name, count in sorted(answers.items()))],
         ["Agents killed, and leaders among them", f"{figures['kills']}, {figures['leader_kills']}"],
         ["Elections, and those without a fault", f"{figures['elections']}, {figures['unexplained']}"],
         ["Agents that died by themselves, and OOM kills", f"{figures['deaths']}, {figures['oom_kills']}"],
         [
             "State at the end, and highest peak, MiB",
             f"{number(figures['state_mib'])}, {number(figures['peak_mib'])}"],
         *([f"{kind.title()} memory {when}, the leader's first, MiB",
            ", ".join(map(number, figures[when][kind]))]
           for kind in LEFT_MIB for when in ("before", "after"))])
    faults = figures["unexplained"] + figures["deaths"] + figures["oom_kills"]
    left = {kind: max(map(operator.sub, figures["after"][kind], figures["before"][kind]))
            for kind in LEFT_MIB}
    return all([check("No death, no OOM kill and no election without a fault", not faults),
                check("No internal error", not answers.get("500") and not answers.get("crashed command")),
                *(check(f"{kind.title()} memory is back within {most} MiB", left[kind] <= most)
                  for kind, most in LEFT_MIB.items())])
