"""In CI a test that skips fails, unless tests/allowed_skips.txt lists it."""

import os
import subprocess
import sys

from harness import PATIENCE, ROOT


def run(*command, strict, folder):
    variables = {**os.environ, "PICKET_STRICT_SKIPS": "1" if strict else "",
                 "PYTHONPATH": str(ROOT / "tests")}
    return subprocess.run(command, env=variables, cwd=folder, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=PATIENCE)


def test_pytest_fails_each_sort_of_skip_that_is_not_listed(tmp_path):
    (tmp_path / "test_whole.py").write_text("import pytest\npytest.skip('all', allow_module_level=True)\n")
    (tmp_path / "test_some.py").write_text("""
import pytest
@pytest.mark.skipif(True, reason="no")
def test_marked(): pass
@pytest.mark.parametrize("runtime", ["runc", "crun"])
def test_on_cgroup_v2_alone(runtime): pytest.skip("lacks " + runtime)
""")
    command = [sys.executable, "-m", "pytest", "-p", "conftest", "--continue-on-collection-errors"]
    assert " 4 skipped in " in run(*command, strict=False, folder=tmp_path).stdout
    done = run(*command, strict=True, folder=tmp_path)
    assert done.returncode == 1 and " 1 failed, 1 skipped, 2 errors in " in done.stdout, done.stdout
    assert "lacks runc" in done.stdout


def test_ctest_may_skip_a_listed_test_only_in_the_listed_build(tmp_path):
    name = "RandomHistories.StarveNoJobThatFits"
    (tmp_path / "CTestTestfile.cmake").write_text(f"""
add_test(Passes.Always true)
add_test({name} echo SKIPPED as too slow)
set_tests_properties({name} PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
""")
    assert run("ctest", "--output-junit", "report.xml", strict=True, folder=tmp_path).returncode == 0

    def check(build, strict):
        return run(sys.executable, "-m", "skips", build, "report.xml", strict=strict, folder=tmp_path)

    assert check("build/arm64", strict=True).returncode == check("build", strict=False).returncode == 0
    refused = check("build", strict=True)
    assert refused.returncode == 1 and name in refused.stdout and "too slow" in refused.stdout
    assert "Passes" not in refused.stdout
