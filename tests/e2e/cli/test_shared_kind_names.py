"""Volcano and Kubernetes each have a Job and a CronJob, and every command tells them apart alike."""

import json
import re
import subprocess

from batch import BATCH, host_cron_job, host_job
from harness import PATIENCE, PICKET, job, read_line, until

FOREVER = "exec sleep 600"
PIPED = {"stdout": subprocess.PIPE, "bufsize": 0}


def volcano_cron_job(name):
    return {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "CronJob", "metadata": {"name": name},
            "spec": {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job(name, "true")["spec"]}}}


def idle_job(name):
    """Volcano's, which waits for ever."""
    return job(name, "true", cpu=64)


def first_column(agent, *words):
    return [line.partition(" ")[0] for line in agent.cli("get", *words).stdout.splitlines()]


def test_names_have_their_kinds_only_when_both_kinds_have_objects(mesh):
    agent = mesh.lone()
    assert agent.cli("get", "jobs").stderr == "picket: nothing found in namespace default\n"
    agent.apply(idle_job("v"), volcano_cron_job("vc"))
    assert first_column(agent, "jobs") == ["NAME", "v"]
    assert first_column(agent, "cj") == first_column(agent, "cronjobs", "vc") == ["NAME", "vc"]
    assert agent.cli("get", "job/x", status=1).stderr == 'picket: jobs "x" not found (404 NotFound)\n'
    assert agent.cli("get", "job/x", "--ignore-not-found").stderr == ""
    assert agent.cli("get", "jobs", "--field-selector", "a=b", status=1).stderr.count("\n") == 1

    agent.apply(host_job("b", "true", suspend=True), host_cron_job("bc", "true"))
    assert first_column(agent, "jobs") == ["NAME", "job.batch.volcano.sh/v", "", "NAME", "job.batch/b"]
    assert first_column(agent, "vcjob,jobs") == first_column(agent, "jobs")
    assert first_column(agent, "jobs.v1.batch") == first_column(agent, "job", "b") == ["NAME", "b"]
    assert first_column(agent, "all", "-o", "name") == [
        "job.batch.volcano.sh/v", "job.batch/b", "cronjob.batch.volcano.sh/vc", "cronjob.batch/bc"]
    listed = json.loads(agent.cli("get", "cj", "-o", "json").stdout)
    assert (listed["kind"], [each["metadata"]["name"] for each in listed["items"]]) == ("List", ["vc", "bc"])
    assert re.findall(r"^Name: +(\w+)", agent.cli("describe", "jobs").stdout, re.M) == ["v", "b"]
    line = f"picket --socket {agent.socket} wait job/"
    offers = subprocess.check_output([PICKET, "__complete", line, "job/"], timeout=PATIENCE)
    assert offers.split() == [b"job/b", b"job/v"]

    assert agent.cli("label", "jobs", "--all", "a=1").stdout.count(" labeled\n") == 2
    assert agent.cli("delete", "jobs", "-l", "a=1", "-o", "name").stdout.split() == [
        "job.batch.volcano.sh/v", "job.batch/b"]
    assert agent.cli("delete", "cronjobs", "--all").stdout.count(" deleted\n") == 2
    assert first_column(agent, "all") == []


def test_an_ambiguous_name_is_refused_with_names_that_work(mesh):
    agent = mesh.lone()
    agent.apply(idle_job("x"), host_job("x", "true", suspend=True), host_job("other", "true", suspend=True),
                volcano_cron_job("x"), host_cron_job("x", "true"))
    for words in ("get job x", "get job/x -w", "get job/x --ignore-not-found", "describe job/x", "logs x",
                  "delete job x --ignore-not-found", "wait job/x --for=create", "wait job/x --for=delete",
                  "why x", "exec job/x -- true", "suspend x", "resume x", "label job x a=1",
                  "patch job x -p {}"):
        done = agent.cli(*words.split(), status=1)
        assert done.stdout == ""
        assert re.fullmatch(r"picket: job/x is ambiguous.*: say vcjob/x or job.batch/x .*\n", done.stderr)
    names = re.search(r"say (\S+) or (\S+)", agent.cli("get", "cj/x", status=1).stderr).groups()
    assert first_column(agent, *names, "-o", "name") == ["cronjob.batch.volcano.sh/x", "cronjob.batch/x"]
    assert agent.cli("why", "job.batch/x").stdout.startswith("Job.batch default/x is suspended")
    assert agent.cli("why", "Job.batch/x").stdout == agent.cli("why", "job.batch/x").stdout
    assert agent.cli("why", "vcjob/x").stdout.startswith("Job default/x is waiting")
    assert agent.cli("delete", "job", "x", "other", status=1).stdout == 'job.batch "other" deleted\n'
    assert len(first_column(agent, "jobs", "-o", "name")) == 2


