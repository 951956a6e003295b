import subprocess

import pytest

from harness import PATIENCE, job, read_line, until, wait_for_file

URGENT = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"},
          "value": 100}


def test_an_urgent_job_takes_the_place_of_a_run_with_requeue_which_then_starts_again(mesh):
    agent = mesh.lone(cpu=1)
    diary, stop, leave = (mesh.folder / name for name in ("diary", "stop", "leave"))
    # The first time it lasts until it is evicted, and then fails. The second time it succeeds.
    script = f"""
        if [ -e {diary} ]; then echo again | tee -a {diary}; exit 0; fi
        trap '{wait_for_file(stop)}; echo stopped >> {diary}; exit 9' TERM
        echo began | tee {diary}; {wait_for_file(mesh.folder / "never")}"""
    run = mesh.spawn(agent.cli_command("run", "--requeue", "--name", "low", "--", "sh", "-c", script),
                     stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert read_line(run.stdout) == "began\n"

    agent.apply(URGENT, job("high", f"echo high >> {diary}; {wait_for_file(leave)}",
                            priorityClassName="urgent"))
    why = "preempted by Job default/high: priority 100 is above 0"
    conditions = agent.wait_task("low-main-0", "Releasing")["status"]["conditions"]
    assert [(each["reason"], each["message"]) for each in conditions
            if each["type"] == "DisruptionTarget"] == [("PreemptionByScheduler", why)]
    assert agent.pod("high-w-0")["status"]["taskStatus"] == "Pipelined"
    assert read_line(run.stderr) == f"picket: rerun 1: pod low-main-0 was {why}\n"

    stop.touch()
    until(lambda: "high" in diary.read_text(), "the urgent job to run")
    status = agent.job("low")["status"]
    assert (status["state"]["phase"], status.get("failed", 0)) == ("Pending", 0)

    leave.touch()
    assert run.wait(PATIENCE) == 0
    assert run.stdout.read() == "again\n"
    assert diary.read_text().split() == ["began", "stopped", "high", "again"]
    assert agent.log.read_text().count(f"pod default/low-main-0 on n1 is {why}") == 1

    cause = f"pod low-main-0 was {why}"
    for words in ("get", "jobs"), ("get", "pods"), ("why", "low"), ("why", "pod/low-main-0"):
        assert cause in " ".join(agent.cli(*words).stdout.split()), words
    for target in "job/low", "low-main-0":
        logs = agent.cli("logs", target)
        assert logs.stdout.endswith("again\n") and cause in logs.stderr, target


@pytest.mark.parametrize("words, cause", [
    (["run", "--priority", "urgent", "--", "true"], "pod low-main-0 was preempted by Job default/run-"),
    (["delete", "pod", "low-main-0"], "pod low-main-0 was deleted"),
    (["suspend", "low"], "the job was suspended"),
], ids=["preempted", "deleted", "suspended"])
def test_a_run_that_is_interrupted_fails_and_says_why(mesh, words, cause):
    agent = mesh.lone(cpu=1)
    agent.apply(URGENT)
    script = f"trap 'exit 0' TERM; echo row; {wait_for_file(mesh.folder / 'never')}"
    run = mesh.spawn(agent.cli_command("run", "--name", "low", "--", "sh", "-c", script),
                     stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert read_line(run.stdout) == "row\n"
    agent.cli(*words, stdin=subprocess.DEVNULL)
    assert run.wait(PATIENCE) == 1
    assert run.stdout.read() == ""
    assert f"picket: the job is Failed: {cause}" in run.stderr.read()


def test_another_queues_share_waits_for_a_job_that_is_not_restartable(mesh):
    agent = mesh.lone(cpu=2)
    starts, leave = mesh.folder / "starts", mesh.folder / "leave"
    queue = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": "other"}}
    agent.apply(queue, job("long", f"echo long >> {starts}; {wait_for_file(leave)}", cpu=2))
    agent.wait_task("long-w-0", "Running")
    agent.apply(job("quick", f"echo quick >> {starts}", queue="other"))
    assert agent.job("quick")["status"]["state"]["reason"] == "NotEnoughResources"
    leave.touch()
    agent.wait_job("quick", "Completed")
    agent.wait_job("long", "Completed")
    assert starts.read_text().split() == ["long", "quick"]
