"""Each test meets a message that names a command or an option, and does as it says.

The ways out of a feature that has a test file of its own are tested there.
"""

import shutil

import pytest

from tests.support.flux import NUMBER, kustomization, widget_crd
from tests.support.samples import (
    DEPLOYMENT,
    WIDGETS,
    WIDGETS_LOCK,
    bundle,
    crd,
    flux_object,
    manifest,
    release,
    source,
    tarball,
)

ARCHIVE = release(file="crds.tar.gz")
OLD_CRD = crd("gadget").replace("apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1")


def told(repo, advice, *args):
    messages = [finding["message"] for finding in repo.run(*args, expect=None).findings()]
    assert any(advice in message for message in messages), messages


def is_clean(repo, *args):
    assert [found for found in repo.run(*args).findings() if found["level"] != "notice"] == []


@pytest.mark.parametrize(
    ("address", "body", "advice", "option"),
    [
        (release(), f"{crd()}---\n{DEPLOYMENT}", "only=crds", "only=crds"),
        (release(), f"{crd()}---\n{OLD_CRD}", "drop it with exclude=", "exclude=gadgets.*"),
        (release(), f"%YAML 1.1\n---\n{crd()}", "vendor-crds: split", "split"),
        (ARCHIVE, tarball({"a.yaml": crd(), "b.yaml": ("/etc/hosts",)}), "path=", "path=a.yaml"),
        (
            ARCHIVE,
            tarball({"a.yaml": crd(), "b.yaml": widget_crd()}),
            "prefer=",
            "prefer=a.yaml",
        ),
    ],
    ids=["other-objects", "old-crd", "odd-yaml", "link", "two-copies"],
)
def test_option_that_a_download_asks_for(repo, upstream, address, body, advice, option):
    upstream[address] = body
    repo.declare(source(address))
    told(repo, advice, "sync", "--dry-run")
    repo.declare(source(address, option))
    is_clean(repo, "sync")
    is_clean(repo, "check")


@pytest.fixture
def vendored(repo, upstream):
    upstream[release()] = bundle("widget", "gadget")
    repo.declare(source())
    repo.run("sync")
    repo.commit()
    return repo


@pytest.mark.parametrize(
    ("harm", "advice", "command"),
    [
        (lambda repo: repo.edit("Namespaced", "Cluster", WIDGETS), "sync --force", "sync --force"),
        (lambda repo: (repo / WIDGETS).unlink(), "Run `vendor-crds sync`", "sync"),
        (lambda repo: repo.declare(source()), "Run `vendor-crds sync`", "sync"),
        (lambda repo: repo.declare(), "let `vendor-crds sync` remove", "sync --allow-removal"),
    ],
    ids=["edited", "missing", "unlisted", "undeclared"],
)
def test_command_that_check_asks_for(vendored, harm, advice, command):
    harm(vendored)
    told(vendored, advice, "check")
    vendored.run(*command.split())
    assert vendored.run("check").rules("error") == set()


def test_damaged_lock_is_deleted_and_synced(vendored):
    vendored.write(WIDGETS_LOCK, "{")
    told(vendored, "delete it and run `vendor-crds sync`", "check")
    (vendored / WIDGETS_LOCK).unlink()
    vendored.run("sync")
    is_clean(vendored, "check")


def test_changed_upstream_is_accepted(vendored, upstream):
    upstream[release()] = bundle("widget", "gadget") + "# Changed.\n"
    told(vendored, "sync --refresh --accept-upstream", "sync", "--refresh")
    vendored.run("sync", "--refresh", "--accept-upstream")
    is_clean(vendored, "check", "--online")


def test_duplicate_is_excluded(vendored, upstream):
    other = release(project="other")
    upstream[other] = bundle("widget", "gear")
    vendored.declare(source(entry=WIDGETS), source(other))
    told(vendored, "exclude=widgets.acme.example", "sync")
    vendored.declare(source(entry=WIDGETS), source(other, "exclude=widgets.acme.example"))
    is_clean(vendored, "sync")