def test_a_watch_follows_both_kinds_across_a_restart(mesh):
    agent = mesh.lone()
    agent.apply(volcano_cron_job("v"))
    table = mesh.spawn(agent.cli_command("get", "cj", "-w"), **PIPED).stdout
    assert [read_line(table).split()[0] for _ in range(2)] == [b"NAME", b"v"]
    agent.stop()
    agent.start().wait_ready().apply(host_cron_job("b", "true"))
    while (line := read_line(table)).startswith(b"v "):
        pass
    assert [line, read_line(table).split()[0], read_line(table).split()[0]] == [
        b"\n", b"NAME", b"cronjob.batch/b"]

    names = mesh.spawn(agent.cli_command("get", "cj", "-w", "-o", "name"), **PIPED).stdout
    assert [read_line(names), read_line(names)] == [b"cronjob.batch.volcano.sh/v\n", b"cronjob.batch/b\n"]


def test_a_job_of_either_kind_is_awaited_entered_and_suspended(mesh):
    agent = mesh.lone()
    waiter = mesh.spawn(agent.cli_command("wait", "job/b", "--for=create"), **PIPED)
    assert "timed out" in agent.cli("wait", "job/b", "--for=create", "--timeout=1ms", status=1).stderr
    agent.apply(host_job("b", FOREVER), job("v", FOREVER))
    assert waiter.communicate(timeout=PATIENCE)[0] == b"job.batch/b condition met\n"
    until(lambda: [each["status"]["taskStatus"] for each in agent.pods()] == ["Running"] * 2, "both to run")
    assert agent.cli("exec", "job/b", "--", "echo", "in").stdout == "in\n"
    assert 'never "Aborted"' in agent.cli("wait", "job/b", "--for=condition=Aborted", status=1).stderr
    assert 'never "Typo"' in agent.cli("wait", "job/b", "--for=condition=Typo", status=2).stderr

    assert agent.cli("suspend", "v", "b").stdout.splitlines() == [
        "job.batch.volcano.sh/v suspended", "job.batch/b suspended"]
    assert agent.cli("suspend", "job.batch", "b").stdout == "job.batch/b already suspended\n"
    assert agent.cli("wait", "jobs", "--for=condition=Suspended").stdout.count("condition met") == 2
    assert agent.cli("resume", "--all").stdout.count(" resumed\n") == 2
    assert agent.cli("resume", "--all").stdout.count(" not suspended\n") == 2

    waiter = mesh.spawn(agent.cli_command("wait", "job/b", "--for=delete"), **PIPED)
    agent.cli("delete", "job", "b")
    assert waiter.communicate(timeout=PATIENCE)[0].endswith(b"/b condition met\n")


def test_apply_forecasts_keeps_replaces_and_takes_back_a_batch_job(mesh):
    agent = mesh.lone()

    def apply(text, *flags, status=0):
        return agent.cli("apply", "-f", "-", *flags, input=text, status=status)

    def uid():
        return agent.get(f"{BATCH}/jobs/j")["metadata"]["uid"]

    first, second = (json.dumps(host_job("j", f"echo {word}; {FOREVER}", cpu=1)) for word in ("a", "b"))
    assert "Job.batch default/j would start now" in apply(first, "--dry-run").stdout
    assert "Job.batch default/j would wait" in apply(json.dumps(host_job("j", "true", cpu=64)),
                                                     "--dry-run").stdout
    assert [apply(first).stdout for _ in range(2)] == ["job.batch/j created\n", "job.batch/j unchanged\n"]
    old = uid()
    assert "--replace" in apply(second, status=1).stderr
    assert apply(first, "--replace").stdout == "job.batch/j unchanged\n"
    assert apply(second, "--replace", "--dry-run").stdout == "job.batch/j replaced (dry run)\n"
    assert uid() == old
    assert apply(second, "--replace").stdout.endswith("job.batch/j replaced\n")
    assert uid() != old

    exported = agent.cli("get", "job/j", "-o", "yaml").stdout
    assert apply(exported).stdout == "job.batch/j unchanged\n"
    agent.cli("delete", "job/j")
    assert [apply(exported).stdout for _ in range(2)] == ["job.batch/j created\n", "job.batch/j unchanged\n"]
    selector = agent.get(f"{BATCH}/jobs/j")["spec"]["selector"]
    assert selector == {"matchLabels": {"batch.kubernetes.io/controller-uid": uid()}}
