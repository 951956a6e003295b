"""The API as other users see it: by their uid on the socket, or by a credential over TLS."""

import base64
import contextlib
import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess

import pytest

from harness import PATIENCE, PICKET, UnixConnection

ADA, BOB, EVE = 61001, 61002, 61003
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


def namespace(name, *uids, **grants):
    annotations = {"picket/" + key.replace("_", "-"): value for key, value in grants.items()}
    annotations["picket/uids"] = ",".join(map(str, uids))
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "annotations": annotations}}


def endpoint(agent):
    host, port = agent.flags[agent.flags.index("--listen") + 1].split(":")
    return host, int(port)


class Caller:
    def send(self, connection, method, path, body=None):
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        connection.request(method, path, body and json.dumps(body), {"Content-Type": media, **self.headers})
        return connection.getresponse()

    def request(self, method, path, body=None):
        with contextlib.closing(self.connect()) as connection:
            response = self.send(connection, method, path, body)
            return response.status, response.read().decode(errors="replace")

    def status(self, method, path, body=None):
        return self.request(method, path, body)[0]


class User(Caller):
    headers = {}

    def __init__(self, agent, uid):
        self.agent, self.uid = agent, uid

    def connect(self):
        connection = UnixConnection(self.agent.socket)
        os.setegid(self.uid)
        os.seteuid(self.uid)
        try:
            connection.connect()
        finally:
            os.seteuid(0)
            os.setegid(0)
        return connection

    def cli(self, *words, status=0, **options):
        program = self.agent.socket.parent / "picket"  # The build may be closed to other users.
        if not program.exists():
            shutil.copy(PICKET, program)
        done = subprocess.run([program, "--socket", self.agent.socket, *map(str, words)], user=self.uid,
                              group=self.uid, extra_groups=[], cwd="/", capture_output=True, text=True,
                              timeout=2 * PATIENCE, **options)
        assert done.returncode == status, f"{words} exited {done.returncode}: {done.stdout}{done.stderr}"
        return done


class Bearer(Caller):
    """Checks the agent's certificate as kubectl does."""

    def __init__(self, agent, query="role=admin", issuer=None):
        status, issued = (issuer or agent).request("POST", "/credentials?" + query)
        assert status == 201, issued
        self.id = issued["id"]
        self.address = endpoint(agent)
        self.headers = {"Authorization": "Bearer " + issued["token"]}
        authority = base64.b64decode(issued["certificateAuthorityData"]).decode()
        self.context = ssl.create_default_context(cadata=authority)
        self.context.verify_flags |= ssl.VERIFY_X509_STRICT  # The default since Python 3.13.

    def showing(self, token):
        self.headers = {"Authorization": "Bearer " + token} if token else {}
        return self

    def connect(self):
        connection = http.client.HTTPConnection("picket")
        plain = socket.create_connection(self.address, PATIENCE)
        connection.sock = self.context.wrap_socket(plain, server_hostname="picket")
        return connection
