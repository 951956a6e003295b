"""Counted devices, played by files of the test's own for two devices that it is harmless to open."""

import json
import os
import shutil
import signal
import stat
import uuid
from pathlib import Path

import pytest
from harness import PICKET, container, parent_of, pod, process_state, shell_in, until, wait_for_file
from images import NAME, busybox, needs_images
from sandbox import own_cgroups

CAMERA = "example.com/camera"
GPU = "nvidia.com/gpu"
NUMBERS = {"a": os.makedev(10, 229), "b": os.makedev(10, 237)}  # fuse and loop-control.


@pytest.fixture
def dev(mesh):
    """A folder with the device files a and b."""
    folder = mesh.folder / "dev"
    folder.mkdir()
    try:
        for name, number in NUMBERS.items():
            os.mknod(folder / name, stat.S_IFCHR | 0o600, number)
            os.close(os.open(folder / name, os.O_RDONLY))
    except OSError as error:
        pytest.skip(f"cannot make and open a device file: {error}")
    return folder


def cameras(dev, *names):
    return [word for name in names for word in ("--device", f"{CAMERA}={dev / name}")]


def asking(name, script, resource=CAMERA, count=1, **more):
    limits = {"resources": {"limits": {resource: str(count)}}} if count else {}
    return pod(name, containers=[container(script, **limits, **more)], terminationGracePeriodSeconds=0)


def opens(folder):
    """For each of a and b, it prints the name if it can open that, or "denied" or "error"."""
    return (f'for d in a b; do if said=$( (: <{folder}/$d) 2>&1); then echo $d; else '
            'case $said in *"not permitted"*) echo denied;; *) echo error;; esac; fi; done')


def report(agent, manifest):
    """What it prints before "done"."""
    name = manifest["metadata"]["name"]
    agent.apply(manifest)
    agent.wait_task(name, "Running")
    until(lambda: agent.cli("logs", name).stdout.endswith("done\n"), f"{name} to report")
    return agent.cli("logs", name).stdout.split()[:-1]


def staying(script):
    return f"{script}; echo done; exec sleep 600"


@pytest.mark.parametrize("means", ["v1", "bpf"])
def test_each_host_pod_opens_its_own_device_and_no_other(mesh, dev, means):
    agent = mesh.agent("--capacity", "cpu=4", *cameras(dev, "a", "b"))
    if ("devices" if means == "v1" else "") not in own_cgroups():
        pytest.skip("this machine lacks that hierarchy")
    if means == "bpf" and "devices" in own_cgroups():
        namespace = mesh.namespace()
        shell_in(namespace, "umount /sys/fs/cgroup/devices")
        agent.under(*namespace)
    agent.start().wait_ready()
    if refused := [each for each in agent.room("n1").get("shortfalls", []) if "Operation not perm" in each]:
        pytest.skip(refused[0])
    script = staying(f"{opens(dev)}; echo $PICKET_DEVICE_PATHS_EXAMPLE_COM_CAMERA")
    assert report(agent, asking("none", script, count=0)) == ["denied", "denied"]
    assert report(agent, asking("first", script)) == ["a", "denied", f"{dev}/a"]
    assert report(agent, asking("second", script)) == ["denied", "b", f"{dev}/b"]
    agent.apply(asking("third", "true"))
    until(lambda: CAMERA in agent.cli("why", "third").stdout, "the third to wait for a camera")


def test_a_held_device_keeps_its_index_over_a_restart_and_stays_denied(mesh, dev):
    agent = mesh.lone(*cameras(dev, "a", "b"))
    later = f"echo done; {wait_for_file(dev / 'go')}; {opens(dev)}"
    report(agent, asking("old", later))
    agent.kill()
    agent.flags = ["--capacity", "cpu=4", *cameras(dev, "b", "a")]
    agent.start().wait_ready()
    script = staying(f"{opens(dev)}; echo $PICKET_DEVICES_EXAMPLE_COM_CAMERA")
    assert report(agent, asking("new", script)) == ["denied", "b", "1"]
    (dev / "go").touch()
    agent.wait_task("old", "Succeeded")
    assert agent.cli("logs", "old").stdout.split() == ["done", "a", "denied"]


