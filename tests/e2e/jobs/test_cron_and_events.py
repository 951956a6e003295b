import json
import re

from harness import ROOT, job, pod, until

EVENTS = "/api/v1/namespaces/default/events"
CRON_JOBS = "/apis/batch.volcano.sh/v1alpha1/namespaces/default/cronjobs"


def reasons(agent, fields):
    return [each["reason"] for each in agent.get(f"{EVENTS}?fieldSelector={fields}")["items"]]


def test_a_cron_job_runs_by_the_clock_and_goes_on_after_a_crash(mesh):
    agent = mesh.lone()
    diary = mesh.folder / "diary"
    diary.touch()
    agent.apply({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "CronJob", "metadata": {"name": "tick"},
                 "spec": {"schedule": "@every 1s", "concurrencyPolicy": "Forbid",
                          "successfulJobsHistoryLimit": 1,
                          "jobTemplate": {"spec": job("", f"echo ran >> {diary}")["spec"]}}})
    until(lambda: len(diary.read_text().split()) >= 2, "two runs")
    agent.kill()
    before = len(diary.read_text().split())
    agent.start()
    agent.wait_ready()
    until(lambda: len(diary.read_text().split()) >= before + 2, "two more runs")

    agent.cli("patch", "cronjob", "tick", "-p", json.dumps({"spec": {"suspend": True}}))
    until(lambda: "active" not in agent.get(f"{CRON_JOBS}/tick")["status"], "the last run to end")
    name, = agent.cli("get", "jobs", "-o", "name").stdout.split()
    described = agent.cli("describe", "cronvcjob", "tick").stdout
    assert re.search(rf"SuccessfulCreate .* created job {name.split('/')[1]} ", described), described
    agent.cli("delete", "cronjob", "tick")
    assert agent.cli("get", "jobs", "-o", "name").stdout == ""


def test_the_nightly_example_knows_its_next_run(mesh):
    agent = mesh.lone()
    example = ROOT / "examples/nightly.yaml"
    agent.cli("apply", "-f", example)
    assert agent.cli("apply", "-f", example).stdout.endswith("unchanged\n")
    assert agent.get(f"{CRON_JOBS}/nightly")["status"]["nextScheduleTime"][11:] in ("01:00:00Z", "02:00:00Z")
    assert re.search(r"nightly +0 3 \* \* \* +Europe/Berlin +False", agent.cli("get", "cj").stdout)


def test_events_tell_what_happened_and_trouble_outlasts_the_agent(mesh):
    agent = mesh.lone()
    agent.apply(pod("web", "exit 3", restartPolicy="Never"))
    agent.wait_task("web", "Failed")
    assert reasons(agent, "involvedObject.name=web") == ["Scheduled", "Started", "Failed"]
    failure = r"Warning +Failed +pod/web +container main ended with exit code 3\n"
    assert re.search(failure + "$", agent.cli("describe", "pod", "web").stdout)
    warnings = agent.cli("get", "events", "--field-selector", "type!=Normal", "--no-headers").stdout
    assert re.fullmatch(r"\w+ +" + failure, warnings)
    name = agent.get(EVENTS)["items"][0]["metadata"]["name"]
    assert agent.get(f"{EVENTS}/{name}")["involvedObject"]["kind"] == "Node"
    assert agent.request("DELETE", f"{EVENTS}/{name}")[0] == 405

    agent.kill()
    agent.start()
    agent.wait_ready()
    assert reasons(agent, "involvedObject.kind=Pod") == ["Failed"]


def test_describe_shows_no_secret_and_no_control_character(mesh):
    agent = mesh.lone()
    agent.apply({"apiVersion": "v1", "kind": "Secret", "stringData": {"db-key": "hunter2"},
                 "metadata": {"name": "keys", "annotations": {"note": "a\x1b[2Jb"}}})
    text = agent.cli("describe", "secrets,nodes,namespaces,queues,priorityclasses,events").stdout
    assert "Data:\n  db-key:  7 bytes\n" in text
    assert not any(each in text for each in ("hunter2", "aHVudGVyMg", "\x1b"))
    assert "not found" in agent.cli("describe", "job", "absent", status=1).stderr
