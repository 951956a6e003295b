import os
import shutil
import subprocess

import pytest
from harness import BUILD, PICKET, ROOT

NOBODY = 65534


def test_the_binary_is_static():
    headers = subprocess.check_output(["readelf", "--program-headers", PICKET], text=True)
    assert "LOAD" in headers and "INTERP" not in headers


@pytest.mark.parametrize("layer, include, allowed", [
    ("sched", '"base/id.h"', True),
    ("agent", '"store/replica.h"', True),
    ("agent", '"agent/cli/common/flags.h"', True),
    ("agent/node", '"agent/node/runner.h"', True),
    ("agent/node", '"agent/protocol/frames.h"', True),
    ("agent/node", '"agent/leader/leader.h"', False),
    ("agent/codec", '"agent/protocol/watch.h"', False),
    ("sched", '"store/replica.h"', False),
    ("sched", '"sched/../agent/agent.h"', False),
    ("sched", "<unistd.h>", False),
    ("store", "<sched/scheduler.h>", False),
    ("platform", '"agent/daemon/agent.h"', False),
])
def test_the_build_refuses_an_include_that_goes_the_wrong_way(tmp_path, layer, include, allowed):
    layer, _, folder = layer.partition("/")
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / "file.cpp").write_text(f"#include {include}\n")
    check = ["cmake", f"-DLAYER={layer}", f"-DFOLDER={tmp_path}", "-P", ROOT / "cmake/check_layers.cmake"]
    assert (subprocess.run(check, capture_output=True).returncode == 0) == allowed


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
