"""The oldest and the newest kubectl that are served, beyond what tests/e2e/api has."""

import json
import ssl
import subprocess
import urllib.error
import urllib.request

import apps
import pytest
from callers import ADA, namespace
from client_cases import CLAIM, data
from harness import PATIENCE, container, job, pod, read_line, until
from images import NAME, busybox, needs_images
from kubectl import OLDEST, PROGRAM, Kubectl, needs
from terminal import Terminal

pytestmark = needs(OLDEST)
each_version = pytest.mark.parametrize("program", [OLDEST, PROGRAM], ids=["1.30", "1.34"])


@pytest.fixture
def agent(mesh):
    return mesh.form(1, "--host-images", "host", cpu=4)[0]


def apply(kube, *words, objects, **options):
    return kube("apply", "-f", "-", *words, input="\n".join(map(json.dumps, objects)), **options)


@each_version
def test_run_passes_input_output_and_the_exit_code(agent, program):
    kube = Kubectl(agent, program=program)
    text = "".join(f"line {index}\n" for index in range(50_000))
    done = kube("run", "p", "--rm", "-i", "-q", "--image=host", "--restart=Never", "--command", "--", "sh",
                "-c",
                "echo early; cat; echo bad >&2; exit 3", input=text, status=3)
    assert done.stdout == "early\n" + text and done.stderr.startswith("bad\n")
    assert agent.pod("p") is None
    assert kube("run", "q", "--rm", "-i", "-q", "--image=host", "--restart=Never", "--command", "--", "echo",
                "brief", input="").stdout == "brief\n"


@pytest.mark.parametrize("image", ["host", pytest.param(NAME, marks=needs_images)], ids=["host", "image"])
def test_run_gives_a_shell_on_a_terminal_and_ends_with_it(mesh, agent, image):
    if image == NAME:
        agent.cli("image", "import", busybox().oci_archive)
    kube = Kubectl(agent)
    shell = Terminal(mesh, kube.command("run", "p", "--rm", "-it", f"--image={image}", "--env=PS1=ready:",
                                        "--command", "--", "sh"), columns=93, env=kube.env)
    shell.expect("ready:")
    shell.type("until stty size | grep 93; do sleep 0.1; done; echo $((6 * 7))x\n")
    shell.expect("42x")
    shell.type("exit\n")
    assert shell.finish() == 0 and b"24 93" in shell.bytes


@each_version
def test_attach_shows_what_comes_next_and_leaves_the_input_open_for_another(mesh, program):
    n1, n2 = mesh.form(2)
    kube = Kubectl(n1, program=program)
    n1.apply(pod("p", node="n2", containers=[container("echo old; exec cat", stdin=True)]))
    until(lambda: n1.request("GET", "/api/v1/namespaces/default/pods/p/log")[1] == "old\n", "the first line")
    for word in b"one\n", b"two\n":
        client = mesh.spawn(kube.command("attach", "-i", "-q", "p"), env=kube.env, stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE, bufsize=0)
        client.stdin.write(word)
        assert read_line(client.stdout) == word
        client.kill()
        client.wait(PATIENCE)
    assert n2.cli("logs", "p").stdout == "old\none\ntwo\n"


@each_version
def test_apply_in_all_its_forms(mesh, agent, program):
    kube = Kubectl(agent, program=program)
    train, web = job("train", "exec sleep 600", replicas=2), apps.app("Deployment", "web", replicas=1)
    apply(kube, objects=[train, web])
    again = apply(kube, objects=[train, web])
    assert (again.stdout.count(" unchanged\n"), again.stderr) == (2, "")
    train["spec"]["tasks"][0]["replicas"] = 1
    assert apply(kube, objects=[train]).stderr == ""
    assert apply(kube, "--server-side", objects=[web]).stderr == ""
    kube("scale", "deployment/web", "--replicas=2")
    assert 'conflict with "kubectl": .spec.replicas' in apply(kube, "--server-side", "--field-manager=other",
                                                              objects=[web], status=1).stderr
    apply(kube, "--server-side", "--force-conflicts", objects=[web])
    kube("rollout", "restart", "deployment/web")
    kube("rollout", "status", "deployment/web")
    kube("rollout", "undo", "deployment/web")
    assert "deployment.apps/web" in kube("get", "all").stdout

    kept, dropped = ({**data(a="1"), "metadata": {"name": name, "labels": {"set": "a"}}} for name in "kd")
    apply(kube, objects=[kept, dropped])
    assert "configmap/d pruned" in apply(kube, "--prune", "-l", "set=a", objects=[kept]).stdout
    (mesh.folder / "web.json").write_text(json.dumps(web))
    (mesh.folder / "kustomization.yaml").write_text("{resources: [web.json], namePrefix: own-}")
    assert kube("apply", "-k", mesh.folder).stdout == "deployment.apps/own-web created\n"


