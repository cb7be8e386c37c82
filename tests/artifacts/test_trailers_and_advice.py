"""What `open_change` tells about a change besides its files."""

import os
import shlex

import pytest

from tests.support.repo import Repo
from vendor_crds.artifacts.git_change import open_change


@pytest.fixture
def change(repo, monkeypatch):
    monkeypatch.setattr(os, "environ", repo.env)
    repo.write("a.txt", "a")
    repo.commit("First\n\nVendor-Crds-Accept: old:consent")

    def opened(base=None, checkout=repo):
        with open_change(checkout.path, base) as opened_change:
            return opened_change

    return opened


def values(change):
    return [trailer.value for trailer in change.trailers]


def test_trailers_are_those_that_git_reads_in_the_branchs_own_commits(repo, change):
    repo.git("switch", "--create", "topic")
    repo.commit("One\n\nvendor-crds-accept: a:1\nSigned-off-by: me\nVENDOR-CRDS-ACCEPT:b:*")
    repo.commit("Two\n\nVendor-Crds-Accept: not:last\n\nA paragraph follows.")
    repo.commit("Vendor-Crds-Accept: a:subject")
    repo.git("commit", "--allow-empty", "-m", "Four", "--trailer", "Vendor-Crds-Accept: c:ns/x")
    one, four = (repo.git("rev-parse", "--short", name) for name in ("HEAD~3", "HEAD"))
    repo.git("switch", "main")
    repo.commit("Another change\n\nVendor-Crds-Accept: on:main")
    repo.git("switch", "topic")
    trailers = change("main").trailers
    real = [trailer[:2] for trailer in trailers if not trailer.is_misplaced]
    assert real == [(one, "a:1"), (one, "b:*"), (four, "c:ns/x")]
    assert [it.value for it in trailers if it.is_misplaced] == ["not:last", "a:subject"]
    assert change().trailers == []
    repo.git("switch", "main")
    repo.git("merge", "--no-commit", "topic")
    assert change().trailers == trailers


def test_shallow_base_does_not_make_its_old_consent_the_branchs(repo, change):
    repo.commit("Second")
    repo.git("branch", "topic")
    repo.commit("Third")
    repo.git("switch", "topic")
    repo.git("merge", "--no-ff", "-m", "Merge\n\nVendor-Crds-Accept: new:consent", "main")
    repo.git("clone", "--quiet", repo.path.as_uri(), "../clone")
    clone = Repo(repo.path.parent / "clone", repo.env)
    clone.git("fetch", "--depth=1", "origin", "main")
    assert values(change("origin/main", clone)) == ["new:consent"]


def advised_base(change):
    return shlex.split(change.advice.split("`")[1])[-1]


def test_advice_names_a_base_that_shows_the_branchs_change(repo, change):
    assert "`vendor-crds validate`" in change().advice
    repo.git("branch", "--move", "trunk")
    assert "the branch that it will be merged into" in change().advice
    clone = repo.clone("clone")
    repo.git("branch", "master")
    for checkout, base in ((repo, "master"), (clone, "origin/trunk")):
        checkout.git("switch", "--create", "topic")
        checkout.write("b.txt", "b")
        assert change(None, checkout).advice == ""
        checkout.commit()
        assert advised_base(change(None, checkout)) == base
        assert change(base, checkout).changed == {"b.txt"}
    repo.git("branch", "--force", "master")
    assert advised_base(change()) == advised_base(change("master")) == "HEAD~"
