"""Limits on memory and disk hold for each container, whatever the kernel offers."""

import json
import os
import shlex
import shutil

import pytest
from callers import ADA, User, namespace, needs_root
from harness import PICKET, container, pod, shell_in, until, wait_for_file
from images import NAME, busybox, needs_images


def holds(mebibytes, then="pass"):
    return ["/usr/bin/python3", "-c", f"import os, time; x = b'x' * ({mebibytes} << 20); {then}"]


def limited(command, name="main", **limits):
    limits = {key.replace("_", "-"): value for key, value in limits.items()}
    return container(command, name=name, resources={"limits": limits})


def ended(agent, name="p"):
    """The pod's status, and how each container ended."""
    until(lambda: agent.pod(name)["status"]["taskStatus"] in ("Succeeded", "Failed"), f"pod {name} to end")
    status = agent.pod(name)["status"]
    return status, {each["name"]: each["state"]["terminated"] for each in status["containerStatuses"]}


def reasons(agent, name="p"):
    return {key: value["reason"] for key, value in ended(agent, name)[1].items()}


def with_the_controller(mesh, agent):
    pass


def without_the_controller(mesh, agent):
    if not os.path.ismount("/sys/fs/cgroup/memory"):
        pytest.skip("only a v1 hierarchy can be hidden")
    private = mesh.namespace()
    shell_in(private, "umount /sys/fs/cgroup/memory")
    agent.under(*private)


