"""Probes, hooks, and the output of containers that restart or write too much."""

import socket
import subprocess
import sys

from harness import PATIENCE, container, pod, until, wait_for_file
from sandbox import need_namespaces


def readiness(agent, name):
    conditions = agent.pod(name)["status"].get("conditions", [])
    return [each["status"] for each in conditions if each["type"] in ("Ready", "ContainersReady")]


def test_a_web_server_is_ready_while_its_page_is_there_and_is_told_before_it_stops(mesh):
    agent = mesh.lone()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    page, log = mesh.folder / "a page", mesh.folder / "requests"
    agent.apply(pod("web", containers=[container(
        f"exec {sys.executable} -m http.server -b 127.0.0.1 -d {mesh.folder} {port} 2> {log}",
        ports=[{"name": "http", "containerPort": port}],
        startupProbe={"tcpSocket": {"port": port}, "periodSeconds": 1, "failureThreshold": 60},
        readinessProbe={"httpGet": {"path": "/a page", "port": "http"}, "periodSeconds": 1,
                        "timeoutSeconds": 20, "failureThreshold": 1},
        lifecycle={"postStart": {"sleep": {"seconds": 0}},
                   "preStop": {"httpGet": {"path": "/?bye", "port": port}}})]))
    assert agent.pod("web")["spec"]["containers"][0]["startupProbe"] == {
        "tcpSocket": {"port": port}, "initialDelaySeconds": 0, "timeoutSeconds": 1, "periodSeconds": 1,
        "successThreshold": 1, "failureThreshold": 60}
    until(lambda: "HTTP status 404" in str(agent.pod("web")["status"].get("warnings")), "a failed probe")
    assert readiness(agent, "web") == ["False", "False"]
    assert "0/1" in agent.cli("get", "pod", "web").stdout

    page.touch()
    until(lambda: readiness(agent, "web") == ["True", "True"], "the pod to be ready")
    assert "1/1" in agent.cli("get", "pod", "web").stdout
    version, probes = agent.pod("web")["metadata"]["resourceVersion"], log.read_text().count("GET")
    until(lambda: log.read_text().count("GET") >= probes + 2, "more probes")
    assert agent.pod("web")["metadata"]["resourceVersion"] == version

    agent.cli("delete", "pod", "web")
    until(lambda: "GET /?bye" in log.read_text(), "the preStop hook")


def test_a_server_that_answers_and_does_not_hang_up_is_ready(mesh):
    agent = mesh.lone()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        probe = {"httpGet": {"port": listener.getsockname()[1]}, "timeoutSeconds": 2, "periodSeconds": 600}
        agent.apply(pod("p", containers=[container("exec sleep 600", readinessProbe=probe)]))
        with listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            until(lambda: readiness(agent, "p") == ["True", "True"], "the pod to be ready")


def test_a_container_that_a_probe_stops_has_failed_however_it_exits(mesh):
    agent = mesh.lone()
    probe = {"exec": {"command": ["test", "!", "-e", str(mesh.folder / "sick")]}, "periodSeconds": 1,
             "failureThreshold": 1}
    script = f"trap 'exit 0' TERM; touch {mesh.folder}/sick; {wait_for_file(mesh.folder / 'never')}"
    agent.apply(pod("p", containers=[container(script, livenessProbe=probe)]))
    [status] = agent.wait_task("p", "Failed")["status"]["containerStatuses"]
    assert status["state"]["terminated"]["exitCode"] == 143


def test_probes_and_hooks_share_their_containers_mounts_and_variables(mesh):
    need_namespaces("--mount")
    agent = mesh.lone()
    inside = mesh.folder / "inside"
    inside.mkdir()
    agent.apply(pod("p", volumes=[{"name": "v", "emptyDir": {}}], containers=[container(
        f"{wait_for_file(inside / 'up')}; echo seen; exec sleep 600",
        env=[{"name": "FLAG", "value": f"{inside}/up"}],
        volumeMounts=[{"name": "v", "mountPath": str(inside)}],
        lifecycle={"postStart": {"exec": {"command": ["sh", "-c", "touch $FLAG"]}}},
        readinessProbe={"exec": {"command": ["test", "-e", "$(FLAG)"]}, "periodSeconds": 1})]))
    until(lambda: readiness(agent, "p") == ["True", "True"], "the pod to be ready")
    until(lambda: agent.cli("logs", "p").stdout == "seen\n", "the container to see the hook's file")
    assert list(inside.iterdir()) == []


