"""Join tokens and callers' credentials, from their issue to their end."""

import contextlib
import http.client
import json
import socket
import subprocess
from pathlib import Path

import pytest

from callers import ADA, Bearer, endpoint, namespace, needs_root
from harness import PATIENCE, pod, until
from test_mesh import join_refusal

PODS = "/api/v1/namespaces/lab/pods"
TENANT = f"role=tenant&namespace=lab&uid={ADA}"


def listed(agent, verb):
    return [line.split() for line in agent.cli(verb, "list").stdout.splitlines()[1:]]


def test_kubectl_takes_a_kubeconfig_until_it_is_revoked(mesh, kubectl):
    [agent] = mesh.form(1)
    agent.apply(namespace("lab"))
    assert json.loads(kubectl(agent)("get", "--raw", "/api/v1/pods").stdout)["kind"] == "PodList"
    as_tenant = kubectl(agent, "-n", "lab", "--uid", ADA, "--ttl", "1h", "--note", "a&b")
    assert json.loads(as_tenant("get", "--raw", PODS).stdout)["kind"] == "PodList"
    assert "Forbidden" in as_tenant("get", "--raw", "/api/v1/pods", status=1).stderr

    admin, tenant = listed(agent, "kubeconfig")
    assert admin[1:] == ["admin", "-", "-", "never"]
    assert tenant[1:5] == ["tenant", "lab", str(ADA), "in"] and tenant[-1] == "a&b"
    assert json.loads(agent.cli("kubeconfig", "list", "-o", "json").stdout)["items"][1]["uid"] == ADA
    agent.cli("kubeconfig", "revoke", tenant[0])
    assert "logged in" in as_tenant("get", "--raw", PODS, status=1).stderr
    agent.cli("kubeconfig", "revoke", tenant[0], status=1)


def test_a_slip_never_issues_an_admins_credential(mesh):
    [agent] = mesh.form(1)
    for words in (["kubeconfig", "-n", "lab"], ["-n", "lab", "kubeconfig"], ["kubeconfig", "--uid", ADA],
                  ["kubeconfig", "-n", ""], ["kubeconfig", "-n", "lab", "--uid", 0], ["kubeconfig", "lab"],
                  ["kubeconfig", "-o", "json"]):
        agent.cli(*words, status=2)
    assert "not found" in agent.cli("kubeconfig", "-n", "lab", "--uid", ADA, status=1).stderr
    for query, body in ("", None), ("?role=admin&uid=7", None), ("?role=admin", {"namespace": "lab"}):
        assert agent.request("POST", "/credentials" + query, body)[0] == 400
    assert listed(agent, "kubeconfig") == []
    assert "--listen" in mesh.lone().cli("kubeconfig", status=1).stderr


@needs_root
def test_a_credential_holds_on_every_node_and_ends_with_its_streams(mesh):
    n1, n2 = mesh.form(2)
    n1.apply(namespace("lab"))
    ada = Bearer(n2, TENANT, issuer=n1)
    assert ada.status("POST", PODS, pod("p", "id -u; exec sleep 600", namespace="lab")) == 201
    n1.wait_task("p", "Running", "lab")
    with contextlib.closing(ada.connect()) as connection:
        stream = ada.send(connection, "GET", PODS + "/p/log?follow=true")
        assert stream.readline() == f"{ADA}\n".encode()
        n1.cli("kubeconfig", "revoke", ada.id)
        assert ada.status("GET", PODS) == 401
        with pytest.raises(http.client.IncompleteRead):
            stream.read()

    ada = Bearer(n2, TENANT)
    n1.stop()
    n1.start().wait_ready()
    n2.wait_ready()
    assert ada.status("GET", PODS) == 200
    n1.cli("delete", "namespace", "lab")
    n1.apply(namespace("lab"))
    assert ada.status("GET", PODS) == 401


