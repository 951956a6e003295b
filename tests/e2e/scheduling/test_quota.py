import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness import job, pod, until, wait_for_file

QUOTA = """\
apiVersion: v1
kind: Namespace
metadata: {name: team}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: cap, namespace: team}
spec:
  hard: {limits.cpu: 100m, limits.memory: "1000"}
"""

POD = """\
apiVersion: v1
kind: Pod
metadata: {{name: {name}, namespace: team}}
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: ubuntu
      command: [/bin/sh, -c, sleep 600]
      resources:
        limits: {{cpu: {cpu}, memory: {memory}}}
"""


def used(agent):
    return agent.get("/api/v1/namespaces/team/resourcequotas/cap")["status"]["used"]


def test_each_pod_is_counted_once(mesh):
    agent = mesh.lone("--host-images", "ubuntu")
    manifests = mesh.folder / "manifests"
    manifests.mkdir()
    (manifests / "1.yaml").write_text(QUOTA)
    (manifests / "2.yaml").write_text(POD.format(name="first", cpu="50m", memory=300))
    (manifests / "3.yaml").write_text(POD.format(name="second", cpu="40m", memory=400))

    agent.cli("apply", "-f", manifests)
    agent.wait_task("first", "Running", "team")
    agent.wait_task("second", "Running", "team")
    assert used(agent) == {"limits.cpu": "90m", "limits.memory": "700"}

    assert agent.cli("apply", "-f", manifests).stdout.count("unchanged") == 4
    assert used(agent) == {"limits.cpu": "90m", "limits.memory": "700"}

    extra = pod("third", namespace="team")
    extra["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "11m", "memory": "100"}}
    status, refusal = agent.request("POST", "/api/v1/namespaces/team/pods", extra)
    assert (status, refusal["reason"]) == (403, "Forbidden")
    numbers = "requested: limits.cpu=11m, used: limits.cpu=90m, limited: limits.cpu=100m"
    assert numbers in refusal["message"]
    assert numbers in agent.apply(extra, status=1).stderr
    assert agent.pod("third", "team") is None


def test_a_pod_of_over_half_the_quota_runs(mesh):
    agent = mesh.lone("--host-images", "ubuntu")
    agent.cli("apply", "-f", "-", input=QUOTA + "---\n" + POD.format(name="large", cpu="51m", memory=600))
    agent.wait_task("large", "Running", "team")
    assert used(agent) == {"limits.cpu": "51m", "limits.memory": "600"}

    agent.cli("delete", "pod", "large", "-n", "team")
    assert used(agent) == {"limits.cpu": "0", "limits.memory": "0"}


def test_creates_that_race_through_three_agents_fill_the_quota_exactly(mesh):
    agents = mesh.form(3)
    agents[0].cli("apply", "-f", "-", input=QUOTA)

    def create(number):
        wanted = pod(f"p{number}", namespace="team")
        wanted["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "10m", "memory": "1"}}
        return agents[number % 3].request("POST", "/api/v1/namespaces/team/pods", wanted)[0]

    with ThreadPoolExecutor(12) as pool:
        assert sorted(pool.map(create, range(24))) == [201] * 10 + [403] * 14
    assert used(agents[2]) == {"limits.cpu": "100m", "limits.memory": "10"}


def test_repeated_creates_of_the_same_pods_charge_each_once(mesh):
    agents = mesh.form(3)
    agents[0].cli("apply", "-f", "-", input=QUOTA)

    def create(number):
        wanted = pod(f"p{number // 6}", namespace="team")
        wanted["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "20m", "memory": "1"}}
        return agents[number % 3].request("POST", "/api/v1/namespaces/team/pods", wanted)[0]

    with ThreadPoolExecutor(12) as pool:
        assert sorted(pool.map(create, range(30))) == [201] * 5 + [409] * 25
        old = mesh.leader()
        old.kill()
        old.start().wait_ready()
        mesh.leader()
        assert set(pool.map(create, range(30))) == {409}
    assert used(agents[1]) == {"limits.cpu": "100m", "limits.memory": "5"}


def test_a_job_over_quota_waits_with_no_pods_and_then_runs(mesh):
    agent = mesh.lone()
    done = mesh.folder / "done"
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "cap"},
             "spec": {"hard": {"cpu": 2}}}
    agent.apply(quota, pod("early", wait_for_file(done), cpu=1), job("pair", "true", replicas=2))

    assert agent.pods("pair") == []
    assert "cap" in agent.job("pair")["status"]["state"]["message"]
    done.touch()
    agent.wait_job("pair", "Completed")


def test_sqlite3_shows_the_tasks(mesh):
    agent = mesh.lone()
    agent.apply(job("nap", "exec sleep 600"))
    query = ["sqlite3", agent.data / "picket.db", "select namespace, name, job, node, status from tasks"]
    until(lambda: subprocess.check_output(query, text=True) == "default|nap-w-0|nap|n1|Running\n", "the row")
