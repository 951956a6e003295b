"""Nomad as one agent that is both server and client, with `raw_exec`, its lightest driver."""

import json
import os
from pathlib import Path
from typing import Any

from bench.lab.clients import Command, Connection, post_all, wait_for
from bench.lab.system import SLOTS, Batch, System, start_daemon
from harness import until

HOST = "127.0.0.1"
API = (HOST, 23646)
SLOT_MHZ = 100
# Left to itself, it would call cloud metadata addresses, an update service, Consul, Vault and Docker.
SETTINGS = f"""\
bind_addr = "{HOST}"
log_level = "WARN"
disable_update_check = true
disable_anonymous_signature = true
ports {{ http = {API[1]}, rpc = 23647, serf = 23648 }}
advertise {{ http = "{HOST}", rpc = "{HOST}", serf = "{HOST}" }}
server {{ enabled = true, bootstrap_expect = 1 }}
client {{
  enabled = true
  servers = ["{HOST}:23647"]
  network_interface = "lo"
  cpu_total_compute = {SLOTS * SLOT_MHZ}
  gc_max_allocs = 2000
  min_dynamic_port = 23700
  max_dynamic_port = 23799
  options = {{
    "driver.allowlist" = "raw_exec"
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
  }}
}}
consul {{
  address = "{HOST}:23998"
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}}
vault {{ enabled = false, address = "http://{HOST}:23997" }}
plugin "raw_exec" {{ config {{ enabled = true }} }}
plugin "docker" {{
  config {{
    endpoint = "tcp://{HOST}:23996"
    gc {{ dangling_containers {{ enabled = false }} }}
  }}
}}
"""


def manifest(name: str, command: Command, members: int = 1, cpus: int = 1) -> str:
    task = {"Name": "main", "Driver": "raw_exec", "Config": {"command": command[0], "args": command[1:]},
            "Resources": {"CPU": cpus * SLOT_MHZ, "MemoryMB": 64}}
    group = {"Name": "main", "Count": members, "Tasks": [task],
             "RestartPolicy": {"Attempts": 0, "Mode": "fail"},
             "ReschedulePolicy": {"Attempts": 0, "Unlimited": False}}
    return json.dumps({"Job": {"ID": name, "Name": name, "Type": "batch", "AllAtOnce": members > 1,
                               "TaskGroups": [group]}})


def get(path: str) -> Any:
    api = Connection(API)
    try:
        return api.get(f"/v1/{path}")
    finally:
        api.close()


def is_ready() -> bool:
    try:
        return any(node["Status"] == "ready" and node["Drivers"]["raw_exec"]["Healthy"]
                   for node in get("nodes"))
    except (ConnectionError, AssertionError):  # It does not listen yet, or has no leader.
        return False


def members_of(job: Any, state: str) -> int:
    return job["JobSummary"]["Summary"]["main"][state]


class Nomad(System):
    def __init__(self, program: Path) -> None:
        self.program = str(program)
        os.environ.update(NOMAD_ADDR="http://{}:{}".format(*API), CHECKPOINT_DISABLE="1",
                          NOMAD_CLI_NO_COLOR="1", NOMAD_CLI_SHOW_HINTS="false")
        Path("agent.hcl").write_text(f'data_dir = "{Path.cwd()}/data"\n{SETTINGS}')
        start_daemon("nomad", [self.program, "agent", "-config", "agent.hcl"])
        until(is_ready, "Nomad", timeout=60)

    def submit(self, batch: Batch) -> None:
        post_all(API, "/v1/jobs", (manifest(name, batch.command, cpus=batch.cpus) for name in batch.names()))

    def client(self, name: str, command: Command, members: int = 1) -> Command:
        Path("job.json").write_text(manifest(name, command, members))
        return [self.program, "job", "run", "-detach", "-json", "job.json"]

    def drain(self, batch: Batch) -> None:
        wait_for(lambda: all(job["Status"] == "dead" for job in get(f"jobs?prefix={batch.name}-")),
                 "every job to end", every=0.5 if batch.count > 1 else 0.05)

    def completed(self, batch: Batch) -> int:
        return sum(members_of(job, "Complete") for job in get(f"jobs?prefix={batch.name}-"))

    def waiting(self) -> int:
        return sum(members_of(job, "Queued") for job in get("jobs"))
