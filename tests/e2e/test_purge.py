"""The package's purge, on a root directory of the test's own."""

import os
import subprocess

import pytest
from harness import PATIENCE, ROOT


@pytest.mark.parametrize("real", ["var/lib/picket", "other [disk]/picket"], ids=["directory", "link"])
def test_a_purge_deletes_the_key_and_spares_what_is_mounted_beside_it(tmp_path, real):
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("this needs root, and leave to make namespaces")
    data, theirs, named = tmp_path / real, tmp_path / "theirs", tmp_path / "var/lib/picket"
    for folder in data / "pods/volume", theirs, named.parent:
        folder.mkdir(parents=True, exist_ok=True)
    if data != named:
        named.symlink_to(data)
    (data / "picket.db").touch()
    (theirs / "results").touch()

    script = 'mount --bind "$1" "$2" && sh "$3" purge'
    subprocess.run(["unshare", "--mount", "sh", "-c", script, "sh", theirs, data / "pods/volume",
                    ROOT / "cross/debian/postrm"],
                   env={**os.environ, "DPKG_ROOT": str(tmp_path), "DPKG_MAINTSCRIPT_PACKAGE": "picket"},
                   check=True, timeout=PATIENCE)
    assert (theirs / "results").exists()
    assert list(data.glob("*")) == []
