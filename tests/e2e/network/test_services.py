"""Services, on hosts in network namespaces."""

import os
import re
import signal
import socket
import uuid

import apps
from harness import PATIENCE, children_of, container, pod, until
from images import needs_images
from services import (HTTP, WEB, get, in_image, inside, on, ready_addresses, service, spec_of, start, traces,
                      web_app, with_image)

pytestmark = needs_images


def web(name, node=None):
    return in_image(name, WEB, node, main=HTTP)


def answers(ask, target, count=30):
    return set(ask(f"for i in `seq {count}`; do {get(target)} || echo failed; done").split())


def test_a_client_loses_no_request_through_a_rollout_and_the_death_of_every_agent(mesh, network):
    agents = n1, n2, n3 = with_image(network.form(3))
    log = mesh.folder / "answers"
    log.touch()
    n1.apply(web_app(replicas=3), service())
    first = {each["metadata"]["name"] for each in apps.wait_ready(n1, "web", 3)}
    start(n1, in_image("client", node="n3", volumes=[{"name": "log", "hostPath": {"path": str(log)}}],
                       main={"volumeMounts": [{"name": "log", "mountPath": "/log"}]}))
    until(lambda: inside(n1, "client", get("web")), "the Service to answer")
    poll = f"for i in `seq 20000`; do {get('web')} || echo failed; sleep 0.01; done >>/log 2>&1 </dev/null &"
    inside(n1, "client", f"setsid sh -c '{poll}'")

    def hear_from(names):
        heard = len(log.read_text().split())
        until(lambda: names <= set(log.read_text().split()[heard:]), f"answers from {names}")

    hear_from(first)
    n2.cli("rollout", "restart", "deploy/web")
    n2.cli("rollout", "status", "deploy/web", "--timeout", "50s")
    second = {each["metadata"]["name"] for each in apps.wait_ready(n1, "web", 3)}
    hear_from(second)
    for agent in agents:
        agent.kill()
    hear_from(second)
    for agent in agents:
        agent.start()
    for agent in agents:
        agent.wait_ready()
    hear_from(second)
    assert not first & second and set(log.read_text().split()) == first | second


def test_only_ready_pods_get_traffic_from_pods_nodes_and_themselves(network):
    n1, n2, n3 = with_image(network.form(3))
    n1.apply(service())
    address = spec_of(n1)["clusterIP"]
    a, b, _ = start(n1, web("web-a", "n1"), web("web-b", "n2"), in_image("client", node="n1"))
    assert ready_addresses(n1) == sorted([a, b])
    [found] = n1.get("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices")["items"]
    assert found["metadata"]["labels"]["kubernetes.io/service-name"] == "web"
    assert [(each["addresses"], each["nodeName"], each["conditions"]["ready"])
            for each in found["endpoints"]] == [
        ([a], "n1", True), ([b], "n2", True)]
    assert found["ports"] == [{"name": "http", "port": 80, "protocol": "TCP"}]
    askers = [lambda script: inside(n1, "client", script), lambda script: inside(n1, "web-a", script),
              lambda script: on(network.hosts["n3"], script)]
    for ask in askers:
        until(lambda: answers(ask, address) == {"web-a", "web-b"}, "both pods to answer")

    inside(n1, "web-b", "mv /tmp/www/index.html /tmp")
    until(lambda: ready_addresses(n1) == [a], "the unready pod to leave")
    until(lambda: answers(askers[0], address) == {"web-a"}, "only the ready pod to answer")
    n1.cli("delete", "pod", "web-a")
    for ask in askers[0], askers[2]:
        until(lambda: "refused" in ask(f"timeout 5 nc {address} 80 2>&1 </dev/null; "
                                       f"timeout 5 wget {address} 2>&1"), "a refusal, and no silence")


