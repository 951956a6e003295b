"""Data that outlasts its pods: where it is, who can reach it, how much fits, and when it goes."""

import json
import os
import signal
import stat
import uuid
from pathlib import Path

from callers import ADA, BOB, User, namespace
from claims import (claim, claim_spec, directory_of, ended, get_claim, get_volume, needs_mounts, printed_by,
                    using, volume, wait_message)
from harness import PATIENCE, job, parent_of, pod, process_state, shell_in, until
from images import busybox, needs_images
from stuck import StalledFiles, victim, wait_ready

pytestmark = needs_mounts


def test_data_outlasts_pods_and_goes_only_with_its_claim(mesh):
    agent = mesh.lone()
    agent.apply(claim())
    assert "first pod" in agent.cli("get", "pvc").stdout and not (agent.data / "volumes").exists()
    printed_by(agent, using("writer", "echo kept > /claimed/note"))
    agent.cli("delete", "pod", "writer")
    directory = directory_of(agent)
    assert directory.parent == agent.data / "volumes" and directory.name.endswith("_default_data")
    assert "unchanged" in agent.apply(claim()).stdout

    agent.apply(using("reader", "cat /claimed/note; exec sleep 600"))
    until(lambda: agent.wait_pid("reader") and agent.cli("logs", "reader").stdout == "kept\n", "the note")
    agent.cli("delete", "pvc", "data", "--wait=false")
    row = agent.cli("get", "pvc", "data").stdout
    assert "Terminating" in row and "pod reader" in row and (directory / "note").exists()
    agent.cli("delete", "pod", "reader")
    until(lambda: not agent.get("/api/v1/persistentvolumes")["items"], "the volume to go")
    assert get_claim(agent) is None and list(directory.parent.iterdir()) == []


def test_a_node_that_was_away_deletes_a_deleted_claim_s_data_when_it_is_back(mesh):
    first, second = mesh.form(2)
    first.apply(claim())
    printed_by(first, using("writer", "mkdir /claimed/a; touch /claimed/a/b", node=second.name))
    directory, name = directory_of(first), get_claim(first)["spec"]["volumeName"]
    second.stop()
    first.cli("delete", "pvc", "data")
    assert f"waits for node {second.name}" in get_volume(first, name)["status"]["message"]
    second.start()
    until(lambda: get_volume(first, name) is None, "the volume to go")
    assert not directory.exists()


def test_retained_data_stays_and_a_missing_directory_is_never_made_anew(mesh):
    disk = mesh.folder / "disk"
    disk.mkdir()
    agent = mesh.lone("--volume-dir", disk)
    agent.apply(claim())
    printed_by(agent, using("writer", "echo kept > /claimed/note"))
    directory, name = directory_of(agent), get_claim(agent)["spec"]["volumeName"]
    assert directory.parent == disk / "picket-volumes"
    agent.cli("patch", "pv", name, "-p", '{"spec": {"persistentVolumeReclaimPolicy": "Retain"}}')
    agent.cli("delete", "pvc", "data")
    assert get_volume(agent, name)["status"]["phase"] == "Released"

    directory.rename(disk / "aside")
    agent.cli("patch", "pv", name, "-p", '{"spec": {"claimRef": null}}')
    agent.apply(claim("again", volumeName=name), using("reader", "cat /claimed/note", "again"))
    wait_message(agent, "reader", f"its directory, {directory}, is missing")
    assert not directory.exists()
    (disk / "aside").rename(directory)
    assert ended(agent, "reader")["phase"] == "Succeeded" and agent.cli("logs", "reader").stdout == "kept\n"


