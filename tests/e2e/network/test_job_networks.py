"""The job plugins on the pod network."""

import importlib.util
import shutil

import pytest

from harness import job, until
from images import NAME, Image, needs_images
from members import example, finish, nodes_of
from services import WEB, get, in_image, inside, start, with_image

pytestmark = needs_images


def serving_job(name, flags):
    wanted = job(name, WEB, replicas=2, plugins={"svc": flags})
    spec = wanted["spec"]["tasks"][0]["template"]["spec"]
    spec["containers"][0]["image"] = NAME
    spec["terminationGracePeriodSeconds"] = 1
    return wanted


@pytest.mark.parametrize("flags, others_get", [([], ""), (["--disable-network-policy=true"], "j-w-1")])
def test_the_svc_plugin_fences_a_jobs_pods_unless_told_not_to(network, flags, others_get):
    n1, n2 = with_image(network.form(2))
    n1.apply(serving_job("j", flags))
    n1.wait_job("j", "Running")
    assert nodes_of(n1, "j") == ["n1", "n2"]
    until(lambda: inside(n1, "j-w-0", get("j-w-1.j")) == "j-w-1", "a member to reach another")
    start(n1, in_image("a", node="n1"), in_image("b", node="n2"))
    target = get(n1.pod("j-w-1")["status"]["podIP"])
    assert [inside(n1, name, target) for name in "ab"] == [others_get] * 2


def test_a_member_on_the_nodes_network_and_one_in_an_image_reach_each_other(mesh, network):
    n1, n2 = with_image(network.form(2))
    (mesh.folder / "index.html").write_text("host")
    wanted = serving_job("j", [])
    host = job("j", f"exec busybox httpd -f -p 8080 -h {mesh.folder}")["spec"]["tasks"][0]
    wanted["spec"]["tasks"][0]["replicas"] = 1
    wanted["spec"]["tasks"].append({**host, "name": "h"})
    n1.apply(wanted)
    n1.wait_job("j", "Running")
    until(lambda: inside(n1, "j-h-0", "curl -sm 2 j-w-0.j") == "j-w-0", "the pod in an image to answer")
    until(lambda: inside(n1, "j-w-0", get("j-h-0.j:8080")) == "host", "the host pod to answer")


def lend_the_hosts_programs(root):
    for name in "lib", "lib64", "sbin":
        (root / name).symlink_to(f"usr/{name}")
    with (root / "etc/passwd").open("a") as users:
        users.write("sshd:x:100:65534::/run/sshd:/bin/false\n")


@pytest.mark.skipif(not (shutil.which("mpiexec") and shutil.which("sshd")
                         and importlib.util.find_spec("mpi4py")),
                    reason="this needs openmpi-bin, openssh-server and python3-mpi4py")
def test_open_mpi_runs_in_images_across_three_nodes(network):
    agents = network.form(3)
    image = Image("example.test/mpi:1", ["--config.env", "PATH=/usr/bin:/bin"], lend_the_hosts_programs)
    agents[0].cli("image", "import", image.oci_archive)
    # Debian's Open MPI is too large to copy into an image for each run.
    paths = {"usr": "/usr", "alternatives": "/etc/alternatives", "openmpi": "/etc/openmpi"}
    volumes = [{"name": name, "hostPath": {"path": path}} for name, path in paths.items()]
    mounts = [{"name": name, "mountPath": path, "readOnly": True} for name, path in paths.items()]
    agents[0].cli("apply", "-f", "-", input=example(
        "mpi.yaml", ("          containers:\n", f"          volumes: {volumes}\n          containers:\n"),
        ("              command:",
         f"              image: {image.name}\n              volumeMounts: {mounts}\n"
         "              command:"), ("/var/run/sshd", "/run/sshd")))
    until(lambda: nodes_of(agents[0], "ring") == ["n1", "n2", "n3"], "a member on each node")
    assert all(each["status"]["podIP"].startswith("10.244.") for each in agents[0].pods("ring"))
    finish(agents[0], "ring")
    said = agents[0].cli("logs", "ring-master-0").stdout
    assert "of 2 on ring-worker-0" in said and "of 2 on ring-worker-1" in said and "time for 1 loops" in said
