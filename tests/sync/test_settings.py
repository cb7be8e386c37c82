"""What vendor-crds.toml means to `sync`, `add`, `adopt`, `check` and `list`."""

import shutil
import sys

import pytest

from tests.support.samples import WIDGETS, crd, release, source

SETTINGS = "vendor-crds.toml"
ARCHIVED = ".archive/old/kustomization.yaml"
GEARS = release(project="gears")


@pytest.fixture
def archived(synced, upstream):
    """Beside the synced kustomization, an excluded one whose source is not vendored."""
    upstream[GEARS] = crd("gear")
    synced.declare(source(GEARS), name=ARCHIVED)
    synced.write(SETTINGS, 'exclude = [".archive/**"]')
    return synced


def listed(repo, *paths, **options):
    return [found["file"] for found in repo.run("list", *paths, **options).json["sources"]]


@pytest.mark.parametrize("in_git", [True, False])
def test_excluded_kustomization_is_not_searched(archived, upstream, in_git):
    if not in_git:
        shutil.rmtree(archived / ".git")
    assert listed(archived) == listed(archived, ".") == ["kustomization.yaml"]
    assert archived.run("check").findings() == []
    assert archived.refuses("sync", expect=0).findings() == []
    assert upstream.seen == []
    (archived / SETTINGS).unlink()
    assert archived.run("check", expect=1).one("not-synced")["file"] == ARCHIVED


@pytest.mark.parametrize("pattern", [".archive/**", ".archive/*", ".archive/", "/.archive"])
@pytest.mark.parametrize("path", [".archive", ".archive/old", ARCHIVED])
def test_excluded_path_is_used_when_it_is_named(archived, pattern, path):
    archived.write(SETTINGS, f'exclude = ["{pattern}"]')
    assert listed(archived) == ["kustomization.yaml"]
    assert listed(archived, path) == [ARCHIVED]


def test_named_excluded_path_is_checked_and_synced(archived):
    archived.run("check", ".archive", expect=1).one("not-synced")
    archived.run("sync", ".archive")
    assert archived.vendored(".archive/old/vendor") == ["acme_gears/crds.yaml"]


def test_naming_a_folder_keeps_the_exclusions_below_it(repo):
    repo.declare(source(), name="apps/new/kustomization.yaml")
    repo.declare(source(), name="apps/old/kustomization.yaml")
    repo.write(SETTINGS, 'exclude = ["apps/old/**"]')
    assert listed(repo, "apps") == ["apps/new/kustomization.yaml"]
    assert listed(repo, cwd="apps") == ["new/kustomization.yaml"]


def test_excluded_lock_is_not_reported_as_abandoned(archived):
    archived.run("sync", ".archive")
    (archived / ARCHIVED).unlink()
    assert archived.run("check").findings() == []
    archived.run("check", ".archive", expect=1).one("lock-without-source")


def test_add_does_not_choose_an_excluded_kustomization(repo, upstream):
    upstream[release()], upstream[GEARS] = crd(), crd("gear")
    repo.declare(source(), name="crds/kustomization.yaml")
    repo.declare(source(), name=ARCHIVED)
    repo.refuses("add", GEARS).one("usage")
    repo.write(SETTINGS, 'exclude = [".archive/**"]')
    repo.run("add", GEARS)
    assert GEARS in repo.read("crds/kustomization.yaml")
    repo.run("add", GEARS, "--to", ".archive/old")
    assert GEARS in repo.read(ARCHIVED)


def test_adopt_leaves_an_excluded_kustomization(archived):
    archived.declare(f"- {GEARS}", name=ARCHIVED)
    archived.refuses("adopt", expect=0)
    archived.run("adopt", ".archive")
    assert archived.vendored(".archive/old/vendor") == ["acme_gears/crds.yaml"]


def test_staged_check_reads_the_staged_settings(archived):
    archived.git("add", ARCHIVED)
    archived.run("check", "--staged", expect=1).one("not-synced")
    archived.git("add", SETTINGS)
    archived.run("check", "--staged")


def test_allow_removal_is_consent_for_its_globs_alone(synced):
    synced.edit("v1.0.0", "v2.0.0")
    for settings in ('allow-removal = ["other.*"]', '[clusters.prod]\nallow-removal = ["*"]'):
        synced.write(SETTINGS, settings)
        assert synced.refuses("sync", expect=1).rules("error") == {"crd-removed"}
    synced.write(SETTINGS, 'allow-removal = ["gadgets.*"]')
    assert synced.run("sync").rules("warning") == {"crd-removed"}
    assert "gadgets" not in synced.read(WIDGETS)


def test_allow_removal_covers_a_lock_that_was_deleted_by_hand(synced):
    shutil.rmtree(synced / "vendor")
    synced.declare()
    synced.refuses("sync", expect=1)
    synced.write(SETTINGS, 'allow-removal = ["*.acme.example"]')
    assert synced.refuses("sync", expect=0).findings() == []


def test_accept_turns_a_warning_into_a_notice(synced):
    synced.declare(f"# {release()}", f"- {WIDGETS}")
    assert synced.run("check").rules("warning") == {"renovate-blind"}
    synced.write(SETTINGS, 'accept = ["renovate-blind:*"]')
    finding = synced.run("check").one("renovate-blind")
    assert finding["level"] == "notice"
    assert f"Accepted in {SETTINGS}" in finding["message"]


@pytest.mark.parametrize("command", [["sync"], ["add", GEARS], ["adopt"], ["check"], ["list"]])
def test_invalid_settings_stop_the_command(synced, command):
    synced.edit("v1.0.0", "v1.1.0")
    synced.write(SETTINGS, "\nexlude = []")
    finding = synced.refuses(*command, expect=2).one("settings-invalid")
    assert (finding["file"], finding["line"]) == (SETTINGS, 2)


@pytest.mark.parametrize("command", ["check", "sync"])
def test_without_the_file_its_libraries_are_not_loaded(synced, command):
    def loaded():
        log = synced.execute(sys.executable, "-X", "importtime", "-m", "vendor_crds", command)
        return {line.rpartition("|")[2].strip() for line in log.errors.splitlines()}

    assert not loaded() & {"tomllib", "vendor_crds.files.exclusion"}
    synced.write(SETTINGS, 'exclude = [".archive/**"]')
    assert loaded() >= {"tomllib", "vendor_crds.files.exclusion"}
