import subprocess

from harness import JOBS, PATIENCE, free_address, job, pod, process_state, until, wait_for_file

SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"user": "ada"}}
SECRETS = "/api/v1/namespaces/default/secrets"


def version_of(found):
    return int(found["metadata"]["resourceVersion"])


def test_a_backup_from_a_worker_restores_to_a_mesh_of_its_own(mesh):
    first = mesh.lone("--listen", free_address())
    token = first.cli("token").stdout.strip()
    worker = mesh.agent("--capacity", "cpu=1", "--join", token).start().wait_ready()
    first.apply(SECRET, job("done", "true"), job("waiting", "true", cpu=6))
    first.wait_job("done", "Completed")
    backup = mesh.folder / "backup"
    backup.write_text("an older one")
    backup.chmod(0o644)
    worker.cli("backup", backup)
    assert backup.stat().st_mode & 0o777 == 0o600
    assert b"PRIVATE KEY" not in backup.read_bytes()
    first.apply(job("later", "true", cpu=99))

    copy = mesh.agent("--capacity", "cpu=8", "--listen", free_address())
    copy.cli("restore", backup, "--data-dir", copy.data)
    joining = subprocess.run([*copy.command(), "--join", token], capture_output=True, text=True,
                             timeout=PATIENCE)
    assert joining.returncode == 1 and "restored" in joining.stderr
    copy.start().wait_ready()
    assert copy.get(f"{SECRETS}/login") == first.get(f"{SECRETS}/login")
    assert copy.job("done") == first.job("done")
    assert copy.job("later") is None
    copy.wait_job("waiting", "Completed")
    assert version_of(copy.job("waiting")) > version_of(first.job("later"))
    ready = {node["name"]: node["ready"] for node in copy.status()["nodes"]}
    assert ready == {"n1": False, "n2": False, "n3": True}
    assert copy.cli("token").stdout.split(".")[1] != token.split(".")[1]
    assert worker.status()["leader"] == "n1"
    for name in "n1", "n2":
        copy.cli("delete", "node", name)


def test_what_cannot_be_backed_up_or_restored_is_refused_and_changes_nothing(mesh):
    agent = mesh.lone()
    agent.apply(SECRET)
    backup = mesh.folder / "backup"
    assert "not a plain file" in agent.cli("backup", mesh.folder, status=1).stderr
    assert "No such file" in agent.cli("backup", mesh.folder / "none" / "backup", status=1).stderr
    backup.write_bytes(subprocess.check_output(agent.cli_command("backup", "-"), timeout=PATIENCE))
    assert "stop it first" in agent.cli("restore", backup, "--data-dir", agent.data, status=1).stderr
    agent.stop()
    backup.write_bytes(backup.read_bytes()[:-1])
    for file, why in (backup, "cut short"), (agent.data / "picket.db", "not a file that `picket backup`"):
        assert why in agent.cli("restore", file, "--data-dir", agent.data, status=1).stderr
    assert agent.start().wait_ready().get(f"{SECRETS}/login")


def test_recover_goes_on_from_one_voter_and_locks_out_two_that_come_back_together(mesh):
    *lost, survivor = mesh.form(3)
    token = survivor.cli("token").stdout.strip()
    worker = mesh.agent("--capacity", "cpu=1", "--join", token).start().wait_ready()
    survivor.apply(*(pod(f"on-{agent.name}", node=agent.name) for agent in mesh.agents))
    pids = {agent: survivor.wait_pid(f"on-{agent.name}") for agent in mesh.agents}
    assert "has a leader" in survivor.cli("recover", status=1).stderr

    survivor.stop()
    worker.stop()
    lost[0].apply(job("unheard-of", "true", cpu=99))
    for agent in lost:
        agent.kill()
    survivor.start()
    worker.start()
    until(lambda: all(agent.log.read_text().count("serves node") == 2 for agent in (survivor, worker)),
          "them to start")
    assert "is a worker" in worker.cli("recover", status=1).stderr
    assert "nothing has changed" in survivor.cli("recover", "--dry-run").stdout
    assert survivor.status()["stale"]
    assert "--allow-stale" in survivor.cli("backup", mesh.folder / "backup", status=1).stderr
    assert not (mesh.folder / "backup").exists()
    assert "may be stale" in survivor.cli("backup", mesh.folder / "backup", "--allow-stale").stderr

    report = survivor.cli("recover").stdout
    assert "May be lost:" in report and "Locked out:   n1, n2\n" in report
    for agent in survivor, worker:
        assert agent.wait_ready().wait_pid(f"on-{agent.name}") == pids[agent]
    survivor.wait_task("on-n1", "Unknown")
    worker.apply(job("fresh", "true"))

    for agent in lost:
        agent.start()
    for agent in lost:
        agent.process.wait(PATIENCE)
        assert "was removed" in agent.log.read_text()
        until(lambda: process_state(pids[agent]) is None, "its pod to be killed")
        mesh.agents.remove(agent)
        survivor.cli("delete", "node", agent.name)
    survivor.wait_job("fresh", "Completed")
    assert {each["metadata"]["name"] for each in worker.get(JOBS)["items"]} == {"fresh"}


def test_after_a_recovery_a_lost_result_is_told_again_and_a_lost_joiner_is_named(mesh):
    *lost, survivor = mesh.form(3)
    token, leave = lost[0].cli("token").stdout.strip(), mesh.folder / "leave"
    worker = mesh.agent("--capacity", "cpu=1", "--join", token).start().wait_ready()
    survivor.apply(pod("p", f"echo ran; {wait_for_file(leave)}", node=worker.name))
    survivor.wait_pid("p")
    survivor.stop()
    leave.touch()
    lost[0].wait_task("p", "Succeeded")
    late = mesh.agent("--join", token).start().wait_ready()
    for agent in lost:
        agent.kill()
        mesh.agents.remove(agent)
    survivor.start()
    until(lambda: survivor.log.read_text().count("serves node") == 2, "it to start")

    survivor.cli("recover")
    survivor.wait_ready().wait_task("p", "Succeeded")
    assert survivor.cli("logs", "p").stdout == "ran\n"
    until(lambda: "this mesh does not know" in survivor.log.read_text(), "the late joiner to be told of")
    late.stop()
    for name in "picket.db", "picket.db-spare":
        (late.data / name).unlink()
    late.flags[-1] = survivor.cli("token").stdout.strip()
    late.start().wait_ready()


def test_a_node_of_the_lost_mesh_joins_the_restored_one_and_leaves_no_pod_behind(mesh):
    first, second = mesh.form(2)
    first.apply(pod("steady", node=second.name, restartPolicy="Always"))
    old_pid = first.wait_pid("steady")
    backup = mesh.folder / "backup"
    first.cli("backup", backup)
    second.kill()
    first.stop()
    first.cli("restore", backup, "--data-dir", first.data)
    first.told_its_name = False
    first.start().wait_ready()
    assert first.status()["node"] == "n1"
    second.flags[-1] = first.cli("token").stdout.strip()

    refused = subprocess.run(second.command(), capture_output=True, text=True, timeout=PATIENCE)
    assert refused.returncode == 1 and "delete only picket.db" in refused.stderr
    (second.data / "picket.db").unlink()
    second.start().wait_ready()
    until(lambda: process_state(old_pid) is None, "the old mesh's process to be killed")
    until(lambda: first.wait_pid("steady") != old_pid, "the pod to start again")
