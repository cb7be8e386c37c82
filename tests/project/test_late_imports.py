"""Commands that reach a late import which no other part of `make test-fresh` reaches."""

from tests.support.flux import kustomization
from tests.support.samples import crd, flux_object, release, source


def test_tags_that_are_not_semver_are_ordered(repo, upstream):
    for tag in ("v1.10.0rc1", "v1.9.0"):
        upstream[release(tag)] = crd()
        repo.declare(source(release(tag)))
        repo.run("sync", "--commit")
    assert "downgrade" in repo.git("log", "-1", "--format=%s")


def test_semver_filter_leaves_tags_out(prod, upstream):
    upstream["/ghcr.io/v2/acme/apps/tags/list*"] = {"tags": ["1.0.0", "2.0.0"]}
    spec = {"url": "oci://ghcr.io/acme/apps", "ref": {"semver": "*", "semverFilter": "^1"}}
    prod.write("clusters/prod/source.yaml", flux_object("OCIRepository", "far", spec))
    reference = {"kind": "OCIRepository", "name": "far"}
    prod.write("clusters/prod/far.yaml", kustomization("far", sourceRef=reference))
    prod.run("validate")
    assert {it.path for it in upstream.seen if "/manifests/" in it.path} == {
        "/ghcr.io/v2/acme/apps/manifests/1.0.0"
    }
