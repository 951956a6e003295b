"""An image that one node has reaches the others."""

import functools
import os
import re
import signal

from callers import ADA, namespace
from harness import free_address, job, until
from image_pods import image_pod, listed, output, refusal, status_with, stored
from images import NAME, Image, busybox, needs_images, output_of
from network import Network
from registry import Registry, counting, flags_for, pull_secret

pytestmark = needs_images

OTHER = "example.test/other:1"


@functools.cache
def other():
    return Image(OTHER)


@functools.cache
def large():
    return Image(edit=lambda root: (root / "noise").write_bytes(os.urandom(6 << 20)))


def rows(agent):
    return [line.split() for line in agent.cli("image", "list").stdout.splitlines()[1:]]


def gang_of(name, image, replicas):
    gang = job(name, "true", replicas=replicas)
    [container] = gang["spec"]["tasks"][0]["template"]["spec"]["containers"]
    container.update(image=image, command=None)
    return gang


def largest_blob(agent):
    return max(agent.data.glob("images/sha256-*/layout/blobs/sha256/*"), key=lambda path: path.stat().st_size)


def arrived(agent):
    return sum(path.stat().st_size for path in agent.data.glob("images/work-*/partial/*.part"))


def test_an_import_reaches_every_node_until_it_is_replaced_or_removed(mesh):
    n1, n2, n3 = mesh.form(3)
    n1.cli("image", "import", busybox().docker_archive)
    n3.apply(gang_of("gang", NAME, 3))
    n3.wait_job("gang", "Completed")
    assert [n3.cli("logs", f"gang-w-{index}").stdout for index in range(3)] == [NAME + "\n"] * 3
    assert [(row[0], row[3], row[-1]) for row in rows(n2)] == [(NAME, "imported", "n1,n2,n3")]
    assert stored(n2) == stored(n1)

    n1.apply(image_pod("user", NAME, ["sleep", "600"], node="n1"))
    n1.wait_task("user", "Running")
    old = listed(n1)[NAME]["digest"]
    n2.cli("image", "import", other().oci_archive, NAME)
    assert output(n1, image_pod("near", NAME)) == OTHER + "\n" and n1.pod("near")["spec"]["nodeName"] == "n2"
    assert {row[3]: row[-1] for row in rows(n3)} == {"imported": "n2", "imported,outdated": "n1,n3"}
    assert output(n1, image_pod("new", NAME, policy="Never", node="n1")) == OTHER + "\n"
    assert n1.cli("exec", "user", "--", "cat", "/etc/image").stdout == NAME + "\n"
    assert output(n1, image_pod("pinned", f"{NAME}@{old}", node="n2")) == NAME + "\n"
    assert output(n1, image_pod("always", NAME, policy="Always", node="n2")) == OTHER + "\n"

    n1.apply(image_pod("busy", NAME, ["sleep", "600"], node="n2"))
    n1.wait_task("busy", "Running")
    assert "in use by a pod on n2" in n3.cli("image", "remove", NAME, status=1).stderr
    assert NAME in listed(n1) and NAME in listed(n3)
    n1.cli("image", "remove", NAME, "--node", "n3")
    assert NAME in listed(n1) and NAME not in listed(n3)
    n3.cli("image", "pull", NAME)
    assert listed(n3)[NAME]["digest"] == listed(n2)[NAME]["digest"]
    n1.cli("delete", "pod", "busy", "user")
    n3.cli("image", "remove", NAME)
    assert [row[0] for row in rows(n1)] == [f"example.test/busybox@{old}"]
    assert "the mesh has no image" in n1.cli("image", "remove", NAME, status=1).stderr


def test_an_outdated_import_never_stands_in_for_one_on_a_node_that_is_away(mesh):
    n1, n2, n3 = mesh.form(3)
    n1.cli("image", "import", busybox().oci_archive)
    n3.cli("image", "import", other().oci_archive, NAME)
    n3.stop()
    until(lambda: "n3(away)" in [row[-1] for row in rows(n1)], "n3 to be away")
    assert "from n3: the node is away" in refusal(n1, image_pod("outdated", NAME, node="n1"))
    n2.cli("image", "import", other().oci_archive, NAME)
    assert output(n1, image_pod("current", NAME, node="n1")) == OTHER + "\n"
    assert "is now only on n3" in n1.cli("image", "remove", NAME, status=1).stderr
    assert listed(n1) == listed(n2) == {}


def test_a_site_downloads_an_image_once_though_a_node_has_no_uplink(mesh):
    with counting(busybox()) as hub:
        n1, n2 = mesh.form(2, *flags_for(hub.address))
        mesh.agent("--capacity", "cpu=1", "--listen", free_address(), "--join",
                   n1.cli("token").stdout.strip()).start().wait_ready()
        name = f"{hub.address}/app:1"
        hub.flowing.clear()
        n1.apply(gang_of("gang", name, 3))

        def waiting():
            messages = [each["status"].get("message", "") for each in n1.pods()]
            return sum(bool(re.search(f"waiting for n[12] to pull {name}", each)) for each in messages) == 2

        until(waiting, "two nodes to wait for the third")
        hub.flowing.set()
        n1.wait_job("gang", "Completed")
        assert len(hub.blob_requests) == len(set(hub.blob_requests)) == 2
        assert [(row[3], row[-1]) for row in rows(n2)] == [("pulled", "n1,n2,n3")]


def test_the_next_node_downloads_when_the_first_dies(mesh):
    with counting(busybox()) as hub:
        n1, n2, n3 = mesh.form(3, *flags_for(hub.address))
        name = f"{hub.address}/app:1"
        hub.flowing.clear()
        n1.apply(image_pod("first", name, node="n3"))
        until(lambda: hub.blob_requests, "n3 to download")
        n1.apply(image_pod("second", name, node="n2"))
        until(lambda: "waiting for n3" in n1.cli("why", "pod/second").stdout, "n2 to wait")
        n3.kill()
        hub.flowing.set()
        n1.wait_task("second", "Succeeded")


