"""The arm64 image under emulation, with no network, driven through the root shell on its console."""

import base64
import json
import os
import re
import select
import subprocess
import time

from harness import ROOT

PATIENCE = 600  # One emulated core, on a machine that may be busy.


class Guest:
    def __init__(self, image, package):
        self.image = image
        self.package = package
        self.qemu = None
        self.unread = b""

    def boot(self):
        # The package rides along as a second disk.
        drive = f"file={str(self.package).replace(',', ',,')},format=raw,if=virtio,readonly=on"
        command = [ROOT / "cross/image/boot.sh", self.image, "-no-reboot", "-drive", drive]
        self.qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread = b""
        self.expect(rb"root@picket:\S*# ")
        self.type("set +o emacs; stty -echo -onlcr; PS1=; export SYSTEMD_PAGER=; echo set$((1 + 1))")
        self.expect(rb"set2\n")
        return self

    def type(self, line):
        self.qemu.stdin.write(line.encode() + b"\n")

    def expect(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(pattern, self.unread, re.DOTALL)):
            spoke = select.select([self.qemu.stdout], [], [], max(0, deadline - time.monotonic()))[0]
            more = spoke and os.read(self.qemu.stdout.fileno(), 65536)
            assert more, f"the console did not show {pattern}, but:\n{self.unread.decode(errors='replace')}"
            self.unread += more
        self.unread = self.unread[found.end():]
        return found

    def attempt(self, script):
        """Its exit status, and its output with its errors."""
        encoded = base64.b64encode(script.encode()).decode()
        self.type(f'echo "<<<"; sh -ec "$(echo {encoded} | base64 -d)" </dev/null 2>&1 | cat;'
                  ' echo ">>>${PIPESTATUS[0]}"')
        output, status = self.expect(rb"<<<\n(.*)>>>(\d+)\n").groups()
        return int(status), output.decode(errors="replace").strip()

    def run(self, script):
        status, output = self.attempt(script)
        assert status == 0, f"`{script}` exited {status}: {output}"
        return output

    def until(self, script):
        """Its output, once it succeeds."""
        deadline = time.monotonic() + PATIENCE
        while True:
            status, output = self.attempt(script)
            if status == 0:
                return output
            assert time.monotonic() < deadline, f"`{script}` still exits {status}: {output}"
            time.sleep(1)

    def show(self, unit, name):
        return self.run(f"systemctl show --value --property {name} {unit}")

    def apply(self, manifest):
        self.run(f"picket apply -f - <<'END'\n{json.dumps(manifest)}\nEND")

    def pod(self, name, matching="."):
        """Its status, once its JSON matches."""
        self.until(f"picket get pod {name} -o json > /run/pod.json; grep -Eq '{matching}' /run/pod.json")
        return json.loads(self.run("cat /run/pod.json"))["status"]

    def install_package(self):
        self.run(f"head -c {self.package.stat().st_size} /dev/vdb > /run/picket.deb; dpkg -i /run/picket.deb")

    def power_off(self):
        self.type("systemctl poweroff")
        self.qemu.communicate(timeout=PATIENCE)
        assert self.qemu.returncode == 0

    def cut_power(self):
        self.qemu.kill()
        self.qemu.communicate()
