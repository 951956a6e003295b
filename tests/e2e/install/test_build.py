import os
import re
import shutil
import subprocess

import pytest
from harness import BUILD, PICKET, ROOT

NOBODY = 65534


def test_the_binary_is_static():
    headers = subprocess.check_output(["readelf", "--program-headers", PICKET], text=True)
    assert "LOAD" in headers and "INTERP" not in headers


def check_includes(check, root, layer, includes):
    for file, header in includes.items():
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text(f"#include {header}\n")
    script = ROOT / f"cmake/check_{check}.cmake"
    return subprocess.run(["cmake", f"-DROOT={root}", f"-DLAYER={layer}", "-P", script],
                          capture_output=True, text=True)


@pytest.mark.parametrize("layer, include, allowed", [
    ("sched", '"base/id.h"', True),
    ("agent", '"store/replica.h"', True),
    ("agent", '"agent/cli/common/flags.h"', True),
    ("sched", '"store/replica.h"', False),
    ("sched", '"sched/../agent/agent.h"', False),
    ("sched", "<unistd.h>", False),
    ("store", "<sched/scheduler.h>", False),
    ("platform", '"agent/daemon/agent.h"', False),
])
def test_the_build_refuses_an_include_that_goes_the_wrong_way(tmp_path, layer, include, allowed):
    done = check_includes("layers", tmp_path, layer, {f"{layer}/file.cpp": include})
    assert (done.returncode == 0) == allowed


@pytest.mark.parametrize("includes, cycle", [
    ({"a/x.h": "b/x.h", "b/x.h": "c/x.h", "a/y.h": "c/x.h"}, []),
    ({"a/x.h": "a/y.h", "main.cpp": "a/x.h"}, []),
    ({"a/x.h": "b/x.h", "b/y.cpp": "a/y.h"}, ["a/", "b/"]),
    ({"a/x.h": "b/x.h", "b/x.h": "c/x.h", "c/y.cpp": "a/y.h", "d/x.h": "a/x.h"}, ["a/", "b/", "c/"]),
    ({"a/one/x.h": "b/x.h", "b/y.h": "a/two/x.h"}, ["a/", "b/"]),
    ({"a/one/x.h": "a/two/x.h", "a/two/y.h": "a/one/y.h"}, ["a/one/", "a/two/"]),
    ({"x.h": "a/x.h", "a/y.h": "y.h"}, ["", "a/"]),
])
def test_the_build_refuses_folders_that_include_each_other(tmp_path, includes, cycle):
    files = {f"agent/{file}": f'"agent/{header}"' for file, header in includes.items()}
    done = check_includes("cycles", tmp_path, "agent", files)
    assert sorted(re.findall(r"agent/(\S*) -> ", done.stderr)) == cycle
    assert (done.returncode != 0) == bool(cycle)


@pytest.mark.parametrize("user", [None, NOBODY], ids=["as-we-are", "ordinary-user"])
def test_the_demo_tells_its_story_and_cleans_up(mesh, user):
    if user and os.geteuid() != 0:
        pytest.skip("only root can become another user")
    # A copy, since another user may not be able to read the checkout.
    for folder in "scripts", "examples":
        shutil.copytree(ROOT / folder, mesh.folder / folder)
    (mesh.folder / "build").mkdir()
    for program in "picket", "hold":
        shutil.copy(BUILD / program, mesh.folder / "build")
    scratch = mesh.folder / "tmp"
    scratch.mkdir()
    scratch.chmod(0o777)

    done = subprocess.run([mesh.folder / "scripts/demo.sh"], capture_output=True, text=True, timeout=120,
                          user=user, group=user, extra_groups=user and [],
                          env={**os.environ, "TMPDIR": str(scratch)})
    assert done.returncode == 0, done.stdout + done.stderr
    for words in "90m/100m", "exceeded quota", "Pipelined", "ReleasingFailed", "Completed":
        assert words in done.stdout
    assert list(scratch.iterdir()) == []
