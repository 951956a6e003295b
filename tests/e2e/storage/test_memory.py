"""Agents that are short of memory. `./dev bench board` does the same at the size of a real board."""

import contextlib
import http.client
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from batch import BATCH, host_job, pods_of
from board import CONFIG_MAPS, MIB, config_map, job_with_variables, memory_of, metric, on_board, reset_peak
from callers import ADA, User, namespace, needs_root
from harness import UnixConnection, free_address, pod, until

CONFIGS = CONFIG_MAPS.format("default")


def small_agent(mesh, *flags, mebibytes=128):
    agent = mesh.agent("--capacity", "cpu=4", "--listen", free_address(), *flags)
    return on_board(mesh, agent, mebibytes).start().wait_ready()


def fill(caller, path=CONFIGS):
    """Returns how many ConfigMaps of 1 MiB were accepted, and the refusal of the next."""
    for count in range(200):
        status, answer = caller.request("POST", path,
                                        config_map(f"c{count:03}", letter=chr(ord("a") + count % 26)))
        if status != 201:
            assert status == 403, answer
            return count, str(answer)
    raise AssertionError("nothing was refused")


def roles(agent):
    return [node["role"] for node in agent.status()["nodes"]]


def test_a_full_mesh_refuses_says_why_and_can_load_serve_and_back_up_all_it_took(mesh):
    agent = small_agent(mesh)
    count, refusal = fill(agent)
    assert count == 39 and "limit of 40 MiB" in refusal and "node n1" in refusal
    assert "state 39 MiB of 40 MiB" in agent.cli("status").stdout
    assert 39 * MIB < metric(agent, "state_bytes") < metric(agent, "state_limit_bytes") == 40 * MIB

    agent.kill()
    agent.start().wait_ready()
    listed = agent.get(CONFIGS)["items"]
    assert [each["data"]["k"]
            for each in listed] == [chr(ord("a") + i % 26) * (MIB - 100) for i in range(count)]
    assert json.loads(agent.cli("get", "configmaps", "-o", "json").stdout)["items"] == listed
    backup = mesh.folder / "backup"
    agent.cli("backup", backup)
    assert memory_of(agent, "VmHWM") < 48, "the values were held in memory"

    assert agent.request("DELETE", f"{CONFIGS}/c000")[0] == 200
    assert agent.request("POST", CONFIGS, config_map("again"))[0] == 201
    restored = mesh.agent()
    agent.cli("restore", backup, "--data-dir", restored.data)
    assert restored.start().wait_ready().get(f"{CONFIGS}/c001")["data"] == listed[1]["data"]


@pytest.mark.parametrize("mebibytes_written, is_whole", [(40, True), (280, False)])
def test_a_slow_backup_beside_many_writes_never_counts_as_a_full_disk(mesh, mebibytes_written, is_whole):
    agent = mesh.lone()
    for index in range(16):
        assert agent.request("POST", CONFIGS, config_map(f"c{index}"))[0] == 201
    with contextlib.closing(UnixConnection(agent.socket)) as connection:
        connection.request("GET", "/backup")
        response = connection.getresponse()
        archive = b""
        # Each is written to Raft's log and to the records.
        for turn in range(mebibytes_written // 2):
            archive += response.read(32 << 10)  # A client that has stalled is cut off.
            assert agent.request("PUT", f"{CONFIGS}/c9", config_map("c9", letter="ab"[turn % 2]))[0] == 200
        if is_whole:
            archive += response.read()
        else:
            with pytest.raises(http.client.IncompleteRead):
                response.read()
    assert "is full" not in agent.log.read_text()
    if is_whole:
        restored = mesh.agent()
        (mesh.folder / "backup").write_bytes(archive)
        agent.cli("restore", mesh.folder / "backup", "--data-dir", restored.data)
        assert restored.start().wait_ready().get(f"{CONFIGS}/c9")["data"] == config_map("c9")["data"]


def test_the_heap_metric_follows_the_state(mesh):
    agent = mesh.lone()
    before = metric(agent, "agent_heap_bytes")
    agent.apply(*(config_map(f"c{index}", 2000) for index in range(500)))
    assert metric(agent, "agent_heap_bytes") - before > 500 * 2000


def test_a_large_value_that_is_only_on_disk_reaches_pods_patches_and_watches(mesh):
    agent = mesh.lone()
    agent.apply(config_map("large", 100_000))
    agent.kill()
    agent.start().wait_ready()
    patched = agent.request("PATCH", f"{CONFIGS}/large", {"data": {"more": "1"}})[1]
    assert patched["data"] == {"k": "x" * 100_000, "more": "1"}
    reader = pod("reader", "echo ${#k}")
    reader["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": "large"}}]
    agent.apply(reader)
    agent.wait_task("reader", "Succeeded")
    assert agent.cli("logs", "reader").stdout == "100000\n"
    assert agent.get(f"{CONFIGS}?watch=true&timeoutSeconds=1")["object"]["data"] == patched["data"]


