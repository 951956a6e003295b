import json
import os
import shutil
import subprocess

import pytest
from harness import PATIENCE, PICKET
from sandbox import AS_NOBODY, HIDEPID, need_namespaces, own_cgroups


def without(mount):
    """Words to put before a command, which then has a mount namespace of its own."""
    return ["unshare", "--mount", "sh", "-c", 'umount --recursive "$0" && exec "$@"', mount]


def doctor(mesh, *words, under=(), socket="none.sock"):
    """Each check's verdict and words, by its name."""
    copy = shutil.copy(PICKET, mesh.folder)  # Another user may not be able to read the checkout.
    text = subprocess.check_output([*under, copy, "doctor", "--socket", mesh.folder / socket, *words],
                                   text=True, timeout=PATIENCE)
    checks = {}
    for line in text.splitlines():
        if line.startswith(" "):
            checks[next(reversed(checks))] += " " + line.strip()
        else:
            checks[line[6:25].strip()] = f"{line[:6].strip()}: {line[25:]}"
    for check in checks.values():
        assert check.startswith("WEAK") == ("Fix: " in check)
    return checks


def test_json_has_the_same_verdicts(mesh):
    report = json.loads(mesh.agent().cli("doctor", "-o", "json").stdout)
    verdicts = {name: words.startswith("ok") for name, words in doctor(mesh).items()}
    assert {check["name"]: check["ok"] for check in report["checks"]} == verdicts
    assert report["ok"] == all(verdicts.values())
    assert all(("fix" in check) != check["ok"] for check in report["checks"])


def test_it_needs_no_agent_and_asks_the_kernel(mesh):
    checks = doctor(mesh)
    assert checks["agent"] == "ok: none is running on the socket"
    try:
        os.close(os.pidfd_open(os.getpid()))
        assert checks["pidfd"] == "ok: present"
    except OSError:
        assert checks["pidfd"].startswith("WEAK")
    assert {"cgroup layout", "cgroup.kill", "process_mrelease", "pids controller", "/proc"} <= checks.keys()


def test_without_the_memory_controller_it_gives_the_fix_for_a_raspberry_pi(mesh):
    need_namespaces("--mount")
    if "memory" not in own_cgroups():
        pytest.skip("only a v1 memory controller can be taken away")
    assert doctor(mesh)["memory controller"].startswith("ok")
    checks = doctor(mesh, under=without("/sys/fs/cgroup/memory"))
    for words in "enforced by sampling", "cgroup_enable=memory", "/boot/firmware/cmdline.txt":
        assert words in checks["memory controller"]
    assert checks["cpu controller"].startswith("ok")


def test_it_tells_an_ordinary_user_what_is_weaker(mesh):
    need_namespaces("--pid", "--fork", "--mount")
    assert doctor(mesh, under=HIDEPID)["/proc"].startswith("ok")
    checks = doctor(mesh, "--cgroup-parent", "/not/made", under=[*HIDEPID, *AS_NOBODY])
    assert checks["/proc"].startswith("WEAK: hidepid")
    assert "Only memory and disk limits are enforced" in checks["cgroup access"]
    assert "Delegate=yes" in checks["cgroup access"]


def test_it_adds_what_the_agent_says_of_itself(mesh):
    need_namespaces("--mount")
    agent = mesh.agent()
    plain = agent.command()
    agent.command = lambda: [*without("/sys/fs/cgroup"), *plain]
    shortfalls = agent.start().wait_ready().room("n1")["shortfalls"]
    checks = doctor(mesh, socket=agent.socket)
    assert checks["agent"].startswith("WEAK: node n1")
    assert shortfalls and all(sentence in checks["agent"] for sentence in shortfalls)
    assert checks["mesh"] == "ok: led by n1"
    assert doctor(mesh, under=without("/sys/fs/cgroup"))["cgroup layout"].startswith("WEAK: none")
