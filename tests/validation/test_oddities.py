"""The CRD itself, and the parts of an object outside its schema, against a real kube-apiserver."""

import json

import pytest

from tests.support.cluster import CRDS
from tests.support.samples import GROUP, crd_body
from tests.validation import oddities
from tests.validation.oddities import EMBEDDED, OBJECT, TEXT
from vendor_crds.kube.values import merged

pytestmark = pytest.mark.slow
SOUND = OBJECT | {"properties": {"a": TEXT}}


def entry(schema=SOUND, **more):
    return {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema},
    } | more


def odd_crds():
    for keywords in oddities.KEYWORDS:
        odd = SOUND | keywords
        yield {"spec": {"versions": [entry(odd)]}}
        yield {"spec": {"versions": [entry(odd, subresources={"status": {}})]}}
        for field in (odd, {"type": "array", "items": odd}, OBJECT | {"additionalProperties": odd}):
            yield {"spec": {"versions": [entry(OBJECT | {"properties": {"spec": field}})]}}
    yield from ({"spec": spec} for spec in oddities.SPECS)
    yield from ({"spec": {"versions": [entry(**more)]}} for more in oddities.VERSIONS)
    yield from ({"metadata": about} for about in oddities.METADATA)
    yield {"unknown": 1}


def test_odd_crds(repo, cluster):
    crds = [(edit, merged(crd_body(f"k{n}x", entry()), edit)) for n, edit in enumerate(odd_crds())]
    repo.write("nothing.yaml", "")
    for _, crd in crds:
        repo.write(f"crds/{crd['metadata']['name']}.json", json.dumps(crd))
    judged = repo.run("diff", "--old", "nothing.yaml", "--new", "crds", expect=1)
    refused = {found["crd"]: found["message"] for found in judged.findings("crd-invalid")}
    answers = [
        (edit, crd["metadata"]["name"], cluster.apply(CRDS, crd, dry_run=True))
        for edit, crd in crds
    ]
    wrong = [
        json.dumps([edit, refused.get(name), answer.json().get("message")])
        for edit, name, answer in answers
        if answer.ok == (name in refused)
    ]
    assert not wrong, "\n".join(wrong)
    assert 100 < len(refused) < len(crds) - 100


def odd_objects():
    thing = {"apiVersion": "v1", "kind": "Thing"}
    for about in oddities.METADATA:
        yield {"metadata": about}
        yield {"spec": {"thing": thing | {"metadata": about}}}
    yield from ({"spec": {"thing": thing | {"kind": kind}}} for kind in oddities.KINDS)
    yield from ({"spec": {"scale": {"replicas": number}}} for number in oddities.REPLICAS)
    yield from (
        {"spec": {"scale": value}} for value in (1, None, {"selector": 1}, {"selector": "a"})
    )
    yield {"status": {"replicas": -1}}


def test_odd_objects(repo, cluster):
    anything = {"x-kubernetes-preserve-unknown-fields": True, "nullable": True}
    spec = OBJECT | {"properties": {"thing": OBJECT | EMBEDDED, "scale": anything}}
    scale = {
        "specReplicasPath": ".spec.scale.replicas",
        "statusReplicasPath": ".status.replicas",
        "labelSelectorPath": ".spec.scale.selector",
    }
    schema = OBJECT | {"properties": {"spec": spec, "status": anything}}
    crd = crd_body("oddity", entry(schema, subresources={"scale": scale, "status": {}}))
    repo.write("crd.json", json.dumps(crd))
    assert cluster.apply(CRDS, crd).ok
    path = f"/apis/{GROUP}/v1/namespaces/default/odditys"
    cluster.wait_until_served(path)
    head = {"apiVersion": f"{GROUP}/v1", "kind": "Oddity", "metadata": {"name": "one"}}
    objects = {f"objects/{n}.json": merged(head, edit) for n, edit in enumerate(odd_objects())}
    for file, body in objects.items():
        repo.write(file, json.dumps(body))
    outcome = repo.run("validate", "--crds", "crd.json", "objects", expect=1)
    errors = {found["file"]: found["message"] for found in outcome.findings(level="error")}
    answers = {file: cluster.apply(path, body, dry_run=True) for file, body in objects.items()}
    wrong = [
        json.dumps([objects[file], errors.get(file), answer.json().get("message")])
        for file, answer in answers.items()
        if answer.ok == (file in errors)
    ]
    assert not wrong, "\n".join(wrong)
