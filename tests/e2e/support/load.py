"""A stream of small jobs that each leave a mark, and the audit of what became of them."""

import http.client
import itertools
import threading
import time
from collections import Counter, namedtuple

from harness import JOBS, job, until

Answer = namedtuple("Answer", "mark agent status asked_at answered_at")  # The status is None if none came.
FAULTS = ["kill", "both", "out", "in"]


def strike(network, agent, fault):
    agent.kill() if fault == "kill" else network.cut(agent, fault)


def mend(network, agent):
    network.heal()
    if not agent.is_up():
        agent.start()


class Load:
    """One client for each agent, for as long as the `with` block lasts."""

    def __init__(self, folder, agents, pause=0.05):
        self.runs = folder / "runs"
        self.runs.write_text("")
        self.pause = pause
        self.answers = []
        self.marks = itertools.count()
        self.enough = threading.Event()
        self.clients = [threading.Thread(target=self.submit, args=[agent]) for agent in agents]

    def __enter__(self):
        for client in self.clients:
            client.start()
        return self

    def __exit__(self, *_):
        self.enough.set()
        for client in self.clients:
            client.join()

    def submit(self, agent):
        while not self.enough.wait(self.pause):
            mark = str(next(self.marks))
            manifest = job("", f"echo {mark} >> {self.runs}", cpu="10m")
            # With no name of its own, a request that took effect twice makes two jobs.
            manifest["metadata"] = {"generateName": "j-", "labels": {"mark": mark}}
            asked_at = time.monotonic()
            try:
                status = agent.request("POST", JOBS, manifest)[0]
            except (OSError, http.client.HTTPException):
                status = None
            self.answers.append(Answer(mark, agent, status, asked_at, time.monotonic()))

    def wait_accepted(self, agent, since, count=1):
        """When the agent had accepted that many jobs, of those that it was asked for after `since`."""
        def accepted():
            found = [each for each in self.answers
                     if each.agent is agent and each.status == 201 and each.asked_at > since]
            return len(found) >= count and found[count - 1].answered_at

        return until(accepted, f"{agent.name} to accept writes")

    def audit(self, agent):
        def settled():
            jobs = agent.get(JOBS)["items"]
            return all(each["status"]["state"]["phase"] == "Completed" for each in jobs) and jobs

        jobs = until(settled, "every job to complete")
        stored = Counter(each["metadata"]["labels"]["mark"] for each in jobs)
        assert {each.status for each in self.answers} <= {201, 503, 504, None}
        assert [each for each in self.answers if each.status == 201 and each.mark not in stored] == []
        assert [each for each in self.answers if each.status == 503 and each.mark in stored] == []
        assert set(stored.values()) == {1}
        assert Counter(self.runs.read_text().split()) == stored