@each_version
def test_explain_and_what_is_not_served(agent, program):
    kube = Kubectl(agent, program=program)
    assert "imagePullPolicy\t<string>" in kube("explain", "deployment.spec.template.spec.containers").stdout
    assert "Not supported by picket" in kube("explain", "pod.spec.readinessGates").stdout
    assert "minAvailable\t<integer>" in kube("explain", "vcjob.spec").stdout
    assert "is running at" in kube("cluster-info").stdout
    agent.apply(pod("p"))
    ingress = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "x"}}
    assert "picket has no Ingress" in apply(kube, objects=[ingress], status=1).stderr
    assert "ephemeral containers are disabled" in kube("debug", "p", "--image=host", status=1).stderr
    assert "doesn't have a resource type" in kube("get", "roles", status=1).stderr


@each_version
def test_can_i_answers_from_the_callers_rights(agent, program):
    agent.apply(namespace("lab"))
    admin, viewer, tenant = (Kubectl(agent, *words, program=program)
                             for words in [(), ("--read-only",), ("-n", "lab", "--uid", ADA)])
    for question, allowed in [("* *", [admin]), ("create pods", [admin, tenant]),
                              ("list pods -A", [admin, viewer]),
                              ("get secrets", [admin, tenant]), ("delete nodes", [admin]),
                              ("list nodes", [admin, viewer, tenant]),
                              ("update deployments", [admin, tenant]),
                              ("create pods --subresource=exec", [admin, tenant]), ("get /backup", [admin]),
                              ("get pods -n default", [admin, viewer])]:
        for kube in admin, viewer, tenant:
            kube("auth", "can-i", *question.split(), status=int(kube not in allowed))
    assert f"tenant:{ADA}" in tenant("auth", "whoami").stdout
    assert "[get list watch]" in viewer("auth", "can-i", "--list").stdout


def test_a_read_only_credential_reads_the_whole_mesh_but_no_secret(agent):
    agent.apply(namespace("lab"), pod("p", "echo hello; exec sleep 600", namespace="lab"))
    agent.cli("run", "--name", "own", "--", "true", env={"HIDDEN": "1"})
    agent.wait_task("p", "Running", "lab")
    viewer = Kubectl(agent, "--read-only")
    until(lambda: viewer("logs", "-n", "lab", "p").stdout == "hello\n", "the log")
    shown = viewer("get", "pods,jobs,vcjob", "-A", "-o", "json").stdout
    assert '"namespace": "lab"' in shown and "picketExport" in shown and '"environment"' not in shown
    for words in "get secrets -A", "delete pod -n lab p", "exec -n lab p -- true", "create namespace x":
        assert "read-only" in viewer(*words.split(), status=1).stderr


def test_each_voter_has_a_context_and_a_certificate_for_its_address_and_tells_its_health_to_anyone(mesh):
    agents = mesh.form(3)
    kube = Kubectl(agents[0])
    config = json.loads(kube("config", "view", "--raw", "-o", "json").stdout)
    assert [each["name"] for each in config["contexts"]] == ["picket", "picket-n1", "picket-n2", "picket-n3"]
    authority = subprocess.run(["base64", "-d"],
                               input=config["clusters"][0]["cluster"]["certificate-authority-data"],
                               text=True, stdout=subprocess.PIPE, check=True).stdout

    def status_of(url):
        try:
            return urllib.request.urlopen(url, context=ssl.create_default_context(cadata=authority)).status
        except urllib.error.URLError as error:
            return getattr(error, "code", None)

    servers = [each["cluster"]["server"] for each in config["clusters"]]
    for server in servers:
        until(lambda: status_of(f"{server}/livez") == 200, "the certificate to name the address")
        assert [status_of(f"{server}/{path}") for path in ("healthz", "readyz", "status")] == [200, 200, 401]
    agents[0].stop()
    assert "n1" in kube("--context", "picket-n2", "get", "nodes").stdout
    agents[1].stop()
    agents[2].stop()
    agents[0].start()
    until(lambda: status_of(f"{servers[0]}/readyz") == 503,
          "an answer with no leader, by the stored certificate")