def test_a_probe_or_hook_that_cannot_work_is_refused_by_name(mesh):
    agent = mesh.lone()
    true = {"exec": {"command": ["true"]}}
    for fields, cause in [
        ({"livenessProbe": {"grpc": {"port": 1}}}, "livenessProbe.grpc is not supported"),
        ({"livenessProbe": {"periodSeconds": 1}}, "exactly one of"),
        ({"livenessProbe": {**true, "successThreshold": 2}}, "successThreshold"),
        ({"startupProbe": {**true, "periodSeconds": -1}}, "periodSeconds"),
        ({"readinessProbe": {"tcpSocket": {"port": "web"}}}, "tcpSocket.port"),
        ({"readinessProbe": {"tcpSocket": {"port": 1, "host": "db.invalid"}}}, "IP address"),
        ({"readinessProbe": {"httpGet": {"port": 1, "scheme": "HTTPS"}}}, "HTTPS is not supported"),
        ({"readinessProbe": {"httpGet": {"port": 1, "httpHeaders": [{"name": "A", "value": "b\r\nC: d"}]}}},
         "control character"),
        ({"lifecycle": {"preStop": {"sleep": {"seconds": 31}}}}, "terminationGracePeriodSeconds, 30"),
    ]:
        assert cause in agent.apply(pod("p", containers=[container("true", **fields)]), status=1).stderr
    init = [container("true", name="setup", livenessProbe=true)]
    assert "restartPolicy: Always" in agent.apply(pod("p", initContainers=init), status=1).stderr


def test_logs_show_the_latest_run_or_the_one_before(mesh):
    agent = mesh.lone()
    agent.apply(pod("p", "echo >> runs; n=$(wc -l < runs); echo run $n; echo end $n; [ $n = 3 ]",
                    restartPolicy="OnFailure"), pod("once", "echo only"))
    agent.wait_task("p", "Succeeded")
    agent.stop()
    agent.start().wait_ready()
    assert agent.cli("logs", "p").stdout == "run 3\nend 3\n"
    assert agent.cli("logs", "p", "--previous").stdout == "run 2\nend 2\n"
    assert agent.cli("logs", "p", "-p", "-c", "main", "--tail", 1).stdout == "end 2\n"
    assert "no previous run" in agent.cli("logs", "once", "-p", status=1).stderr


def test_a_run_does_not_inherit_the_last_ones_nonblocking_output(mesh):
    agent = mesh.lone()
    script = ("import os; print(os.get_blocking(1), os.get_blocking(2)); again = os.path.exists('ran'); "
              "open('ran', 'w'); os.set_blocking(1, False); os.set_blocking(2, False); exit(not again)")
    agent.apply(pod("p", [sys.executable, "-c", script], restartPolicy="OnFailure"))
    agent.wait_task("p", "Succeeded")
    assert agent.cli("logs", "p").stdout == "True True\n"


def test_the_tail_of_a_pod_that_writes_faster_than_it_is_read_has_its_lines(mesh):
    agent = mesh.lone()
    agent.apply(pod("p", "exec timeout 60 yes"))
    agent.wait_pid("p")
    until(lambda: agent.cli("logs", "p").stdout, "some output")
    for _ in range(5):
        assert agent.cli("logs", "p", "--tail", 3).stdout.split() == ["y"] * 3


def test_the_cap_takes_the_output_of_ended_pods_first_and_then_of_running_ones(mesh):
    agent = mesh.lone("--output-cap", "2Mi")
    more = mesh.folder / "more"
    agent.apply(pod("old", "yes | head -c 1500000"))
    agent.wait_task("old", "Succeeded")
    assert len(agent.cli("logs", "old").stdout) == 1500000
    agent.apply(pod("new", f"yes | head -c 1500000; {wait_for_file(more)}; yes | head -c 5000000; "
                           f"touch {mesh.folder}/done; exec sleep 600"))
    until(lambda: "dropped" in agent.cli("logs", "old").stdout[:100], "the older output to go")
    until(lambda: len(agent.cli("logs", "new").stdout) == 1500000, "the newer output to be whole")
    more.touch()
    until((mesh.folder / "done").exists, "the pod to write")
    until(lambda: int(subprocess.run(["du", "-sk", agent.data / "pods"], capture_output=True)
                      .stdout.split()[0]) < 2500, "the output to fit")


def test_output_that_a_full_disk_refuses_leaves_a_notice(mesh):
    need_namespaces("--mount")
    agent = mesh.agent()
    pods, again = agent.data / "pods", mesh.folder / "again"
    pods.mkdir(parents=True)
    agent.under("unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size=1m pods {pods} && exec "$@"', "sh")
    agent.start().wait_ready()
    agent.apply(pod("p", "echo first; cat /dev/zero > filler 2> /dev/null; "
                         "dd if=/dev/zero bs=9000 count=1 status=none; "
                         f"{wait_for_file(again)}; rm filler; echo last"))
    agent.wait_pid("p")
    notice = "\npicket: some output was lost: the node's disk refused it\n"
    until(lambda: agent.cli("logs", "p").stdout.endswith(notice), "a notice while the disk is full")
    again.touch()
    agent.wait_task("p", "Succeeded")
    assert agent.cli("logs", "p").stdout == f"first\n{notice}last\n"