def test_node_ports_and_load_balancers_answer_on_every_node_and_cluster_ips_on_none(network):
    agents = n1, n2, n3 = with_image(network.form(3))
    outside, hosts = network.host("outside"), [network.hosts[agent.name] for agent in agents]
    n1.apply(service(type="LoadBalancer", port=8080, externalIPs=["198.51.100.7"]),
             service("near", "web", type="NodePort", externalTrafficPolicy="Local"),
             service("few", "web", 8081, type="LoadBalancer",
                     loadBalancerSourceRanges=[f"{hosts[2].address}/32"]))
    start(n1, web("web-a", "n1"))
    node_port, near_port = (spec_of(n1, name)["ports"][0]["nodePort"] for name in ("web", "near"))
    for host in hosts:
        for port in 8080, node_port:
            until(lambda: on(outside, get(f"{host.address}:{port}")) == "web-a", f"{host.address}:{port}")
        assert on(host, get(f"127.0.0.1:{node_port}")) == "web-a"
    assert [on(outside, get(f"{host.address}:{near_port}")) for host in hosts] == ["web-a", "", ""]
    assert [on(each, get(f"{hosts[1].address}:8081")) for each in (hosts[2], outside)] == ["web-a", ""]
    assert ",".join(host.address for host in hosts) in n2.cli("get", "service", "web").stdout

    outside.shell(f"ip route add default via {hosts[1].address}")
    assert on(outside, get("198.51.100.7:8080")) == "web-a"
    assert on(outside, get(f"{spec_of(n1)['clusterIP']}:8080")) == ""


def test_no_service_takes_a_port_that_a_program_on_the_node_has(mesh, network):
    n1, n2 = with_image(network.form(2))
    outside, first, second = network.host("outside"), network.hosts["n1"], network.hosts["n2"]

    def serve_own(host, port):
        mesh.spawn([*host.enter, "busybox", "nc", "-ll", "-p", port, "-e", "echo", "own"])
        until(lambda: host.shell(f"ss -Hltn sport = {port}"), "the node's own program to listen")

    serve_own(first, 22)
    start(n1, web("web-a"))
    n1.apply(service(type="LoadBalancer", port=22), service("agents", "web", 7420, type="LoadBalancer"))
    until(lambda: on(outside, get(f"{second.address}:22")) == "web-a", "the free port to be served")
    assert [on(each, f"nc {first.address} 22 </dev/null") for each in (outside, first)] == ["own", "own"]

    def status(name):
        return n2.get(apps.path_of("Service", name))["status"]

    until(lambda: status("web")["loadBalancer"]["ingress"] == [{"ip": second.address, "ipMode": "VIP"}],
          "one node")
    assert "has port 7420/TCP" in status("agents")["conditions"][0]["message"]
    n2.stop()
    n2.start().wait_ready()
    serve_own(second, 22)  # As sshd may, after the agent at a boot.
    assert on(outside, f"nc {second.address} 22 </dev/null") == "own"
    until(lambda: on(second, "nc 127.0.0.1 22 </dev/null") == "own", "the node's own clients to reach it too")

    n1.apply(service("named", "web", externalIPs=[first.address],
                     ports=[{"name": f"p{port}", "port": port, "targetPort": "http"} for port in (22, 81)]))
    until(lambda: on(second, get(f"{first.address}:81")) == "web-a", "the address's free port to be served")
    assert on(second, f"nc {first.address} 22 </dev/null") == "own"

    n1.apply(service("later", "web", 22, type="LoadBalancer"))
    assert "<pending>" in n1.cli("get", "service", "later").stdout
    assert "an older LoadBalancer has port 22/TCP" in status("later")["conditions"][0]["message"]


def test_a_host_pod_serves_behind_a_service_for_pods_nodes_and_the_outside(mesh, network):
    n1, n2 = with_image(network.form(2))
    (mesh.folder / "index.html").write_text("host")
    server = pod("web", node="n2", terminationGracePeriodSeconds=1)
    server["metadata"]["labels"] = {"app": "web"}
    server["spec"]["containers"] = [container(["busybox", "httpd", "-f", "-p", "80", "-h", mesh.folder],
                                              **HTTP)]
    n1.apply(service(type="NodePort"))
    start(n1, server, in_image("client", node="n1"),
          pod("asker", node="n1", dnsPolicy="ClusterFirstWithHostNet"))
    spec, first = spec_of(n1), network.hosts["n1"]
    until(lambda: inside(n1, "client", get("web")) == "host", "the Service to answer")
    assert inside(n1, "asker", "curl -sm 5 web") == "host"
    assert on(first, get(spec["clusterIP"])) == on(network.hosts["n2"], get(spec["clusterIP"])) == "host"
    assert on(network.host("outside"), get(f"{first.address}:{spec['ports'][0]['nodePort']}")) == "host"


