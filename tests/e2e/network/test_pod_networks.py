"""A pod in an image has a network of its own."""

import os
import signal
import subprocess

import pytest

from callers import ADA, User, namespace
from harness import PATIENCE, container, pod, until
from images import NAME, needs_images
from services import HTTP, WEB, get, in_image, inside, on, service, start, traces, with_image

pytestmark = needs_images


def publishing(name, node=None, **port):
    return in_image(name, WEB, node, main={**HTTP, "ports": [{**HTTP["ports"][0], **port}]})


def test_two_pods_listen_on_port_80_of_one_node_and_pods_reach_each_other_and_the_outside(mesh, network):
    n1, n2, n3 = with_image(network.form(3))
    a, b, far = start(n1, publishing("a", "n1"), publishing("b", "n1"), in_image("far", node="n2"))
    assert len({a, b, far}) == 3
    assert n1.pod("a")["status"]["hostIP"] == network.hosts["n1"].address
    assert [inside(n3, "far", get(each)) for each in (a, b)] == ["a", "b"]
    assert inside(n3, "a", f"{get('127.0.0.1')}; {get(b)}; hostname -i").split() == ["a", "b", a]
    assert on(network.hosts["n3"], get(a)) == "a"

    outside = network.host("outside")
    mesh.spawn([*outside.enter, "busybox", "nc", "-ll", "-p", "80", "-e", "sh", "-c", "netstat -tn"])
    seen = until(lambda: inside(n1, "far", f"nc {outside.address} 80 </dev/null"), "the outside to answer")
    assert network.hosts["n2"].address in seen and far not in seen


def test_full_size_packets_pass_between_nodes(network):
    n1, n2, n3 = with_image(network.form(3))
    sink = "dd if=/dev/urandom of=/tmp/sent bs=1M count=4; mkdir /tmp/www; cp /tmp/sent /tmp/www; " + WEB
    a, _ = start(n1, in_image("a", sink, "n1", main=HTTP), in_image("b", node="n2"))
    assert inside(n1, "b", f"wget -qO- {a}/sent | md5sum") == inside(n1, "a", "md5sum </tmp/sent")
    mtu = int(inside(n1, "b", "cat /sys/class/net/eth0/mtu"))
    assert mtu == 1450
    assert "1 packets received" in inside(n1, "b", f"ping -c 1 -W 5 -s {mtu - 28} {a}")
    counters = network.hosts["n2"].shell("nstat --ignore --noupdate --zeros IpFragCreates")
    assert counters.split()[2] == "0", "the tunnel's own packets were too large for the link"
    assert "1 packets received" in inside(n1, "b", f"ping -c 1 -W 5 -s 8000 {a}")


def test_only_a_host_port_is_published_and_only_at_its_address(network):
    [n1] = with_image(network.form(1))
    node, outside = network.hosts["n1"], network.host("outside")
    hidden, _, _ = start(n1, publishing("hidden"), publishing("open", hostPort=8080),
                         publishing("local", hostPort=8081, hostIP="127.0.0.1"))
    assert on(outside, get(f"{node.address}:8080")) == on(node, get("127.0.0.1:8080")) == "open"
    assert on(node, get("127.0.0.1:8081")) == "local"
    assert inside(n1, "open", get(f"{node.address}:8080")) == "open"
    # A neighbour that takes the node for a router gets no further.
    outside.shell(f"ip route add 10.244.0.0/16 via {node.address}")
    for target in f"{node.address}:8081", f"{node.address}:80", hidden:
        assert on(outside, get(target)) == ""
    assert on(node, get(hidden)) == "hidden"

    n1.apply(publishing("second", hostPort=8080))
    assert "port 8080/TCP is held by" in n1.cli("why", "pod/second").stdout


def test_the_node_does_not_become_a_router_between_its_networks(network):
    [n1] = with_image(network.form(1))
    node, outside = network.hosts["n1"], network.host("outside")
    pid, enter = network.namespace()
    node.shell(f"ip link add plant up type veth peer name eth0 netns {pid};"
               "ip address add 198.51.100.1/24 dev plant")
    subprocess.run([*enter, "sh", "-ec", "ip address add 198.51.100.2/24 dev eth0; ip link set eth0 up; "
                    "ip route add default via 198.51.100.1"], check=True)
    outside.shell(f"ip route add 198.51.100.0/24 via {node.address}")
    start(n1, in_image("a"))
    ping = "ping -c 1 -W 1 198.51.100.2"
    assert "1 packets received" in inside(n1, "a", ping)
    assert "0 packets received" in on(outside, ping)
    n1.cli("delete", "pod", "a")
    until(lambda: not traces(node, n1), "the network to go")
    assert on(node, "cat /proc/sys/net/ipv4/conf/*/forwarding").split() == ["0"] * 5

    # Its owner may make it one.
    start(n1, in_image("a"))
    node.shell("echo 1 >/proc/sys/net/ipv4/ip_forward")
    until(lambda: "1 packets received" in on(outside, ping), "the node to forward")