def test_a_claim_s_size_is_enforced_and_a_full_one_can_be_emptied_or_grown(mesh):
    agent = mesh.lone()
    agent.apply(claim(size="1Mi"), using("first", "head -c 2M /dev/zero > /claimed/a; exec sleep 600"))
    status = ended(agent, "first")
    assert (status["reason"], status["message"]) == ("Evicted", 'claim "data" held more than its size of 1Mi')
    printed_by(agent, using("tidy", "truncate -s 1500K /claimed/a"))
    assert "may delete files" in agent.pod("tidy")["status"]["warnings"][0]
    agent.apply(using("greedy", "head -c 2M /dev/zero > /claimed/b"))
    assert ended(agent, "greedy")["reason"] == "Evicted"

    assert printed_by(agent, using("rescue", "ls /claimed", mount={"readOnly": True})) == ["a", "b"]
    agent.apply(using("later", "echo more > /claimed/c"))
    wait_message(agent, "later", "has gone on growing. Raise its size")
    agent.apply(claim(size="8Mi"))
    assert ended(agent, "later")["phase"] == "Succeeded"
    assert get_claim(agent)["status"]["capacity"] == {"storage": "8Mi"}


def test_a_stuck_pod_keeps_its_claim_from_the_next(mesh):
    agent = mesh.lone()
    files = StalledFiles(mesh)
    agent.apply(claim(), using("old", [*files.enter, *victim("reads", files.folder / "read")]))
    pid = wait_ready(agent, "old")
    files.wait_holding()
    agent.cli("delete", "pod", "old", "--wait=false")
    agent.apply(using("new"))
    agent.wait_task("old", "ReleasingFailed")
    assert "held by default/old (ReleasingFailed)" in agent.cli("why", "pod/new").stdout
    files.daemon.terminate()
    agent.wait_task("new", "Running")
    assert process_state(pid) is None


def test_a_tenant_reaches_only_its_own_claims(mesh):
    agent = mesh.lone()
    ada, bob = User(agent, ADA), User(agent, BOB)
    hidden = mesh.folder / "hidden"
    hidden.mkdir()
    agent.apply(namespace("lab", ADA), namespace("shop", BOB), volume("host", hostPath={"path": str(hidden)}))
    ada.cli("apply", "-f", "-", input=json.dumps(claim(namespace="lab")))
    printed_by(agent, using("writer", "echo secret > /claimed/note", namespace="lab"), ada)
    directory = directory_of(agent, namespace="lab")
    assert (directory / "note").stat().st_uid == ADA
    look = pod("look", f"cat {directory}/note 2>&- || echo closed", namespace="shop")
    assert printed_by(agent, look, bob) == ["closed"]

    bob.cli("get", "pv", status=1)
    nfs = using("nfs", source={"nfs": {"server": "localhost", "path": "/"}}, namespace="shop")
    assert "only an admin" in bob.cli("apply", "-f", "-", input=json.dumps(nfs), status=1).stderr
    for name, wanted in ("theirs", get_claim(agent, namespace="lab")["spec"]["volumeName"]), ("host", "host"):
        bob.cli("apply", "-f", "-", input=json.dumps(claim(name, "shop", volumeName=wanted)))
        assert "is not reserved for this claim" in get_claim(agent, name, "shop")["status"]["message"]
    gang = job("gang", "true",
               volumes=[{"mountPath": "/claimed", "volumeClaim": claim_spec(storageClassName="")}])
    bob.cli("apply", "-n", "shop", "-f", "-", input=json.dumps(gang))
    assert "no reserved PersistentVolume" in bob.cli("why", "vcjob/gang", "-n", "shop").stdout

    agent.cli("patch", "pv", "host", "-p", '{"spec": {"claimRef": {"namespace": "shop", "name": "host"}}}')
    (hidden / "given").touch()
    assert printed_by(agent, using("given", "ls /claimed", "host", namespace="shop"), bob) == ["given"]


