"""Writes data/clients.json: what kube-apiserver says of client_cases.py. Run `./dev record-kubernetes`."""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

from client_cases import APPLIES, OBJECTS, collection_of, play
from harness import DATA
from record_kubernetes import Kubernetes

ABOUT = ("Recorded from kube-apiserver {} by ./dev record-kubernetes. schemas has the types and the required "
         "fields of its OpenAPI documents, for what picket serves, with no descriptions. stored has each "
         "object as it was read back, in JSON and in protobuf. applies has the outcome of each step.")
GROUPS = ("api/v1", "apis/apps/v1", "apis/batch/v1", "apis/policy/v1", "apis/scheduling.k8s.io/v1",
          "apis/discovery.k8s.io/v1", "apis/authorization.k8s.io/v1", "apis/authentication.k8s.io/v1",
          "api", "apis", "version")
OTHER_KINDS = ("Node", "Event", "Endpoints", "EndpointSlice", "ControllerRevision", "Scale", "Status", "Info",
               "APIVersions", "APIGroup", "APIResource", "SelfSubjectAccessReview", "SelfSubjectRulesReview",
               "SelfSubjectReview")


def shape_of(schema, named):
    """A name, a JSON type, [item], {"*": value}, or a struct's fields with a ! after those required."""
    reference = (schema.get("allOf") or [schema])[0].get("$ref")
    if reference:
        return named(reference.rpartition("/")[2])
    if "properties" in schema:
        return {key + "!" * (key in schema.get("required", [])): shape_of(each, named)
                for key, each in schema["properties"].items()}
    if "items" in schema:
        return [shape_of(schema["items"], named)]
    if "additionalProperties" in schema:
        return {"*": shape_of(schema["additionalProperties"], named)}
    return schema.get("type") or "|".join(each["type"] for each in schema["oneOf"])


def record_schemas(api):
    published, shapes = {}, {}
    for group in GROUPS:
        published.update(api.must("GET", f"/openapi/v3/{group}")["components"]["schemas"])

    def named(name):
        short = ".".join(name.split(".")[-3:])
        if short not in shapes:
            shapes[short] = shape_of(published[name], named)
        return short

    kinds = [each["kind"] for each in OBJECTS] + list(OTHER_KINDS)
    for name in published:
        if name.rpartition(".")[2].removesuffix("List") in kinds:
            named(name)
    return shapes


def record_stored(api, wanted):
    path = collection_of(wanted)
    api.must("POST", path, wanted)
    path += f"/{wanted['metadata']['name']}"
    stored = {"json": api.must("GET", path),
              "protobuf": api.must("GET", path, accept="application/vnd.kubernetes.protobuf").hex()}
    stored["json"]["metadata"].pop("managedFields", None)
    api.must("DELETE", path)
    return stored


def record(api):
    def request(method, path, body, media):
        return api.request(method, path, body, media=media)

    api.start_api("StorageObjectInUseProtection")
    # What the server adds to a Job or a Namespace, no client may send as a new one.
    sendable = [each for each in OBJECTS if each["kind"] not in ("Job", "Namespace")]
    return {"about": ABOUT.format(api.must("GET", "/version")["gitVersion"]), "schemas": record_schemas(api),
            "stored": {each["kind"]: record_stored(api, each) for each in sendable},
            "applies": {name: play(steps, request) for name, steps in APPLIES.items()}}


def text_of(recorded):
    """One line for each entry of each part."""
    def lines(part):
        entries = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in part.items())
        return f"{{\n{entries}}}"

    parts = [f'"{key}": {lines(part) if key != "about" else json.dumps(part)}' for key,
             part in recorded.items()]
    return "{" + ",\n".join(parts) + "}\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as endings:
        (DATA / "clients.json").write_text(text_of(record(Kubernetes(Path(sys.argv[1]), Path(folder),
                                                                     endings))))
