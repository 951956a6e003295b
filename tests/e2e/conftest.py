import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "kubectl", "load", "members", "stuck")


@pytest.fixture
def mesh():
    from harness import Mesh

    # Not pytest's own folder: a socket's path must be short, and other users must be able to reach it.
    folder = Path(tempfile.mkdtemp(prefix="picket-"))
    folder.chmod(0o755)
    started = Mesh(folder)
    try:
        yield started
        started.close()
    finally:
        for log in sorted(folder.glob("*.log")):
            print(f"--- {log.name}\n{log.read_text()}")
        shutil.rmtree(folder)


@pytest.fixture
def network(mesh):
    from network import Network

    made = Network(mesh)
    yield made
    made.heal()


@pytest.fixture
def kubectl():
    """kubectl(agent) is a client, and kubectl(agent)("get", "pods") runs it."""
    from kubectl import PROGRAM, Kubectl

    if not PROGRAM.exists():
        pytest.skip("kubectl 1.34 is missing: ./dev test installs it where there is micromamba")
    return Kubectl
