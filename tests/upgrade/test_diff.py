import shutil

import pytest

from tests.support.samples import (
    DEPLOYMENT,
    WIDGETS,
    bundle,
    crd,
    described,
    manifest,
    release,
    source,
    version,
)

KUSTOMIZATION = "crds/kustomization.yaml"


@pytest.fixture
def vendored(repo, upstream):
    upstream[release()] = bundle("widget", "gadget")
    repo.declare(source(), name=KUSTOMIZATION)
    repo.write("apps/widget.yaml", manifest({"size": 1}))
    repo.run("sync")
    repo.commit()
    return repo


def bump(repo, upstream, body, tag="v2.0.0"):
    upstream[release(tag)] = body + bundle("gadget")
    repo.edit("v1.0.0", tag, KUSTOMIZATION)
    repo.run("sync", "--allow-removal")


def decide(repo, options):
    repo.write(KUSTOMIZATION, f"# vendor-crds: {options}\n{repo.read(KUSTOMIZATION)}")


def with_field(schema, **more):
    return crd("widget", version(spec={"type": "object", "properties": {"size": schema}, **more}))


def test_nothing_changed(vendored):
    assert vendored.text("diff").startswith("Nothing to compare: no file differs from HEAD.")


@pytest.mark.parametrize(
    "by_hand",
    [
        lambda repo: shutil.rmtree(repo / "crds"),
        lambda repo: repo.declare(name=KUSTOMIZATION),
    ],
    ids=["everything", "entry"],
)
def test_removal_by_hand_names_the_manifests(vendored, by_hand):
    by_hand(vendored)
    errors = vendored.run("diff", expect=1).findings(level="error")
    assert {(it["rule"], it["impact"]) for it in errors} == {("crd-removed", "data-loss")}
    assert len(errors) == 3 and "apps/widget.yaml" in [it["file"] for it in errors]
    assert len(vendored.run("diff", "--allow-removal").findings("crd-removed", "warning")) == 3


@pytest.mark.parametrize(
    "by_hand",
    [
        lambda repo: shutil.rmtree(repo / "crds/vendor"),
        lambda repo: repo.write(f"crds/{WIDGETS}", "404: Not Found"),
    ],
    ids=["deleted", "overwritten"],
)
def test_listed_file_that_is_lost_fails_the_build(vendored, by_hand):
    by_hand(vendored)
    assert vendored.run("diff", expect=1).rules("error") == {"build-failed"}


def test_parent_that_drops_the_folder_removes_its_crds(vendored):
    vendored.declare("- crds")
    vendored.commit()
    vendored.declare("- apps/widget.yaml")
    assert vendored.run("diff", expect=1).rules("error") == {"crd-removed"}


def test_removal_that_the_kustomization_allows_only_warns(vendored, upstream):
    bump(vendored, upstream, "")
    decide(vendored, "allow-removal=widgets.*")
    assert vendored.run("diff").rules("warning") == {"crd-removed"}


def test_moving_between_sources_is_nothing_and_between_kustomizations_a_risk(vendored):
    vendored.declare(source(options="split", entry=WIDGETS), name=KUSTOMIZATION)
    vendored.run("sync")
    assert vendored.run("diff").findings() == []
    (vendored / "crds").rename(vendored / "setup")
    assert {(it["rule"], it["impact"]) for it in vendored.run("diff").findings()} == {
        ("crd-moved", "risk")
    }


def test_downgrade_and_new_objects_need_no_lock(vendored, upstream):
    bump(vendored, upstream, f"{DEPLOYMENT}---\n{described('widget', 'Old.')}", "v0.9.0")
    (vendored / "crds/vendor/acme_widgets/vendor-crds.lock").unlink()
    vendored.commit()
    outcome = vendored.run("diff", "--base", "HEAD~", "--manifests", KUSTOMIZATION)
    assert outcome.rules("warning") == {"downgrade", "object-added"}


def test_accept_and_manifests_are_honoured(vendored, upstream):
    bump(vendored, upstream, with_field({"type": "integer", "minimum": 2}))
    assert vendored.run("diff", expect=1).one("value-invalid")["impact"] == "latent"
    decide(vendored, "accept=value-invalid:widgets.*")
    assert vendored.run("diff").one("value-invalid")["level"] == "notice"
    vendored.write("staging/widget.yaml", manifest({"size": 2}))
    vendored.edit("accept=value-invalid:widgets.*", "manifests=../staging", KUSTOMIZATION)
    assert vendored.run("diff").one("schema-tightened")["impact"] == "unused"


def test_what_was_broken_before_is_not_blamed_on_the_change(vendored, upstream):
    vendored.write("apps/widget.yaml", manifest({"size": 1, "typo": 1}))
    vendored.commit()
    bump(vendored, upstream, with_field({"type": "integer", "maximum": 5}))
    assert vendored.run("diff").rules() == {"schema-tightened"}


def test_corrected_manifest_does_not_cure_the_live_object(vendored, upstream):
    bump(vendored, upstream, with_field({"type": "string"}))
    vendored.write("apps/widget.yaml", manifest({"size": "1"}))
    assert "live object" in vendored.run("diff", expect=1).one("type-mismatch")["message"]


