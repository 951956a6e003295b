"""picket with its default settings, alone or as a mesh."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from bench.lab.clients import Command, Connection, post_all, wait_for
from bench.lab.meter import family_of
from bench.lab.system import SLEEP, SLOTS, Batch, System
from harness import JOBS, PICKET, Agent, Mesh, free_address, job

VOTERS = 3
# A node has one, so jobs that ask for it wait in line, and leave the CPUs to others.
LICENCE = "example.com/licence"


def installed(name: str) -> Path:
    """A copy of the binary, since PSS splits a page among all that map it. None of it is in memory yet."""
    copy = Path.cwd() / f"bin-{name}" / "picket"
    if not copy.exists():
        copy.parent.mkdir()
        shutil.copy(PICKET, copy)
        with copy.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return copy


def manifests(batch: Batch, requests: dict[str, str] | None = None) -> list[str]:
    manifest = job("NAME", batch.command, cpu=batch.cpus)
    resources = manifest["spec"]["tasks"][0]["template"]["spec"]["containers"][0]["resources"]
    if requests:
        resources["requests"] |= requests
        resources["limits"] = requests
    text = json.dumps(manifest)
    return [text.replace("NAME", name) for name in batch.names()]


class Picket(System):
    def __init__(self, *launcher: object) -> None:
        self.agent = Mesh(Path.cwd()).agent("--capacity", f"cpu={SLOTS},{LICENCE}=1")
        self.agent.program = [installed("first")]
        self.agent.under(*launcher).start().wait_ready()

    def get(self, path: str) -> Any:
        api = Connection(str(self.agent.socket))
        try:
            return api.get(path)
        finally:
            api.close()

    def submit(self, batch: Batch) -> None:
        post_all(str(self.agent.socket), JOBS, manifests(batch))

    def hold_licence(self) -> None:
        self.submit_for_licence(Batch("holder", 1, SLEEP))
        self.agent.wait_job("holder-0", "Running")

    def submit_for_licence(self, batch: Batch) -> None:
        post_all(str(self.agent.socket), JOBS, manifests(batch, {LICENCE: "1"}))

    def client(self, name: str, command: Command, members: int = 1) -> Command:
        return [str(self.agent.program[-1]), "--socket", str(self.agent.socket), "run", "--name", name,
                "--replicas", str(members), "--", *command]

    def phase(self, name: str) -> str:
        return self.get(f"{JOBS}/{name}")["status"]["state"]["phase"]

    def drain(self, batch: Batch) -> None:
        def at_rest() -> bool:
            status = self.get("/status")
            busy = [count for task, count in status["tasks"].items() if task not in ("Succeeded", "Failed")]
            return not any(busy) and not status.get("waitingCount")

        # One job costs less to ask about than the status. A list would make the leader keep a history.
        last = batch.names()[-1]
        wait_for(lambda: self.phase(last) in ("Completed", "Failed"), f"{last} to end", every=0.01)
        wait_for(at_rest, "every job to end", every=0.002)

    def completed(self, batch: Batch) -> int:
        return sum(self.phase(name) == "Completed" for name in batch.names())

    def waiting(self) -> int:
        return self.get("/status")["waitingCount"]


class PicketMesh(Picket):
    """The slots are shared out, with one each at least. Clients talk to a voter that does not lead."""

    def __init__(self, count: int = VOTERS) -> None:
        self.mesh = Mesh(Path.cwd())
        first = self.add(count).wait_ready()
        token = first.cli("token").stdout.strip()
        for _ in range(count - 1):
            self.add(count, "--join", token).wait_ready()
        self.leader = self.mesh.leader()
        voters = self.mesh.agents[:VOTERS]
        assert self.leader in voters, "the leader shares its binary"
        self.agent = next(agent for agent in voters if agent is not self.leader)

    def add(self, count: int, *flags: str) -> Agent:
        index = len(self.mesh.agents)
        slots = max(len(range(index, SLOTS, count)), 1)
        agent = self.mesh.agent("--capacity", f"cpu={slots}", "--listen", free_address(), *flags)
        agent.program = [installed(str(min(index, VOTERS)))]
        return agent.start()

    def client(self, name: str, command: Command, members: int = 1) -> Command:
        words = super().client(name, command, members)
        words.insert(words.index("--"), "--spread")
        return words

    def check_gang(self, name: str, members: int) -> None:
        nodes = {pod["spec"]["nodeName"] for pod in self.agent.pods(name)}
        assert len(nodes) == min(members, len(self.mesh.agents)), f"{name} ran on {nodes}"

    def pids(self) -> list[int]:
        """Those of the leader's node."""
        assert self.get("/status")["leader"] == self.leader.name, "the lead has changed hands"
        family = family_of(self.leader.pid)
        return [pid for pid in super().pids() if pid in family]