def test_a_peer_opens_a_private_image_to_no_other_namespace(mesh):
    registry = Registry(mesh)
    name = registry.push(busybox(), "lab/app:1")
    n1, n2, n3 = mesh.form(3, *flags_for(registry.address))
    n1.apply(namespace("lab", ADA), pull_secret(registry.address),
             pull_secret(registry.address, "lab", "guess"))
    assert output(n1, image_pod("pulled", name, secret=True, node="n1")) == NAME + "\n"
    by_digest = f"{name}@{listed(n1)[name]['digest']}"

    def in_lab(pod_name, image=name, **more):
        return image_pod(pod_name, image, namespace="lab", **{"node": "n2", **more})

    assert "ErrImageNeverPull" in refusal(n1, in_lab("never", policy="Never"))
    assert "ErrImageNeverPull" in refusal(n1, in_lab("pinned", by_digest, policy="Never"))
    assert "unauthorized" in refusal(n1, in_lab("guess", secret=True))
    assert stored(n2) == []
    assert output(n1, image_pod("own", name, policy="Never", node="n2")) == NAME + "\n"
    assert listed(n2)[name]["onlyFor"] == ["default"]
    assert "ErrImageNeverPull" in refusal(n1, in_lab("beside", policy="Never"))

    n1.apply(pull_secret(registry.address, "lab"))
    assert output(n1, in_lab("knows", secret=True, node="n3")) == NAME + "\n"
    assert f"copied image {name} from" in n3.log.read_text()
    assert listed(n3)[name]["onlyFor"] == ["lab"]


def test_latest_comes_from_a_peer_with_a_warning_while_the_registry_is_down_but_always_does_not(mesh):
    registry = Registry(mesh)
    name = registry.push(busybox(), "app:latest")
    n1, _ = mesh.form(2, *flags_for(registry.address))
    n1.apply(pull_secret(registry.address))
    assert output(n1, image_pod("first", name, secret=True, node="n1")) == NAME + "\n"
    registry.stop()
    assert "ErrImagePull" in refusal(n1, image_pod("always", name, policy="Always", secret=True, node="n2"))
    assert output(n1, image_pod("offline", name, secret=True, node="n2")) == NAME + "\n"
    assert "may be outdated" in n1.pod("offline")["status"]["warnings"][0]


def test_a_node_runs_only_the_image_for_its_architecture(mesh):
    foreign = Image(OTHER)
    output_of("umoci", "config", "--image", foreign.layout, "--architecture", "riscv64")
    n1, n2 = mesh.form(2)
    n1.cli("image", "import", foreign.oci_archive, NAME)
    for node in "n1", "n2":
        assert "it was imported for riscv64" in refusal(n1, image_pod(f"on-{node}", NAME, node=node))
    assert stored(n2) == []
    n1.cli("image", "import", busybox().oci_archive)
    n1.cli("image", "import", foreign.oci_archive, NAME)
    assert output(n1, image_pod("native", NAME, node="n2")) == NAME + "\n"
    assert {row[-2] == "riscv64": row[-1] for row in rows(n2)} == {True: "n1", False: "n1,n2"}


def test_a_damaged_layer_is_never_used_and_a_node_that_does_not_listen_can_send(mesh):
    n1, n2 = mesh.form(2)
    n3 = mesh.agent("--join", n1.cli("token").stdout.strip()).start().wait_ready()
    n1.cli("image", "import", busybox().oci_archive)
    with largest_blob(n1).open("r+b") as layer:
        layer.seek(1000)
        layer.write(b"rot")
    assert "from n1: its copy is damaged" in refusal(n1, image_pod("rotten", NAME, node="n2"))
    assert listed(n2) == {}
    n3.cli("image", "import", busybox().oci_archive)
    assert output(n1, image_pod("whole", NAME, node="n2")) == NAME + "\n"
    assert f"copied image {NAME} from n3" in n2.log.read_text()


def test_a_copy_goes_on_from_where_it_was_after_either_end_dies(mesh):
    network = Network(mesh)
    n1, n2, n3 = network.form(3)
    for agent in n1, n2:
        agent.cli("image", "import", large().oci_archive)
    size = largest_blob(n1).stat().st_size
    for agent in n1, n2:
        network.hosts[agent.name].shell("tc qdisc add dev eth0 root tbf rate 16mbit burst 32k latency 2s")
    n3.apply(image_pod("far", NAME, node="n3"))
    until(lambda: arrived(n3) > 1 << 20, "the copy to begin")
    assert re.search(f"n3 is copying {NAME} from n[12]", until(
        lambda: "copying" in (text := n1.cli("why", "pod/far").stdout) and text, "why to name the source"))
    n3.kill()
    kept = arrived(n3)
    assert kept < size / 2
    n3.start().wait_ready()

    until(lambda: arrived(n3) > kept, "the copy to go on")
    source = until(lambda: re.search("from (n[12])", status_with(n3, "far", "Pulling")["message"]), "a peer")
    dying, spare = (n1, n2) if source[1] == "n1" else (n2, n1)
    dying.stop(signal.SIGKILL)
    assert arrived(n3) < size
    spare.wait_task("far", "Succeeded")
    [received] = re.findall(f"copied image {NAME} from {spare.name}: ([0-9.]+) MiB", n3.log.read_text())
    assert abs(float(received) - (size - kept) / 2**20) < 0.2
    assert stored(n3) == stored(spare)
