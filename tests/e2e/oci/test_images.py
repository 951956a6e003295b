"""How images get onto a node, who may use them, and how they go."""

import base64
import gzip
import hashlib
import http.client
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from callers import ADA, namespace
from harness import PATIENCE, children_of, job, pod, process_state, shell_in, until
from image_pods import image_pod, listed, output, refusal, status_with, stored
from images import NAME, Image, busybox, needs_images, output_of
from registry import PASSWORD, USER, Registry, counting, flags_for, pull_secret, stalling

pytestmark = needs_images


@pytest.mark.parametrize("kind", ["oci-archive", "docker-archive"])
def test_an_imported_archive_runs(mesh, kind):
    agent = mesh.lone()
    archive = busybox().archive(kind)
    assert agent.cli("image", "import", archive.name, cwd=archive.parent).stdout == f"image {NAME} imported\n"
    assert output(agent, image_pod("own-name", NAME)) == NAME + "\n"

    packed = mesh.folder / "odd: name.tgz"
    packed.write_bytes(gzip.compress(archive.read_bytes(), 1))
    agent.cli("image", "import", packed, "app")
    assert output(agent, image_pod("latest", "docker.io/library/app:latest")) == NAME + "\n"
    assert "docker.io/library/app:latest" in agent.cli("image", "list").stdout
    assert (agent.data / "images").stat().st_mode & 0o777 == 0o700


def test_a_damaged_archive_is_refused_and_leaves_nothing(mesh):
    agent = mesh.lone()
    cases = [(b"", "it is empty"), (b"FROM busybox\n" * 100, "no image archive: tar: ")]
    for archive in busybox().oci_archive, busybox().docker_archive:
        whole = archive.read_bytes()
        with tarfile.open(archive) as members:
            layer = max(members, key=lambda each: each.size)
        middle = layer.offset_data + layer.size // 2
        cases += [(whole[:middle], "Unexpected EOF"),
                  (gzip.compress(whole, 1)[:100_000], "unexpected end of file"),
                  (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1:], "corrupt")]
    for content, cause in cases:
        (mesh.folder / "bad.tar").write_bytes(content)
        assert cause in agent.cli("image", "import", mesh.folder / "bad.tar", status=1).stderr
        assert stored(agent) == []
    assert "No such file" in agent.cli("image", "import", mesh.folder / "none.tar", status=1).stderr


def test_two_images_with_one_label_are_not_taken_for_each_other(mesh):
    agent = mesh.lone()
    images, layout = [busybox(), Image("example.test/other:1")], mesh.folder / "layout"
    for image, label in zip(images, "ab"):
        output_of("skopeo", "copy", "--quiet", f"oci:{image.layout}", f"oci:{layout}:{label}")

    def archive(labels):
        index = json.loads((layout / "index.json").read_text())
        for entry, image, label in zip(index["manifests"], images, labels):
            entry["annotations"] = {"org.opencontainers.image.ref.name": label,
                                    "io.containerd.image.name": image.name}
        (layout / "index.json").write_text(json.dumps(index))
        return shutil.make_archive(mesh.folder / "both", "tar", layout)

    assert 'labels different images "1"' in agent.cli("image", "import", archive("11"), status=1).stderr
    assert stored(agent) == []
    agent.cli("image", "import", archive("12"))
    assert output(agent, image_pod("second", images[1].name)) == images[1].name + "\n"


