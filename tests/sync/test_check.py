import sys

import pytest

from tests.support.samples import WIDGETS, WIDGETS_LOCK, crd, release, source

DRIFTS = {
    "pin": (lambda repo: repo.edit("v1.0.0", "v1.1.0"), "source-stale", "stale"),
    "option": (lambda repo: repo.declare(source(None, "split", WIDGETS)), "source-stale", "stale"),
    "missing": (lambda repo: (repo / WIDGETS).unlink(), "file-missing", "missing"),
    "edited": (lambda repo: repo.edit("Namespaced", "Cluster", WIDGETS), "file-edited", "edited"),
    "no-entry": (lambda repo: repo.declare(source()), "file-unlisted", "stale"),
    "no-lock": (lambda repo: (repo / WIDGETS_LOCK).unlink(), "not-synced", "stale"),
    "stray-file": (
        lambda repo: repo.write("vendor/acme_widgets/extra.yaml", crd("extra")),
        "file-unlisted",
        "current",
    ),
    "stray-entry": (
        lambda repo: repo.declare(source(entry=WIDGETS), "- vendor/mine.yaml"),
        "entry-without-source",
        "current",
    ),
    "no-source": (lambda repo: repo.declare(), "lock-without-source", None),
    "no-kustomization": (
        lambda repo: (repo / "kustomization.yaml").unlink(),
        "lock-without-source",
        None,
    ),
}


@pytest.mark.parametrize(("drift", "rule", "state"), DRIFTS.values(), ids=DRIFTS)
def test_drift_is_found_offline(synced, upstream, drift, rule, state):
    drift(synced)
    assert synced.refuses("check", expect=1).rules("error") == {rule}
    assert [listed["state"] for listed in synced.run("list").json["sources"]] == (
        [state] if state else []
    )
    assert upstream.seen == []


def test_decisions_make_nothing_stale(synced):
    synced.declare(
        source(options="allow-removal=a accept=downgrade:* manifests=apps", entry=WIDGETS)
    )
    assert synced.run("check").findings() == []


def test_formatter_is_suspected_only_when_the_meaning_is_the_same(synced):
    synced.edit("scope: Namespaced", 'scope: "Namespaced"', WIDGETS)
    assert ".prettierignore" in synced.run("check", expect=1).one("file-edited")["message"]
    synced.edit("Namespaced", "Cluster", WIDGETS)
    assert ".prettierignore" not in synced.run("check", expect=1).one("file-edited")["message"]
    synced.write(".prettierrc", "{}")
    synced.commit()
    assert ".prettierignore" in synced.run("check", expect=1).one("file-edited")["message"]


def test_staged_judges_the_index_and_not_the_disk(synced):
    synced.edit("v1.0.0", "v1.1.0")
    synced.run("check", "--staged")
    synced.git("add", "kustomization.yaml")
    synced.run("sync")
    synced.run("check")
    synced.run("check", "--staged", expect=1).one("source-stale")


def test_warns_of_remote_entries_and_of_pins_that_renovate_cannot_see(synced):
    synced.declare(f"# {release()}", f"- {WIDGETS}", f"- {release(project='live')}")
    outcome = synced.run("check")
    assert outcome.one("remote-entry")["line"] == 6
    assert "depName=acme/widgets" in outcome.one("renovate-blind")["message"]
    synced.write("kustomization.yaml", "# vendor-crds: accept=renovate-blind:*\n" + synced.read())
    assert synced.run("check").rules("warning") == {"remote-entry"}


@pytest.mark.parametrize("command", ["check", "sync"])
def test_quick_paths_load_no_heavy_library(synced, command):
    log = synced.execute(sys.executable, "-X", "importtime", "-m", "vendor_crds", command).errors
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "yaml" in loaded
    assert not loaded & {"requests", "git", "packaging", "re2", "dataclasses", "tarfile"}
