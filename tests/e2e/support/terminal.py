"""A command on a pseudo-terminal of its own, as a person would run it."""

import fcntl
import os
import pty
import select
import struct
import termios
import time

from harness import PATIENCE


class Terminal:
    def __init__(self, mesh, command, columns=80, **options):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
        self.process = mesh.spawn(["setsid", "--ctty", *command], stdin=slave, stdout=slave, stderr=slave,
                                  **options)
        os.close(slave)
        self.bytes = b""

    def _read(self, deadline):
        """False at the end."""
        left = deadline - time.monotonic()
        assert left > 0 and select.select([self.master], [], [], left)[0], f"it stopped at {self.bytes!r}"
        try:
            self.bytes += os.read(self.master, 65536)
        except OSError:
            return False
        return True

    def expect(self, text, times=1):
        deadline = time.monotonic() + PATIENCE
        while self.bytes.count(text.encode()) < times:
            assert self._read(deadline), f"it ended without {text!r}: {self.bytes!r}"

    def type(self, keys):
        os.write(self.master, keys.encode())

    def finish(self):
        """Its exit status."""
        deadline = time.monotonic() + PATIENCE
        while self._read(deadline):
            pass
        os.close(self.master)
        return self.process.wait(PATIENCE)

    def screen(self):
        """The lines that are left to see, where a carriage return lets one text cover another."""
        lines = []
        for line in self.bytes.decode().split("\n"):
            shown = ""
            for part in line.split("\r"):
                shown = part + shown[len(part):]
            lines.append(shown.rstrip())
        return [line for line in lines if line]