@pytest.mark.parametrize("with_manifest_json", [False, True], ids=["oci", "docker-25"])
def test_an_imported_multi_platform_image_answers_to_its_indexs_digest(mesh, with_manifest_json):
    layout, kind = mesh.folder / "layout", "application/vnd.oci.image.index.v1+json"
    shutil.copytree(busybox().folder / "layout", layout)

    def blob(entry):
        return "blobs/" + entry["digest"].replace(":", "/")

    [own] = json.loads((layout / "index.json").read_text())["manifests"]
    manifest = json.loads((layout / blob(own)).read_text())
    config = json.loads((layout / blob(manifest["config"])).read_text())
    own["platform"] = {"os": "linux", "architecture": config["architecture"]}
    index = json.dumps({"schemaVersion": 2, "mediaType": kind, "manifests": [own]}).encode()
    entry = {"mediaType": kind, "digest": "sha256:" + hashlib.sha256(index).hexdigest(), "size": len(index),
             "annotations": {"io.containerd.image.name": NAME}}
    (layout / blob(entry)).write_bytes(index)
    (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    if with_manifest_json:
        (layout / "manifest.json").write_text(json.dumps([{
            "Config": blob(manifest["config"]), "RepoTags": [NAME],
            "Layers": list(map(blob, manifest["layers"]))}]))
    agent = mesh.lone()
    agent.cli("image", "import", shutil.make_archive(mesh.folder / "multi", "tar", layout))
    agent.stop()
    agent.start().wait_ready()
    assert listed(agent)[NAME]["indexDigest"] == entry["digest"]
    assert output(agent, image_pod("pinned", f"{NAME}@{entry['digest']}")) == NAME + "\n"
    assert "--registries keeps" in refusal(agent, image_pod("other", f"{NAME}@sha256:{'0' * 64}"))


def test_no_client_can_take_a_failed_post_for_a_success(mesh):
    agent = mesh.lone()
    assert agent.request("POST", f"/images?file={mesh.folder}/none.tar")[0] == 404
    with pytest.raises(http.client.IncompleteRead) as cut:
        agent.request("POST", f"/images?progress=true&file={mesh.folder}/none.tar")
    assert "No such file" in json.loads(cut.value.partial)["error"]
    status, body = agent.request("POST", f"/images?file={busybox().oci_archive}")
    assert (status, body["items"][0]["name"]) == (200, NAME)


def test_a_cached_latest_costs_no_pull_and_is_never_outdated_unawares(mesh):
    with counting(busybox()) as hub:
        agent = mesh.lone(*flags_for(hub.address))
        name = f"{hub.address}/app"
        assert output(agent, image_pod("first", name)) == NAME + "\n"
        hub.manifest_requests.clear()
        assert output(agent, image_pod("again", name)) == NAME + "\n"
        assert hub.manifest_requests == ["HEAD"]

        hub.limited = ["HEAD", "GET"]
        assert output(agent, image_pod("limited", name)) == NAME + "\n"
        assert "may be outdated: the registry answered 429" in agent.pod("limited")["status"]["warnings"][0]

        hub.image, hub.limited = Image("example.test/other:1"), ["GET"]
        assert "429 Too Many Requests" in refusal(agent, image_pod("outdated", name))
        hub.limited = []
        assert output(agent, image_pod("newer", name)) == "example.test/other:1\n"


def test_pulls_need_neither_curl_nor_a_new_skopeo(mesh):
    tools = mesh.folder / "bin"
    tools.mkdir()
    for each in "runc", "umoci", "env", "nft":
        (tools / each).symlink_to(shutil.which(each))
    (tools / "skopeo").write_text('#!/bin/sh\ncase "$*" in *--no-tags*) exit 1;; esac\n'
                                  f'exec {shutil.which("skopeo")} "$@"\n')
    (tools / "skopeo").chmod(0o755)
    with counting(busybox()) as hub:
        agent = mesh.agent(*flags_for(hub.address)).under("env", f"PATH={tools}").start().wait_ready()
        assert output(agent, image_pod("first", f"{hub.address}/app")) == NAME + "\n"
        hub.manifest_requests.clear()
        hub.limited = ["GET"]
        assert output(agent, image_pod("limited", f"{hub.address}/app")) == NAME + "\n"
        assert "429" in agent.pod("limited")["status"]["warnings"][0] and hub.manifest_requests == ["GET"]


def test_a_dockercfg_secret_opens_a_registry_too(mesh):
    registry = Registry(mesh)
    name = registry.push(busybox(), "lab/app:1")
    agent = mesh.lone(*flags_for(registry.address))
    login = json.dumps({f"https://{registry.address}/v1/": {"username": USER, "password": PASSWORD}})
    agent.apply({**pull_secret(registry.address), "type": "kubernetes.io/dockercfg",
                 "data": {".dockercfg": base64.b64encode(login.encode()).decode()}})
    assert output(agent, image_pod("p", name, secret=True)) == NAME + "\n"


def test_a_pod_keeps_its_image_whatever_becomes_of_the_name(mesh):
    agent = mesh.lone()
    agent.cli("image", "import", busybox().oci_archive)
    agent.apply(image_pod("user", NAME, ["sleep", "600"]))
    agent.wait_task("user", "Running")
    agent.kill()
    agent.start().wait_ready()
    assert "in use" in agent.cli("image", "remove", NAME, status=1).stderr

    agent.cli("image", "import", Image("example.test/other:1").oci_archive, NAME)
    assert output(agent, image_pod("new", NAME)) == "example.test/other:1\n"
    assert agent.cli("exec", "user", "--", "cat", "/etc/image").stdout == NAME + "\n"
    agent.cli("delete", "pod", "user")
    agent.cli("image", "remove", NAME)
    until(lambda: stored(agent) == ["catalog.json"], "both images to go")
    assert "no image" in agent.cli("image", "remove", NAME, status=1).stderr


def test_a_pull_needs_the_password_and_opens_the_image_to_no_other_namespace(mesh):
    registry = Registry(mesh)
    name = registry.push(busybox(), "lab/app:1")
    agent = mesh.lone(*flags_for(registry.address))
    agent.apply(namespace("lab", ADA), pull_secret(registry.address),
                pull_secret(registry.address, "lab", "guess"))
    assert "authentication required" in refusal(agent, image_pod("bare", name))
    assert "ErrImagePull" in agent.cli("get", "events").stdout
    assert output(agent, image_pod("pulled", name, secret=True)) == NAME + "\n"
    assert listed(agent)[name]["onlyFor"] == ["default"]

    assert "ErrImageNeverPull" in refusal(agent, image_pod("never", name, policy="Never", namespace="lab"))
    assert "unauthorized" in refusal(agent, image_pod("guess", name, secret=True, namespace="lab"))
    agent.apply(pull_secret(registry.address, "lab"))
    assert output(agent, image_pod("knows", name, secret=True, namespace="lab")) == NAME + "\n"

    registry.push(Image("example.test/other:1"), "lab/app:1")
    assert output(agent, image_pod("newer", name, policy="Always", secret=True)) == "example.test/other:1\n"
    registry.stop()
    assert output(agent, image_pod("offline", name)) == "example.test/other:1\n"


def test_a_name_reaches_no_file_and_no_registry_that_is_not_allowed(mesh):
    registry = Registry(mesh)
    name = registry.push(busybox(), "app:1")
    agent = mesh.lone("--registries", registry.address)
    assert "InvalidImageName" in refusal(agent, image_pod("file", f"oci-archive:{busybox().oci_archive}"))
    assert "HTTP response to HTTPS" in agent.cli("image", "pull", name, status=1).stderr
    closed = mesh.lone("--insecure-registries", registry.address)
    assert "--registries keeps" in closed.cli("image", "pull", name, status=1).stderr


def test_a_pull_that_is_cut_off_is_never_used_and_starts_again(mesh):
    registry = Registry(mesh)
    registry.push(busybox(), "app:1")
    with stalling(registry) as relay:
        agent = mesh.lone(*flags_for(relay.address))
        name = f"{relay.address}/app:1"
        gang = job("gang", "true", replicas=3)
        gang["spec"]["tasks"][0]["template"]["spec"] = image_pod("", name, secret=True)["spec"]
        agent.apply(pull_secret(relay.address), gang)
        assert relay.stalled.wait(PATIENCE)
        assert status_with(agent, "gang-w-0", "Pulling")["taskStatus"] == "Bound"
        assert f"n1 is pulling {name}" in agent.cli("why", "gang").stdout
        assert "Pulling" in agent.cli("get", "pods").stdout
        [skopeo] = [pid for pid in children_of(agent.pid)
                    if Path(f"/proc/{pid}/comm").read_text() == "skopeo\n"]
        assert PASSWORD not in Path(f"/proc/{skopeo}/cmdline").read_text()
        [half] = stored(agent)

        agent.kill()
        until(lambda: process_state(skopeo) in (None, "Z"), "skopeo to die with the agent")
        agent.start().wait_ready()
        until(lambda: half not in stored(agent), "the leftovers to be swept")
        assert listed(agent) == {}
        relay.flowing.set()
        agent.wait_job("gang", "Completed")
        assert agent.cli("logs", "gang-w-2").stdout == NAME + "\n"


def test_deleting_a_pod_ends_its_pull(mesh):
    registry = Registry(mesh)
    registry.push(busybox(), "app:1")
    with stalling(registry) as relay:
        agent = mesh.lone(*flags_for(relay.address))
        agent.apply(pull_secret(relay.address), image_pod("slow", f"{relay.address}/app:1", secret=True))
        assert relay.stalled.wait(PATIENCE)
        agent.cli("delete", "pod", "slow")
        until(lambda: stored(agent) == [], "the pull to end")


def test_a_low_disk_loses_its_pulled_images_and_keeps_the_imported(mesh):
    registry = Registry(mesh)
    name = registry.push(Image("example.test/other:1"), "app:1")
    disk, login = mesh.folder / "disk", mesh.folder / "auth.json"
    disk.mkdir()
    inside = mesh.namespace()
    shell_in(inside, f"mount -t tmpfs -o size=40m none {disk}")
    shell_in([], f"skopeo login --authfile {login} --tls-verify=false -u {USER} -p {PASSWORD}"
                 f" {registry.address}")
    agent = mesh.agent("--image-dir", disk, *flags_for(registry.address))
    agent.under(*inside, "env", f"REGISTRY_AUTH_FILE={login}").start().wait_ready()
    assert "authentication required" in refusal(agent, image_pod("borrower", name))
    agent.cli("image", "import", busybox().oci_archive)
    assert agent.cli("image", "pull", name).stdout == f"image {name} pulled\n"
    assert set(listed(agent)) == {NAME, name} and stored(agent) == []

    agent.stop()
    shell_in(inside, f"cat /dev/zero >{disk}/filler 2>/dev/null || true")
    agent.start().wait_ready()
    until(lambda: set(listed(agent)) == {NAME}, "the pulled image to be collected")


def with_umoci(mesh, script):
    """The variable that puts this script in umoci's place."""
    tools = mesh.folder / "bin"
    tools.mkdir()
    (tools / "umoci").write_text(f"#!/bin/sh\n{script}\n")
    (tools / "umoci").chmod(0o755)
    return f"PATH={tools}:{os.environ['PATH']}"


def test_an_image_that_does_not_fit_is_stopped_before_the_disk_is_full(mesh):
    disk = mesh.folder / "disk"
    disk.mkdir()
    inside = mesh.namespace()
    shell_in(inside, f"mount -t tmpfs -o size=40m none {disk}")
    path = with_umoci(mesh, "rm -r layout; fallocate -l 39M big; exec sleep 50")
    agent = mesh.agent("--image-dir", disk).under(*inside, "env", path).start().wait_ready()
    assert "does not fit" in agent.cli("image", "import", busybox().oci_archive, status=1).stderr
    assert shell_in(inside, f"ls {disk}/picket-images") == ""


def test_a_failed_unpacking_is_seen_though_the_launcher_ignores_sigchld(mesh):
    path = with_umoci(mesh, "mkdir image-1/rootfs; echo gave up >&2; exit 1")
    agent = mesh.agent().under("env", "--ignore-signal=CHLD", path).start().wait_ready()
    assert "gave up" in agent.cli("image", "import", busybox().oci_archive, status=1).stderr
    assert stored(agent) == []


def test_scratch_space_can_be_on_another_disk(mesh):
    disk = mesh.folder / "disk"
    disk.mkdir()
    agent = mesh.lone("--scratch-dir", disk)
    agent.cli("image", "import", busybox().oci_archive)
    agent.apply(pod("host", "touch from-host; exec sleep 600", terminationGracePeriodSeconds=1),
                image_pod("boxed", NAME, ["sh", "-c", "touch /from-image; exec sleep 600"]))
    until(lambda: {"from-host", "from-image"} <= {path.name for path in disk.rglob("from-*")}, "their files")
    agent.cli("delete", "pod", "host", "boxed")
    until(lambda: not list(disk.glob("*/*")), "their files to go")


def test_a_node_without_the_programs_says_so_and_runs_host_pods(mesh):
    tools = mesh.folder / "bin"
    tools.mkdir()
    for each in "runc", "skopeo":
        (tools / each).symlink_to(shutil.which(each))
    agent = mesh.agent("--capacity", "cpu=1").under("env", f"PATH={tools}").start().wait_ready()
    assert "It runs no images: umoci is not installed." in agent.room("n1")["shortfalls"]
    report = json.loads(agent.cli("doctor", "-o", "json", env={**os.environ, "PATH": str(tools)}).stdout)
    assert {each["name"]: each["found"] for each in report["checks"]}["images"] == "umoci is not installed"
    assert "umoci" in agent.cli("image", "import", busybox().oci_archive, status=1).stderr
    agent.apply(image_pod("boxed", NAME, ["true"]))
    assert f"n1: cannot run image {NAME}" in status_with(agent, "boxed", "NoMatchingNode")["message"]
    assert output(agent, pod("host", "echo here")) == "here\n"