def test_deletes_of_a_collection_in_the_foreground_and_with_orphans(agent):
    kube, path = Kubectl(agent), "/api/v1/namespaces/default/configmaps"
    agent.apply(*({**data(), "metadata": {"name": f"c{index}", "labels": {"odd": str(index % 2)}}}
                  for index in range(150)))
    assert agent.request("DELETE", path + "/")[0] == agent.request("DELETE", path + "?uid=")[0] == 400
    assert agent.request("DELETE", path + "?labelSelector=odd%3D1")[0] == 200
    assert [each["metadata"]["labels"]["odd"] for each in agent.get(path)["items"]] == ["0"] * 75

    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"},
             "spec": {"hard": {"requests.cpu": "2"}}}
    slow = "trap '' TERM; sleep 600 & wait"
    agent.apply(quota, *(apps.app(kind, kind.lower(), slow, cpu=1) for kind in ("Deployment", "StatefulSet")))
    apps.wait_ready(agent, "deployment", 1)
    [member] = apps.wait_ready(agent, "statefulset", 1)

    def used():
        return agent.get("/api/v1/namespaces/default/resourcequotas/q")["status"]["used"]["requests.cpu"]

    kube("delete", "deployment", "deployment", "--cascade=foreground")
    assert apps.pods_of(agent, "deployment") == [] and used() == "1"
    kube("delete", "statefulset", "statefulset", "--cascade=orphan")
    agent.stop()
    agent.start().wait_ready()
    [orphan] = apps.pods_of(agent, "statefulset")
    assert orphan["status"]["containerStatuses"] == member["status"]["containerStatuses"]
    assert "ownerReferences" not in orphan["metadata"] and used() == "1"
    kube("delete", "pod", "statefulset-0")
    assert used() == "0"


def test_an_orphaning_delete_keeps_the_claims_that_the_set_would_take_with_it(agent):
    agent.apply(apps.app("StatefulSet", "db",
                         volumeClaimTemplates=[{"metadata": {"name": "v"}, "spec": CLAIM}],
                         persistentVolumeClaimRetentionPolicy={"whenDeleted": "Delete"}))
    apps.wait_ready(agent, "db", 1)
    Kubectl(agent)("delete", "statefulset", "db", "--cascade=orphan")
    agent.cli("delete", "pod", "db-0")
    claim = agent.get("/api/v1/namespaces/default/persistentvolumeclaims/v-db-0")
    assert "deletionTimestamp" not in claim["metadata"]


def test_a_first_server_side_apply_takes_over_from_kubectls_own_and_conflicts_with_a_create(agent):
    kube = Kubectl(agent)

    def web(cpu, **main):
        return apps.app("Deployment", "web", main={"resources": {"limits": {"cpu": cpu}}, **main}, replicas=0)

    apply(kube, objects=[web("2")])
    apply(kube, objects=[web("1", **apps.versioned("1"))])
    apply(kube, "--server-side", objects=[web("500m")])
    found = agent.get(apps.path_of("Deployment", "web"))
    [main] = found["spec"]["template"]["spec"]["containers"]
    assert main["resources"] == {"limits": {"cpu": "500m"}} and not {"env", "readinessProbe"} & set(main)
    assert "last-applied-configuration" not in json.dumps(found)
    kube("create", "configmap", "x", "--from-literal=a=1")
    assert '"before-first-apply": .data.a' in apply(kube, "--server-side", objects=[data(a="2")],
                                                    status=1).stderr
