"""When `diff` may say safe, and when it has to say that it could not tell."""

import pytest

from tests.support.flux import (
    NUMBER,
    TEXT,
    add_cluster,
    kustomization,
    plain_object,
    verdict,
    widget_crd,
)
from tests.support.samples import crd, dump, manifest, release, version

pytestmark = pytest.mark.sampled

SAFE = ("safe", set())
GAP = ("unknown", {("not-built", None)})
FROM_A_SECRET = {"substituteFrom": [{"kind": "Secret", "name": "not-in-git"}]}


def resource_set(kind, api_version):
    template = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "<< inputs.name >>"}}
    spec = {"resources": [template], "inputsFrom": [{"name": "previews"}]}
    return plain_object("ResourceSet", "set", "apps", "fluxcd.controlplane.io/v1", spec=spec)


def test_one_fault_in_two_clusters_is_one_finding(prod):
    add_cluster(prod, "staging")
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER))
    assert prod.run("diff", expect=1).one("field-unknown")["clusters"] == ["prod", "staging"]
    assert "(in prod, staging)" in prod.text("diff", expect=1)
    assert prod.run("diff", "--cluster", "prod", expect=1).one("field-unknown")["clusters"] == [
        "prod"
    ]
    assert "prod, staging" in prod.run("diff", "--cluster", "dev", expect=2).one("usage")["message"]


def test_gap_matters_only_if_the_change_can_touch_it(prod):
    prod.write("apps/set.yaml", resource_set("Widget", "acme.example/v1"))
    assert verdict(prod) == GAP
    prod.commit()
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER, colour=TEXT, shape=TEXT))
    assert verdict(prod) == SAFE
    assert prod.run("diff").one("not-built")["level"] == "notice"
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER | {"maximum": 9}, colour=TEXT))
    assert verdict(prod) == GAP
    assert prod.run("diff", "--strict", expect=1).json["summary"].startswith("Unknown. Could not")
    prod.write("vendor-crds.toml", 'accept = ["not-built:apps/set"]')
    assert verdict(prod, "--strict") == SAFE


def test_gap_of_other_kinds_cannot_be_hit(prod):
    prod.write("apps/set.yaml", resource_set("ConfigMap", "v1"))
    prod.commit()
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER | {"maximum": 9}, colour=TEXT))
    assert verdict(prod) == SAFE


def test_download_that_is_out_of_reach_is_no_removal(prod, upstream):
    upstream[release()] = widget_crd()
    prod.declare(f"- {release()}", name="infra/kustomization.yaml")
    prod.commit()
    prod.edit("v1.0.0", "v2.0.0", "infra/kustomization.yaml")
    assert verdict(prod) == GAP
    upstream[release("v2.0.0")] = widget_crd(size=NUMBER)
    assert "acme/widgets  v1.0.0 -> v2.0.0  1 changed     1" in prod.text("diff", expect=1)


def test_build_that_failed_before_is_not_blamed_and_its_repair_is_unknown(prod):
    prod.declare("- one.yaml", "- missing.yaml", name="apps/kustomization.yaml")
    prod.commit()
    prod.run("validate", expect=1).one("build-failed")
    prod.write("apps/one.yaml", manifest({"size": 2}))
    assert verdict(prod) == GAP
    prod.declare("- one.yaml", name="apps/kustomization.yaml")
    assert verdict(prod) == GAP
    assert verdict(prod, "--accept", "not-built:flux-system/apps") == SAFE


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"colour": TEXT | {"maxLength": 200}}, "unknown"),
        ({"size": NUMBER | {"maximum": 9}}, "safe"),
    ],
)
def test_unknown_value_matters_only_where_the_schema_tightens(prod, fields, expected):
    prod.write("clusters/prod/apps.yaml", kustomization("apps", postBuild=FROM_A_SECRET))
    prod.write("apps/one.yaml", manifest({"size": 1, "colour": "${COLOUR}"}))
    prod.commit()
    prod.write("infra/widget.yaml", widget_crd(**{"size": NUMBER, "colour": TEXT} | fields))
    assert verdict(prod)[0] == expected
    prod.write("vendor-crds.toml", '[clusters.prod]\nsubstitute = { COLOUR = "red" }')
    assert verdict(prod) == SAFE


