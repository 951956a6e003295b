"""What agents at rest cost."""

import re
import time
from pathlib import Path

from harness import read_each, until


def files_of(agents):
    """Changes with any write to a data directory."""
    stats = dict(read_each((path for agent in agents for path in agent.data.rglob("*")),
                           lambda path: (path, path.stat())))
    return {path: (stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}


def settle(agents):
    """Waits for followers to store the last commit, and returns the files as they are then."""
    def quiet():
        files = files_of(agents)
        time.sleep(1)
        return files == files_of(agents) and files

    return until(quiet, "the writing to stop")


def figure_in(path, name):
    return int(re.search(rf"^{name}:\s+(\d+)", Path(path).read_text(), re.MULTILINE)[1])


def wakeups_of(pid):
    threads = Path(f"/proc/{pid}/task").glob("*")
    return sum(read_each(threads, lambda each: figure_in(each / "status", "voluntary_ctxt_switches")))