def test_a_missing_device_holds_its_pod_back_until_it_is_plugged_in(mesh, dev):
    config = mesh.folder / "agent.yaml"
    config.write_text(f"device:\n- {CAMERA}={dev}/link\n")
    agent = mesh.lone("--config", config)
    report(agent, asking("before", f"echo done; {wait_for_file(dev / 'go')}; while sleep 0.05; do "
                                   f"{opens(dev)} | grep denied && exit; done", count=0))
    early = asking("early", staying(opens(dev)))
    agent.apply(early)
    until(lambda: f"device {dev}/link is missing" in agent.pod("early")["status"].get("message", ""),
          "the reason")
    (dev / "link").symlink_to("b")
    assert report(agent, early) == ["a", "b"]
    assert report(agent, asking("none", staying(opens(dev)), count=0)) == ["a", "denied"]
    (dev / "go").touch()
    agent.wait_task("before", "Succeeded")


def write_spec(folder, **nodes):
    """Each keyword is a camera's name and its node."""
    folder.mkdir(parents=True, exist_ok=True)
    devices = [{"name": name, "containerEdits": {"deviceNodes": [node]}} for name, node in nodes.items()]
    (folder / "cameras.json").write_text(json.dumps({"cdiVersion": "0.5.0", "kind": CAMERA,
                                                     "devices": devices}))


def test_a_spec_that_comes_late_is_taken_up_also_by_a_pod_that_restarts_after_a_reboot(mesh, dev):
    inside, cdi = mesh.namespace(), mesh.folder / "run/cdi"
    agent = mesh.agent("--capacity", "cpu=4", "--cdi-dir", cdi, "--device", f"{CAMERA}={CAMERA}=x",
                       "--device", f"{CAMERA}={CAMERA}=y").under(*inside).start().wait_ready()
    services = [asking(name, staying(opens(dev))) for name in ("service", "deleted")]
    for each in services:
        each["spec"]["restartPolicy"] = "Always"
    agent.apply(services[0])
    write_spec(cdi, x={"path": str(dev / "a")}, y={"path": str(dev / "b")})
    assert [report(agent, each) for each in services] == [["a", "denied"], ["denied", "b"]]
    assert "No CDI spec" not in str(agent.room("n1").get("shortfalls"))

    pids = [agent.wait_pid(name) for name in ("service", "deleted")]
    agent.kill()
    doomed = [*map(parent_of, pids), *pids]
    for pid in doomed:
        os.kill(pid, signal.SIGKILL)
    until(lambda: all(process_state(pid) in (None, "Z") for pid in doomed), "the pods to die")
    shutil.rmtree(cdi.parent)
    (mesh.folder / "boot_id").write_text(f"{uuid.uuid4()}\n")
    shell_in(inside, f"mount --bind {mesh.folder}/boot_id /proc/sys/kernel/random/boot_id")
    agent.start().wait_ready()
    for name in "service", "deleted":
        until(lambda: "is missing" in str(agent.pod(name)["status"].get("warnings")), f"{name} to wait")
    agent.cli("delete", "pod", "deleted")
    write_spec(cdi, x={"path": str(dev / "b")}, y={"path": str(dev / "a")})
    until(lambda: agent.cli("logs", "service").stdout == "denied\nb\ndone\n", "the service to run again")


@needs_images
def test_a_node_with_numbers_and_no_type_needs_no_file_and_one_with_no_permissions_stays_shut(mesh, dev):
    def node(name, **more):
        return {"path": f"/dev/{name}", "hostPath": str(dev / "unmade"), "major": os.major(NUMBERS[name]),
                "minor": os.minor(NUMBERS[name]), **more}

    write_spec(mesh.folder / "cdi", x=node("a"), y=node("b", permissions="none"))
    agent = mesh.lone("--cdi-dir", mesh.folder / "cdi", "--device", f"{CAMERA}={CAMERA}=x",
                      "--device", f"{CAMERA}={CAMERA}=y")
    agent.cli("image", "import", busybox().oci_archive)
    assert report(agent, asking("none", staying(opens(dev)), count=0)) == ["denied", "denied"]
    assert report(agent, asking("both", staying(opens("/dev")), count=2, image=NAME)) == ["a", "denied"]


