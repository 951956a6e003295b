"""Replays what a real Kubernetes API server answered, and wants the same from an agent at every step."""

import json

import pytest

from harness import DATA, until, wait_for_file

CASES = json.loads((DATA / "quota.json").read_text())["cases"]
PATHS = {
    "Pod": "/api/v1/namespaces/default/pods",
    "ResourceQuota": "/api/v1/namespaces/default/resourcequotas",
    "LimitRange": "/api/v1/namespaces/default/limitranges",
    "PriorityClass": "/apis/scheduling.k8s.io/v1/priorityclasses",
}
WORDING = {"exceeded": "exceeded quota", "must-specify": "must specify", "invalid": ""}


def used(agent):
    return {quota["metadata"]["name"]: quota["status"].get("used", {})
            for quota in agent.get(PATHS["ResourceQuota"])["items"]}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_agrees_with_kubernetes(mesh, case):
    agent = mesh.agent("--capacity", "cpu=8", "--host-images", "demo", name="node-1").start().wait_ready()
    reported = {step["setPhase"] for step in case["steps"] if "setPhase" in step}

    def apply(manifest):
        # One that a node must act on gets a command. The others stay unbound, as they did there.
        name = manifest["metadata"]["name"]
        if f"{manifest['kind']}/{name}" in reported or "nodeName" in manifest.get("spec", {}):
            script = f"trap '' TERM; cd {mesh.folder}; : >trapped; {wait_for_file(name)}; exit $(cat {name})"
            manifest["spec"]["containers"][0]["command"] = ["/bin/sh", "-c", script]
        elif manifest["kind"] == "Pod":
            manifest["spec"]["nodeSelector"] = {"on-no-node": "true"}
        status, body = agent.request("POST", PATHS[manifest["kind"]], manifest)
        if status == 409:
            return agent.request("PATCH", f"{PATHS[manifest['kind']]}/{name}", manifest)
        if status == 201 and "nodeName" in manifest.get("spec", {}):
            agent.wait_task(name, "Running")
            until((mesh.folder / "trapped").exists, "the pod to ignore SIGTERM")
        return status, body

    for step in case["steps"]:
        if "setPhase" in step:
            name = step["setPhase"].split("/")[1]
            if step["phase"] != "Running":
                (mesh.folder / "code").write_text("0" if step["phase"] == "Succeeded" else "1")
                (mesh.folder / "code").rename(mesh.folder / name)
            agent.wait_task(name, step["phase"])
        else:
            kind, _, name = step.get("delete", "").partition("/")
            status, body = agent.request("DELETE", f"{PATHS[kind]}/{name}") if name else apply(step["apply"])
            if step["verdict"] == "admitted":
                assert status in (200, 201), (step, body)
            else:
                assert status == step["code"], (step, body)
                assert WORDING[step["reason"]] in body["message"], step
        assert used(agent) == step["used"], step
        bound = {f"Pod/{pod['metadata']['name']}" for pod in agent.get(PATHS["Pod"])["items"]
                 if "nodeSelector" in pod["spec"] and "nodeName" in pod["spec"]}
        assert not bound, step
    assert used(agent) == case["used"]
