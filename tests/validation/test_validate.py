import shutil

import pytest

from tests.support import needs
from tests.support.samples import (
    DEPLOYMENT,
    crd,
    dump,
    helmrelease,
    manifest,
    version,
)

SPEC = {
    "type": "object",
    "required": ["size"],
    "properties": {
        "size": {"type": "integer", "maximum": 5},
        "host": {"type": "string", "pattern": "^[a-z.]+$"},
        "mode": {"type": "string"},
    },
    "x-kubernetes-validations": [{"rule": "self.size != 3", "message": "three is unlucky"}],
}


@pytest.fixture
def holder(repo):
    repo.write("crds/widget.yaml", crd("widget", version(spec=SPEC)))
    repo.declare("- widget.yaml", name="crds/kustomization.yaml")
    return repo


@pytest.mark.slow
def test_gateway_api_examples(repo):
    cases = needs.shared("cases/gateway-api-v1.4.0")
    bundle = needs.shared(
        "upstream/github.com/kubernetes-sigs/gateway-api/releases/download/v1.4.0"
    )
    valid = repo.run("validate", "--crds", bundle, cases / "valid")
    assert valid.findings() == []
    assert len(list((cases / "valid").rglob("*.yaml"))) == 61 <= valid.json["checked"]
    invalid = repo.run("validate", "--crds", bundle, cases / "invalid", expect=1)
    assert len({it["file"] for it in invalid.findings(level="error")}) == 30


def test_finding_gives_file_line_and_field(holder):
    holder.write("apps/a.yaml", f"{DEPLOYMENT}---\n{manifest({'size': 9, 'hots': 'a'})}")
    outcome = holder.run("validate", expect=1)
    assert outcome.one("value-invalid") == {
        "level": "error",
        "rule": "value-invalid",
        "impact": None,
        "crd": "widgets.acme.example",
        "file": "apps/a.yaml",
        "line": 13,
        "message": "Widget default/one: spec.size: 9 must be at most 5",
        "clusters": [],
    }
    assert outcome.one("field-unknown")["line"] == 14


@pytest.mark.parametrize(
    ("spec", "is_valid"),
    [
        ("{size: 0o5, mode: =}", True),
        ("{size: 2e0, mode: 2024-01-01}", True),
        ("{size: 1, mode: 12:30}", True),
        ("{size: 1, mode: on}", True),
        ("{<<: [{size: 9}, {mode: a}], size: 1}", True),
        ("{size: 010}", False),
        ('{size: "1"}', False),
        ("{size: 1, mode: 1e3}", False),
        ("{size: 1, mode: True}", False),
        ('{size: 1, host: "a\\n"}', False),
    ],
)
def test_scalars_are_read_as_flux_reads_them(holder, spec, is_valid):
    holder.write("a.yaml", manifest("SPEC").replace("SPEC", spec))
    assert holder.run("validate", expect=int(not is_valid)).json["checked"] == 1


def test_what_is_no_final_manifest_raises_no_error(holder):
    patch = manifest({"host": "a"}, name="base")
    sops = manifest({"size": "ENC[AES256_GCM,data:x,type:int]"}) + "sops: {version: 3.9.0}\n"
    files = {
        "patched/kustomization.yaml": dump(
            {"resources": ["base.yaml"], "patches": [{"path": "size.yaml"}, {"path": "host.yaml"}]}
        ),
        "patched/base.yaml": manifest({"host": "PLACEHOLDER"}, name="base"),
        "patched/size.yaml": manifest({"size": 1}, name="base"),
        "patched/host.yaml": patch,
        "secret.sops.yaml": sops,
        "variables.yaml": manifest({"size": "${SIZE:=1}", "host": "a.${DOMAIN}"}, name="${APP}"),
        "chart/Chart.yaml": "name: chart",
        "chart/templates/a.yaml": manifest({"size": "x"}),
        "jinja.yaml": "{% if a %}\n" + manifest({}) + "---\n" + manifest({}) + "{% endif %}\n",
        "broken.yaml": manifest({}) + "\t[",
        "release.yaml": helmrelease(),
        "delete.yaml": manifest({}) + "$patch: delete\n",
        "list.json": "[1, 2]",
    }
    for name, content in files.items():
        holder.write(name, content)
    outcome = holder.run("validate")
    assert outcome.json["checked"] == 4
    assert outcome.json["not_checked"] == {
        "patch": 1,
        "template": 2,
        "unreadable": 1,
        "placeholder": 2,
        "helmrelease": 1,
    }
    assert "1 HelmRelease whose rendered resources are unknown" in holder.text("validate")


