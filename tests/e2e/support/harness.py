"""Real agents on loopback, driven as a user drives them: by the command line and the REST socket."""

import contextlib
import ctypes
import http.client
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
DATA = ROOT / "tests/e2e/data"
BUILD = Path(os.environ.get("PICKET_BUILD", ROOT / "build")).resolve()
PICKET = BUILD / "picket"
HOLD = BUILD / "hold"
OLD_KERNEL = BUILD / "old_kernel"
SKEWED_PICKET = BUILD / "skewed_picket"
JOBS = "/apis/batch.volcano.sh/v1alpha1/namespaces/default/jobs"
PATIENCE = 30


def until(condition, what, timeout=PATIENCE):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value:
            return value
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)


def read_line(pipe):
    assert select.select([pipe], [], [], PATIENCE)[0], "waited in vain for a line"
    return pipe.readline()


def assert_holds(found, recorded, where):
    """A later release may show more fields, but none fewer."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert key in found, f"{where} lacks {key}"
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(recorded, list):
        may_grow = where.endswith(".conditions")
        assert len(found) == len(recorded) or may_grow and len(found) > len(recorded), where
        for index, (each, value) in enumerate(zip(found, recorded)):
            assert_holds(each, value, f"{where}[{index}]")
    else:
        assert found == recorded, where


def process_state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def stat_fields(pid):
    """From the state on, which is field 3."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def parent_of(pid):
    return int(stat_fields(pid)[1])


def read_each(paths, read=Path.read_text):
    """Of entries in /proc, leaving out the threads and descriptors that have gone since they were listed."""
    found = []
    for path in paths:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found.append(read(path))
    return found


def children_of(pid):
    lists = read_each(thread / "children" for thread in Path(f"/proc/{pid}/task").glob("*"))
    return [int(word) for each in lists for word in each.split()]


