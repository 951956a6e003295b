"""Images in a mesh that still has a member of the last release, whose binary PICKET_RELEASED names."""

import os
from pathlib import Path

from harness import PICKET, job, until
from image_pods import image_pod, output, refusal
from images import NAME, Image, busybox
from test_upgrade import elect_one_of, wait_all_ready


def test_images_spread_among_the_upgraded_nodes_once_one_of_them_leads(mesh):
    mesh.binary = Path(os.environ["PICKET_RELEASED"]).resolve()
    n1, n2, old = agents = mesh.form(3)
    for agent in n1, old:
        agent.cli("image", "import", busybox().oci_archive)
    for agent in n1, n2:
        agent.stop()
        agent.install(PICKET)
        agent.start()
        wait_all_ready(agents)

    elect_one_of(mesh, [old])
    for node in "n1", "n3":
        assert output(n1, image_pod(f"old-leader-{node}", NAME, node=node)) == NAME + "\n"
    n2.cli("image", "import", Image("new:1").oci_archive)
    listing = n2.cli("image", "list")
    assert "new:1" in listing.stdout and "only this node's images" in listing.stderr

    elect_one_of(mesh, [n1, n2])
    assert output(n1, image_pod("copied", "new:1", node="n1")) == "new:1\n"
    assert output(n1, image_pod("new-leader", NAME, node="n3")) == NAME + "\n"
    assert "import it again" in refusal(n1, image_pod("no-layers", NAME, node="n2"))
    n1.cli("image", "import", busybox().oci_archive)
    assert output(n1, image_pod("mended", NAME, node="n2")) == NAME + "\n"
    assert "--registries keeps" in refusal(n1, image_pod("not-copied", "new:1", node="n3"))


def test_what_the_release_stored_keeps_the_nodes_network(mesh):
    mesh.binary = Path(os.environ["PICKET_RELEASED"]).resolve()
    agent = mesh.lone()
    agent.cli("image", "import", busybox().oci_archive)
    show, nodes = "readlink /proc/self/ns/net", os.readlink("/proc/thread-self/ns/net") + "\n"
    template = job("later", show, suspend=True)
    template["spec"]["tasks"][0]["template"]["spec"]["containers"][0]["image"] = NAME
    running = image_pod("running", NAME, ["sleep", "600"])
    agent.apply(running, template)
    agent.wait_task("running", "Running")
    agent.stop()
    agent.install(PICKET)
    agent.start().wait_ready()

    until(lambda: agent.get("/api/v1/namespaces/default/serviceaccounts/default"), "the new format")
    assert "configured" not in agent.apply(running).stdout
    assert agent.cli("exec", "running", "--", *show.split()).stdout == nodes
    agent.cli("resume", "later")
    agent.wait_job("later", "Completed")
    assert agent.cli("logs", "later-w-0").stdout == nodes
    assert output(agent, image_pod("new", NAME, show.split())) != nodes
