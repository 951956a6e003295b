"""Watches: as sent, as kubectl and `picket get -w` use them, and with clients that do not read."""

import contextlib
import fcntl
import http.client
import json
import re
import struct
import subprocess
import termios

import pytest

from callers import ADA, Bearer, User, namespace, needs_root
from harness import JOBS, PATIENCE, UnixConnection, job, pod, read_line, until, wait_for_file
from idle import figure_in

MAPS = "/api/v1/namespaces/default/configmaps"
PODS = "/api/v1/namespaces/default/pods"
PIPED = {"stdout": subprocess.PIPE, "bufsize": 0}  # read_line() cannot see into a buffer.
TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io"


class Watch:
    def __init__(self, connection, path, query="", headers=None):
        connection.request("GET", f"{path}?watch=true&{query}", headers=headers or {})
        self.connection, self.response = connection, connection.getresponse()
        assert self.response.status == 200, self.response.read()

    def __iter__(self):
        return map(json.loads, iter(self.response.readline, b""))

    def next(self):
        return json.loads(self.response.readline())

    def take(self, count):
        return [brief(self.next()) for _ in range(count)]

    def up_to(self, wanted):
        events = [self.next()]
        while not wanted(events[-1]):
            events.append(self.next())
        return events


@pytest.fixture
def watch():
    with contextlib.ExitStack() as stack:
        yield lambda agent, *more: Watch(
            stack.enter_context(contextlib.closing(UnixConnection(agent.socket))), *more)


def brief(event):
    assert event["type"] != "ERROR", event
    return f"{event['type']} {event['object']['metadata'].get('name', '')}".strip()


def version(thing):
    return int(thing["metadata"]["resourceVersion"])


def write(agent, method, path, body=None):
    status, answer = agent.request(method, path, body)
    assert status in (200, 201), answer
    return answer


def config_map(name, **labels):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels}}


def create(agent, name, path=MAPS, **labels):
    return write(agent, "POST", path, config_map(name, **labels))


def label(agent, name, **labels):
    return write(agent, "PATCH", f"{MAPS}/{name}", {"metadata": {"labels": labels}})


def is_expired(event):
    status = event["object"]
    return event["type"] == "ERROR" and (status["code"], status["reason"]) == (410, "Expired")


def test_a_watch_starts_where_it_is_asked_to(mesh, watch):
    agent = mesh.lone()
    create(agent, "a")
    listed = version(agent.get(MAPS))
    create(agent, "b")
    label(agent, "a", x="y")
    write(agent, "DELETE", f"{MAPS}/a")

    events = list(watch(agent, MAPS, f"resourceVersion={listed}&timeoutSeconds=1"))
    assert list(map(brief, events)) == ["ADDED b", "MODIFIED a", "DELETED a"]
    resumed = watch(agent, MAPS, f"resourceVersion={version(events[1]['object'])}")
    fresh = [watch(agent, MAPS), watch(agent, "/api/v1/configmaps", "resourceVersion=0")]
    initial = "resourceVersionMatch=NotOlderThan&sendInitialEvents="
    streamed = watch(agent, MAPS, initial + "true&allowWatchBookmarks=true")
    from_now = watch(agent, MAPS, initial + "false")
    create(agent, "c")
    assert resumed.take(2) == ["DELETED a", "ADDED c"]
    assert [each.take(2) for each in fresh] == [["ADDED b", "ADDED c"]] * 2
    assert streamed.take(1) == ["ADDED b"]
    assert streamed.next()["object"]["metadata"]["annotations"] == {"k8s.io/initial-events-end": "true"}
    assert from_now.take(1) == ["ADDED c"]

    [table] = [each["object"] for each in watch(agent, MAPS, "fieldSelector=metadata.name=c&timeoutSeconds=1",
                                                {"Accept": TABLE})]
    assert (table["kind"], [row["cells"][0] for row in table["rows"]]) == ("Table", ["c"])
    [error] = watch(agent, MAPS, "resourceVersion=99999")
    assert is_expired(error)
    for query, status in ("sendInitialEvents=true", 422), ("resourceVersion=x", 400), ("limit=-1", 400):
        assert agent.request("GET", f"{MAPS}?watch=true&{query}")[0] == status


def test_objects_enter_and_leave_selectors_and_bookmarks_pass_the_rest(mesh, watch):
    agent = mesh.lone()
    chosen = watch(agent, MAPS, "labelSelector=tier%3Dweb")
    marked = watch(agent, PODS, "allowWatchBookmarks=true")
    create(agent, "a")
    label(agent, "a", tier="web")
    label(agent, "a", more="x")
    label(agent, "a", tier="db")
    write(agent, "DELETE", f"{MAPS}/a")
    last = version(create(agent, "b", tier="web"))
    assert chosen.take(4) == ["ADDED a", "MODIFIED a", "DELETED a", "ADDED b"]
    assert set(map(brief, marked.up_to(lambda event: version(event["object"]) >= last))) == {"BOOKMARK"}


