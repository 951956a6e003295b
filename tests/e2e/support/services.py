"""Pods in images that serve or ask over the pod network, their Services, and a host's part of it."""

import subprocess

import apps
from harness import PATIENCE, container, pod, until
from images import NAME, busybox

# It answers with its host name, and dies at SIGTERM, as a server that drains nothing would.
WEB = ("trap 'exit 0' TERM; mkdir -p /tmp/www; hostname >/tmp/www/index.html;"
       "httpd -f -p 80 -h /tmp/www & wait")
HTTP = {"ports": [{"name": "http", "containerPort": 80}],
        "readinessProbe": {"httpGet": {"port": "http"}, "periodSeconds": 1}}


def with_image(agents):
    """The others copy it from the first."""
    agents[0].cli("image", "import", busybox().oci_archive)
    return agents


def in_image(name, command="trap exit TERM; sleep 900 & wait", node=None, main=None, **spec):
    wanted = pod(name, node=node, terminationGracePeriodSeconds=1, **spec)
    wanted["spec"]["containers"] = [container(command, image=NAME, **main or {})]
    wanted["metadata"]["labels"] = {"app": name.partition("-")[0]}
    return wanted


def web_app(name="web", kind="Deployment", **spec):
    return apps.app(kind, name, WEB, main={"image": NAME, **HTTP}, **spec)


def service(name="web", app=None, port=80, **spec):
    ports = [{"name": "http", "port": port, "targetPort": "http"}]
    return apps.manifest("Service", name, spec={"selector": {"app": app or name}, "ports": ports, **spec})


def start(agent, *pods):
    """Returns their addresses, once they are ready."""
    agent.apply(*pods)

    def address(metadata):
        found = agent.pod(metadata["name"], metadata["namespace"])
        return apps.is_ready(found) and found["status"]["podIP"]

    return [until(lambda: address(each["metadata"]), f"{each['metadata']} to be ready") for each in pods]


def spec_of(agent, name="web"):
    return agent.get(apps.path_of("Service", name))["spec"]


def ready_addresses(agent, name="web"):
    found = agent.get(f"/api/v1/namespaces/default/endpoints/{name}") or {}
    return sorted(each["ip"] for subset in found.get("subsets", []) for each in subset.get("addresses", []))


def inside(agent, name, script, namespace="default"):
    """What a script prints in a pod, whether or not it succeeds."""
    return agent.cli("exec", "-n", namespace, name, "--", "sh", "-c", f"{script}; :").stdout.strip()


def get(target):
    """A command that prints the page, or nothing."""
    return f"timeout 2 wget -qO- http://{target}/ 2>/dev/null"


def on(host, script):
    """The same as inside(), on a host, or with None, in the test's own network."""
    words = [*(host.enter if host else []), "busybox", "sh", "-c", script]
    return subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE).stdout.strip()


def traces(host, agent):
    """All that a pod network leaves on a host."""
    listed = on(host, "ip -o link; ip -o address; ip route; ip neighbour; nft list tables").splitlines()
    mounts = on(host, "cat /proc/self/mountinfo").splitlines()
    return ([line for line in listed if "picket" in line or "10.244." in line]
            + [line for line in mounts if " nsfs " in line and str(agent.data) in line]
            + [str(path) for path in agent.data.glob("network")])
