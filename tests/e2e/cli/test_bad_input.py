import subprocess

import pytest
from harness import PICKET

GOOD = """\
apiVersion: v1
kind: Namespace
metadata:
  name: harmless
---
"""

POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: p
spec:
  containers:
    - name: main
      command: [sleep, "600"]
      resources:
        limits:
          memory: 1Gi
"""


@pytest.mark.parametrize("old, new, line, words", [
    ('"600"]', '"600"]]', 13, "YAML"),
    ("1Gi", "1gb", 16, '"1gb"'),
    ("kind: Pod", "kind: Ingress", 7, "picket has no Ingress: run a reverse proxy"),
    ("command:", "comand:", 13, '"command"'),
    ("name: p", "name: Not_Valid", 9, "metadata.name"),
    (POD, GOOD, 9, "namespace/harmless is named twice, first at {path}:4"),
    (POD, "a: [\n", 6, "starts on line 6"),
    (POD, "```yaml\n" + POD, 6, "Markdown fence"),
    (POD, POD + "```\n", 17, "Markdown fence"),
    ("apiVersion: ", "apiVersion:\xa0", 6, "non-breaking space"),
    ("kind: ", "kind:\xa0", 7, "non-breaking space"),
    ("name: p", "name:\xa0p", 9, "non-breaking space"),
    ("name: main", "name:\xa0main", 12, "non-breaking space"),
    ("  name: p", "\xa0\xa0name: p", 9, "non-breaking space"),
], ids=["broken-yaml", "bad-quantity", "unknown-kind", "misspelt-field", "bad-name", "named-twice",
        "cut-short", "opening-fence", "closing-fence", "nbsp-first-key", "nbsp-later-key", "nbsp-only-key",
        "nbsp-in-list", "nbsp-indent"])
def test_a_bad_manifest_gets_one_message_and_changes_nothing(mesh, old, new, line, words):
    agent = mesh.lone()
    before = agent.revision()
    path = mesh.folder / "work.yaml"
    path.write_text(GOOD + POD.replace(old, new), encoding="utf-8")

    done = agent.cli("apply", "-f", path, status=1)
    [message] = done.stderr.splitlines()
    assert message.startswith(f"picket: {path}:{line}: ")
    assert words.format(path=path) in message
    assert done.stdout == ""
    assert agent.is_unchanged_since(before) and len(agent.get("/api/v1/namespaces")["items"]) == 1
    assert agent.pods() == []


def test_every_kind_that_picket_lacks_is_named_once_with_what_to_use(mesh):
    kinds = [("rbac.authorization.k8s.io/v1", "Role"), ("v1", "ReplicationController"),
             ("rbac.authorization.k8s.io/v1", "Role"), ("example.com/v1", "Camera")]
    path = mesh.folder / "work.yaml"
    path.write_text(GOOD + "".join(f"apiVersion: {version}\nkind: {kind}\n---\n" for version, kind in kinds))

    agent = mesh.agent()
    role, controller, camera = agent.cli("apply", "-f", path, status=1).stderr.splitlines()
    assert role.startswith(f"picket: {path}:7: picket has no Role: ") and "picket kubeconfig" in role
    assert controller == f"picket: {path}:10: picket has no ReplicationController: use a Deployment"
    assert camera.startswith(f"picket: {path}:16: picket has no Camera of example.com/v1")
    assert "picket has no Role: " in agent.cli("get", "roles", status=2).stderr


@pytest.mark.parametrize("words", [["status"], ["get", "pods"], ["run", "--", "true"], ["token"]],
                         ids=" ".join)
def test_an_absent_agent_gets_one_message(mesh, words):
    done = mesh.agent().cli(*words, status=1)
    [message] = done.stderr.splitlines()
    assert "cannot reach an agent" in message and "n1.sock" in message


@pytest.mark.parametrize("flags", [["--capacity", "cpu=lots"], ["--join", "abc"], ["--stuck-after", "soon"],
                                   ["--listen", "7420"], ["--node-name", "No Good"],
                                   ["--advertise", "127.0.0.1:7420"]], ids=" ".join)
def test_a_bad_flag_is_named_before_anything_is_made(mesh, flags):
    command = [PICKET, "agent", "--data-dir", mesh.folder / "data", "--socket", mesh.folder / "s", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert done.returncode == 2
    assert flags[0] in done.stderr
    assert list(mesh.folder.iterdir()) == []
