import itertools
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from disks import BadDisk, SmallDisk, scribble_on
from harness import JOBS, PATIENCE, free_address, job, pod, process_state, until, wait_for_file

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


def config_map(name, size=1):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"v": "x" * size}}


def names_at(agent, path):
    return {each["metadata"]["name"] for each in agent.get(path)["items"]}


def roles(agent):
    return {node["name"]: node["role"] for node in agent.status()["nodes"]}


def form_on(mesh, count, make_disk, *flags):
    agents, disks, join = [], [], []
    for _ in range(count):
        agents.append(mesh.agent("--capacity", "cpu=4", "--listen", free_address(), *join, *flags))
        disks.append(make_disk(agents[-1]))
        agents[-1].start()
        join = join or ["--join", agents[0].wait_ready().cli("token").stdout.strip()]
    return [agent.wait_ready() for agent in agents], disks


@pytest.mark.parametrize("count", [1, 3])
def test_a_slow_disk_that_stalls_restarts_no_pod(mesh, count):
    # The stall outlasts the node timeout, so heartbeats that waited for the disk would lose every node.
    agents, disks = form_on(mesh, count, lambda agent: BadDisk(agent, sync_ms=200), "--node-timeout", "4s")
    starts = mesh.folder / "starts"
    note = f"echo $PICKET_POD >> {starts}"
    agents[0].apply(job("steady", f"{note}; exec sleep 600", replicas=count, cpu=3))
    pids = [agents[0].wait_pid(f"steady-w-{index}") for index in range(count)]

    def submit(index):
        manifest = job(f"j{index}", note, cpu="100m")
        until(lambda: agents[index % count].request("POST", JOBS, manifest)[0] in (201, 409), "its turn")

    with ThreadPoolExecutor(10) as clients:
        list(clients.map(submit, range(10)))
        for disk in disks:
            disk.stall.touch()
        stalled = [clients.submit(submit, index) for index in range(10, 20)]
        time.sleep(10)  # The fault itself.
        assert not any(each.done() for each in stalled)
        for disk in disks:
            disk.stall.unlink()
        for each in stalled:
            each.result()

    for index in range(20):
        agents[0].wait_job(f"j{index}", "Completed")
    assert [agents[0].wait_pid(f"steady-w-{index}") for index in range(count)] == pids
    wanted = [f"j{index}-w-0" for index in range(20)] + [f"steady-w-{index}" for index in range(count)]
    assert sorted(starts.read_text().split()) == sorted(wanted)
    assert all(agent.is_up() and "silent" not in agent.log.read_text() for agent in agents)
    with ThreadPoolExecutor(20) as clients:  # Together, so that they share their syncs.
        list(clients.map(lambda index: agents[0].request("DELETE", f"{JOBS}/j{index}"), range(20)))


def test_an_agent_starts_over_after_a_failed_sync_and_its_pods_run_on(mesh):
    [agent], [disk] = form_on(mesh, 1, lambda agent: BadDisk(agent, sync_ms=0))
    agent.apply(pod("steady"), config_map("before"))
    pid = agent.wait_pid("steady")
    disk.fail.touch()
    agent.apply(config_map("refused"), status=1)
    until(lambda: agent.log.read_text().count("the agent starts over") >= 2, "a start to fail as well")
    disk.fail.unlink()
    agent.wait_ready().apply(config_map("after"))
    agent.kill()
    disk.drop_unsynced_writes()
    assert names_at(agent.start().wait_ready(), CONFIG_MAPS) >= {"before", "after"}
    assert agent.wait_pid("steady") == pid


def test_power_cuts_under_load_lose_no_acknowledged_job(mesh):
    agents, disks = form_on(mesh, 3, lambda agent: BadDisk(agent, sync_ms=0))
    acknowledged = set()
    numbers = itertools.count()

    def submit(agent):
        for _ in range(2000):
            name = f"j{next(numbers)}"
            try:
                if agent.request("POST", JOBS, job(name, "true", cpu=99))[0] == 201:
                    acknowledged.add(name)
            except Exception:  # However the cut ends the connection.
                return

    for _ in range(4):
        before = len(acknowledged)
        clients = [threading.Thread(target=submit, args=[agent]) for agent in agents]
        for client in clients:
            client.start()
        until(lambda: len(acknowledged) > before + 10, "the load to start")
        for agent in agents:
            agent.process.kill()
        for agent, disk, client in zip(agents, disks, clients):
            agent.process.wait(PATIENCE)
            client.join()
            disk.drop_unsynced_writes()
        for agent in agents:
            agent.start()
        for agent in agents:
            agent.wait_ready()
        assert acknowledged <= names_at(agents[0], JOBS)
    assert not list(mesh.folder.glob("*/set-aside-*"))


