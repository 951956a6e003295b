import signal
import socket
import ssl
import subprocess
from pathlib import Path

from harness import JOBS, PATIENCE, UnixConnection, free_address, job, pod, read_each, until


def roles(agent):
    return {node["name"]: node["role"] for node in agent.status()["nodes"]}


def test_three_vote_two_stand_by_and_the_rest_only_work(mesh):
    agents = mesh.form(6)
    expected = ["standby"] * 2 + ["voter"] * 3 + ["worker"]
    until(lambda: sorted(roles(agents[0]).values()) == expected, "the roles to settle")
    worker = next(agent for agent in agents if roles(agents[0])[agent.name] == "worker")

    nodes = worker.cli("run", "--replicas", 6, "--", "printenv", "PICKET_NODE").stdout
    assert sorted(nodes.split()) == [agent.name for agent in agents]

    old = mesh.leader()
    old.kill()
    assert mesh.leader() is not old
    assert worker.cli("run", "--node", worker.name, "--", "echo", "still here").stdout == "still here\n"


def test_two_nodes_have_one_voter(mesh):
    n1, n2 = mesh.form(2)
    until(lambda: roles(n2) == {"n1": "voter", "n2": "standby"}, "the second node to stand by")
    n2.kill()
    n1.apply(pod("alone", node="n1"))
    n1.wait_task("alone", "Running")


def test_a_node_with_no_port_joins_as_a_worker_and_its_output_is_read_anywhere(mesh):
    n1, n2 = mesh.form(2)
    hidden = mesh.agent("--capacity", "cpu=1", "--join", n2.cli("token").stdout.strip()).start().wait_ready()
    assert roles(hidden)["n3"] == "worker"
    assert n2.cli("run", "--node", "n3", "--", "printenv", "PICKET_NODE").stdout == "n3\n"


def test_a_silent_node_takes_no_work_and_its_pods_come_back_with_it(mesh):
    agents = mesh.form(3, "--node-timeout", "2s")
    leader = mesh.leader()
    away = next(agent for agent in agents if agent is not leader)
    leader.apply(pod("far", node=away.name))
    pid = leader.wait_pid("far")
    away.kill()
    leader.wait_task("far", "Unknown")
    assert not leader.room(away.name)["ready"]
    leader.apply(job("trio", "true", replicas=3))
    assert leader.pods("trio") == []

    away.start()
    assert leader.wait_pid("far") == pid
    leader.wait_job("trio", "Completed")


def test_a_node_whose_agent_has_stopped_takes_no_work(mesh):
    agents = mesh.form(3, "--node-timeout", "10m")
    leader = mesh.leader()
    stopped, other = (agent for agent in agents if agent is not leader)
    leader.apply(pod("far", node=stopped.name))
    leader.wait_task("far", "Running")
    stopped.stop()
    until(lambda: not leader.room(stopped.name)["ready"], "the node not to be ready")
    nodes = leader.cli("run", "--replicas", 2, "--", "printenv", "PICKET_NODE").stdout
    assert sorted(nodes.split()) == sorted([leader.name, other.name])
    assert leader.pod("far")["status"]["taskStatus"] == "Running"


def test_a_leader_that_was_suspended_does_not_answer_from_the_past(mesh):
    agents = mesh.form(3)
    old = mesh.leader()
    other = next(agent for agent in agents if agent is not old)
    connection = UnixConnection(old.socket)
    connection.request("GET", "/status")
    connection.getresponse().read()
    old.process.send_signal(signal.SIGSTOP)
    try:
        connection.request("GET", f"{JOBS}/new")
        until(lambda: other.status()["leader"] not in (old.name, ""), "another leader")
        other.apply(job("new", "true"))
    finally:
        old.process.send_signal(signal.SIGCONT)
    answer = connection.getresponse()
    assert answer.status == 200 or "stale" in answer.getheader("Warning", "")
    connection.close()


def test_without_a_leader_output_is_read_and_nothing_is_called_deleted(mesh):
    survivor, *others = mesh.form(3)
    survivor.cli("run", "--name", "once", "--node", "n1", "--", "echo", "kept")
    for agent in others:
        agent.kill()
    until(lambda: survivor.status()["stale"], "the mesh to have no leader")
    assert "kept" in survivor.cli("logs", "job/once").stdout
    assert "timed out" in survivor.cli("wait", "job/other", "--for=delete", "--timeout=1ms", status=1).stderr


def test_a_first_start_that_cannot_listen_settles_nothing(mesh):
    [n1] = mesh.form(1)
    token = n1.cli("token").stdout.strip()
    n2 = mesh.agent("--listen", token.partition("@")[2])
    done = subprocess.run(n2.command(), capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 1 and "in use" in done.stderr
    n2.flags = ["--join", token]
    n2.start().wait_ready()
    assert sorted(roles(n1)) == ["n1", "n2"]


def join_refusal(mesh, token, name="late"):
    command = mesh.agent("--join", token, name=name).command()
    command[command.index("--data-dir") + 1] = mesh.folder / "refused"
    command[command.index("--socket") + 1] = mesh.folder / "refused.sock"
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    mesh.agents.pop()
    assert done.returncode == 1
    return done.stderr


def test_only_a_true_token_and_a_free_name_get_in(mesh):
    [n1] = mesh.form(1)
    token = n1.cli("token").stdout.strip()
    version, cluster, secret = token.partition("@")[0].split(".")

    assert "token is not valid" in join_refusal(mesh, token.replace(secret, "0" * 32))
    assert "not a member of the mesh" in join_refusal(mesh, token.replace(cluster, "0" * 64))
    assert 'already has a node named "n1"' in join_refusal(mesh, token, name="n1")
    assert roles(n1) == {"n1": "voter"}


def test_a_joiner_waits_for_a_mesh_that_is_down(mesh):
    [n1] = mesh.form(1)
    token = n1.cli("token").stdout.strip()
    n1.stop()
    n2 = mesh.agent("--listen", free_address(), "--join", token).start()
    until(lambda: "still trying" in n2.log.read_text(), "the joiner to say that it waits")
    n1.start()
    n2.wait_ready()


def test_the_port_speaks_tls_1_3_and_wants_a_peers_key(mesh):
    [n1] = mesh.form(1)
    host, port = n1.cli("token").stdout.strip().partition("@")[2].split(":")
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.check_hostname = False
    client.verify_mode = ssl.CERT_NONE
    client.set_alpn_protocols(["picket"])
    with client.wrap_socket(socket.create_connection((host, int(port)), PATIENCE)) as keyless:
        assert keyless.version() == "TLSv1.3"
        try:
            answer = keyless.recv(1)
        except (ssl.SSLError, ConnectionResetError):
            answer = b""
    assert answer == b""
    assert n1.is_ready()


def test_without_listen_there_is_no_port_and_no_token(mesh):
    agent = mesh.lone()
    own = {link.name for link in read_each(Path(f"/proc/{agent.process.pid}/fd").iterdir(), Path.readlink)}
    tables = [table.read_text() for table in Path("/proc/net").glob("tcp*")]
    tcp = [line.split()[9] for table in tables for line in table.splitlines()]
    assert any(name.startswith("socket:") for name in own)
    assert not own & {f"socket:[{inode}]" for inode in tcp}
    assert "--listen" in agent.cli("token", status=1).stderr
