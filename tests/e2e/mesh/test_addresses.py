"""Nodes that are given other addresses, or are given theirs late. Their flags stay the same."""

import pytest
from harness import PATIENCE, pod, until
from network import PORT


def start_pods(agents):
    agents[0].apply(*(pod(f"on-{agent.name}", node=agent.name) for agent in agents))
    return census(agents[0], agents)


def census(asked, agents):
    """What a change of address must leave as it is."""
    roles = {node["name"]: node["role"] for node in asked.status()["nodes"]}
    uids = [node["metadata"]["uid"] for node in asked.get("/api/v1/nodes")["items"]]
    return roles, uids, [asked.wait_pid(f"on-{agent.name}") for agent in agents]


def wait_known(network, agents):
    def known(agent):
        node = agent.is_ready() and agent.get(f"/api/v1/nodes/{agent.name}")
        return node and node["status"]["addresses"][0]["address"] == network.hosts[agent.name].address

    for agent in agents:
        until(lambda: known(agent), f"the mesh to know where {agent.name} is")


def workers_among(agents):
    roles = {node["name"]: node["role"] for node in agents[0].status()["nodes"]}
    return [agent for agent in agents if roles[agent.name] == "worker"]


def move_all(network, agents, told):
    for number, agent in enumerate(agents):
        agent.kill()
        network.renumber(agent, f"192.0.2.{101 + number}")
    for agent in agents:
        agent.flags += ["--peer", f"{network.hosts[told.name].address}:{PORT}"]
        agent.start()
    wait_known(network, agents)


@pytest.mark.parametrize("restarts", [True, False], ids=["restarted", "running"])
def test_one_node_gets_a_new_address(mesh, network, restarts):
    agents = network.form(3, listen="")
    before = start_pods(agents)
    mover = mesh.leader()
    if restarts:
        mover.kill()
    network.renumber(mover, "192.0.2.101")
    if restarts:
        mover.start()
    wait_known(network, agents)
    assert census(mover, agents) == before
    assert mover.cli("token").stdout.strip().endswith(f"@192.0.2.101:{PORT}")


@pytest.mark.parametrize("count", [3, 6], ids=["through_a_voter", "through_a_worker"])
def test_every_node_gets_a_new_address_and_one_of_them_is_told_to_all(mesh, network, count):
    agents = network.form(count, listen="")
    until(lambda: len(workers_among(agents)) == max(count - 5, 0), "the roles to settle")
    before = start_pods(agents)
    told = (workers_among(agents) or agents)[0]
    move_all(network, agents, told)
    assert census(told, agents) == before

    # They remember.
    for agent in agents:
        agent.stop()
        del agent.flags[-2:]
    for agent in agents:
        agent.start()
    wait_known(network, agents)


def test_nodes_that_get_each_others_addresses_sort_it_out(mesh, network):
    agents = network.form(3, listen="")
    before = start_pods(agents)
    for number, agent in enumerate(agents):
        agent.kill()
        network.renumber(agent, f"192.0.2.{(number + 1) % 3 + 1}")
    for agent in agents:
        agent.start()
    wait_known(network, agents)
    assert census(agents[0], agents) == before


def test_a_worker_that_was_away_while_all_others_moved_is_found(mesh, network):
    agents = network.form(6, listen="")
    until(lambda: len(workers_among(agents)) == 1, "the roles to settle")
    [away] = workers_among(agents)
    away.kill()
    replicas = [agent for agent in agents if agent is not away]
    move_all(network, replicas, replicas[0])
    away.start()
    wait_known(network, agents)


def test_a_member_that_starts_before_it_has_its_address_runs_its_pods_and_is_reached_later(mesh, network):
    [first] = network.form(1)
    token = first.cli("token").stdout.strip()
    first.stop()
    host = network.hosts[first.name]
    host.shell("ip address flush dev eth0")
    first.start().wait_ready().apply(pod("p", "true"))
    first.wait_task("p", "Succeeded")
    assert f"does not have the address {host.address}" in first.log.read_text()
    network.renumber(first, host.address)
    network.agent("--join", token).start().wait_ready()


def test_a_worker_with_no_port_that_starts_before_its_lease_gives_that_address(mesh, network):
    [first] = network.form(1)
    worker = network.agent("--join", first.cli("token").stdout.strip(), listen=None).start().wait_ready()
    worker.stop()
    network.hosts[worker.name].shell("ip address flush dev eth0")
    worker.start()
    until(lambda: worker.log.read_text().count("serves node") == 2, "it to start")
    network.renumber(worker, "192.0.2.102")
    wait_known(network, [worker])


def test_a_member_does_not_start_with_an_address_that_it_never_had(mesh, network):
    [first] = network.form(1)
    first.stop()
    right, first.flags[-1] = first.flags[-1], f"192.0.2.77:{PORT}"
    assert first.start().process.wait(PATIENCE) == 1
    assert "cannot listen on 192.0.2.77" in first.log.read_text()
    first.flags[-1] = right
