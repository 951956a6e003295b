"""What the pod network adds to a start and takes from throughput, and a change's cost among many Services."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import Agent, Mesh, cpu_seconds, read_line, shell_in, temporary_mesh, until
from idle import settle, wakeups_of
from image_pods import image_pod
from images import NAME, Image, output_of
from network import Network
from services import in_image, service, spec_of, start, traces

STARTS, CHANGES, TRANSFERS, AT_REST_SECONDS = 100, 60, 7, 5
START_TARGET_MS, THROUGHPUT_TARGET, GROWTH_TARGET = 15, 0.9, 1.25


def add_iperf(root: Path) -> None:
    program = str(shutil.which("iperf3"))
    for path in program, *re.findall(r"(/\S+) \(0x", output_of("ldd", program)):
        copy = root / ("bin/iperf3" if path == program else path.lstrip("/"))
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)


def milliseconds_of(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return 1000 * (time.monotonic() - began)


def run_once(agent: Agent, name: str, host_network: bool) -> float:
    """From the request until the pod's output has been read."""
    def run() -> None:
        agent.request("POST", "/api/v1/namespaces/default/pods",
                      image_pod(name, NAME, ["echo"], hostNetwork=host_network))
        agent.cli("logs", "--follow", name)

    return milliseconds_of(run)


def measure_starts(agent: Agent) -> bool:
    times = [[run_once(agent, f"p{turn}-{int(host)}", host) for host in (True, False)]
             for turn in range(STARTS)]
    shared, own = map(statistics.median, zip(*times))
    firsts = []
    for turn in range(7):
        until(lambda: not traces(None, agent), "the network to go")
        firsts.append(run_once(agent, f"first-{turn}", False))
    print(f"A container's run, ms: {shared:.1f} on the node's network, {own:.1f} with its own, and "
          f"{statistics.median(firsts):.1f} as the mesh's only one")
    return own - shared <= START_TARGET_MS


def gigabits(*client: object) -> float:
    report = json.loads(output_of(*client, "--json", "--time", 2))
    return float(report["end"]["sum_received"]["bits_per_second"]) / 1e9


def bare_pair(mesh: Mesh) -> list[str]:
    """Two namespaces on a bridge, with the pods' MTU. Returns the words that start a client."""
    bare = Network(mesh)
    server, client = bare.host("server"), bare.host("client")
    for host in server, client:
        host.shell("ip link set eth0 mtu 1450")
    listening = mesh.spawn([*server.enter, "iperf3", "--server", "--forceflush"], stdout=subprocess.PIPE)
    read_line(listening.stdout)
    # As on a node with no Docker, where the module is not loaded.
    shell_in(bare.switch, "echo 0 >/proc/sys/net/bridge/bridge-nf-call-iptables || :")
    return [*client.enter, "iperf3", "--client", server.address]


def measure_throughput(mesh: Mesh, agent: Agent) -> bool:
    agent.apply(service("iperf", ports=[{"port": 5201}]))
    start(agent, in_image("iperf", "exec iperf3 --server"), in_image("client"))
    ours = agent.cli_command("exec", "client", "--", "iperf3", "--client",
                             spec_of(agent, "iperf")["clusterIP"])
    theirs = bare_pair(mesh)
    bare, served = map(statistics.median,
                       zip(*[(gigabits(*theirs), gigabits(*ours)) for _ in range(TRANSFERS)]))
    print(f"One TCP stream, Gbit/s: {bare:.1f} over a bare veth and bridge, {served:.1f} through a Service")
    return served >= THROUGHPUT_TARGET * bare


def change_once(agent: Agent, monitor: subprocess.Popen[bytes], port: int) -> float:
    """From the request until the kernel has the new rule."""
    def change() -> None:
        agent.request("PATCH", "/api/v1/namespaces/default/services/s0",
                      {"spec": {"ports": [{"port": port}]}})
        while f" . {port} : goto".encode() not in read_line(monitor.stdout):
            pass

    time.sleep(0.05)  # Until the last nft has ended.
    return milliseconds_of(change)


def measure_changes(mesh: Mesh, agent: Agent) -> bool:
    medians = []
    for count in 10, 1000:
        agent.apply(*(service(f"s{index}", "iperf", ports=[{"port": 80}]) for index in range(count)))
        until(lambda: output_of("nft", "list", "ruleset").count(". 80 : goto") == count,
              "every Service's rule")
        monitor = mesh.spawn(["stdbuf", "-oL", "nft", "monitor", "new", "elements"], stdout=subprocess.PIPE,
                             bufsize=0)
        settle([agent])
        medians.append(statistics.median(change_once(agent, monitor, 1000 + turn) for turn in range(CHANGES)))
        monitor.terminate()
    print(f"A Service's change, ms: {medians[0]:.1f} among 10, and {medians[1]:.1f} among 1,000")
    return medians[1] <= GROWTH_TARGET * medians[0]


def measure_rest(agent: Agent, state: str) -> bool:
    settle([agent])
    time.sleep(AT_REST_SECONDS)  # Threads with no work end meanwhile.
    wakeups, used = wakeups_of(agent.pid), cpu_seconds(agent.pid)
    time.sleep(AT_REST_SECONDS)
    woken = wakeups_of(agent.pid) - wakeups
    used = cpu_seconds(agent.pid) - used
    print(f"At rest {state}: {woken} wake-ups and {used:.2f} s of CPU in {AT_REST_SECONDS} s")
    return woken <= 0


def main() -> None:
    if os.geteuid() != 0:
        sys.exit("skipped: this needs root")
    with temporary_mesh() as mesh:
        agent = mesh.lone()
        agent.cli("image", "import", Image(edit=add_iperf).oci_archive)
        met = [measure_rest(agent, "with no image pod"), measure_starts(agent),
               measure_throughput(mesh, agent),
               measure_changes(mesh, agent), measure_rest(agent, "with 1,000 Services")]
        agent.log.write_text("")  # The mesh prints it at the end.
    if not all(met):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
