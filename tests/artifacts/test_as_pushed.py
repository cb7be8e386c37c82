"""Each side is what a push would hand to Flux, whatever the disk shows."""

import os
import shutil

import pytest

from tests.support.flux import kustomization, plain_object, widget_crd
from tests.support.repo import Repo
from tests.support.samples import crd, manifest

pytestmark = pytest.mark.sampled

CRD = "infra/widget.yaml"
GADGETS = crd("gadget")
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"


def removed(repo, *args):
    return {it["crd"] for it in repo.run("diff", *args, expect=1).findings("crd-removed")}


def is_unchanged(repo):
    outcome = repo.run("diff")
    return outcome.json["verdict"] == "safe" and outcome.findings(level="warning") == []


def objects(repo):
    return repo.text("build")


def use_filter(repo, name, clean, smudge="cat"):
    repo.git("config", "filter.ours.clean", clean)
    repo.git("config", "filter.ours.smudge", smudge)
    repo.write(".gitattributes", f"{name} filter=ours\n")


def check_out_again(repo, name):
    (repo / name).unlink()
    repo.git("checkout", "--", name)


@pytest.mark.parametrize("is_committed", [False, True])
def test_crd_that_a_clean_filter_strips_is_deleted(prod, is_committed):
    prod.write("infra/gadget.yaml", GADGETS)
    prod.commit()
    use_filter(prod, "infra/gadget.yaml", "sed '/# local/,$d'")
    prod.write("infra/gadget.yaml", f"{plain_object('ConfigMap', 'a', 'b')}# local\n---\n{GADGETS}")
    if is_committed:
        prod.commit()
    assert removed(prod, "--base", "HEAD~" if is_committed else "HEAD") == {"gadgets.acme.example"}
    assert "gadgets" not in objects(prod)


def test_copy_that_only_a_smudge_filter_adds_does_not_hide_a_deletion(prod):
    prod.write("infra/gadget.yaml", GADGETS)
    prod.write("../extra.yaml", f"# local\n---\n{GADGETS}")
    use_filter(prod, CRD, "sed '/# local/,$d'", "cat - ../extra.yaml")
    prod.commit()
    check_out_again(prod, CRD)
    assert "gadgets" in prod.read(CRD) and is_unchanged(prod)
    (prod / "infra/gadget.yaml").unlink()
    assert removed(prod) == {"gadgets.acme.example"}
    assert "gadgets" not in prod.text("audit", expect=None)


def test_file_that_becomes_a_pointer_fails_the_build(prod):
    prod.write("../pointer", POINTER)
    use_filter(prod, CRD, "cat >/dev/null; cat ../pointer")
    prod.declare("- widget.yaml", "- namespace.yaml", name="infra/kustomization.yaml")
    prod.git("add", "--renormalize", ".")
    assert prod.run("validate", expect=1).one("build-failed")["file"] == CRD


@pytest.mark.parametrize(
    "attribute", ["text eol=crlf", "ident", "working-tree-encoding=UTF-16LE eol=lf"]
)
def test_gits_own_conversions_are_undone(prod, attribute):
    generator = "configMapGenerator: [{name: notes, files: [notes.txt]}]\n"
    prod.write("apps/kustomization.yaml", f"resources: [one.yaml]\n{generator}")
    prod.write("apps/notes.txt", "$Id$\nred\n")
    prod.commit()
    red = objects(prod)
    prod.write("apps/notes.txt", "$Id$\ntan\n")
    tan = objects(prod)
    prod.write(".git/info/attributes", f"notes.txt {attribute}\n")
    check_out_again(prod, "apps/notes.txt")
    on_disk = (prod / "apps/notes.txt").read_bytes()
    assert on_disk != b"$Id$\nred\n" and objects(prod) == red
    encoding = "utf-16le" if "UTF-16" in attribute else "utf-8"
    prod.write("apps/notes.txt", on_disk.replace("red".encode(encoding), "tan".encode(encoding)))
    assert objects(prod) == tan != red


