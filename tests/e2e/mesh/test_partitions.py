"""Leaders and nodes that are killed or cut off, each in a network namespace of its own."""

import os
import signal
import sqlite3
import subprocess
import time
import uuid
from contextlib import closing

import pytest
from harness import (HOLD, JOBS, PATIENCE, UnixConnection, job, parent_of, pod, process_state, read_line,
                     until, wait_for_file)
from load import FAULTS, Load, mend, strike

MAPS = "/api/v1/namespaces/default/configmaps"
ONE_SECOND = [{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute",
               "tolerationSeconds": 1}]


def with_a_worker(network, *flags, cpu=1):
    """Three voters, and a node that no leader can dial."""
    voters = network.form(3, *flags, cpu=cpu)
    token = voters[0].cli("token").stdout.strip()
    return voters, network.agent("--join", token, *flags, cpu=cpu, listen=None).start().wait_ready()


def config_map(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}


def warnings_of(agent, path):
    connection = UnixConnection(agent.socket)
    connection.request("GET", path)
    warnings = connection.getresponse().getheader("Warning", "")
    connection.close()
    return warnings


def statuses_in_copy(agent):
    with closing(sqlite3.connect(f"file:{agent.data}/picket.db?mode=ro", uri=True)) as database:
        return [status for status, in database.execute("select status from tasks")]


def reboot(network, agent, pids):
    agent.kill()
    doomed = [*map(parent_of, pids), *pids]
    for pid in doomed:
        os.kill(pid, signal.SIGKILL)
    until(lambda: all(process_state(pid) in (None, "Z") for pid in doomed), "the node's processes to die")
    boot_id = network.mesh.folder / f"{agent.name}.boot"
    boot_id.write_text(f"{uuid.uuid4()}\n")
    network.hosts[agent.name].shell(f"mount --bind {boot_id} /proc/sys/kernel/random/boot_id")
    agent.start()
    until(lambda: agent.log.read_text().count("serves node") == 2, "the agent to be back")


def wait_restarts(agent, name, count):
    def restarted():
        [status] = agent.pod(name)["status"].get("containerStatuses") or [None]
        return status and status["restartCount"] == count and status["state"].get("running")

    return until(restarted, f"{name} to have restarted")["pid"]


def movable_job(name, command, **pod_spec):
    manifest = job(name, command)
    manifest["spec"]["tasks"][0]["template"]["spec"].update(tolerations=ONE_SECOND, **pod_spec)
    return manifest


@pytest.mark.parametrize("fault", FAULTS)
def test_a_leader_lost_under_load_loses_nothing_and_runs_nothing_twice(mesh, network, fault):
    voters, worker = with_a_worker(network)
    agents = [*voters, worker]
    old = mesh.leader()
    with Load(mesh.folder, agents, pause=0.1) as load:
        load.wait_accepted(worker, 0, count=3)
        strike(network, old, fault)
        struck_at = time.monotonic()
        for agent in agents:
            if agent is not old:
                load.wait_accepted(agent, struck_at, count=3)
        assert worker.status()["leader"] not in ("", old.name)
    assert [each for each in load.answers
            if each.agent is old and each.asked_at > struck_at and each.status == 201] == []
    mend(network, old)
    load.audit(old.wait_ready())


def test_a_write_on_one_agent_is_read_at_once_on_any_other(mesh, network):
    voters, worker = with_a_worker(network)
    agents = [*voters, worker]
    for writer in agents:
        for reader in agents:
            name = f"{writer.name}-{reader.name}"
            assert writer.request("POST", MAPS, config_map(name))[0] == 201
            assert reader.get(f"{MAPS}/{name}") is not None

    # A leader that does not know yet that it is cut off must not pass off the past as the present.
    old = mesh.leader()
    network.cut(old)
    assert "stale" in warnings_of(old, MAPS)


@pytest.mark.parametrize("role", ["voter", "worker"])
def test_a_node_with_no_link_restarts_its_pods_also_after_a_reboot_and_answers_for_them(mesh, network, role):
    voters, worker = with_a_worker(network)
    leader = mesh.leader()
    away = worker if role == "worker" else next(agent for agent in voters if agent is not leader)
    leader.apply(pod("service", "echo up; exec sleep 600", node=away.name, restartPolicy="Always"),
                 pod("elsewhere", node=leader.name))
    leader.wait_pid("elsewhere")
    first = away.wait_pid("service")
    if role == "voter":
        until(lambda: statuses_in_copy(away) == ["Running"] * 2, "its copy to catch up")
    network.cut(away)
    os.kill(first, signal.SIGKILL)
    reboot(network, away, [wait_restarts(away, "service", 1)])
    pid = wait_restarts(away, "service", 2)

    until(lambda: away.cli("logs", "service").stdout == "up\n", "the service's output")
    listed = away.cli("get", "pods")
    assert "stale" in listed.stderr and "service" in listed.stdout
    assert ("elsewhere" in listed.stdout) == (role == "voter")
    assert ("only its own pods" in listed.stderr) == (role == "worker")
    assert away.status()["stale"] and away.status()["tasks"]["Running"] == (2 if role == "voter" else 1)
    if role == "worker":
        assert away.request("GET", "/api/v1/namespaces/default/pods/elsewhere")[0] == 503

    network.heal()
    away.wait_ready()
    assert wait_restarts(leader, "service", 2) == pid


