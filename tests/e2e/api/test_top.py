"""metrics.k8s.io, as `kubectl top` reads it."""

import os
import signal
import subprocess

from harness import PATIENCE, pod, until
from stuck import cgroup_of

USAGE = "/apis/metrics.k8s.io/v1beta1"


def test_kubectl_top_measures_every_node_that_answers(mesh, kubectl):
    n1, n2 = mesh.form(2, "--node-timeout", "10m")
    busy = pod("busy", "i=0; while [ $i -lt 200000000 ]; do i=$((i+1)); done", node="n1")
    busy["metadata"]["labels"] = {"is": "busy"}
    n1.apply(busy, pod("calm", node="n2"), pod("waits", cpu=9))
    cgroup_of(n1.wait_pid("busy"), "v2")
    n1.wait_pid("calm")
    through_n2 = kubectl(n2)

    def top(*words):
        """Each row's CPU. On a busy machine a node may be too late for one try."""
        done = subprocess.run(through_n2.command("top", *words, "--no-headers"), env=through_n2.env,
                              stdout=subprocess.PIPE, text=True, timeout=2 * PATIENCE)
        return {name: cpu for name, cpu, *_ in map(str.split, done.stdout.splitlines())}

    def shows_both():
        rows = top("pods")
        return set(rows) == {"busy", "calm"} and rows["calm"] == "0m" and 0 < int(rows["busy"][:-1]) <= 1100

    until(shows_both, "both pods' CPU")
    until(lambda: [name for name, cpu in top("nodes").items() if cpu.endswith("m")] == ["n1", "n2"], "both")
    for words in ("pods", "-l", "is=busy"), ("pod", "busy"):
        assert set(until(lambda: top(*words), "one pod's CPU")) == {"busy"}
    assert n2.get(f"{USAGE}/namespaces/default/pods/waits") is None

    os.kill(n2.pid, signal.SIGSTOP)
    try:
        until(lambda: [each["metadata"]["name"] for each in n1.get(f"{USAGE}/nodes")["items"]] == ["n1"],
              "the usage of the node that answers")
    finally:
        os.kill(n2.pid, signal.SIGCONT)
