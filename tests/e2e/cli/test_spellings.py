"""kubectl's ways to choose objects and logs, in picket's own command line."""

import json
import os
import re
import signal
import subprocess

from harness import PATIENCE, container, job, pod, read_line, until, wait_for_file

LAB = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "lab"}}


def labelled(manifest, **labels):
    manifest["metadata"]["labels"] = labels
    return manifest


def test_objects_are_chosen_as_in_kubectl(mesh):
    agent = mesh.lone()
    objects = [LAB, labelled(pod("a", cpu=64), app="web"), pod("b", cpu=64),
               pod("c", cpu=64, namespace="lab"), job("j", "true", cpu=64)]
    file = mesh.folder / "work.yaml"
    file.write_text("\n---\n".join(map(json.dumps, objects)))
    agent.cli("apply", f"-f={file}")
    everything = "namespace/lab pod/a pod/b pod/c job.batch.volcano.sh/j"
    for words, names in [
        ("get po b a b", "pod/b pod/a"),
        ("get pod/a vj/j", "pod/a job.batch.volcano.sh/j"),
        ("get all,pods,no", "pod/a pod/b job.batch.volcano.sh/j node/n1"),
        ("get jobs.v1alpha1.batch.volcano.sh", "job.batch.volcano.sh/j"),
        ("-n lab get pods", "pod/c"),
        ("get pods -n=lab", "pod/c"),
        ("get pods -l=app=web", "pod/a"),
        ("get pods -A -l app!=web --field-selector metadata.name!=b", "pod/c"),
        (f"get -f {file}", everything),
        ("delete pods --field-selector metadata.name=b --dry-run=server", "pod/b"),
        (f"delete -f {file} --dry-run", " ".join(reversed(everything.split()))),
        (f"get -f {file}", everything),
    ]:
        assert agent.cli(*words.split(), "-o=name").stdout.split() == names.split(), words

    assert re.findall(r"^Name: +(\w+)", agent.cli("describe", "-f", file).stdout, re.M) == ["lab", *"abcj"]
    assert agent.cli("cordon", "n1", "--dry-run").stdout == "node/n1 cordoned (dry run)\n"
    assert not agent.get("/api/v1/nodes/n1")["spec"].get("unschedulable")
    agent.cli("label", "-f", file, "x=1")
    agent.cli("label", "pods", "-A", "--field-selector", "metadata.name=c", "x-")
    rows = agent.cli("get", "pods", "-A", "--show-labels", "--no-headers").stdout.splitlines()
    assert [row.split()[-1] for row in rows] == ["app=web,x=1", "x=1", "<none>"]


def test_wait_takes_kubectls_conditions(mesh):
    agent = mesh.lone()
    early = agent.cli("wait", "pod/p", "--for=create", "--timeout=1ms", status=1)
    assert "timed out" in early.stderr
    agent.apply(pod("p"))
    for awaited in ("create", "jsonpath={.status.taskStatus}=Running", "condition=ready=True",
                    "condition=Failed=false", "jsonpath={.status.containerStatuses[0].state.running}"):
        assert agent.cli("wait", "pod/p", "--for", awaited).stdout == "pod/p condition met\n"
    never = agent.cli("wait", "pods", "--all", "--for=jsonpath={.spec.nodeName}=n2", "--timeout=1ms",
                      status=1)
    assert never.stderr == "picket: pod/p: timed out; .spec.nodeName is n1\n"


def test_wait_goes_by_all_containers_and_outlasts_a_teardown(mesh):
    agent = mesh.lone("--stuck-after", "1s")
    sidecar = container("exec sleep 600", name="side", restartPolicy="Always",
                        readinessProbe={"exec": {"command": ["false"]}})
    agent.apply(pod("p", initContainers=[sidecar]), pod("held", terminationGracePeriodSeconds=1))
    agent.wait_pid("p")
    agent.cli("wait", "pod/p", "--for=condition=Ready", "--timeout=1ms", status=1)

    pid = agent.wait_pid("held")
    mesh.hold("trace", pid)
    os.kill(pid, signal.SIGKILL)
    agent.cli("wait", "pod/held", "--for=jsonpath={.status.taskStatus}=ReleasingFailed")
    never = agent.cli("wait", "pod/held", "--for=jsonpath={.status.phase}=Succeeded", status=1)
    assert ".status.phase is Failed" in never.stderr