def test_nodes_join_a_full_mesh_and_one_that_is_too_small_stays_a_worker(mesh):
    first = small_agent(mesh, mebibytes=256)
    count, _ = fill(first)
    token = first.cli("token").stdout.strip()
    small_agent(mesh, "--join", token, mebibytes=128)
    second = small_agent(mesh, "--join", token, mebibytes=256)
    until(lambda: "n2 is not made a voter" in " ".join(first.status()["warnings"]), "a warning")
    small_agent(mesh, "--join", token, mebibytes=256)
    until(lambda: roles(first) == ["voter", "worker", "voter", "voter"], "the large nodes to vote")
    assert max(memory_of(agent, "VmHWM") for agent in (first, second)) < 64

    first.kill()
    # A leader that is still loading its records answers 503, which has no such field.
    until(lambda: second.request("GET", "/status")[1].get("leader") not in (None, "", first.name), "a leader")
    assert len(second.get(CONFIGS)["items"]) == count


@needs_root
def test_a_tenant_can_fill_neither_the_state_nor_the_memory_for_requests(mesh):
    agent = small_agent(mesh, mebibytes=256)
    agent.apply(namespace("ada", ADA))
    ada, path = User(agent, ADA), CONFIG_MAPS.format("ada")
    count, refusal = fill(ada, path)
    assert count == 39 and "namespace ada has" in refusal
    status, answer = ada.request("POST", "/apis/batch.volcano.sh/v1alpha1/namespaces/ada/jobs",
                                 job_with_variables("large", 50, 10_000))
    assert status == 403 and "a gang may take at most 20 MiB" in answer

    reset_peak(agent)
    with contextlib.ExitStack() as stack:
        for _ in range(60):
            stack.enter_context(contextlib.closing(ada.connect())).request("GET", path)
        assert len(agent.get(path)["items"]) == count
        assert ada.status("DELETE", f"{path}/c000") == 200
        assert agent.request("POST", CONFIGS, config_map("an-admins"))[0] == 201
    assert memory_of(agent, "VmHWM") < 128


def test_small_bodies_that_are_large_once_decoded_take_turns(mesh):
    agent = small_agent(mesh, mebibytes=256)

    def send(containers):
        manifest = pod("wide")
        manifest["spec"]["containers"] = [{}] * containers
        return agent.request("POST", "/api/v1/namespaces/default/pods", manifest)

    with ThreadPoolExecutor(48) as pool:
        assert {status for status, _ in pool.map(send, [4000, 10_000] * 24)} == {422}
    assert memory_of(agent, "VmHWM") < 128
    status, answer = send(40_000)
    assert status == 413 and "12 MiB in memory" in answer["message"]


@needs_root
def test_a_tenants_large_pods_leave_room_on_the_node(mesh):
    agent = small_agent(mesh)
    agent.apply(namespace("ada", ADA), config_map("c"))
    ada = User(agent, ADA)
    assert ada.request("POST", CONFIG_MAPS.format("ada"), config_map("c"))[0] == 201

    def reader(name):
        manifest = pod(name, cpu="1m", volumes=[{"name": "c", "configMap": {"name": "c"}}])
        manifest["spec"]["containers"][0]["volumeMounts"] = [{"name": "c", "mountPath": "/mnt"}]
        return manifest | {"metadata": {"name": name}}

    for index in range(8):
        assert ada.request("POST", "/api/v1/namespaces/ada/pods", reader(f"p{index}"))[0] == 201
    until(lambda: "a tenant must leave as much free" in json.dumps(agent.get("/api/v1/namespaces/ada/pods")),
          "the node to refuse one of the pods")
    agent.apply(reader("an-admins"))
    agent.wait_task("an-admins", "Running")


def test_a_long_array_keeps_its_newest_pods_and_says_that_older_output_is_gone(mesh):
    agent = small_agent(mesh, mebibytes=64)
    points = 1500
    agent.apply(
        host_job("array", "echo point $JOB_COMPLETION_INDEX", cpu="1m", completions=points, parallelism=8,
                 completionMode="Indexed"))
    until(lambda: agent.get(f"{BATCH}/jobs/array")["status"].get("succeeded") == points, "the array",
          timeout=300)
    kept = [each["metadata"]["name"] for each in pods_of(agent, "array")]
    assert 500 < len(kept) < points
    last = next(name for name in kept if name.startswith(f"array-{points - 1}-"))
    assert agent.cli("logs", last).stdout == f"point {points - 1}\n"
    logs = agent.cli("logs", "job/array", status=1)
    assert logs.stdout.count("point") == len(kept)
    assert f"the output of {points - len(kept)} finished pods was deleted" in logs.stderr
    until(lambda: len(list((agent.data / "pods").iterdir())) == len(kept), "the dropped pods' files to go")
