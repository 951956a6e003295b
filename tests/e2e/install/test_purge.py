"""The package's purge, on a root directory of the test's own."""

import os
import subprocess

import pytest
from harness import PATIENCE, ROOT
from test_own_files import THEIRS, files_in, plant

POD = "pods/00000000-0001-8abc-9def-0123456789ab"
OURS = ["picket.db", "picket.db-wal", "picket.db-spare", "ballast", f"{POD}/state", f"{POD}-2/state",
        "jobs/7/volumes/hosts", "set-aside-1/picket.db", "images/catalog.json",
        f"images/sha256-{'a' * 64}/config.json", f"images/work-{'b' * 16}/x"]


@pytest.mark.parametrize("real", ["var/lib/picket", "other [disk]/picket"], ids=["directory", "link"])
@pytest.mark.parametrize("kept", [[], THEIRS], ids=["alone", "beside_a_users_files"])
def test_a_purge_deletes_the_key_and_spares_what_is_mounted_beside_it(tmp_path, real, kept):
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("this needs root, and leave to make namespaces")
    data, theirs, named = tmp_path / real, tmp_path / "theirs", tmp_path / "var/lib/picket"
    for folder in data / POD / "volume", theirs, named.parent:
        folder.mkdir(parents=True, exist_ok=True)
    if data != named:
        named.symlink_to(data)
    plant(data, OURS + kept)
    (theirs / "results").touch()

    script = 'mount --bind "$1" "$2" && sh "$3" purge'
    subprocess.run(["unshare", "--mount", "sh", "-c", script, "sh", theirs, data / POD / "volume",
                    ROOT / "cross/debian/postrm"],
                   env={**os.environ, "DPKG_ROOT": str(tmp_path), "DPKG_MAINTSCRIPT_PACKAGE": "picket"},
                   check=True, timeout=PATIENCE)
    assert (theirs / "results").exists()
    assert files_in(data) == sorted(kept)
    assert kept or list(data.glob("*")) == []


def test_a_purge_keeps_the_data_of_claims_and_names_it(tmp_path):
    data, note = tmp_path / "var/lib/picket", "volumes/pvc-00000000-0001-8abc-9def-0123456789ab_lab_db/note"
    data.mkdir(parents=True)
    plant(data, ["picket.db", note])
    env = {**os.environ, "DPKG_ROOT": str(tmp_path), "DPKG_MAINTSCRIPT_PACKAGE": "picket"}
    purged = subprocess.run(["sh", ROOT / "cross/debian/postrm", "purge"], env=env, check=True,
                            capture_output=True, text=True, timeout=PATIENCE)
    assert f"the data of claim lab/db is kept in {(data / note).parent}" in purged.stderr
    assert files_in(data) == [note]