def members_in(agent):
    with closing(sqlite3.connect(agent.data / "picket.db")) as database:
        return {name for name, in database.execute("select name from records where kind = 'Member'")}


def test_a_damaged_database_is_set_aside_and_the_node_rejoins_with_its_pods(mesh):
    founder, second, third = mesh.form(3)  # The founder has no token to fall back on.
    founder.apply(pod("steady", "echo once; exec sleep 600", node=founder.name))
    pid = founder.wait_pid("steady")
    old_members = members_in(second)
    founder.stop()
    damaged = scribble_on(founder)

    founder.start().wait_ready()
    assert (founder.data / "set-aside-1" / "picket.db").read_bytes() == damaged
    assert founder.wait_pid("steady") == pid
    assert founder.cli("logs", "steady").stdout == "once\n"
    until(lambda: set(roles(founder).values()) == {"voter"}, "it to vote again")
    assert len(members_in(second) - old_members) == len(old_members - members_in(second)) == 1

    third.kill()
    until(lambda: founder.request("POST", CONFIG_MAPS, config_map("later"))[0] in (201, 409), "a quorum")
    founder.cli("delete", "pod", "steady")
    assert process_state(pid) is None


def test_damage_that_is_found_while_running_is_dealt_with_unaided(mesh):
    mesh.form(3)
    leader = mesh.leader()
    leader.apply(pod("steady", node=leader.name), config_map("kept"))
    pid = leader.wait_pid("steady")
    with closing(sqlite3.connect(leader.data / "picket.db")) as database, database:
        database.execute("update records set body = zeroblob(9) where kind = 'ConfigMap'")

    subprocess.run(leader.cli_command("backup", mesh.folder / "backup"), timeout=PATIENCE)  # It reads all.
    until(lambda: (leader.data / "set-aside-1" / "picket.db").exists(), "the database to be set aside")
    leader.wait_ready()
    assert leader.get(f"{CONFIG_MAPS}/kept")["data"] == {"v": "x"}
    assert leader.wait_pid("steady") == pid


def test_a_lone_node_with_a_damaged_database_says_what_to_do(mesh):
    agent = mesh.lone()
    backup = mesh.folder / "backup"
    agent.apply(config_map("kept"))
    agent.cli("backup", backup)
    agent.apply(pod("later"))
    pid = agent.wait_pid("later")
    agent.stop()
    damaged = scribble_on(agent)

    refused = subprocess.run(agent.command(), capture_output=True, text=True, timeout=PATIENCE)
    assert refused.returncode == 1
    assert "is damaged" in refused.stderr and f"picket restore FILE --data-dir {agent.data}" in refused.stderr
    agent.cli("restore", backup, "--data-dir", agent.data)
    assert (agent.data / "set-aside-1" / "picket.db").read_bytes() == damaged
    assert names_at(agent.start().wait_ready(), CONFIG_MAPS) == {"kept"}
    until(lambda: process_state(pid) is None, "the pod that the backup lacks to be killed")


