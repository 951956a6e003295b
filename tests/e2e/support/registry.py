"""Debian's docker-registry on loopback, which asks for a password."""

import base64
import contextlib
import hashlib
import http.server
import json
import os
import socket
import socketserver
import subprocess
import threading
from pathlib import Path

import pytest

from harness import PATIENCE, free_address, until
from images import output_of

PROGRAM = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "picket/docker-registry"
USER, PASSWORD = "ada", "open-sesame"
BCRYPT = "$2b$04$HoGuErFwZ.BBjktdHoldee2HbVGlGIxsf7MycRcCYInFGOXkZwBOm"  # Of the password.


def pair(address):
    host, port = address.split(":")
    return host, int(port)


class Registry:
    def __init__(self, mesh):
        if not PROGRAM.exists():
            pytest.skip("docker-registry is missing: ./dev test unpacks it")
        self.address = free_address()
        folder = mesh.folder / "registry"
        folder.mkdir()
        (folder / "users").write_text(f"{USER}:{BCRYPT}\n")
        (folder / "config.yml").write_text(json.dumps({
            "version": "0.1", "http": {"addr": self.address},
            "storage": {"filesystem": {"rootdirectory": str(folder)}},
            "auth": {"htpasswd": {"realm": "test", "path": str(folder / "users")}}}))
        self.process = mesh.spawn([PROGRAM, "serve", folder / "config.yml"], stdout=subprocess.DEVNULL,
                                  stderr=subprocess.DEVNULL)
        until(self.listens, "the registry to listen")

    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(pair(self.address)) == 0

    def push(self, image, name):
        output_of("skopeo", "copy", "--quiet", "--dest-tls-verify=false", f"--dest-creds={USER}:{PASSWORD}",
                  f"oci:{image.layout}", f"docker://{self.address}/{name}")
        return f"{self.address}/{name}"

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)


def flags_for(address):
    return "--registries", address, "--insecure-registries", address


def pull_secret(address, namespace="default", password=PASSWORD):
    login = json.dumps({"auths": {address: {"username": USER, "password": password}}})
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login", "namespace": namespace},
            "type": "kubernetes.io/dockerconfigjson",
            "data": {".dockerconfigjson": base64.b64encode(login.encode()).decode()}}


@contextlib.contextmanager
def counting(image):
    """A registry that wants a token, as Docker Hub does. It serves its `image` under any name, lists the
    methods of `manifest_requests`, and answers 429 to those in `limited`. It lists the digests of
    `blob_requests`, and answers those only while `flowing` is set."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in {"Content_Length": len(body), **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def do_GET(self):
            layout = server.image.folder / "layout"
            if self.path.startswith("/token?"):
                return self.answer(200, b'{"token": "pass"}')
            if self.headers["Authorization"] != "Bearer pass":
                return self.answer(401, WWW_Authenticate=f'Bearer realm="http://{address}/token",service="a"')
            wanted = self.path.rsplit("/", 1)[1].removeprefix("sha256:")
            if "/blobs/" in self.path:
                server.blob_requests.append(wanted)
                server.flowing.wait(4 * PATIENCE)
                return self.answer(200, (layout / "blobs/sha256" / wanted).read_bytes())
            server.manifest_requests.append(self.command)
            if self.command in server.limited:
                return self.answer(429)
            [entry] = json.loads((layout / "index.json").read_text())["manifests"]
            body = (layout / "blobs" / entry["digest"].replace(":", "/")).read_bytes()
            self.answer(200, body, Content_Type=entry["mediaType"],
                        Docker_Content_Digest="sha256:" + hashlib.sha256(body).hexdigest())

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    address = free_address()
    with http.server.ThreadingHTTPServer(pair(address), Handler) as server:
        server.address, server.image, server.manifest_requests, server.limited = address, image, [], []
        server.blob_requests, server.flowing = [], threading.Event()
        server.flowing.set()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.flowing.set()
            server.shutdown()


@contextlib.contextmanager
def stalling(registry):
    """A relay to it, which stops halfway through a layer until its `flowing` is set."""

    def pump(source, sink):
        passed = 0
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
                passed += len(data)
                if passed > 200_000 and not relay.flowing.is_set():
                    relay.stalled.set()
                    relay.flowing.wait(4 * PATIENCE)
            sink.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(pair(registry.address)) as far:
                threading.Thread(target=pump, args=(self.request, far), daemon=True).start()
                pump(far, self.request)

    address = free_address()
    with socketserver.ThreadingTCPServer(pair(address), Handler) as relay:
        relay.daemon_threads = True
        relay.address, relay.stalled, relay.flowing = address, threading.Event(), threading.Event()
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.flowing.set()
            relay.shutdown()
