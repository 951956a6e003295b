"""A mesh of the last release, with work in every state, is upgraded one node at a time.

PICKET_RELEASED names that release's binary, which ./dev test-release builds from git's history.
"""

import json
import os
from pathlib import Path

import pytest

from batch import BATCH, host_job, wait_condition
from harness import JOBS, PICKET, assert_holds, job, pod, process_state, until

CRON_JOBS = "/apis/batch.volcano.sh/v1alpha1/namespaces/default/cronjobs"
LISTS = [JOBS, CRON_JOBS, "/api/v1/pods", "/api/v1/resourcequotas", "/api/v1/configmaps"]
GANG = ["gang-w-0", "gang-w-1", "gang-w-2"]
NEW_JOB = host_job("new", "echo new")


def counting(last_file):
    """Prints 1, 2, 3... until the file exists, so that a gap or a second start shows in the output."""
    return (f"i=0; until [ -e {last_file} ] || [ $i -ge 3000 ]; do i=$((i+1)); echo $i; sleep 0.2; done; "
            "echo end")


class Work:
    """What the released mesh was given, and what its API showed of that."""

    def __init__(self, mesh, agent):
        self.finish, self.diary = mesh.folder / "finish", mesh.folder / "diary"
        agent.apply(
            {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"},
             "spec": {"hard": {"pods": "50"}}},
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"a": "1"}},
            {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "CronJob", "metadata": {"name": "tick"},
             "spec": {"schedule": "@every 1s", "concurrencyPolicy": "Forbid",
                      "jobTemplate": {"spec": job("", "echo tick", cpu=None)["spec"]}}},
            job("done", "seq 1000", replicas=3))
        agent.wait_job("done", "Completed")
        until(lambda: "lastSuccessfulTime" in agent.get(f"{CRON_JOBS}/tick")["status"], "the CronJob to run")
        agent.cli("patch", "cronvcjob", "tick", "-p", json.dumps({"spec": {"suspend": True}}))
        until(lambda: "active" not in agent.get(f"{CRON_JOBS}/tick")["status"], "its last run to end")
        agent.apply(job("gang", counting(self.finish), replicas=3), pod("lone"), pod("failed", "exit 3"))
        self.pids = {name: agent.wait_pid(name) for name in [*GANG, "lone"]}
        agent.wait_job("gang", "Running")
        agent.wait_task("failed", "Failed")
        agent.apply(job("waiting", f"echo ran >> {self.diary}"))
        self.shown = {path: agent.get(path)["items"] for path in LISTS}
        self.lines = dict.fromkeys(GANG, 0)

    def assert_whole(self, agent):
        for path, items in self.shown.items():
            found = {each["metadata"]["uid"]: each for each in agent.get(path)["items"]}
            for item in items:
                name = item["metadata"]["name"]
                item["metadata"].pop("resourceVersion", None)
                if name.startswith(("waiting", "gang", "lone")):  # Their nodes have been out of touch.
                    item.pop("status", None)
                assert_holds(found[item["metadata"]["uid"]], item, f"{agent.name}: {path}/{name}")
        for name, pid in self.pids.items():
            assert agent.wait_pid(name) == pid and process_state(pid) not in (None, "Z")
        for index in range(3):
            assert agent.cli("logs", f"done-w-{index}").stdout.split() == [str(n + 1) for n in range(1000)]
        for name in GANG:
            self.assert_counted_on(name, agent.cli("logs", name).stdout.split())
        assert agent.job("waiting")["status"]["state"]["phase"] == "Pending" and not self.diary.exists()

    def assert_counted_on(self, name, lines):
        assert lines == [str(n + 1) for n in range(len(lines))] and len(lines) >= self.lines[name]
        self.lines[name] = len(lines)


def wait_all_ready(agents):
    def is_ready(node):
        return any((each["type"], each["status"]) == ("Ready", "True")
                   for each in node["status"]["conditions"])

    for agent in agents:
        agent.wait_ready()
    until(lambda: all(map(is_ready, agents[0].get("/api/v1/nodes")["items"])), "every node to be ready")


def elect_one_of(mesh, wanted):
    """Nothing chooses a leader, so any other is killed until the election goes that way."""
    for _ in range(40):
        leader = mesh.leader()
        if leader in wanted:
            return
        leader.kill()
        mesh.leader()
        leader.start()
        wait_all_ready(mesh.agents)
    pytest.fail(f"none of {[agent.name for agent in wanted]} won an election")


def assert_new_kind_is_refused(agent, older):
    status, refusal = agent.request("POST", f"{BATCH}/jobs", NEW_JOB)
    assert status >= 400 and "upgrade" in refusal["message"].lower(), refusal
    assert any(each.name in refusal["message"] for each in older), refusal


def assert_work_goes_on(agent, work):
    """Pods under the released monitors still answer, end and are stopped."""
    assert agent.cli("exec", "lone", "--", "echo", "inside").stdout == "inside\n"
    agent.cli("delete", "pod", "lone")
    assert process_state(work.pids["lone"]) is None
    work.finish.touch()
    agent.wait_job("gang", "Completed")
    assert agent.job("gang")["status"]["retryCount"] == 0
    for name in GANG:
        *lines, last = agent.cli("logs", name).stdout.split()
        work.assert_counted_on(name, lines)
        assert last == "end"
    agent.wait_job("waiting", "Completed")
    assert work.diary.read_text() == "ran\n"

    def ticks():
        return [each["kind"] for each in agent.get(JOBS)["items"] + agent.pods()
                if each["metadata"]["name"].startswith("tick-")]

    assert set(ticks()) == {"Job", "Pod"}
    agent.cli("delete", "cronvcjob", "tick")
    until(lambda: not ticks(), "the CronJob's jobs and pods to go")


@pytest.mark.parametrize("leaders", [["released"], ["upgraded"], ["upgraded", "released"]], ids="-".join)
def test_a_mesh_is_upgraded_one_node_at_a_time(mesh, leaders):
    mesh.binary = Path(os.environ["PICKET_RELEASED"]).resolve()
    agents = mesh.form(3)
    until(lambda: [node["role"] for node in agents[0].status()["nodes"]] == ["voter"] * 3, "three voters")
    work = Work(mesh, agents[0])
    sides = {"released": list(agents), "upgraded": []}

    while sides["released"]:
        agent = sides["released"].pop()
        agent.stop()
        agent.install(PICKET)
        agent.start()
        sides["upgraded"].append(agent)
        wait_all_ready(agents)
        for side in leaders if sides["released"] else []:
            elect_one_of(mesh, sides[side])
            assert_new_kind_is_refused(agent, sides["released"])
            for each in agents:
                work.assert_whole(each)
                # What either version writes, the other must read, also once it leads.
                name = f"from-{each.name}-{side}-{len(sides[side])}"
                each.apply(job(name, "true", cpu=None))
                for labels in {"a": "1", "b": "2"}, {"a": "3"}:  # Whichever release leads.
                    each.apply({**job(name, "true", cpu=None), "metadata": {"name": name, "labels": labels}})
                assert each.job(name)["metadata"]["labels"] == {"a": "3"}
                each.wait_job(name, "Completed")
                work.shown[JOBS].append(agents[0].job(name))

    for agent in agents:
        work.assert_whole(agent)
    until(lambda: agents[0].request("POST", f"{BATCH}/jobs", NEW_JOB)[0] == 201, "batch/v1 to be accepted")
    wait_condition(agents[0], "new", "Complete")
    assert_work_goes_on(agents[1], work)
