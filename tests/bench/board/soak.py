"""Three tenants and an admin give three voters random work, while agents are killed and started again."""

import contextlib
import http.client
import json
import multiprocessing
import os
import random
import subprocess
import sys
import time
from collections import Counter
from typing import Any

from batch import host_job
from bench.board.boards import Boards
from bench.lab.clients import wait_for
from board import CONFIG_MAPS, MIB, config_map, job_of_unlike_tasks, job_with_variables, memory_of, metric
from callers import ADA, BOB, EVE, namespace
from harness import Agent, UnixConnection, job

TENANTS = {"ada": ADA, "bob": BOB, "eve": EVE}
KILL_EVERY_SECONDS = 50
# An election counts as caused by a leader's death for this long.
ELECTION_SECONDS = 15
SETTLE_SECONDS = 75  # A leader keeps changes for 30 s, and trims its heap for the last time 35 s later.
NAMES = 40


class Client:
    """Each method is one piece of work. Names repeat, so that objects are also replaced and deleted."""

    def __init__(self, agents: list[Agent], name: str, seed: int) -> None:
        self.agents, self.name = agents, name
        self.random = random.Random(f"{seed} {name}")
        self.answers: Counter[str] = Counter()
        self.jobs = f"/apis/batch.volcano.sh/v1alpha1/namespaces/{name}/jobs"
        self.batch_jobs = f"/apis/batch/v1/namespaces/{name}/jobs"
        self.config_maps = CONFIG_MAPS.format(name)

    def some(self, prefix: str) -> str:
        return f"{prefix}-{self.random.randrange(NAMES)}"

    def send(self, method: str, path: str, body: object = None) -> UnixConnection:
        connection = UnixConnection(self.random.choice(self.agents).socket)
        connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
        return connection

    def call(self, method: str, path: str, body: object = None) -> None:
        with contextlib.closing(self.send(method, path, body)) as connection:
            response = connection.getresponse()
            while response.read(MIB):
                pass
            self.answers[str(response.status)] += 1

    def command(self, *words: str) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):  # The job may wait behind an array.
            done = subprocess.run(
                self.random.choice(self.agents).cli_command(*words), stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=10)
            self.answers["command" if done.returncode >= 0 else "crashed command"] += 1

    def gang(self) -> None:
        self.call("POST", self.jobs, job(self.some("gang"), f"seq 2000; sleep {self.random.randrange(5)}",
                                         self.random.randint(1, 6), "250m"))

    def array(self) -> None:
        self.call("POST", self.batch_jobs, host_job(self.some("array"), "echo point", "500m", parallelism=4,
                                                    completions=self.random.choice([20, 200, 2000])))

    def waiting_jobs(self) -> None:
        for _ in range(200):
            self.call("POST", self.jobs, job("", "true", cpu=100) | {"metadata": {"generateName": "waits-"}})

    def large_job(self) -> None:
        self.call("POST", self.jobs, job_with_variables(self.some("gang"), self.random.choice([2, 10, 50]),
                                                        self.random.choice([1000, 10_000])))

    def unlike_tasks(self) -> None:
        self.call("POST", self.jobs, job_of_unlike_tasks(self.some("gang"), self.random.choice([100, 1000])))

    def large_config(self) -> None:
        name = self.some("config")
        method, path = self.random.choice([("POST", self.config_maps), ("PUT", f"{self.config_maps}/{name}")])
        self.call(method, path, config_map(name, letter=self.random.choice("xyz")))

    def delete(self) -> None:
        path, prefix = self.random.choice([(self.jobs, "gang"), (self.batch_jobs, "array"),
                                           (self.config_maps, "config")])
        self.call("DELETE", f"{path}/{self.some(prefix)}")

    def read(self) -> None:
        pods = f"/api/v1/namespaces/{self.name}/pods"
        self.call("GET", self.random.choice([
            self.jobs, self.config_maps, pods, pods + "?watch=true&timeoutSeconds=1", "/status",
            f"{self.jobs}/{self.some('gang')}/why", f"{self.batch_jobs}/{self.some('array')}/log"]))

    def stalled_lists(self) -> None:
        with contextlib.ExitStack() as stack:
            for _ in range(40):
                stack.callback(self.send("GET", self.config_maps).close)
            time.sleep(2)

    def dry_run(self) -> None:
        jobs = [
            job(f"dry-{index}", "true", cpu=f"{100 + index}m")
            for index in range(self.random.choice([10, 2000]))]
        for each in jobs:
            each["metadata"]["namespace"] = self.name
        self.call("POST", "/forecast", {"apiVersion": "v1", "kind": "List", "items": jobs})

    def run(self) -> None:
        self.command("run", "-n", self.name, "--cpu", "10m", "--", "echo", "hello")

    def administer(self) -> None:
        self.random.choice([
            lambda: self.call("GET", "/backup"), lambda: self.call("GET", "/metrics?cluster=true"),
            lambda: self.command("get", "pods,jobs", "-A"), lambda: self.command("status")])()
        time.sleep(3)


