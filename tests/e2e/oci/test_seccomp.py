"""RuntimeDefault is the node's containers-common profile, in an image and on the host."""

import json

from callers import ADA, User, namespace
from harness import container, pod, until
from images import needs_images
from sandbox import need_namespaces
from test_oci import STAYS, agent, boxed, outcome, start

pytestmark = needs_images
__all__ = ["agent"]

FILTERED = {"seccompProfile": {"type": "RuntimeDefault"}}
UNCONFINED = {"seccompProfile": {"type": "Unconfined"}}
# The profile allows only some personalities, and not the one that switches address randomisation off.
LOOK = ("awk '/^Seccomp:|NoNewPrivs/ {printf \"%s \", $2}' /proc/self/status;"
        "busybox linux64 true && busybox linux64 -R true 2>/dev/null && echo allowed || echo denied")


def seen_by(agent, caller, space, **containers_and_specs):
    for name, (one, spec) in containers_and_specs.items():
        caller.cli("apply", "-f", "-", input=json.dumps(pod(name, namespace=space, containers=[one], **spec)))
    return {name: outcome(agent, name, space)[1].strip() for name in containers_and_specs}


def test_the_profile_holds_where_a_container_or_its_pod_asks_for_it(agent):
    of_pod = {"securityContext": FILTERED}
    assert seen_by(agent, agent, "default",
                   usual=(boxed(LOOK), {}),
                   image=(boxed(LOOK), of_pod),
                   excepted=(boxed(LOOK, securityContext=UNCONFINED), of_pod),
                   privileged=(boxed(LOOK, securityContext={"privileged": True}), of_pod),
                   host=(container(LOOK, securityContext=FILTERED), {}),
                   user=(container(LOOK, securityContext={"runAsUser": ADA}), of_pod)) == {
        "usual": "0 0 allowed", "image": "0 2 denied", "excepted": "0 0 allowed", "privileged": "0 0 allowed",
        "host": "0 2 denied", "user": "0 2 denied"}


def test_a_command_that_joins_a_container_is_filtered_too(agent):
    start(agent, boxed(STAYS), container(STAYS, name="host"), securityContext=FILTERED)
    until(lambda: [each["ready"] for each in agent.pod("p")["status"].get("containerStatuses", [])]
          == [True] * 2, "both")
    for name in "main", "host":
        assert agent.cli("exec", "p", "-c", name, "--", "sh", "-c", LOOK).stdout == "0 2 denied\n"


def test_the_profile_is_a_tenants_default(agent):
    agent.apply(namespace("lab", ADA))
    look = LOOK + "; unshare -U true 2>/dev/null || echo barred"
    excepted = {"securityContext": UNCONFINED}
    assert seen_by(agent, User(agent, ADA), "lab", image=(boxed(look), {}), excepted=(boxed(look), excepted),
                   host=(container(LOOK), {}), login=(container(LOOK), excepted)) == {
        "image": "1 2 denied\nbarred", "excepted": "1 2 allowed\nbarred", "host": "1 2 denied",
        "login": "1 0 allowed"}


def test_a_node_without_the_profile_says_so(mesh):
    need_namespaces("--mount")
    hidden = 'mount -t tmpfs none /usr/share/containers && exec "$@"'
    agent = mesh.agent().under("unshare", "--mount", "sh", "-c", hidden, "-").start().wait_ready()
    agent.apply(namespace("lab", ADA), pod("asks", securityContext=FILTERED))
    assert seen_by(agent, User(agent, ADA), "lab", usual=(container(LOOK), {})) == {"usual": "1 0 allowed"}
    assert "seccomp profile is not applied" in str(agent.pod("usual", "lab")["status"]["warnings"])
    until(lambda: "install golang-github-containers-common" in str(agent.pod("asks")["status"]), "the cause")
