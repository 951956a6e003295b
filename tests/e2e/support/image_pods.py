"""Pods that run in images, and what became of them."""

from harness import pod, until


def image_pod(name, image, command=None, policy=None, secret=False, **more):
    wanted = pod(name, terminationGracePeriodSeconds=1, **more)
    wanted["spec"]["containers"] = [{"name": "main", "image": image, "command": command,
                                     "imagePullPolicy": policy}]
    if secret:
        wanted["spec"]["imagePullSecrets"] = [{"name": "login"}]
    return wanted


def output(agent, wanted):
    name, space = wanted["metadata"]["name"], wanted["metadata"]["namespace"]
    agent.apply(wanted)
    agent.wait_task(name, "Succeeded", space)
    return agent.cli("logs", name, "-n", space).stdout


def status_with(agent, name, reason, space="default"):
    def reached():
        status = agent.pod(name, space)["status"]
        return status if status.get("reason") == reason else None

    return until(reached, f"pod {name} to show {reason}")


def refusal(agent, wanted):
    name, space = wanted["metadata"]["name"], wanted["metadata"]["namespace"]
    agent.apply(wanted)
    message = status_with(agent, name, "ImagePullBackOff", space)["message"]
    agent.cli("delete", "pod", name, "-n", space)
    return message


def listed(agent):
    return {each["name"]: each for each in agent.get("/images")["items"]}


def stored(agent):
    return sorted(path.name for path in agent.data.glob("images/*"))
