"""Writes data/batch_v1.json: what a real Kubernetes answers to batch_cases.py. Run `./dev record-kubernetes`.

etcd, kube-apiserver and kube-controller-manager listen on loopback only. No pod runs: this plays the kubelet.
"""

import contextlib
import http.client
import json
import re
import secrets
import ssl
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import batch
import batch_cases
from batch import BATCH, PODS, TABLE
from harness import DATA, free_address, until

ABOUT = (
    "Recorded from kube-apiserver and kube-controller-manager {} by ./dev record-kubernetes. A case's "
    "metadata and spec are a merge patch to the base of its kind. UID, TIME, MINUTE and ????? stand for what "
    "differs from run to run. In a run, exits lists how each attempt at an index ends: with that code at "
    "once; waits (0 after the step release); fails (1 after the step fail); runs (never); all three with 143 "
    "on SIGTERM; or lingers (ignores SIGTERM, and 1 after release). Each step has the Job's status once it "
    "had settled, without counts of zero, and its STATUS and COMPLETIONS in a table. pods has each distinct "
    "pod that the Job made."
)
CONTROLLERS = "job,cronjob,ttl-after-finished,garbagecollector"
SETTLED_SECONDS = 3  # The Job controller gathers changes for one second.


class Kubernetes:
    def __init__(self, programs, folder, endings):
        self.programs, self.folder, self.endings = programs, folder, endings
        self.address, self.token = free_address(), secrets.token_hex()
        self.authority = folder / "apiserver.crt"
        self.config = folder / "kubeconfig"

    def spawn(self, program, *flags):
        log = self.endings.enter_context((self.folder / f"{program}.log").open("w"))
        process = subprocess.Popen([self.programs / program, *flags], cwd=self.folder, stdout=log, stderr=log)
        self.endings.callback(process.wait)
        self.endings.callback(process.kill)

    def start_api(self, *disabled):
        client, peer = f"http://{free_address()}", f"http://{free_address()}"
        self.spawn("etcd", f"--listen-client-urls={client}", f"--advertise-client-urls={client}",
                   f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}",
                   f"--initial-cluster=default={peer}")
        subprocess.run(["openssl", "genrsa", "-out", self.folder / "accounts.key", "2048"], check=True)
        (self.folder / "tokens").write_text(f"{self.token},admin,admin,system:masters\n")
        host, port = self.address.split(":")
        self.spawn("kube-apiserver", f"--etcd-servers={client}", f"--bind-address={host}", "--cert-dir=.",
                   f"--advertise-address={host}", f"--secure-port={port}", "--endpoint-reconciler-type=none",
                   "--token-auth-file=tokens", "--service-account-key-file=accounts.key",
                   "--service-account-signing-key-file=accounts.key", "--service-account-issuer=test-only",
                   "--service-cluster-ip-range=10.0.0.0/24",
                   f"--disable-admission-plugins={','.join(['ServiceAccount', *disabled])}")
        self.config.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "it",
            "clusters": [{"name": "it", "cluster": {"server": f"https://{self.address}",
                                                    "certificate-authority": str(self.authority)}}],
            "users": [{"name": "it", "user": {"token": self.token}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}]}))
        until(self.is_ready, "kube-apiserver", timeout=180)

    def start_controllers(self, names):
        self.spawn("kube-controller-manager", f"--kubeconfig={self.config}", f"--controllers={names}",
                   "--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500")

    def is_ready(self):
        time.sleep(0.5)
        with contextlib.suppress(OSError):
            return self.request("GET", "/api/v1/namespaces/default")[0] == 200

    def request(self, method, path, body=None, accept="application/json", media=None):
        context = ssl.create_default_context(cafile=self.authority)
        media = media or ("application/merge-patch+json" if method == "PATCH" else "application/json")
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": media, "Accept": accept}
        with contextlib.closing(http.client.HTTPSConnection(self.address, context=context)) as connection:
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, (bytes if accept.endswith("protobuf") else json.loads)(response.read())

    def must(self, *request, **options):
        status, body = self.request(*request, **options)
        assert status < 300, (request, body)
        return body

    def kubectl(self, *words, check=True):
        command = [self.programs / "kubectl", f"--kubeconfig={self.config}", f"--cache-dir={self.folder}"]
        return subprocess.run([*command, *words], check=check, capture_output=True, text=True)


