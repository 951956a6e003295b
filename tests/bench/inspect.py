"""Times `picket inspect` over 5,000 sleeping processes, from its start to its exit."""

import json
import os
import statistics
import subprocess
import sys
import time

from harness import PICKET

PROCESSES = 5000
RUNS = 30
TARGET_MS = 200


def scan() -> float:
    began = time.perf_counter()
    output = subprocess.check_output([PICKET, "inspect", "-o", "json"])
    elapsed = time.perf_counter() - began
    assert json.loads(output)["scanned"] > PROCESSES
    return 1000 * elapsed


def main() -> None:
    # In a PID namespace, nobody else's suspect is waited for, and the sleepers end with this script.
    if os.getpid() != 1:
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        os.execvp("unshare", ["unshare", *as_root, "--pid", "--kill-child", "--mount-proc", *sys.orig_argv])
    for _ in range(PROCESSES):
        os.posix_spawnp("sleep", ["sleep", "600"], {})
    times = [scan() for _ in range(RUNS)]
    print(f"{PROCESSES} processes, {RUNS} runs: median {statistics.median(times):.0f} ms, "
          f"slowest {max(times):.0f} ms (target {TARGET_MS} ms)")
    sys.exit(max(times) >= TARGET_MS)


if __name__ == "__main__":
    main()
