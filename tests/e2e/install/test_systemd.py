"""What the agent tells systemd, heard on a socket of the test's own. tests/release boots the real thing."""

import re
import select
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import PATIENCE, free_address, until


class Manager:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(path))
        self.socket.settimeout(PATIENCE)
        self.launcher = ["env", f"NOTIFY_SOCKET={path}", "WATCHDOG_USEC=400000"]

    def is_drained(self):
        return not select.select([self.socket], [], [], 0)[0]

    def notice(self):
        return dict(line.split("=", 1) for line in self.socket.recv(4096).decode().splitlines())

    def notice_with(self, key, value):
        for _ in range(20 * PATIENCE):
            if (notice := self.notice()).get(key) == value:
                return notice
        pytest.fail(f"no notice had {key}={value}")


@pytest.fixture
def manager(mesh):
    manager = Manager(mesh.folder / "notify")
    with manager.socket:
        yield manager


def test_it_is_ready_once_it_serves_feeds_the_watchdog_and_says_when_it_stops(mesh, manager):
    agent = mesh.agent().under(*manager.launcher).start()
    assert manager.notice()["READY"] == "1"
    manager.notice_with("STATUS", "ready for pods")
    assert agent.is_ready()
    assert manager.notice() == {"STATUS": "ready for pods", "WATCHDOG": "1"}

    variables = agent.cli("run", "--", "env").stdout
    assert "PATH=" in variables and "NOTIFY_SOCKET" not in variables and "WATCHDOG" not in variables

    # With room in the socket, since this notice is sent only once.
    heard = ThreadPoolExecutor().submit(manager.notice_with, "STOPPING", "1")
    until(manager.is_drained, "the notices so far to be read")
    agent.stop()
    assert heard.result()["STATUS"] == "stopping; pods keep running"


def test_a_node_that_waits_to_join_holds_up_no_boot_and_is_not_killed(mesh, manager):
    [first] = mesh.form(1)
    token = first.cli("token").stdout.strip()
    first.stop()
    joiner = mesh.agent("--listen", free_address(), "--join", token).under(*manager.launcher).start()
    assert manager.notice() == {"STATUS": "waiting to be let into the mesh", "READY": "1", "WATCHDOG": "1"}
    assert manager.notice() == {"STATUS": "waiting to be let into the mesh", "WATCHDOG": "1"}
    first.start()
    joiner.wait_ready()
    manager.notice_with("STATUS", "ready for pods")


@pytest.mark.parametrize("is_journal", [True, False])
def test_the_journal_gets_levels_and_no_times(mesh, is_journal):
    agent = mesh.agent()
    agent.log.touch()
    stream = (agent.log if is_journal else mesh.folder).stat()
    agent.under("env", f"JOURNAL_STREAM={stream.st_dev}:{stream.st_ino}").start().wait_ready()
    prefix = "<6>" if is_journal else r"\S+Z info: "
    assert re.search(f"^{prefix}founded a new mesh$", agent.log.read_text(), re.MULTILINE)
