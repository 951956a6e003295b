"""Debian's Slurm on one node, set up for speed: no accounting, no cgroups, and no delay before scheduling."""

import os
import shlex
import socket
import subprocess
from pathlib import Path

from bench.lab.clients import Command, run_all, wait_for
from bench.lab.system import SLOTS, Batch, System, start_daemon
from harness import until

CONTROLLER_PORT = 23817
SETTINGS = """\
ClusterName=bench
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
SlurmdPort=23818
SrunPortRange=23200-23599
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={here}/munge.sock
PluginDir={plugins}
StateSaveLocation={here}/state
SlurmdSpoolDir={here}/spool
SlurmctldPidFile={here}/slurmctld.pid
SlurmdPidFile={here}/slurmd.pid
SlurmctldDebug=error
SlurmdDebug=error
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
JobCompType=jobcomp/none
AccountingStorageType=accounting_storage/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=1
NodeName={host} NodeAddr=127.0.0.1 CPUs={slots} RealMemory=16000
PartitionName=all Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""


def is_listening(port: int) -> bool:
    return f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


class Slurm(System):
    def __init__(self, root: Path) -> None:
        """`root` is where its packages are unpacked."""
        self.programs, daemons, here = root / "usr/bin", root / "usr/sbin", Path.cwd()
        [plugins] = root.glob("usr/lib/*/slurm-wlm")
        os.environ.update(SLURM_CONF=f"{here}/slurm.conf", LD_LIBRARY_PATH=str(plugins))
        Path("slurm.conf").write_text(SETTINGS.format(host=socket.gethostname().partition(".")[0], here=here,
                                                      port=CONTROLLER_PORT, plugins=plugins, slots=SLOTS))
        for folder in "state", "spool":
            Path(folder).mkdir()

        subprocess.run([daemons / "mungekey", "--create", "--keyfile", here / "munge.key"], check=True)
        files = [f"--{kind}-file={here}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
        start_daemon("munged", [f"{daemons}/munged", "--foreground", "--num-threads=10", "--origin=127.0.0.1",
                                f"--socket={here}/munge.sock", *files])
        until(Path("munge.sock").exists, "munged")
        start_daemon("slurmctld", [f"{daemons}/slurmctld-wlm", "-D"])
        until(lambda: is_listening(CONTROLLER_PORT), "slurmctld")
        start_daemon("slurmd", [f"{daemons}/slurmd-wlm", "-D", "-d", f"{daemons}/slurmstepd-wlm"])
        until(lambda: self.ask("sinfo", "--format=%t") == ["idle"], "slurmd")

    def ask(self, program: str, *flags: str) -> list[str]:
        return subprocess.check_output([self.programs / program, "--noheader", *flags], text=True).split()

    def submit(self, batch: Batch) -> None:
        run_all([f"{self.programs}/sbatch", f"--job-name={name}", f"--cpus-per-task={batch.cpus}",
                 "--output=/dev/null", f"--wrap=exec {shlex.join(batch.command)}"] for name in batch.names())

    def client(self, name: str, command: Command, members: int = 1) -> Command:
        return [f"{self.programs}/srun", "--quiet", f"--job-name={name}", f"--ntasks={members}", *command]

    def drain(self, batch: Batch) -> None:
        wait_for(lambda: not self.ask("squeue", "--format=%i"), "every job to end",
                 every=0.1 if batch.count > 1 else 0.005)

    def completed(self, batch: Batch) -> int:
        return len(set(self.ask("squeue", "--states=COMPLETED", "--format=%j")) & set(batch.names()))

    def waiting(self) -> int:
        return len(self.ask("squeue", "--states=PENDING", "--format=%i"))