@pytest.mark.parametrize("bit", ["--assume-unchanged", "--skip-worktree"])
def test_edit_that_git_overlooks_is_not_pushed(prod, bit):
    prod.write("infra/gadget.yaml", GADGETS)
    prod.commit()
    prod.git("update-index", bit, CRD, "apps/one.yaml")
    prod.write(CRD, f"{widget_crd()}---\n{GADGETS}")
    prod.write("apps/one.yaml", manifest({"size": "large"}))
    (prod / "infra/gadget.yaml").unlink()
    assert removed(prod) == {"gadgets.acme.example"}
    (prod / CRD).unlink()
    assert prod.run("validate").findings(level="error") == []
    assert "widgets.acme.example" in objects(prod)


def test_edit_in_the_instant_that_the_index_was_written_is_seen(prod):
    file = prod / "apps/one.yaml"
    prod.git("config", "core.trustctime", "false")
    instant = (10**18, 10**18)
    os.utime(file, ns=instant)
    prod.git("update-index", "--refresh")
    prod.edit("size: 1", "size: x", "apps/one.yaml")
    for path in (file, prod / ".git/index"):
        os.utime(path, ns=instant)
    assert prod.run("validate", expect=1).findings(level="error")[0]["file"] == "apps/one.yaml"


@pytest.fixture
def linked(prod):
    """The CRDs are behind a link that is not at the top. Argo CD follows it, unlike Flux."""
    (prod / "infra").rename(prod / "real")
    (prod / "links").mkdir()
    (prod / "links/infra").symlink_to("../real")
    spec = {"source": {"path": "links/infra"}}
    argo = plain_object("Application", "infra", "argocd", "argoproj.io/v1alpha1", spec=spec)
    prod.write("clusters/prod/infra.yaml", argo)
    prod.commit()
    return prod


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_link_that_a_sparse_checkout_hides(linked, index):
    whole = objects(linked)
    linked.git("sparse-checkout", "set", index, "clusters", "real")
    assert not (linked / "links").exists()
    assert is_unchanged(linked) and objects(linked) == whole
    (linked / "real/widget.yaml").unlink()
    linked.write("real/gadget.yaml", GADGETS)
    assert removed(linked) == {"widgets.acme.example"}


def test_link_that_is_checked_out_as_a_file(linked):
    clone = linked.clone("clone", "--config", "core.symlinks=false")
    assert clone.read("links/infra") == "../real"
    assert is_unchanged(clone) and objects(clone) == objects(linked)
    clone.write("other/gadget.yaml", GADGETS)
    clone.write("links/infra", "../other")
    assert removed(clone) == {"widgets.acme.example"}


def test_folder_and_link_may_replace_each_other(linked):
    whole = objects(linked)
    (linked / "links/infra").unlink()
    (linked / "real").rename(linked / "links/infra")
    (linked / "real").symlink_to("links/infra")
    assert objects(linked) == whole


@pytest.fixture
def submodule(prod, upstream):
    """The cluster applies the submodule `platform`, which git is told never to report."""
    inner = Repo.create(prod.path.parent, upstream, "repo/platform")
    inner.write("gadget.yaml", GADGETS)
    inner.commit()
    prod.write("clusters/prod/platform.yaml", kustomization("platform"))
    prod.write(".gitmodules", '[submodule "p"]\npath = platform\nurl = ./p\nignore = all\n')
    prod.git("update-index", "--add", "platform")
    prod.commit()
    return inner


def test_submodule_that_is_moved_but_not_staged(prod, submodule):
    (submodule / "gadget.yaml").unlink()
    assert prod.run("diff").json["verdict"] == "safe"
    submodule.commit()
    outcome = prod.run("diff", expect=1)
    assert outcome.json["verdict"] == "unknown"
    assert submodule.git("rev-parse", "HEAD")[:12] in outcome.output


def test_submodule_that_is_deleted_but_not_staged(prod, submodule):
    shutil.rmtree(submodule.path)
    assert prod.run("diff", expect=1).json["verdict"] != "safe"


def test_submodule_that_is_not_checked_out_has_not_changed(prod, submodule):
    assert prod.clone("clone").run("diff").json["verdict"] == "safe"


def test_what_git_cannot_stage_is_left_out(prod):
    whole = objects(prod)
    prod.git("init", "--quiet", "apps/no-commit-yet")
    os.mkfifo(prod / "apps/pipe.yaml")
    assert objects(prod) == whole