def test_a_client_keeps_its_pod_with_session_affinity_also_when_others_come(mesh):
    [agent] = with_image([mesh.lone()])
    agent.apply(service(sessionAffinity="ClientIP"), service("any", "web"))
    start(agent, web("web-a"), web("web-b"), in_image("client"))

    def ask(script):
        return inside(agent, "client", script)

    until(lambda: len(answers(ask, "any")) == 2, "both pods to serve")
    [chosen] = answers(ask, "web")
    start(agent, web("web-c"), web("web-d"))
    until(lambda: len(answers(ask, "any", 60)) == 4, "all pods to serve")
    assert answers(ask, "web") == {chosen}
    agent.cli("delete", "pod", chosen)
    [other] = answers(ask, "web")
    assert other not in (chosen, "failed")


def test_a_udp_client_that_never_pauses_moves_to_the_next_pod(mesh):
    agent = mesh.lone()
    with_image([agent])
    echo = ("import socket\ns = socket.socket(type=socket.SOCK_DGRAM)\ns.bind(('', 5000))\n"
            "while True: s.sendto(socket.gethostname().encode(), s.recvfrom(99)[1])")

    def server(name):
        wanted = in_image(name, hostname=name)
        wanted["spec"]["containers"].append({**container(["/usr/bin/python3", "-c", echo]), "name": "echo"})
        return wanted

    agent.apply(service(ports=[{"port": 53, "targetPort": 5000, "protocol": "UDP"}]))
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(0.1)

        def answer():
            try:
                client.sendto(b"?", (spec_of(agent)["clusterIP"], 53))
                return client.recv(99).decode()
            except OSError:
                return None

        start(agent, server("web-a"))
        until(lambda: answer() == "web-a", "the first pod")
        start(agent, server("web-b"))
        agent.cli("label", "pod", "web-a", "app-")
        until(lambda: answer() == "web-b", "the second pod")


def test_rules_come_back_after_a_firewall_reload_a_new_address_and_a_reboot_with_no_quorum(mesh, network):
    agents = n1, n2, n3 = with_image(network.form(3, listen=""))
    n1.apply(service(), web_app(pod={"nodeSelector": {"kubernetes.io/hostname": "n1"}}))
    [server] = apps.wait_ready(n1, "web", 1)
    name, address = server["metadata"]["name"], spec_of(n1)["clusterIP"]
    start(n1, in_image("client", node="n2"))

    def wait_for_answers():
        until(lambda: inside(n2, "client", get("web")) == name, "the Service to answer")

    wait_for_answers()
    for host in network.hosts.values():
        host.shell("nft flush ruleset; echo 1 >/proc/sys/net/ipv4/ip_forward;"
                   "echo 0 >/proc/sys/net/ipv4/ip_forward")
    wait_for_answers()
    network.renumber(n1, "192.0.2.77")
    until(lambda: n2.request("GET", "/api/v1/namespaces/default/pods/" + name)[1].get("status", {})
          .get("hostIP") == "192.0.2.77", "the new address")
    wait_for_answers()

    # All that a reboot takes from the kernel and the node's processes.
    host, pid = network.hosts["n1"], n1.wait_pid(name)
    cgroups = n1.cgroups()
    for agent in agents:
        agent.kill()
    for monitor in (cgroups[0] / "monitors/cgroup.procs").read_text().split():
        os.kill(int(monitor), signal.SIGKILL)
    os.kill(pid, signal.SIGKILL)
    host.shell(f"nft flush ruleset; umount {n1.data}/pods/*/volumes/.net; "
               "for link in /proc/sys/net/ipv4/conf/picket*; do ip link delete ${link##*/} || :; done")
    (mesh.folder / "boot").write_text(f"{uuid.uuid4()}\n")
    host.shell(f"mount --bind {mesh.folder}/boot /proc/sys/kernel/random/boot_id")
    assert on(host, get(address)) == ""
    n1.start()
    until(lambda: on(host, get(address)) == name, "the pod and the rules to come back")
    assert address in on(host, "nslookup web.default.svc.cluster.local 169.254.20.10")


