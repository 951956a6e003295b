"""What becomes of output that is too much to keep, and how each reader is told."""

import os
import shutil
import signal
import subprocess
import time
from datetime import datetime, timezone

from callers import namespace
from harness import JOBS, PATIENCE, children_of, job, parent_of, pod, process_state, until, wait_for_file
from sandbox import need_namespaces

DROPPED = "\npicket: some output was dropped before it could be read\n"
LINES = "yes $(printf %0999d 0) | head -n {}"  # Of 1000 bytes each.


def logs(agent, *words):
    return subprocess.run(agent.cli_command("logs", *words), capture_output=True, text=True, timeout=PATIENCE)


def finish(agent, name, lines, space="default", **spec):
    manifest = job(name, LINES.format(lines), **spec)
    manifest["metadata"]["namespace"] = space
    agent.apply(manifest)
    agent.cli("wait", "-n", space, f"job/{name}")


def capped(agent):
    return [each["involvedObject"]["name"] for each in agent.get("/api/v1/events")["items"]
            if each["reason"] == "OutputDropped"]


def test_every_reader_that_reaches_into_a_gap_is_told_and_no_other(mesh):
    agent = mesh.lone()
    go = mesh.folder / "go"
    agent.apply(job("j", f"{LINES.format(25000)}; echo before; {wait_for_file(go)}; echo after"))
    until(lambda: logs(agent, "j-w-0", "--tail", 1).stdout == "before\n", "the flood to end")
    since = datetime.fromtimestamp(time.time() + 0.002, timezone.utc)
    until(lambda: datetime.now(timezone.utc) > since, "that time")
    go.touch()
    agent.wait_job("j", "Completed")

    for target in ["job/j"], ["j-w-0"], ["j-w-0", "--prefix"]:
        for more in [], ["-f"], ["--tail", 24000], ["--since", "1h"]:
            assert "some output was dropped" in agent.cli("logs", *target, *more, status=1).stderr
        assert agent.cli("logs", *target, "--tail", 10000).stdout.count("\n") == 10000
        assert agent.cli("logs", *target, "--tail", 0).stdout == ""
        [line] = agent.cli("logs", *target, "--since-time", since.isoformat()).stdout.splitlines()
        assert line.endswith("after")
    assert agent.get("/api/v1/namespaces/default/pods/j-w-0/log").startswith(DROPPED)
    assert agent.get(f"{JOBS}/j/log").startswith("lost j-w-0/main ")


def test_only_the_run_that_lost_output_is_marked(mesh):
    agent = mesh.lone()
    ran = mesh.folder / "ran"
    agent.apply(pod("p", f"[ -e {ran} ] && exec echo second; touch {ran}; {LINES.format(25000)}; exit 1",
                    restartPolicy="OnFailure"))
    agent.wait_task("p", "Succeeded")
    assert agent.cli("logs", "p").stdout == "second\n"
    assert agent.cli("logs", "p", "--previous", status=1).stdout.startswith(DROPPED)


def test_a_pod_cannot_fake_a_loss(mesh):
    agent = mesh.lone()
    agent.apply(pod("p", f"printf '{DROPPED}lost - 1\nx'"))
    agent.wait_task("p", "Succeeded")
    assert agent.cli("logs", "p").stdout == DROPPED + "lost - 1\nx"


def test_the_cap_spares_other_namespaces_and_takes_jobs_with_a_ttl_last(mesh):
    agent = mesh.lone("--output-cap", "4Mi")
    agent.apply(namespace("lab", 61001))
    finish(agent, "small", 1000, "lab")
    finish(agent, "kept", 500, ttlSecondsAfterFinished=3600)
    finish(agent, "kept-later", 500)
    status, _ = agent.request("PATCH", f"{JOBS}/kept-later", {"spec": {"ttlSecondsAfterFinished": 3600}})
    assert status == 200
    finish(agent, "plain", 1500)
    assert capped(agent) == []
    finish(agent, "last", 1200)
    assert until(lambda: capped(agent), "an event") == ["plain-w-0"]
    assert agent.cli("logs", "plain-w-0", status=1).stdout == DROPPED
    assert agent.cli("logs", "small", "-n", "lab").stdout.count("\n") == 1000
    for name, lines in ("kept", 500), ("kept-later", 500), ("last", 1200):
        assert agent.cli("logs", name).stdout.count("\n") == lines