def test_a_full_disk_refuses_new_work_still_deletes_and_recovers_unaided(mesh):
    agent = mesh.agent("--capacity", "cpu=4")
    disk = SmallDisk(mesh, agent, mebibytes=64)
    agent.start().wait_ready()
    # This one takes whatever room comes free.
    greed = f"for i in $(seq 3000); do cat /dev/zero >> {agent.data}/greed; sleep 0.02; done"
    chatter = "for i in $(seq 3000); do seq 1000; sleep 0.1; done"
    agent.apply(pod("greedy", f"{wait_for_file(agent.data / 'filler')}; {greed}"))
    agent.apply(job("steady", chatter, replicas=3), *(config_map(f"c{i}", 50_000) for i in range(10)))
    pids = [agent.wait_pid(f"steady-w-{index}") for index in range(3)] + [agent.wait_pid("greedy")]
    (disk.path / "old").write_bytes(bytes(16 << 20))
    disk.fill()

    for _ in range(2):
        refusal = agent.apply(job("new", "true"), status=1).stderr
        assert f"on node n1, the disk that holds {agent.data} is full" in refusal
        assert "is full" in agent.cli("status").stdout
        for round_ in range(20):  # In all, more than the ballast weighs.
            patch = {"data": {"v": str(round_ % 10) * 200_000}}
            assert agent.request("PATCH", f"{CONFIG_MAPS}/c0", patch)[0] == 200
        agent.stop()
        agent.start().wait_ready()
    assert agent.job("new") is None
    agent.cli("delete", "job", "steady")
    agent.cli("delete", "pod", "greedy", "--grace-period", 1)
    until(lambda: not any(map(process_state, pids)), "the pods to be gone")

    (disk.path / "old").unlink()
    until(lambda: agent.request("POST", JOBS, job("new", "true"))[0] == 201, "new work to be taken")
    agent.wait_job("new", "Completed")
    assert (disk.path / "ballast").stat().st_size == 8 << 20


def test_a_leader_with_a_full_disk_hands_over_and_gets_no_pods(mesh):
    agents, disks = form_on(mesh, 3, lambda agent: SmallDisk(mesh, agent, mebibytes=32))
    full = mesh.leader()
    disks[agents.index(full)].fill()
    until(lambda: mesh.leader() is not full, "another to lead")
    full.apply(job("spread", "true", replicas=8))
    full.wait_job("spread", "Completed")
    assert {each["spec"]["nodeName"] for each in full.pods()} == {each.name for each in agents} - {full.name}

    other = next(agent for agent in agents if agent not in (full, mesh.leader()))
    disks[agents.index(other)].fill()
    until(lambda: full.request("POST", CONFIG_MAPS, config_map("more"))[0] == 503, "most voters to be full")
    refusal = full.apply(config_map("yet-more"), status=1).stderr
    assert f"on node {full.name}" in refusal and f"on node {other.name}" in refusal


def test_a_lost_voters_room_does_not_count(mesh):
    agents, disks = form_on(mesh, 3, lambda agent: SmallDisk(mesh, agent, 32), "--node-timeout", "3s")
    leader = mesh.leader()
    full, lost = (agent for agent in agents if agent is not leader)
    lost.kill()
    until(lambda: f"node {lost.name} has been silent" in leader.log.read_text(), "it to be missed")
    disks[agents.index(full)].fill()
    until(lambda: leader.request("POST", CONFIG_MAPS, config_map("more"))[0] == 503, "new work to be refused")
    assert f"on node {full.name}" in leader.apply(config_map("yet-more"), status=1).stderr
    lost.start()
    until(lambda: leader.request("POST", CONFIG_MAPS, config_map("at-last"))[0] == 201, "it to be taken")


def test_a_node_with_a_full_disk_gets_no_seat_until_it_has_room(mesh):
    first, _ = mesh.form(2)
    late = mesh.agent("--join", first.cli("token").stdout.strip())
    disk = SmallDisk(mesh, late, mebibytes=32)
    late.start().wait_ready().stop()
    disk.fill()
    late.flags += ["--listen", free_address()]
    late.start().wait_ready()
    until(lambda: "is full" in " ".join(first.room(late.name)["shortfalls"]), "the leader to know")
    assert roles(first)[late.name] != "voter"
    disk.filler.unlink()
    until(lambda: set(roles(first).values()) == {"voter"}, "all three to vote")


def test_damage_brings_no_removed_node_back(mesh):
    founder, removed = mesh.form(2)  # It still has its --join.
    founder.apply(pod("steady", node=removed.name))
    pid = founder.wait_pid("steady")
    removed.stop()
    founder.cli("delete", "node", removed.name)
    scribble_on(removed)
    assert removed.start().process.wait(PATIENCE) == 3
    assert [path.name for path in removed.data.iterdir()] == ["removed"]
    assert process_state(pid) is None and list(roles(founder)) == [founder.name]
