"""Cases with a real kube-apiserver's recorded answers. Nothing in them may stay unchecked."""

import json
from pathlib import Path

CASES = json.loads(Path(__file__).with_name("server.json").read_text())["cases"]


def written(repo, key, *parts):
    """All in one run: each case has a group of its own."""
    cases = {case[parts[0]]["spec"]["group"]: case for case in CASES if key in case}
    for group, case in cases.items():
        for part in (*parts, "manifest"):
            repo.write(f"{part}/{group}.json", json.dumps(case[part]))
    return cases


def errors_by_name(outcome, cases):
    assert outcome.findings("not-checked") == [] and "cel" not in outcome.json["not_checked"]
    found = {case["name"]: set() for case in cases.values()}
    for error in outcome.findings(level="error"):
        found[cases[error["crd"].partition(".")[2]]["name"]].add(error["impact"] or "refuse")
    return found


def test_objects(repo):
    cases = written(repo, "server", "crd")
    found = errors_by_name(repo.run("validate", "--crds", "crd", "manifest", expect=1), cases)
    assert found == {case["name"]: {case["server"]} - {"accept"} for case in cases.values()}


def test_upgrades(repo):
    cases = written(repo, "impact", "old", "new")
    outcome = repo.run("diff", "--old", "old", "--new", "new", "--manifests", "manifest", expect=1)
    expected = {case["name"]: {case["impact"]} - {"safe"} for case in cases.values()}
    assert errors_by_name(outcome, cases) == expected
