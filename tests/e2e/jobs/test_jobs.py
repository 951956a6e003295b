"""A Job's lifecycle, with real processes. tests/scenarios/jobs.txt and policies.txt have the cases."""

import json
import os
import signal
import subprocess

from harness import PATIENCE, ROOT, job, read_line, until, wait_for_file


def test_a_gang_restarts_whole_and_resuming_costs_no_retry(mesh):
    agent = mesh.lone()
    crash = mesh.folder / "crash"
    gang = job("j", "exec sleep 600", maxRetry=2, policies=[{"exitCode": 7, "action": "RestartJob"}])
    failing = job("j", f"{wait_for_file(crash)}; echo last words; exit 7")["spec"]["tasks"][0]
    gang["spec"]["tasks"].append({**failing, "name": "bad"})
    agent.apply(gang)
    for _ in range(3):
        agent.cli("wait", "job/j", "--for=condition=Running")
        assert agent.cli("suspend", "j").stdout == "job.batch.volcano.sh/j suspended\n"
        agent.cli("wait", "job/j", "--for=condition=Aborted")
        assert not agent.pods() and "unchanged" in agent.apply(gang).stdout
        agent.cli("resume", "job/j")
    assert "timed out; it is" in agent.cli("wait", "job/j", "--timeout=0", status=1).stderr
    assert agent.job("j")["status"]["retryCount"] == 0

    crash.touch()
    said = agent.cli("wait", "job/j", status=1).stderr
    assert "it is Failed: pod j-bad-0 exited with status 7, and maxRetry is 2" in said
    agent.cli("wait", "pod/j-w-0", "--for=delete")
    assert agent.pod("j-bad-0")["metadata"]["annotations"]["volcano.sh/job-retry-count"] == "1"
    assert agent.cli("logs", "j-bad-0").stdout == "last words\n"


def test_the_output_of_stopped_and_replaced_pods_is_kept_until_their_job_goes(mesh):
    agent = mesh.lone()
    said = f"{mesh.folder}/said$RUN"
    script = (f"echo run $RUN; if [ $PICKET_POD = j-w-1 ]; then touch {said}; exec sleep 600; fi; "
              f"{wait_for_file(said)}; exit 1")
    gang = job("j", script, replicas=2, maxRetry=3, policies=[{"event": "PodFailed", "action": "RestartJob"}])
    count = {"fieldRef": {"fieldPath": "metadata.annotations['volcano.sh/job-retry-count']"}}
    [main] = gang["spec"]["tasks"][0]["template"]["spec"]["containers"]
    main["env"] = [{"name": "RUN", "valueFrom": count}]
    agent.apply(gang)
    agent.wait_job("j", "Failed")
    agent.cli("wait", "pod/j-w-1", "--for=delete")
    agent.stop()
    agent.start().wait_ready()
    for flags, run in ([], 2), (["--previous"], 1):
        lines = sorted(agent.cli("logs", "job/j", *flags).stdout.splitlines())
        assert lines == [f"[j-w-0/main] run {run}", f"[j-w-1/main] run {run}"]
    assert "logs job/j --previous" in agent.cli("logs", "j-w-0", "--previous", status=1).stderr
    assert [each["metadata"]["name"] for each in agent.pods()] == ["j-w-0"]

    agent.cli("delete", "job", "j")
    until(lambda: not any((agent.data / "pods").iterdir()), "the node to keep nothing")
    agent.cli("run", "--name", "once", "--", "true")
    assert "has replaced no pod" in agent.cli("logs", "job/once", "--previous", status=1).stderr


def test_why_names_a_missing_program(mesh):
    agent = mesh.lone()
    once, looping = job("once", ["no-such-program"]), job("looping", ["no-such-program"])
    spec = looping["spec"]["tasks"][0]["template"]["spec"]
    spec["restartPolicy"] = "Always"
    spec["containers"][0]["securityContext"] = {"procMount": "Unmasked"}
    assert 'procMount: expected one of Default, not "Unmasked"' in agent.apply(looping, status=1).stderr
    spec["containers"][0]["securityContext"] = {"privileged": False, "readOnlyRootFilesystem": False}
    agent.apply(once, looping)

    def explains(target, reason):
        said = agent.cli("why", target).stdout
        return reason in said and "no-such-program" in said

    until(lambda: explains("once", "ContainerFailed"), "the cause of the failure")
    until(lambda: explains("looping", "CrashLoopBackOff"), "the cause of the restarts")


