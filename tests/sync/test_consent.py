import hashlib
import shutil

import pytest

from tests.support import needs
from tests.support.samples import (
    WIDGETS,
    WIDGETS_LOCK,
    bundle,
    crd,
    described,
    dump,
    release,
    source,
)

GADGETS = "gadgets.acme.example"


def bump(repo):
    repo.edit("v1.0.0", "v2.0.0")


def bump_without_lock(repo):
    bump(repo)
    (repo / WIDGETS_LOCK).unlink()


def bump_without_vendor(repo):
    bump(repo)
    shutil.rmtree(repo / "vendor")


def exclude(repo):
    repo.declare(source(options="exclude=gadgets.*", entry=WIDGETS))


def delete_source(repo):
    repo.declare()


def delete_comment(repo):
    repo.declare(f"- {WIDGETS}")


@pytest.mark.parametrize(
    "cause", [bump, bump_without_lock, bump_without_vendor, exclude, delete_source, delete_comment]
)
def test_no_crd_leaves_unasked_whatever_the_cause(synced, cause):
    cause(synced)
    refused = synced.refuses("sync", "--force", "--accept-upstream", expect=1)
    assert GADGETS in [finding["crd"] for finding in refused.findings("crd-removed")]
    assert synced.run("sync", "--allow-removal").rules("warning") >= {"crd-removed"}
    synced.run("check")


def test_consent_in_the_kustomization_covers_only_its_globs(synced):
    bump(synced)
    synced.write("kustomization.yaml", "# vendor-crds: allow-removal=other.*\n" + synced.read())
    synced.refuses("sync", expect=1)
    synced.edit("other.*", "other.*, gadgets.*")
    synced.run("sync")
    assert "gadgets" not in synced.read(WIDGETS)


def test_removing_the_last_source_leaves_a_list_that_builds(synced):
    delete_comment(synced)
    synced.run("sync", "--allow-removal")
    assert synced.read().endswith("resources: []\n")
    assert not (synced / "vendor").exists()
    assert synced.build() == ""


@pytest.mark.parametrize("new_home", [source(release(project="gadgets")), "- gadget.yaml"])
def test_moving_within_a_kustomization_is_no_removal(synced, upstream, new_home):
    upstream[release(project="gadgets")] = crd("gadget")
    synced.write("gadget.yaml", crd("gadget"))
    synced.declare(source(release("v2.0.0"), entry=WIDGETS), new_home)
    assert "crd-removed" not in synced.run("sync").rules()


def test_edited_file_needs_force(synced):
    synced.write(WIDGETS, synced.read(WIDGETS) + "# mine\n")
    assert synced.refuses("sync", expect=1).one("file-edited")["file"] == WIDGETS
    synced.run("sync", "--force")
    assert synced.read(WIDGETS) == bundle("widget", "gadget")


def test_force_does_not_drop_a_crd_that_was_pasted_in(synced):
    synced.write(WIDGETS, bundle("widget", "gadget", "gizmo"))
    removal = synced.refuses("sync", "--force", expect=1).one("crd-removed")
    assert removal["crd"] == "gizmos.acme.example"


def test_file_in_neither_lock_nor_commit_needs_force(repo, upstream):
    upstream[release()] = crd()
    repo.declare(source())
    repo.write(WIDGETS, "# my notes\n")
    assert repo.refuses("sync", expect=1).one("file-unmanaged")["file"] == WIDGETS
    repo.run("sync", "--force")


def test_changed_upstream_shows_both_digests(synced, upstream):
    old, new = synced.read(WIDGETS), described("widget", "Swapped.") + bundle("gadget")
    upstream[release()] = new
    message = synced.refuses("sync", "--refresh", expect=1).one("upstream-changed")["message"]
    assert all(hashlib.sha256(text.encode()).hexdigest() in message for text in (old, new))
    synced.refuses("check", "--online", expect=1).one("upstream-changed")
    (synced / WIDGETS).unlink()
    synced.refuses("sync", expect=1)
    synced.run("sync", "--accept-upstream")
    assert synced.read(WIDGETS) == new


def test_floating_ref_stays_until_refresh(repo, upstream):
    address = "https://github.com/acme/widgets/raw/main/crds.yaml"
    upstream[address] = crd()
    repo.declare(source(address))
    assert repo.run("sync").rules("warning") == {"floating-ref"}
    upstream[address] = described("widget", "Moved.")
    repo.refuses("sync", expect=0)
    assert repo.run("check", "--online").rules("warning") == {"floating-ref", "upstream-changed"}
    repo.run("sync", "--refresh")
    assert "Moved." in repo.read(WIDGETS)


@pytest.mark.parametrize("flags", [[], ["--commit"]])
@pytest.mark.parametrize(
    "left", [[], [source(release("v2.0.0"))]], ids=["no-source", "start-clean"]
)
def test_deleting_files_lock_and_entries_by_hand_is_no_consent(synced, left, flags):
    shutil.rmtree(synced / "vendor")
    synced.declare(*left)
    refused = synced.refuses("sync", *flags, expect=1)
    assert GADGETS in [finding["crd"] for finding in refused.findings("crd-removed")]
    synced.run("sync", "--allow-removal")
    assert synced.run("sync", "--commit").json["commit"]
    assert synced.git("status", "--porcelain") == ""


@pytest.mark.parametrize(("deleted", "status"), [("gizmo", 0), ("gadget", 1)])
def test_crd_may_move_to_a_base_that_really_builds_it(synced, deleted, status):
    needs.programs("kustomize")
    patch = f"$patch: delete\n{crd(deleted)}"
    synced.write("base/crds.yaml", bundle("gadget", "gizmo"))
    body = {"resources": ["crds.yaml"], "patches": [{"patch": patch}]}
    synced.write("base/kustomization.yaml", dump(body))
    synced.declare("- base", source(release("v2.0.0"), entry=WIDGETS))
    removed = synced.run("sync", expect=status).findings("crd-removed")
    assert [finding["crd"] for finding in removed] == [GADGETS] * status