class Kubelet:
    """Moves the pods of one Job on, as the case's `exits` says."""

    def __init__(self, api, exits):
        self.api, self.exits = api, exits
        self.attempts = Counter()
        self.endings = {}
        self.done = set()  # The steps' actions so far.

    def start(self, pod, restarts):
        index = batch.index_of(pod)
        script = self.exits.get(index) or self.exits["any"]
        self.endings[pod["metadata"]["name"]] = script[min(self.attempts[index], len(script) - 1)]
        self.attempts[index] += 1
        self.report(pod, "Running", {"running": {"startedAt": now()}}, restarts)

    def report(self, pod, phase, state, restarts):
        is_ready = phase == "Running"
        others = [each for each in pod["status"].get("conditions", []) if each["type"] != "Ready"]
        container = {"name": "main", "image": "demo", "imageID": "", "ready": is_ready, "state": state,
                     "restartCount": restarts}
        status = {"phase": phase, "containerStatuses": [container],
                  "conditions": [*others, {"type": "Ready", "status": str(is_ready)}]}
        self.api.must("PATCH", f"{PODS}/{pod['metadata']['name']}/status", {"status": status})

    def exit_code(self, pod):
        ending = self.endings[pod["metadata"]["name"]]
        if isinstance(ending, int):
            return ending
        if ending != "lingers" and "deletionTimestamp" in pod["metadata"]:
            return 143
        action, code = {"waits": ("release", 0), "lingers": ("release", 1), "fails": ("fail", 1),
                        "runs": ("never", None)}[ending]
        return code if action in self.done else None

    def sync(self, pod):
        name, phase = pod["metadata"]["name"], pod["status"]["phase"]
        if phase == "Pending":
            binding = {"metadata": {"name": name}, "target": {"name": "n1"}}
            self.api.must("POST", f"{PODS}/{name}/binding", binding)
            self.start(pod, 0)
        elif phase == "Running" and (code := self.exit_code(pod)) is not None:
            restarts = pod["status"]["containerStatuses"][0]["restartCount"]
            restartable = pod["spec"]["restartPolicy"] == "OnFailure"
            if code and restartable and "deletionTimestamp" not in pod["metadata"]:
                self.start(pod, restarts + 1)
            else:
                ended = {"terminated": {"exitCode": code, "finishedAt": now()}}
                self.report(pod, "Failed" if code else "Succeeded", ended, restarts)
        elif phase != "Running" and pod["metadata"].get("deletionGracePeriodSeconds"):
            self.api.request("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def has_reached(status, goal):
    if goal == "gone" or status is None:
        return goal == "gone" and status is None
    if goal == "ended":
        return any(each[0] in ("Complete", "Failed") for each in status.get("conditions", []))
    return all(status.get(key, 0) == value for key, value in goal.items())


def play(api, case, record):
    """A generator that is sent the Job and its pods, over and over, until it has filled in the record."""
    name, kubelet, made = case["name"], Kubelet(api, case["exits"]), {}
    api.must("POST", f"{BATCH}/jobs", batch.manifest_of(case))
    pods = []
    for step in case["steps"]:
        kubelet.done.add(step.get("do"))
        if request := batch.request_for(step, name, pods):
            api.must(*request)
        status, since = None, time.monotonic()
        while not has_reached(status, step["until"]) or time.monotonic() < since + SETTLED_SECONDS:
            job, pods = yield
            for pod in pods:
                made.setdefault(pod["metadata"]["name"], batch.pod_summary(pod, name))
                kubelet.sync(pod)
            if (latest := job and batch.status_summary(job)) != status:
                status, since = latest, time.monotonic()
        actions = {key: value for key, value in step.items() if key != "until"}
        row = job and api.must("GET", f"{BATCH}/jobs/{name}", accept=TABLE)["rows"][0]["cells"][1:3]
        record["steps"].append({**actions, "status": status, "row": row,
                                "podsLeft": batch.pods_left(pods, name)})
    record["podsMade"] = len(made)
    record["pods"] = [json.loads(each) for each in sorted({json.dumps(pod) for pod in made.values()})]


def record_runs(api):
    records = [{**case, "steps": []} for case in batch_cases.RUNS]
    playing = {case["name"]: play(api, case, record) for case, record in zip(batch_cases.RUNS, records)}
    for each in playing.values():
        next(each)
    deadline = time.monotonic() + 240
    while playing:
        assert time.monotonic() < deadline, f"these runs never settled: {list(playing)}"
        time.sleep(0.3)
        jobs = {job["metadata"]["name"]: job for job in api.must("GET", f"{BATCH}/jobs")["items"]}
        pods = api.must("GET", PODS)["items"]
        for name, each in list(playing.items()):
            try:
                each.send((jobs.get(name), [pod for pod in pods
                                            if pod["metadata"]["labels"]["job-name"] == name]))
            except StopIteration:
                del playing[name]
    return records


def record_default(api, case):
    made = api.must("POST", batch.path_of(case) + "?dryRun=All", batch.manifest_of(case))
    return {**case, "stored": batch.object_summary(made)}


def record_write(api, case, path, manifest):
    if "patch" in case:
        api.must("POST", path, manifest)
        code, body = api.request("PATCH", f"{path}/{case['name']}", case["patch"])
        api.must("DELETE", f"{path}/{case['name']}?propagationPolicy=Background")
    else:
        code, body = api.request("POST", path + "?dryRun=All", manifest)
    if code < 300:
        return {**case, "code": code}
    # Some messages quote a whole template.
    causes = [[each["field"], re.sub(r"^(Invalid value: )[{\[].{60,}[}\]]: ", r"\1...: ",
                                     batch.stable(each["message"]))] for each in body["details"]["causes"]]
    return {**case, "code": code, "reason": body["reason"], "causes": causes}


def record_made_jobs(api):
    def scheduled():
        time.sleep(1)
        return [job for job in api.must("GET", f"{BATCH}/jobs")["items"]
                if job["metadata"]["name"].startswith("minutely-")]

    def created(*words):
        return batch.object_summary(json.loads(api.kubectl("create", "-ojson", *words).stdout))

    job = until(scheduled, "the CronJob's first Job", timeout=90)[0]
    minute = job["metadata"]["name"].split("-")[1]
    return {
        "cronJob": batch_cases.MINUTELY,
        "scheduled": json.loads(json.dumps(batch.object_summary(job)).replace(minute, "MINUTE")),
        "fromCronJob": created("job", "by-hand", "--from=cronjob/minutely"),
        "createJob": created("job", "made", "--image=demo", "--", "echo", "hello"),
        "createCronJob": created("cronjob", "made", "--image=demo", "--schedule=0 0 1 1 *", "--", "true"),
    }


def record_table(api, path):
    table = api.must("GET", f"{BATCH}/{path}", accept=TABLE)
    columns = [{key: each[key] for key in ("name", "type", "priority")}
               for each in table["columnDefinitions"]]
    return {"columns": columns, "row": batch.stable_row(table["rows"][0]["cells"])}


def record(api):
    api.start_api()
    recorded = {"about": ABOUT.format(api.must("GET", "/version")["gitVersion"]), "bases": batch.BASES}
    recorded["discovery"] = [{key: value for key, value in each.items() if key != "storageVersionHash"}
                             for each in api.must("GET", "/apis/batch/v1")["resources"]]
    # No controller runs yet, so no Job has started when it is changed.
    recorded["defaults"] = [record_default(api, case) for case in batch_cases.DEFAULTS]
    recorded["writes"] = [record_write(api, case, batch.path_of(case), batch.manifest_of(case))
                          for case in batch_cases.WRITES]
    api.start_controllers(CONTROLLERS)
    api.must("POST", f"{BATCH}/jobs", batch.manifest_of(batch_cases.job("first", completions=0)))
    until(lambda: api.must("GET", f"{BATCH}/jobs/first")["status"], "the Job controller", timeout=180)
    api.must("POST", f"{BATCH}/cronjobs", batch.manifest_of(batch_cases.MINUTELY))
    recorded["runs"] = record_runs(api)
    recorded["jobsTable"] = record_table(api, "jobs/once")
    recorded["made"] = record_made_jobs(api)
    recorded["cronjobsTable"] = record_table(api, "cronjobs/made")
    return recorded


def laid_out(value, indent=""):
    """JSON with each case on a line, or each part of a long case."""
    text = json.dumps(value)
    if not isinstance(value, (dict, list)) or len(text) < 600 or len(indent) >= 4:
        return text
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + laid_out(each, inner) for each in value) + "]"
    return "{" + f",\n{inner}".join(f'"{key}": {laid_out(each, inner)}' for key, each in value.items()) + "}"


def main(record_all, file_name):
    with tempfile.TemporaryDirectory(prefix="picket-") as folder, contextlib.ExitStack() as endings:
        try:
            recorded = record_all(Kubernetes(Path(sys.argv[1]), Path(folder), endings))
        except AssertionError:
            for log in Path(folder).glob("*.log"):
                print(f"--- {log.name}", *log.read_text().splitlines()[-5:], sep="\n", file=sys.stderr)
            raise
    (DATA / file_name).write_text(laid_out(recorded) + "\n")


if __name__ == "__main__":
    main(record, "batch_v1.json")
