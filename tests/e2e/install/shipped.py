"""What ./dev dist made, as users meet it. ./dev test-release runs these."""

import json
import subprocess

import pytest
from harness import JOBS, ROOT, free_address, job, until

DIST = ROOT / "dist"
ARMHF = ["qemu-arm", DIST / "picket-armhf"]
MACHINES = {"amd64": "X86-64", "arm64": "AArch64", "armhf": "ARM"}


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def artefact(arch, suffix):
    [path] = DIST.glob(f"picket_*_{arch}.{suffix}")
    return path


def architectures(agent):
    return {node["metadata"]["labels"]["kubernetes.io/arch"] for node in agent.get("/api/v1/nodes")["items"]}


def test_the_checksums_cover_every_file():
    checked = output("sha256sum", "--check", "SHA256SUMS", cwd=DIST).splitlines()
    for arch in MACHINES:
        for name in f"picket-{arch}", *(artefact(arch, each).name for each in ("deb", "oci.tar", "versions")):
            assert f"{name}: OK" in checked
        assert "libraft-dev\t0.22.1" in artefact(arch, "versions").read_text()


@pytest.mark.parametrize("arch", MACHINES)
def test_the_package_and_the_image_hold_the_binary_of_their_architecture(tmp_path, arch):
    binary = DIST / f"picket-{arch}"
    assert f" {MACHINES[arch]}\n" in output("readelf", "--file-header", binary)

    assert output("dpkg-deb", "--field", artefact(arch, "deb"), "Architecture") == f"{arch}\n"
    output("dpkg-deb", "--raw-extract", artefact(arch, "deb"), tmp_path / "deb")
    assert (tmp_path / "deb/usr/bin/picket").read_bytes() == binary.read_bytes()
    for path in ("usr/lib/systemd/system/picket.service", "usr/share/man/man1/picket.1.gz", "DEBIAN/postinst",
                 "usr/share/bash-completion/completions/picket", "usr/share/doc/picket/NOTICE"):
        assert (tmp_path / "deb" / path).stat().st_size > 100
    settings = output("find", "etc", "-type", "f", "-printf", "/%p\n", cwd=tmp_path / "deb")
    assert set(settings.split()) == set((tmp_path / "deb/DEBIAN/conffiles").read_text().split())
    assert (tmp_path / "deb/etc/picket/agent.yaml").stat().st_mode & 0o077 == 0
    assert not (tmp_path / "deb/var").exists()

    image = f"oci-archive:{artefact(arch, 'oci.tar')}"
    assert json.loads(output("skopeo", "inspect", image))["Architecture"] == arch.removesuffix("hf")
    output("skopeo", "copy", image, f"oci:{tmp_path}/layout:it")
    output("umoci", "unpack", "--rootless", "--image", f"{tmp_path}/layout:it", tmp_path / "bundle")
    [program] = json.loads((tmp_path / "bundle/config.json").read_text())["process"]["args"]
    assert (tmp_path / "bundle/rootfs" / program[1:]).read_bytes() == binary.read_bytes()


def test_the_package_alone_runs_its_example_of_a_gang(mesh):
    root = mesh.folder / "root"
    output("dpkg-deb", "--extract", artefact("amd64", "deb"), root)
    picket = root / "usr/bin/picket"
    agent = mesh.agent("--config", root / "etc/picket/agent.yaml", "--capacity", "cpu=3")
    agent.program = ["env", f"--chdir={root}", picket]
    agent.start().wait_ready()

    def ask(*words):
        return output(picket, "--socket", agent.socket, *words, cwd=root)

    ask("apply", "-f", "usr/share/doc/picket/examples/gang.yaml")
    agent.wait_job("train", "Completed")
    assert agent.job("train")["status"]["succeeded"] == 3
    assert ask("logs", "job/train").strip()


def test_a_database_written_on_amd64_opens_on_armhf_and_back(mesh):
    agent = mesh.agent("--capacity", "cpu=2,memory=8Gi")
    agent.program = [DIST / "picket-amd64"]
    agent.start().wait_ready()
    # This amount does not fit in 32 bits.
    large = job("large", "true")
    [container] = large["spec"]["tasks"][0]["template"]["spec"]["containers"]
    container["resources"] = {"requests": {"memory": "5Gi"}}
    agent.apply(large, job("waiting", "true", cpu=3))
    agent.wait_job("large", "Completed")

    for program, arch in (ARMHF, "arm"), ([DIST / "picket-amd64"], "amd64"):
        written = agent.get(JOBS)["items"]
        agent.stop()
        agent.program = program
        agent.start().wait_ready()
        assert agent.get(JOBS)["items"] == written
        until(lambda: architectures(agent) == {arch}, f"the node to be labelled {arch}")
        assert agent.room("n1")["allocatable"]["memory"] == "8Gi"
        agent.apply({**large, "metadata": {"name": arch}})
        agent.wait_job(arch, "Completed")


@pytest.mark.parametrize("founder", ["amd64", "arm"])
def test_amd64_and_armhf_agents_form_one_mesh_and_share_a_gang(mesh, founder):
    programs = {"amd64": [DIST / "picket-amd64"], "arm": ARMHF}
    joining = []
    for name in sorted(programs, key=lambda name: name != founder):
        agent = mesh.agent("--capacity", "cpu=1", "--listen", free_address(), *joining, name=name)
        agent.program = programs[name]
        joining = ["--join", agent.start().wait_ready().cli("token").stdout.strip()]

    for agent in mesh.agents:
        assert architectures(agent) == set(programs)
        ran = output(*agent.program, "--socket", agent.socket, "run", "--replicas", "2", "--",
                     "printenv", "PICKET_NODE", timeout=120)
        assert sorted(line.split()[-1] for line in ran.splitlines()) == ["amd64", "arm"]
