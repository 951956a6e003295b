"""k9s in tmux, read from its screen."""

import re
import subprocess

import apps
from batch import host_job
from harness import HOLD, PATIENCE, ROOT, pod, until
from kubectl import K9S, PROGRAM, Kubectl, needs

pytestmark = needs(K9S)


class Screen:
    def __init__(self, mesh, agent):
        k9s = Kubectl(agent, program=K9S)
        self.env = {**k9s.env, "PATH": f"{PROGRAM.parent}:{k9s.env['PATH']}", "LANG": "C.UTF-8",
                    "USER": "test"}
        # Or it would ask a server outside for its latest release.
        settings = k9s.home / ".config/k9s/config.yaml"
        settings.parent.mkdir(parents=True)
        settings.write_text("k9s: {skipLatestRevCheck: true, ui: {splashless: true}}")
        [views] = re.findall(r"```yaml\n(views:.*?)```", (ROOT / "docs/use/clients.md").read_text(), re.S)
        settings.with_name("views.yaml").write_text(views)
        self.socket = mesh.folder / "tmux"
        mesh.spawn(["tmux", "-S", self.socket, "-f", "/dev/null", "-D"], env=self.env)
        until(self.socket.exists, "tmux to listen")
        self.tmux("new-session", "-d", "-x", "170", "-y", "40", K9S)

    def tmux(self, *words):
        return subprocess.run(["tmux", "-S", self.socket, *words], env=self.env, check=True, text=True,
                              stdout=subprocess.PIPE, timeout=PATIENCE).stdout

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, *words):
        """Waits for a line with all of these."""
        def has_line():
            self.last = self.tmux("capture-pane", "-p")
            return any(all(word in line for word in words) for line in self.last.splitlines())

        try:
            until(has_line, f"a line with {words}")
        finally:
            print(self.last)

    def open(self, view, title):
        self.keys(":")
        self.keys("-l", view)
        self.shows(">", view)
        self.keys("Enter")
        self.shows(title)


def test_it_lists_tails_opens_a_shell_and_deletes(mesh):
    [agent] = mesh.form(1, "--stuck-after", "1s", cpu=4)
    agent.apply(pod("chatty", "echo first words; exec sleep 600", terminationGracePeriodSeconds=1),
                pod("stuck", [HOLD, "traceable", "--", "sleep", "600"], terminationGracePeriodSeconds=1),
                apps.app("Deployment", "web"), host_job("train", "true"))
    mesh.hold("trace", agent.wait_pid("stuck"))
    agent.cli("delete", "pod", "stuck", "--wait=false")
    agent.wait_task("stuck", "ReleasingFailed")
    screen = Screen(mesh, agent)
    screen.shows("chatty", "1/1", "Running", "n1")
    screen.shows("stuck", "ReleasingFailed")
    for view, row in ("jobs", ("train", "1/1")), ("deployments", ("web", "1/1")), ("nodes", ("n1", "Ready")):
        screen.open(view, f" {view}(")
        screen.shows(*row)

    screen.open("pods", " pods(")
    screen.keys("/", "chatty", "Enter")
    screen.shows(" pods(", "[1]", "</chatty>")
    screen.keys("l")
    screen.shows("first words")
    screen.keys("Escape")
    screen.shows(" pods(")
    screen.keys("s")
    screen.shows("K9s-Shell")
    screen.keys("echo $((6 * 7))x", "Enter")
    screen.shows("42x")
    screen.keys("exit", "Enter")
    screen.shows(" pods(")
    screen.keys("C-d")
    screen.shows("Delete pods default/chatty?")
    screen.keys("Right", "Enter")
    until(lambda: agent.pod("chatty") is None, "the pod to go")
