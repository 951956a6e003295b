"""Forwarding a port with picket and with kubectl, from an agent that does not run the pod."""

import hashlib
import os
import re
import socket
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

import apps
from harness import PATIENCE, read_line, until
from images import needs_images
from services import in_image, service, start, web_app, with_image

pytestmark = needs_images
PRIVATE = ("mkdir /tmp/www; echo private >/tmp/www/index.html; head -c 8000000 /dev/zero >/tmp/www/large; "
           "httpd -p 127.0.0.1:80 -h /tmp/www; trap exit TERM; nc -ll -p 81 -e md5sum & wait")
LISTENING = {"readinessProbe": {"tcpSocket": {"port": 81}, "periodSeconds": 1}}


@pytest.fixture(params=["picket", "kubectl", "kubectl-spdy"])
def forward(request, mesh, kubectl):
    def begin(agent, *words):
        """Returns the process and its local ports."""
        command, env = agent.cli_command("port-forward", *words), None
        if request.param != "picket":
            client = kubectl(agent)
            command = client.command("port-forward", "--address", "127.0.0.1", *words)
            env = {**client.env, "KUBECTL_PORT_FORWARD_WEBSOCKETS": str(request.param == "kubectl").lower()}
        process = mesh.spawn(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
        lines = [read_line(process.stdout).decode() for _ in words[1:]]
        return process, [int(re.fullmatch(r"Forwarding from 127.0.0.1:(\d+) -> \d+\n", line)[1])
                         for line in lines]

    return begin


def page(port, path=""):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}", timeout=PATIENCE) as response:
        return response.read()


def test_ports_on_the_pods_localhost_carry_large_and_many_connections_both_ways(mesh, forward):
    n1, n2 = with_image(mesh.form(2))
    start(n1, in_image("a", PRIVATE, "n1", main=LISTENING))
    _, (http, digest) = forward(n2, "a", ":80", ":81")
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(page, [http] * 40)) == {b"private\n"}
    assert page(http, "large") == bytes(8_000_000)
    sent = os.urandom(3_000_000)
    with socket.create_connection(("127.0.0.1", digest), PATIENCE) as connection:
        connection.sendall(sent)
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile().read().split()[0] == hashlib.md5(sent).hexdigest()


def test_a_service_is_forwarded_by_its_port_and_a_closed_port_is_named(mesh, forward):
    n1, n2 = with_image(mesh.form(2))
    n1.apply(web_app(), service(port=8080))
    [server] = apps.wait_ready(n1, "web", 1)
    _, [port] = forward(n2, "service/web", ":8080")
    assert page(port).decode().strip() == server["metadata"]["name"]
    process, [port] = forward(n2, "deployment/web", ":81")
    with pytest.raises(OSError):
        page(port)
    until(lambda: b"port 81 of the pod: Connection refused" in read_line(process.stderr), "the cause")
