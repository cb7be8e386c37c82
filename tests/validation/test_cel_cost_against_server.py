"""CEL rules, compiled and priced by us and by a real kube-apiserver."""

import json
import os
import random
import re

import pytest

from tests.support.cluster import CRDS
from tests.support.samples import crd_body, version
from tests.validation.cel_cases import CASES, list_of, ruled
from tests.validation.cel_cost_generator import CelGenerator
from vendor_crds.validation.cel.compilation import RULE_BUDGET, compiled_rules

pytestmark = pytest.mark.slow
SEEDS = range(int(os.environ.get("DIFFERENTIAL_SEEDS", "3")))


def verdict(refusal, factor):
    """How many times the budget it costs, or else whether it is refused."""
    found = re.search(factor, refusal)
    return found[1] if found else "refused" if refusal else "accepted"


def compare(repo, cluster, schemas):
    """The disagreements, and the server's verdicts."""
    crds = [crd_body(f"k{n}x", version(spec=schema)) for n, schema in enumerate(schemas)]
    repo.write("crds.yaml", "\n---\n".join(map(json.dumps, crds)))
    repo.write("nothing.yaml", "")
    judged = repo.run("diff", "--old", "nothing.yaml", "--new", "crds.yaml", expect=None)
    refusals = {found["crd"]: found["message"] for found in judged.findings("crd-invalid")}
    disagreements, verdicts = [], []
    for crd, schema in zip(crds, schemas, strict=True):
        answer = cluster.apply(CRDS, crd, dry_run=True)
        theirs = "" if answer.ok else answer.json()["message"]
        ours = refusals.get(crd["metadata"]["name"], "")
        verdicts.append(verdict(theirs, r"by factor of ([^x]+)x"))
        if verdict(ours, r"cost is (.+?) times") != verdicts[-1]:
            rules = schema.get("items", schema).get("x-kubernetes-validations")
            disagreements.append(f"{rules}\n  ours: {ours}\n  server: {theirs}")
    return "\n".join(disagreements), verdicts


def just_over_budget(schema):
    """There the server prints six decimals, which show a difference of one in the rule's cost."""
    (compiled,) = compiled_rules(schema)
    return list_of(schema, maxItems=RULE_BUDGET // max(compiled.rule.cost, 1) + 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_rules(repo, cluster, seed):
    generator = CelGenerator(random.Random(seed))
    schemas = []
    for number in range(300):
        schema = ruled(generator.schema(), generator.expression("bool", 2 + number % 3))
        if number % 10 == 0:
            message = {"rule": "true", "messageExpression": generator.expression("string", 3)}
            schemas.append(ruled(schema, message))
        else:
            schemas.append(list_of(schema) if number % 10 == 1 else just_over_budget(schema))
    disagreements, verdicts = compare(repo, cluster, schemas)
    assert not disagreements, disagreements
    assert sum(found.startswith("1.") for found in verdicts) > 100
    assert min(map(verdicts.count, ("accepted", "refused", "more than 100"))) > 5


def test_written_rules(repo, cluster):
    disagreements, verdicts = compare(repo, cluster, [schema for schema, _ in CASES])
    assert not disagreements, disagreements
    assert [found == "accepted" for found in verdicts] == [words is None for _, words in CASES]
