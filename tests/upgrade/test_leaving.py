"""What becomes of a CRD that leaves its owner."""

import shutil

import pytest

from tests.support.flux import PROTECTED, kustomization, plain_object, verdict, widget_crd
from tests.support.samples import crd_body, dump

pytestmark = pytest.mark.sampled

LOST = ("unsafe", {("crd-removed", "data-loss")})
LATENT = ("unsafe", {("crd-removed", "latent")})
NAMESPACE = ("namespace-deleted", "data-loss")
ALL_LOST = ("unsafe", {("crd-removed", "data-loss"), NAMESPACE})
INFRA = "clusters/prod/infra.yaml"


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({}, ALL_LOST),
        ({"prune": False}, LATENT),
        ({"prune": False, "deletionPolicy": "Delete"}, ALL_LOST),
        ({"prune": False, "deletionPolicy": "WaitForTermination"}, ALL_LOST),
        ({"deletionPolicy": "Orphan"}, LATENT),
        ({"suspend": True}, LATENT),
        ({"commonMetadata": PROTECTED}, LATENT),
    ],
)
def test_deleted_kustomization_follows_its_policy(prod, spec, expected):
    prod.write(INFRA, kustomization("infra", **spec))
    prod.commit()
    (prod / INFRA).unlink()
    prod.write("clusters/prod/apps.yaml", kustomization("apps"))
    assert verdict(prod) == expected


@pytest.mark.parametrize(
    ("mark", "expected"),
    [("prune: Disabled", LATENT), ("reconcile: disabled", LOST), ("ssa: Ignore", LOST)],
)
@pytest.mark.parametrize("where", ["labels", "annotations"])
def test_only_a_mark_that_flux_delivers_spares_the_crd(prod, mark, expected, where):
    name, value = mark.split(": ")
    marks = {where: {f"kustomize.toolkit.fluxcd.io/{name}": value}}
    prod.write("infra/widget.yaml", widget_crd(marks))
    prod.commit()
    (prod / "infra/widget.yaml").unlink()
    assert verdict(prod) == expected


def test_deletion_passes_down_through_parents_and_namespaces(prod):
    prod.write(INFRA, kustomization("team"))
    prod.write("team/infra.yaml", kustomization("infra", namespace="team"))
    prod.write("clusters/prod/team.yaml", plain_object("Namespace", "team"))
    prod.edit(
        "kind: GitRepository", "kind: GitRepository\n    namespace: flux-system", "team/infra.yaml"
    )
    prod.commit()
    for name in (INFRA, "clusters/prod/team.yaml"):
        (prod / name).unlink()
        status, found = verdict(prod)
        assert status == "unsafe" and {impact for _, impact in found} == {"data-loss"}
        prod.git("checkout", ".")


def test_advice_for_a_move_works(prod):
    def move():
        (prod / "crds").mkdir()
        prod.git("mv", "infra/widget.yaml", "crds")
        prod.write("clusters/prod/crds.yaml", kustomization("crds"))
        prod.edit("name: infra", "name: crds", "clusters/prod/apps.yaml")

    move()
    prod.write("crds/widget.yaml", widget_crd(PROTECTED))
    advice = prod.run("diff", expect=1).one("crd-moved")["message"]
    assert "two commits" in advice and "kustomize.toolkit.fluxcd.io/prune: disabled" in advice
    prod.git("reset", "--hard")
    prod.git("clean", "-fd")
    prod.write("infra/widget.yaml", widget_crd(PROTECTED))
    assert verdict(prod) == ("safe", set())
    prod.commit()
    move()
    assert verdict(prod) == ("safe", {("crd-moved", "risk")})


def test_earlier_spec_may_prune_what_moves_to_a_new_path(prod):
    shutil.copytree(prod / "infra", prod / "platform")
    prod.write(INFRA, kustomization("infra", "platform"))
    assert verdict(prod) == ("safe", set())
    (prod / "infra/widget.yaml").unlink()
    assert verdict(prod) == ("unsafe", {("crd-moved", "data-loss")})
    shutil.rmtree(prod / "infra")  # The earlier spec then fails, and prunes nothing.
    assert verdict(prod) == ("safe", set())


def test_consent_is_named_works_and_is_pointed_out_when_spent(prod):
    (prod / "infra/widget.yaml").unlink()
    errors = prod.run("diff", expect=1).findings(level="error")
    assert "vendor-crds.toml" in errors[0]["message"]
    prod.write("vendor-crds.toml", '[clusters.staging]\nallow-removal = ["widgets.*"]')
    prod.run("diff", expect=1)
    prod.write("vendor-crds.toml", '[clusters.prod]\nallow-removal = ["widgets.*"]')
    assert prod.run("diff", "--strict").rules() == {"crd-removed"}
    prod.commit()
    assert prod.run("diff").one("consent-unused")["file"] == "vendor-crds.toml"


def test_failed_build_prunes_nothing(prod):
    prod.declare("- namespace.yaml", "- missing.yaml", name="infra/kustomization.yaml")
    assert verdict(prod) == ("unsafe", {("build-failed", "breaks")})


def test_child_of_a_failed_root_goes_on_pruning(prod):
    prod.write(INFRA, prod.read(INFRA).replace("  name", "\tname"))
    assert verdict(prod) == ("unsafe", {("build-failed", "breaks")})
    (prod / "infra/widget.yaml").unlink()
    assert verdict(prod) == ("unsafe", {("build-failed", "breaks"), ("crd-removed", "data-loss")})


def test_deleted_root_takes_everything_along(prod):
    (prod / "clusters/prod/sync.yaml").unlink()
    assert verdict(prod) == ("unsafe", {("crd-moved", "data-loss"), NAMESPACE})


def test_cluster_that_vanishes_is_no_all_clear_until_accepted(prod):
    shutil.rmtree(prod / "clusters")
    assert verdict(prod)[0] == "unknown"
    prod.write("vendor-crds.toml", 'accept = ["not-built:prod"]')
    assert prod.run("diff", "--strict").json["verdict"] == "safe"


def test_resource_set_prunes_its_plain_objects(prod):
    def resource_set(*resources):
        head = {"apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSet"}
        return dump(head | {"metadata": {"name": "crds"}, "spec": {"resources": list(resources)}})

    prod.write("infra/set.yaml", resource_set(crd_body("gadget")))
    prod.commit()
    prod.write("infra/set.yaml", resource_set())
    assert verdict(prod) == LOST
