"""examples/edge-site on three agents, with Debian's mosquitto in an image that only one node was given."""

import json
import os
import re
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

import apps
from harness import JOBS, PATIENCE, ROOT, free_address, until
from images import Image, needs_images, output_of

MOSQUITTO = Path(os.environ.get("XDG_CACHE_HOME")
                 or Path.home() / ".cache") / "picket/mosquitto/usr/sbin/mosquitto"
pytestmark = [
    needs_images,
    pytest.mark.skipif(not MOSQUITTO.exists(), reason="./dev test installs mosquitto")]


def add_mosquitto(root):
    for program in MOSQUITTO, shutil.which("mosquitto_pub"), shutil.which("mosquitto_sub"):
        shutil.copy(program, root / "bin")
        for library in re.findall(r"(/\S+) \(0x", output_of("ldd", program)):
            copy = root / library.lstrip("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, copy)


class ReadyReplicas(threading.Thread):
    """Follows a watch, so as to see every state, and notes the fewest ready pods of an app."""

    def __init__(self, mesh, agent, name):
        super().__init__(daemon=True)
        self.watch = mesh.spawn(
            agent.cli_command("get", "pods", "-l", f"app={name}", "--watch", "-o", "json"),
            stdout=subprocess.PIPE, text=True)
        self.ready, self.fewest = set(), None
        self.start()
        until(lambda: len(self.ready) == 2, "the watch to list both replicas")
        self.fewest = 2

    def run(self):
        text = ""
        for line in self.watch.stdout:
            text += line
            if line == "}\n":
                pod, text = json.loads(text), ""
                (self.ready.add if apps.is_ready(pod) else self.ready.discard)(pod["metadata"]["uid"])
                self.fewest = self.fewest and min(self.fewest, len(self.ready))

    def finish(self):
        assert self.watch.poll() is None, "the watch ended early"
        self.watch.terminate()
        self.join(PATIENCE)
        return self.fewest


def set_image(agent, image):
    deployment = agent.get(apps.path_of("Deployment", "monitor"))
    containers = deployment["spec"]["template"]["spec"]["containers"]
    containers[0]["image"] = image
    agent.cli("patch", "deploy", "monitor", "-p",
              json.dumps({"spec": {"template": {"spec": {"containers": containers}}}}))


def ready_on(agent, name):
    return sorted(pod["spec"]["nodeName"] for pod in apps.pods_of(agent, name) if apps.is_ready(pod))


def test_a_site_keeps_its_service_and_its_retained_message(mesh):
    n1, n2, n3 = agents = mesh.form(3, "--node-timeout", "5s")
    address = free_address().partition(":")[0]
    image = Image("eclipse-mosquitto:2", edit=add_mosquitto)
    for name in "eclipse-mosquitto:2", "eclipse-mosquitto:2.0":
        n3.cli("image", "import", image.oci_archive, name)
    n2.cli("apply", "-f", ROOT / "examples/edge-site")
    n2.cli("rollout", "status", "deploy/broker", "deploy/monitor", "ds/collector", "--timeout", "50s")
    assert ready_on(n2, "collector") == ["n1", "n2", "n3"]
    assert len(set(ready_on(n2, "monitor"))) == 2
    replicas = ReadyReplicas(mesh, n1, "monitor")

    def wait_for_broker():
        """A node's rules follow a moment after the pod is ready."""
        ping = ["mosquitto_pub", "-h", address, "-t", "ping", "-n"]
        until(lambda: subprocess.run(ping, capture_output=True).returncode == 0, "the broker to answer")

    wait_for_broker()
    output_of("mosquitto_pub", "-h", address, "-t", "setpoint", "-m", "21.5", "--retain", "--qos", "1")

    def retained():
        wait_for_broker()
        return output_of("mosquitto_sub", "-h", address, "-t", "setpoint", "-C", 1, "-W", PATIENCE).strip()

    # Tonight's gang, run now.
    nightly = n1.get(JOBS.replace("/jobs", "/cronjobs/nightly"))
    n1.apply({
        **nightly["spec"]["jobTemplate"], "apiVersion": nightly["apiVersion"], "kind": "Job",
        "metadata": {"name": "tonight"}})
    set_image(n1, "eclipse-mosquitto:2.0")
    n1.cli("rollout", "status", "deploy/monitor", "--timeout", "50s")
    n1.cli("wait", "job/tonight", "--timeout", "50s")
    until(lambda: "load/n3 " in n1.cli("logs", "deploy/monitor").stdout,
          "a collector's message to reach the service")

    set_image(n1, "eclipse-mosquitto:2.O")
    until(lambda: "2.O" in n1.cli("rollout", "status", "deploy/monitor", "--watch=false").stdout,
          "the stall's reason")
    assert len(ready_on(n1, "monitor")) == 2
    n1.cli("rollout", "undo", "deploy/monitor")
    n1.cli("rollout", "status", "deploy/monitor", "--timeout", "50s")
    assert {pod["spec"]["containers"][0]["image"]
            for pod in apps.wait_ready(n1, "monitor", 2)} == {"eclipse-mosquitto:2.0"}

    # The new broker can only start once the old one has let go of the claim.
    n1.cli("rollout", "restart", "deploy/broker")
    n1.cli("rollout", "status", "deploy/broker", "--timeout", "50s")
    assert retained() == "21.5"

    for node in "n1", "n2":
        n2.cli("drain", node, "--ignore-daemonsets", "--timeout", "50s")
    assert ready_on(n2, "collector") == ["n1", "n2", "n3"]
    until(lambda: ready_on(n2, "monitor") == ["n3", "n3"], "both replicas to move")
    n2.cli("uncordon", "n1", "n2")
    n2.cli("drain", "n3", "--ignore-daemonsets", "--timeout", "50s")  # Only the budget keeps a replica here.
    n2.cli("uncordon", "n3")
    apps.wait_ready(n2, "broker", 1)
    assert retained() == "21.5"

    until(lambda: ready_on(n1, "monitor") == ["n1", "n2"], "a replica on each of the other nodes")
    pids = [pod["status"]["containerStatuses"][0]["state"]["running"]["pid"] for pod in n1.pods()
            if pod["spec"]["nodeName"] == "n2" and pod["status"]["taskStatus"] == "Running"]
    n2.kill()
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)  # Their monitors would restart them if they were killed.
    until(lambda: ready_on(n1, "monitor") == ["n1", "n3"], "the lost replica to be replaced")
    assert retained() == "21.5"
    assert replicas.finish() == 1
    assert [agent.is_up() for agent in agents] == [True, False, True]
