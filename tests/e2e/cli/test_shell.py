"""Help, the man page and completion, in the programs that people read them with."""

import os
import re
import shutil
import subprocess

import pytest
from harness import BUILD, PATIENCE, PICKET, ROOT, job, pod
from terminal import Terminal


def picket(*words):
    return subprocess.run([PICKET, *words], check=True, capture_output=True, text=True,
                          timeout=PATIENCE).stdout


def verbs():
    found = re.findall(r"^  ([a-z]+)  ", picket("--help"), re.MULTILINE)
    assert {"agent", "run", "get", "completion", "man"} <= set(found)
    return found


def flags_of(verb):
    return re.findall(r"^  (?:-\w, )?(--[a-z-]+)", picket(verb, "--help"), re.MULTILINE)


def test_every_command_has_help_that_fits_and_a_place_in_the_manual():
    manual = (ROOT / "docs/reference/commands.md").read_text()
    headings = re.findall(r"\w+", " ".join(re.findall(r"^## .*", manual, re.MULTILINE)))
    assert max(map(len, picket("--help").splitlines())) <= 80
    for verb in verbs():
        text = picket("help", verb)
        assert f"picket {verb}" in text.partition("\nExamples:\n")[2]
        assert max(map(len, text.splitlines())) <= 80, text
        assert verb in headings


def test_the_man_page_is_sound_and_has_every_flag():
    if not shutil.which("man"):
        pytest.skip("man is not installed")
    done = subprocess.run(["man", "--warnings=w", "-E", "UTF-8", "-l", "-"], input=picket("man"), text=True,
                          capture_output=True, timeout=PATIENCE,
                          env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "MANWIDTH": "80"})
    assert (done.returncode, done.stderr) == (0, "")
    sections = dict(re.findall(r"^   ([a-z]+)\n((?:       .*\n|\n)+)", done.stdout, re.MULTILINE))
    assert list(sections) == verbs()
    for verb, section in sections.items():
        assert set(flags_of(verb)) - set(re.findall("--[a-z-]+", section)) <= {"--help", "--socket"}
    assert """picket patch queue lab -p '{"spec": {"weight": 2}}'""" in sections["patch"]


COMPLETIONS = [
    ("desc", "describe "),
    ("-n lab unc", "-n lab uncordon "),
    ("get --all-n", "get --all-namespaces "),
    ("get pods -o y", "get pods -o yaml "),
    ("get pods --output=j", "get pods --output=json "),
    ("get pods,sec", "get pods,secrets "),
    ("get po we", "get po web "),
    ("get -n l", "get -n lab "),
    ("delete pod -n lab ", "delete pod -n lab solver "),
    ("wait job/", "wait job/train "),
    ("logs -f t", "logs -f train "),
    ("drain ", "drain n1 "),
    ("run --queue ", "run --queue default "),
    ("token rev", "token revoke "),
    ("apply -f wor", "apply -f work.yaml "),
    ("run -- cat wor", "run -- cat work.yaml "),
    ("logs wor", "logs wor"),
    ("--socket absent.sock get pods we", "--socket absent.sock get pods we"),
]


def test_tab_completes_in_bash(mesh):
    agent = mesh.lone()
    agent.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "lab"}}, pod("web", cpu=64),
                pod("solver", cpu=64, namespace="lab"), job("train", "true", cpu=64))
    (mesh.folder / "work.yaml").touch()
    env = {"PATH": f"{BUILD}:{os.environ['PATH']}", "PICKET_SOCKET": str(agent.socket), "TERM": "dumb",
           "PS1": "ready> ", "HOME": str(mesh.folder), "INPUTRC": "/dev/null"}
    shell = Terminal(mesh, ["bash", "--norc", "-i"], columns=200, env=env, cwd=mesh.folder)
    shell.expect("ready> ")
    # Ctrl-T shows the line as it stands, and empties it.
    shell.type("""source <(picket completion bash); PS1='set''> '; """
               """bind -x '"\\C-t": echo "<$READLINE_LINE>$((++n))."; READLINE_LINE='\n""")
    shell.expect("set> ")
    for number, (typed, completed) in enumerate(COMPLETIONS, 1):
        shell.type(f"picket {typed}\t\x14")
        shell.expect(f">{number}.")
        assert f"<picket {completed}>{number}.".encode() in shell.bytes
    shell.type("exit 0\n")
    assert shell.finish() == 0
