from collections import Counter

from harness import job, until


def test_fifty_agents_join_and_run_one_gang(mesh, network):
    agents = network.form(50)
    last = agents[-1]
    until(lambda: Counter(node["role"] for node in last.status()["nodes"] if node["ready"])
          == {"voter": 3, "standby": 2, "worker": 45}, "all to be ready and seated")

    # No member ends until it has seen every other start.
    here = mesh.folder / "here"
    here.mkdir()
    script = (f"echo $PICKET_POD >> {here}/$PICKET_NODE; for i in $(seq 120); do set -- {here}/*; "
              "[ $# != 50 ] || exit 0; sleep 0.5; done; exit 1")
    last.apply(job("all", script, replicas=50))
    last.wait_job("all", "Completed")
    assert sorted(path.name for path in here.iterdir()) == sorted(agent.name for agent in agents)
    assert sorted(path.read_text() for path in here.iterdir()) == sorted(f"all-w-{i}\n" for i in range(50))