@needs_images
def test_a_container_in_an_image_gets_its_group_s_files_and_nested_mounts(mesh):
    agent = mesh.lone()
    agent.cli("image", "import", busybox().oci_archive)
    agent.apply(claim(),
                {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"k": "v"}})
    printed_by(agent, using("root", "umask 077; mkdir /claimed/db; echo old > /claimed/db/rows; "
                                    "ln -s /etc/passwd /claimed/link"))
    script = "cat /db/rows /db/conf/k; echo new > /db/rows; touch /db/more"
    manifest = using("boxed", script, mount={"mountPath": "/db", "subPath": "db"},
                     securityContext={"runAsUser": 1000, "fsGroup": 2000})
    main = manifest["spec"]["containers"][0]
    main["image"] = busybox().name
    main["volumeMounts"].append({"name": "c", "mountPath": "/db/conf"})
    manifest["spec"]["volumes"].append({"name": "c", "configMap": {"name": "c"}})
    assert printed_by(agent, manifest) == ["old", "v"]
    made = directory_of(agent) / "db"
    assert (made / "rows").read_text() == "new\n" and (made / "more").stat().st_gid == 2000
    assert made.stat().st_mode & stat.S_ISGID and Path("/etc/passwd").stat().st_gid == 0


def test_a_job_s_own_claim_is_shared_by_its_pods_and_goes_with_it_unless_it_is_pruned(mesh):
    agent = mesh.lone("--keep-finished-jobs", "1")
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"},
             "spec": {"hard": {"requests.storage": "25Mi"}}}
    volumes = [{"mountPath": "/input", "volumeClaimName": "data"},
               {"mountPath": "/output", "volumeClaim": claim_spec()}]
    agent.apply(quota, claim(size="1Mi"),
                job("first", "touch /input/$$ /output/$$", replicas=2, volumes=volumes))
    agent.wait_job("first", "Completed")

    def own_claims():
        names = [each["metadata"]["name"] for each in agent.get("/api/v1/persistentvolumeclaims")["items"]]
        return [name for name in names if name != "data"]

    [first] = own_claims()
    assert len(list(directory_of(agent, first).iterdir())) == len(list(directory_of(agent).iterdir())) == 2
    agent.apply(job("second", "true", volumes=volumes))
    until(lambda: not agent.job("first"), "the first job to be pruned")
    assert "exceeded quota: q" in agent.apply(job("third", "true", volumes=volumes), status=1).stderr
    agent.cli("delete", "vcjob", "second")
    assert own_claims() == [first] and get_claim(agent)["status"]["phase"] == "Bound"


def test_a_claim_pins_its_pods_and_serves_them_after_a_reboot_with_no_leader(mesh):
    first, second = mesh.form(2)
    private = mesh.namespace()
    second.stop()
    second.under(*private).start().wait_ready()
    first.apply(claim())
    printed_by(first, using("seed", "echo seed > /claimed/log", node=second.name))
    first.apply(using("service", "echo up >> /claimed/log; exec sleep 600", restartPolicy="Always"))
    pid, log = first.wait_pid("service"), directory_of(first) / "log"
    assert log.parent.parent == second.data / "volumes"
    until(lambda: log.read_text().split() == ["seed", "up"], "the service to write")

    first.stop()
    second.kill()
    for each in parent_of(pid), pid:
        os.kill(each, signal.SIGKILL)
    until(lambda: process_state(pid) in (None, "Z"), "the pod to die")
    boot_id = mesh.folder / "boot"
    boot_id.write_text(f"{uuid.uuid4()}\n")
    shell_in(private, f"mount --bind {boot_id} /proc/sys/kernel/random/boot_id")
    second.start()
    until(lambda: log.read_text().split() == ["seed", "up", "up"], "the service to start again")


