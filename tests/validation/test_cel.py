"""Running CEL rules, without a server."""

import json

import pytest

from tests.support.samples import crd_body, version

NUMBERS = {"type": "array", "maxItems": 2000, "items": {"type": "integer"}}
PROPERTIES = {
    "text": {"type": "string", "maxLength": 100},
    "numbers": NUMBERS,
    "tags": NUMBERS | {"x-kubernetes-list-type": "set"},
}
HOLDING = [
    "url('https://a.example:80/p q?k=1&k=2').getQuery() == {'k': ['1', '2']}",
    "url('https://[::1]:80/p q').getEscapedPath() == '/p%20q' && !isURL('a.example')",
    "cidr('192.0.2.9/24').containsIP('192.0.2.200') && !isIP('::ffff:192.0.2.1')",
    "quantity('1Gi').sub(quantity('1Mi')).asInteger() == 1072693248",
    "quantity('1000m') == quantity('1') && !quantity('1000m').isInteger()",
    "semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10')) && semver('v1', true).minor() == 0",
    "format.dns1123Label().validate('A').hasValue() && !format.named('colour').hasValue()",
    "self.tags == [2, 1] && [2, 1] != self.tags && size(self.tags + [2, 3]) == 3",
    "self.numbers.transformMap(k, n, n > 1, n * 2) == {0: 6, 2: 6}",
    "self.numbers.slice(1, 3) == [1, 3] && self.numbers.distinct() == [3, 1]",
    "self.numbers.sort() == [1, 3, 3] && self.numbers.sortBy(n, -n) == [3, 3, 1]",
    "lists.range(3).reverse() == [2, 1, 0] && [[[1]], [[2]]].flatten() == [[1], [2]]",
    "-7 / 2 == -3 && -7 % 2 == -1 && string(1000000.0) == '1e+06'",
    "int(self.text) > 0 || true",
]
ERRING = [
    "int(self.text) > 0",
    "quantity(self.text).isInteger()",
    "ip(self.text).family() == 4",
    "duration(self.text) > duration('1s')",
    "quantity('2') == quantity('1').add(self.numbers[1])",
    "self.numbers[3] > 0",
    "self.numbers.transformMapEntry(k, n, {n: k}).size() > 0",
    "self.numbers.filter(n, n > 9).min() > 0",
]


def write(repo, rules, spec):
    validations = [{"rule": rule} for rule in rules]
    schema = {"type": "object", "properties": PROPERTIES, "x-kubernetes-validations": validations}
    crd = crd_body("probe", version(spec=schema), group="a.example")
    head = {"apiVersion": "a.example/v1", "kind": crd["spec"]["names"]["kind"]}
    repo.write("crds/probe.json", json.dumps(crd))
    repo.write("probe.json", json.dumps(head | {"metadata": {"name": "one"}, "spec": spec}))
    return crd


def validate(repo, rules, spec, expect):
    write(repo, rules, spec)
    return repo.run("validate", "--crds", "crds", "probe.json", expect=expect)


def test_rules_that_hold_pass_and_their_opposites_fail(repo):
    spec = {"text": " 1", "numbers": [3, 1, 3], "tags": [1, 2]}
    assert validate(repo, HOLDING, spec, 0).findings() == []
    opposites = validate(repo, [f"!({rule})" for rule in HOLDING], spec, 1)
    assert len(opposites.findings("cel-failed")) == len(HOLDING)


def test_a_rule_that_errs_fails_either_way(repo):
    rules = [*ERRING, *(f"!({rule})" for rule in ERRING)]
    outcome = validate(repo, rules, {"text": " 1", "numbers": [3, 1, 3]}, 1)
    assert len(outcome.findings("cel-failed")) == len(rules)


@pytest.mark.parametrize(
    ("rule", "finding", "limit"),
    [
        ("self.text" + ".replace('a', self.text)" * 9 + " != ''", "not-checked", "64,000,000"),
        ("self.numbers.all(a, self.numbers.all(b, a + b >= 0))", "cel-failed", "1,000,000"),
        ("size(lists.range(9000000000)) > 0", "cel-failed", "1,000,000"),
        ("[1]" + ".map(a, [a, a, a, a])" * 20 + ".all(a, a == a)", "not-checked", "3,000,000"),
    ],
    ids=["replace", "comprehensions", "range", "nesting"],
)
def test_evaluation_ends_at_a_named_limit(repo, rule, finding, limit):
    outcome = validate(repo, [rule], {"text": "a" * 100, "numbers": [1] * 2000}, None)
    assert f"limit of {limit}" in outcome.one(finding)["message"]


@pytest.mark.parametrize(
    ("rule", "impact"),
    [
        (
            {"rule": "oldSelf.hasValue() || self.spec.text == 'b'", "optionalOldSelf": True},
            "latent",
        ),
        (
            {"rule": "!oldSelf.hasValue() || self.spec.text == 'b'", "optionalOldSelf": True},
            "breaks",
        ),
        ({"rule": "self.spec.text == 'b'"}, "breaks"),
    ],
)
def test_a_new_root_rule_spares_stored_objects_only_through_old_self(repo, rule, impact):
    crd = write(repo, ["true"], {"text": "a"})
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] = [rule]
    repo.write("new/probe.json", json.dumps(crd))
    outcome = repo.run(
        "diff", "--old", "crds", "--new", "new", "--manifests", "probe.json", expect=None
    )
    assert outcome.one("cel-failed")["impact"] == impact
