"""A memory cgroup that stands for a small board, and the manifests that fill one."""

import os
import secrets
from pathlib import Path

import pytest
from harness import job, until
from idle import figure_in
from sandbox import PURE_V2, own_cgroups, removed

MIB = 1 << 20
CONFIG_MAPS = "/api/v1/namespaces/{}/configmaps"


def on_board(mesh, agent, mebibytes=512):
    """From its next start on, the agent shares this much memory with its monitors and pods."""
    parent = own_cgroups().get("" if PURE_V2 else "memory")
    if not parent or not os.access(parent, os.W_OK):
        pytest.skip("this needs a writable memory cgroup")
    cgroup = parent / f"board-{secrets.token_hex(6)}"
    cgroup.mkdir()
    mesh.at_close.append(lambda: until(lambda: removed(cgroup), f"{cgroup} to be empty"))
    limit = cgroup / ("memory.max" if PURE_V2 else "memory.limit_in_bytes")
    if not limit.exists():
        pytest.skip("this cgroup does not delegate the memory controller")
    limit.write_text(str(mebibytes * MIB))
    return agent.under("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup)


def memory_of(agent, figure="RssAnon"):
    """In MiB. The kernel cannot reclaim RssAnon. VmHWM is the peak, with the binary's pages."""
    return figure_in(f"/proc/{agent.pid}/status", figure) / 1024


def reset_peak(agent):
    Path(f"/proc/{agent.pid}/clear_refs").write_text("5")


def metric(agent, name):
    lines = agent.get("/metrics?cluster=true").splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"picket_{name} "))


def config_map(name, size=MIB - 100, letter="x"):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"k": letter * size}}


def job_with_variables(name, replicas, variables, command="true"):
    manifest = job(name, command, replicas, cpu="1m")
    [container] = manifest["spec"]["tasks"][0]["template"]["spec"]["containers"]
    container["env"] = [{"name": f"V{index}", "value": "1"} for index in range(variables)]
    return manifest


def job_of_unlike_tasks(name, count):
    """Each task avoids the next one's node, so no two are alike to the scheduler."""
    def task(index):
        [made] = job(name, "sleep 600", cpu="20m")["spec"]["tasks"]
        avoided = {"topologyKey": "kubernetes.io/hostname",
                   "labelSelector": {"matchLabels": {"task": f"{name}-{(index + 1) % count}"}}}
        made["template"]["metadata"] = {"labels": {"task": f"{name}-{index}"}}
        made["template"]["spec"]["affinity"] = {
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [avoided]}}
        return made | {"name": f"t{index}"}

    return job(name, "", tasks=[task(index) for index in range(count)])