def test_unapplied_files_get_one_notice_unless_they_are_named(prod):
    prod.write("apps/one.yaml", manifest({"size": 1}))
    for name in "ab":
        prod.write(f"archive/{name}.yaml", manifest({"colour": "red"}, name=name))
    prod.commit()
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER))
    outcome = prod.run("diff", "--strict")
    assert "archive/a.yaml, archive/b.yaml" in outcome.one("unapplied")["message"]
    assert outcome.json["not_checked"]["unapplied"] == 2
    prod.run("validate")
    prod.run("validate", "archive/a.yaml", expect=1).one("field-unknown")
    prod.run("diff", "--manifests", "archive/a.yaml", expect=1).one("field-unknown")
    prod.write("vendor-crds.toml", 'exclude = ["archive/**"]')
    assert "unapplied" not in prod.run("diff").rules()


@pytest.mark.parametrize(
    "change",
    [
        lambda repo: (repo / "infra/widget.yaml").unlink(),
        lambda repo: repo.write("infra/kustomization.yaml", "resources: [namespace.yaml]"),
        lambda repo: repo.write(".sourceignore", "infra/widget.yaml"),
    ],
    ids=["deleted", "no-longer-listed", "ignored"],
)
def test_new_exclusion_cannot_hide_a_removal(prod, change):
    prod.write("vendor-crds.toml", 'exclude = ["infra/widget.yaml"]')
    assert verdict(prod) == SAFE
    change(prod)
    outcome = prod.run("diff", "--strict", expect=1)
    assert outcome.json["verdict"] == "unknown"
    assert "infra/widget.yaml" in outcome.one("not-built")["message"]


def lend_the_crd(repo):
    repo.write("setup/kustomization.yaml", "resources: [widget.yaml]")
    repo.git("mv", "infra/widget.yaml", "setup/widget.yaml")


@pytest.mark.parametrize(
    ("prepare", "name", "content"),
    [
        (None, "infra/kustomization.yaml", "resources: [namespace.yaml]"),
        (None, "apps/two.yaml", manifest({"size": "big"}, name="two")),
        (lend_the_crd, "setup/widget.yaml", widget_crd(size=TEXT, colour=TEXT)),
    ],
    ids=["new-kustomization", "new-manifest", "bootstrap"],
)
def test_new_exclusion_cannot_hide_the_change_itself(prod, prepare, name, content):
    if prepare:
        prepare(prod)
        prod.commit()
    prod.write(name, content) if content else (prod / name).unlink()
    assert verdict(prod)[0] == "unsafe"
    prod.write("vendor-crds.toml", f'exclude = ["{name}"]')
    outcome = prod.run("diff", "--strict", expect=1)
    assert any(name in finding["message"] for finding in outcome.findings("not-built"))


def test_sourceignore_counts_although_it_is_excluded(prod):
    prod.write("vendor-crds.toml", 'exclude = [".*"]')
    prod.commit()
    prod.write(".sourceignore", "infra/widget.yaml")
    assert verdict(prod) == ("unsafe", {("crd-removed", "data-loss")})


def test_new_exclusion_concerns_only_the_cluster_that_applies_the_file(prod):
    prod.write("clusters/dev/extra.yaml", plain_object("Namespace", "extra"))
    add_cluster(prod, "dev")
    prod.write("vendor-crds.toml", 'exclude = ["clusters/dev/extra.yaml"]')
    prod.write("apps/one.yaml", manifest({"size": 2}))
    assert verdict(prod, "--cluster", "prod") == SAFE
    assert verdict(prod, "--cluster", "dev") == GAP


