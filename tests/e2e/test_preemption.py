import subprocess

from harness import PATIENCE, job, read_line, until, wait_for_file

URGENT = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"},
          "value": 100}


def test_an_urgent_job_takes_the_place_of_a_run_which_then_starts_again(mesh):
    agent = mesh.lone(cpu=1)
    diary, stop, leave = (mesh.folder / name for name in ("diary", "stop", "leave"))
    # The first time it lasts until it is evicted, and then fails. The second time it succeeds.
    script = f"""
        if [ -e {diary} ]; then echo again | tee -a {diary}; exit 0; fi
        trap '{wait_for_file(stop)}; echo stopped >> {diary}; exit 9' TERM
        echo began | tee {diary}; {wait_for_file(mesh.folder / "never")}"""
    run = mesh.spawn(agent.cli_command("run", "--name", "low", "--", "sh", "-c", script),
                     stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert read_line(run.stdout) == "began\n"

    agent.apply(URGENT, job("high", f"echo high >> {diary}; {wait_for_file(leave)}",
                            priorityClassName="urgent"))
    why = "preempted by Job default/high: priority 100 is above 0"
    conditions = agent.wait_task("low-main-0", "Releasing")["status"]["conditions"]
    assert [(each["reason"], each["message"]) for each in conditions
            if each["type"] == "DisruptionTarget"] == [("PreemptionByScheduler", why)]
    assert agent.pod("high-w-0")["status"]["taskStatus"] == "Pipelined"
    assert read_line(run.stderr) == f"picket: low-main-0/main: {why}\n"

    stop.touch()
    until(lambda: "high" in diary.read_text(), "the urgent job to run")
    status = agent.job("low")["status"]
    assert (status["state"]["phase"], status.get("failed", 0)) == ("Pending", 0)

    leave.touch()
    assert run.wait(PATIENCE) == 0
    assert run.stdout.read() == "again\n"
    assert diary.read_text().split() == ["began", "stopped", "high", "again"]
    assert agent.log.read_text().count(f"pod default/low-main-0 on n1 is {why}") == 1
