"""Init containers, sidecars, run limits, devices and ports, as a user meets them."""

import socket
import sys

from harness import container, job, pod, process_state, until, wait_for_file


def columns(agent, name):
    """READY and STATUS."""
    return agent.cli("get", "pod", name, "--no-headers").stdout.split()[1:3]


def wait_columns(agent, name, *expected):
    until(lambda: columns(agent, name) == list(expected), f"{name} to show {expected}")


def test_init_containers_run_in_order_and_a_sidecar_ends_with_the_pod(mesh):
    agent = mesh.lone()
    first, second, leave = (mesh.folder / name for name in ("first", "second", "leave"))
    agent.apply(pod("p", f"cat notes; {wait_for_file(leave)}", initContainers=[
        container(f"echo fetching; {wait_for_file(first)}; echo a > notes", name="fetch"),
        container("exec sleep 600", name="proxy", restartPolicy="Always"),
        container(f"{wait_for_file(second)}; echo b >> notes", name="unpack")]))
    wait_columns(agent, "p", "0/2", "Init:0/3")
    assert agent.pod("p")["status"]["phase"] == "Pending"
    first.touch()
    assert agent.cli("logs", "-f", "p", "-c", "fetch").stdout == "fetching\n"
    wait_columns(agent, "p", "1/2", "Init:2/3")

    agent.kill()
    second.touch()
    agent.start().wait_ready()
    wait_columns(agent, "p", "2/2", "Running")
    leave.touch()
    statuses = agent.wait_task("p", "Succeeded")["status"]["initContainerStatuses"]
    assert [each["state"]["terminated"]["exitCode"] for each in statuses] == [0, 143, 0]
    assert agent.cli("logs", "p").stdout == "a\nb\n"


def test_a_failed_init_container_fails_its_pod_or_is_retried(mesh):
    agent = mesh.lone()
    init = [container("exit 3", name="setup")]
    agent.apply(pod("never", "echo ran", initContainers=init),
                pod("again", "echo ran", initContainers=init, restartPolicy="OnFailure"))
    agent.wait_task("never", "Failed")
    assert columns(agent, "never") == ["0/1", "Init:Error"]
    assert agent.cli("logs", "never").stdout == ""
    wait_columns(agent, "again", "0/1", "Init:CrashLoopBackOff")


def test_a_run_limit_holds_while_the_agent_is_away(mesh):
    agent = mesh.lone()
    started = mesh.folder / "pid"
    agent.apply(pod("p", f"trap 'exit 0' TERM; echo $$ > {started}; sleep 600 & wait",
                    activeDeadlineSeconds=2))
    pid = int(until(lambda: started.exists() and started.read_text(), "the pod to start"))
    agent.kill()
    until(lambda: process_state(pid) is None, "the monitor to stop the pod")
    agent.start().wait_ready()
    assert agent.wait_task("p", "Failed")["status"]["reason"] == "DeadlineExceeded"
    assert columns(agent, "p") == ["0/1", "DeadlineExceeded"]


def test_run_takes_a_time_and_a_priority(mesh):
    agent = mesh.lone()
    assert "urgent" in agent.cli("run", "--priority", "urgent", "--", "true", status=1).stderr
    agent.apply({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass",
                 "metadata": {"name": "urgent"}, "value": 100})
    done = agent.cli("run", "--name", "j", "--priority", "urgent", "--time", "500ms", "--", "sleep", 600,
                     status=143)
    assert "run limit of 1s" in done.stderr
    assert agent.pods("j")[0]["spec"]["priority"] == 100


def test_each_pod_sees_only_its_own_gpus(mesh):
    agent = mesh.agent("--capacity", "cpu=4,nvidia.com/gpu=4").start().wait_ready()
    show = ["--", "sh", "-c", 'echo "[${CUDA_VISIBLE_DEVICES-unset}] $NVIDIA_VISIBLE_DEVICES"']
    lines = agent.cli("run", "--replicas", 2, "--gpus", 2, *show).stdout.splitlines()
    assert sorted(lines) == ["[0,1] 0,1", "[2,3] 2,3"]
    done = agent.cli("run", "--env", "CUDA_VISIBLE_DEVICES=0", *show)
    assert done.stdout == "[] none\n"
    assert 'gets CUDA_VISIBLE_DEVICES=""' in done.stderr


def test_a_job_waits_for_a_port_that_a_program_of_the_node_holds(mesh):
    agent = mesh.lone()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        web = job("web", "true")
        web["spec"]["tasks"][0]["template"]["spec"]["containers"][0]["ports"] = [{"containerPort": port}]
        agent.apply(web)

        def blames_the_port():
            state = agent.job("web")["status"]["state"]
            return f"{port}/TCP" in state.get("message", "") and "pid" not in state["message"]

        until(blames_the_port, "the scheduler to know of the port")
        assert f"{port}/TCP" in agent.cli("why", "web").stdout
        assert agent.pods("web") == []
    agent.wait_job("web", "Completed")


def test_a_pods_own_listener_is_not_taken_for_the_nodes(mesh):
    agent = mesh.lone()
    serve = ("import socket, time; s = socket.create_server(('127.0.0.1', 0)); "
             "print(s.getsockname()[1], flush=True); time.sleep(600)")
    agent.apply(pod("server", [sys.executable, "-c", serve]))
    agent.wait_pid("server")
    port = int(until(lambda: agent.cli("logs", "server").stdout, "the pod to listen"))
    agent.stop()
    agent.start().wait_ready()
    agent.apply(pod("rival", containers=[container("true", ports=[{"containerPort": port}])]))
    until(lambda: f"{port}/TCP is in use by python" in agent.cli("why", "rival").stdout, "a failed start")
