"""What admission and the scheduler must not do to a user who has changed no setting."""

import json

import pytest

from harness import JOBS, PATIENCE, job, pod, until, wait_for_file

CRON_JOBS = "/apis/batch.volcano.sh/v1alpha1/namespaces/default/cronjobs"


def in_image(manifest, image):
    manifest["spec"]["tasks"][0]["template"]["spec"]["containers"][0]["image"] = image
    return manifest


def nightly(template):
    return {"apiVersion": template["apiVersion"], "kind": "CronJob", "metadata": {"name": "nightly"},
            "spec": {"schedule": "@daily", "suspend": True, "jobTemplate": {"spec": template["spec"]}}}


@pytest.mark.parametrize("blank", [None, "", " "])
def test_a_blank_image_is_refused_in_every_template(mesh, blank):
    agent = mesh.lone()
    bare = pod("p", "true")
    bare["spec"]["containers"][0]["image"] = blank
    gang = in_image(job("j", "true"), blank)
    for path, manifest in ("/api/v1/namespaces/default/pods", bare), (JOBS, gang), (CRON_JOBS, nightly(gang)):
        status, body = agent.request("POST", path + "?fieldValidation=Ignore", manifest)
        assert status == 422 and "image is blank" in body["message"], body
        assert "image is blank" in agent.apply(manifest, status=1).stderr
    assert not agent.pods()


def test_no_update_removes_an_image(mesh):
    agent = mesh.lone()
    agent.apply(nightly(in_image(job("j", "true"), "tool")), in_image(job("j", "true", suspend=True), "tool"))
    assert "an image cannot be removed" in agent.apply(nightly(job("j", "true")), status=1).stderr
    removal = {"spec": nightly(job("j", "true"))["spec"]}
    patched = agent.cli("patch", "cronjob", "nightly", "-p", json.dumps(removal), status=1)
    assert "an image cannot be removed" in patched.stderr
    swapped = agent.cli("apply", "--replace", "-f", "-", input=json.dumps(job("j", "true")), status=1)
    assert "an image cannot be removed" in swapped.stderr
    assert "configured" in agent.apply(nightly(in_image(job("j", "true"), "tool:2"))).stdout


def test_a_job_on_a_silent_node_waits_until_the_command_that_status_names(mesh):
    first, second = mesh.form(2, "--node-timeout", "1s")
    starts, leave = mesh.folder / "starts", mesh.folder / "leave"
    first.cli("cordon", first.name)
    first.apply(job("once", f"echo $PICKET_NODE >> {starts}; {wait_for_file(leave)}"))
    first.wait_task("once-w-0", "Running")
    first.cli("uncordon", first.name)
    second.stop()
    first.wait_task("once-w-0", "Unknown")
    command = f"`picket delete node {second.name}` ends the wait"
    for words in ["status"], ["why", "once"], ["get", "jobs"]:
        assert command in " ".join(first.cli(*words).stdout.split()), words

    first.cli("delete", "node", second.name)
    state = first.job("once")["status"]["state"]
    assert (state["phase"], state["reason"]) == ("Failed", "NodeLost")
    assert not first.pods()
    assert second.start().process.wait(PATIENCE) == 3  # It learns of its removal, and stops the pod.
    mesh.agents.remove(second)
    assert starts.read_text().split() == [second.name]


def test_finished_jobs_are_bounded_in_each_namespace_and_kept_for_their_time_to_live(mesh):
    agent = mesh.lone("--keep-finished-jobs", 1)
    agent.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "lab"}},
                job("bill", "echo total=42", ttlSecondsAfterFinished=3600))
    agent.wait_job("bill", "Completed")
    agent.cli("run", "-n", "lab", "--name", "theirs", "--", "echo", "kept")
    for name in "one", "two":
        agent.cli("run", "--name", name, "--", "true")
    until(lambda: agent.job("one") is None, "the older job to be deleted")
    assert agent.cli("logs", "bill-w-0").stdout == "total=42\n"
    assert agent.cli("logs", "-n", "lab", "theirs-main-0").stdout == "kept\n"
    events = agent.get("/api/v1/events")["items"]
    deleted = [each["involvedObject"]["name"] for each in events if each["reason"] == "FinishedJobDeleted"]
    assert deleted == ["one"]


@pytest.mark.parametrize("key", ["nvidia.com/gpu", "limits.nvidia.com/gpu", "requests.nvidia.com/gpu"])
def test_a_quota_bounds_a_device_under_each_spelling(mesh, key):
    agent = mesh.lone()
    agent.apply({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"},
                 "spec": {"hard": {key: 1}}})
    greedy = pod("greedy")
    greedy["spec"]["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": 4}}
    assert f"exceeded quota: q, requested: {key}=4" in agent.apply(greedy, status=1).stderr
