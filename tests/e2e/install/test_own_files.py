"""An agent deletes only what it made, and leaves no secret where another user can read it."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE, free_address, job, parent_of, pod, until

THEIRS = ["pods/web/pod.yaml", "pods/785aa041-7a46-4b09-8fd8-0c25a58a3e0b/etc-hosts", "pods/notes",
          "jobs/train/job.yaml", "jobs/2024/report", "images/work-2024/photo.jpg", "images/sha256-sums/list",
          "set-aside-notes/picket.db", "set-aside-7/notes", "picket.db-spare.backup", "removed"]


def plant(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def secret_of(token):
    return token.split(".")[2].partition("@")[0]


@pytest.mark.parametrize("name", ["pods/web/pod.yaml", "jobs/train/job.yaml", "images/work-1/a", "ballast"])
def test_a_new_data_directory_with_a_users_files_in_the_way_is_refused_untouched(mesh, name):
    agent = mesh.agent()
    plant(agent.data, [name])
    modes = {path: path.stat().st_mode for path in agent.data.rglob("*")}
    assert agent.start().process.wait(PATIENCE) == 1
    assert "picket did not make" in agent.log.read_text()
    assert {path: path.stat().st_mode for path in agent.data.rglob("*")} == modes
    mesh.agents.remove(agent)


def test_a_users_files_outlast_a_restart_a_restore_and_leaving(mesh):
    [n1] = mesh.form(1)
    scratch, backup = mesh.folder / "scratch", mesh.folder / "backup"
    scratch.mkdir()
    n2 = mesh.agent("--join", n1.cli("token").stdout, "--scratch-dir", scratch).start().wait_ready()
    n1.apply(job("hosts", "true", cpu=0, plugins={"svc": []}, replicas=2))
    n1.wait_job("hosts", "Completed")
    n1.cli("backup", backup)
    n2.stop()
    [space] = scratch.iterdir()
    plant(n2.data, THEIRS)
    plant(space, ["results/model.pt"])
    n2.start().wait_ready().cli("run", "--node", "n2", "--", "true")
    n2.cli("leave", "--delete-output")
    assert n2.process.wait(PATIENCE) == 0
    assert files_in(n2.data) == sorted(THEIRS)
    assert files_in(space) == ["results/model.pt"]
    mesh.agents.remove(n2)

    n1.stop()
    plant(n1.data, THEIRS)
    n1.cli("restore", backup, "--data-dir", n1.data)
    n1.start().wait_ready().cli("delete", "node", "n2")
    assert set(THEIRS) <= set(files_in(n1.data))
    n1.cli("delete", "job", "hosts")
    n1.stop()
    mesh.agents.remove(n1)


def test_a_join_token_shows_in_no_process_and_no_log(mesh):
    [n1] = mesh.form(1)
    token = n1.cli("token").stdout.strip()
    n2 = mesh.agent(f"--join={token}").under("env", f"TOKEN={token}").start().wait_ready()
    n1.apply(pod("p", node="n2"))
    pid = n1.wait_pid("p")
    assert "--join=picket1." in Path(f"/proc/{n2.pid}/cmdline").read_text()
    for each in n2.pid, n2.spawner(), parent_of(pid), pid:
        for name in "cmdline", "environ":
            assert secret_of(token) not in Path(f"/proc/{each}/{name}").read_text(errors="replace")
    assert secret_of(token) not in n1.log.read_text() + n2.log.read_text()


@pytest.mark.parametrize("flag, form", [("--join-file", "{}"), ("--config", "join: {}")])
def test_a_file_with_a_token_is_closed_to_others_and_may_outlast_the_token(mesh, flag, form):
    [n1] = mesh.form(1)
    file = mesh.folder / "file"
    file.write_text(form.format(n1.cli("token").stdout))
    file.chmod(0o644)
    n2 = mesh.agent(flag, file).start().wait_ready()
    assert file.stat().st_mode & 0o777 == 0o600
    n1.cli("token", "revoke", n1.get("/tokens")["items"][-1]["id"])
    n2.stop()
    n2.start().wait_ready()


def test_a_token_lasts_a_day_unless_asked_otherwise(mesh):
    agent = mesh.lone("--listen", free_address())
    agent.cli("token", "--ttl", "never", "--note", "image")
    agent.cli("token")
    agent.request("POST", "/tokens")
    issued = [each for each in json.loads(agent.cli("token", "list", "-o", "json").stdout)["items"]
              if each["id"] != "default"]
    assert sorted((each.get("note", ""), round(each.get("secondsLeft", 0) / 3600)) for each in issued) \
        == [("", 24), ("", 24), ("image", 0)]


@pytest.mark.parametrize("words", [["kubeconfig"], ["token"], ["backup", "-"]], ids=lambda words: words[0])
def test_a_secret_that_is_redirected_leaves_its_file_private(mesh, words):
    agent, file = mesh.lone("--listen", free_address()), mesh.folder / "out"
    with file.open("w") as out:
        os.fchmod(out.fileno(), 0o664)
        subprocess.run(agent.cli_command(*words), stdout=out, check=True, timeout=PATIENCE)
    assert file.stat().st_size > 0 and file.stat().st_mode & 0o777 == 0o600


def test_drain_and_leave_name_the_data_that_they_would_delete(mesh):
    n1, n2 = mesh.form(2)
    n1.cli("run", "--name", "result", "--node", "n2", "--", "echo", "total=42")
    n1.apply(pod("cache", node="n2", volumes=[{"name": "w", "emptyDir": {}}]))
    pid = n1.wait_pid("cache")
    for refusal in n2.cli("leave", "--force", status=1), n1.cli("delete", "node", "n2", status=1):
        assert "default/result-" in refusal.stderr and "--delete-output" in refusal.stderr
    assert not n1.get("/api/v1/nodes/n2").get("spec", {}).get("unschedulable")
    for words in "drain n2 --force", "drain n2 --dry-run", "leave --force --delete-output":
        refusal = n2.cli(*words.split(), status=1)
        assert "default/cache would delete the data in an emptyDir" in refusal.stderr
    assert (n1.wait_pid("cache"), n1.cli("logs", "result-main-0").stdout) == (pid, "total=42\n")

    n1.cli("drain", "n2", "--force", "--delete-emptydir-data")
    until(lambda: n1.pod("cache") is None, "the pod to go")
    n2.cli("leave", "--delete-output")
    assert n2.process.wait(PATIENCE) == 0
