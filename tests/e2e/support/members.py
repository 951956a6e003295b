"""What the tests of real programs do to a job's members."""

import os
import signal

from harness import ROOT, until

SLOW = 180  # Real programs take long to load on a busy machine.


def example(name, *changes):
    """The text of a manifest in examples/, with each (old, new) pair replaced."""
    text = (ROOT / "examples" / name).read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


def outputs(agent, job):
    names = [pod["metadata"]["name"] for pod in agent.pods(job)]
    return {name: agent.cli("logs", name).stdout for name in names}


def nodes_of(agent, job):
    return sorted(pod["spec"]["nodeName"] for pod in agent.pods(job))


def finish(agent, job, restarts=0):
    def ended():
        status = agent.job(job)["status"]
        return status if status["state"]["phase"] in ("Completed", "Failed") else None

    status = until(ended, f"job {job} to end", SLOW)
    outcome = status["state"]["phase"], status.get("retryCount", 0)
    assert outcome == ("Completed", restarts), [status, agent.pods(job), outputs(agent, job)]


def kill_and_see_all_replaced(agent, job, member):
    def uids():
        return {pod["metadata"]["uid"] for pod in agent.pods(job)}

    first = uids()
    os.kill(agent.wait_pid(member), signal.SIGKILL)
    until(lambda: len(uids() - first) == len(first), "every member to be replaced", SLOW)