def test_logs_of_several_pods_are_followed_together_and_labelled(mesh):
    agent, leave = mesh.lone(), mesh.folder / "leave"
    script = f"echo one; {wait_for_file(leave)}; printf two"
    agent.apply(labelled(pod("a", script), app="web"), pod("other", "echo no"),
                labelled(pod("b", script, initContainers=[container("echo set", name="init")]), app="web"))
    client = mesh.spawn(agent.cli_command("logs", "-f", "-l", "app=web"), stdout=subprocess.PIPE, bufsize=0)
    assert {read_line(client.stdout), read_line(client.stdout)} == {b"[a/main] one\n", b"[b/main] one\n"}
    assert "2 logs to follow" in agent.cli("logs", "-fl", "app=web", "--max-log-requests=1", status=1).stderr
    leave.touch()
    assert sorted(client.communicate(timeout=PATIENCE)[0].splitlines()) == [b"[a/main] two", b"[b/main] two"]
    assert client.returncode == 0
    assert agent.cli("logs", "-l", "app=web", "--tail=1").stdout == "[a/main] two\n[b/main] two\n"
    assert agent.cli("logs", "b", "--all-containers").stdout == "[b/init] set\n[b/main] one\n[b/main] two\n"
    assert agent.cli("logs", "b", "init").stdout == "set\n"


def test_logs_start_at_a_time(mesh):
    agent, leave = mesh.lone(), mesh.folder / "leave"
    agent.apply(job("j", f"echo old; {wait_for_file(leave)}; sleep 0.1; echo new"))
    agent.wait_task("j-w-0", "Running")
    until(lambda: agent.cli("logs", "j-w-0").stdout, "the first line")
    leave.touch()
    agent.wait_job("j", "Completed")
    stamp = agent.cli("logs", "j-w-0", "--timestamps").stdout.splitlines()[1].split()[0]
    assert agent.cli("logs", "j-w-0", "--since-time", stamp).stdout == "new\n"
    assert agent.cli("logs", "j", "--since-time", stamp).stdout == "[j-w-0/main] new\n"
    assert agent.cli("logs", "j", "--timestamps").stdout.splitlines()[1] == f"[j-w-0/main] {stamp} new"
    assert agent.cli("logs", "j-w-0", "--since=1h").stdout == "old\nnew\n"
    until(lambda: agent.cli("logs", "j-w-0", "--since=1s").stdout == "", "the output to grow old")


def test_no_text_of_a_users_steers_a_terminal_or_breaks_the_log(mesh):
    agent = mesh.lone()
    text = "\x1b[2J\x9b31m\x7f\u2028\rforged\nforged"
    failing = pod("p", [f"/no/{text}"])
    failing["metadata"]["annotations"] = {"note": text}
    agent.apply(failing, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"},
                          "data": {"k": text}})
    until(lambda: "/no/" in json.dumps(agent.pod("p")["status"]), "the pod to fail to start")
    for words in (["get", "pods,events,cm", "-o", "wide"], ["describe", "pod/p", "cm/m"], ["why", "pod/p"],
                  ["get", "pod/p", "cm/m", "-o", "json"], ["get", "cm/m", "-o", "yaml"], ["status"],
                  ["wait", "cm/m", "--for=jsonpath={.data.k}=x", "--timeout=1ms"], [text], ["get", text],
                  ["get", "pods", text], ["get", "pods", "-n", text], ["logs", text], ["get", f"--{text}"],
                  ["apply", "-f", text], ["label", "pod/p", f"k={text}"], ["token", "revoke", text],
                  ["run", "--", f"/no/{text}"], ["run", "--queue", text, "--", "true"]):
        done = subprocess.run(agent.cli_command(*words), capture_output=True, timeout=PATIENCE,
                              stdin=subprocess.DEVNULL)
        shown = (done.stdout + done.stderr).decode()
        assert shown and not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028]|^forged", shown, re.M), words
    assert json.loads(agent.cli("get", "cm/m", "-o", "json").stdout)["data"]["k"] == text
    for line in agent.log.read_bytes().decode().split("\n")[:-1]:
        assert re.match(r"\d{4}-\d\d-\d\dT", line) and line.isprintable()
