"""The package under real systemd and pure cgroup v2. The tests share one guest, and run in this order."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from claims import claim, using, volume
from guest import Guest
from harness import ROOT, job, pod
from services import get, in_image, service, web_app

DIST = Path(os.environ.get("PICKET_DIST", ROOT / "dist"))
PODS_CGROUP = "/system.slice/picket-pods.service"
# It takes a while over SIGTERM, and then claims success.
POLITE = ("trap 'sleep 3; echo stopped >> /srv/{0}; exit 0' TERM; echo started >> /srv/{0}; "
          "while :; do sleep 600 & wait; done")


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """A copy, so that the one in dist/ never holds a key."""
    folder = tmp_path_factory.mktemp("image")
    subprocess.run(["cp", "--sparse=always", *(DIST / "image-arm64").iterdir(), folder], check=True)
    yield folder
    (folder / "disk.img").unlink()


@pytest.fixture(scope="module")
def machine(image):
    [package] = DIST.glob("picket_*_arm64.deb")
    guest = Guest(image, package)
    try:
        yield guest.boot()
    finally:
        guest.cut_power()


@pytest.fixture
def guest(machine):
    yield machine
    print(machine.run("journalctl --lines 40 --unit picket --unit picket-pods"))


def start(guest, name, command="exec sleep 3600", **spec):
    guest.apply(pod(name, command, **spec))
    return running_pid(guest, name)


def running_pid(guest, name):
    return guest.pod(name, '"taskStatus": "Running"')["containerStatuses"][0]["state"]["running"]["pid"]


def await_ready(guest):
    guest.until("systemctl show --value --property StatusText picket | grep -qx 'ready for pods'")


def await_successor(guest, agent):
    guest.until(f"systemctl show --value --property MainPID picket | grep -qvxE '0|{agent}'")
    await_ready(guest)


def test_the_image_holds_no_key_and_no_machine_id():
    def look(request):
        return subprocess.run(["/sbin/debugfs", "-R", request, DIST / "image-arm64/disk.img"], check=True,
                              capture_output=True, text=True).stdout

    assert "dpkg" in look("ls /var/lib") and "picket" not in look("ls /var/lib")
    assert re.search(r"\bSize: 0\n", look("stat /etc/machine-id"))
    settings = look("cat /etc/picket/agent.yaml").splitlines()
    assert settings and all(line.startswith("#") for line in settings if line)


def test_the_service_becomes_ready_and_enforces_every_limit(guest):
    assert guest.run("stat --file-system --format %T /sys/fs/cgroup") == "cgroup2fs"
    assert guest.run("systemctl is-system-running --wait") == "running"
    await_ready(guest)
    assert guest.show("picket", "NRestarts") == "0"
    assert guest.run("stat --format %a /etc/picket/agent.yaml") == "600"
    assert guest.run("ss --no-header --listening --tcp") == ""
    labels = json.loads(guest.run("picket get node picket -o json"))["metadata"]["labels"]
    assert [labels[f"picket/enforces-{each}"] for each in ("cpu", "memory", "pids")] == ["true"] * 3
    assert "WEAK" not in guest.run("picket doctor")


def test_the_units_verify(guest):
    assert guest.run("systemd-analyze verify --man=no picket.service picket-pods.service") == ""


def test_the_journal_knows_each_line_s_level(guest):
    entry = json.loads(guest.run("journalctl --unit picket --output json --grep '^founded a new mesh$'"))
    assert entry["PRIORITY"] == "6"


def test_a_gang_runs_in_the_pods_unit(guest):
    output = guest.run("picket run --replicas 2 --cpu 100m -- sh -c 'cat /proc/self/cgroup; env'")
    assert len(set(re.findall(f"0::{PODS_CGROUP}/picket-\\w+/pods/\\S+", output))) == 2
    assert "NOTIFY_SOCKET" not in output


def test_a_memory_limit_ends_in_oomkilled_and_harms_no_other_pod(guest):
    bystander = start(guest, "bystander")
    greedy = pod("greedy", "exec tail /dev/zero")
    greedy["spec"]["containers"][0]["resources"] = {"limits": {"memory": "16Mi"}}
    guest.apply(greedy)
    ended = guest.pod("greedy", '"phase": "Failed"')["containerStatuses"][0]["state"]["terminated"]
    assert (ended["reason"], ended["exitCode"]) == ("OOMKilled", 137)
    assert running_pid(guest, "bystander") == bystander


def test_a_zombie_is_flagged_and_heals(guest):
    pid = start(guest, "haunted")
    # A parent outside the pod, which never reaps the child that it puts there.
    parent = guest.run(f"""
        procs=/sys/fs/cgroup$(cut -d : -f 3 /proc/{pid}/cgroup)/cgroup.procs
        sh -c "sleep 3600 & echo \\$! > $procs; exec sleep 3600" >/dev/null 2>&1 &
        echo $!""")
    guest.until(f"grep -qx sleep /proc/{parent}/comm")
    guest.run("picket delete pod haunted --grace-period 1 --wait=false")
    teardown = guest.pod("haunted", '"taskStatus": "ReleasingFailed"')["teardown"]
    assert teardown["cause"] == "Zombie"
    assert [each["heldBy"]["pid"] for each in teardown["processes"]] == [int(parent)]
    guest.run(f"kill {parent}")
    guest.until("picket get pod haunted 2>&1 | grep -q 'not found'")


def serve_nfs(guest):
    """Version 4 alone, which needs no rpcbind. A restart delays clients by the grace period."""
    guest.run("rpc.nfsd --no-nfs-version 3 --grace-time 10 --lease-time 10 2")


def test_a_pod_whose_nfs_server_dies_is_flagged_and_keeps_its_claim_while_the_node_goes_on(guest):
    guest.run("""
        mkdir -p /srv/export /var/lib/nfs/v4recovery
        touch /var/lib/nfs/etab /etc/exports
        mkfifo /srv/gate
        modprobe nfsd
        mountpoint --quiet /proc/fs/nfsd || mount -t nfsd nfsd /proc/fs/nfsd
        exportfs -o rw,no_root_squash,no_subtree_check,fsid=0 127.0.0.1:/srv/export
        systemd-run --quiet --unit test-mountd rpc.mountd --foreground --no-nfs-version 3""")
    serve_nfs(guest)
    guest.apply(volume("nas", nfs={"server": "127.0.0.1", "path": "/"}, mountOptions=["vers=4.2"]))
    guest.apply(claim(storageClassName=""))
    # Every close of the file would send its data, so nothing is forked between the write and the kill.
    guest.apply(using("writer", "exec > /claimed/log; read go < /srv/gate; echo unsent; exec sleep 3600"))
    pid = running_pid(guest, "writer")
    guest.until(f"grep -q wait_for_partner /proc/{pid}/wchan")
    assert " nfs4 " in guest.run(f"grep ' /claimed ' /proc/{pid}/mountinfo")
    assert " nfs4 " not in guest.run(f"cat /proc/{guest.show('picket', 'MainPID')}/mountinfo")

    guest.run("rpc.nfsd 0; echo go > /srv/gate")
    guest.until(f"grep -qx sleep /proc/{pid}/comm")
    guest.run("picket delete pod writer --wait=false")
    teardown = guest.pod("writer", '"taskStatus": "ReleasingFailed"')["teardown"]
    assert teardown["cause"] == "Blocked"
    assert "waits for an NFS server that does not answer, of 127.0.0.1:/" in teardown["remedy"]
    guest.apply(using("reader", "cat /claimed/log"))
    assert "held by default/writer (ReleasingFailed)" in guest.run("picket why pod/reader")

    assert "unharmed" in guest.run("picket run --cpu 100m -- echo unharmed")
    agent = guest.show("picket", "MainPID")
    guest.run("systemctl restart picket")
    await_successor(guest, agent)
    assert "NFS server" in guest.pod("writer", '"taskStatus": "ReleasingFailed"')["teardown"]["remedy"]

    serve_nfs(guest)
    guest.pod("reader", '"taskStatus": "Succeeded"')
    assert guest.run("picket logs reader") == "unsent"
    guest.run("picket delete pod reader; picket delete pvc data; picket delete pv nas")
    assert guest.run("cat /srv/export/log") == "unsent"
    guest.run("rpc.nfsd 0; systemctl stop test-mountd")


UPSETS = {
    "restart": lambda guest: guest.run("systemctl restart picket"),
    "kill": lambda guest: guest.run(f"kill -9 {guest.show('picket', 'MainPID')}"),
    "hang": lambda guest: guest.run(f"kill -STOP {guest.show('picket', 'MainPID')}"),
    "reinstall": Guest.install_package,
}


@pytest.mark.parametrize("upset", UPSETS)
def test_pods_and_their_limits_survive(guest, upset):
    manifest = pod(upset)
    manifest["spec"]["containers"][0]["resources"] = {"limits": {"memory": "32Mi"}}
    guest.apply(manifest)
    pid = running_pid(guest, upset)
    agent = guest.show("picket", "MainPID")
    UPSETS[upset](guest)
    await_successor(guest, agent)
    assert running_pid(guest, upset) == pid
    assert guest.run(f"cat /sys/fs/cgroup$(cut -d : -f 3 /proc/{pid}/cgroup)/memory.max") == str(32 << 20)
    guest.run(f"picket delete pod {upset}; test ! -e /proc/{pid}")


def test_acknowledged_jobs_outlast_a_power_cut(guest):
    guest.run("sync")  # Whatever dpkg left unwritten is not under test.
    names = [f"kept-{index}" for index in range(3)]
    for name in names:
        guest.apply(job(name, "true", cpu=64))
    guest.cut_power()
    await_ready(guest.boot())
    listed = json.loads(guest.run("picket get jobs -o json"))["items"]
    assert set(names) <= {each["metadata"]["name"] for each in listed}
    lost = guest.pod("bystander", '"phase": "Failed"')["containerStatuses"][0]["state"]["terminated"]
    assert lost["reason"] == "ContainerStatusUnknown"


def test_a_shutdown_gives_pods_their_grace_and_then_they_follow_their_policy(guest):
    guest.run("mkdir -p /srv")
    for name, policy in ("again", "OnFailure"), ("once", "Never"):
        start(guest, name, POLITE.format(name), restartPolicy=policy, terminationGracePeriodSeconds=300)
    # Longer than the unit's own timeout.
    start(guest, "slow", POLITE.format("slow").replace("sleep 3;", "sleep 25;"),
          terminationGracePeriodSeconds=300)
    start(guest, "deaf", "trap '' TERM; echo started > /srv/deaf; exec sleep 3600",
          terminationGracePeriodSeconds=2)
    guest.until("cat /srv/again /srv/once /srv/slow /srv/deaf")
    guest.power_off()
    await_ready(guest.boot())

    again = guest.pod("again", '"restartCount": 1')["containerStatuses"][0]
    assert again["lastState"]["terminated"]["reason"] == "NodeShutdown"
    guest.until("test $(wc -l < /srv/again) = 3")
    assert guest.run("cat /srv/again").split() == ["started", "stopped", "started"]
    for name, code, lines in ("once", 143, 2), ("slow", 143, 2), ("deaf", 137, 1):
        ended = guest.pod(name, '"phase": "Failed"')["containerStatuses"][0]["state"]["terminated"]
        assert (ended["reason"], ended["exitCode"]) == ("NodeShutdown", code)
        assert guest.run(f"cat /srv/{name}").split() == ["started", "stopped"][:lines]


def test_the_node_comes_back_if_the_pods_unit_is_killed(guest):
    start(guest, "casualty", restartPolicy="Always")
    agent = guest.show("picket", "MainPID")
    guest.run(f"kill -9 {guest.show('picket-pods', 'MainPID')}")
    await_successor(guest, agent)
    assert "timed out" not in guest.run("journalctl --boot --unit picket")
    assert PODS_CGROUP in guest.run("picket run --cpu 100m -- cat /proc/self/cgroup")


def test_a_container_runs_outlasts_the_agent_and_is_stopped_with_the_pods_unit(guest):
    guest.run("""
        cd $(mktemp -d)
        mkdir -p root/bin /srv
        cp /bin/busybox root/bin
        for each in sh sleep mkdir hostname httpd timeout wget; do ln -s busybox root/bin/$each; done
        umoci init --layout layout
        umoci new --image layout:it
        umoci insert --image layout:it root /
        skopeo copy --quiet oci:layout:it oci-archive:it.tar
        picket image import it.tar example.test/busybox:1""")
    manifest = pod("boxed", terminationGracePeriodSeconds=300,
                   volumes=[{"name": "srv", "hostPath": {"path": "/srv"}}])
    manifest["spec"]["containers"][0].update(
        image="example.test/busybox:1", command=["/bin/sh", "-c", POLITE.format("boxed")],
        volumeMounts=[{"name": "srv", "mountPath": "/srv"}])
    guest.apply(manifest)
    pid = running_pid(guest, "boxed")
    guest.until("cat /srv/boxed")
    assert PODS_CGROUP in guest.run(f"cat /proc/{pid}/cgroup")
    assert guest.run(f"stat --file-system --format %T /proc/{pid}/root/") == "overlayfs"

    guest.run("systemctl restart picket")
    await_ready(guest)
    assert running_pid(guest, "boxed") == pid
    guest.run("systemctl restart picket-pods")
    await_ready(guest)
    assert guest.run("cat /srv/boxed").split() == ["started", "stopped"]


def test_a_service_answers_pods_and_the_node_also_after_a_flushed_ruleset_and_a_reboot(guest):
    guest.apply(service(type="NodePort"))
    guest.apply(web_app())
    guest.apply(in_image("client", restartPolicy="Always"))

    def await_answers():
        guest.until(f"picket exec client -- sh -c '{get('web')}' | grep -q ^web-")

    await_answers()
    port = json.loads(guest.run("picket get service web -o json"))["spec"]["ports"][0]["nodePort"]
    assert guest.run(f"busybox wget -qO- 127.0.0.1:{port}").startswith("web-")
    assert guest.run("picket exec client -- hostname -i").startswith("10.244.")
    assert re.search(r"ok +pod network", guest.run("picket doctor"))
    guest.run("nft flush ruleset")
    await_answers()
    guest.power_off()
    guest.boot()
    await_answers()
    guest.run("picket delete deployment web; picket delete pod client")  # The Service is left for the purge.


def test_purging_stops_the_pods_and_deletes_the_keys(guest):
    manifest = pod("last", POLITE.format("last"), terminationGracePeriodSeconds=300,
                   volumes=[{"name": "ram", "emptyDir": {"medium": "Memory"}}])
    manifest["spec"]["containers"][0]["volumeMounts"] = [{"name": "ram", "mountPath": "/tmp"}]
    guest.run("mkdir -p /srv")
    guest.apply(manifest)
    pid = running_pid(guest, "last")
    guest.until("cat /srv/last")
    guest.run("findmnt --list | grep -q ^/var/lib/picket/; dpkg --purge picket")
    assert guest.run("cat /srv/last").split() == ["started", "stopped"]
    for path in (f"/proc/{pid}", f"/sys/fs/cgroup{PODS_CGROUP}", "/var/lib/picket", "/etc/picket",
                 "/run/picket", "/etc/systemd/system/multi-user.target.wants/picket.service"):
        guest.run(f"test ! -e {path}; test ! -L {path}")
    assert guest.attempt("pgrep picket") == (1, "")


def test_a_fresh_install_runs_one_node_and_two_lines_make_it_join(guest):
    guest.install_package()
    assert guest.run("systemctl is-enabled picket") == "enabled"
    await_ready(guest)

    other = "picket --socket /run/other.sock"
    start_other = (f"systemd-run --quiet --unit other --property Delegate=yes {other} agent"
                   " --data-dir /srv/other --node-name other --listen 127.0.0.1:7421")
    guest.run(start_other)
    token = guest.until(f"{other} token 2>/dev/null")
    guest.run("systemctl stop other")
    guest.run(f"sed -i -e 's/^#listen/listen/' -e 's|^#join.*|join: {token}|' /etc/picket/agent.yaml")
    guest.run("systemctl restart picket")
    assert guest.show("picket", "StatusText") == "waiting to be let into the mesh"
    guest.run(start_other)
    await_ready(guest)
    assert guest.show("picket", "NRestarts") == "0"
    nodes = json.loads(guest.run("picket status -o json"))["nodes"]
    assert sorted(node["name"] for node in nodes) == ["other", "picket"]


def test_a_fault_in_the_configuration_is_named_and_not_retried(guest):
    guest.run("echo 'listne: x' >> /etc/picket/agent.yaml")
    assert guest.attempt("systemctl restart picket")[0] != 0
    assert guest.show("picket", "ActiveState") == "failed"
    guest.until("journalctl --unit picket --priority err | grep -q listne")
