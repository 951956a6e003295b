"""Times every route and every command on a state of one size, with the memory that each takes."""

import json
import re
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable

from bench.board.boards import Boards, LoopProbe
from bench.board.state import COLLECTIONS, CORE, TOO_MANY_CPUS, Manifest, fill
from bench.lab.clients import wait_for
from bench.lab.figures import Figures
from bench.lab.meter import KIB
from board import memory_of, reset_peak
from harness import ROOT, Agent, UnixConnection, job, pod
from images import NAME as IMAGE, busybox

REPEATS = 3
# These routes do nothing for a plain request here. The commands `exec` and `leave` use two of them.
EXPECTED_REFUSALS = {
    "POST /recover": 409, "POST /api/v1/nodes": 403, "DELETE /api/v1/nodes/NAME": 404,
    "GET /api/v1/namespaces/NS/pods/NAME/exec": 400, "POST /api/v1/namespaces/NS/pods/NAME/exec": 400}
Call = Callable[[], float | None]  # A command returns its client's peak memory.


class Meter:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.probe = LoopProbe(agent)
        self.readings: dict[str, Figures] = {}

    def measure(self, name: str, prepare: Callable[[int], Call], grows: bool, repeats: int = REPEATS) -> None:
        """`grows` is whether the answer or the input is in proportion to the state."""
        samples = []
        for turn in range(repeats):
            call = prepare(turn)
            # The leader may still be reviewing its waiting jobs, after an earlier request.
            wait_for(self.probe.is_at_rest, "the event loop to come to rest", every=0)
            reset_peak(self.agent)
            before, began = memory_of(self.agent, "VmRSS"), time.monotonic()
            client = call() or 0
            samples.append(
                (1000 * (time.monotonic() - began), memory_of(self.agent, "VmHWM") - before, client,
                 self.probe.take_longest_ms()))
        times, agent, client, held = zip(*samples)
        self.readings[name] = {
            "ms": statistics.median(times), "agent_mib": max(agent), "client_mib": max(client), "held_ms":
            statistics.median(held), "grows": grows}


