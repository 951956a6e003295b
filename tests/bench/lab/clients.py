"""Load that costs little, since it shares the cores with what it measures: one thread, kept connections."""

import json
import os
import select
import socket
import time
from typing import Any, Callable, Iterable

CLIENTS = 32
PATIENCE = 300
Address = str | tuple[str, int]
Command = list[str]


def wait_for(condition: Callable[[], object], what: str, every: float) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"waited {PATIENCE} s for {what}"
        time.sleep(every)


class Connection:
    def __init__(self, address: Address) -> None:
        self.socket = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
        self.socket.connect(address)
        self.answers = self.socket.makefile("rb")

    def fileno(self) -> int:
        return self.socket.fileno()

    def close(self) -> None:
        self.answers.close()
        self.socket.close()

    def send(self, method: str, path: str, body: str = "") -> None:
        self.socket.sendall(f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
                            f"\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())

    def receive(self) -> bytes:
        """The body of an answer, which must be a success."""
        status, length = self.answers.readline(), None
        while (line := self.answers.readline()).strip():
            if line[:15].lower() == b"content-length:":
                length = int(line[15:])
        body = b"".join(iter(self.chunk, b"")) if length is None else self.answers.read(length)
        assert status.startswith(b"HTTP/1.1 2"), (status, body)
        return body

    def chunk(self) -> bytes:
        return self.answers.read(int(self.answers.readline(), 16) + 2)[:-2]

    def call(self, method: str, path: str, body: str = "") -> bytes:
        self.send(method, path, body)
        assert select.select([self], [], [], PATIENCE)[0], f"no answer to {method} {path}"
        return self.receive()

    def get(self, path: str) -> Any:
        return json.loads(self.call("GET", path))


def post_all(address: Address, path: str, bodies: Iterable[str]) -> None:
    """Each client sends its next request once it has the answer to its last."""
    connections = [Connection(address) for _ in range(CLIENTS)]
    free = list(connections)

    def answered(among: list[Connection]) -> list[Connection]:
        ready = select.select(among, [], [], PATIENCE)[0]
        assert ready, f"no answer to POST {path}"
        for connection in ready:
            connection.receive()
        return ready

    for body in bodies:
        free = free or answered(connections)
        free.pop().send("POST", path, body)
    while len(free) < CLIENTS:
        free += answered([each for each in connections if each not in free])
    for connection in connections:
        connection.close()


def launch(command: Command) -> int:
    return os.posix_spawn(command[0], command, os.environ,
                          file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)])


def has_failed(pid: int = -1) -> bool:
    """Waits for that client, or for any."""
    return os.waitpid(pid, 0)[1] != 0


def failures_among(commands: Iterable[Command]) -> int:
    """Runs as many at once as there are clients."""
    running = failed = 0
    for command in commands:
        if running == CLIENTS:
            failed += has_failed()
            running -= 1
        launch(command)
        running += 1
    return failed + sum(has_failed() for _ in range(running))


def run_all(commands: Iterable[Command]) -> None:
    failed = failures_among(commands)
    assert not failed, f"{failed} clients failed"