def test_a_variable_does_not_excuse_other_faults(holder):
    holder.write("a.yaml", manifest({"size": 9, "host": "${HOST}", "colour": "${COLOUR}"}))
    assert holder.run("validate", expect=1).rules("error") == {"value-invalid", "field-unknown"}


def test_rule_is_evaluated(holder):
    holder.write("a.yaml", manifest({"size": 3}))
    assert "three is unlucky" in holder.run("validate", expect=1).one("cel-failed")["message"]


def test_two_clusters_need_manifests_to_settle_it(repo):
    for name, kind in (("old", "string"), ("new", "integer")):
        repo.write(f"{name}/crds/w.yaml", crd("widget", version(spec={"type": kind})))
        repo.declare("- w.yaml", name=f"{name}/crds/kustomization.yaml")
        repo.write(f"{name}/apps/a.yaml", manifest(1))
    repo.run("validate", expect=2).one("crd-ambiguous")
    repo.run("validate", "--crds", "new/crds")
    for name in ("old", "new"):
        repo.declare(
            "# vendor-crds: manifests=../apps", "- w.yaml", name=f"{name}/crds/kustomization.yaml"
        )
    assert repo.run("validate", expect=1).one("type-mismatch")["file"] == "old/apps/a.yaml"
    repo.edit("../apps", "../aps", "old/crds/kustomization.yaml")
    repo.run("validate", expect=2).one("option-invalid")


def test_no_crds_is_no_pass(repo):
    repo.write("a.yaml", manifest({}))
    repo.run("validate", expect=2).one("no-crds")


def test_misspelt_kind_is_pointed_out(holder):
    holder.write("a.yaml", manifest({}, kind="widget"))
    outcome = holder.run("validate")
    assert "Did you mean Widget" in outcome.one("not-checked")["message"]
    assert outcome.json["summary"] == "There is no object to check."


@pytest.mark.parametrize("space", ["\t", "\xa0"], ids=["tab", "no-break-space"])
def test_applied_manifest_that_does_not_parse_is_an_error(prod, space):
    prod.edit(
        "kind: Widget",
        f"kind:{space}Widget" if space == "\xa0" else "\tkind: Widget",
        "apps/one.yaml",
    )
    assert prod.run("validate", expect=1).one("build-failed")["file"] == "apps/one.yaml"
    shutil.rmtree(prod / "clusters")
    prod.run("validate", "apps/one.yaml", expect=1).one("unreadable")
    prod.declare("- one.yaml", name="apps/kustomization.yaml")
    assert prod.run("validate", expect=1).one("build-failed")["file"] == "apps/one.yaml"


def test_manifest_that_a_sparse_checkout_hides_is_judged(prod):
    prod.write("apps/one.yaml", manifest({"shape": 1}))
    prod.commit()
    prod.git("sparse-checkout", "set", "clusters", "infra")
    assert not (prod / "apps").exists()
    assert prod.run("validate", expect=1).one("field-unknown")["file"] == "apps/one.yaml"


def test_submodule_is_pointed_out(prod):
    commit = prod.git("rev-parse", "HEAD")
    (prod / "apps/team").mkdir()
    prod.git("update-index", "--add", "--cacheinfo", f"160000,{commit},apps/team")
    assert "submodule" in prod.run("validate").one("not-built")["message"]
    shutil.rmtree(prod / "clusters")
    assert prod.run("validate").one("not-checked")["file"] == "apps/team"
