"""The names of Services, as the resolvers of glibc, musl and Go find them."""

import os
import shutil
import signal
import socket
import struct
import subprocess
import threading
from pathlib import Path

import pytest

import apps
from harness import children_of, until
from images import needs_images
from kubectl import PROGRAM
from services import get, in_image, inside, service, spec_of, start, web_app, with_image

pytestmark = needs_images
RESOLVE = """#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
int main(int argc, char** argv) {
  struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
  if (getaddrinfo(argv[1], 0, &hints, &found)) return 1;
  for (; found; found = found->ai_next) puts(inet_ntoa(((struct sockaddr_in*)found->ai_addr)->sin_addr));
}"""


@pytest.fixture
def resolvers(mesh):
    """The fields of a pod that has each library's resolver in /tools."""
    if not shutil.which("musl-gcc") or not PROGRAM.exists():
        pytest.skip("this needs musl-tools and kubectl")
    tools = mesh.folder / "tools"
    tools.mkdir()
    for name, compiler in ("glibc", "gcc"), ("musl", "musl-gcc"):
        subprocess.run([compiler, "-static", "-xc", "-", "-o", tools / name], input=RESOLVE, text=True,
                       check=True,
                       stderr=subprocess.DEVNULL)
    paths = {"tools": tools, "kubectl": PROGRAM, "lib": "/lib", "lib64": "/lib64"}
    return {"volumes": [{"name": name, "hostPath": {"path": str(path)}} for name, path in paths.items()],
            "main": {"volumeMounts": [{"name": name, "mountPath": f"/{name}", "readOnly": True}
                                      for name in paths]}}


@pytest.fixture
def stub(mesh):
    """A lone agent whose node asks 127.0.0.53, as under systemd-resolved. That knows only example.test."""
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("127.0.0.53", 53))

    def serve():
        while (request := server.recvfrom(512))[0]:
            query, client = request
            question = query[12:query.index(0, 12) + 5]
            known = question[:-4] == b"\7example\4test\0"
            record = b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 60, 4) + socket.inet_aton("192.0.2.99")
            answers = record if known and question[-4:-2] == b"\0\1" else b""
            head = struct.pack("!HHHHH", 0x8180 if known else 0x8183, 1, bool(answers), 0, 0)
            server.sendto(query[:2] + head + question + answers, client)

    thread = threading.Thread(target=serve)
    thread.start()
    (mesh.folder / "resolv.conf").write_text("nameserver 127.0.0.53\nsearch site.test\n")
    (mesh.folder / "resolv.conf").chmod(0o644)
    enter = mesh.namespace()
    subprocess.run([*enter, "mount", "--bind", mesh.folder / "resolv.conf", "/etc/resolv.conf"], check=True)
    yield with_image([mesh.agent("--capacity", "cpu=4").under(*enter).start().wait_ready()])[0]
    server.sendto(b"", server.getsockname())
    thread.join()
    server.close()


def resolve(agent, name, client="client"):
    """What both C libraries find."""
    glibc, musl = (sorted(inside(agent, client, f"/tools/{library} {name}").split())
                   for library in ("glibc", "musl"))
    assert glibc == musl
    return glibc


def test_each_library_finds_a_service_made_after_its_pod_started_and_names_outside(stub, resolvers):
    start(stub, in_image("client", **resolvers), in_image("plain", dnsPolicy="Default", **resolvers))
    assert resolve(stub, "web") == []
    stub.apply(service(), web_app(),
               service("out", type="ExternalName", externalName="example.test.", selector=None),
               service("in", type="ExternalName", externalName="web.default.svc.cluster.local",
                       selector=None))
    [server] = apps.wait_ready(stub, "web", 1)
    for name in "web", "web.default", "web.default.svc", "WEB.default.svc.cluster.local", "in":
        assert resolve(stub, name) == [spec_of(stub)["clusterIP"]]
        go = f"GODEBUG=netdns=go /kubectl --server http://{name} get --raw / 2>&1"
        assert inside(stub, "client", go) == server["metadata"]["name"]
    assert resolve(stub, "example.test") == resolve(stub, "out") == ["192.0.2.99"]
    assert resolve(stub, "web.other") == resolve(stub, "nowhere.test") == []
    assert inside(stub, "client", "cat /etc/resolv.conf").splitlines() == [
        "search default.svc.cluster.local svc.cluster.local cluster.local site.test",
        "nameserver 169.254.20.10", "options ndots:5"]
    assert [resolve(stub, name, "plain") for name in ("web", "example.test")] == [[], ["192.0.2.99"]]
    stub.cli("delete", "service", "web")
    until(lambda: resolve(stub, "web") == [], "the name to go")


def test_a_headless_service_names_a_stateful_sets_pods(stub, resolvers):
    start(stub, in_image("client", **resolvers))
    stub.apply(service(clusterIP="None"), web_app(kind="StatefulSet", replicas=2, serviceName="web"))
    pods = {each["metadata"]["name"]: each["status"]["podIP"] for each in apps.wait_ready(stub, "web", 2)}
    until(lambda: resolve(stub, "web") == sorted(pods.values()), "both pods' addresses")
    for name, address in pods.items():
        assert resolve(stub, f"{name}.web") == resolve(stub,
                                                       f"{name}.web.default.svc.cluster.local") == [address]
        assert inside(stub, "client", get(f"{name}.web")) == name
    records = inside(stub, "client", "nslookup -type=srv _http._tcp.web.default.svc.cluster.local")
    assert "80 web-1.web.default.svc.cluster.local" in records


def test_an_answer_too_large_for_udp_comes_whole_over_tcp(stub, resolvers):
    start(stub, in_image("client", **resolvers))
    stub.apply(service(clusterIP="None"), web_app(replicas=40))
    addresses = {each["status"]["podIP"] for each in apps.wait_ready(stub, "web", 40)}
    until(lambda: set(inside(stub, "client", "/tools/glibc web").split()) == addresses, "all addresses")


def test_the_name_server_is_unprivileged_survives_garbage_and_is_replaced_if_killed(stub, resolvers):
    stub.apply(service())
    start(stub, in_image("client", **resolvers))
    [pid] = [each for each in children_of(stub.spawner()) if Path(f"/proc/{each}/comm").read_text()
             == "picket-dns\n"]
    assert "Uid:\t65534" in Path(f"/proc/{pid}/status").read_text()
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        head = struct.pack("!6H", 1, 0x100, 1, 0, 0, 0)
        for message in b"", head, head + b"\xc0\x0c\0\1\0\1", head + b"\x3f" * 600, head + b"\0":
            client.sendto(message, ("169.254.20.10", 53))
    assert resolve(stub, "web") == [spec_of(stub)["clusterIP"]] and pid in children_of(stub.spawner())
    os.kill(pid, signal.SIGKILL)
    until(lambda: inside(stub, "client", "/tools/glibc web"), "another name server")
