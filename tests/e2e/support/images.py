"""Small images of busybox, made with umoci."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

NAME = "example.test/busybox:1"
PASSWD = "root:x:0:0::/root:/bin/sh\napp:x:1234:2345::/home/app:/bin/sh\n"
GROUP = "root:x:0:\napp:x:2345:\nextra:x:3456:other,app\n"

missing = [each for each in ("umoci", "skopeo", "runc", "busybox") if not shutil.which(each)]
needs_images = pytest.mark.skipif(bool(missing) or os.geteuid() != 0,
                                  reason=f"{missing} missing" if missing else "only root can run images")


def output_of(*words):
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True).stdout


class Image:
    """`config` is flags of `umoci config`, and `edit` changes the root directory before it is packed."""

    def __init__(self, name=NAME, config=(), edit=lambda root: None):
        self.name = name
        self.folder = Path(tempfile.mkdtemp(prefix="picket-image-"))
        atexit.register(shutil.rmtree, self.folder)
        root = self.folder / "root"
        for each in "bin", "etc", "tmp":
            (root / each).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        shutil.copy(shutil.which("busybox"), root / "bin")
        for applet in set(output_of("busybox", "--list").split()) - {"busybox"}:
            (root / "bin" / applet).symlink_to("busybox")
        for each, text in ("passwd", PASSWD), ("group", GROUP), ("image", name + "\n"):
            (root / "etc" / each).write_text(text)
        edit(root)
        self.layout = f"{self.folder}/layout:image"
        output_of("umoci", "init", "--layout", self.folder / "layout")
        output_of("umoci", "new", "--image", self.layout)
        output_of("umoci", "insert", "--image", self.layout, root, "/")
        output_of("umoci", "config", "--image", self.layout, "--config.env", "PATH=/bin",
                  *(config or ["--config.cmd", "cat", "--config.cmd", "/etc/image"]))

    def archive(self, kind):
        path = self.folder / f"{kind}.tar"
        if not path.exists():
            output_of("skopeo", "copy", "--quiet", f"oci:{self.layout}", f"{kind}:{path}:{self.name}")
        return path

    @property
    def oci_archive(self):
        return self.archive("oci-archive")

    @property
    def docker_archive(self):
        return self.archive("docker-archive")


@functools.cache
def busybox():
    """Its own command prints its name, from /etc/image."""
    return Image()
