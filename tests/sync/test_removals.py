"""Removals that no change of a pin announces, and what the message says Flux would do."""

import shutil

import pytest

from tests.support.flux import PROTECTED, kustomization, widget_crd
from tests.support.samples import bundle, crd, release, source

FILE = "infra/kustomization.yaml"
LOCAL_CONFIG = {"annotations": {"config.kubernetes.io/local-config": "true"}}


def vendor(repo, upstream, body):
    upstream[release()] = body
    repo.declare("- namespace.yaml", source(), name=FILE)
    repo.run("sync")
    repo.commit()


def delete_by_hand(repo):
    shutil.rmtree(repo / "infra/vendor")
    repo.declare("- namespace.yaml", name=FILE)
    repo.git("add", "--all")


@pytest.mark.parametrize(
    ("metadata", "spec", "fate"),
    [
        (None, {}, "Kustomization flux-system/infra would then delete it"),
        (PROTECTED, {}, "would not delete it, since it is protected"),
        (None, {"prune": False}, "would not delete it, since pruning is off"),
        (None, {"path": "apps"}, "git does not show whether"),
    ],
)
def test_source_deleted_by_hand(prod, upstream, metadata, spec, fate):
    prod.write("clusters/prod/infra.yaml", kustomization("infra", **spec))
    vendor(prod, upstream, widget_crd(metadata))
    delete_by_hand(prod)
    for command in (["sync"], ["check", "--staged"]):
        assert fate in prod.refuses(*command, expect=1).one("crd-removed")["message"]
    prod.write(FILE, f"# vendor-crds: allow-removal=widgets.acme.example\n{prod.read(FILE)}")
    prod.git("add", "--all")
    prod.run("check", "--staged")


def test_staged_deletion_of_the_whole_kustomization(prod, upstream):
    vendor(prod, upstream, crd())
    prod.git("mv", "infra", "platform")
    prod.run("check", "--staged")
    prod.git("rm", "-rf", "platform")
    assert (
        "vendor-crds.toml" in prod.run("check", "--staged", expect=1).one("crd-removed")["message"]
    )
    prod.write("vendor-crds.toml", 'allow-removal = ["widgets.acme.example"]')
    prod.git("add", "--all")
    prod.run("check", "--staged")


def test_crd_that_becomes_a_local_file_is_not_removed(prod, upstream):
    vendor(prod, upstream, crd())
    delete_by_hand(prod)
    prod.declare("- widget.yaml", name=FILE)
    prod.git("add", "--all")
    prod.run("check", "--staged")


def test_crd_that_kustomize_would_leave_out_needs_consent_once(prod, upstream):
    vendor(prod, upstream, crd() + bundle("gadget"))
    for tag in ("v2.0.0", "v3.0.0"):
        upstream[release(tag)] = crd(metadata=LOCAL_CONFIG) + f"# {tag}\n" + bundle("gadget")
    prod.edit("v1.0.0", "v2.0.0", FILE)
    prod.refuses("sync", expect=1).one("crd-removed")
    hook = "#!/bin/sh\nvendor-crds check --staged\n"
    prod.write(".git/hooks/pre-commit", hook)
    (prod / ".git/hooks/pre-commit").chmod(0o755)
    prod.run("sync", "--allow-removal", "--commit")
    prod.edit("v2.0.0", "v3.0.0", FILE)
    assert prod.run("sync").findings() == []


def test_consent_for_one_run_ends_when_its_work_is_undone(prod, upstream):
    vendor(prod, upstream, crd())
    delete_by_hand(prod)
    prod.run("sync", "--allow-removal")
    prod.run("sync")
    prod.run("check", "--staged")
    prod.git("reset", "--hard")
    delete_by_hand(prod)
    prod.run("sync", expect=1).one("crd-removed")
    prod.run("check", "--staged", expect=1).one("crd-removed")


def test_adopt_says_how_to_go_past_one_failed_download(repo, upstream):
    upstream[release()] = crd()
    repo.declare(f"- {release()}", f"- {release(project='gone')}")
    assert "--keep-going" in repo.refuses("adopt").one("fetch-failed")["message"]
    assert repo.run("adopt", "--keep-going").one("not-adopted")["line"] == 5
    assert repo.vendored() == ["acme_widgets/crds.yaml"]
