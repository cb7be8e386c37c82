"""Generated CRDs and objects, judged by us and by a real kube-apiserver."""

import json
import os
import random

import pytest

from tests.support.cluster import CRDS
from tests.support.samples import crd_body, version
from tests.validation.generator import FORMATS, Generator

pytestmark = pytest.mark.slow
SEEDS = range(int(os.environ.get("DIFFERENTIAL_SEEDS", "3")))


def disagreements(repo, cluster, crds, specs_for):
    """Also how many objects the server accepted and refused."""
    installed, found = [], []
    for crd in crds:
        repo.write(f"crds/{crd['metadata']['name']}.json", json.dumps(crd))
    repo.write("nothing.yaml", "")
    judged = repo.run("diff", "--old", "nothing.yaml", "--new", "crds", expect=None)
    refused = {it["crd"]: it["message"] for it in judged.findings("crd-invalid")}
    for crd in crds:
        name, answer = crd["metadata"]["name"], cluster.apply(CRDS, crd)
        installed += [crd] * answer.ok
        if answer.ok == (name in refused):
            found.append((crd["spec"]["versions"], refused.get(name), answer.json().get("message")))
    answers = {}
    for crd in installed:
        group, names = crd["spec"]["group"], crd["spec"]["names"]
        path = f"/apis/{group}/v1/namespaces/default/{names['plural']}"
        cluster.wait_until_served(path)
        schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
        for number, spec in enumerate(specs_for(schema)):
            head = {"apiVersion": f"{group}/v1", "kind": names["kind"], "metadata": {"name": "one"}}
            file = f"objects/{names['plural']}-{number}.json"
            repo.write(file, json.dumps(head | {"spec": spec}))
            answers[file] = (cluster.apply(path, head | {"spec": spec}, dry_run=True), schema, spec)
    outcome = repo.run("validate", "--crds", "crds", "objects", expect=None)
    found += outcome.findings("not-checked")
    errors = {it["file"]: it["message"] for it in outcome.findings(level="error")}
    for file, (answer, schema, spec) in answers.items():
        if answer.ok == (file in errors):
            found.append((schema, spec, errors.get(file), answer.json().get("message")))
    for crd in installed:
        cluster.request("DELETE", f"{CRDS}/{crd['metadata']['name']}")
    accepted = sum(answer.ok for answer, _, _ in answers.values())
    return "".join(f"\n{json.dumps(it)}" for it in found), accepted, len(answers) - accepted


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_schemas_and_objects(repo, cluster, seed):
    generator = Generator(random.Random(seed))
    schemas = (generator.struct(number % 3) for number in range(60))
    crds = [
        crd_body(f"k{n}x", version(spec=it), group=f"s{seed}.example")
        for n, it in enumerate(schemas)
    ]
    found, accepted, refused = disagreements(
        repo, cluster, crds, lambda schema: [generator.value(schema) for _ in range(25)]
    )
    assert not found, found
    assert min(accepted, refused) > 150


def test_every_format(repo, cluster):
    schemas = ({"type": "string", "format": name} for name in FORMATS)
    crds = [
        crd_body(f"k{n}x", version(spec=it), group="formats.example")
        for n, it in enumerate(schemas)
    ]
    found, accepted, refused = disagreements(repo, cluster, crds, lambda it: FORMATS[it["format"]])
    assert not found, found
    assert min(accepted, refused) > 30
