import json

import pytest

from tests.support import needs
from tests.support.samples import dump, source

SECRETS = "https://github.com/external-secrets/external-secrets/raw/{}/deploy/crds/bundle.yaml"
PAIRS = [
    ("external-secrets/external-secrets/raw", "v0.17.0", "v1.1.0"),
    ("cloudnative-pg/cloudnative-pg/raw", "v1.26.1", "v1.27.1"),
    ("kubernetes-csi/external-snapshotter/raw", "v8.3.0", "v8.4.0"),
    ("kubernetes-sigs/gateway-api/releases/download", "v1.3.0", "v1.4.0"),
    ("rancher/system-upgrade-controller/releases/download", "v0.15.2", "v0.18.0"),
]


def test_every_recorded_upgrade_gets_its_impact(repo):
    """All in one run: each case has a group of its own."""
    cases = json.loads(needs.shared("cases/upgrades.json").read_text())["cases"]
    cases = {it["old"]["spec"]["group"]: it for it in cases if it["impact"]}
    for group, case in cases.items():
        for part in ("old", "new", "manifest"):
            repo.write(f"{part}/{group}.json", json.dumps(case[part]))
    changed = repo.run("diff", "--old", "old", "--new", "new", "--manifests", "manifest", expect=1)
    invalid = repo.run("validate", "--crds", "old", "manifest", expect=1)
    actual = {case["name"]: set() for case in cases.values()}
    for outcome in (changed, invalid):
        for finding in outcome.findings(level="error"):
            name = cases[finding["crd"].partition(".")[2]]["name"]
            actual[name].add(finding["impact"] or "invalid-before")
    assert actual == {case["name"]: {case["impact"]} - {"safe"} for case in cases.values()}
    assert len(actual) > 45


@pytest.mark.slow
def test_external_secrets_stops_serving_v1beta1(repo, upstream):
    upstream.folder = needs.shared("upstream")
    repo.declare(source(SECRETS.format("v0.16.2")), name="crds/kustomization.yaml")
    for name, api in (("mail", "v1beta1"), ("wiki", "v1beta1"), ("shop", "v1")):
        head = {"apiVersion": f"external-secrets.io/{api}", "kind": "ExternalSecret"}
        repo.write(f"apps/{name}.yaml", dump(head | {"metadata": {"name": name}, "spec": {}}))
    repo.run("sync")
    repo.commit()
    repo.edit("v0.16.2", "v0.17.0", "crds/kustomization.yaml")
    assert "v1beta1 no longer served" in repo.text("sync")

    errors = repo.run("diff", expect=1).findings(level="error")
    assert [(it["file"], it["line"], it["rule"], it["impact"]) for it in errors] == [
        (f"apps/{name}.yaml", 1, "version-unserved", "breaks") for name in ("mail", "wiki")
    ]
    for name in ("mail", "wiki"):
        repo.edit("v1beta1", "v1", f"apps/{name}.yaml")
    assert repo.run("diff").json["checked"] == 3


@pytest.mark.slow
@pytest.mark.parametrize(("project", "old", "new"), PAIRS)
def test_other_real_bumps_give_short_reports(repo, project, old, new):
    folder = needs.shared(f"upstream/github.com/{project}")
    args = ("diff", "--old", folder / old, "--new", folder / new)
    assert len(repo.text(*args).splitlines()) < 45
    report = repo.text(*args, "--format", "markdown")
    assert len(report.partition("<details>")[0].splitlines()) < 25
    assert len(report.splitlines()) < 80


@pytest.mark.slow
def test_no_real_crd_is_taken_for_invalid(repo):
    repo.write("nothing.yaml", "")
    files = [
        *needs.shared("upstream").rglob("*.yaml"),
        *needs.shared("charts").rglob("crds/*.yaml"),
    ]
    crds = [it for it in files if b"openAPIV3Schema" in it.read_bytes()]
    for number, file in enumerate(crds):
        repo.write(f"new/{number}/crd.yaml", file.read_bytes())
        repo.declare("- crd.yaml", name=f"new/{number}/kustomization.yaml")
    assert (
        len(repo.run("diff", "--old", "nothing.yaml", "--new", "new").findings("crd-added")) > 150
    )
