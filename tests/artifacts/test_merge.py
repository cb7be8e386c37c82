"""`diff --base REV` judges what merging the working tree into REV gives."""

import os
import shutil

import pytest

from tests.support import needs
from tests.support.flux import NUMBER, TEXT, add_cluster, widget_crd
from tests.support.repo import Repo
from tests.support.samples import manifest

CRD = "infra/widget.yaml"
# Far enough apart for two branches to edit one each.
FIELDS = {"colour": TEXT, "a": TEXT, "b": TEXT, "c": TEXT, "size": NUMBER, "shape": TEXT}


def without(field):
    return widget_crd(**{name: schema for name, schema in FIELDS.items() if name != field})


def branch_off(repo):
    """After `topic` has left it, main gains an object that uses `shape`."""
    repo.write(CRD, widget_crd(**FIELDS))
    repo.commit()
    repo.git("branch", "topic")
    repo.write("apps/two.yaml", manifest({"shape": "round"}, name="two"))
    repo.commit("Add two")
    repo.git("switch", "topic")
    return repo


@pytest.fixture
def topic(prod):
    return branch_off(prod)


def drop_shape(repo):
    repo.write(CRD, without("shape"))
    repo.commit("Drop shape")


def on_main(repo, name, content):
    repo.git("switch", "main")
    repo.write(name, content)
    repo.commit()
    repo.git("switch", "topic")


def broken(repo, base="main"):
    outcome = repo.run("diff", "--base", base, expect=1)
    assert outcome.json["verdict"] == "unsafe"
    return {finding["file"] for finding in outcome.findings(level="error")} - {CRD}


def refusal(repo, base="main"):
    [finding] = repo.refuses("diff", "--base", base).findings()
    return finding


def everything(repo):
    return {path: path.is_file() and path.read_bytes() for path in repo.path.rglob("*")}


@pytest.mark.parametrize("state", ["committed", "staged", "edited", "untracked"])
def test_object_that_main_has_gained_is_judged_and_nothing_is_written(topic, state):
    topic.write(CRD, without("shape"))
    if state == "committed":
        topic.commit()
    elif state == "staged":
        topic.git("add", CRD)
    elif state == "untracked":
        (topic / CRD).rename(topic / "infra/moved.yaml")
    topic.git("update-index", "--split-index")
    before = everything(topic)
    assert broken(topic) - {"infra/moved.yaml"} == {"apps/two.yaml"}
    assert everything(topic) == before


def test_crd_that_main_has_gained_is_not_taken_for_removed(topic):
    on_main(topic, "infra/gadget.yaml", widget_crd().replace("idget", "adget"))
    topic.write("apps/one.yaml", manifest({"size": 2}))
    assert topic.run("diff", "--base", "main").json["verdict"] == "safe"


def test_edits_of_one_file_on_both_sides_are_combined(topic):
    on_main(topic, CRD, widget_crd(first=TEXT, **FIELDS))
    on_main(topic, "apps/three.yaml", manifest({"first": "x"}, name="three"))
    topic.write(CRD, without("shape"))
    assert broken(topic) == {"apps/two.yaml"}


def test_uncommitted_edit_follows_a_file_that_main_has_renamed(topic):
    topic.git("switch", "main")
    topic.git("mv", CRD, "infra/renamed.yaml")
    topic.commit()
    topic.git("switch", "topic")
    topic.write(CRD, without("shape"))
    assert broken(topic) - {"infra/renamed.yaml"} == {"apps/two.yaml"}


def test_base_that_descends_from_head_meets_the_uncommitted_work(topic):
    assert topic.run("diff", "--base", "main").findings(level="error") == []
    topic.write(CRD, without("shape"))
    assert broken(topic) == {"apps/two.yaml"}


def test_conflict_and_the_merge_that_resolves_it(topic):
    on_main(topic, "apps/one.yaml", manifest({"size": 2}))
    topic.write("apps/one.yaml", manifest({"size": 3}))
    drop_shape(topic)
    conflict = refusal(topic)
    assert conflict["file"] == "apps/one.yaml" and "`git merge main`" in conflict["message"]
    topic.git("merge", "main", expect=1)
    unresolved = refusal(topic)
    assert unresolved["file"] == "apps/one.yaml" and "`git add`" in unresolved["message"]
    topic.write("apps/one.yaml", manifest({"size": 4}))
    assert {it["file"] for it in topic.run("validate", expect=1).findings(level="error")} == {
        "apps/two.yaml"
    }
    topic.git("add", "apps/one.yaml")
    assert broken(topic) == {"apps/two.yaml"}


