from concurrent.futures import ThreadPoolExecutor

from board import on_board
from harness import job, pod, until, wait_for_file


def test_a_gang_that_does_not_fit_starts_nothing(mesh):
    n1, n2, n3 = mesh.form(3)
    started, leave = mesh.folder / "started", mesh.folder / "leave"
    n1.apply(*(pod(f"busy-{node}", wait_for_file(leave), cpu=1, node=node) for node in ("n1", "n2")))
    n2.apply(job("trio", f"echo $PICKET_NODE >> {started}", replicas=3))

    # A job that comes later runs to its end on the free node, so the gang has had its chance.
    assert n3.cli("run", "--", "printenv", "PICKET_NODE").stdout == "n3\n"
    assert n3.pods("trio") == []
    assert not started.exists()
    assert n3.job("trio")["status"]["state"]["phase"] == "Pending"
    assert [each["name"] for each in n3.status()["waiting"]] == ["trio"]

    leave.touch()
    n3.wait_job("trio", "Completed")
    assert sorted(started.read_text().split()) == ["n1", "n2", "n3"]


def test_two_gangs_that_each_need_every_node_take_turns(mesh):
    n1, n2, n3 = mesh.form(3)
    diary = mesh.folder / "diary"

    def gang(name):
        # No member ends until all three have begun, so a gang that started in part would hang.
        all_began = f"until [ $(grep -c '{name} begins' {diary}) = 3 ]; do sleep 0.05; done"
        command = f"echo {name} begins >> {diary}; {all_began}; echo {name} ends >> {diary}"
        return job(name, command, replicas=3)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda agent, name: agent.apply(gang(name)), (n2, n3), "ab"))
    n1.wait_job("a", "Completed")
    n1.wait_job("b", "Completed")

    lines = diary.read_text().splitlines()
    first, second = ("a", "b") if lines[0] == "a begins" else ("b", "a")
    turns = [f"{name} {event}" for name in (first, second) for event in ("begins", "ends") for _ in range(3)]
    assert lines == turns


def test_a_gang_on_one_node_starts_whole(mesh):
    agent = mesh.lone()
    agent.apply(job("four", "exec sleep 600", replicas=4))
    until(lambda: agent.job("four")["status"]["running"] == 4, "four members to run")
    assert agent.room("n1")["idle"]["cpu"] == "0"

    agent.cli("delete", "job", "four")
    until(lambda: agent.room("n1")["idle"]["cpu"] == "4", "the room to return")


def test_a_job_fails_when_a_member_does(mesh):
    agent = mesh.lone()
    agent.apply(job("mixed", 'test "$PICKET_POD" = mixed-w-0', replicas=2))
    agent.wait_job("mixed", "Failed")
    status = agent.job("mixed")["status"]
    assert (status["succeeded"], status["failed"]) == (1, 1)


def test_a_pod_that_names_an_image_never_runs_on_the_host_unasked(mesh):
    agent = mesh.lone("--host-images", "debian")
    wanted = pod("web")
    wanted["spec"]["containers"][0]["image"] = "nginx"
    agent.apply(wanted)

    def waiting():
        status = agent.pod("web")["status"]
        return status if status.get("reason") in ("ImagePullBackOff", "NoMatchingNode") else None

    status = until(waiting, "the pod to wait for its image")
    assert status["taskStatus"] == "Pending" and "nginx" in status["message"]


def test_a_gang_of_large_pods_starts_and_one_past_the_limit_is_refused(mesh):
    agent = on_board(mesh, mesh.agent()).start().wait_ready()
    command = "true # " + "x" * 100_000
    assert "at most 40 MiB" in agent.apply(job("huge", command, replicas=400, cpu=None), status=1).stderr
    agent.apply(job("large", command, replicas=30, cpu=None))
    agent.wait_job("large", "Completed")
