"""batch/v1 Jobs and CronJobs under picket's own commands, quotas, queues, gangs, teardown and tenants."""

import json
import re

import pytest

from batch import BATCH, PODS, host_cron_job, host_job, merged, pods_of, wait_condition
from callers import ADA, User, namespace, needs_root
from harness import HOLD, job, pod, process_state, until, wait_for_file

VOLCANO = "scheduling.volcano.sh/v1beta1"
FOREVER = "exec sleep 600"


def named(version, kind, name, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def status_of(agent, name):
    return agent.get(f"{BATCH}/jobs/{name}")["status"]


def names_in(agent, path):
    return sorted(each["metadata"]["name"] for each in agent.get(path)["items"])


def running(agent, name):
    return [each["metadata"]["name"] for each in pods_of(agent, name)
            if each["status"]["taskStatus"] == "Running"]


def wait_running(agent, name, count=1):
    until(lambda: len(running(agent, name)) == count, f"{count} pods of {name} to run")
    return running(agent, name)


def test_kubectl_creates_waits_for_reads_and_deletes_a_job(mesh, kubectl):
    [agent] = mesh.form(1, "--host-images", "demo")
    kube = kubectl(agent)
    assert kube("create", "job", "hi", "--image=demo", "--", "echo", "hi").stdout == "job.batch/hi created\n"
    kube("wait", "--for=condition=Complete", "job/hi")
    assert kube("logs", "job/hi").stdout == "hi\n"
    assert re.search(r"\nhi +Complete +1/1 ", kube("get", "jobs").stdout)
    assert "1 Succeeded / 0 Failed" in kube("describe", "job", "hi").stdout

    manifest = json.dumps(host_job("bad", "exit 3", backoffLimit=0))
    kube("apply", "-f", "-", input=manifest)
    kube("wait", "--for=condition=Failed", "job/bad")
    assert kube("apply", "-f", "-", input=manifest).stdout == "job.batch/bad unchanged\n"

    agent.apply(job("hi", "true"))
    assert kube("get", "jobs", "-o", "name").stdout.split() == ["job.batch/bad", "job.batch/hi"]
    assert kube("get", "vcjob", "-o", "name").stdout.split() == ["job.batch.volcano.sh/hi"]
    kube("delete", "job", "hi", "bad")
    until(lambda: names_in(agent, PODS) == ["hi-w-0"], "only the Volcano Job's pod to be left")


def test_kubectl_runs_a_cron_job_by_hand_with_its_whole_template(mesh, kubectl):
    [agent] = mesh.form(1)
    kube = kubectl(agent)
    cron_job = host_cron_job("yearly", "echo $WORD $JOB_COMPLETION_INDEX")
    spec = cron_job["spec"]["jobTemplate"]["spec"]
    rule = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [3, 4]}}
    spec.update(completionMode="Indexed", completions=2, backoffLimit=0, podFailurePolicy={"rules": [rule]})
    spec["template"]["spec"].update(nodeSelector={"kubernetes.io/os": "linux"},
                                    tolerations=[{"key": "a", "operator": "Exists"}],
                                    volumes=[{"name": "v", "emptyDir": {}}])
    spec["template"]["spec"]["containers"][0].update(
        env=[{"name": "WORD", "value": "index"}], resources={"requests": {"cpu": "100m"}})
    agent.apply(cron_job)
    kube("create", "job", "now", "--from=cronjob/yearly")
    kube("wait", "--for=condition=Complete", "job/now")
    made = agent.get(f"{BATCH}/jobs/now")["spec"]
    assert merged(made, spec | {"template": {}}) == made
    stored = agent.get(f"{BATCH}/cronjobs/yearly")["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    assert {key: made["template"]["spec"][key] for key in stored} == stored
    assert sorted(kube("logs", "-l", "job-name=now").stdout.splitlines()) == ["index 0", "index 1"]
    assert "yearly" in kube("describe", "cronjob", "yearly").stdout
    kube("delete", "cronjob", "yearly")
    until(lambda: not names_in(agent, f"{BATCH}/jobs") and not agent.pods(), "its job and pods to go")


def test_a_name_means_whichever_job_exists_unless_both_do(mesh):
    agent = mesh.lone()
    agent.apply(host_job("plain", "echo batch"), job("gang", "echo volcano"),
                host_job("both", "echo batch"), job("both", "echo volcano"))
    assert sorted(agent.cli("get", "jobs", "-o", "name").stdout.split()) == [
        "job.batch.volcano.sh/both", "job.batch.volcano.sh/gang", "job.batch/both", "job.batch/plain"]
    table = agent.cli("get", "jobs").stdout
    assert "plain" in table and "gang" in table
    for target, version, word in (("job/plain", "batch/v1", "batch"), ("job.batch/both", "batch/v1", "batch"),
                                  ("job/gang", "batch.volcano.sh/v1alpha1", "volcano"),
                                  ("vcjob/both", "batch.volcano.sh/v1alpha1", "volcano")):
        assert json.loads(agent.cli("get", target, "-o", "json").stdout)["apiVersion"] == version
        agent.cli("wait", target)
        assert agent.cli("logs", target).stdout.split()[-1] == word
    for verb in "delete", "logs", "wait", "why", "suspend":
        refusal = agent.cli(verb, "job/both", status=1).stderr
        assert "ambiguous" in refusal, (verb, refusal)
    assert "not found" in agent.cli("get", "vcjob/plain", status=1).stderr
    assert "not found" in agent.cli("get", "job/neither", status=1).stderr
    agent.cli("delete", "vcjob/both")
    agent.cli("delete", "job/both")
    assert len(agent.cli("get", "jobs", "-o", "name").stdout.split()) == 2


def test_logs_and_wait_follow_every_index_to_the_end(mesh):
    agent = mesh.lone()
    sweep = host_job("sweep", "echo point $JOB_COMPLETION_INDEX", completionMode="Indexed", completions=3)
    agent.apply(sweep, host_job("bad", "exit 3", backoffLimit=0))
    assert sorted(re.findall(r"point (\d)", agent.cli("logs", "-f", "job/sweep").stdout)) == ["0", "1", "2"]
    agent.cli("wait", "job/sweep")
    agent.cli("wait", "job/sweep", "--for=condition=Complete")
    assert sorted(re.findall(r"point (\d)", agent.cli("logs", "sweep").stdout)) == ["0", "1", "2"]
    assert "failed" in agent.cli("wait", "job/bad", status=1).stderr.lower()
    assert "unchanged" in agent.apply(sweep).stdout


def test_suspend_resume_and_delete_reach_the_pods(mesh):
    agent = mesh.lone()
    agent.apply(host_job("j", FOREVER, parallelism=2))
    pids = [agent.wait_pid(name) for name in wait_running(agent, "j", 2)]
    agent.cli("suspend", "job/j")
    until(lambda: not agent.pods(), "the pods to go")
    agent.cli("resume", "job/j")
    pids += [agent.wait_pid(name) for name in wait_running(agent, "j", 2)]
    agent.cli("delete", "job/j")
    assert agent.pods() == [] and [process_state(pid) for pid in pids] == [None] * 4


def test_a_job_runs_each_index_once_across_a_crash(mesh):
    agent = mesh.lone()
    diary, go_on = mesh.folder / "diary", mesh.folder / "go-on"
    script = f"echo $JOB_COMPLETION_INDEX >> {diary}; [ $JOB_COMPLETION_INDEX = 0 ] || {{ "
    agent.apply(host_job("j", script + wait_for_file(go_on) + "; }", completionMode="Indexed", completions=5,
                         parallelism=2))
    until(lambda: diary.exists() and len(diary.read_text().split()) == 3, "three indexes to start")
    agent.kill()
    go_on.touch()
    agent.start().wait_ready()
    wait_condition(agent, "j", "Complete")
    assert sorted(diary.read_text().split()) == list("01234")
    assert status_of(agent, "j")["completedIndexes"] == "0-4"


def test_a_cron_job_keeps_its_history_and_takes_it_along(mesh):
    agent = mesh.lone()
    diary = mesh.folder / "diary"
    diary.touch()
    agent.apply(host_cron_job("tick", f"echo ran >> {diary}", schedule="@every 1s",
                              concurrencyPolicy="Forbid", successfulJobsHistoryLimit=1))
    until(lambda: len(diary.read_text().split()) >= 3, "three runs")
    agent.cli("patch", "cronjob", "tick", "-p", json.dumps({"spec": {"suspend": True}}))
    until(lambda: "active" not in agent.get(f"{BATCH}/cronjobs/tick")["status"], "the last run to end")
    assert "lastSuccessfulTime" in agent.get(f"{BATCH}/cronjobs/tick")["status"]
    until(lambda: len(names_in(agent, f"{BATCH}/jobs")) == len(agent.pods()) == 1, "one run to be left")
    agent.cli("delete", "cronjob/tick")
    until(lambda: not names_in(agent, f"{BATCH}/jobs") and not agent.pods(), "that run to go")


def test_a_quota_holds_back_pods_and_counts_jobs(mesh):
    agent = mesh.lone()
    go_on = mesh.folder / "go-on"
    hard = {"cpu": "2", "count/jobs.batch": "1", "count/cronjobs.batch": "0"}
    agent.apply(named("v1", "ResourceQuota", "team", spec={"hard": hard}),
                host_job("wide", wait_for_file(go_on), cpu=1, completions=3, parallelism=3))

    def used():
        return agent.get("/api/v1/namespaces/default/resourcequotas/team")["status"]["used"]

    wait_running(agent, "wide", 2)
    assert used() == hard
    assert "quota team" in agent.cli("why", "job/wide").stdout
    for refused in host_job("second", "true", cpu=1), host_cron_job("cron", "true"):
        assert "exceeded quota" in agent.apply(refused, status=1).stderr
    agent.apply(job("volcano", "true"))
    assert len(running(agent, "wide")) == 2
    go_on.touch()
    wait_condition(agent, "wide", "Complete")
    agent.wait_job("volcano", "Completed")
    agent.cli("delete", "job/wide")
    assert set(used().values()) == {"0"}


def test_the_pods_wait_in_the_queue_that_they_name(mesh):
    agent = mesh.lone()
    go_on = mesh.folder / "go-on"
    agent.apply(named(VOLCANO, "Queue", "night", spec={"capability": {"cpu": "1"}}),
                host_job("j", wait_for_file(go_on), cpu=1, completions=2, parallelism=2,
                         annotations={"scheduling.volcano.sh/queue-name": "night"}))
    wait_running(agent, "j")
    assert agent.get(f"/apis/{VOLCANO}/queues/night")["status"]["allocated"]["cpu"] == "1"
    assert "queue night" in agent.cli("why", "j").stdout
    go_on.touch()
    wait_condition(agent, "j", "Complete")


def test_pods_that_name_a_pod_group_start_together_or_not_at_all(mesh):
    n1, _ = mesh.form(2)
    n1.apply(pod("hog", cpu=1))
    n1.wait_task("hog", "Running")
    script = f"cd {mesh.folder}; : >$JOB_COMPLETION_INDEX; {wait_for_file('0')}; {wait_for_file('1')}"
    n1.apply(named(VOLCANO, "PodGroup", "pair", spec={"minMember": 2}),
             host_job("j", script, cpu=1, completionMode="Indexed", completions=2, parallelism=2,
                      annotations={"scheduling.k8s.io/group-name": "pair"}))
    assert [each["spec"].get("nodeName") for each in pods_of(n1, "j")] == [None, None]
    assert "room for 1" in n1.cli("why", "job/j").stdout
    n1.cli("delete", "pod", "hog")
    wait_condition(n1, "j", "Complete")
    assert sorted(each["spec"]["nodeName"] for each in pods_of(n1, "j")) == ["n1", "n2"]


def test_a_stuck_pod_keeps_no_job_from_ending(mesh):
    agent = mesh.lone("--stuck-after", "1s")
    script = f"mkdir {mesh.folder}/{{}} || exit 0; exec {HOLD} traceable -- sh -c 'echo ready; {FOREVER}'"
    brief = {"spec": {"terminationGracePeriodSeconds": 1}}
    agent.apply(host_job("replaced", script.format("a"), podReplacementPolicy="Failed", template=brief),
                host_job("late", script.format("b"), template=brief))
    stuck = [wait_running(agent, name)[0] for name in ("replaced", "late")]
    for name in stuck:
        until(lambda: "ready" in agent.cli("logs", name).stdout, "the pod to be traceable")
        mesh.hold("trace", agent.wait_pid(name))
    agent.cli("delete", "pod", stuck[0], "--wait=false")
    agent.cli("patch", "job", "late", "-p", json.dumps({"spec": {"activeDeadlineSeconds": 1}}))
    assert wait_condition(agent, "late", "Failed")["reason"] == "DeadlineExceeded"
    wait_condition(agent, "replaced", "Complete")
    assert [agent.pod(name)["status"]["taskStatus"] for name in stuck] == ["ReleasingFailed"] * 2


def test_labels_give_no_ownership(mesh):
    agent = mesh.lone()
    agent.apply(host_job("j", f"echo own; {FOREVER}"), host_cron_job("tick", "true", schedule="@every 1s"))
    [own] = wait_running(agent, "j")
    scheduled = until(lambda: [each for each in agent.get(f"{BATCH}/jobs")["items"]
                               if each["metadata"]["name"] != "j"], "a scheduled run")[0]
    like_a_pod = {"metadata": {"labels": agent.pod(own)["metadata"]["labels"]}}
    like_a_run = {"metadata": {key: scheduled["metadata"][key] for key in ("labels", "annotations")}}
    agent.apply(merged(pod("stranger", "echo stranger"), like_a_pod),
                merged(host_job("tick-1", "true"), like_a_run))
    agent.wait_task("stranger", "Succeeded")
    assert not status_of(agent, "j").get("succeeded")
    until(lambda: "own" in agent.cli("logs", "job/j").stdout, "the job's output")
    assert "stranger" not in agent.cli("logs", "job/j").stdout

    agent.cli("label", "pod", own, *(f"{key}-" for key in like_a_pod["metadata"]["labels"]))
    agent.cli("delete", "job/j", "cronjob/tick")
    until(lambda: names_in(agent, f"{BATCH}/jobs") == ["tick-1"], "only the look-alike job to be left")
    assert agent.pod(own) is None and agent.pod("stranger")


def in_lab(make, command, pod_spec):
    manifest = merged(make("j", command), {"metadata": {"namespace": "lab"}})
    spec = manifest["spec"].get("jobTemplate", manifest)["spec"]
    spec["template"]["spec"].update(pod_spec)
    return f"/apis/batch/v1/namespaces/lab/{manifest['kind'].lower()}s", manifest


@needs_root
@pytest.mark.parametrize("make", [host_job, host_cron_job])
def test_a_tenant_is_held_to_its_grants(mesh, make):
    agent = mesh.lone()
    agent.apply(namespace("lab", ADA), named("scheduling.k8s.io/v1", "PriorityClass", "high", value=9))
    ada = User(agent, ADA)
    for ungranted in ({"securityContext": {"runAsUser": 0}}, {"priorityClassName": "high"},
                      {"volumes": [{"name": "v", "hostPath": {"path": str(mesh.folder)}}]}):
        assert ada.status("POST", *in_lab(make, "true", ungranted)) == 403, ungranted
    path, manifest = in_lab(make, "id -u; grep NoNewPrivs /proc/self/status", {})
    assert ada.status("POST", path.replace("/lab/", "/default/"), make("j", "true")) == 403
    assert ada.status("GET", path.replace("/lab/", "/default/")) == 403

    assert ada.status("POST", path, manifest) == 201
    as_root = in_lab(make, "id -u", {"securityContext": {"runAsUser": 0}})[1]
    assert ada.status("PATCH", f"{path}/j", as_root) in (403, 422)
    if make is host_cron_job:
        assert ada.status("PATCH", f"{path}/j", {"spec": {"schedule": "@every 1s"}}) == 200
    name = until(agent.pods, "a pod")[0]["metadata"]["name"]
    agent.wait_task(name, "Succeeded", "lab")
    assert ada.cli("logs", name, "-n", "lab").stdout.split() == [str(ADA), "NoNewPrivs:", "1"]
