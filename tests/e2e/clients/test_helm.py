"""Helm 4, with no flag that its own help does not show first."""

import json

import apps
from harness import container, until
from images import Image, needs_images
from kubectl import HELM, Kubectl, needs
from services import WEB

pytestmark = needs(HELM)


def version_of(agent):
    return agent.get(apps.path_of("Deployment",
                                  "site-web"))["metadata"]["labels"]["app.kubernetes.io/version"]


@needs_images
def test_the_chart_that_helm_creates_is_installed_upgraded_rolled_back_and_removed(mesh):
    [agent] = mesh.form(1)
    for tag in "1.16.0", "2":
        serves = ["--config.cmd", "sh", "--config.cmd", "-c", "--config.cmd", WEB]
        agent.cli("image", "import", Image(f"docker.io/library/nginx:{tag}", serves).oci_archive)
    helm, chart = Kubectl(agent, program=HELM), mesh.folder / "web"
    helm("create", chart)

    def wait_for_rollout(version):
        agent.cli("rollout", "status", "deployment/site-web")
        assert version_of(agent) == version

    assert helm("install", "site", chart).stderr == ""
    wait_for_rollout("1.16.0")
    (chart / "Chart.yaml").write_text((chart / "Chart.yaml").read_text().replace('"1.16.0"', '"2"'))
    helm("upgrade", "site", chart)
    wait_for_rollout("2")
    helm("rollback", "site")
    wait_for_rollout("1.16.0")
    helm("upgrade", "site", chart, "--wait")
    assert [each["status"] for each in json.loads(helm("history", "site", "-o", "json").stdout)] == [
        "superseded"] * 3 + ["deployed"]
    helm("uninstall", "site")
    until(lambda: not agent.pods(), "the pods to go")
    for plural in "services", "secrets":
        assert agent.get(f"/api/v1/{plural}")["items"] == []


def test_a_job_as_a_hook_runs_at_each_step_and_its_failure_fails_the_upgrade(mesh):
    [agent] = mesh.form(1)
    helm, chart, ran = Kubectl(agent, program=HELM), mesh.folder / "chart", mesh.folder / "ran"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: chart, version: 1.0.0}")
    hooks = {"helm.sh/hook": "pre-install,pre-upgrade,pre-rollback,pre-delete"}
    script = f"echo {{{{ .Release.Revision }}}} >>{ran}; exit {{{{ .Values.code | default 0 }}}}"
    (chart / "templates/hook.yaml").write_text(json.dumps({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "migrate", "annotations": hooks},
        "spec": {"backoffLimit": 0,
                 "template": {"spec": {"restartPolicy": "Never", "containers": [container(script)]}}}}))
    (chart / "templates/app.yaml").write_text(json.dumps(apps.app("Deployment", "web")))
    helm("install", "site", chart)
    helm("upgrade", "site", chart)
    assert "pre-upgrade hooks failed" in helm("upgrade", "site", chart, "--set", "code=1", status=1).stderr
    helm("rollback", "site", "1")
    helm("uninstall", "site")
    assert ran.read_text().split() == ["1", "2", "3", "1", "1"]
    assert agent.get(apps.path_of("Deployment", "web")) is None