def test_run_with_requeue_waits_through_a_suspension(mesh):
    agent = mesh.lone()
    leave = mesh.folder / "leave"
    script = f"echo go; {wait_for_file(leave)}; exit 3"
    run = mesh.spawn(agent.cli_command("run", "--requeue", "--name", "r", "--", "sh", "-c", script),
                     stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert read_line(run.stdout) == "go\n"
    agent.cli("suspend", "r")
    assert "suspended" in read_line(run.stderr)
    agent.wait_job("r", "Aborted")
    leave.touch()
    agent.cli("resume", "r")
    assert read_line(run.stdout) == "go\n"
    assert run.wait(PATIENCE) == 3


def test_a_dependent_task_waits_and_then_ends_the_job(mesh):
    agent = mesh.lone("--keep-finished-jobs", 1)
    agent.cli("run", "--name", "old", "--", "true")
    ready = mesh.folder / "ready"
    gang = job("j", "exec sleep 600")
    worker = gang["spec"]["tasks"][0]["template"]["spec"]
    worker["initContainers"] = [{"name": "setup", "command": ["sh", "-c", wait_for_file(ready)]}]
    master = job("j", f"test -e {ready}")["spec"]["tasks"][0]
    gang["spec"]["tasks"].append({**master, "name": "m", "dependsOn": {"name": ["w"]},
                                  "policies": [{"event": "TaskCompleted", "action": "CompleteJob"}]})
    agent.apply(gang)
    agent.wait_task("j-w-0", "Running")
    assert agent.pod("j-m-0")["status"]["taskStatus"] == "Bound"
    assert "task m waits for task w" in agent.cli("why", "j").stdout
    ready.touch()
    agent.cli("wait", "job/j")
    assert [each["metadata"]["name"] for each in agent.pods()] == ["j-m-0"]
    assert agent.job("old") is None


def test_apply_scales_a_job_and_replaces_it_only_when_asked(mesh):
    agent = mesh.lone()
    policies = [{"event": "PodPending", "action": "AbortJob", "timeout": "90s"}]
    agent.apply(job("j", "exec sleep 600", replicas=3, policies=policies))
    pid = agent.wait_pid("j-w-0")
    assert agent.job("j")["spec"]["policies"][0]["timeout"] == "1m30s"
    agent.apply(job("j", "exec sleep 600", policies=policies))
    until(lambda: len(agent.pods()) == 1, "the job to shrink")

    def replace(manifest, *flags, status=0):
        return agent.cli("apply", "-f", "-", "--replace", *flags, input=json.dumps(manifest), status=status)

    assert "--replace" in agent.apply(job("j", "echo new"), status=1).stderr
    assert "no queue" in replace(job("j", "echo new", queue="nope"), status=1).stderr
    assert "replaced (dry run)" in replace(job("j", "echo new"), "--dry-run").stdout
    assert agent.wait_pid("j-w-0") == pid
    assert replace(job("j", "echo new")).stdout.endswith("/j replaced\n")
    agent.cli("wait", "job/j")
    assert agent.cli("logs", "j-w-0").stdout == "new\n"
    assert "unchanged" in replace(job("j", "echo new")).stdout


def test_the_always_on_example_moves_off_a_lost_node(mesh):
    n1, n2 = mesh.form(2, "--node-timeout", "2s")
    n1.cli("cordon", "n1")
    n1.cli("apply", "-f", ROOT / "examples/always-on.yaml")
    n1.wait_task("beacon-main-0", "Running")
    n1.cli("uncordon", "n1")
    os.kill(n2.pid, signal.SIGSTOP)
    try:
        assert n1.wait_task("beacon-main-0-r1", "Running")["spec"]["nodeName"] == "n1"
    finally:
        os.kill(n2.pid, signal.SIGCONT)
    n1.cli("wait", "pod/beacon-main-0", "--for=delete")
    assert n1.job("beacon")["status"]["retryCount"] == 0


def test_gangs_stay_whole_and_retries_stay_counted_when_the_leader_dies(mesh):
    agents = mesh.form(3)
    leader = mesh.leader()
    other = next(agent for agent in agents if agent is not leader)
    runs = mesh.folder / "runs"
    policies = [{"event": "PodFailed", "action": "RestartJob"}]
    # A member fails only once its whole gang has started, so a gang that started in part would hang.
    script = 'echo {0} >> {1}; until [ $(($(wc -l < {1}) % 3)) = 0 ]; do sleep 0.05; done; exit 1'
    other.apply(*(job(name, script.format(name, runs), replicas=3, maxRetry=2, policies=policies)
                  for name in "ab"))
    leader.kill()
    leader.start().wait_ready()
    for name in "ab":
        other.cli("wait", f"job/{name}", "--for=condition=Failed")
        assert other.job(name)["status"]["retryCount"] == 2
    started = runs.read_text().split()
    assert sorted(started) == ["a"] * 6 + ["b"] * 6
    assert all(len(set(started[i:i + 3])) == 1 for i in range(0, 12, 3))
