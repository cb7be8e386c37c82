"""What counts is what the builds send to the cluster, not what the files say."""

import pytest

from tests.support.flux import kustomization
from tests.support.samples import crd, dump, manifest, version

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
CRD_TARGET = {"kind": "CustomResourceDefinition"}


def widget(rule=None, **fields):
    rules = {"x-kubernetes-validations": [{"rule": rule}]} if rule else {}
    return crd("widget", version(spec={"type": "object", "properties": fields, **rules}))


def patching(resource, *operations, target=None):
    patch = {"target": target or {"kind": "Widget"}, "patch": dump(list(operations))}
    return dump({"resources": [resource], "patches": [patch]})


@pytest.fixture
def layered(repo):
    repo.write("crds/widget.yaml", widget(size=NUMBER, colour=TEXT))
    repo.declare("- widget.yaml", name="crds/kustomization.yaml")
    repo.write("base/widget.yaml", manifest({"size": 1}))
    repo.declare("- widget.yaml", name="base/kustomization.yaml")
    repo.declare("- ../base", name="prod/kustomization.yaml")
    repo.commit()
    return repo


def bump(repo, text, **options):
    repo.commit()
    repo.write("crds/widget.yaml", text)
    return repo.run("diff", **options)


def test_field_that_only_an_overlay_sets(layered):
    layered.write(
        "prod/kustomization.yaml",
        patching("../base", {"op": "add", "path": "/spec/colour", "value": "red"}),
    )
    assert (
        bump(layered, widget(size=NUMBER), expect=1).one("field-unknown")["file"]
        == "base/widget.yaml"
    )


def test_removal_in_one_overlay_does_not_excuse_the_other(layered):
    removal = patching("../base", {"op": "remove", "path": "/spec/size"})
    layered.write("dev/kustomization.yaml", removal)
    bump(layered, widget(colour=TEXT), expect=1)
    layered.run("diff", "--manifests", "dev")
    layered.write("prod/kustomization.yaml", removal)
    layered.run("diff")


def test_manifests_option_follows_an_overlay_to_its_base(layered):
    layered.declare(
        "# vendor-crds: manifests=../prod", "- widget.yaml", name="crds/kustomization.yaml"
    )
    bump(layered, widget(colour=TEXT), expect=1).one("field-unknown")
    layered.run("validate", "prod", expect=1).one("field-unknown")


def test_our_patching_agrees_with_kustomize(layered):
    lists = {"type": "array", "items": NUMBER, "enum": [[0, 5, 3]]}
    layered.write(
        "crds/widget.yaml",
        widget("self.size == 7 && !has(self.colour)", size=NUMBER, colour=TEXT, ids=lists),
    )
    layered.write("base/widget.yaml", manifest({"colour": "red", "ids": [1, 2]}))
    layered.write("base/kustomization.yaml", "resources: [widget.yaml]\nnamePrefix: x-")
    operations = [
        {"op": "add", "path": "/spec/ids/0", "value": 0},
        {"op": "add", "path": "/spec/ids/-", "value": 3},
        {"op": "remove", "path": "/spec/ids/1"},
        {"op": "replace", "path": "/spec/ids/1", "value": 5},
    ]
    layered.write("part/merge.yaml", manifest({"size": 7, "colour": None}))
    layered.write("part/kustomization.yaml", "kind: Component\npatches: [{path: merge.yaml}]")
    layered.write(
        "prod/kustomization.yaml",
        patching("../base", *operations, target={"name": "x-one"}) + "components: [../part]",
    )
    assert layered.run("validate").json["checked"] == 1
    layered.write("../built.yaml", layered.build("prod"))
    assert layered.run("validate", "../built.yaml").json["checked"] == 1


def test_patch_that_deletes_or_repairs_a_crd(layered):
    deletion = f"{crd().partition('spec:')[0]}$patch: delete"
    layered.write(
        "crds/kustomization.yaml",
        dump({"resources": ["widget.yaml"], "patches": [{"patch": deletion}]}),
    )
    assert layered.run("diff", expect=1).rules("error") == {"crd-removed"}
    serve = {"op": "replace", "path": "/spec/versions/0/served", "value": True}
    layered.write("crds/kustomization.yaml", patching("widget.yaml", serve, target=CRD_TARGET))
    layered.edit("served: true", "served: false", "crds/widget.yaml")
    assert layered.run("diff").findings() == []
    layered.run("validate")


def test_crd_that_is_put_aside_is_removed_unless_flux_applies_it_there(layered):
    (layered / "crds/kustomization.yaml").unlink()
    (layered / "crds").rename(layered / "archive")
    assert layered.run("diff", expect=1).rules("error") == {"crd-removed"}
    layered.write("flux.yaml", kustomization("crds", "archive", prune=False))
    assert layered.run("diff").rules() == {"crd-moved"}


def test_copies_that_nothing_applies_may_go(layered):
    layered.write("fixtures/widget.yaml", layered.read("crds/widget.yaml"))
    layered.commit()
    (layered / "fixtures/widget.yaml").unlink()
    layered.run("export", "chart", "crds")
    assert layered.run("diff").findings() == []


@pytest.mark.parametrize(
    ("new", "level"),
    [
        (widget("has(self.size)", size=NUMBER, colour=TEXT), "error"),
        (widget(colour={"type": "array", "items": TEXT}), "error"),
        (widget("self.colour.size() < 5", colour=TEXT), "warning"),
    ],
    ids=["rule-on-a-sibling", "not-a-scalar", "rule-on-it"],
)
def test_variable_hides_only_what_it_decides(layered, new, level):
    layered.write("base/widget.yaml", manifest({"colour": "dark-${COLOUR}"}))
    assert bump(layered, new, expect=1).findings(level=level)


def test_default_that_changes_type_breaks_the_live_object(layered):
    layered.write("crds/widget.yaml", widget(size=NUMBER, colour=TEXT | {"default": "1"}))
    outcome = bump(layered, widget(size=NUMBER, colour=NUMBER | {"default": 1}), expect=1)
    assert "old default" in outcome.one("type-mismatch")["message"]


def test_manifest_that_follows_the_bump_is_judged_in_its_new_version(layered):
    old = version("v0", {"type": "object", "properties": {"colour": TEXT}}, storage=False)
    layered.write("crds/widget.yaml", crd("widget", version(), old))
    layered.write("base/widget.yaml", manifest({"colour": "red"}, api_version="v0"))
    layered.commit()
    layered.write("crds/widget.yaml", crd("widget", version(), old | {"served": False}))
    layered.edit("/v0", "/v1", "base/widget.yaml")
    assert layered.run("diff", expect=1).one("field-unknown")["impact"] == "breaks"