def test_containers_share_the_address_and_host_network_opts_out(mesh):
    [agent] = with_image([mesh.lone()])
    fields = [{"name": name, "valueFrom": {"fieldRef": {"fieldPath": f"status.{name}"}}}
              for name in ("podIP", "hostIP")]
    pair = in_image("pair", WEB, main={**HTTP, "env": fields})
    pair["spec"]["containers"].append({**container("exec sleep 900"), "name": "host"})
    address, shared = start(agent, pair, in_image("shared", hostNetwork=True))
    assert inside(agent, "pair", "echo $podIP $hostIP") == f"{address} 127.0.0.1"
    assert agent.cli("exec", "pair", "-c", "host", "--", "curl", "-s", "localhost").stdout == "pair\n"
    assert shared == "127.0.0.1"
    assert inside(agent, "shared", "readlink /proc/self/ns/net") == os.readlink("/proc/thread-self/ns/net")
    assert address in agent.cli("get", "pods", "-o", "wide").stdout
    refused = agent.apply(in_image("mapped", hostNetwork=True,
                                   main={"ports": [{"containerPort": 1, "hostPort": 2}]}),
                          status=1)
    assert "ports[0].hostPort" in refused.stderr and "hostNetwork" in refused.stderr


def test_safe_sysctls_are_the_pods_own(mesh):
    [agent] = with_image([mesh.lone()])
    sysctls = {"net.ipv4.ip_local_port_range": "40000 41000", "kernel.shm_rmid_forced": "1"}
    read = "cat /proc/sys/net/ipv4/ip_local_port_range /proc/sys/kernel/shm_rmid_forced"
    before = on(None, read)

    def setting(wanted):
        return {"sysctls": [{"name": name, "value": value} for name, value in wanted.items()]}

    start(agent, in_image("a", securityContext=setting(sysctls)))
    assert inside(agent, "a", read).split() == ["40000", "41000", "1"]
    assert on(None, read) == before
    unsafe = in_image("b", securityContext=setting({"net.core.somaxconn": "9"}))
    assert "safe sysctls" in agent.apply(unsafe, status=1).stderr
    assert "no image" in agent.apply(pod("c", securityContext=setting(sysctls)), status=1).stderr


@pytest.mark.parametrize("grant, wanted", [
    ("hostNetwork", in_image("a", hostNetwork=True)),
    ("hostPort", publishing("a", hostPort=80)),
    ("NodePort", service(type="NodePort")),
    ("LoadBalancer", service(type="LoadBalancer")),
    ("externalIPs", service(externalIPs=["192.0.2.9"]))])
def test_a_tenant_needs_a_grant_to_use_the_nodes_network(mesh, grant, wanted):
    [agent] = with_image([mesh.lone()])
    path = f"/api/v1/namespaces/lab/{wanted['kind'].lower()}s"
    wanted = {**wanted, "metadata": {"name": "a"}}
    agent.apply(namespace("lab", ADA))
    status, said = User(agent, ADA).request("POST", path, wanted)
    assert status == 403 and f"does not grant {grant} in picket/network" in said
    agent.apply(namespace("lab", ADA, network=grant))
    assert User(agent, ADA).status("POST", path, wanted) == 201


def test_a_tenant_listens_on_a_low_port_of_its_own(mesh):
    [agent] = with_image([mesh.lone()])
    agent.apply(namespace("lab", ADA))
    wanted = in_image("a", WEB, main=HTTP, namespace="lab")
    assert User(agent, ADA).status("POST", "/api/v1/namespaces/lab/pods", wanted) == 201
    [address] = start(agent, wanted)
    assert on(None, get(address)) == "a"


def test_a_stuck_pod_keeps_its_address_and_its_link(mesh):
    [agent] = with_image([mesh.lone("--stuck-after", "200ms")])
    [address] = start(agent, in_image("a"))
    holder = mesh.hold("trace", agent.wait_pid("a"))
    agent.cli("delete", "pod", "a", "--wait=false")
    assert agent.wait_task("a", "ReleasingFailed")["status"]["podIP"] == address
    assert any(line.startswith(f"{address} dev picketp") for line in traces(None, agent))
    holder.terminate()
    until(lambda: not traces(None, agent), "the network to go")


def test_nothing_is_left_after_a_thousand_pods_and_some_kills(network):
    agents = with_image(network.form(3, cpu=4))
    template = {"metadata": {"labels": {"app": "many"}},
                "spec": {"restartPolicy": "Never",
                         "containers": [container("ip -4 address show eth0 | grep -q 10.244", "500m",
                                                  image=NAME)]}}
    agents[0].apply(service("many"), {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "many"},
                                      "spec": {"completions": 1000, "parallelism": 24, "template": template}})

    def status():
        code, body = agents[0].request("GET", "/apis/batch/v1/namespaces/default/jobs/many")
        return body["status"] if code == 200 else {}

    for turn in range(1, 10):
        until(lambda: status().get("succeeded", 0) >= 100 * turn, f"{100 * turn} pods", 4 * PATIENCE)
        agents[turn % 3].kill()
        agents[turn % 3].start().wait_ready()
    until(lambda: status().get("succeeded") == 1000, "the last pods", 4 * PATIENCE)
    assert not status().get("failed")
    agents[0].cli("delete", "service", "many")
    for agent in agents:
        until(lambda: not traces(network.hosts[agent.name], agent), f"the network of {agent.name} to go")


def test_an_agent_removes_the_network_that_a_killed_one_left(mesh):
    [agent] = with_image([mesh.lone()])
    agent.cli("run", "--image", NAME, "--", "true")
    agent.stop(signal.SIGKILL)
    agent.start().wait_ready()
    until(lambda: not traces(None, agent), "the network to go")
