import json
import os

import pytest

from tests.support.samples import (
    DEPLOYMENT,
    WIDGETS,
    WIDGETS_LOCK,
    bundle,
    crd,
    crd_body,
    release,
    source,
)
from tests.support.server import status

pytestmark = pytest.mark.sampled

BODIES = {
    "html": ("<!DOCTYPE html>\n<html><body>Sign in</body></html>", "HTML page"),
    "empty": ("", "empty"),
    "comments": ("# nothing\n---\n", "empty"),
    "error-text": ("404: Not Found", "no apiVersion"),
    "scalar": ("Not Found", "it reads `Not Found`"),
    "cut": (crd()[: crd().index("served")], "storage version"),
    "cut-in-quotes": (crd() + 'x: "abc', "not valid YAML"),
    "repeated-key": (crd() + "kind: Other\n", "`kind` is repeated"),
    "v1beta1": (crd().replace("k8s.io/v1", "k8s.io/v1beta1"), "1.22"),
    "binary": (b"\x1f\x8b\x08\x00\xff", "UTF-8"),
    "escaping-name": (crd().replace("name: widgets.acme", "name: ../../x"), "no DNS name"),
}


@pytest.mark.parametrize(("body", "cause"), BODIES.values(), ids=BODIES)
def test_bad_body_changes_nothing(synced, upstream, body, cause):
    upstream[release("v9.0.0")] = body
    synced.edit("v1.0.0", "v9.0.0")
    finding = synced.refuses("sync", "--force", "--allow-removal").one("content-invalid")
    assert (finding["file"], finding["line"]) == ("kustomization.yaml", 5)
    assert cause in finding["message"]


def test_moved_file_is_explained(synced):
    synced.edit("v1.0.0", "v1.2.0")
    assert synced.text("sync", expect=2) == (
        "error [fetch-failed] kustomization.yaml:5: acme/widgets v1.2.0\n"
        "  HTTP 404\n"
        f"  {release('v1.2.0')}\n"
        "  v1.0.0 had this path; check whether upstream moved the file.\n\n"
        "1 error. No files were changed.\n"
    )


def test_all_problems_come_together_and_good_sources_wait(repo, upstream):
    upstream[release()] = crd()
    upstream[release(project="html")] = "<html>"
    upstream[release(project="locked")] = status(401)
    repo.declare(*(source(release(project=name)) for name in ("widgets", "html", "locked", "gone")))
    repo.declare(source(options="splt"), name="other/kustomization.yaml")
    rules = repo.refuses("sync").rules("error")
    assert rules == {"content-invalid", "login-failed", "fetch-failed", "option-invalid"}


@pytest.mark.parametrize("other", [source(release(project="fork")), "- mine.yaml"])
def test_one_crd_from_two_places(repo, upstream, other):
    upstream[release()] = upstream[release(project="fork")] = bundle("widget")
    repo.write("mine.yaml", crd())
    repo.declare(source(entry=WIDGETS), other)
    finding = repo.refuses("sync", expect=1).one("duplicate-object")
    assert "exclude=widgets.acme.example" in finding["message"]


@pytest.mark.parametrize(
    "entry",
    [
        "./vendor/../x.yaml",
        "../x.yaml",
        "./crds/x.yaml",
        "vendor/.git/config",
        "vendor/vendor-crds.lock",
    ],
)
def test_path_outside_vendor(repo, upstream, entry):
    upstream[release()] = crd()
    repo.declare(source(entry=entry))
    assert repo.refuses("sync").one("path-unsafe")["line"] == 6
    assert not (repo / "../x.yaml").exists()


@pytest.mark.parametrize("link", ["vendor", "vendor/acme_widgets", WIDGETS])
def test_symbolic_link_is_not_followed(repo, upstream, tmp_path, link):
    upstream[release()] = crd()
    repo.declare(source())
    (outside := tmp_path / "outside").mkdir()
    (repo / link).parent.mkdir(parents=True, exist_ok=True)
    (repo / link).symlink_to(outside)
    assert "symbolic link" in repo.refuses("sync", "--force").one("path-unsafe")["message"]
    assert os.listdir(outside) == []


@pytest.mark.parametrize("pattern", ["vendor/", "*.lock"])
def test_path_that_git_ignores(repo, upstream, pattern):
    upstream[release()] = crd()
    repo.declare(source())
    repo.write(".gitignore", f"# Go\n{pattern}\n")
    assert f"`{pattern}` in .gitignore:2" in repo.refuses("sync").one("path-ignored")["message"]


