"""What becomes of pods when their agent, their monitor, the spawner or the whole machine goes."""

import os
import re
import signal
import time
import uuid
from pathlib import Path

import pytest
from harness import OLD_KERNEL, parent_of, pod, process_state, shell_in, until, wait_for_file

KERNELS = pytest.mark.parametrize("kernel", [[], [OLD_KERNEL]], ids=["this_kernel", "4.19"])
KEEPS_EXIT_STATUS = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 15)


def container_status(agent, name, task_status):
    [status] = agent.wait_task(name, task_status)["status"]["containerStatuses"]
    return status


def wait_output(agent, name, text):
    until(lambda: agent.cli("logs", name).stdout == text, f"{name} to print {text!r}")


def kill_and_wait(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    until(lambda: all(process_state(pid) in (None, "Z") for pid in pids), f"{pids} to die")


def with_cgroups(agent):
    if not agent.cgroups():
        pytest.skip("no cgroup is writable")
    return agent


def monitor_of(agent, name):
    title = f"picket-monitor {agent.pod(name)['metadata']['uid']}".encode()

    def find():
        for pid in (agent.cgroups()[0] / "monitors/cgroup.procs").read_text().split():
            try:
                if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(title):
                    return int(pid)
            except (FileNotFoundError, ProcessLookupError):
                continue

    return until(find, f"{name} to have a monitor")


def test_a_teardown_keeps_its_deadline_across_a_restart_and_without_an_agent(mesh):
    agent = mesh.lone()
    script = "trap 'echo term' TERM; echo ready; while :; do sleep 0.05; done"
    agent.apply(pod("deaf", script, terminationGracePeriodSeconds=3))
    pid = agent.wait_pid("deaf")
    wait_output(agent, "deaf", "ready\n")
    before = time.monotonic()
    agent.cli("delete", "pod", "deaf", "--wait=false")
    wait_output(agent, "deaf", "ready\nterm\n")
    [state] = (agent.data / "pods").glob("*/state")
    saved = state.read_bytes()
    agent.kill()
    agent.start().wait_ready().kill()
    assert process_state(pid) is None or state.read_bytes() == saved

    until(lambda: process_state(pid) is None, "the monitor to kill the pod")
    assert time.monotonic() - before >= 3
    agent.start().wait_ready()
    until(lambda: agent.pod("deaf") is None, "the pod to go")


def test_an_agent_sweeps_its_own_orphans_and_no_other_agents(mesh):
    ours, theirs = with_cgroups(mesh.lone()), mesh.lone()
    orphans = {}
    for agent in ours, theirs:
        cgroups = [root / "pods/orphan/child" for root in agent.cgroups()]
        agent.kill()
        process = mesh.spawn(["sleep", 600])
        for cgroup in cgroups:
            cgroup.mkdir(parents=True)
            (cgroup / "cgroup.procs").write_text(str(process.pid))
        orphans[agent] = process, cgroups

    for agent in ours, theirs:
        process, cgroups = orphans[agent]
        assert process.poll() is None and all(each.exists() for each in cgroups)
        agent.start().wait_ready()
        until(lambda: process.poll() is not None, "the orphan to be killed")
        until(lambda: not any(each.parent.exists() for each in cgroups), "its cgroups to go")


def test_after_a_reboot_pods_follow_their_restart_policy(mesh):
    namespace = mesh.namespace()
    agent = mesh.agent("--capacity", "cpu=4").under(*namespace).start().wait_ready()
    policies = {"never": "Never", "on-failure": "OnFailure", "always": "Always"}
    agent.apply(pod("done", "echo run", restartPolicy="OnFailure"),
                *(pod(name, "echo run; exec sleep 600", restartPolicy=policies[name]) for name in policies))
    pids = [agent.wait_pid(name) for name in policies]
    for name in policies:
        wait_output(agent, name, "run\n")
    agent.wait_task("done", "Succeeded")
    agent.kill()
    kill_and_wait(*map(parent_of, pids), *pids)
    (mesh.folder / "boot_id").write_text(f"{uuid.uuid4()}\n")
    shell_in(namespace, f"mount --bind {mesh.folder}/boot_id /proc/sys/kernel/random/boot_id")

    agent.start().wait_ready()
    ended = container_status(agent, "never", "Failed")["state"]["terminated"]
    assert (ended["reason"], ended["message"]) == ("ContainerStatusUnknown", "the node restarted")
    for name in "on-failure", "always":
        until(lambda: container_status(agent, name, "Running")["restartCount"] == 1, "one restart")
        wait_output(agent, name, "run\n")
        assert agent.cli("logs", "--previous", name).stdout == "run\n"
    assert container_status(agent, "done", "Succeeded")["restartCount"] == 0
    assert [agent.cli("logs", name).stdout for name in ("never", "done")] == ["run\n", "run\n"]


@KERNELS
@pytest.mark.parametrize("monitor_saw_the_exit", [True, False], ids=["exited", "monitor_killed"])
def test_a_reused_pid_is_never_signalled(mesh, kernel, monitor_saw_the_exit):
    namespace = mesh.namespace(pids=True)
    agent = mesh.agent("--capacity", "cpu=4").under(*namespace, *kernel).start().wait_ready()
    leave = mesh.folder / "leave"
    agent.apply(pod("old", f"{wait_for_file(leave)}; exit 7", terminationGracePeriodSeconds=0))
    pid = agent.wait_pid("old")
    monitor = int(shell_in(namespace, f"cut -d' ' -f4 /proc/{pid}/stat"))
    agent.kill()
    if not monitor_saw_the_exit:
        shell_in(namespace, f"kill -KILL {monitor}")  # Its record goes on naming both PIDs.
    leave.touch()
    for each in monitor, pid:
        until(lambda: shell_in(namespace, f"[ -e /proc/{each} ] || echo free"), f"PID {each} to be free")
        # The count then goes far ahead, or the next shell might take the other PID.
        last = "/proc/sys/kernel/ns_last_pid"
        reuse = f"echo {each - 1} > {last}; sleep 600 >/dev/null & echo $!; echo 9000 > {last}"
        assert int(shell_in(namespace, reuse)) == each

    agent.start().wait_ready()
    ended = container_status(agent, "old", "Failed")["state"]["terminated"]
    expected = (7, "Error") if monitor_saw_the_exit else (137, "ContainerStatusUnknown")
    assert (ended["exitCode"], ended["reason"]) == expected
    agent.cli("delete", "pod", "old")
    assert shell_in(namespace, f"cut -d' ' -f2,3 /proc/{monitor}/stat /proc/{pid}/stat") == "(sleep) S\n" * 2


@KERNELS
def test_a_pod_runs_on_when_its_monitor_is_killed_and_loses_no_output(mesh, kernel):
    agent = with_cgroups(mesh.agent("--capacity", "cpu=4").under(*kernel).start().wait_ready())
    speak, spoke, leave = (mesh.folder / name for name in ("speak", "spoke", "leave"))
    agent.apply(pod("p", f"setsid sleep 600 & echo $! > {mesh.folder}/daemon; echo one; "
                         f"{wait_for_file(speak)}; echo two; touch {spoke}; "
                         f"{wait_for_file(leave)}; echo three; exit 7"))
    pid = agent.wait_pid("p")
    wait_output(agent, "p", "one\n")
    monitor = parent_of(pid)
    os.kill(agent.pid, signal.SIGSTOP)  # So that the pod writes while it has no monitor.
    try:
        kill_and_wait(monitor)
        speak.touch()
        until(spoke.exists, "the pod to survive its write")
    finally:
        os.kill(agent.pid, signal.SIGCONT)
    wait_output(agent, "p", "one\ntwo\n")
    assert agent.wait_pid("p") == pid

    leave.touch()
    ended = container_status(agent, "p", "Failed")["state"]["terminated"]
    outcomes = [(7, "Error")]
    if kernel or not KEEPS_EXIT_STATUS:
        outcomes.append((137, "ContainerStatusUnknown"))  # If init reaps it first.
    assert (ended["exitCode"], ended["reason"]) in outcomes
    assert agent.cli("logs", "p").stdout == "one\ntwo\nthree\n"
    assert process_state(int((mesh.folder / "daemon").read_text())) is None


def test_a_pod_outlives_every_picket_process_and_can_still_be_stopped(mesh):
    agent = with_cgroups(mesh.lone())
    agent.apply(pod("p", "trap '' TERM; echo ready; exec sleep 600", terminationGracePeriodSeconds=1))
    pid = agent.wait_pid("p")
    wait_output(agent, "p", "ready\n")
    monitor = parent_of(pid)
    agent.kill()
    kill_and_wait(monitor)

    agent.start().wait_ready()
    heir = monitor_of(agent, "p")
    kill_and_wait(agent.spawner(), heir)
    until(lambda: "was replaced" in agent.log.read_text(), "a new spawner")
    assert monitor_of(agent, "p") not in (monitor, heir)
    assert (agent.wait_pid("p"), process_state(pid)) == (pid, "S")
    agent.cli("delete", "pod", "p")
    assert process_state(pid) is None


def test_a_pod_whose_cgroups_were_removed_while_its_agent_was_down_starts_again(mesh):
    agent = with_cgroups(mesh.lone())
    agent.apply(pod("p", restartPolicy="Always"))
    pid = agent.wait_pid("p")
    cgroups = [each for root in agent.cgroups() for each in root.glob("pods/*/")
               if str(pid) in (each / "cgroup.procs").read_text().split()]
    agent.kill()
    kill_and_wait(parent_of(pid), pid)
    until(lambda: process_state(pid) is None, "it to be reaped")
    assert cgroups
    for cgroup in cgroups:
        cgroup.rmdir()
    agent.start().wait_ready()
    until(lambda: container_status(agent, "p", "Running")["state"].get("running", {}).get("pid", pid) != pid,
          "it to run again")


def test_a_killed_spawner_is_replaced_by_one_that_starts_pods_alike(mesh):
    agent = mesh.agent("--capacity", "cpu=4").under("prlimit", "--nofile=512:").start().wait_ready()
    script = "ulimit -n; umask; ls /proc/$$/fd; cat /proc/$PPID/cgroup /proc/$PPID/comm"
    outputs = []
    for name in "first", "second", "third":
        agent.apply(pod(name, script))
        agent.wait_task(name, "Succeeded")
        outputs.append(agent.cli("logs", name).stdout)
        kill_and_wait(agent.spawner())
    assert outputs[0].startswith("512\n0022\n0\n1\n2\n")
    assert outputs == outputs[:1] * 3
