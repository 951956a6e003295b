"""Holds apps, budgets and Services, with real pods, to what a real Kubernetes did (record_apps.py)."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import apps
from batch import TABLE, assert_written_as_recorded, must
from harness import DATA, temporary_mesh, until
from kubectl import PROGRAM, Kubectl

RECORDED = json.loads((DATA / "apps_v1.json").read_text())
OWN_COLUMNS = ("RESTARTS", "WHY")


def each_of(section):
    return pytest.mark.parametrize("case", RECORDED[section], ids=lambda case: case["name"])


@pytest.fixture(scope="module")
def agent():
    with temporary_mesh() as mesh:
        yield mesh.form(3, "--host-images", "demo")[0]


@each_of("defaults")
def test_defaults(agent, case):
    made = must(agent, "POST", apps.path_of(case["kind"]) + "?dryRun=All", apps.manifest_of(case))
    assert apps.spec_summary(made) == case["stored"]


@each_of("writes")
def test_a_write_is_accepted_or_refused_for_the_same_field(agent, case):
    assert_written_as_recorded(agent, case, apps.path_of(case["kind"]), apps.manifest_of(case))


@pytest.mark.parametrize("kind", RECORDED["columns"])
def test_columns(agent, kind):
    columns = must(agent, "GET", apps.path_of(kind), Accept=TABLE)["columnDefinitions"]
    shown = [[each["name"].upper(), each["priority"]] for each in columns]
    assert [each for each in shown if each[0] not in OWN_COLUMNS] == RECORDED["columns"][kind]


def replay(agent, case, client, options):
    kind, name = case["kind"], case["name"]

    def rollout(*words):
        return subprocess.run(client("rollout", *words, f"{kind}/{name}"), capture_output=True, text=True,
                              **options)

    agent.apply(apps.manifest_of(case), *([apps.budget(name, **case["budget"])] if "budget" in case else []))
    for number, step in enumerate(case["steps"]):
        if "kubectl" in step:
            rollout(*step["kubectl"]).check_returncode()
        elif number > 0:
            must(agent, "PATCH", apps.path_of(kind, name), apps.patch_for(case, step))
        states = []
        try:
            until(lambda: states.append(apps.state_summary(agent.get, case)) or states[-1] == step["state"],
                  name)
        except AssertionError:
            assert states[-1] == step["state"], f"step {number} of {name}: {states[-1]}"
        if kind != "ReplicaSet":
            assert apps.rollout_summary(rollout("status", "--watch=false"),
                                        name) == step["rolloutStatus"], (name, number)


@pytest.mark.parametrize("client", ["picket", "kubectl"])
def test_each_rollout_goes_through_the_recorded_states(mesh, client):
    agent = mesh.form(3, "--host-images", "demo")[0]
    command, options = agent.cli_command, {}
    if client == "kubectl":
        if not PROGRAM.exists():
            pytest.skip("kubectl 1.34 is missing: ./dev test installs it where there is micromamba")
        kubectl = Kubectl(agent)
        command, options = kubectl.command, {"env": kubectl.env}
    with ThreadPoolExecutor(len(RECORDED["runs"])) as threads:
        runs = [threads.submit(replay, agent, case, command, options) for case in RECORDED["runs"]]
    failures = [str(run.exception()) for run in runs if run.exception()]
    assert not failures, "\n".join(failures)