KUSTOMIZATIONS = {
    "merge-markers": (f"<<<<<<< HEAD\n  # {release()}\n=======\n>>>>>>> x", "merge markers"),
    "tab": (f"\t- ./{WIDGETS}", "spaces"),
    "unknown-option": (f"  # {release()}\n  # vendor-crds: exlude=a", "Did you mean `exclude`?"),
    "bad-value": (f"  # {release()}\n  # vendor-crds: only=all", "only=crds"),
    "unfit-option": (f"  # {release()}\n  # vendor-crds: set=a=b", "is for charts"),
    "unknown-rule": ("  # vendor-crds: accept=downgrad:*", "Did you mean `downgrade`?"),
    "stray-option": (f"  - ./{WIDGETS} # vendor-crds: split", "no address stands directly above"),
    "no-colon": (f"  # {release()}\n  # vendor-crds only=crds", "misspelt"),
    "bad-scheme": ("  # renovate: x\n  # htps://example.com/a.yaml", "scheme"),
    "two-addresses": (f"  # renovate: x\n  # {release()} {release()}", "follows the address"),
    "parted": (f"  # renovate: x\n\n  # {release()}", "empty line"),
    "outside": (f"  - a\nnamespace: x\n# renovate: x\n# {release()}", "outside the `resources`"),
    "password": ("  # renovate: x\n  # https://me:hunter2@example.com/a.yaml", "credentials"),
    "no-version": ("  # renovate: x\n  # oci://ghcr.io/acme/widgets", "CHART:VERSION"),
    "listed-twice": (f"  # {release()}\n  - {WIDGETS}\n  - ./{WIDGETS}", "already"),
    "unmarked": ("  # helmrelease:../app/release.yaml", "nothing marks"),
    "two-lists": (f"  - {WIDGETS}\nresources: []", "repeated"),
}


@pytest.mark.parametrize(("lines", "cause"), KUSTOMIZATIONS.values(), ids=KUSTOMIZATIONS)
def test_bad_kustomization_is_never_skipped(repo, upstream, lines, cause):
    repo.write("kustomization.yaml", f"resources:\n{lines}\n")
    for command in ("sync", "check"):
        outcome = repo.refuses(command)
        [finding] = outcome.findings()
        assert cause in finding["message"]
        assert finding["file"] == "kustomization.yaml" and finding["line"] > 1
        assert "hunter2" not in outcome.output
    assert upstream.seen == []


@pytest.mark.parametrize(("encoding", "cause"), [("utf-16", "UTF-16"), ("cp1252", "not UTF-8")])
def test_other_encodings_are_named(repo, encoding, cause):
    repo.write("kustomization.yaml", f"# café\nresources:\n{source()}\n".encode(encoding))
    assert cause in repo.refuses("sync").one("kustomization-invalid")["message"]


LOCKS = {
    "cut": (lambda text: text[:60], "damaged"),
    "conflict": (lambda text: f"<<<<<<< HEAD\n{text}", "merge markers"),
    "wrong-shape": (lambda text: '{"format": 1, "sources": [3]}', "damaged"),
    "escaping": (lambda text: text.replace('"crds.yaml"', '"../../README.md"'), "damaged"),
    "newer": (lambda text: text.replace('"format": 1', '"format": 2'), "Upgrade vendor-crds"),
}


@pytest.mark.parametrize(("damage", "cause"), LOCKS.values(), ids=LOCKS)
def test_damaged_lock(synced, damage, cause):
    synced.write(WIDGETS_LOCK, damage(synced.read(WIDGETS_LOCK)))
    for command in ("sync", "check", "list"):
        finding = synced.refuses(command).one("lock-invalid")
        assert finding["file"] == WIDGETS_LOCK and cause in finding["message"]


@pytest.mark.parametrize("args", [["nowhere"], ["notes.txt"], ["--refresh", "--mirror", "half"]])
def test_bad_arguments(synced, args):
    synced.write("notes.txt", "")
    assert synced.refuses("sync", *args).rules() == {"usage"}


def test_other_object_or_nested_crd_twice(repo, upstream):
    upstream[release()] = f"{crd()}---\n{DEPLOYMENT}"
    repo.write("mine.yaml", DEPLOYMENT)
    repo.declare(source(entry=WIDGETS), "- mine.yaml", "- child")
    repo.declare(source(options="only=crds"), name="child/kustomization.yaml")
    assert len(repo.refuses("sync", expect=1).findings("duplicate-object")) == 2


@pytest.mark.parametrize(
    "body",
    [f"%YAML 1.1\n---\n{crd()}", json.dumps(crd_body()).replace("/", "\\/")],
    ids=["directive", "escaped-slash"],
)
def test_yaml_that_kustomize_cannot_read(repo, upstream, body):
    upstream[release()] = body
    repo.declare(source())
    assert "split" in repo.refuses("sync").one("content-invalid")["message"]
    repo.declare(source(options="split"))
    repo.run("sync")
    assert "widgets.acme.example" in repo.build()


def test_list_does_not_call_an_unreadable_kustomization_empty(repo):
    repo.write("kustomization.yaml", f"```yaml\nresources:\n{source()}\n```\n")
    listed = repo.refuses("list")
    assert listed.rules() == {"kustomization-invalid"}
    assert listed.json["summary"] == "1 error, so sources may be missing from the list."
