import json
import re
import shutil
import time

import pytest

from tests.support import needs
from tests.support.samples import (
    DEPLOYMENT,
    WIDGETS,
    WIDGETS_LOCK,
    bundle,
    crd,
    crd_body,
    described,
    dump,
    names_in,
    release,
    source,
    version,
)


@pytest.mark.slow
def test_real_kustomization_is_vendored_byte_for_byte(repo, upstream):
    upstream.folder = needs.shared("upstream")
    original = needs.shared("cases/k8s-gitops/kustomization.yaml").read_text()
    repo.write("kustomization.yaml", original)

    repo.run("sync", "--commit")

    assert repo.read() == original
    pairs = re.findall(r"# https://(\S+)\n  - (\S+)", original)
    assert len(pairs) == len(upstream.seen) == 21
    for address, entry in pairs:
        assert (repo / entry).read_bytes() == (upstream.folder / address).read_bytes()
    assert repo.git("status", "--porcelain") == ""
    assert repo.text("check") == "Up to date: 21 sources, 78 CRDs.\n"
    assert len(names_in(repo.build())) == 78


@pytest.mark.slow
def test_shipped_pins_sync_into_protected_crds(repo, upstream):
    upstream.folder = needs.shared("upstream")
    repo.write("kustomization.yaml", (needs.PROJECT / "setup/crds/kustomization.yaml").read_text())
    assert "vendor-crds sync" in repo.run("check", expect=1).findings("not-synced")[0]["message"]
    repo.run("sync")
    built = repo.build()
    assert built.count("fluxcd.io/prune: disabled") == len(names_in(built)) == 39


def test_nothing_to_do_makes_no_request_and_no_write(synced, upstream):
    stamp = (synced / WIDGETS).stat().st_mtime_ns
    assert synced.run("sync").json["changed"] is False
    assert upstream.seen == []
    assert (synced / WIDGETS).stat().st_mtime_ns == stamp


def test_bump_fetches_only_that_source_and_says_what_changed(synced, upstream):
    upstream[release(project="gears")] = crd("gear")
    synced.declare(source(entry=f"./{WIDGETS}"), source(release(project="gears")))
    synced.run("sync")
    upstream.seen.clear()
    synced.edit("widgets/releases/download/v1.0.0", "widgets/releases/download/v1.1.0")
    assert re.search(r"acme/widgets +v1.0.0 -> v1.1.0 +1 CRD changed\n", synced.text("sync"))
    assert len(upstream.seen) == 1
    synced.edit("v1.1.0", "v1.0.0")
    assert "v1.1.0 -> v1.0.0 (downgrade)" in synced.text("sync")


def test_summary_names_versions_that_come_and_go(synced, upstream):
    widget = crd("widget", version(served=False), version("v2", storage=False))
    upstream[release("v3.0.0")] = widget + bundle("gadget", "gizmo")
    synced.edit("v1.0.0", "v3.0.0")
    assert "1 CRD added, 1 CRD changed, v2 now served, v1 no longer served" in synced.text("sync")


def test_address_is_fetched_once_for_two_kustomizations(repo, upstream):
    upstream[release()] = bundle("widget", "gadget")
    repo.declare(source(), name="a b/ünï/kustomization.yml")
    repo.declare(source(options="split"), name="[x]/Kustomization")
    repo.run("sync", "--commit")
    assert len(upstream.seen) == 1
    assert len(repo.run("list").json["sources"]) == 2
    assert repo.git("status", "--porcelain") == ""


def test_downloads_overlap(repo, upstream):
    waiting = []

    def answer_once_all_wait(handler):
        waiting.append(handler)
        for _ in range(500):
            if len(waiting) == 4:
                return handler.answer(200, crd(handler.path.split("/")[3]))
            time.sleep(0.01)
        return handler.answer(404)

    upstream["https://github.com/*"] = answer_once_all_wait
    repo.declare(*(source(release(project=name)) for name in "abcd"))
    repo.run("sync")
    assert len(repo.vendored()) == 4


def test_same_pins_give_same_bytes_whatever_the_way_there(synced, upstream):
    synced.edit("v1.0.0", "v1.1.0")
    synced.run("sync")
    bumped = synced.snapshot()
    shutil.rmtree(synced / "vendor")
    synced.run("sync")
    assert synced.snapshot() == bumped
    assert "127.0.0.1" not in synced.read(WIDGETS_LOCK)