def cpu_seconds(pid):
    return sum(map(int, stat_fields(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def container(command, cpu=None, **more):
    argv = ["/bin/sh", "-c", command] if isinstance(command, str) else [str(word) for word in command]
    argv = [word.replace("$$", "$$$$") for word in argv]  # A manifest's $$ is one $.
    resources = {"resources": {"requests": {"cpu": str(cpu)}}} if cpu else {}
    return {"name": "main", "command": argv, **resources, **more}


def pod(name, command="exec sleep 600", cpu=None, node=None, namespace="default", **spec):
    if node:
        spec["nodeSelector"] = {"kubernetes.io/hostname": node}
    spec = {"restartPolicy": "Never", "containers": [container(command, cpu)], **spec}
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def job(name, command, replicas=1, cpu=1, **spec):
    template = {"spec": {"restartPolicy": "Never", "containers": [container(command, cpu)]}}
    return {
        "apiVersion": "batch.volcano.sh/v1alpha1",
        "kind": "Job",
        "metadata": {"name": name},
        "spec": {"tasks": [{"name": "w", "replicas": replicas, "template": template}], **spec},
    }


def wait_for_file(path):
    """A shell command that lasts until the test makes the file, and not for ever if the test dies."""
    return f"i=0; until [ -e {path} ] || [ $i -ge 6000 ]; do sleep 0.05; i=$((i+1)); done"


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path):
        super().__init__("picket", timeout=PATIENCE)
        self.path = str(path)

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self.path)


class Agent:
    def __init__(self, folder, name, flags):
        self.name = name
        self.told_its_name = True
        self.data = folder / name
        self.socket = folder / f"{name}.sock"
        self.log = folder / f"{name}.log"
        self.flags = [str(flag) for flag in flags]
        self.process = None
        self.install(PICKET)

    def install(self, binary):
        """As its command line at once, and as the agent from its next start on."""
        self.client = binary
        self.program = [binary]

    def command(self):
        name = ["--node-name", self.name] if self.told_its_name else []
        # No pod may make it dial a registry, but for one that a test adds with the same flag.
        return [*self.program, "agent", "--data-dir", self.data, "--socket", self.socket,
                *name, "--registries", "none", *self.flags]

    def under(self, *launcher):
        """From its next start on, it runs by way of this command."""
        self.program = [*map(str, launcher), self.program[-1]]
        return self

    @property
    def pid(self):
        """Its own, where nsenter has had to fork it."""
        forked = Path(f"/proc/{self.process.pid}/comm").read_text() == "nsenter\n"
        return children_of(self.process.pid)[0] if forked else self.process.pid

    def spawner(self):
        def only_child():
            children = children_of(self.pid)
            return len(children) == 1 and children[0]

        return until(only_child, "the agent's tools, such as nft, to end")

    def cgroups(self):
        """The directory that it owns in each hierarchy."""
        lines = Path(f"/proc/{self.spawner()}/cgroup").read_text().splitlines()
        paths = {line.split(":", 2)[2][1:] for line in lines if line.endswith("/monitors")}
        top = Path("/sys/fs/cgroup")
        return sorted({(mount / path).resolve().parent for mount in (top, *top.iterdir()) for path in paths
                       if (mount / path).is_dir()})

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command(), stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return self

    def is_up(self):
        return self.process is not None and self.process.poll() is None

    def is_ready(self):
        assert self.is_up(), f"{self.name} exited:\n{self.log.read_text()}"
        try:
            return self.request("GET", "/readyz")[0] == 200
        except OSError:
            return False

    def wait_ready(self):
        until(self.is_ready, f"{self.name} to be ready")
        return self

    def stop(self, how=signal.SIGTERM):
        os.kill(self.pid, how)
        status = self.process.wait(PATIENCE)
        self.process = None
        assert status == (-how if how == signal.SIGKILL else 0), f"{self.name} ended with {status}"

    def kill(self):
        self.stop(signal.SIGKILL)

    def request(self, method, path, body=None, **headers):
        connection = UnixConnection(self.socket)
        try:
            media = "application/merge-patch+json" if method == "PATCH" else "application/json"
            connection.request(method, path, body and json.dumps(body), {"Content-Type": media, **headers})
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        is_json = response.getheader("Content-Type", "").startswith("application/json")
        return response.status, json.loads(text) if is_json else text

    def get(self, path):
        """The object, or None if there is none."""
        status, body = self.request("GET", path)
        assert status in (200, 404), body
        return body if status == 200 else None

    def cli_command(self, *words):
        return [self.client, "--socket", self.socket, *map(str, words)]

    def cli(self, *words, status=0, **options):
        done = subprocess.run(self.cli_command(*words), capture_output=True, text=True, timeout=2 * PATIENCE,
                              **options)
        assert done.returncode == status, f"{words} exited {done.returncode}: {done.stdout}{done.stderr}"
        return done

    def apply(self, *objects, status=0):
        return self.cli("apply", "-f", "-", input="\n---\n".join(map(json.dumps, objects)), status=status)

    def status(self):
        return self.get("/status")

    def room(self, node):
        return next(each for each in self.status()["nodes"] if each["name"] == node)

    def revision(self):
        return self.get("/api/v1/nodes")["metadata"]["resourceVersion"]

    def is_unchanged_since(self, revision):
        """But for a Node: its agent may report the host's ports in use only after it is ready."""
        nodes = self.get("/api/v1/nodes")
        own = [node["metadata"]["resourceVersion"] for node in nodes["items"]]
        return nodes["metadata"]["resourceVersion"] in (revision, *own)

    def pod(self, name, namespace="default"):
        return self.get(f"/api/v1/namespaces/{namespace}/pods/{name}")

    def pods(self, job_name=None):
        selector = f"?labelSelector=volcano.sh/job-name%3D{job_name}" if job_name else ""
        return self.get(f"/api/v1/pods{selector}")["items"]

    def job(self, name):
        return self.get(f"{JOBS}/{name}")

    def wait_task(self, name, task_status, namespace="default"):
        def reached():
            found = self.pod(name, namespace)
            return found if found and found["status"]["taskStatus"] == task_status else None

        return until(reached, f"pod {name} to be {task_status}")

    def wait_pid(self, name):
        return self.wait_task(name, "Running")["status"]["containerStatuses"][0]["state"]["running"]["pid"]

    def wait_job(self, name, phase):
        until(lambda: self.job(name)["status"]["state"]["phase"] == phase, f"job {name} to be {phase}")


class Mesh:
    """Owns every process that a test starts, and ends them all."""

    def __init__(self, folder):
        self.folder = folder
        self.binary = PICKET  # For the agents that are made from now on.
        self.agents = []
        self.children = []
        self.namespaces = []
        self.at_close = []  # Called once every agent has stopped.

    def agent(self, *flags, name=None):
        """An agent that is not started yet."""
        agent = Agent(self.folder, name or f"n{len(self.agents) + 1}", flags)
        agent.install(self.binary)
        self.agents.append(agent)
        return agent

    def lone(self, *flags, cpu=4):
        return self.agent("--capacity", f"cpu={cpu}", *flags).start().wait_ready()

    def form(self, count, *flags, cpu=1):
        common = ["--capacity", f"cpu={cpu}", *flags]
        agents = [self.agent(*common, "--listen", free_address()).start().wait_ready()]
        token = agents[0].cli("token").stdout.strip()
        for _ in range(count - 1):
            agents.append(self.agent(*common, "--listen", free_address(), "--join", token).start())
        for agent in agents:
            agent.wait_ready()
        return agents

    def leader(self):
        up = [agent for agent in self.agents if agent.is_up()]

        def agreed():
            names = {agent.status()["leader"] for agent in up}
            return len(names) == 1 and next((agent for agent in up if agent.name in names), None)

        return until(agreed, "the agents to agree on a leader")

    def spawn(self, command, **options):
        child = subprocess.Popen([str(word) for word in command], **options)
        self.children.append(child)
        return child

    def hold(self, *words):
        """Starts the fixture that keeps a process from dying. terminate() lets go."""
        holder = self.spawn([HOLD, *words, 300], stdout=subprocess.PIPE, text=True)
        assert read_line(holder.stdout) == "ready\n"
        return holder

    def namespace(self, pids=False):
        """A private mount namespace, or PID namespace too. Returns the words that run a command in it."""
        more = ["--pid", "--kill-child", "--mount-proc"] if pids else []
        init = ["sh", "-c", "echo ready; " + ("sleep 900; :" if pids else "exec sleep 900")]  # sh reaps.
        holder = subprocess.Popen(["unshare", "--mount", *more, *init], stdout=subprocess.PIPE, text=True)
        self.namespaces.append(holder)
        if read_line(holder.stdout) != "ready\n":
            pytest.skip("this user cannot make namespaces")
        target = children_of(holder.pid)[0] if pids else holder.pid
        return ["nsenter", f"--target={target}", "--mount", *(["--pid"] if pids else [])]

    def close(self):
        for child in self.children:
            child.terminate()
            child.communicate(timeout=PATIENCE)
        members = [agent for agent in self.agents if (agent.data / "pods").is_dir()]
        try:
            for agent in members:
                if not agent.is_up():
                    agent.start()
            for agent in members:
                agent.wait_ready()
            for agent in members:
                remove_all_work(agent)
        finally:
            # Each runs even if one before it fails, the last first.
            with contextlib.ExitStack() as endings:
                for ending in self.at_close:
                    endings.callback(ending)
                for holder in self.namespaces:
                    endings.callback(holder.communicate, timeout=PATIENCE)
                    endings.callback(holder.kill)
                for agent in reversed(self.agents):
                    endings.callback(lambda agent=agent: agent.is_up() and agent.stop())


@contextlib.contextmanager
def own_network():
    """Root's agents make links and rules, so this thread and its children leave the machine's network."""
    libc, new_network = ctypes.CDLL(None), 0x40000000
    with open("/proc/thread-self/ns/net") as outside:
        if os.geteuid() != 0 or libc.unshare(new_network) != 0:
            yield
            return
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(outside.fileno(), new_network) == 0


@contextlib.contextmanager
def temporary_mesh():
    # Not pytest's own folder: a socket's path must be short, and other users must be able to reach it.
    folder = Path(tempfile.mkdtemp(prefix="picket-"))
    folder.chmod(0o755)
    try:
        with own_network(), contextlib.closing(Mesh(folder)) as mesh:
            yield mesh
    finally:
        for log in sorted(folder.glob("*.log")):
            print(f"--- {log.name}\n{log.read_text()}")
        shutil.rmtree(folder)


def shell_in(namespace, script):
    return subprocess.run([*namespace, "sh", "-ec", script], check=True, stdout=subprocess.PIPE, text=True,
                          timeout=PATIENCE).stdout


def remove_all_work(agent):
    apps = [("/apis/apps/v1", each) for each in ("deployments", "replicasets", "daemonsets", "statefulsets")]
    for prefix, plural in (*apps, ("/apis/batch/v1", "cronjobs"), ("/apis/batch/v1", "jobs"),
                           ("/apis/batch.volcano.sh/v1alpha1", "jobs"), ("/api/v1", "pods"),
                           ("/api/v1", "services")):
        listed = agent.get(f"{prefix}/{plural}")  # An older release lacks some kinds.
        for item in listed["items"] if listed else []:
            path = "{}/namespaces/{namespace}/{}/{name}".format(prefix, plural, **item["metadata"])
            agent.request("DELETE", path + "?gracePeriodSeconds=1")
    files = agent.data / "pods"
    until(lambda: not agent.pods() and not any(files.iterdir()), f"{agent.name} to have no pods")


def free_address():
    """Each test process has a loopback address to itself, so no other program races it for the port."""
    host = f"127.{1 + (os.getpid() >> 16)}.{(os.getpid() >> 8) & 255}.{os.getpid() & 255}"
    free_address.port += 1
    return f"{host}:{free_address.port}"


free_address.port = 20000
