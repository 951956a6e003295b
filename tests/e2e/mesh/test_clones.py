"""Machines that start from a copy of a member's disk, and members whose disk has only moved."""

import shutil
import subprocess
import uuid

import pytest
from disks import scribble_on
from harness import PATIENCE, free_address, pod, process_state, shell_in, until

REFUSED = 3
WORKER = ["--label", "picket/worker-only=true"]


def run_service(mesh, asked, node):
    """A pod that would start again after a reboot. Returns its PID, and a function that counts its starts."""
    starts = mesh.folder / "starts"
    asked.apply(pod("service", f"echo run >> {starts}; exec sleep 600", node=node, restartPolicy="Always"))
    pid = asked.wait_pid("service")
    until(starts.exists, "the pod's first line")
    return pid, lambda: len(starts.read_text().split())


def on_another_boot(mesh, agent):
    namespace, boot = mesh.namespace(), mesh.folder / f"boot-{uuid.uuid4()}"
    boot.write_text(f"{uuid.uuid4()}\n")
    shell_in(namespace, f"mount --bind {boot} /proc/sys/kernel/random/boot_id")
    return agent.under(*namespace)


def copy_of(mesh, original, *flags, name="copy"):
    """Not started yet. The mesh does not clear up after it, since it is not to become ready."""
    copy = mesh.agent("--capacity", "cpu=1", "--listen", free_address(), *flags, name=name)
    copy.told_its_name = False
    subprocess.run(["cp", "-a", original.data, copy.data], check=True, timeout=PATIENCE)
    shutil.rmtree(copy.data / "pods")
    return on_another_boot(mesh, copy)


def expect_refusal(copy, witness, node):
    assert copy.process.wait(PATIENCE) == REFUSED
    assert f"is a copy of the disk of node {node}" in copy.log.read_text()
    warning = f"two machines have copies of node {node}'s disk"
    assert warning in " ".join(witness.cli("status").stdout.split())
    until(lambda: warning in witness.log.read_text(), "the warning in the member's log")


def term_of(agent):
    return [line for line in agent.get("/metrics").splitlines() if line.startswith("picket_mesh_term")]


@pytest.mark.parametrize("role", ["leader", "voter", "worker"])
def test_a_copy_taken_while_pods_ran_starts_none_and_disturbs_nobody(mesh, role):
    agents = mesh.form(3 if role == "voter" else 1)
    leader = mesh.leader()
    if role != "voter":
        agents.append(mesh.agent("--join", leader.cli("token").stdout, *WORKER).start().wait_ready())
    original = leader if role == "leader" else next(each for each in agents if each is not leader)
    pid, starts = run_service(mesh, leader, original.name)
    term = term_of(leader)

    copy = copy_of(mesh, original).start()
    expect_refusal(copy, original, original.name)
    assert (starts(), leader.wait_pid("service"), term_of(leader)) == (1, pid, term)
    assert "NodeNotReady" not in leader.cli("get", "events").stdout

    original.stop()
    assert copy.start().process.wait(PATIENCE) == REFUSED


def test_a_copy_from_before_the_last_start_is_refused_even_while_its_original_is_down(mesh):
    n1, n2 = mesh.form(2, "--node-timeout", "1s")
    n2.stop()
    copy = copy_of(mesh, n2, "--node-timeout", "1s")
    n2.start().wait_ready().stop()
    expect_refusal(copy.start(), n1, "n2")
    n2.start().wait_ready()


def test_a_copy_waits_for_an_original_that_is_restarting(mesh):
    n1, n2 = mesh.form(2)
    pid, starts = run_service(mesh, n1, "n2")
    n2.kill()
    copy = copy_of(mesh, n2).start()
    until(lambda: "last ran on another machine" in copy.log.read_text(), "the copy to wait")
    n2.start().wait_ready()
    expect_refusal(copy, n2, "n2")
    assert (starts(), n1.wait_pid("service")) == (1, pid)


def test_a_damaged_copy_does_not_take_its_originals_place(mesh):
    n1, n2 = mesh.form(2)
    copy = copy_of(mesh, n2)
    scribble_on(copy)
    expect_refusal(copy.start(), n2, "n2")
    assert n2.is_ready()


