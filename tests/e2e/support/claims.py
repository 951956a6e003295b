"""Claims and volumes, and pods that mount them."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import container, pod, until

needs_mounts = pytest.mark.skipif(
    os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode != 0,
    reason="this user cannot make mount namespaces")


def claim_spec(size="10Mi", mode="ReadWriteOnce", **spec):
    return {"accessModes": [mode], "resources": {"requests": {"storage": size}}, **spec}


def claim(name="data", namespace="default", **spec):
    metadata = {"name": name, "namespace": namespace}
    return {
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": claim_spec(**spec)}


def volume(name, mode="ReadWriteOnce", **spec):
    spec = {"accessModes": [mode], "capacity": {"storage": "1Gi"}, **spec}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}


def using(name, command="exec sleep 600", source="data", mount=None, **spec):
    """A pod with a claim, or another source, at /claimed."""
    if isinstance(source, str):
        source = {"persistentVolumeClaim": {"claimName": source}}
    mounts = [{"name": "v", "mountPath": "/claimed", **(mount or {})}]
    spec = {
        "containers": [container(command, volumeMounts=mounts)], "terminationGracePeriodSeconds": 1, **spec}
    return pod(name, volumes=[{"name": "v", **source}], **spec)


def get_claim(agent, name="data", namespace="default"):
    return agent.get(f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}")


def get_volume(agent, name):
    return agent.get(f"/api/v1/persistentvolumes/{name}")


def directory_of(agent, name="data", namespace="default"):
    bound = until(lambda: get_claim(agent, name, namespace)["spec"].get("volumeName"),
                  f"claim {name} to bind")
    return Path(get_volume(agent, bound)["spec"]["local"]["path"])


def ended(agent, name, namespace="default"):
    """The pod's status, once it has no process."""
    def status():
        found = agent.pod(name, namespace)["status"]
        return found["taskStatus"] in ("Succeeded", "Failed") and found

    return until(status, f"pod {name} to end")


def printed_by(agent, manifest, caller=None):
    name, namespace = manifest["metadata"]["name"], manifest["metadata"]["namespace"]
    (caller or agent).cli("apply", "-f", "-", input=json.dumps(manifest))
    status = ended(agent, name, namespace)
    output = agent.cli("logs", name, "-n", namespace)
    assert status["taskStatus"] == "Succeeded", (status, output)
    return output.stdout.split()


def wait_message(agent, name, text, namespace="default"):
    until(lambda: text in agent.pod(name, namespace)["status"].get("message", ""), f"{name} to say: {text}")