def test_dry_run_reports_and_writes_nothing(synced):
    synced.edit("v1.0.0", "v1.1.0")
    assert synced.refuses("sync", "--dry-run", "--commit", expect=0).json["changed"] is True


def test_files_of_another_tool_are_taken_over_and_stale_ones_named(repo, upstream):
    upstream[release()] = described("widget", "New.")
    upstream[release(project="gears")] = crd("gear")
    repo.declare(
        source(entry="vendor/a.yaml"), source(release(project="gears"), entry="vendor/b.yaml")
    )
    repo.write("vendor/a.yaml", crd("widget"))
    repo.write("vendor/b.yaml", crd("gear"))
    repo.commit()
    assert "vendor/a.yaml was stale" in repo.run("sync").one("taken-over")["message"]
    repo.run("check")


@pytest.mark.parametrize(
    "body",
    [
        json.dumps(crd_body(), indent="\t"),
        dump({"apiVersion": "v1", "kind": "List", "items": [crd_body()]}),
        "\ufeff# licence\n---\n" + crd().replace("\n", "\r\n") + "...\n---\n",
    ],
    ids=["json", "list", "bom-crlf"],
)
@pytest.mark.parametrize("options", ["", "split"])
def test_bodies_of_every_shape(repo, upstream, body, options):
    upstream[release()] = body
    repo.declare(source(options=options))
    repo.run("sync")
    assert repo.run("list").json["sources"][0]["crds"] == ["widgets.acme.example"]
    assert options or repo.read(WIDGETS) == body
    assert names_in(repo.build()) == ["widgets.acme.example"]


def test_default_paths_hold_no_version_and_never_collide(repo, upstream):
    base = "https://github.com/acme/widgets/raw/v1.0.0"
    addresses = [f"{base}/a/crd.yaml", f"{base}/b/CRD.yaml", release(file="crds-1.0.0.yaml")]
    for address, name in zip(addresses, ("a", "b", "c"), strict=True):
        upstream[address] = crd(name)
    repo.declare(*map(source, addresses))
    repo.run("sync")
    assert repo.vendored() == [f"acme_widgets/{name}.yaml" for name in ("b_CRD", "crd", "crds")]


def test_renamed_entry_moves_the_file(synced):
    synced.edit(WIDGETS, "vendor/mine/all.yaml")
    synced.run("check", expect=1)
    synced.run("sync")
    assert synced.vendored() == ["mine/all.yaml"]
    assert not (synced / "vendor/acme_widgets").exists()
    synced.run("check")


def test_other_kinds_are_kept_and_listed(repo, upstream):
    upstream[release()] = f"{crd()}---\n{DEPLOYMENT}"
    repo.declare(source())
    assert "Deployment (1)" in repo.run("sync").one("other-objects")["message"]
    assert "kind: Deployment" in repo.read(WIDGETS)


@pytest.mark.parametrize("upstream_end", ["\n", "\r\n"])
@pytest.mark.parametrize("autocrlf", ["true", "input"])
def test_checkout_with_autocrlf_is_current(repo, upstream, autocrlf, upstream_end):
    upstream[release()] = crd().replace("\n", upstream_end)
    repo.git("config", "core.autocrlf", autocrlf)
    repo.declare(source())
    repo.run("sync", "--commit")
    clone = repo.clone("clone", "--config", f"core.autocrlf={autocrlf}")
    clone.run("check")
    clone.run("check", "--staged")
    assert clone.refuses("sync", "--refresh", "--commit", expect=0).json["commit"] is None


def test_works_outside_git_and_skips_what_git_ignores(repo, upstream):
    upstream[release()] = crd()
    repo.declare(source(), name="scratch/kustomization.yaml")
    repo.write(".gitignore", "scratch/\n")
    assert "vendor-crds adopt" in repo.run("sync").one("no-sources")["message"]
    shutil.rmtree(repo / ".git")
    repo.run("sync")
    assert repo.vendored("scratch/vendor") == ["acme_widgets/crds.yaml"]


def test_list_gives_the_documented_keys(synced):
    assert synced.run("list").json["sources"] == [
        {
            "file": "kustomization.yaml",
            "line": 5,
            "address": release(),
            "dependency": "acme/widgets",
            "version": "v1.0.0",
            "state": "current",
            "files": [WIDGETS],
            "crds": ["gadgets.acme.example", "widgets.acme.example"],
        }
    ]
