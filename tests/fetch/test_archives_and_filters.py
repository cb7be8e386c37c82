import pytest

from tests.support import needs
from tests.support.samples import (
    DEPLOYMENT,
    WIDGETS,
    bundle,
    crd,
    described,
    names_in,
    release,
    source,
    tarball,
    zipped,
)

FILES = {
    "widgets-1.0.0/config/crd/widget.yaml": crd(),
    "widgets-1.0.0/config/crd/deep/gadget.yml": crd("gadget"),
    "widgets-1.0.0/config/operator.yaml": DEPLOYMENT,
    "widgets-1.0.0/ci.yaml": "on: push\n",
    "widgets-1.0.0/README.md": "# Widgets\n",
}
BOTH = ["acme_widgets/gadgets.acme.example.yaml", "acme_widgets/widgets.acme.example.yaml"]


@pytest.mark.parametrize(("name", "pack"), [("x.tar.gz", tarball), ("x.zip", zipped)])
@pytest.mark.parametrize(
    "options", ["path=config/crd", "path=*/config/crd/**/*.y*ml", "only=crds", "include=*.example"]
)
def test_archive(repo, upstream, name, pack, options):
    upstream[release(file=name)] = pack(FILES)
    repo.declare(source(release(file=name), options))
    repo.run("sync")
    assert repo.vendored() == BOTH
    assert repo.read(f"vendor/{BOTH[1]}") == crd()
    repo.run("check")


def test_without_a_filter_other_kinds_stay_and_other_files_are_named(repo, upstream):
    upstream[release(file="x.tgz")] = tarball(FILES)
    repo.declare(source(release(file="x.tgz")))
    assert "ci.yaml" in repo.run("sync").one("file-skipped")["message"]
    assert repo.vendored() == ["acme_widgets/deployment_operator.yaml", *BOTH]


BAD = {
    "escape": (tarball({"../x.yaml": crd()}), "", "leads out"),
    "absolute": (zipped({"/tmp/x.yaml": crd()}), "", "leads out"),
    "link": (tarball({"a/x.yaml": ("../../secret",)}), "", "link"),
    "cut": (tarball(FILES)[:-20], "", "no whole"),
    "html": (b"<html>", "", "no whole"),
    "no-folder": (tarball(FILES), "path=deploy", "config/crd"),
    "broken-crd": (tarball({"a.yaml": crd(), "b.yaml": crd("b") + "\t["}), "", "b.yaml, line"),
    "two-copies": (tarball({"a.yaml": crd(), "b.yaml": described("widget", "B.")}), "", "copies"),
    "all-excluded": (tarball(FILES), "only=crds exclude=*", "nothing is left"),
}


@pytest.mark.parametrize(("data", "options", "cause"), BAD.values(), ids=BAD)
def test_bad_archive(repo, upstream, data, options, cause):
    upstream[release(file="x.tgz")] = data
    repo.declare(source(release(file="x.tgz"), options))
    [finding] = repo.refuses("sync").findings()
    assert cause in finding["message"]


def test_filter_cuts_upstream_text_and_reports_idle_globs(repo, upstream):
    odd = "# kept\n" + crd().replace("scope: Namespaced", "scope:   'Namespaced'  # so")
    upstream[release()] = f"{DEPLOYMENT}---\n{odd}{bundle('gadget')}"
    repo.declare(source(options="only=crds exclude=gadgets.*,typo.*"))
    assert "typo.*" in repo.run("sync").one("glob-unmatched")["message"]
    assert repo.read(WIDGETS) == odd


def test_split_can_be_switched_on_and_off(repo, upstream):
    upstream[release()] = bundle("widget", "gadget")
    repo.declare(source(options="only=crds"))
    repo.run("sync")
    whole = repo.snapshot()
    repo.edit("only=crds", "split")
    repo.run("sync")
    assert repo.vendored() == BOTH
    repo.edit("split", "only=crds")
    repo.run("sync")
    assert repo.snapshot() == whole


def test_object_name_cannot_choose_its_path(repo, upstream):
    upstream[release()] = DEPLOYMENT.replace("operator", "../../../x")
    repo.declare(source(options="split"))
    repo.run("sync")
    assert repo.vendored() == ["acme_widgets/deployment_..-..-..-x.yaml"]


@pytest.mark.slow
def test_real_bundle_splits_into_the_same_build(repo, upstream):
    upstream.folder = needs.shared("upstream")
    address = "https://github.com/rook/rook/raw/v1.18.8/deploy/examples/crds.yaml"
    repo.declare(source(address), name="whole/kustomization.yaml")
    repo.declare(source(address, "split"), name="split/kustomization.yaml")
    repo.run("sync")
    assert repo.build("whole") == repo.build("split")
    assert len(names_in(repo.build("split"))) == len(repo.vendored("split/vendor")) == 19