def test_a_node_that_cannot_deny_devices_says_so(mesh, dev):
    mesh.folder.chmod(0o777)
    agent = mesh.agent("--capacity", "cpu=4", *cameras(dev, "a"))
    agent.program = [shutil.copy(PICKET, mesh.folder)]
    agent.under("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups").start().wait_ready()
    assert "Devices cannot be denied" in " ".join(agent.room("n1")["shortfalls"])
    assert report(agent, asking("p", staying("echo $PICKET_DEVICES_EXAMPLE_COM_CAMERA"))) == ["0"]


def with_gpus(mesh, dev):
    """An agent with a spec in the shape that nvidia-ctk writes, beside one that is broken."""
    if Path("/proc/driver/nvidia/gpus").exists():
        pytest.skip("the real driver would disown the test's GPUs")
    cdi = mesh.folder / "cdi"
    cdi.mkdir()
    (cdi / "libdriver.so").write_text("driver\n")
    devices = [{"name": name, "containerEdits": {
                    "deviceNodes": [{"path": f"/dev/{file}", "hostPath": str(dev / file)} for file in files],
                    "env": [f"BOARD={files}"]}}
               for name, files in {"0": "a", "1": "b", "GPU-aa": "a", "GPU-bb": "b", "all": "ab"}.items()]
    # As nvidia-ctk's do, the hook finds the container's root from the state that it is sent.
    hook = ("import json, sys; bundle = json.load(sys.stdin)['bundle']; "
            "root = json.load(open(bundle + '/config.json'))['root']['path']; "
            "open(root + '/hooked', 'w').write('hooked\\n')")
    (cdi / "nvidia.json").write_text(json.dumps({
        "cdiVersion": "0.7.0", "kind": GPU, "devices": devices,
        "containerEdits": {
            "additionalGids": [44],
            "hooks": [{"hookName": "createContainer", "path": "/usr/bin/python3",
                       "args": ["/usr/bin/python3", "-c", hook]}],
            "mounts": [{"hostPath": str(cdi / "libdriver.so"), "containerPath": "/usr/lib/libdriver.so",
                        "options": ["ro", "nosuid", "nodev", "bind"]}]}}))
    (cdi / "broken.yaml").write_text("cdiVersion: 0.5.0\nkind: a.b/c\ndevises: []\n")
    return mesh.lone("--cdi-dir", cdi)


def test_gpus_are_found_in_a_cdi_spec(mesh, dev):
    agent = with_gpus(mesh, dev)
    assert "broken.yaml:3: devises: unknown field" in agent.log.read_text()
    assert agent.get("/api/v1/nodes/n1")["status"]["allocatable"][GPU] == "2"
    done = agent.cli("run", "--replicas", 2, "--gpus", 1, "--", "sh", "-c",
                     f"echo $CUDA_VISIBLE_DEVICES $({opens(dev)})")
    assert sorted(done.stdout.splitlines()) == ["GPU-aa a denied", "GPU-bb denied b"]
    agent.apply(pod("known", "true", runtimeClassName="nvidia"))
    agent.wait_task("known", "Succeeded")
    refusal = agent.apply(pod("other", "true", runtimeClassName="kata"), status=1).stderr
    assert 'runtimeClassName: "kata"' in refusal


@needs_images
def test_each_container_opens_its_own_device_and_has_its_driver(mesh, dev):
    agent = with_gpus(mesh, dev)
    agent.cli("image", "import", busybox().oci_archive)
    script = staying(f"{opens('/dev')}; echo $CUDA_VISIBLE_DEVICES $BOARD; "
                     "cat /usr/lib/libdriver.so /hooked; id -G | grep -ow 44")
    drivers = ["driver", "hooked", "44"]
    assert report(agent, asking("first", script, GPU, image=NAME)) == ["a", "error", "GPU-aa", "a", *drivers]
    assert report(agent, asking("second", script, GPU, image=NAME)) == ["error", "b", "GPU-bb", "b", *drivers]

    # Not even a privileged one, with the node's own files of them, opens what is not its own.
    privileged = asking("none", staying(opens("/host")), count=0, image=NAME,
                        securityContext={"privileged": True},
                        volumeMounts=[{"name": "dev", "mountPath": "/host"}])
    privileged["spec"]["volumes"] = [{"name": "dev", "hostPath": {"path": str(dev)}}]
    assert report(agent, privileged) == ["denied", "denied"]
