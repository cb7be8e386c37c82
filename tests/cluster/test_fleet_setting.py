"""`fleet`: a repository whose clusters are defined in another."""

import pytest

from tests.support import needs
from tests.support.flux import NUMBER, kustomization, plain_object, verdict, widget_crd
from tests.support.git_host import GitHost
from tests.support.samples import flux_object, manifest

SAFE = ("safe", set())
HOST = "https://github.com/acme"


def tenant(name, **spec):
    source = flux_object("GitRepository", name, {"url": f"{HOST}/{name}.git", "ref": {"tag": "v1"}})
    reference = {"kind": "GitRepository", "name": name}
    return f"{source}---\n{kustomization(name, 'deploy', sourceRef=reference, **spec)}"


FLEET = {
    "clusters/prod/sync.yaml": kustomization("flux-system", "clusters/prod"),
    "clusters/prod/tenants.yaml": kustomization("tenants"),
    "tenants/platform.yaml": tenant("platform"),
    "tenants/shop.yaml": tenant("shop", dependsOn=[{"name": "platform"}]),
}
REPOSITORIES = {
    "platform": {"deploy/widget.yaml": widget_crd()},
    "shop": {"deploy/one.yaml": manifest({"size": 1, "colour": "red"})},
}


@pytest.fixture
def host(repo, upstream, tmp_path):
    needs.programs("kustomize")
    host = GitHost(upstream, tmp_path, repo.env)
    for name, files in (REPOSITORIES | {"fleet": FLEET}).items():
        host.publish(f"acme/{name}", "v1", files)
    return host


def check_out(repo, name, fleet=f"{HOST}/fleet?ref=v1"):
    repo.git("remote", "add", "origin", f"git@github.com:acme/{name}.git")
    for file, text in REPOSITORIES[name].items():
        repo.write(file, text)
    repo.write("vendor-crds.toml", f'fleet = "{fleet}"')
    repo.commit()


def test_change_of_a_tenant_meets_the_crds_of_the_platform(repo, host):
    check_out(repo, "shop")
    repo.write("deploy/one.yaml", manifest({"size": 2}))
    assert verdict(repo) == SAFE
    repo.write("deploy/one.yaml", manifest({"size": "large"}))
    finding = repo.run("diff", expect=1).one("type-mismatch")
    assert (finding["file"], finding["clusters"]) == ("deploy/one.yaml", ["prod"])


def test_bump_of_the_platform_meets_the_objects_of_the_tenants(repo, host):
    check_out(repo, "platform")
    repo.write("deploy/widget.yaml", widget_crd(size=NUMBER))
    finding = repo.run("diff", expect=1).one("field-unknown")
    assert finding["file"] == "vendor-crds.toml" and "deploy/one.yaml of" in finding["message"]


def test_new_ref_of_the_fleet_is_a_change(repo, host):
    check_out(repo, "shop")
    host.publish("acme/fleet", "v2", FLEET | {"tenants/platform.yaml": ""})
    repo.edit("v1", "v2", "vendor-crds.toml")
    assert ("crd-removed", "data-loss") in verdict(repo)[1]


def test_settings_of_the_fleet_give_versions_but_no_consent(repo, host):
    table = '[clusters.live]\npath = "clusters/prod"\nflux-version = "2.8"'
    theirs = f'accept = ["type-mismatch:*"]\n{table}'
    host.publish("acme/fleet", "v2", FLEET | {"vendor-crds.toml": theirs})
    check_out(repo, "shop", f"{HOST}/fleet?ref=v2")
    repo.write("deploy/one.yaml", manifest({"size": "large"}))
    repo.write(
        "deploy/old.yaml", kustomization("old", "tenants/none").replace("io/v1", "io/v1beta1")
    )
    outcome = repo.run("diff", expect=1)
    assert outcome.one("type-mismatch")["clusters"] == ["live"]
    assert outcome.one("version-unserved")["level"] == "error"


@pytest.mark.parametrize(
    ("fleet", "says"), [("nowhere", "nowhere"), ("platform?ref=v1", "no cluster")]
)
def test_fleet_that_is_of_no_use_is_a_gap(repo, host, fleet, says):
    check_out(repo, "shop", f"{HOST}/{fleet}")
    repo.write("README.md", "Words.")
    assert verdict(repo) == SAFE
    repo.write("deploy/a.yaml", plain_object("ConfigMap", "a", "default"))
    finding = repo.run("diff", expect=1).one("not-built")
    assert says in finding["message"] and finding["file"] == "vendor-crds.toml"


def test_checkout_that_no_source_names_needs_a_remote(repo, host):
    check_out(repo, "shop")
    repo.git("remote", "set-url", "origin", f"{HOST}/fork")
    repo.write("deploy/one.yaml", manifest({"size": 2}))
    assert "git remote add" in repo.run("diff", expect=1).one("not-built")["message"]
    repo.git("remote", "add", "upstream", f"{HOST}/shop")
    assert verdict(repo) == SAFE


@pytest.mark.parametrize(
    "address",
    ["acme/fleet", "https://ann:word@git.example/acme/fleet", "oci://registry.example/fleet"],
)
def test_address_that_is_no_git_repository(repo, address):
    repo.write("vendor-crds.toml", f'fleet = "{address}"')
    message = repo.run("build", expect=2).one("settings-invalid")["message"]
    assert "?ref=main" in message and "ann:word" not in message
