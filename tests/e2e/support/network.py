"""Agents that each have a network namespace, joined by a bridge. No packet can reach the machine's own."""

import shutil
import subprocess

import pytest
from harness import PATIENCE, read_line, shell_in, until

PORT = 7420


class Host:
    """A namespace on the bridge. `enter` holds the words that run a command in it."""

    def __init__(self, enter, address, link):
        self.enter = enter
        self.address = address
        self.link = link  # Its port on the bridge.

    def shell(self, script):
        return shell_in(self.enter, script)


class Network:
    """The kernel removes all of it when the mesh ends the processes that hold the namespaces."""

    def __init__(self, mesh):
        if not shutil.which("ip"):
            pytest.skip("this needs iproute2")
        self.mesh = mesh
        self.hosts = {}  # By the name of the agent on each.
        self.is_cut = False
        self.switch = self.namespace()[1]  # Words that run a command where the bridge is.
        if subprocess.run([*self.switch, "ip", "link", "add", "lan", "up", "type", "bridge"],
                          timeout=PATIENCE).returncode:
            pytest.skip("this kernel makes no bridges")

    def namespace(self):
        # A /run of its own keeps what a node's daemons leave there off the machine.
        script = "mount -t tmpfs -o mode=755 tmpfs /run && ip link set lo up && echo ready && exec sleep 1800"
        holder = subprocess.Popen(["unshare", "--net", "--mount", "sh", "-c", script], stdout=subprocess.PIPE,
                                  text=True)
        self.mesh.namespaces.append(holder)
        if read_line(holder.stdout) != "ready\n":
            pytest.skip("this user cannot make network namespaces")
        return holder.pid, ["nsenter", f"--target={holder.pid}", "--net", "--mount"]

    def host(self, name):
        number = len(self.hosts) + 1
        pid, enter = self.namespace()
        host = self.hosts[name] = Host(enter, f"192.0.2.{number}", f"port{number}")
        shell_in(self.switch, f"ip link add {host.link} up master lan type veth peer name eth0 netns {pid}")
        host.shell(f"ip address add {host.address}/24 dev eth0; ip link set eth0 up")
        return host

    def form(self, count, *flags, cpu=1, listen="{address}"):
        """A mesh with one agent on each of `count` new hosts."""
        agents = [self.agent(*flags, cpu=cpu, listen=listen).start().wait_ready()]
        token = agents[0].cli("token").stdout.strip()
        for _ in range(count - 1):
            agents.append(self.agent("--join", token, *flags, cpu=cpu, listen=listen).start())
        return [agent.wait_ready() for agent in agents]

    def agent(self, *flags, cpu=1, listen="{address}"):
        """On a new host, and not started yet. `listen` may be "" for every interface, or None for no port."""
        name = f"n{len(self.mesh.agents) + 1}"
        host = self.host(name)
        if listen == "":
            until(lambda: "state UP" in host.shell("ip link show eth0"), "the link to come up")
        port = [] if listen is None else ["--listen", f"{listen.format(address=host.address)}:{PORT}"]
        return self.mesh.agent("--capacity", f"cpu={cpu}", *port, *flags, name=name).under(*host.enter)

    def plug(self, agent, state):
        """Pulls an agent's cable out with "down", and puts it back with "up"."""
        shell_in(self.switch, f"ip link set {self.hosts[agent.name].link} {state}")

    def cut(self, agent, ways="both"):
        """Silently drops what the agent sends ("out"), what is sent to it ("in"), or both."""
        if not shutil.which("nft"):
            pytest.skip("this needs nftables")
        host = self.hosts[agent.name]
        # On the bridge, so that neither end is told of the loss.
        sides = {"out": ["iifname"], "in": ["oifname"], "both": ["iifname", "oifname"]}[ways]
        rules = " ".join(f"{side} {host.link} meta protocol ip drop;" for side in sides)
        table = f"table bridge cuts {{ chain cuts {{ type filter hook forward priority 0; {rules} }}; }}"
        if subprocess.run([*self.switch, "nft", table], timeout=PATIENCE).returncode:
            pytest.skip("this kernel cannot filter on a bridge")
        self.is_cut = True

    def throttle(self, agent, rate):
        """Of what is sent to the agent."""
        link = self.hosts[agent.name].link
        queue = f"tc qdisc add dev {link} root tbf rate {rate} burst 4kb latency 200ms"
        if subprocess.run([*self.switch, *queue.split()], timeout=PATIENCE).returncode:
            pytest.skip("this kernel cannot limit a link's rate")

    def heal(self):
        if self.is_cut:
            shell_in(self.switch, "nft delete table bridge cuts")
        self.is_cut = False

    def renumber(self, agent, address):
        """Gives the agent's host another address in place of its own, as a new lease would."""
        host = self.hosts[agent.name]
        host.address = address
        host.shell(f"ip address flush dev eth0; ip address add {address}/24 dev eth0")
        for each in self.hosts.values():
            each.shell("ip neighbour flush all")