def jobs_to_apply(size: int, name: str) -> Manifest:
    return {
        "apiVersion":
        "v1", "kind":
        "List", "items": [
            job(f"{name}-{index}", "true", cpu=TOO_MANY_CPUS)
            | {"metadata": {"name": f"{name}-{index}", "labels": {"set": name}}}
            for index in range(size // 10)]}


def name_for(agent: Agent, method: str, collection: str, part: str, turn: int) -> str:
    prefix = "vc-" if "volcano" in collection else ""
    if collection.endswith("/nodes"):
        return "absent" if method == "DELETE" else agent.name
    if collection.endswith(("/events", "/controllerrevisions")):
        return agent.get(collection)["items"][-1]["metadata"]["name"]
    if collection in ("/tokens", "/credentials"):
        return agent.request("POST", collection + "?role=admin" * (collection == "/credentials"))[1]["id"]
    if collection == "/images":
        agent.cli("image", "import", busybox().oci_archive, "spare")
        return "spare"
    if "metrics" in collection or part == "/exec":
        return "running-0"
    by_part = {
        "/log": "talker" if collection.endswith("/pods") else prefix + "done", "/stdin": prefix + "reader",
        "/eviction": f"o-{turn + 1}"}
    return by_part.get(part, f"new-{turn}" if method == "DELETE" else "o-0")


def request_for(agent: Agent, route: str, size: int, turn: int) -> tuple[str, str, object]:
    method, path = route.replace("/NS/", "/default/").split()
    collection, named, part = path.partition("/NAME")
    name = name_for(agent, method, collection, part, turn) if named else f"new-{turn}"
    path = path.replace("NAME", name)
    label = {"metadata": {"labels": {"turn": f"{method}-{turn}"}}}
    if part == "/scale":
        return method, path, None if method == "GET" else {"spec": {"replicas": turn}}
    if method == "PUT":
        stored = agent.get(path)
        stored["metadata"].setdefault("labels", {}).update(label["metadata"]["labels"])
        del stored["metadata"]["resourceVersion"]
        return method, path, stored
    if method != "POST":
        return method, path, label if method == "PATCH" else None
    if path in COLLECTIONS:
        return method, path, COLLECTIONS[path][1](name)
    query = {
        "/credentials": "?role=admin", "/images": f"?file={busybox().oci_archive}", "/stdin":
        f"?offset={2 * turn}"}
    bodies = {"/forecast": jobs_to_apply(size, "dry"), "/stdin": "",
              "/api/v1/nodes": {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}},
              "/eviction": {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}}
    return method, path + query.get(part or path, ""), bodies.get(part or path)


def route_call(agent: Agent, route: str, size: int, turn: int) -> Call:
    method, path, body = request_for(agent, route, size, turn)
    text = None if body is None else json.dumps(body)
    media = "application/merge-patch+json" if method == "PATCH" else "application/json"

    def call() -> None:
        connection = UnixConnection(agent.socket)
        connection.request(method, path, text, {"Content-Type": media})
        response = connection.getresponse()
        start = response.read(1000)
        while response.read(1 << 20):
            pass
        connection.close()
        assert response.status < 300 or response.status == EXPECTED_REFUSALS.get(route), (route,
                                                                                          response.status,
                                                                                          start)

    return call


def measure_routes(meter: Meter, size: int) -> None:
    for route in meter.agent.get("/").splitlines():
        is_list = route.startswith("GET") and route.endswith("s") and route not in ("GET /apis",)
        grows = is_list or route.endswith(("/log", "/backup", "/forecast"))
        meter.measure(route, lambda turn: route_call(meter.agent, route, size, turn), grows)


def command_call(agent: Agent, words: list[str], status: int = 0) -> Call:
    def call() -> float:
        done = subprocess.run(
            ["/usr/bin/time", "--quiet", "--format=%M", "--output=peak", *agent.cli_command(*words)],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        assert done.returncode == status, (words, done.returncode, done.stderr[-500:])
        return int(Path("peak").read_text()) / KIB

    return call


# Each command's words, in which {} is the turn, and whether its work is in proportion to the state.
COMMANDS = {
    "run --cpu 1m -- true": False,
    "exec running-0 -- true": False,
    "logs talker": True,
    "logs done": True,
    "logs vc-done": True,
    "wait job/done": False,
    "suspend vcjob/o-{}": False,
    "resume vcjob/o-{}": False,
    "scale deploy/o-1 --replicas {}": False,
    "rollout restart deploy/o-1": False,
    "rollout history deploy/o-1": False,
    "get pods": True,
    "get pods -o yaml": True,
    "get jobs -A": True,
    "get jobs -o json": True,
    "get configmaps": True,
    "get vcjob/o-0": False,
    "describe vcjob/o-0": False,
    "describe job/done": True,
    "describe nodes": True,
    "label vcjob/o-0 turn={} --overwrite": False,
    'patch configmap/o-0 -p {{"data":{{"k":"{}"}}}}': False,
    "apply --dry-run -f set-0.json": True,
    "apply -f set-{}.json": True,
    "delete vcjob -l set=set-{}": True,
    "status": False,
    "why vcjob/o-5": False,
    "why deploy/o-1": False,
    "inspect": True,
    "doctor": False,
    "token": False,
    "kubeconfig": False,
    "cordon NODE": False,
    "uncordon NODE": False,
    "taint node NODE k={}:PreferNoSchedule --overwrite": False,
    "image list": False,
    "backup backup-{}": True,
    "restore backup-0 --data-dir restored-{}": True,
    "recover --dry-run": False,
    "completion bash": False,
    "man": False, }


def measure_commands(meter: Meter, boards: Boards, size: int) -> None:
    agent = meter.agent
    for turn in range(REPEATS):
        Path(f"set-{turn}.json").write_text(json.dumps(jobs_to_apply(size, f"set-{turn}")))
    for text, grows in COMMANDS.items():
        line = text.replace("NODE", agent.name)
        meter.measure("picket " + text.format("N"), lambda turn: command_call(
            agent, line.format(turn).split(), status=1 if text.startswith("recover") else 0), grows)

    def join() -> None:
        boards.agents += [boards.join(), boards.join()]
        wait_for(lambda: boards.voters() == 3, "three voters", every=0.05)

    meter.measure("picket agent --join, of two, until they vote", lambda _: join, True, repeats=1)
    last = boards.agents[-1]
    agent.apply(pod("drained", node=last.name, cpu="1m", terminationGracePeriodSeconds=1))
    agent.wait_task("drained", "Running")
    meter.measure("picket drain", lambda _: command_call(agent, ["drain", last.name, "--force"]), True,
                  repeats=1)
    meter.measure("picket leave", lambda _: command_call(last, ["leave", "--delete-output"]), True, repeats=1)
    documented = re.findall(r"^## (\w+)", (ROOT / "docs/reference/commands.md").read_text(), re.MULTILINE)
    missing = set(documented) - {name.split()[1] for name in meter.readings}
    assert not missing, f"no measurement of {missing}"


def measure(size: int) -> dict[str, Figures]:
    boards = Boards(1)
    [agent] = boards.agents
    fill(agent, size)
    agent.cli("image", "import", busybox().oci_archive, IMAGE)
    assert agent.get(f"{CORE}/events")["items"]
    meter = Meter(agent)
    measure_routes(meter, size)
    measure_commands(meter, boards, size)
    assert boards.oom_kills() == 0
    return meter.readings
