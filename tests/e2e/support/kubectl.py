"""The real kubectl and Kubernetes' other clients, in the versions that picket is tested with."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "picket"
PROGRAM = CACHE / "kubectl-1.34/bin/kubectl"
OLDEST = CACHE / "kubectl-1.30/bin/kubectl"
HELM, K9S = (CACHE / "kubernetes-clients/bin" / name for name in ("helm", "k9s"))


def needs(program):
    return pytest.mark.skipif(not program.exists(),
                              reason=f"{program.name} is installed only with micromamba")


class Kubectl:
    """Talks to an agent that has --listen, with what `picket kubeconfig WORDS...` prints and no flag."""

    def __init__(self, agent, *words, program=PROGRAM):
        self.program = program
        self.home = agent.data.parent / f"kubectl-{len(list(agent.data.parent.glob('kubectl-*')))}"
        self.home.mkdir()
        config = self.home / "config"
        config.write_text(agent.cli("kubeconfig", *words).stdout)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "KUBECONFIG": str(config)}

    def command(self, *words):
        """For mesh.spawn(), with env=self.env."""
        return [self.program, *map(str, words)]

    def __call__(self, *words, status=0, **options):
        done = subprocess.run(self.command(*words), env=self.env, capture_output=True, timeout=2 * PATIENCE,
                              **{"text": True, **options})
        assert done.returncode == status, f"{words} exited {done.returncode}: {done.stdout}{done.stderr}"
        return done
