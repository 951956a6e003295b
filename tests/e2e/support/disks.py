"""Disks that are slow, small or damaged, and power cuts."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, PATIENCE, shell_in

BAD_DISK = BUILD / "bad_disk"
DATABASE = ("picket.db", "picket.db-wal")


class BadDisk:
    """Stands under an agent from its next start on. See tests/fixtures/bad_disk.cpp."""

    def __init__(self, agent, sync_ms):
        self.agent = agent
        self.folder = agent.data.with_suffix(".synced")
        self.folder.mkdir(exist_ok=True)
        self.stall = self.folder / "stall"
        self.fail = self.folder / "fail"
        if subprocess.run([BAD_DISK, self.folder, "0", "true"], timeout=PATIENCE).returncode == 77:
            pytest.skip("this kernel cannot hand a system call to another process")
        agent.under(BAD_DISK, self.folder, sync_ms)

    def drop_unsynced_writes(self):
        assert not self.agent.is_up()
        for name in DATABASE:
            shutil.copyfile(self.folder / name, self.agent.data / name)


class SmallDisk:
    """A volume for an agent's data directory, from its next start on."""

    def __init__(self, mesh, agent, mebibytes):
        self.agent = agent
        self.inside = mesh.namespace()
        (agent.data / "pods").mkdir(parents=True)  # By this the mesh knows to clear up after it.
        shell_in(self.inside, f"mount -t tmpfs -o size={mebibytes}m small {agent.data}")
        agent.under(*self.inside)
        self.path = Path(f"/proc/{mesh.namespaces[-1].pid}/root{agent.data}")
        self.filler = self.path / "filler"

    def fill(self):
        with self.filler.open("ab", buffering=0) as filler, pytest.raises(OSError, match="No space"):
            for _ in range(1024):
                filler.write(bytes(1 << 20))


def scribble_on(agent):
    """Garbles all but the first page of a database, and of its log. Returns what the first file now holds."""
    for name in DATABASE:
        if (agent.data / name).exists():
            with (agent.data / name).open("r+b") as file:
                size = file.seek(0, 2)
                file.seek(4096)
                file.write(b"\xa5" * max(size - 4096, 0))
    return (agent.data / "picket.db").read_bytes()