def test_a_copy_that_started_out_of_reach_is_turned_away_once_it_connects(mesh, network):
    n1, n2 = network.form(2)
    copy = network.agent("--node-timeout", "1s")
    copy.told_its_name = False
    subprocess.run(["cp", "-a", n2.data, copy.data], check=True, timeout=PATIENCE)
    network.plug(copy, "down")
    copy.start()
    until(lambda: "serves node n2" in copy.log.read_text(), "the copy to give up waiting")
    network.plug(copy, "up")
    expect_refusal(copy, n2, "n2")
    assert "NodeNotReady" not in n1.cli("get", "events").stdout
    shutil.rmtree(copy.data)


def test_of_two_copies_of_a_machine_that_is_gone_one_becomes_the_node(mesh):
    n1, n2 = mesh.form(2)
    n2.stop()
    copies = [copy_of(mesh, n2, "--node-timeout", "2s", name=name) for name in ("a", "b")]
    shutil.rmtree(n2.data)
    for each in copies:
        each.start()
    [loser] = until(lambda: [each for each in copies if not each.is_up()], "one copy to give up")
    expect_refusal(loser, n1, "n2")
    assert "serves node" not in loser.log.read_text()
    next(each for each in copies if each is not loser).wait_ready()


@pytest.mark.parametrize("moves", ["n1", "n2"], ids=["the_only_voter", "a_standby"])
def test_a_disk_in_a_replacement_board_carries_on_by_itself(mesh, moves):
    agents = mesh.form(2, "--node-timeout", "2s")
    [old] = [each for each in agents if each.name == moves]
    old.kill()
    new = copy_of(mesh, old, "--node-timeout", "2s")
    shutil.rmtree(old.data)
    new.start().wait_ready()
    assert new.cli("run", "--node", moves, "--", "printenv", "PICKET_NODE").stdout == f"{moves}\n"

    new.stop()
    on_another_boot(mesh, new).start().wait_ready()
    assert new.log.read_text().count("last ran on another machine") == 1


def test_an_original_that_returns_after_its_copy_took_over_stops_its_pods_and_keeps_their_output(mesh):
    n1, n2 = mesh.form(2)
    n1.apply(pod("p", "echo kept; exec sleep 600", node="n2"))
    pid = n1.wait_pid("p")
    until(lambda: n1.cli("logs", "p").stdout, "its output")
    n2.kill()
    # On one machine the copy would share its original's cgroups, and so end the pod itself.
    hidden = mesh.namespace()
    shell_in(hidden, "mount -t tmpfs -o ro none /sys/fs/cgroup")
    copy = copy_of(mesh, n2, "--node-timeout", "1s").under(*hidden).start().wait_ready()
    assert process_state(pid) == "S"
    expect_refusal(n2.start(), copy, "n2")
    assert process_state(pid) is None
    assert any(b"kept" in path.read_bytes() for path in n2.data.glob("pods/*/output-0.*"))
    shutil.rmtree(n2.data)


def test_a_disk_that_was_rolled_back_rejoins_under_a_new_key(mesh):
    n1, n2 = mesh.form(2)
    n2.stop()
    old = (n2.data / "picket.db").read_bytes()
    n2.start().wait_ready().stop()
    (n2.data / "picket.db").write_bytes(old)
    n2.start().wait_ready()
    assert "node n2 has lost its database" in n1.log.read_text()


def test_a_disk_that_boots_from_one_snapshot_every_time_stays_a_member_and_tells_of_lost_output(mesh):
    n1, n2 = mesh.form(2)
    n2.stop()
    snapshot = mesh.folder / "snapshot"
    shutil.copytree(n2.data, snapshot)
    n2.start().wait_ready()
    n1.cli("run", "--name", "j", "--node", "n2", "--", "echo", "precious")
    for _ in range(3):
        n2.stop()
        for each in n2.data.iterdir():
            shutil.rmtree(each) if each.is_dir() else each.unlink()
        subprocess.run(["cp", "-a", f"{snapshot}/.", n2.data], check=True, timeout=PATIENCE)
        n2.start().wait_ready()
        until(lambda: n1.room("n2")["ready"], "the leader to hear of it")
        assert "output may be missing" in n1.cli("logs", "job/j", status=1).stderr


def test_an_original_that_returns_while_its_replacement_is_down_is_refused(mesh):
    n1, n2 = mesh.form(2)
    n2.stop()
    copy = copy_of(mesh, n2, "--node-timeout", "1s").start().wait_ready()
    n1.cli("run", "--name", "j", "--node", "n2", "--", "echo", "precious")
    copy.stop()
    expect_refusal(n2.start(), n1, "n2")
    shutil.rmtree(n2.data)
    copy.start().wait_ready()
    assert "precious" in n1.cli("logs", "job/j").stdout
