import sqlite3
import subprocess
import threading

import pytest
from harness import JOBS, PATIENCE, job, pod, process_state, until, wait_for_file


@pytest.mark.parametrize("victim_leads", [True, False], ids=["leader", "follower"])
def test_killing_an_agent_right_after_a_submit_loses_nothing(mesh, victim_leads):
    agents = mesh.form(3, cpu=2)
    starts = mesh.folder / "starts"
    script = f"echo $PICKET_POD >> {starts}; exec sleep 600"
    agents[0].apply(*(pod(f"on-{agent.name}", script, cpu=1, node=agent.name) for agent in agents))
    pids = {agent.name: agent.wait_pid(f"on-{agent.name}") for agent in agents}
    leader = mesh.leader()
    victim = next(agent for agent in agents if (agent is leader) == victim_leads)
    survivor = next(agent for agent in agents if agent is not victim)

    assert victim.request("POST", JOBS, job("fresh", f"echo $PICKET_POD >> {starts}", replicas=3))[0] == 201
    victim.kill()
    mesh.leader()
    assert survivor.job("fresh") is not None
    assert process_state(pids[victim.name]) == "S"

    victim.start().wait_ready()
    victim.wait_job("fresh", "Completed")
    assert {name: victim.wait_pid(f"on-{name}") for name in pids} == pids
    names = ["fresh-w-0", "fresh-w-1", "fresh-w-2", "on-n1", "on-n2", "on-n3"]
    assert sorted(starts.read_text().split()) == names

    # Adopted, and not merely still there: the new agent can end it.
    victim.cli("delete", "pod", f"on-{victim.name}")
    assert process_state(pids[victim.name]) is None


def test_killing_every_agent_loses_nothing(mesh):
    agents = mesh.form(3)
    agents[1].apply(job("trio", "exec sleep 600", replicas=3))
    pids = [agents[0].wait_pid(f"trio-w-{index}") for index in range(3)]
    agents[2].apply(job("queued", "true"))
    for agent in agents:
        agent.kill()

    for agent in agents:
        agent.start()
    for agent in agents:
        agent.wait_ready()
    assert [agents[0].wait_pid(f"trio-w-{index}") for index in range(3)] == pids
    agents[0].cli("delete", "job", "trio")
    agents[0].wait_job("queued", "Completed")


def test_a_pod_that_ends_while_its_agent_is_down_keeps_its_status_and_output(mesh):
    agent = mesh.lone()
    leave = mesh.folder / "leave"
    agent.apply(pod("worker", f"echo before; {wait_for_file(leave)}; echo after; exit 7"))
    pid = agent.wait_pid("worker")
    agent.kill()
    leave.touch()
    until(lambda: process_state(pid) is None, "the pod to end")

    agent.start().wait_ready()
    [status] = agent.wait_task("worker", "Failed")["status"]["containerStatuses"]
    assert (status["state"]["terminated"]["exitCode"], status["restartCount"]) == (7, 0)
    assert agent.cli("logs", "worker").stdout == "before\nafter\n"


def test_writes_that_cross_a_change_of_leader_take_effect_once(mesh):
    agents = mesh.form(3)
    leader = mesh.leader()
    follower = next(agent for agent in agents if agent is not leader)
    unplaceable = job("", "true", cpu=99)
    unplaceable["metadata"] = {"generateName": "j-"}
    answers = []
    enough = threading.Event()

    def submit():
        for _ in range(2000):
            if enough.is_set():
                return
            answers.append(follower.request("POST", JOBS, unplaceable))

    clients = [threading.Thread(target=submit) for _ in range(4)]
    for client in clients:
        client.start()
    until(lambda: len(answers) > 20, "the load to start")
    leader.kill()
    answered = len(answers)
    until(lambda: [status for status, _ in answers[answered:]].count(201) > 20, "writes to resume")
    enough.set()
    for client in clients:
        client.join()

    acknowledged = {body["metadata"]["name"] for status, body in answers if status == 201}
    in_doubt = [status for status, _ in answers].count(504)
    stored = {each["metadata"]["name"] for each in follower.get(JOBS)["items"]}
    assert acknowledged <= stored
    assert len(stored - acknowledged) <= in_doubt


def test_without_a_quorum_nothing_is_acknowledged_and_reads_are_stale(mesh):
    agents = mesh.form(3)
    leader = mesh.leader()
    leader.apply(pod("steady", cpu=1, node=leader.name))
    pid = leader.wait_pid("steady")
    for agent in agents:
        if agent is not leader:
            agent.kill()

    assert leader.request("POST", JOBS, job("lost", "true"))[0] in (503, 504)
    until(lambda: leader.status()["stale"], "reads to be marked stale")
    assert leader.request("GET", "/readyz")[0] == 503
    assert all("recover" in leader.cli(verb).stdout for verb in ("status", "doctor"))
    assert leader.pod("steady")["status"]["taskStatus"] == "Running"
    assert process_state(pid) == "S"


def refusal_of(command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 1
    return done.stderr


def test_a_second_agent_on_a_data_directory_is_refused(mesh):
    agent = mesh.lone()
    second = [mesh.folder / "other.sock" if word == agent.socket else word for word in agent.command()]
    assert "another agent" in refusal_of(second)
    assert agent.is_ready()


def test_a_database_of_a_newer_format_is_refused_untouched(mesh):
    agent = mesh.lone()
    agent.stop()
    path = agent.data / "picket.db"

    def set_format(version):
        database = sqlite3.connect(path)
        database.execute(f"pragma user_version = {version}")
        database.close()

    set_format(99)
    before = path.read_bytes()
    assert "newer" in refusal_of(agent.command())
    assert path.read_bytes() == before
    set_format(1)