def test_drain_and_leave_name_the_data_that_stays_behind(mesh):
    first, second = mesh.form(2)
    first.apply(claim())
    printed_by(first, using("writer", "echo kept > /claimed/note", node=second.name))
    directory = directory_of(first)
    at_stake = f"claim default/data (10Mi at {directory})"
    assert at_stake not in first.cli("drain", first.name, "--dry-run").stderr
    assert at_stake in first.cli("drain", second.name).stderr
    assert "--delete-output" in second.cli("leave", "--abandon-volumes", status=1).stderr
    assert at_stake in second.cli("leave", "--delete-output", status=1).stderr
    first.cli("delete", "pod", "writer")
    assert at_stake in first.cli("delete", "node", second.name, status=1).stderr
    assert at_stake in second.cli("leave", status=1).stderr

    second.cli("leave", "--abandon-volumes")
    assert second.process.wait(PATIENCE) == 0 and (directory / "note").read_text() == "kept\n"
    first.apply(using("reader"))
    wait_message(first, "reader", f"the data of claim data is on {second.name}, which has left the mesh")


def test_an_export_is_mounted_by_its_pod_alone_so_a_silent_server_holds_up_nothing_else(mesh):
    """With a stand-in for mount.nfs. tests/release/test_booted_image.py has a real server."""
    export, calls, tools = mesh.folder / "export", mesh.folder / "calls", mesh.folder / "bin"
    for folder in export, tools:
        folder.mkdir()
    (tools / "mount.nfs").write_text(f"""#!/bin/sh
        echo "$1 $5" >> {calls}
        case $1 in silent.test:*) exec sleep 600 ;; *:/none) echo 'access denied' >&2; exit 32 ;; esac
        exec mount --bind {export} "$2"
        """)
    (tools / "mount.nfs").chmod(0o755)
    agent = mesh.agent().under("env", f"PATH={tools}:{os.environ['PATH']}").start().wait_ready()
    agent.apply(
        using("waits", source={"nfs": {"server": "silent.test", "path": "/a"}}),
        using("denied", source={"nfs": {"server": "nas.test", "path": "/none"}}),
        volume("nas", "ReadWriteMany", nfs={"server": "::1", "path": "/a"}, mountOptions=["vers=4.1"]),
        claim(mode="ReadWriteMany", storageClassName=""))
    printed_by(agent, using("writer", "echo kept > /claimed/note", mount={"subPath": "sub"}))
    read_only = {"nfs": {"server": "nas.test", "path": "/a", "readOnly": True}}
    script = "cat /claimed/sub/note; touch /claimed/x 2>&- || echo refused"
    assert printed_by(agent, using("reader", script, read_only)) == ["kept", "refused"]
    refusal = ended(agent, "denied")["containerStatuses"][0]["state"]["terminated"]["message"]
    assert "NFS export nas.test:/none: access denied" in refusal
    assert {"[::1]:/a nosuid,nodev,retry=0,vers=4.1,fg", "silent.test:/a nosuid,nodev,retry=0,fg"} <= set(
        calls.read_text().splitlines())
    assert str(export) not in Path(f"/proc/{agent.pid}/mountinfo").read_text()
    agent.cli("delete", "pod", "waits", "writer", "reader")
    assert (export / "sub/note").exists()


def test_kubectl_creates_gets_and_deletes_both_kinds(mesh, kubectl):
    [agent] = mesh.form(1)
    run = kubectl(agent)
    local = volume("disk", local={"path": str(mesh.folder)}, storageClassName="ssd", nodeAffinity={
        "required": {"nodeSelectorTerms": [{"matchExpressions": [
            {"key": "kubernetes.io/hostname", "operator": "In", "values": [agent.name]}]}]}})
    for manifest in local, claim(storageClassName="ssd"):
        run("create", "-f", "-", input=json.dumps(manifest))
    run("wait", "--for=jsonpath={.status.phase}=Bound", "pvc/data")
    assert run("get",
               "pvc").stdout.splitlines()[1].split()[:6] == ["data", "Bound", "disk", "1Gi", "RWO", "ssd"]
    assert "default/data" in run("get", "pv").stdout and "Used By" in run("describe", "pvc", "data").stdout
    assert f"{agent.name}.log" in printed_by(agent, using("lister", "ls /claimed"))
    run("delete", "pvc", "data")
    run("delete", "pv", "disk")
    assert get_volume(agent, "disk") is None and agent.log.exists()