def test_a_job_is_seen_to_run_through_its_pods_counts_and_events(mesh, watch):
    agent = mesh.lone()
    jobs, running = watch(agent, JOBS), watch(agent, PODS, "fieldSelector=status.phase=Running")
    events = watch(agent, "/api/v1/events", "fieldSelector=involvedObject.name=j-w-0")
    gate = mesh.folder / "gate"
    agent.apply(job("j", wait_for_file(gate)))
    seen = jobs.up_to(lambda event: event["object"]["status"].get("running") == 1)
    assert running.take(1) == ["ADDED j-w-0"]
    gate.touch()
    seen += jobs.up_to(lambda event: event["object"]["status"]["state"]["phase"] == "Completed")
    running.up_to(lambda event: event["type"] == "DELETED")
    versions = [version(event["object"]) for event in seen]
    assert versions == sorted(set(versions))
    assert events.next()["object"]["involvedObject"]["name"] == "j-w-0"


def test_a_change_of_leader_loses_and_doubles_nothing(mesh, watch):
    agents = mesh.form(3)
    leader = mesh.leader()
    follower = next(each for each in agents if each is not leader)
    stream = watch(follower, MAPS)
    printer = mesh.spawn(follower.cli_command("get", "cm", "-w", "-o", "name"), **PIPED)
    create(leader, "a")
    assert stream.take(1) == ["ADDED a"]
    assert read_line(printer.stdout) == b"configmap/a\n"
    leader.kill()
    mesh.leader()
    for name in "bc":
        until(lambda: follower.request("POST", MAPS, config_map(name))[0] in (201, 409), "a write")
    # It ends if a node changed between its last word with the old leader and the election.
    for name in "bc":
        if is_expired(event := stream.next()):
            break
        assert brief(event) == f"ADDED {name}"
    assert [read_line(printer.stdout) for _ in "bc"] == [b"configmap/b\n", b"configmap/c\n"]


@needs_root
def test_a_tenant_watches_only_its_own_and_only_while_it_may(mesh):
    [agent] = mesh.form(1)
    path = "/api/v1/namespaces/lab/configmaps"
    agent.apply(namespace("lab"))
    before = version(agent.get(path))
    create(agent, "theirs", path)
    agent.cli("delete", "namespace", "lab")
    until(lambda: not agent.get("/api/v1/namespaces/lab"), "the namespace to go")
    agent.apply(namespace("lab", ADA))

    ada = User(agent, ADA)
    assert [ada.status("GET", each + "?watch=true") for each in (MAPS, "/api/v1/configmaps")] == [403, 403]
    assert is_expired(json.loads(ada.request("GET", f"{path}?watch=true&resourceVersion={before}")[1]))

    bearer = Bearer(agent, f"role=tenant&namespace=lab&uid={ADA}")
    with contextlib.closing(bearer.connect()) as connection:
        stream = Watch(connection, "/api/v1/namespaces/lab/pods", headers=bearer.headers)
        agent.apply(namespace("later"), pod("hog", cpu=1, namespace="later"))
        agent.wait_task("hog", "Running", "later")
        assert bearer.status("POST", "/api/v1/namespaces/lab/pods", pod("p", cpu=1, namespace="lab")) == 201
        message = stream.next()["object"]["status"]["message"]
        assert message == agent.pod("p", "lab")["status"]["message"].replace("later/hog", "later/*")
        assert "later/*" in message
        write(agent, "DELETE", f"/credentials/{bearer.id}")
        with pytest.raises(http.client.IncompleteRead):
            stream.response.read()


@needs_root
def test_a_tenants_log_hides_the_pods_of_a_namespace_that_is_newer_than_it(mesh):
    [agent] = mesh.form(1)
    agent.apply(namespace("lab"))
    bearer, jobs = Bearer(agent, f"role=tenant&namespace=lab&uid={ADA}"), JOBS.replace("default", "lab")
    assert bearer.status("POST", jobs, job("too-big", "true", replicas=2)) == 201
    with contextlib.closing(bearer.connect()) as connection:
        log = bearer.send(connection, "GET", jobs + "/too-big/log?follow=true")
        agent.apply(namespace("later"), pod("hog", cpu=1, namespace="later"))
        frames = b""
        while not re.search(b"later/.", frames):
            frames += (piece := log.read1())
            assert piece, frames
        assert b"later/*" in frames


def unread_bytes(connection):
    return struct.unpack("i", fcntl.ioctl(connection.sock, termios.FIONREAD, bytes(4)))[0]