def test_a_service_goes_on_while_the_agent_of_its_only_pod_is_down(network):
    n1, n2, n3 = with_image(network.form(3, "--node-timeout", "2s"))
    n1.apply(service())
    start(n1, web("web-a", "n3"), in_image("client", node="n1"))
    n3.kill()
    until(lambda: n1.request("GET", "/api/v1/namespaces/default/pods/web-a")[1].get("status", {})
          .get("taskStatus") == "Unknown", "the node to fall silent")
    assert ready_addresses(n1) == []
    assert answers(lambda script: inside(n1, "client", script), "web") == {"web-a"}


def test_a_node_that_leaves_keeps_nothing_of_the_network(network):
    n1, n2 = network.form(2)
    n1.apply(service())
    until(lambda: any("picketv" in line for line in traces(network.hosts["n2"], n2)), "a tunnel")
    n2.cli("leave")
    n2.process.wait(PATIENCE)
    assert traces(network.hosts["n2"], n2) == []


def test_a_mesh_with_no_image_pod_and_no_service_has_no_network(mesh):
    agent = mesh.lone()
    agent.cli("run", "--", "true")
    assert traces(None, agent) == []
    assert "podCIDR" not in agent.get("/api/v1/nodes/n1")["spec"]
    until(lambda: not children_of(agent.spawner()), "the pod's monitor to end, with no name server beside it")


def test_a_published_port_stays_with_its_service(network):
    n1, n2 = with_image(network.form(2))
    outside, first = network.host("outside"), network.hosts["n1"]
    ports = [{"name": "http", "port": 1883, "targetPort": "http", "nodePort": 30080}]
    n1.apply(service(type="LoadBalancer", ports=ports, externalIPs=["198.51.100.7"],
                     externalTrafficPolicy="Local"))
    taken = [{"containerPort": 80, "hostPort": 1883},
             {"containerPort": 80, "hostPort": 30080, "hostIP": first.address}]
    start(n1, web("web-a", "n1"), in_image("other", WEB, "n1", {"ports": taken}))
    for port in 1883, 30080:
        until(lambda: on(outside, get(f"{first.address}:{port}")) == "web-a", f"port {port}")
    assert n1.get(apps.path_of("Service", "web"))["status"]["loadBalancer"]["ingress"] == [
        {"ip": first.address, "ipMode": "VIP"}]
    for rival, cause in [(service("a", port=30080, type="LoadBalancer"), "another Service's node port"),
                         (service("a", port=1883, externalIPs=["198.51.100.7"]), "has port 1883 there"),
                         (service("a", externalIPs=["224.0.0.1"]), "multicast")]:
        assert cause in n1.apply(rival, status=1).stderr


def test_flushed_rules_and_a_link_that_was_down_come_back_and_a_late_overlap_opens_nothing(network):
    n1, n2 = with_image(network.form(2))
    outside, first, second = network.host("outside"), network.hosts["n1"], network.hosts["n2"]
    n1.apply(service())
    server, _ = start(n1, web("web-a", "n1"), in_image("client", node="n2"))
    outside.shell(f"ip route add 10.244.0.0/16 via {first.address}")

    def check():
        until(lambda: inside(n2, "client", get("web")) == "web-a", "the Service to answer")
        assert on(outside, get(server)) == ""

    check()
    for host in first, second:
        host.shell("nft flush $(nft list tables)")
    check()
    first.shell("link=$(ip -br link show type vxlan | cut -d' ' -f1); "
                "ip link set $link down; ip link set $link up")
    check()
    first.shell("ip link add vpn up type veth; ip address add 10.96.200.1/24 dev vpn")
    until(lambda: "overlaps 10.96.200.0/24" in n1.cli("status").stdout, "the overlap to be reported")
    check()


def test_a_pod_cannot_pass_for_its_nodes_tunnel(network):
    n1, n2 = with_image(network.form(2))
    second = network.hosts["n2"]
    start(n1, in_image("client", node="n1"), in_image("other", node="n2"))
    second.shell("nft 'add table ip t; add chain ip t c { type filter hook input priority 9; };"
                 "add rule ip t c udp dport 7421 counter; add rule ip t c udp dport 7422 counter'")
    for port in 7421, 7422:
        inside(n1, "client", f"timeout 1 nslookup name {second.address}:{port} >/dev/null 2>&1")
    counted = dict(re.findall(r"dport (\d+) counter packets (\d+)", second.shell("nft list table ip t")))
    assert counted["7421"] == "0" != counted["7422"]
