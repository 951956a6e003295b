import json
import os
import shutil

import pytest
from harness import container, job, until, wait_for_file
from members import finish, outputs
from network import Network

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="a pod's own /etc/hosts needs root")


def task(name, command, replicas=1, **spec):
    template = {"spec": {"restartPolicy": "Never", "containers": [container(command, 1)], **spec}}
    return {"name": name, "replicas": replicas, "template": template}


def job_of(name, plugins, *tasks, **spec):
    return job(name, "true", plugins=plugins, tasks=list(tasks), **spec)


def test_names_follow_members_that_come_later_or_move(mesh):
    network = Network(mesh)
    n1, n2, n3 = network.form(3)
    seen = mesh.folder / "seen"
    look = f"cd {mesh.folder}; for i in `seq 3000`; do getent hosts j-far-0.j >x; mv x seen; sleep 0.1; done"

    def resolves_to(agent):
        expected = [network.hosts[agent.name].address] if agent else []
        until(lambda: seen.exists() and seen.read_text().split()[:1] == expected, f"{expected} to show")

    for name in "n2", "n3":
        n1.cli("cordon", name)
    n1.apply(job_of("j", {"svc": []}, task("near", look), task("far", "exec sleep 600"), minAvailable=1))
    resolves_to(None)
    n1.cli("uncordon", "n2")
    resolves_to(n2)

    n1.stop()
    n1.start().wait_ready()
    n1.cli("cordon", "n2")
    n1.cli("uncordon", "n3")
    n1.cli("delete", "pod", "j-far-0")
    resolves_to(n3)


def test_a_member_gets_volcanos_variables_and_files(mesh):
    agent = mesh.lone()
    show = "echo $(RANK) $VC_TASK_INDEX $VC_WORKER_HOSTS `hostname`; cat /etc/volcano/worker.host"
    agent.apply(job_of("j", {"env": [], "pytorch": []}, task("master", "true"), task("worker", show, 2)))
    finish(agent, "j")
    said = outputs(agent, "j")["j-worker-1"]
    assert said == "2 1 j-worker-0.j,j-worker-1.j j-worker-1\nj-worker-0.j\nj-worker-1.j"
    assert not os.path.exists("/etc/volcano")


def test_why_names_a_fixed_port_that_is_taken(mesh):
    [agent] = Network(mesh).form(1, cpu=4)
    go = mesh.folder / "go"
    for name in "first", "second":
        agent.apply(job_of(name, {"pytorch": ["--port=23456"]}, task("master", wait_for_file(go))))
    agent.apply(job_of("open", {"pytorch": []}, task("master", "true")))
    finish(agent, "open")
    assert "port 23456/TCP is held by" in agent.cli("why", "second").stdout
    go.touch()
    finish(agent, "second")


@pytest.mark.skipif(not shutil.which("sshd"), reason="this needs openssh-server")
def test_a_session_has_its_pods_variables_by_options_that_openssh_7_2_knows(mesh):
    network = Network(mesh)
    [agent] = network.form(1, cpu=4)
    network.hosts["n1"].shell("mkdir /run/sshd")
    client = ("! grep -Ei '^(Include|SetEnv)' /etc/ssh/ssh_config /etc/ssh/sshd_config && "
              "ssh j-server-0.j printenv PICKET_POD && ssh -F /etc/ssh/ssh_config j-server-0.j echo again")
    agent.apply(job_of("j", {"ssh": []}, task("server", "exec /usr/sbin/sshd -D"), task("client", client)))
    agent.wait_task("j-client-0", "Succeeded")
    assert agent.cli("logs", "j-client-0").stdout == "j-server-0\nagain\n"


@pytest.mark.skipif(not shutil.which("sshd"), reason="this needs openssh-server")
@pytest.mark.parametrize("user", [0, 1])
def test_a_key_opens_only_its_own_job_and_is_shown_nowhere(mesh, user):
    network = Network(mesh)
    [agent] = network.form(1, cpu=4)
    network.hosts["n1"].shell("mkdir /run/sshd")
    agent.apply(job_of("other", {"ssh": []}, task("server", "exec /usr/sbin/sshd -D")))
    port = agent.wait_task("other-server-0", "Running")["spec"]["containers"][0]["ports"][0]["containerPort"]
    go = mesh.folder / "go"
    as_user = {"securityContext": {"runAsUser": user}}
    # The account of user 1 has no shell, so only the login itself is tried.
    login = "ssh -v {} true 2>&1 | grep -Eo '^Authenticated|Permission denied .publickey'"
    client = f"{login.format('j-server-0.j')}; {login.format(f'-p {port} 127.0.0.1')}; {wait_for_file(go)}"
    agent.apply(job_of("j", {"ssh": []}, task("server", "exec /usr/sbin/sshd -D", **as_user),
                       task("client", client, **as_user)))
    pid = agent.wait_pid("j-client-0")
    until(lambda: agent.cli("logs", "j-client-0").stdout.count("\n") == 2, "both logins to be tried")
    assert agent.cli("logs", "j-client-0").stdout == "Authenticated\nPermission denied (publickey\n"

    with open(f"/proc/{pid}/root/root/.ssh/id_rsa") as key:
        secret = key.read().splitlines()[3]
    shown = json.dumps([agent.job("j"), agent.pods(), agent.get("/api/v1/secrets")]) + agent.log.read_text()
    assert secret not in shown
