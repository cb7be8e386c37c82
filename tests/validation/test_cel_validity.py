"""Rules that get a CRD refused. The same cases are put to a real server in a slow test."""

from tests.support.samples import crd, version
from tests.validation.cel_cases import CASES, TEXT, UNIQUE, list_of, ruled


def refusals(repo, old, new):
    repo.write("old.yaml", old)
    repo.write("new.yaml", new)
    outcome = repo.run("diff", "--old", "old.yaml", "--new", "new.yaml", expect=1)
    return outcome.findings("crd-invalid")


def test_each_refusal_names_its_cause(repo):
    crds = (crd(f"k{n}x", version(spec=schema)) for n, (schema, _) in enumerate(CASES))
    found = refusals(repo, "", "---\n".join(crds))
    messages = {finding["crd"].split(".")[0]: finding["message"] for finding in found}
    for number, (schema, words) in enumerate(CASES):
        message = messages.get(f"k{number}xs")
        assert words in (message or "") if words else message is None, (schema, message)


def test_dropping_a_bound_is_enough_to_be_rejected(repo):
    old = crd("widget", version(spec=ruled(list_of(TEXT, maxItems=100), UNIQUE)))
    (finding,) = refusals(repo, old, crd("widget", version(spec=ruled(list_of(TEXT), UNIQUE))))
    assert finding["impact"] == "rejected"
    assert "maxItems" in finding["message"]


def test_deep_nesting_is_refused_without_a_crash(repo):
    rules = ("(" * 3000 + "true" + ")" * 3000, "1" + " + 1" * 3000 + " > 0")
    found = refusals(repo, "", crd("widget", version(spec=ruled(TEXT, *rules))))
    assert ["nested too deeply" in finding["message"] for finding in found] == [True, True]


def test_a_long_chain_of_conditions_is_not_too_deep(repo):
    chain = " || ".join(f"self == 'v{number}'" for number in range(1500))
    found = refusals(repo, "", crd("widget", version(spec=ruled(TEXT, chain, "nope"))))
    assert ["'nope'" in finding["message"] for finding in found] == [True]
