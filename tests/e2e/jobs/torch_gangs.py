"""Debian's PyTorch, which is too large to install for every run: `./dev test-torch` names this file."""

from harness import until, wait_for_file
from members import SLOW, example, finish, kill_and_see_all_replaced, nodes_of, outputs
from network import Network


def assert_sums(agent, job):
    for rank, (name, said) in enumerate(sorted(outputs(agent, job).items())):
        assert f"rank {rank} of 3: sum 6\n" in said, name
    assert rank == 2


def held_until(go):
    """Keeps the members at work, after their all-reduce, until the file exists."""
    return "dist.barrier()", f"import os; os.system('{wait_for_file(go)}'); dist.barrier()"


def wait_for_sums(agent, job):
    for name in "master-0", "worker-0", "worker-1":
        agent.wait_task(f"{job}-{name}", "Running")
    until(lambda: all("sum" in said for said in outputs(agent, job).values()), f"the sums of {job}", SLOW)


def test_the_example_runs_across_three_nodes(mesh):
    agent = Network(mesh).form(3)[0]
    agent.cli("apply", "-f", "-", input=example("pytorch.yaml"))
    finish(agent, "allreduce")
    assert nodes_of(agent, "allreduce") == ["n1", "n2", "n3"]
    assert_sums(agent, "allreduce")


def test_killing_a_member_restarts_the_gang(mesh):
    agent = Network(mesh).form(3)[0]
    go = mesh.folder / "go"
    agent.cli("apply", "-f", "-", input=example("pytorch.yaml", held_until(go)))
    wait_for_sums(agent, "allreduce")
    kill_and_see_all_replaced(agent, "allreduce", "allreduce-worker-1")
    go.touch()
    finish(agent, "allreduce", restarts=1)
    assert_sums(agent, "allreduce")


def test_two_jobs_share_a_node(mesh):
    [agent] = Network(mesh).form(1, cpu=6)
    go = mesh.folder / "go"
    for name in "ab":
        agent.cli("apply", "-f", "-", input=example("pytorch.yaml", held_until(go), ("allreduce", name)))
    for name in "ab":
        wait_for_sums(agent, name)
    go.touch()
    for name in "ab":
        finish(agent, name)
        assert_sums(agent, name)