def as_an_ordinary_user(mesh, agent):
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    mesh.folder.chmod(0o777)
    agent.program = [shutil.copy(PICKET, mesh.folder)]
    agent.under("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


@pytest.fixture(params=[with_the_controller, without_the_controller, as_an_ordinary_user])
def any_node(request, mesh):
    agent = mesh.agent("--capacity", "cpu=4,memory=8Gi")
    request.param(mesh, agent)
    return agent.start().wait_ready()


def test_a_container_is_held_to_its_own_limit_whatever_the_others_ask(any_node, mesh):
    done = mesh.folder / "done"
    hog = limited(holds(200, "time.sleep(60)"), memory="50Mi")
    any_node.apply(
        pod("init", containers=[hog], initContainers=[container("true", name="first")]),
        pod("larger", containers=[hog, limited(wait_for_file(done) + "; exit 3", "other", memory="1Gi")]),
    )
    assert reasons(any_node, "init") == {"main": "OOMKilled"}
    until(
        lambda: "terminated" in any_node.pod("larger")["status"]["containerStatuses"][0]["state"], "the kill"
    )
    done.touch()
    assert reasons(any_node, "larger") == {"main": "OOMKilled", "other": "Error"}


def test_an_oom_kill_ends_the_container_whole(any_node):
    script = (
        "/usr/bin/python3 -c \"import time; x = b'x' * (200 << 20); time.sleep(60)\" | cat; exec sleep 600"
    )
    any_node.apply(pod("p", containers=[limited(script, memory="64Mi")]))
    status, exits = ended(any_node)
    assert (status["phase"], exits["main"]["reason"], exits["main"]["exitCode"]) == (
        "Failed",
        "OOMKilled",
        137,
    )


def test_a_shell_that_outlives_the_killed_process_is_no_success(mesh):
    agent = mesh.lone()
    agent.apply(
        pod("p", containers=[limited("dd if=/dev/zero bs=200M count=1 | cat; echo after", memory="64Mi")])
    )
    if "picket/enforces-memory" not in agent.get("/api/v1/nodes/n1")["metadata"]["labels"]:
        pytest.skip("no memory cgroup can be made here")
    assert reasons(agent) == {"main": "OOMKilled"}


def test_the_processes_of_a_container_count_together_and_shared_pages_once(any_node):
    forks = "[os.fork() or (time.sleep(1), os._exit(0)) for _ in range(5)]; [os.wait() for _ in range(5)]"
    several = f"for i in 1 2 3 4; do {shlex.join(holds(40, 'time.sleep(60)'))} & done"
    any_node.apply(
        pod("shared", containers=[limited(holds(40, forks), memory="100Mi")]),
        pod("several", containers=[limited(several + "; wait", memory="100Mi")]),
    )
    assert reasons(any_node, "shared") == {"main": "Completed"}
    assert reasons(any_node, "several") == {"main": "OOMKilled"}


@needs_images
def test_a_container_in_an_image_reads_its_own_limit_where_java_looks(mesh):
    agent = mesh.lone()
    agent.cli("image", "import", busybox().oci_archive)
    # The JVM joins the mount point to what is left of its cgroup's path after the mount's root.
    script = (
        "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null; "
        "grep -E '^0::|:memory:' /proc/self/cgroup | head -1 | cut -d: -f3; "
        "grep -E ' /sys/fs/cgroup(/memory)? .* cgroup2? ' /proc/self/mountinfo | cut -d' ' -f4; "
        "test -e /sys/fs/cgroup/memory.max -o -e /sys/fs/cgroup/cpuset/cpuset.cpus"
    )
    agent.apply(
        pod(
            "p",
            containers=[
                {**limited(script, name, memory=size), "image": NAME}
                for name, size in (("a", "32Mi"), ("b", "64Mi"))
            ],
        )
    )
    assert reasons(agent) == {"a": "Completed", "b": "Completed"}
    for name, size in ("a", 32 << 20), ("b", 64 << 20):
        limit, own, root = agent.cli("logs", "p", "-c", name).stdout.split()
        assert (int(limit), own) == (size, root)


def assert_evicted(agent, words):
    status = ended(agent)[0]
    assert (status["phase"], status["reason"]) == ("Failed", "Evicted") and words in status["message"]
    assert not list(agent.data.rglob("big"))


@pytest.mark.parametrize("then", ["exec sleep 600", "exit 0"])
def test_a_pod_is_evicted_at_its_ephemeral_storage_limit(any_node, then):
    writer = limited(f"head -c 20M /dev/zero > big; {then}", ephemeral_storage="5Mi")
    any_node.apply(pod("p", containers=[writer], restartPolicy="OnFailure"))
    assert_evicted(any_node, "ephemeral-storage limit of 5Mi")


def test_a_deleted_file_that_is_still_open_counts(any_node):
    writer = limited(
        "exec 3> big; rm big; head -c 20M /dev/zero >&3; exec sleep 600", ephemeral_storage="5Mi"
    )
    any_node.apply(pod("p", containers=[writer]))
    assert_evicted(any_node, "ephemeral-storage limit of 5Mi")


def test_a_deleted_file_that_it_only_reads_does_not_count(mesh):
    agent = mesh.lone()
    model = mesh.folder / "model"
    model.write_bytes(b"x" * (20 << 20))
    script = f"exec 3< {model}; rm {model}; sleep 600 &"  # The child has it at the last measurement.
    agent.apply(pod("p", containers=[limited(script, ephemeral_storage="5Mi")]))
    assert ended(agent)[0]["phase"] == "Succeeded"


@needs_images
def test_an_init_containers_layer_does_not_count_against_the_next(mesh):
    agent = mesh.lone()
    agent.cli("image", "import", busybox().oci_archive)
    writer = {**limited("head -c 7000000 /dev/zero > /big", ephemeral_storage="10Mi"), "image": NAME}
    agent.apply(pod("p", containers=[writer], initContainers=[{**writer, "name": "first"}]))
    assert ended(agent)[0]["phase"] == "Succeeded"


def test_a_thread_that_spawns_programs_is_not_counted_twice(any_node):
    spawns = ("import subprocess, threading; "
              "threading.Thread(target=lambda: [subprocess.run('true') for _ in range(1000)]).start()")
    any_node.apply(pod("p", containers=[limited(holds(60, spawns), memory="100Mi")]))
    assert reasons(any_node) == {"main": "Completed"}


def test_a_pod_within_its_limit_is_left_alone(any_node):
    script = "head -c 3M /dev/zero > a; ln a b; ln a c; ln -s /usr d; truncate -s 1G sparse"
    any_node.apply(pod("p", containers=[limited(script, ephemeral_storage="5Mi")]))
    assert ended(any_node)[0]["phase"] == "Succeeded"


def test_a_size_limit_holds_while_the_agent_is_away(mesh):
    agent = mesh.lone()
    go, point = mesh.folder / "go", mesh.folder / "cache"
    point.mkdir()
    writer = container(
        f"{wait_for_file(go)}; head -c 20M /dev/zero > {point}/big; exec sleep 600",
        volumeMounts=[{"name": "c", "mountPath": str(point)}],
    )
    agent.apply(pod("p", containers=[writer], volumes=[{"name": "c", "emptyDir": {"sizeLimit": "5Mi"}}]))
    pid = agent.wait_pid("p")
    agent.stop()
    go.touch()
    until(lambda: not os.path.exists(f"/proc/{pid}"), "the monitor to stop it")
    assert_evicted(agent.start().wait_ready(), 'volume "c" held more than its sizeLimit of 5Mi')


@needs_images
def test_what_a_container_writes_over_its_image_counts_against_its_own_limit(mesh):
    agent = mesh.lone()
    agent.cli("image", "import", busybox().oci_archive)
    writer = limited("head -c 20971520 /dev/zero > /big; exec sleep 600", ephemeral_storage="5Mi")
    other = limited("exec sleep 600", "other", ephemeral_storage="100Mi")
    agent.apply(pod("p", containers=[{**writer, "image": NAME}, other]))
    assert_evicted(agent, 'container "main" held more than its ephemeral-storage limit of 5Mi')


@needs_root
def test_a_pod_inherits_nothing_from_the_one_before(mesh):
    agent = mesh.lone()
    agent.apply(namespace("lab", ADA))
    script = "echo $PPID; nice; cat /proc/self/cgroup"
    seen = []
    for _ in range(3):
        agent.cli("run", "--", "sh", "-c", "renice -n 19 -p $PPID")
        monitor, niceness, *cgroups = (
            User(agent, ADA).cli("run", "-n", "lab", "--", "sh", "-c", script).stdout.split()
        )
        assert int(niceness) == os.nice(0)
        seen.append((monitor, json.dumps(cgroups)))
    assert all(len(set(each)) == 3 for each in zip(*seen))
