"""How long an image takes to reach a node, beside a plain copy, and what the mesh's writes feel meanwhile."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from harness import Agent, Mesh
from idle import figure_in
from images import NAME, Image
from network import Network

LARGE_MIB, SLOW_MIB, SLOW_RATE, ROUNDS = 1024, 8, "10mbit", 3
TIMES_PLAIN_TARGET, GIGABIT_MIB_PER_S, WRITE_TARGET_MS = 1.25, 112, 100

SEND = """import socket, sys
with socket.create_server(("", 7500)) as server, open(sys.argv[1], "rb") as file:
    print(flush=True)
    server.accept()[0].sendfile(file)"""
RECEIVE = """import os, shutil, socket, sys, time
began = time.monotonic()
with socket.create_connection((sys.argv[1], 7500)) as link, open(sys.argv[2], "wb") as file:
    shutil.copyfileobj(link.makefile("rb"), file, 1 << 20)
    file.flush()
    os.fsync(file.fileno())
print(time.monotonic() - began)
os.remove(sys.argv[2])"""


def image_of(mebibytes: int) -> Image:
    def fill(root: Path) -> None:
        for index in range(mebibytes // 8):
            (root / f"noise-{index}").write_bytes(os.urandom(8 << 20))

    return Image(edit=fill)


def peak_mib(agent: Agent) -> float:
    return figure_in(f"/proc/{agent.pid}/status", "VmHWM") / 1024


def writes_until(child: subprocess.Popen, agent: Agent, also=lambda: None) -> list[float]:
    """The milliseconds that each took. A write needs the link, since the mesh has no quorum without it."""
    times = []
    while child.poll() is None:
        began = time.monotonic()
        agent.request("PATCH", "/api/v1/namespaces/default", {"metadata": {"labels": {"at": str(began)}}})
        times.append(1000 * (time.monotonic() - began))
        also()
        time.sleep(0.02)
    assert child.returncode == 0
    return times


def plain_copy(network: Network, source: Agent, target: Agent) -> tuple[float, list[float]]:
    layer = max(source.data.glob("images/*/layout/blobs/sha256/*"), key=lambda path: path.stat().st_size)
    hosts, mesh = network.hosts, network.mesh
    sender = mesh.spawn([*hosts[source.name].enter, sys.executable, "-c", SEND, layer],
                        stdout=subprocess.PIPE)
    sender.stdout.readline()
    receiver = mesh.spawn([*hosts[target.name].enter, sys.executable, "-c", RECEIVE,
                           hosts[source.name].address, mesh.folder / "copy"], stdout=subprocess.PIPE)
    writes = writes_until(receiver, target)
    return float(receiver.stdout.read()), writes


def image_copy(mesh: Mesh, target: Agent) -> tuple[float, float, list[float]]:
    """Until the layers have arrived, and until the image is unpacked and synced."""
    began, arrivals = time.monotonic(), []

    def note_arrival() -> None:
        if not arrivals and any(target.data.glob("images/work-*/layout")):
            arrivals.append(time.monotonic() - began)

    pull = mesh.spawn(target.cli_command("image", "pull", NAME), stdout=subprocess.DEVNULL)
    writes = writes_until(pull, target, note_arrival)
    ready = time.monotonic() - began
    target.cli("image", "remove", NAME, "--node", target.name)
    return min([*arrivals, ready]), ready, writes


def measure(mesh: Mesh, mebibytes: int, rate: str | None) -> bool:
    network = Network(mesh)
    source, target, spare = network.form(3)
    spare.stop()
    source.cli("image", "import", image_of(mebibytes).oci_archive)
    if rate:
        network.throttle(target, rate)
    before = [peak_mib(each) for each in (source, target)]
    plain, plain_writes = zip(*(plain_copy(network, source, target) for _ in range(ROUNDS)))
    arrived, ready, writes = zip(*(image_copy(mesh, target) for _ in range(ROUNDS)))
    grown = [peak_mib(each) - was for each, was in zip((source, target), before)]
    plain_writes, writes = sum(plain_writes, []), sum(writes, [])
    median = statistics.median
    print(f"{mebibytes} MiB at {rate or 'full speed'}: plain copy {median(plain):.1f} s, layers arrived "
          f"{median(arrived):.1f} s, image ready {median(ready):.1f} s\n"
          f"  a write meanwhile: {median(writes):.0f} ms, worst {max(writes):.0f}; beside the plain copy "
          f"{median(plain_writes):.0f} ms, worst {max(plain_writes):.0f}\n"
          f"  peak memory grew by {grown[0]:.1f} MiB on the sender, {grown[1]:.1f} on the receiver")
    allowed = max(TIMES_PLAIN_TARGET * median(plain), mebibytes / GIGABIT_MIB_PER_S)
    return median(arrived) <= allowed and median(writes) <= WRITE_TARGET_MS


def main() -> int:
    met = True
    for mebibytes, rate in (LARGE_MIB, None), (SLOW_MIB, SLOW_RATE):
        with tempfile.TemporaryDirectory(prefix="picket-") as folder, closing(Mesh(Path(folder))) as mesh:
            met &= measure(mesh, mebibytes, rate)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
