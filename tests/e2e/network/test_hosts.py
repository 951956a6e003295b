"""Machines whose kernel, firewall or addresses get in the pod network's way."""

import json
import os
import shutil
import subprocess

import pytest

from harness import PATIENCE, PICKET, pod, until
from images import NAME, needs_images
from services import HTTP, WEB, get, in_image, inside, service, spec_of, start, traces, with_image

pytestmark = needs_images
DOCKER = ("iptables -N DOCKER-USER; iptables -A DOCKER-USER -j RETURN; iptables -A FORWARD -j DOCKER-USER; "
          "iptables -P FORWARD DROP")
NATIVE = """nft 'table inet filter {
  chain input { type filter hook input priority 0; policy drop; ct state established accept; iif lo accept;
                tcp dport 7420 accept; }
  chain forward { type filter hook forward priority 0; policy drop; }
}'"""


def checks(name, *launcher):
    done = subprocess.run([*launcher, PICKET, "--socket", "/nowhere", "doctor", "-o", "json"],
                          capture_output=True,
                          check=True, timeout=PATIENCE)
    return [each for each in json.loads(done.stdout)["checks"] if each["name"] == name]


@pytest.mark.parametrize("rules, name", [(DOCKER, "Docker"), (NATIVE, "the nftables table inet filter")],
                         ids=["docker", "nftables"])
def test_what_doctor_says_to_run_lets_pods_through_a_firewall(network, rules, name):
    if not shutil.which("iptables"):
        pytest.skip("this needs iptables")
    n1, n2 = with_image(network.form(2))
    n1.apply(service())
    start(n1, in_image("web", WEB, "n1", main=HTTP), in_image("client", node="n2"))
    until(lambda: inside(n1, "client", get("web")) == "web", "the Service to answer")
    for host in network.hosts.values():
        assert checks("firewall", *host.enter) == []
        host.shell(rules)
    assert inside(n2, "client", get(spec_of(n2)["clusterIP"])) == ""
    for host in network.hosts.values():
        [check] = checks("firewall", *host.enter)
        assert check["found"].startswith(name)
        host.shell(check["fix"].partition(": ")[2])
        assert checks("firewall", *host.enter) == []
    assert inside(n1, "client", get("web")) == "web"


def test_a_subnet_that_overlaps_the_lan_is_refused_and_another_works(network):
    agent = network.agent()
    host = network.hosts[agent.name]
    host.shell("ip address add 10.244.7.7/16 dev eth0")
    refused = subprocess.run([*agent.command(), "--pod-subnet", "192.0.0.0/16"], capture_output=True,
                             text=True, timeout=PATIENCE)
    assert refused.returncode and "192.0.0.0/16 overlaps 192.0.2.0/24, which eth0 is on" in refused.stderr

    with_image([agent.start().wait_ready()])
    agent.apply(in_image("a"))
    until(lambda: "overlaps 10.244.0.0/16" in agent.cli("why", "pod/a").stdout, "the default to be refused")
    assert not [line for line in traces(host, agent) if "picket" in str(line)]
    agent.stop()
    agent.flags += ["--pod-subnet", "172.30.0.0/16", "--service-subnet", "172.31.0.0/24"]
    agent.start().wait_ready()
    assert agent.wait_task("a", "Running")["status"]["podIP"].startswith("172.30.0.")
    agent.apply(service())
    assert spec_of(agent)["clusterIP"].startswith("172.31.0.")


def test_a_node_that_lacks_a_part_says_which_and_takes_only_pods_that_do_not_need_it(mesh):
    tools = mesh.folder / "tools"
    tools.mkdir()
    # What nft prints on a kernel without nft_fib.
    (tools / "nft").write_text("#!/bin/sh\nprintf '%s\\n' "
                               "'/dev/stdin:9:5-13: Error: Could not process rule: No such "
                               "file or directory' '  fib daddr type local' '  ^^^' >&2; exit 1\n")
    (tools / "nft").chmod(0o755)
    launcher = ["env", f"PATH={tools}:{os.environ['PATH']}"]
    lack = "the kernel lacks a module of nftables for `fib daddr type local`"
    assert [each["ok"] for each in checks("pod network")] == [True]
    assert [each["found"] for each in checks("pod network", *launcher)] == [lack]

    [agent] = with_image([mesh.agent("--capacity", "cpu=4").under(*launcher).start().wait_ready()])
    agent.apply(in_image("own"))
    until(lambda: lack in agent.cli("why", "pod/own").stdout, "the reason")
    assert any(lack in each for each in agent.get("/api/v1/nodes/n1")["status"]["shortfalls"])
    start(agent, in_image("shared", hostNetwork=True), pod("host"))
    (tools / "nft").unlink()
    agent.wait_task("own", "Running")
    assert agent.cli("run", "--image", NAME, "--", "echo", "well").stdout == "well\n"


def test_a_node_for_which_no_subnet_is_left_says_so_and_gets_no_pod(network):
    n1, n2 = with_image(network.form(2, "--pod-subnet", "172.30.0.0/24"))
    start(n1, in_image("a", node="n1"))
    until(lambda: "widen --pod-subnet" in n1.cli("status").stdout, "the shortfall")
    start(n1, *(in_image(f"b{index}") for index in range(3)))
    assert {n1.pod(f"b{index}")["spec"]["nodeName"] for index in range(3)} == {"n1"}