def test_no_driver_filter_or_hook_that_the_branch_names_is_run(topic):
    ran = topic.path.parent / "ran"
    on_main(topic, CRD, widget_crd(first=TEXT, **FIELDS))
    topic.write(".gitattributes", "*.yaml merge=ours filter=spy diff=spy\n")
    topic.write("hooks/post-index-change", f"#!/bin/sh\ntouch {ran}\n")
    (topic / "hooks/post-index-change").chmod(0o755)
    drop_shape(topic)
    clone = topic.clone("clone")
    clone.write("notes.txt", "Not committed.")
    for key in ("merge.ours.driver", "filter.spy.clean", "diff.spy.textconv"):
        clone.git("config", "--global", key, f"touch {ran}")
    clone.git("config", "core.hooksPath", "hooks")
    assert broken(clone, "origin/main") == {"apps/two.yaml"}
    assert not ran.exists()


@pytest.mark.parametrize(("base", "way_out"), [("", "leave --base out"), ("nope", "fetch it")])
def test_base_that_names_no_revision(topic, base, way_out):
    assert way_out in refusal(topic, base)["message"]


def test_unrelated_history(topic):
    orphan = topic.git("commit-tree", "-m", "Unrelated", "HEAD^{tree}")
    assert "no commit in common" in refusal(topic, orphan)["message"]


def shallow_clone(repo, *flags):
    repo.git("clone", "--quiet", *flags, repo.path.as_uri(), "../clone")
    return Repo(repo.path.parent / "clone", repo.env)


def test_shallow_clone_needs_the_commit_where_the_two_parted(topic):
    drop_shape(topic)
    clone = shallow_clone(topic, "--depth=1", "--no-single-branch")
    assert "`git fetch --unshallow`" in refusal(clone, "origin/main")["message"]
    clone.git("fetch", "--deepen=1")
    assert clone.git("rev-parse", "--is-shallow-repository") == "true"
    assert broken(clone, "origin/main") == {"apps/two.yaml"}
    clone.git("fetch", "--unshallow")
    assert broken(clone, "origin/main") == {"apps/two.yaml"}


def test_shallow_clone_of_a_merge_commit_and_its_parent_is_enough(topic):
    drop_shape(topic)
    topic.git("merge", "--no-edit", "main")
    clone = shallow_clone(topic, "--depth=1", "--no-single-branch")
    assert broken(clone, "origin/main") == {"apps/two.yaml"}


def test_partial_and_sparse_clone(topic):
    on_main(topic, CRD, widget_crd(first=TEXT, **FIELDS))
    drop_shape(topic)
    topic.git("config", "uploadpack.allowFilter", "true")
    topic.env["GIT_NO_LAZY_FETCH"] = "0"
    clone = shallow_clone(topic, "--filter=blob:none", "--sparse")
    assert broken(clone, "origin/main") == {"apps/two.yaml"}


def test_linked_worktree_of_a_sha256_repository(repo):
    needs.programs("kustomize")
    shutil.rmtree(repo / ".git")
    repo.git("init", "--quiet", "--object-format=sha256")
    branch_off(add_cluster(repo)).git("worktree", "add", "--detach", "../linked")
    linked = Repo(repo.path.parent / "linked", repo.env)
    linked.write(CRD, without("shape"))
    assert broken(linked) == {"apps/two.yaml"}


def test_git_that_cannot_merge_without_a_checkout_has_a_way_out(topic):
    """Before 2.38, `git merge-tree` answers our flags with its usage."""
    old = topic.path.parent / "old/git"
    refuse = '[ "$1" != merge-tree ] || exit 129'
    topic.write(old, f'#!/bin/sh\n{refuse}\nexec {shutil.which("git")} "$@"\n')
    old.chmod(0o755)
    topic.env["PATH"] = f"{old.parent}{os.pathsep}{topic.env['PATH']}"
    drop_shape(topic)
    assert "git 2.38" in refusal(topic)["message"]
    topic.git("merge", "--no-edit", "main")
    assert broken(topic) == {"apps/two.yaml"}
