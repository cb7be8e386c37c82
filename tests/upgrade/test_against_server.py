"""Upgrades played on a real kube-apiserver, whose answers decide the impact that we must give."""

import json
import time

import pytest

from tests.support.cluster import CRDS
from tests.support.samples import crd_body, version

pytestmark = pytest.mark.slow

TEXT = {"type": "string"}


def fields(**properties):
    return {"type": "object", "properties": properties}


def ruled(schema, rule, **more):
    return schema | {"x-kubernetes-validations": [{"rule": rule, **more}]}


PLAIN = fields(a=TEXT, b=TEXT)
ITEMS = {"type": "array", "maxItems": 5, "items": PLAIN}
KEYED = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["a", "b"]}
OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
# The old spec, the new one, the manifest's, and what else the new version or its root gets.
CASES = {
    "rule": (PLAIN, ruled(PLAIN, "has(self.b)"), {"a": "x"}, {}),
    "rule-errs": (PLAIN, ruled(PLAIN, "self.b == 'x'"), {"a": "x"}, {}),
    "conversion": (TEXT, ruled(TEXT, "duration(self) > duration('1s')"), "1d", {}),
    "root-rule": (PLAIN, PLAIN, {"a": "x"}, {"root": ruled({}, "has(self.spec.b)")}),
    "root-required": (PLAIN, PLAIN, {"a": "x"}, {"root": {"required": ["status"]}}),
    "embedded": (OPEN, OPEN | {"x-kubernetes-embedded-resource": True}, {"a": "x"}, {}),
    "key-missing": (
        ITEMS,
        ITEMS | KEYED | {"items": PLAIN | {"required": ["a", "b"]}},
        [{"a": "x"}],
        {},
    ),
    "not-nullable": (fields(a=TEXT | {"nullable": True}), PLAIN, {"a": None}, {}),
    "default-retyped": (
        fields(a=TEXT | {"default": "1"}),
        fields(a={"type": "integer", "default": 1}),
        {},
        {},
    ),
    "format": (TEXT, TEXT | {"format": "ipv4"}, "x", {}),
    "macro-field": (ITEMS, ruled(ITEMS, "self.all(x, !has(x.nope))"), [], {}),
    "old-field": (PLAIN, ruled(PLAIN, "!has(oldSelf.nope)"), {}, {}),
    "lookahead": (TEXT, ruled(TEXT, "self.matches('^(?!x)')"), "y", {}),
    "message": (TEXT, ruled(TEXT, "true", messageExpression="1"), "y", {}),
    "field-path": (PLAIN, ruled(PLAIN, "true", fieldPath=".nope"), {}, {}),
    "lines": (TEXT, ruled(TEXT, "true &&\ntrue"), "y", {}),
    "two-types": (TEXT, {"type": ["string", "null"]}, "y", {}),
    "const": (TEXT, TEXT | {"const": "y"}, "y", {}),
    "column": (
        TEXT,
        TEXT,
        "y",
        {"additionalPrinterColumns": [{"name": "A", "type": "int", "jsonPath": ".a"}]},
    ),
    "warning": (TEXT, TEXT, "y", {"deprecationWarning": "Soon."}),
    "selectable": (PLAIN, PLAIN, {}, {"selectableFields": [{"jsonPath": ".spec.nope"}]}),
    "selectable-ok": (PLAIN, PLAIN, {}, {"selectableFields": [{"jsonPath": ".spec.a"}]}),
}


def test_impacts_are_the_servers(repo, cluster):
    played = {}
    for name, (old_spec, new_spec, spec, more) in CASES.items():
        group, more = f"{name}.example", dict(more)
        root = more.pop("root", {})
        old, new = (
            crd_body("w", it, group=group)
            for it in (version(spec=old_spec), version(spec=new_spec, **more))
        )
        new["spec"]["versions"][0]["schema"]["openAPIV3Schema"] |= root
        body = {"apiVersion": f"{group}/v1", "kind": "W", "metadata": {"name": "one"}, "spec": spec}
        for part, value in (("old", old), ("new", new), ("manifests", body)):
            repo.write(f"{part}/{name}.json", json.dumps(value))
        path = f"/apis/{group}/v1/namespaces/default/ws"
        assert cluster.apply(CRDS, old).ok
        cluster.wait_until_served(path)
        assert cluster.apply(path, body).ok
        played[name] = (path, body, cluster.apply(CRDS, new).ok)
    time.sleep(2)  # Nothing tells when the server has switched to a new schema.

    expected = {}
    for name, (path, body, is_accepted) in played.items():
        verdicts = {
            "rejected": is_accepted,
            "breaks": cluster.apply(path, body, dry_run=True).ok,
            "latent": cluster.apply(path, body | {"metadata": {"name": "two"}}, dry_run=True).ok,
        }
        expected[name] = next(
            ({impact} for impact, passes in verdicts.items() if not passes), set()
        )
    actual = {name: set() for name in CASES}
    outcome = repo.run("diff", "--old", "old", "--new", "new", "--manifests", "manifests", expect=1)
    for finding in outcome.findings(level="error"):
        actual[finding["crd"].split(".")[1]].add(finding["impact"])
    assert actual == expected