def test_pin_that_diff_finds_unsynced(vendored, upstream):
    upstream[release("v1.1.0")] = f"{bundle('widget', 'gadget')}---\n{DEPLOYMENT}"
    vendored.edit("v1.0.0", "v1.1.0")
    told(vendored, "Run `vendor-crds sync`, and then this again", "diff")
    vendored.run("sync")
    told(vendored, "keep it out with `# vendor-crds: only=crds`", "diff")
    vendored.declare(source(release("v1.1.0"), "only=crds", WIDGETS))
    vendored.run("sync")
    is_clean(vendored, "diff", "--strict")


def test_remote_entry_is_adopted(repo, upstream):
    upstream[release()] = crd()
    repo.declare(f"- {release()}")
    told(repo, "vendor-crds adopt", "export", "chart")
    told(repo, "vendor-crds adopt", "add", release())
    repo.run("adopt")
    is_clean(repo, "export", "chart")


def test_no_crds_before_the_first_sync(repo, upstream):
    upstream[release()] = crd()
    repo.declare(source())
    repo.write("apps/one.yaml", manifest({}))
    for command in ("validate", "audit"):
        told(repo, "Run `vendor-crds sync` first", command)
    repo.run("sync")
    for command in ("validate", "audit"):
        is_clean(repo, command)


def test_loose_crds_are_listed_and_then_protected(prod):
    told(prod, "List them in a kustomization, then run `vendor-crds audit --fix`", "audit")
    prod.declare("- namespace.yaml", "- widget.yaml", name="infra/kustomization.yaml")
    is_clean(prod, "audit", "--fix")


def test_missed_root_is_given_in_the_settings(prod):
    shutil.move(prod / "apps/one.yaml", prod / "one.yaml")
    prod.write("apps/a.yaml", DEPLOYMENT)
    prod.write("lab/all.yaml", f"{manifest({'colour': 'red'})}---\n{kustomization('infra')}")
    prod.commit()
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER))
    told(prod, "give its `path` in vendor-crds.toml", "diff")
    prod.write("vendor-crds.toml", '[clusters.lab]\npath = "lab"')
    assert prod.run("diff", expect=1).one("field-unknown")["clusters"] == ["lab"]


def test_unknown_path_gets_a_stand_in(prod):
    from_secret = {"substituteFrom": [{"kind": "Secret", "name": "absent"}]}
    prod.write("clusters/prod/apps.yaml", kustomization("teams", postBuild=from_secret))
    prod.write("teams/apps.yaml", kustomization("apps", "${FOLDER}"))
    told(prod, "stand-in under `substitute`", "validate")
    prod.write("vendor-crds.toml", '[clusters.prod]\nsubstitute = { FOLDER = "apps" }')
    outcome = prod.run("validate")
    assert (outcome.json["checked"], outcome.findings("not-built")) == (6, [])


def test_offline_needs_one_run_online(prod, upstream):
    upstream[release()] = widget_crd()
    prod.declare(f"- {release()}", name="infra/kustomization.yaml")
    told(prod, "Run once without --offline", "validate", "--offline")
    prod.run("validate")
    is_clean(prod, "validate", "--offline")


def test_crds_behind_an_artifact_are_protected(prod):
    copy = {"from": "@repo/infra/**", "to": "@artifact/"}
    spec = {
        "sources": [{"alias": "repo", "kind": "GitRepository", "name": "flux-system"}],
        "artifacts": [{"name": "infra", "copy": [copy]}],
    }
    generator = flux_object("ArtifactGenerator", "all", spec)
    prod.write(
        "clusters/prod/all.yaml",
        generator.replace("toolkit.fluxcd.io/v1", "extensions.fluxcd.io/v1beta1"),
    )
    reference = {"kind": "ExternalArtifact", "name": "infra"}
    prod.write("clusters/prod/infra.yaml", kustomization("infra", ".", sourceRef=reference))
    prod.declare("- widget.yaml", name="infra/kustomization.yaml")
    told(prod, "vendor-crds audit --fix", "audit")
    is_clean(prod, "audit", "--fix")