TENANT_WORK = {
    Client.gang: 10, Client.array: 3, Client.waiting_jobs: 1, Client.large_job: 2, Client.unlike_tasks: 1,
    Client.large_config: 8, Client.delete: 20, Client.read: 12, Client.stalled_lists: 1, Client.dry_run: 2,
    Client.run: 3}


def give_work(client: Client, until: float, results: "multiprocessing.Queue[Counter[str]]") -> None:
    work = {Client.administer: 1}
    if client.name in TENANTS:
        work = TENANT_WORK
        os.setgid(TENANTS[client.name])
        os.setuid(TENANTS[client.name])
    while time.monotonic() < until:
        try:
            client.random.choices(list(work), list(work.values()))[0](client)
        except (OSError, http.client.HTTPException):
            client.answers["cut off"] += 1
        time.sleep(client.random.uniform(0, 0.4))
    results.put(client.answers)


def health_of(agent: Agent) -> tuple[int, bool]:
    """The agent's term, and whether it leads."""
    with contextlib.suppress(OSError, http.client.HTTPException):
        lines = dict(line.rsplit(" ", 1) for line in agent.get("/metrics").splitlines())
        return int(lines["picket_mesh_term"]), lines["picket_mesh_is_leader"] == "1"
    return 0, False


def show_logs(boards: Boards) -> None:
    print("An election without a fault. The agents' logs end:", file=sys.stderr)
    for agent in boards.agents:
        for line in agent.log.read_text().splitlines()[-12:]:
            print(f"{agent.name}: {line}", file=sys.stderr, flush=True)


def disturb(boards: Boards, seconds: float, chance: random.Random) -> dict[str, float]:
    """Nothing is killed in the last quarter, so that a leak would show."""
    began = time.monotonic()
    counts: dict[str, float] = dict.fromkeys(
        ("kills", "leader_kills", "elections", "unexplained", "deaths", "peak_mib"), 0)
    next_kill, excused_until, term = began + KILL_EVERY_SECONDS, 0.0, health_of(boards.leader())[0]
    start_at: dict[Agent, float] = {}
    while (now := time.monotonic()) < began + seconds:
        for agent in boards.agents:
            if not agent.is_up() and start_at.get(agent, 0) <= now:
                counts["deaths"] += start_at.pop(agent, None) is None
                agent.start()
        health = {agent: health_of(agent) for agent in boards.agents if agent.is_up()}
        counts["peak_mib"] = max(counts["peak_mib"],
                                 *(memory_of(agent, "VmHWM") for agent in health if agent.is_up()))
        if (newest := max(health.values())[0]) > term:
            term = newest
            counts["elections"] += 1
            if now > excused_until:
                counts["unexplained"] += 1
                show_logs(boards)
        if next_kill <= now < began + 0.75 * seconds:
            victim = chance.choice(list(health))
            victim.kill()
            start_at[victim], next_kill = now + chance.uniform(0, 25), now + KILL_EVERY_SECONDS
            counts["kills"] += 1
            if health[victim][1]:
                counts["leader_kills"] += 1
                excused_until = now + ELECTION_SECONDS
        time.sleep(0.5)
    return counts


def memory_at_rest(boards: Boards) -> dict[str, list[float]]:
    """The leader's first."""
    time.sleep(SETTLE_SECONDS)
    leader = boards.leader()
    agents = sorted(boards.agents, key=lambda agent: agent is not leader)
    return {"resident": [memory_of(agent) for agent in agents],
            "heap": [metric(agent, "agent_heap_bytes") / MIB for agent in agents]}


def run(seconds: float, seed: int) -> dict[str, Any]:
    boards = Boards(3)
    first = boards.agents[0]
    memory_before = memory_at_rest(boards)
    for name, uid in TENANTS.items():
        first.apply(
            namespace(name, uid), {
                "apiVersion": "v1", "kind": "ResourceQuota", "spec": {"hard": {"pods": "60"}}, "metadata": {
                    "name": "pods", "namespace": name}})
    results: multiprocessing.Queue[Counter[str]] = multiprocessing.Queue()
    clients = [
        multiprocessing.Process(target=give_work, daemon=True,
                                args=[Client(boards.agents, name, seed),
                                      time.monotonic() + seconds, results]) for name in (*TENANTS, "default")]
    for client in clients:
        client.start()
    counts = disturb(boards, seconds, random.Random(seed))
    answers = sum((results.get(timeout=120) for _ in clients), Counter())
    state_mib = metric(first, "state_bytes") / MIB
    first.cli("delete", "namespace", *TENANTS, "--wait=false")
    wait_for(lambda: not any(first.get(f"/api/v1/namespaces/{name}") for name in TENANTS),
             "the tenants' work to go", 1)
    return counts | {
        "minutes": seconds / 60, "answers": dict(answers), "state_mib": state_mib, "before": memory_before,
        "after": memory_at_rest(boards), "oom_kills": boards.oom_kills()}
