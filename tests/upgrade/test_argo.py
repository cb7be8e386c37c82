"""Argo CD: a folder of YAML is built, and all the rest is a gap."""

import os

import pytest

from tests.support.flux import NUMBER, plain_object, verdict, widget_crd
from tests.support.git_host import GitHost
from tests.support.samples import manifest

OWN = "https://github.com/acme/fleet"
SAFE = ("safe", set())
GAP = ("unknown", {("not-built", None)})
BREAKS = ("unsafe", {("field-unknown", "breaks")})


def application(name, url=OWN, **source):
    spec = {
        "source": {"repoURL": url, "path": name, **source},
        "syncPolicy": {"automated": {"prune": True}},
    }
    return plain_object("Application", name, "argocd", "argoproj.io/v1alpha1", spec=spec)


@pytest.fixture
def argo(repo):
    repo.git("remote", "add", "origin", f"{OWN}.git")
    for name in ("infra", "apps"):
        repo.write(f"argo/{name}.yaml", application(name))
    repo.write("infra/namespace.yaml", plain_object("Namespace", "widgets"))
    repo.write("infra/widget.yaml", widget_crd())
    repo.write("apps/one.yaml", manifest({"size": 1, "colour": "red"}))
    repo.commit()
    return repo


def test_crd_that_leaves_git_stays_on_the_cluster(argo):
    (argo / "infra/widget.yaml").unlink()
    assert verdict(argo) == ("unsafe", {("crd-removed", "latent")})
    (argo / "apps/one.yaml").write_text(plain_object("ConfigMap", "one"))
    assert verdict(argo) == ("safe", {("crd-removed", "risk")})


@pytest.mark.parametrize("url", ["https://github.com/acme/widgets", OWN], ids=["other", "own"])
def test_pinned_source_is_fetched_although_the_checkout_has_its_folder(
    argo, upstream, tmp_path, url
):
    host = GitHost(upstream, tmp_path, argo.env | {"PATH": os.environ["PATH"]})
    for tag, text in (("v1.0.0", widget_crd()), ("v2.0.0", widget_crd(size=NUMBER))):
        host.publish(url.removeprefix("https://github.com/"), tag, {"infra/widget.yaml": text})
    argo.write("argo/infra.yaml", application("infra", url, targetRevision="v1.0.0"))
    argo.commit()
    argo.edit("v1.0.0", "v2.0.0", "argo/infra.yaml")
    assert verdict(argo) == BREAKS


def test_another_branch_of_this_repository_is_unknown(argo):
    argo.write("argo/infra.yaml", application("infra", targetRevision="next"))
    assert verdict(argo) == GAP


def test_with_no_remote_two_addresses_are_a_gap_until_one_is_added(argo):
    argo.git("remote", "remove", "origin")
    argo.write("argo/apps.yaml", application("apps", "https://github.com/acme/apps"))
    argo.commit()
    argo.write("infra/widget.yaml", widget_crd(size=NUMBER))
    assert "git remote add" in str(argo.run("diff", expect=1).findings("not-built"))
    argo.git("remote", "add", "origin", OWN)
    assert "widgets.acme.example" in argo.text("build")


@pytest.mark.parametrize(
    ("source", "file"),
    [
        ({}, "infra/more.jsonnet"),
        ({}, "infra/.argocd-source.yaml"),
        ({"kustomize": {"commonLabels": {"a": "b"}}}, None),
        ({"directory": {"include": "*.{yaml,yml}"}}, None),
        ({"plugin": {}}, None),
        ({"helm": {"releaseName": "a"}}, None),
    ],
    ids=["jsonnet", "override-file", "override", "braces", "plugin", "helm"],
)
def test_what_is_not_built_is_a_gap(argo, source, file):
    argo.write("argo/infra.yaml", application("infra", **source))
    if file:
        argo.write(file, "{}")
    argo.commit()
    argo.write("README.md", "Nothing reads this.")
    assert verdict(argo) == SAFE
    argo.write("infra/namespace.yaml", plain_object("Namespace", "widgets", spec={}))
    assert verdict(argo) == GAP


def test_file_that_argo_cd_is_told_to_skip(argo):
    argo.write("infra/widget.yaml", f"# +argocd:skip-file-rendering\n{widget_crd()}")
    assert verdict(argo) == ("unsafe", {("crd-removed", "latent")})
