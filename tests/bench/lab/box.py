"""Runs one measurement in a box: namespaces with no network but loopback, and cgroups beneath the caller's.

Whatever the measurement starts ends with the box, and the box's /proc and cgroups show nothing else.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, TypeVar

from harness import BUILD, until
from sandbox import PURE_V2, TOP, own_cgroups, removed

Result = TypeVar("Result")
LONGEST_SECONDS = 3 * 3600
UNSHARE = ["unshare", "--net", "--mount", "--cgroup", "--pid", "--kill-child", "--mount-proc"]


class Failed(Exception):
    pass


def need_boxes() -> None:
    if os.geteuid() != 0 or "" not in own_cgroups() or subprocess.run([*UNSHARE, "true"]).returncode:
        sys.exit("skipped: this needs root, a v2 cgroup and leave to make namespaces")


def in_box(measure: Callable[..., Result], *arguments: object) -> Result:
    """Calls `measure` in a new box, whose working directory is empty and on disk."""
    # Not /tmp, which may be memory.
    with tempfile.TemporaryDirectory(prefix="picket-", dir="/var/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)  # munged refuses a socket that not everyone can reach.
        (folder / "call").write_bytes(pickle.dumps((measure, arguments)))
        cgroups = [parent / folder.name for parent in own_cgroups().values()]
        try:
            for cgroup in cgroups:
                make_cgroup(cgroup)
            run_inside(folder, cgroups)
        finally:
            for cgroup in cgroups:
                until(lambda: removed(cgroup), f"{cgroup} to be empty")
        return pickle.loads((folder / "result").read_bytes())


def make_cgroup(cgroup: Path) -> None:
    cgroup.mkdir()
    for name in "cpuset.cpus", "cpuset.mems":  # A v1 cpuset starts with none.
        if not PURE_V2 and (cgroup / name).exists():
            (cgroup / name).write_text((cgroup.parent / name).read_text())


def run_inside(folder: Path, cgroups: list[Path]) -> None:
    def join() -> None:
        for cgroup in cgroups:
            (cgroup / "cgroup.procs").write_text("0")

    variables = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/nonexistent", "PICKET_BUILD": str(BUILD),
                 "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
                 "PYTHONDONTWRITEBYTECODE": "1"}
    init = ["sh", "-c", '"$@"; exit $?', "init"]  # It reaps orphans, and so inherits their counts of bytes.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with subprocess.Popen([*UNSHARE, *init, sys.executable, "-P", "-m", __name__], cwd=folder, env=variables,
                          stdin=subprocess.DEVNULL, preexec_fn=join) as box:
        try:
            status = box.wait(LONGEST_SECONDS)
        finally:
            box.kill()
    if status != 0:
        for log in sorted(folder.glob("*.log")):
            print(f"--- {log.name}\n{log.read_text()[-2000:]}", file=sys.stderr)
        raise Failed(f"the measurement ended with {status}")


def furnish() -> None:
    assert os.getppid() == 1 and [name for _, name in socket.if_nameindex()] == ["lo"], "this is no box"
    Path("nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
    commands = ["ip link set lo up",
                # Slurm resolves with AI_ADDRCONFIG, for which 127.0.0.1 is no address.
                "ip address add 127.0.0.2/8 dev lo",
                "mount --bind nsswitch.conf /etc/nsswitch.conf",
                # Nomad makes its cgroups at the top of each mount, so that must be the box's own.
                f"umount --recursive {TOP}"]
    if not PURE_V2:
        commands.append(f"mount -t tmpfs -o mode=755 tmpfs {TOP}")
    for controllers, mount in own_cgroups().items():
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        kind = f"cgroup -o {options}" if controllers else "cgroup2"
        commands.append(f"mount --mkdir -t {kind} cgroup {mount}")
    for command in commands:
        subprocess.run(command.split(), check=True)


if __name__ == "__main__":
    furnish()
    call, given = pickle.loads(Path("call").read_bytes())
    Path("result").write_bytes(pickle.dumps(call(*given)))
