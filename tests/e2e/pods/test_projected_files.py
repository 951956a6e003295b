"""downwardAPI and projected volumes, and dnsConfig, as a pod sees them."""

from pathlib import Path

import pytest
from harness import container, pod, until
from images import NAME, busybox, needs_images
from test_volumes import agent, at, config, mounting, output_of

__all__ = ["agent"]


def field(path, source, **more):
    return {"path": path, "fieldRef": {"fieldPath": source}, **more}


def run_in(agent, name, script):
    return agent.cli("exec", name, "--", "sh", "-c", script).stdout


def test_a_downward_volume_has_the_pods_fields_and_follows_its_labels(agent):
    limit = {"containerName": "main", "resource": "limits.memory", "divisor": "1Mi"}
    items = [field("labels", "metadata.labels"), field("notes", "metadata.annotations"),
             field("in/name", "metadata.name", mode=0o400), field("tier", "metadata.labels['tier']"),
             {"path": "memory", "resourceFieldRef": limit}]
    made = mounting("p", "exec sleep 600", {"info": {"downwardAPI": {"items": items}}}, [at("info", "/info")])
    made["metadata"].update(labels={"tier": "a", "app": "b"}, annotations={"note": 'say "é"\n\\\x01'})
    made["spec"]["containers"][0]["resources"] = {"limits": {"memory": "64Mi"}}
    agent.apply(made)
    agent.wait_pid("p")

    assert run_in(agent, "p", "cd /info; for f in labels in/name tier memory; do cat $f; echo; done") == (
        'app="b"\ntier="a"\np\na\n64\n')
    assert r'note="say \"é\"\n\\\x01"' in run_in(agent, "p", "cat /info/notes").splitlines()
    modes = run_in(agent, "p", "stat -c %a /info/in/name /info/tier; touch /info/x || echo refused")
    assert modes.split() == ["400", "644", "refused"]
    agent.cli("label", "pod", "p", "tier=c", "--overwrite")
    until(lambda: run_in(agent, "p", "cat /info/tier /info/labels") == 'capp="b"\ntier="c"', "the new label")


def test_a_projected_volume_joins_its_sources_and_has_no_token(agent):
    sources = [{"configMap": {"name": "m"}},
               {"secret": {"name": "s", "items": [{"key": "key", "path": "tls/key", "mode": 0o400}]}},
               {"configMap": {"name": "later"}},
               {"secret": {"name": "absent", "optional": True}},
               {"downwardAPI": {"items": [field("namespace", "metadata.namespace")]}},
               {"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}},
               {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}}]
    volumes = {"all": {"projected": {"sources": sources, "defaultMode": 0o640}}}
    agent.apply(config("ConfigMap", "m", data={"a": "1", "b": "2"}),
                config("ConfigMap", "later", data={"b": "3"}),
                mounting("p", "exec sleep 600", volumes, [at("all", "/all")]))
    assert 'secret "s"' in agent.cli("why", "pod/p").stdout.lower()

    agent.apply(config("Secret", "s", stringData={"key": "4", "other": "5"}))
    agent.wait_pid("p")
    look = "cd /all; for f in $(find . -type f | sort); do echo $f $(stat -c %a $f) $(cat $f); done"
    assert run_in(agent, "p", look + "; stat -fc %T .").splitlines() == [
        "./a 640 1", "./b 640 3", "./namespace 640 default", "./tls/key 400 4", "tmpfs"]
    agent.apply(config("Secret", "s", stringData={"key": "6"}))
    until(lambda: run_in(agent, "p", "cat /all/tls/key") == "6", "the new key")


@pytest.mark.parametrize("image", [{}, pytest.param({"image": NAME}, marks=needs_images)],
                         ids=["host", "image"])
def test_dns_config_extends_or_replaces_the_nodes_resolver(agent, image):
    if image:
        agent.cli("image", "import", busybox().oci_archive)
    nodes = Path("/etc/resolv.conf").read_text()
    dns = {"nameservers": ["192.0.2.53"], "searches": ["lab.test"],
           "options": [{"name": "ndots", "value": "2"}, {"name": "edns0"}]}
    containers = [container("cat /etc/resolv.conf", **image)]
    agent.apply(pod("own", containers=containers, dnsPolicy="None", dnsConfig=dns),
                pod("more", containers=containers, dnsPolicy="Default", dnsConfig=dns))

    assert output_of(agent, "own") == ["search lab.test", "nameserver 192.0.2.53", "options ndots:2 edns0"]
    first = [line.split() for line in nodes.splitlines() if line.startswith("nameserver")][:1]
    if image:  # picket's name server asks the node's, which may be on the node's loopback.
        first = [["nameserver", "169.254.20.10"]]
    servers = [line.split() for line in output_of(agent, "more") if line.startswith("nameserver")]
    assert servers[:len(first)] == first and servers[-1] == ["nameserver", "192.0.2.53"]
    assert Path("/etc/resolv.conf").read_text() == nodes


def test_mistakes_in_these_fields_are_refused_by_name(mesh):
    def volume(**source):
        return {"volumes": [{"name": "v", **source}]}

    name = field("a", "metadata.name")
    for spec, cause in [
        (volume(downwardAPI={"items": [field("a", "status.podIP")]}), "items[0].fieldRef.fieldPath"),
        (volume(downwardAPI={"items": [field("../a", "metadata.name")]}), "items[0].path"),
        (volume(downwardAPI={"items": [{"path": "a"}]}), "one of fieldRef and resourceFieldRef"),
        (volume(downwardAPI={"items": [{"path": "a", "resourceFieldRef": {"resource": "limits.cpu"}}]}),
         "containerName"),
        (volume(projected={"sources": [{"downwardAPI": {"items": [name]}}] * 2}), "another item"),
        (volume(projected={"sources": [{"secret": {"name": "s"}, "configMap": {"name": "m"}}]}),
         "sources[0]"),
        (volume(projected={"defaultMode": 644}), "projected.defaultMode"),
        ({"dnsPolicy": "None"}, "dnsConfig.nameservers"),
        ({"dnsConfig": {"nameservers": ["dns.test"]}}, "not an IP address"),
        ({"dnsConfig": {"nameservers": ["192.0.2.1"] * 4}}, "at most 3"),
        ({"dnsConfig": {"searches": ["$domain"]}}, "searches[0]"),
        ({"dnsConfig": {"options": [{"name": "ndots", "value": "1\nnameserver 192.0.2.1"}]}},
         "options[0].value"),
    ]:
        assert cause in mesh.agent().apply(pod("p", **spec), status=1).stderr
