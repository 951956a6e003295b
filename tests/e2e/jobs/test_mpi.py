"""Debian's Open MPI and OpenSSH, on nodes whose own sshd has port 22."""

import importlib.util
import os
import re
import shutil

import pytest
from harness import until, wait_for_file
from members import SLOW, example, finish, kill_and_see_all_replaced, nodes_of
from network import Network

INSTALLED = shutil.which("mpiexec") and shutil.which("sshd") and importlib.util.find_spec("mpi4py")
pytestmark = pytest.mark.skipif(os.geteuid() != 0 or not INSTALLED,
                                reason="this needs root, openmpi-bin, openssh-server and python3-mpi4py")


def nodes_with_sshd(mesh, count, cpu):
    network = Network(mesh)
    agents = network.form(count, cpu=cpu)
    for name, host in network.hosts.items():
        key = mesh.folder / f"{name}.key"
        host.shell(f"mkdir /run/sshd; ssh-keygen -q -t ed25519 -N '' -f {key}")
        mesh.spawn([*host.enter, "/usr/sbin/sshd", "-D", "-f", "/dev/null", "-h", key, "-o", "PidFile=none"])
        until(lambda: host.shell("ss -Hltn sport = 22"), f"the sshd of {name} to listen")
    return agents[0]


def assert_one_rank_in_each_worker(agent):
    said = agent.cli("logs", "ring-master-0").stdout
    greetings = re.findall(r"process (\d) of 2 on ([\w-]+)", said)
    assert sorted(greetings) == [("0", "ring-worker-0"), ("1", "ring-worker-1")], said
    assert "time for 1 loops" in said


def test_the_example_runs_across_three_nodes_and_again_when_a_member_is_killed(mesh):
    agent = nodes_with_sshd(mesh, 3, cpu=1)
    agent.cli("apply", "-f", "-", input=example("mpi.yaml"))
    until(lambda: nodes_of(agent, "ring") == ["n1", "n2", "n3"], "a member on each node")
    finish(agent, "ring")
    assert_one_rank_in_each_worker(agent)
    agent.cli("delete", "job", "ring")
    until(lambda: not agent.pods(), "its pods to go")

    ranks, go = mesh.folder / "ranks", mesh.folder / "go"
    ranks.mkdir()
    ring = "/usr/bin/python3 -m mpi4py.bench ringtest"
    held = f"sh -c '{ring} && touch {ranks}/`hostname` && {wait_for_file(go)}'"
    agent.cli("apply", "-f", "-", input=example("mpi.yaml", (ring, held)))
    until(lambda: len(list(ranks.iterdir())) == 2, "both ranks to be at work", SLOW)
    kill_and_see_all_replaced(agent, "ring", "ring-worker-1")
    go.touch()
    finish(agent, "ring", restarts=1)
    assert_one_rank_in_each_worker(agent)


def test_all_members_share_one_node(mesh):
    agent = nodes_with_sshd(mesh, 1, cpu=3)
    agent.cli("apply", "-f", "-", input=example("mpi.yaml"))
    finish(agent, "ring")
    assert_one_rank_in_each_worker(agent)
