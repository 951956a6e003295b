"""Holds the manual to the product: its commands run, its usage blocks are current, and its links resolve."""

import os
import re
import shlex
import subprocess

from harness import BUILD, PATIENCE, PICKET, ROOT, free_address, until
from kubectl import PROGRAM as KUBECTL

# These build picket, or install it and its service on the machine. Every other command is run.
LEFT_OUT = re.compile(r"(\./dev|apt|apt-get|dpkg|install|systemctl|journalctl) |.*/etc/picket")
# A command that is neither fails the test unrun: it might reach beyond the test's own folder and agents.
CONTAINED = re.compile(r"(\(umask 077; )?picket |kubectl |export KUBECONFIG=|curl (-\w+ )*--unix-socket ")
# What these print may take a moment to come true.
READS = re.compile(r"picket (why|logs|get|status)\b")

BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
# One line with those that continue it, or with its here-document.
COMMAND = re.compile(r"^[^\n]*<<'(\w+)'\n.*?^\1$|^[^#\s](?:\\\n|[^\n])*", re.M | re.S)


def commands_in(page):
    """Each command, with the text block that follows it directly, if one does."""
    for language, block, shown in BLOCK.findall((ROOT / page).read_text()):
        if language == "console":
            block = "\n".join(line[2:] for line in block.splitlines() if line.startswith("$ "))
        *earlier, last = [found[0].removeprefix("sudo ") for found in COMMAND.finditer(block)]
        yield from ((command, "") for command in earlier)
        yield last, shown


class Reader:
    """Types commands at the first node, with a private socket, data directory and port for each agent."""

    def __init__(self, mesh):
        self.mesh = mesh
        self.token = "TOKEN"
        self.typed = []
        (mesh.folder / "examples").symlink_to(ROOT / "examples")
        self.env = {"PATH": f"{BUILD}:{KUBECTL.parent}:{os.environ['PATH']}", "HOME": str(mesh.folder),
                    "PICKET_SOCKET": str(mesh.folder / "n1.sock")}

    def type(self, command, shown=""):
        if LEFT_OUT.match(command):
            return
        assert CONTAINED.match(command), f"this test neither runs nor leaves out `{command}`"
        assert "KUBECONFIG" in self.env or not command.startswith("kubectl"), "kubectl has no credential yet"
        self.typed.append(command)
        command = re.sub(r"\bTOKEN\b", self.token, command)
        command = command.replace("/run/picket/picket.sock", self.env["PICKET_SOCKET"])
        if command.startswith("picket agent"):
            self.start_agent(shlex.split(command, comments=True)[2:])
        elif command.startswith("export "):
            self.env["KUBECONFIG"] = self.shell(f"{command}\nprintenv KUBECONFIG").strip()
        elif command.startswith("picket token"):
            self.token = self.shell(command).strip()
        elif READS.match(command):
            until(lambda: self.prints(command, shown), f"`{command}` to print:\n{shown}")
        else:
            assert self.prints(command, shown)

    def prints(self, command, shown):
        """In any order, as a job's members write theirs."""
        return set(shown.splitlines()) <= set(self.shell(command).splitlines())

    def start_agent(self, flags):
        flags = [free_address() if re.fullmatch(r"[\w.]*:\d+", flag) else flag for flag in flags]
        assert not {"--data-dir", "--socket", "--config"} & set(flags), "those would not be the test's own"
        room = [] if "--capacity" in flags else ["--capacity", "cpu=4"]
        self.mesh.agent(*flags, *room).start().wait_ready()

    def shell(self, command):
        command = re.sub("^curl ", "curl --fail ", command)
        done = subprocess.run(["bash", "-e", "-o", "pipefail", "-c", command], cwd=self.mesh.folder,
                              env=self.env, input="", capture_output=True, text=True, timeout=2 * PATIENCE)
        print(f"$ {command}\n{done.stdout}{done.stderr}")
        assert done.returncode == 0
        return done.stdout


def test_the_readme(mesh, request):
    reader = Reader(mesh)
    for command, shown in commands_in("README.md"):
        if command.startswith("kubectl"):
            request.getfixturevalue("kubectl")
        reader.type(command, shown)
    assert len(mesh.agents) > 1 and any(command.startswith("curl") for command in reader.typed)


def test_the_tutorial(mesh, request):
    reader = Reader(mesh)
    for command, shown in commands_in("docs/start/tutorial.md"):
        if command.startswith("kubectl"):
            request.getfixturevalue("kubectl")  # Skips the rest, and says why, where there is none.
        reader.type(command, shown)
    assert len(mesh.agents) == 2 and any(command.startswith("kubectl") for command in reader.typed)


def help_of(*words):
    return subprocess.run([PICKET, *words, "--help"], check=True, capture_output=True, text=True,
                          timeout=PATIENCE).stdout


def usage_block(verb, shared):
    """The command's help without its examples, and with the `shared` flags only named."""
    summary, usage, items = help_of(verb).partition("\nExamples:\n")[0].split("\n\n", 2)
    rows, named = [], []
    for item in re.findall(r"^  \S.*(?:\n   .*)*", items, re.M):
        typed, *meaning = re.split(r"\s{2,}", item.strip())
        flag = typed.split()[0].rstrip(",")
        if typed.startswith("--socket") or flag == "-h":
            continue
        if typed in shared and verb not in ("apply", "kubeconfig"):  # Those two give them other meanings.
            named.append(flag)
        else:
            rows.append(f"  {typed:<25}  {' '.join(meaning)}")
    also = [f"  Shared flags: {' '.join(named)}"] if named else []
    lines = [usage.removeprefix("Usage: "), *rows, *also]
    return " ".join(summary.split()) + "\n\n```text\n" + "\n".join(lines) + "\n```\n"


def test_the_commands_page_has_the_usage_of_each_command():
    """Each section is a generated summary and usage block, and then any notes, which are kept."""
    path = ROOT / "docs/reference/commands.md"
    wanted, *sections = re.split(r"^## ([\w-]+)\n", path.read_text(), flags=re.M)
    notes = {verb: text.split("\n```\n", 1)[-1].strip() for verb, text in zip(sections[::2], sections[1::2])}
    shared = {cell.replace("`", "") for cell in re.findall(r"^\| (`-.*?) \|", wanted, re.M)}
    for verb in re.findall(r"^  ([a-z][a-z-]+)  ", help_of(), re.M):
        note = f"\n{notes[verb]}\n" if notes.get(verb) else ""
        wanted = f"{wanted.rstrip()}\n\n## {verb}\n\n{usage_block(verb, shared)}{note}"
    if os.environ.get("PICKET_REWRITE_COMMANDS"):
        path.write_text(wanted)
    assert path.read_text() == wanted, "run this test with PICKET_REWRITE_COMMANDS=1"


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_resolves_and_the_readme_lists_every_page():
    pages = sorted(ROOT.glob("docs/**/*.md"))
    broken = []
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *pages]:
        for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose_of(page)):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken
    readme = (ROOT / "README.md").read_text()
    assert pages and not [page for page in pages if f"({page.relative_to(ROOT)})" not in readme]


def test_every_source_path_in_the_manual_exists():
    path = re.compile(r"`((?:agent|base|cmake|cross|platform|sched|scripts|store|tests)/[\w./-]*)`")
    named = {found for page in ROOT.glob("docs/**/*.md") for found in path.findall(prose_of(page))}
    assert named and not [found for found in named if not (ROOT / found).exists()]