def test_without_a_quorum_a_credential_only_reads(mesh):
    n1, *others = mesh.form(3)
    admin = Bearer(n1)
    until(lambda: mesh.leader() and admin.status("GET", "/status") == 200, "the credential to hold")
    n1.apply(namespace("lab"))  # So that n1's own copy has the credential.
    for agent in others:
        agent.kill()
    until(lambda: n1.status()["stale"], "n1 to lose the leader")
    assert admin.status("GET", "/api/v1/nodes") == 200
    assert admin.status("POST", PODS, pod("p", namespace="lab")) == 503
    assert admin.showing("0" * 32).status("GET", "/status") == 401


def test_join_tokens_expire_are_revoked_and_come_from_files(mesh):
    [n1] = mesh.form(1)
    standing = n1.get("/token")["token"]
    lasting = len(listed(n1, "token"))
    brief = n1.cli("token", "--ttl", "1s").stdout.strip()
    until(lambda: len(listed(n1, "token")) == lasting, "the token to expire")
    assert "expired" in join_refusal(mesh, brief)

    issued = n1.cli("token", "create", "--ttl", "1h").stdout
    secret = issued.partition("@")[0].split(".")[2]
    assert Bearer(n1).showing(secret).status("GET", "/status") == 401
    callers = Bearer(n1).headers["Authorization"].split()[1]
    assert "not valid" in join_refusal(mesh, standing.replace(standing.partition("@")[0][-32:], callers))

    file = mesh.folder / "token"
    mesh.agent("--join-file", file)
    done = subprocess.run(mesh.agents.pop().command(), capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 1 and "--join-file" in done.stderr
    file.write_text("\ufeff" + issued.replace("\n", "\r\n"))
    n2 = mesh.agent("--join-file", file).start().wait_ready()
    for row in listed(n1, "token"):
        n1.cli("token", "revoke", row[0])
    file.unlink()
    for agent in n1, n2:
        agent.stop()
        agent.start().wait_ready()
    for token in standing, issued:
        assert "revoked" in join_refusal(mesh, token)
    mesh.agent("--join", n1.cli("token").stdout).start().wait_ready()

    for agent in n1, n2:
        files = [each for each in agent.data.iterdir() if each.is_file()]
        assert files and {each.stat().st_mode & 0o777 for each in files} == {0o600}
        kept = b"".join(each.read_bytes() for each in [*files, agent.log])
        assert secret.encode() not in kept and callers.encode() not in kept


def test_silent_connections_keep_out_neither_callers_nor_joiners(mesh):
    [n1] = mesh.form(1)
    admin = Bearer(n1)
    with contextlib.ExitStack() as held:
        settled = held.enter_context(contextlib.closing(admin.connect()))
        admin.send(settled, "GET", "/readyz").read()
        for _ in range(140):
            held.enter_context(socket.create_connection(endpoint(n1), PATIENCE))
        for _ in range(140):
            held.enter_context(contextlib.closing(admin.connect()))
        assert admin.status("GET", "/status") == 200
        assert admin.send(settled, "GET", "/readyz").status == 200
        mesh.agent("--join", n1.cli("token").stdout).start().wait_ready()


def test_a_former_replica_does_not_go_by_the_copy_that_it_kept(mesh):
    n1, n2 = mesh.form(2)
    revoked = Bearer(n2)
    until(lambda: revoked.id.encode() in b"".join(map(Path.read_bytes, n2.data.glob("picket.db*"))), "a copy")
    n1.cli("label", "node", "n2", "picket/worker-only=true")
    until(lambda: n1.room("n2")["role"] == "worker", "n2 to lose its seat")
    n2.cli("kubeconfig", "revoke", revoked.id)
    n1.stop()
    until(lambda: n2.status()["stale"], "n2 to lose the leader")
    assert revoked.status("GET", "/api/v1/secrets") == 503
    assert "is a worker" in n2.cli("get", "secrets", status=1).stderr
    assert "cannot be reached" in n2.cli("backup", mesh.folder / "backup", status=1).stderr
