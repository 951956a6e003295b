"""What three agents cost at rest, with no pods and with 50 each. An argument gives the seconds to watch."""

import sys
import tempfile
import time
from pathlib import Path

from harness import Agent, Mesh, cpu_seconds, job, parent_of
from idle import figure_in, files_of, settle

PODS_EACH = 50
CPU_TARGET, AGENT_KIB_TARGET, POD_KIB_TARGET = 0.01, 30_000, 1_000


def bytes_written(pids: list[int]) -> int:
    return sum(figure_in(f"/proc/{pid}/io", "write_bytes") for pid in pids)


def watch(agents: list[Agent], seconds: int) -> bool:
    monitors = [parent_of(each["status"]["containerStatuses"][0]["state"]["running"]["pid"])
                for each in agents[0].pods()]
    pids = [agent.pid for agent in agents]
    files = settle(agents)
    written = bytes_written(pids + monitors)
    cpu = {pid: cpu_seconds(pid) for pid in pids + monitors}
    time.sleep(seconds)
    share = {pid: (cpu_seconds(pid) - before) / seconds for pid, before in cpu.items()}
    written = bytes_written(pids + monitors) - written
    changed = len(files_of(agents).items() - files.items())

    busiest = max(share[pid] for pid in pids)
    largest = max(figure_in(f"/proc/{pid}/status", "VmRSS") for pid in pids)
    per_pod = max((figure_in(f"/proc/{pid}/smaps_rollup", "Pss") for pid in monitors), default=0)
    print(f"{len(monitors)} pods: {written} bytes written, {changed} files changed; busiest agent "
          f"{busiest:.2%} of a core, largest {largest} KiB RSS; monitors "
          f"{sum(share[pid] for pid in monitors):.2%} of a core together, largest {per_pod} KiB PSS")
    return (not written and not changed and busiest < CPU_TARGET and largest < AGENT_KIB_TARGET
            and per_pod < POD_KIB_TARGET)


def measure(mesh: Mesh, seconds: int) -> bool:
    agents = mesh.form(3, cpu=PODS_EACH)
    met = watch(agents, seconds)
    agents[0].apply(job("sleepers", "exec sleep 3600", replicas=3 * PODS_EACH))
    agents[0].apply(job("too-big", "true", cpu=99))
    agents[0].wait_job("sleepers", "Running")
    return watch(agents, seconds) and met


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="picket-") as folder:
        mesh = Mesh(Path(folder))
        try:
            return 0 if measure(mesh, int(sys.argv[1]) if len(sys.argv) > 1 else 300) else 1
        finally:
            mesh.close()


if __name__ == "__main__":
    sys.exit(main())
