"""An ArtifactGenerator that discovers its folders with `spec.pathPattern`."""

import pytest

from tests.support import gitops, samples


def generator(name, pattern, artifact):
    copy = {"from": f"{pattern}/**", "to": "@artifact/"}
    return {
        "apiVersion": "source.extensions.fluxcd.io/v1beta1",
        "kind": "ArtifactGenerator",
        "metadata": {"name": name, "namespace": "flux-system"},
        "spec": {
            "sources": [{"alias": "repo", **gitops.OWN_SOURCE}],
            "pathPattern": pattern,
            "artifacts": [{"name": artifact, "copy": [copy]}],
        },
    }


def applying(artifact):
    return gitops.kustomization("app", "", sourceRef={"kind": "ExternalArtifact", "name": artifact})


@pytest.fixture
def monorepo(repo):
    files = {
        f"{gitops.ROOT}/a.yaml": generator("infra", "@repo/infra/{app}/{env}", "{app}-{env}"),
        f"{gitops.ROOT}/b.yaml": generator("apps", "@repo/apps/{app}/envs/{env}", "{app}-{env}"),
        f"{gitops.ROOT}/crd.yaml": samples.crd(),
        "infra/dns/prod/widget.yaml": samples.manifest({}, name="dns"),
        "apps/shop/envs/prod/widget.yaml": samples.manifest({"size": 1}, name="prod"),
        "apps/shop/envs/dev/widget.yaml": samples.manifest({"size": 1}, name="dev"),
    }
    gitops.write_all(repo, gitops.root_files() | files)
    return repo


def test_the_artifact_of_a_matching_folder_is_built_and_judged(monorepo):
    monorepo.write(f"{gitops.ROOT}/app.yaml", applying("shop-prod"))
    [cluster] = monorepo.run("build").json["clusters"]
    files = [found["file"] for found in cluster["objects"] if found["kind"] == "Widget"]
    assert files == ["apps/shop/envs/prod/widget.yaml"]
    monorepo.commit()
    monorepo.edit("size: 1", "size: big", files[0])
    assert monorepo.run("diff", expect=1).json["verdict"] == "unsafe"


def test_an_artifact_that_no_folder_gives_is_a_gap(monorepo):
    monorepo.write(f"{gitops.ROOT}/app.yaml", applying("shop-test"))
    assert "no build holds its source" in monorepo.run("build").one("not-built")["message"]


def test_a_pattern_that_cannot_be_followed_is_a_gap(monorepo):
    monorepo.write(f"{gitops.ROOT}/app.yaml", applying("shop-prod"))
    monorepo.edit("envs/{env}", "envs/p{env}", f"{gitops.ROOT}/b.yaml")
    assert "cannot follow the pattern" in monorepo.run("build").one("not-built")["message"]


def test_a_change_that_a_resource_set_may_apply_is_not_safe(monorepo):
    resource_set = {
        "apiVersion": "fluxcd.controlplane.io/v1",
        "kind": "ResourceSet",
        "metadata": {"name": "apps", "namespace": "flux-system"},
        "spec": {"resourcesTemplate": applying("<< inputs.name >>")},
    }
    gitops.write_all(monorepo, {f"{gitops.ROOT}/set.yaml": resource_set})
    monorepo.commit()
    monorepo.write("docs/notes.md", "Nothing applies this.")
    assert monorepo.run("diff").json["verdict"] == "safe"
    monorepo.edit("size: 1", "size: big", "apps/shop/envs/prod/widget.yaml")
    assert monorepo.run("diff", expect=1).json["verdict"] == "unknown"