def resident_mib(agent):
    return figure_in(f"/proc/{agent.pid}/status", "RssAnon") >> 10


def test_stalled_watchers_cost_bounded_memory_and_delay_nobody(mesh, watch):
    agent = mesh.lone()
    create(agent, "big")
    stalled = [watch(agent, MAPS) for _ in range(8)]
    reader = watch(agent, MAPS)
    assert reader.take(1) == ["ADDED big"]

    def churn(turns):
        for turn in turns:
            data = {"text": f"{turn:08}" * (1 << 15)}
            write(agent, "PATCH", f"{MAPS}/big", {"data": data})
            assert reader.next()["object"]["data"] == data

    churn(range(40))  # The history and the store's log fill up.
    full = resident_mib(agent)
    churn(range(40, 120))
    assert resident_mib(agent) - full < 64, "of the 160 MiB that the stalled have yet to read"
    for each in stalled:
        *events, last = each
        turns = [int(event["object"]["data"]["text"][:8]) for event in events[1:]]
        assert turns == list(range(len(turns))) and is_expired(last)


def test_stalled_log_readers_cost_bounded_memory_and_delay_nobody(mesh):
    agent = mesh.lone()
    size = 8 << 20
    agent.apply(pod("loud", f"yes {'x' * 999} | head -c {size}; exec sleep 600"))
    agent.wait_task("loud", "Running")

    def served_whole():
        return len(agent.get(f"{PODS}/loud/log")) == size

    until(served_whole, "all the output")
    before = resident_mib(agent)
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(contextlib.closing(UnixConnection(agent.socket))) for _ in range(24)]
        for each in stalled:
            each.request("GET", f"{PODS}/loud/log?follow=true")
        until(lambda: all(unread_bytes(each) > 4096 for each in stalled), "every reader to be sent output")
        assert served_whole() and served_whole()
        agent.cli("run", "--", "true")
        assert resident_mib(agent) - before < 64, "of the 192 MiB that the stalled have yet to read"
        assert len(stalled[0].getresponse().read(size)) == size


def test_kubectl_watches_waits_and_deletes_without_a_complaint(mesh, kubectl):
    [agent] = mesh.form(1)
    client = kubectl(agent)

    def start(*words):
        return mesh.spawn(client.command(*words), env=client.env, stderr=subprocess.PIPE, **PIPED)

    gate = mesh.folder / "gate"
    agent.apply(pod("hog", cpu=1))
    agent.wait_task("hog", "Running")
    agent.apply(pod("p", wait_for_file(gate), cpu=1))
    table = start("get", "pods", "-w", "--field-selector", "metadata.name=p")
    assert read_line(table.stdout).startswith(b"NAME")
    assert b"Pending" in read_line(table.stdout)
    ready, gone = start("wait", "pod/p", "--for=condition=Ready"), start("wait", "pod/hog", "--for=delete")
    done = start("wait", "pod/p", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=90s")

    def succeeds(process):
        assert process.wait(PATIENCE) == 0 and process.stderr.read() == b""

    assert client("delete", "pod", "hog").stderr == "" and agent.pod("hog") is None
    succeeds(gone)
    succeeds(ready)
    gate.touch()
    succeeds(done)
    while b"Succeeded" not in (row := read_line(table.stdout)):
        assert row.startswith(b"p ")
    table.terminate()
    assert table.stderr.read() == b""


def test_get_watch_prints_each_change_and_outlasts_the_agent(mesh):
    agent = mesh.lone()
    create(agent, "a")
    create(agent, "same")

    def start(*words):
        return mesh.spawn(agent.cli_command("get", *words, "-w"), **PIPED).stdout

    def document(pipe):
        lines = [read_line(pipe)]
        while lines[-1] != b"}\n":
            assert lines[-1]
            lines.append(read_line(pipe))
        return json.loads(b"".join(lines))

    table, one = start("cm"), start("cm/a", "-o", "json")
    assert [read_line(table).split()[0] for _ in range(3)] == [b"NAME", b"a", b"same"]
    assert document(one)["metadata"]["name"] == "a"
    # Where the watchers cannot follow, and with a restart after it, so that they have to list again.
    agent.stop()
    known, agent.socket = agent.socket, mesh.folder / "aside.sock"
    create(agent.start().wait_ready(), "b")
    agent.stop()
    agent.socket = known
    agent.start().wait_ready()
    assert read_line(table).split()[0] == b"b"
    label(agent, "a", x="y")
    assert read_line(table).split()[0] == b"a"
    assert document(one)["metadata"]["labels"] == {"x": "y"}
    assert "not found" in agent.cli("get", "cm/ghost", "-w", status=1).stderr
    assert "one kind" in agent.cli("get", "cm,pods", "-w", status=2).stderr
