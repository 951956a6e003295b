"""Probes, hooks, and the output of containers that restart."""

import contextlib
import http.server
import socket
import ssl
import subprocess
import sys
import threading
from functools import partial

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


# grpc.health.v1's messages are short enough to spell out: field 1 is the service, or the status.
HEALTH_SERVER = """
import concurrent.futures, grpc, os, sys
def check(request, context):
    if request[2:] not in (b"", b"db"):
        context.abort(grpc.StatusCode.NOT_FOUND, "unknown service")
    return bytes([8, 2 if request[2:] == b"db" and not os.path.exists(sys.argv[1]) else 1])
server = grpc.server(concurrent.futures.ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler(
    "grpc.health.v1.Health", {"Check": grpc.unary_unary_rpc_method_handler(check)})])
print(server.add_insecure_port("127.0.0.1:0"), flush=True)
server.start()
server.wait_for_termination()
"""


@contextlib.contextmanager
def web_server(folder, tls=True):
    """Yields its port. /to/URL redirects, and any other path is a file of the folder."""
    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/to/"):
                return super().do_GET()
            self.send_response(302)
            self.send_header("Location", self.path[4:])
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as web:
        if tls:
            subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=other",
                            "-keyout", "key", "-out", "cert"], cwd=folder, check=True, capture_output=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(folder / "cert", folder / "key")
            web.socket = context.wrap_socket(web.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=web.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield web.server_port
        finally:
            web.shutdown()


def start_probed(agent, **actions):
    timing = {"periodSeconds": 1, "timeoutSeconds": 20, "failureThreshold": 1}
    agent.apply(*[pod(name, containers=[container("exec sleep 600", readinessProbe={**action, **timing})])
                  for name, action in actions.items()])


def wait_ready(agent, *names):
    for name in names:
        until(lambda: readiness(agent, name) == ["True", "True"], f"{name} to be ready")


def wait_unready(agent, **causes):
    for name, cause in causes.items():
        until(lambda: cause in str(agent.pod(name)["status"].get("warnings")), f"{name} to fail with {cause}")
        assert readiness(agent, name) == ["False", "False"]


def test_an_https_probe_takes_any_certificate_and_goes_by_the_answer(mesh):
    agent = mesh.lone()
    with web_server(mesh.folder) as secure, web_server(mesh.folder, tls=False) as plain:
        start_probed(agent, direct={"httpGet": {"port": secure, "scheme": "HTTPS", "path": "/page"}},
                     sent={"httpGet": {"port": plain, "path": f"/to/https://127.0.0.1:{secure}/to//page"}},
                     mistaken={"httpGet": {"port": plain, "scheme": "HTTPS"}})
        wait_unready(agent, direct="HTTP status 404", sent="HTTP status 404", mistaken="TLS failed")
        (mesh.folder / "draft").write_text("x" * 9000)
        (mesh.folder / "draft").rename(mesh.folder / "page")
        wait_ready(agent, "direct", "sent")


def test_a_grpc_probe_passes_only_on_serving(mesh):
    agent = mesh.lone()
    server = mesh.spawn([sys.executable, "-c", HEALTH_SERVER, mesh.folder / "up"], stdout=subprocess.PIPE)
    port = int(server.stdout.readline())
    with web_server(mesh.folder, tls=False) as plain:
        start_probed(agent, whole={"grpc": {"port": port}}, db={"grpc": {"port": port, "service": "db"}},
                     other={"grpc": {"port": port, "service": "x" * 20}}, mistaken={"grpc": {"port": plain}})
        wait_unready(agent, db="NOT_SERVING", other="does not know the service", mistaken="gRPC")
    (mesh.folder / "up").touch()
    wait_ready(agent, "whole", "db")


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
        ({"livenessProbe": {"grpc": {"port": 0}}}, "livenessProbe.grpc.port"),
        ({"livenessProbe": {"periodSeconds": 1}}, "exactly one of"),
        ({"livenessProbe": {**true, "successThreshold": 2}}, "successThreshold"),
        ({"startupProbe": {**true, "periodSeconds": -1}}, "periodSeconds"),
        ({"readinessProbe": {"tcpSocket": {"port": "web"}}}, "tcpSocket.port"),
        ({"readinessProbe": {"tcpSocket": {"port": 1, "host": "db.invalid"}}}, "IP address"),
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


def test_a_server_that_listens_only_on_the_nodes_address_is_probed_there_with_its_own_headers(mesh):
    [agent] = mesh.form(1)
    address = agent.get("/api/v1/nodes/n1")["status"]["addresses"][0]["address"]
    with socket.create_server((address, 0)) as listener:
        listener.settimeout(PATIENCE)
        port = listener.getsockname()[1]
        get = {"port": port, "httpHeaders": [{"name": "Accept", "value": ""}]}
        agent.apply(pod("p", containers=[container(
            "exec sleep 600", lifecycle={"postStart": {"httpGet": get}},
            readinessProbe={"httpGet": get, "timeoutSeconds": 20, "periodSeconds": 600})]))
        for purpose, status in ("lifecycle", 500), ("probe", 200):
            with listener.accept()[0] as connection:
                assert connection.recv(1024).decode().split("\r\n")[1:] == [
                    f"Host: {address}:{port}", f"User-Agent: kube-{purpose}/picket",
                    "Connection: close", "", ""]
                connection.sendall(f"HTTP/1.1 {status} X\r\nContent-Length: 0\r\n\r\n".encode())
        until(lambda: readiness(agent, "p") == ["True", "True"], "the pod to be ready")