def test_renamed_table_is_the_same_cluster(prod):
    prod.write("vendor-crds.toml", '[clusters.prod]\npath = "clusters/prod"')
    prod.commit()
    prod.edit("clusters.prod", "clusters.production", "vendor-crds.toml")
    assert verdict(prod) == SAFE


def test_new_exclusion_of_what_no_cluster_applies_goes_with_any_change(prod):
    prod.write("archive/widget.yaml", widget_crd())
    prod.commit()
    prod.write("vendor-crds.toml", 'exclude = ["archive/**"]')
    prod.write("apps/one.yaml", manifest({"size": 2}))
    assert verdict(prod) == SAFE


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ('[clusters.prdo]\nkube-version = "1.30"', "safe"),
        ('[clusters.main]\npath = "clusters/prdo"', "unknown"),
    ],
    ids=["name", "path"],
)
def test_mistyped_cluster_in_the_settings_is_pointed_out(prod, table, expected):
    prod.write("vendor-crds.toml", table)
    prod.commit()
    assert verdict(prod) == (expected, {("settings-invalid", None)})
    for command in ("validate", "audit"):
        assert "prdo" in prod.run(command, expect=None).one("settings-invalid")["message"]
    prod.edit("prdo", "prod", "vendor-crds.toml")
    assert verdict(prod) == SAFE


@pytest.mark.parametrize(("force", "expected"), [(False, "unsafe"), (True, "unknown")])
def test_edit_of_an_immutable_field(prod, force, expected):
    immutable = {"x-kubernetes-validations": [{"rule": "self == oldSelf"}]}
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER, colour=TEXT | immutable))
    prod.write("clusters/prod/apps.yaml", kustomization("apps", force=force))
    prod.commit()
    prod.write("apps/one.yaml", manifest({"size": 2, "colour": "red"}))
    assert verdict(prod) == SAFE
    prod.write("apps/one.yaml", manifest({"size": 2, "colour": "blue"}))
    assert verdict(prod)[0] == expected


def test_moving_to_another_version_cannot_set_a_new_field_at_once(prod):
    newer = version("v2", {"type": "object", "properties": {"size": NUMBER, "shape": TEXT}})
    prod.write("infra/widget.yaml", crd("widget", version(storage=False), newer))
    prod.write("apps/one.yaml", manifest({"size": 1}))
    prod.commit()
    prod.write("apps/one.yaml", manifest({"shape": "round"}, api_version="v2"))
    assert "two commits" in prod.run("diff", expect=1).one("field-unknown")["message"]
    for spec in ({"size": 1}, {"shape": "round"}):
        prod.write("apps/one.yaml", manifest(spec, api_version="v2"))
        assert verdict(prod) == SAFE
        prod.commit()


def test_newly_unset_variable_fails_and_each_way_out_works(prod):
    prod.write(
        "clusters/prod/apps.yaml", kustomization("apps", postBuild={"substitute": {"A": "a"}})
    )
    prod.commit()
    prod.write("apps/one.yaml", manifest({"colour": "${B}"}))
    assert "nothing sets `${B}`" in prod.run("diff", expect=1).one("build-failed")["message"]
    prod.write("apps/one.yaml", manifest({"colour": "$${B}"}))
    assert verdict(prod) == SAFE
    exempt = dump({"kustomize.toolkit.fluxcd.io/substitute": "disabled"})
    prod.write("apps/one.yaml", manifest({"colour": "${B}"}))
    prod.edit("metadata:\n", f"metadata:\n  annotations:\n    {exempt}", "apps/one.yaml")
    assert verdict(prod) == SAFE


def test_malformed_variable_in_a_secret_is_not_quoted(prod):
    prod.write("clusters/prod/apps.yaml", kustomization("apps", postBuild=FROM_A_SECRET))
    prod.write("apps/secret.yaml", plain_object("Secret", "s", stringData={"a": "${hunter.2}"}))
    outcome = prod.run("diff", expect=1)
    assert "Secret s" in outcome.one("build-failed")["message"] and "hunter" not in outcome.output