def test_removed_version_gives_the_safe_order_even_if_the_manifest_moves(vendored, upstream):
    vendored.write(f"crds/{WIDGETS}", crd("widget", version(), version("v0", storage=False)))
    vendored.write("apps/widget.yaml", manifest({}, api_version="v0"))
    vendored.commit()
    vendored.write(f"crds/{WIDGETS}", crd())
    for api_version in ("v0", "v1"):
        vendored.write("apps/widget.yaml", manifest({}, api_version=api_version))
        [error] = vendored.run("diff", expect=1).findings(level="error")
        assert error["impact"] == "breaks" and "storedVersions" in error["message"]


def test_rule_about_the_stored_object_breaks_at_once(vendored, upstream):
    rule = {"x-kubernetes-validations": [{"rule": "self > oldSelf"}]}
    bump(vendored, upstream, with_field({"type": "integer", **rule}))
    assert vendored.run("diff", expect=1).one("cel-failed")["impact"] == "breaks"


TEXT, NUMBER = {"type": "string"}, {"type": "number"}
LIST, MAP = {"type": "array", "items": TEXT}, {"type": "object", "additionalProperties": TEXT}
TIGHTER = [
    (TEXT, {"enum": ["a"]}),
    (TEXT, {"minLength": 1}),
    (TEXT, {"maxLength": 1}),
    (TEXT, {"pattern": "a"}),
    (TEXT, {"format": "ipv4"}),
    (TEXT, {"not": {"enum": ["a"]}}),
    (TEXT, {"anyOf": [{"enum": ["a"]}]}),
    (TEXT, {"allOf": [{"enum": ["a"]}]}),
    (TEXT, {"x-kubernetes-validations": [{"rule": "self != ''"}]}),
    (TEXT | {"nullable": True}, {"nullable": False}),
    (NUMBER, {"type": "integer"}),
    (NUMBER, {"multipleOf": 2}),
    (NUMBER | {"maximum": 2}, {"maximum": 1}),
    (NUMBER | {"minimum": 1}, {"exclusiveMinimum": True}),
    (LIST, {"minItems": 1}),
    (LIST, {"x-kubernetes-list-type": "set"}),
    (LIST, {"items": TEXT | {"maxLength": 1}}),
    (MAP, {"maxProperties": 1}),
    (MAP, {"required": ["a"]}),
    (MAP, {"additionalProperties": TEXT | {"maxLength": 1}}),
]


def test_every_tightening_is_found_and_no_loosening(repo):
    for side in ("loose", "tight"):
        schemas = (base | (more if side == "tight" else {}) for base, more in TIGHTER)
        repo.write(
            f"{side}.yaml",
            "---\n".join(crd(f"k{n}x", version(spec=it)) for n, it in enumerate(schemas)),
        )
    found = repo.run("diff", "--old", "loose.yaml", "--new", "tight.yaml").findings()
    assert [(it["rule"], it["impact"]) for it in found] == [("schema-tightened", "unused")] * len(
        TIGHTER
    )
    assert repo.run("diff", "--old", "tight.yaml", "--new", "loose.yaml").findings() == []


def test_unknown_keyword_is_unclassified_and_descriptions_are_counted(vendored):
    listed = {"type": "array", "items": {"type": "integer"}}
    vendored.write("apps/widget.yaml", manifest({}))
    vendored.write(f"crds/{WIDGETS}", with_field(listed))
    vendored.commit()
    # Elsewhere than below `items` or `additionalProperties`, the server would refuse it.
    listed["items"]["x-future"] = 1
    vendored.write(f"crds/{WIDGETS}", with_field(listed, description="New."))
    outcome = vendored.run("diff", expect=1)
    assert (outcome.json["verdict"], outcome.rules()) == ("unknown", {"unclassified"})
    assert "1 description changed" in vendored.text("diff", expect=1)


@pytest.mark.parametrize(
    ("rule", "is_refused"),
    [
        ("self.nope > 1", True),
        ("self.size == 'a'", True),
        ("self.size", True),
        ("self.size +", True),
        ("self.size < 1.5 && has(self.size)", False),
        ("'self.nope' != '' && self.?size.orValue(1) > 0", False),
        ("url('https://a.example').getHost() != ''", False),
    ],
)
def test_rule_that_does_not_compile_is_rejected(repo, rule, is_refused):
    repo.write("old.yaml", crd())
    repo.write(
        "new.yaml",
        with_field({"type": "integer"}, **{"x-kubernetes-validations": [{"rule": rule}]}),
    )
    outcome = repo.run("diff", "--old", "old.yaml", "--new", "new.yaml", expect=int(is_refused))
    assert ("crd-invalid" in outcome.rules()) == is_refused


def test_broken_file_matters_only_once_it_is_touched(vendored, upstream):
    vendored.write("other/crd.yaml", crd("other") + "\t[")
    vendored.declare("- crd.yaml", name="other/kustomization.yaml")
    vendored.commit()
    bump(vendored, upstream, with_field({"type": "number"}))
    assert vendored.run("diff").json["verdict"] == "safe"
    vendored.write("other/crd.yaml", vendored.read("other/crd.yaml") + "[")
    assert vendored.run("diff", "--strict", expect=1).one("not-built")["file"] == "other/crd.yaml"


@pytest.mark.parametrize(
    "args", [["--base", "nope"], ["--old", "crds"], ["--old", "apps", "--new", "apps"]]
)
def test_bad_arguments(vendored, args):
    assert len(vendored.run("diff", *args, expect=2).findings()) == 1