def test_output_with_a_ttl_outlasts_any_load_of_another_namespace(mesh):
    agent = mesh.lone("--output-cap", "4Mi")
    agent.apply(namespace("lab", 61001))
    finish(agent, "kept", 3000, ttlSecondsAfterFinished=3600)
    finish(agent, "noise", 3000, "lab")
    until(lambda: "OutputDropped" in agent.cli("get", "events", "-n", "lab").stdout, "the cap to act")
    assert agent.cli("logs", "kept").stdout.count("\n") == 3000


def test_replaced_monitors_drop_nothing(mesh):
    agent = mesh.lone()
    steps = "; ".join(f"echo {each}; {wait_for_file(mesh.folder / str(each))}" for each in range(4))
    agent.apply(pod("p", steps))
    monitor = parent_of(agent.wait_pid("p"))
    for step in range(3):
        until(lambda: logs(agent, "p").stdout.endswith(f"{step}\n"), "its next line")
        if step > 0:
            [monitor] = [each for each in children_of(agent.spawner()) if process_state(each) != "Z"]
        os.kill(monitor, signal.SIGKILL)
        (mesh.folder / str(step)).touch()
    until(lambda: logs(agent, "p").stdout.endswith("3\n"), "its last line")
    assert agent.cli("logs", "p").stdout == "0\n1\n2\n3\n"


def test_a_jobs_log_tells_of_members_whose_pods_are_gone(mesh):
    agent = mesh.lone()
    agent.apply(job("j", "echo hi", replicas=2))
    agent.wait_job("j", "Completed")
    agent.cli("delete", "pod", "j-w-0")
    done = agent.cli("logs", "job/j", status=1)
    assert done.stdout == "[j-w-1/main] hi\n" and "1 finished pod of task w was deleted" in done.stderr


def test_output_that_a_power_cut_took_after_the_result_was_saved_is_marked(mesh):
    agent = mesh.lone()
    agent.apply(pod("p", "echo result", restartPolicy="OnFailure"))
    files = agent.data / "pods" / agent.wait_task("p", "Succeeded")["metadata"]["uid"]
    agent.kill()
    shutil.rmtree(files)
    agent.start().wait_ready()
    until(lambda: logs(agent, "p").returncode == 1, "the node to take stock")
    assert "the node lost power" in agent.cli("logs", "p", status=1).stdout


def test_the_tail_of_a_pod_that_writes_faster_than_it_is_read_has_its_lines(mesh):
    agent = mesh.lone()
    agent.apply(pod("p", "exec timeout 60 yes"))
    agent.wait_pid("p")
    until(lambda: logs(agent, "p").stdout, "some output")
    for _ in range(5):
        assert agent.cli("logs", "p", "--tail", 3).stdout.split() == ["y"] * 3


def test_the_cap_takes_the_output_of_ended_pods_first_and_then_of_running_ones(mesh):
    agent = mesh.lone("--output-cap", "2Mi")
    more = mesh.folder / "more"
    agent.apply(pod("old", "yes | head -c 1500000"))
    agent.wait_task("old", "Succeeded")
    assert len(agent.cli("logs", "old").stdout) == 1500000
    agent.apply(pod("new", f"yes | head -c 1500000; {wait_for_file(more)}; yes | head -c 5000000; "
                           f"touch {mesh.folder}/done; exec sleep 600"))
    until(lambda: "dropped" in logs(agent, "old").stdout[:100], "the older output to go")
    until(lambda: len(agent.cli("logs", "new").stdout) == 1500000, "the newer output to be whole")
    more.touch()
    until((mesh.folder / "done").exists, "the pod to write")
    until(lambda: int(subprocess.run(["du", "-sk", agent.data / "pods"], capture_output=True)
                      .stdout.split()[0]) < 2500, "the output to fit")


def test_output_that_a_full_disk_refuses_leaves_a_notice(mesh):
    need_namespaces("--mount")
    agent = mesh.agent()
    pods, again = agent.data / "pods", mesh.folder / "again"
    pods.mkdir(parents=True)
    agent.under("unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size=1m pods {pods} && exec "$@"', "sh")
    agent.start().wait_ready()
    agent.apply(pod("p", "echo first; cat /dev/zero > filler 2> /dev/null; "
                         "dd if=/dev/zero bs=9000 count=1 status=none; "
                         f"{wait_for_file(again)}; rm filler; echo last"))
    agent.wait_pid("p")
    notice = "\npicket: some output was lost: the node's disk refused it\n"
    until(lambda: logs(agent, "p").stdout.endswith(notice), "a notice while the disk is full")
    again.touch()
    agent.wait_task("p", "Succeeded")
    assert agent.cli("logs", "p", status=1).stdout == f"first\n{notice}last\n"