@pytest.mark.parametrize("code", [0, 1])
def test_the_result_of_a_pod_that_was_replaced_is_ignored(mesh, network, code):
    agents = network.form(3, "--node-timeout", "2s", cpu=2)
    leader = mesh.leader()
    away = next(agent for agent in agents if agent is not leader)
    others = [agent.name for agent in agents if agent is not away]
    for name in others:
        leader.cli("cordon", name)
    script = f"{wait_for_file(mesh.folder / '$PICKET_POD')}; [ $PICKET_NODE != {away.name} ] || exit {code}"
    leader.apply(movable_job("task", script), pod("bare"))
    old, bare = leader.wait_pid("task-w-0"), leader.wait_pid("bare")
    for name in others:
        leader.cli("uncordon", name)

    network.cut(away)
    new = leader.wait_pid("task-w-0-r1")
    assert process_state(old) is not None
    assert leader.pod("bare")["status"]["taskStatus"] == "Unknown"
    (mesh.folder / "task-w-0").touch()
    until(lambda: process_state(old) is None, "the old copy to end")
    network.heal()
    until(lambda: leader.pod("task-w-0") is None, "the old copy's record to go")

    status = leader.job("task")["status"]
    assert status["state"]["phase"] == "Running" and not status.get("succeeded") and not status.get("failed")
    assert (leader.wait_pid("task-w-0-r1"), leader.wait_pid("bare")) == (new, bare)
    (mesh.folder / "task-w-0-r1").touch()
    leader.wait_job("task", "Completed")


def test_a_returning_node_kills_what_was_replaced_before_it_starts_anything(mesh, network):
    leader, away = network.form(2, "--node-timeout", "2s", "--stuck-after", "1s", cpu=2)
    leader.cli("cordon", leader.name)
    stubborn = [HOLD, "traceable", "--", "sh", "-c", "trap '' TERM; echo ready; exec sleep 600"]
    leader.apply(movable_job("task", stubborn, terminationGracePeriodSeconds=600))
    old = leader.wait_pid("task-w-0")
    until(lambda: leader.cli("logs", "task-w-0").stdout, "the pod to ignore SIGTERM")
    tracer = mesh.hold("trace", old)  # It makes the killing last, so that a start could overtake it.
    network.cut(away)
    assert leader.wait_task("task-w-0", "ReleasingFailed")["status"]["teardown"]["cause"] == "NodeUnreachable"

    network.heal()
    leader.wait_task("task-w-0-r1", "Running")
    assert process_state(old) == "Z"
    assert leader.pod("task-w-0")["status"]["teardown"]["cause"] == "Traced"
    tracer.terminate()
    until(lambda: leader.pod("task-w-0") is None, "the old copy to go")
    leader.cli("delete", "pod", "task-w-0-r1", "--force", "--grace-period=0")
    leader.cli("delete", "job", "task", "--force", "--grace-period=0")


def test_of_two_nodes_the_voter_carries_on_alone_and_the_other_only_reads(mesh, network):
    voter, standby = network.form(2)
    voter.apply(pod("steady", node=standby.name))
    pid = standby.wait_pid("steady")
    standby.stop()
    assert voter.request("POST", MAPS, config_map("alone"))[0] == 201
    standby.start().wait_ready()

    voter.stop()
    until(lambda: standby.status()["stale"], "reads to be marked stale")
    assert standby.wait_pid("steady") == pid and process_state(pid) == "S"
    assert "stale" in warnings_of(standby, JOBS)
    status, refusal = standby.request("POST", MAPS, config_map("refused"))
    assert status == 503 and "nothing was changed" in refusal["message"]
    voter.start()
    assert standby.wait_ready().get(f"{MAPS}/refused") is None


@pytest.mark.parametrize("path, body", [(MAPS, config_map("in-doubt")), ("/credentials?role=admin", None)],
                         ids=["object", "credential"])
def test_a_write_that_may_have_reached_the_leader_says_so(mesh, network, path, body):
    standby = network.form(2)[1]
    network.cut(standby, "in")
    status, refusal = standby.request("POST", path, body)
    assert status == 504 and "may or may not take effect" in refusal["message"]


def test_a_drain_does_not_take_a_workers_list_for_an_empty_node(mesh, network):
    [voter] = network.form(1)
    token = voter.cli("token").stdout.strip()
    worker = network.agent("--join", token, listen=None).start().wait_ready()
    voter.apply(pod("busy", wait_for_file(mesh.folder / "done"), node=voter.name))
    voter.wait_task("busy", "Running")
    drain = mesh.spawn(worker.cli_command("drain", voter.name, "--wait-for-jobs"), stdout=subprocess.DEVNULL,
                       stderr=subprocess.PIPE, text=True)
    until(lambda: voter.get(f"/api/v1/nodes/{voter.name}")["spec"].get("unschedulable"), "the cordon")
    worker.status()  # Its answer comes after that of the cordon.
    voter.kill()
    assert "stale" in read_line(drain.stderr)
    voter.start()
    worker.wait_ready()
    assert drain.poll() is None
    (mesh.folder / "done").touch()
    assert drain.wait(PATIENCE) == 0


def test_orders_that_take_longer_than_any_timeout_cross_a_slow_link(mesh, network):
    [leader] = network.form(1)
    token = leader.cli("token").stdout.strip()
    worker = network.agent("--join", token, listen=None).start().wait_ready()
    network.throttle(worker, "800kbit")
    leader.apply({**config_map("big"), "data": {"text": "x" * 800_000}},
                 pod("p", "true", node=worker.name, volumes=[{"name": "v", "configMap": {"name": "big"}}]))
    leader.wait_task("p", "Succeeded")
