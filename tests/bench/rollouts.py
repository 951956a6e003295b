"""How long an app takes to come up, to roll out a version and to go, and what it costs at rest."""

import statistics
import time

from apps import app
from harness import Agent, cpu_seconds, temporary_mesh

SIZES = {1: 9, 10: 5, 200: 3}  # Replicas, and the rounds for each.
AT_REST_SECONDS = 5


def seconds_of(agent: Agent, *steps: list[str]) -> float:
    began = time.monotonic()
    for words in steps:
        agent.cli(*words)
    return time.monotonic() - began


def one_round(agent: Agent, kind: str, replicas: int) -> list[float]:
    target = f"{kind}/web"
    probe = {"readinessProbe": {"exec": {"command": ["true"]}, "periodSeconds": 3600}}
    began = time.monotonic()
    agent.apply(app(kind, "web", ["sleep", "3600"], main=probe, replicas=replicas))
    agent.cli("rollout", "status", target)
    started = time.monotonic() - began
    return [started, seconds_of(agent, ["rollout", "restart", target], ["rollout", "status", target]),
            seconds_of(agent, ["delete", target])]


def main() -> None:
    with temporary_mesh() as mesh:
        agent = mesh.lone()
        print(f"{'Median, ms':<28}{'apply':>8}{'roll out':>10}{'delete':>8}")
        for kind in "Deployment", "StatefulSet":
            for replicas, rounds in SIZES.items():
                samples = [one_round(agent, kind, replicas) for _ in range(rounds)]
                up, rolled, gone = (1000 * statistics.median(each) for each in zip(*samples))
                print(f"{f'{kind} of {replicas}':<28}{up:8.0f}{rolled:10.0f}{gone:8.0f}", flush=True)
        agent.apply(app("Deployment", "web", ["sleep", "3600"], replicas=max(SIZES)))
        agent.cli("rollout", "status", "deployment/web")
        revision, used = agent.revision(), cpu_seconds(agent.pid)
        time.sleep(AT_REST_SECONDS)
        print(f"At rest with {max(SIZES)} replicas: {cpu_seconds(agent.pid) - used:.2f} s of CPU in "
              f"{AT_REST_SECONDS} s, and {int(agent.revision()) - int(revision)} writes")
        agent.log.write_text("")  # The mesh prints it at the end.


if __name__ == "__main__":
    main()
