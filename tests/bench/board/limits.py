"""As much as a board is meant to hold. Each function runs in a box of its own."""

import json
import sys
import time

from batch import BATCH, host_job
from bench.board.boards import Boards, LoopProbe
from bench.lab.clients import post_all, wait_for
from bench.lab.figures import Figures
from bench.lab.meter import KIB, MIB
from bench.lab.picket import LICENCE, manifests
from bench.lab.system import TRUE, Batch
from board import CONFIG_MAPS, config_map, memory_of, metric
from harness import JOBS, Agent, job

READINGS = 10
AT_ONCE = 40
SETTLE_SECONDS = 3


def restart_seconds(agent: Agent) -> float:
    """From a kill until the agent answers for the mesh again."""
    agent.kill()
    began = time.monotonic()
    agent.start().wait_ready()
    wait_for(lambda: not agent.status()["stale"], "a leader", every=0.05)
    return time.monotonic() - began


def backup_mib(agent: Agent) -> float:
    file = agent.data.with_suffix(".backup")
    agent.cli("backup", file)
    return file.stat().st_size / MIB


def waiting(count: int, voters: int) -> Figures:
    boards = Boards(voters)
    leader = boards.leader()
    probe = LoopProbe(leader)
    first = count // 10

    def memory_with(batch: Batch) -> float:
        post_all(str(leader.socket), JOBS, manifests(batch, {LICENCE: "2"}))
        time.sleep(SETTLE_SECONDS)
        return memory_of(leader)

    before, after = memory_with(Batch("first", first, TRUE)), memory_with(Batch("more", count - first, TRUE))
    assert leader.status()["waitingCount"] == count
    leader.cli("run", "--", "true")
    leader.cli("why", f"more-{first}")
    assert leader.request("POST", "/forecast", job("dry", "true"))[0] == 200
    backup_mib(leader)
    figures = {"voters": voters, "count": count, "each_kib": (after - before) * KIB / (count - first),
               "memory_mib": after, "state_mib": metric(leader, "state_bytes") / MIB,
               "peak_mib": memory_of(leader, "VmHWM"), "held_ms": probe.take_longest_ms()}
    probe.stop()
    figures["restart_s"] = restart_seconds(leader)
    assert leader.status()["waitingCount"] == count
    return figures | {"oom_kills": boards.oom_kills()}


def array(points: int) -> list[Figures]:
    """An OOM kill ends it, as a failed point or an agent that does not answer."""
    boards = Boards(1)
    [agent] = boards.agents
    agent.apply(host_job("array", TRUE, cpu="100m", completions=points, parallelism=AT_ONCE,
                         completionMode="Indexed"))
    readings: list[Figures] = []
    began, done, done_before, most = time.monotonic(), 0, 0, 0.0
    while done < points:
        time.sleep(0.5)
        status = agent.get(f"{BATCH}/jobs/array")["status"]
        assert not status.get("failed"), status
        done, most = status.get("succeeded", 0), max(most, memory_of(agent))
        if done >= (len(readings) + 1) * points // READINGS:
            readings.append({
                "count": done, "memory_mib": most, "rate": (done - done_before) / (time.monotonic() - began)})
            print(f"{done:,} points: {most:.0f} MiB", file=sys.stderr, flush=True)
            began, done_before, most = time.monotonic(), done, 0.0
    return readings


def full() -> Figures:
    """Fills three voters with large ConfigMaps while one is off, and then brings that one back."""
    boards = Boards(3)
    leader = boards.leader()
    away = next(agent for agent in boards.agents if agent is not leader)
    away.kill()
    probe = LoopProbe(leader)
    count = 0
    while (answer := leader.request("POST", CONFIG_MAPS.format("default"),
                                    config_map(f"c{count}")))[0] == 201:
        count += 1
    assert answer[0] == 403, json.dumps(answer)

    began = time.monotonic()
    away.start().wait_ready()
    for other in boards.agents:
        if other not in (leader, away):
            other.kill()  # So that the next write needs the voter that has returned.
    wait_for(lambda: leader.request("DELETE", CONFIG_MAPS.format("default") + "/c0")[0] in (200, 404),
             "the returned voter to catch up", every=0.1)
    figures = {"records_mib": count, "catch_up_s": time.monotonic() - began, "backup_mib": backup_mib(leader),
               "peak_mib": max(memory_of(agent, "VmHWM") for agent in (leader, away)),
               "held_ms": probe.take_longest_ms()}
    probe.stop()
    return figures | {"restart_s": restart_seconds(leader), "oom_kills": boards.oom_kills()}
