"""Upstream kustomizations that refer to release files and to other repositories."""

import json

import pytest

from tests.support import needs
from tests.support.git_host import GitHost
from tests.support.samples import bundle, crd, described, dump, release, source

SUITE = "https://github.com/acme/suite//crds?ref=v3.0.0"
GADGETS = "https://github.com/acme/gadgets//crds?ref=v2.0.0"
GADGET_FILES = {"crds/kustomization.yaml": "resources: [a.yaml]", "crds/a.yaml": crd("gadget")}
VENDOR = "vendor/acme_suite"


@pytest.fixture
def host(repo, upstream, tmp_path):
    host = GitHost(upstream, tmp_path, repo.env)
    upstream[release()] = bundle("widget", "gizmo")
    host.gadgets = host.publish("acme/gadgets", "v2.0.0", GADGET_FILES)
    repo.declare(source(SUITE))
    return host


def publish_suite(host, *parts, **fields):
    kustomization = dump({"resources": ["own.yaml", *parts], **fields})
    files = {"crds/kustomization.yaml": kustomization, "crds/own.yaml": crd("own")}
    return host.publish("acme/suite", "v3.0.0", files)


def resolved(repo):
    return json.loads(repo.read(f"{VENDOR}/vendor-crds.lock"))["sources"][0]["resolved"]


def test_each_part_is_vendored_as_written_and_locked(repo, host):
    commit = publish_suite(host, release(), GADGETS)
    assert not repo.run("sync").findings(level="warning")
    for name in ("own", "widget", "gizmo", "gadget"):
        assert repo.read(f"{VENDOR}/{name}s.acme.example.yaml") == crd(name)
    locked = resolved(repo)
    assert locked.pop(f"part:{release()}").startswith("sha256:")
    gadgets = "part:https://github.com/acme/gadgets?ref=v2.0.0"
    assert locked == {"commit": commit, gadgets: f"commit {host.gadgets}"}
    repo.run("check", "--online")


def test_remote_patch_applies_to_a_remote_resource(repo, upstream, host):
    needs.programs("kustomize")
    patch = release(file="patch.yaml")
    upstream[patch] = json.dumps([{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}])
    publish_suite(host, GADGETS, patches=[{"path": patch, "target": {"name": "gadgets.*"}}])
    repo.run("sync")
    assert "a: b" in repo.read(f"{VENDOR}/gadgets.acme.example.yaml")
    assert f"part:{patch}" in resolved(repo)


def test_missing_part_has_a_way_out(repo, host):
    publish_suite(host, release("v9.0.0"))
    message = repo.refuses("sync").one("fetch-failed")["message"]
    assert "crds/kustomization.yaml" in message and "v9.0.0" in message and "path=" in message
    repo.declare(source(SUITE, "path=own.yaml"), source(release()))
    repo.run("sync")
    assert len(repo.vendored()) == 2


def test_repositories_that_include_each_other(repo, host):
    publish_suite(host, GADGETS)
    host.publish("acme/gadgets", "v2.0.0", {"crds/kustomization.yaml": f"resources: ['{SUITE}']"})
    assert "includes itself" in repo.refuses("sync").one("render-failed")["message"]


@pytest.mark.parametrize("part", ["file", "repository"])
def test_other_bytes_at_a_pinned_part_need_consent(repo, upstream, host, part):
    publish_suite(host, release(), GADGETS)
    repo.run("sync")
    if part == "file":
        upstream[release()] = f"{crd('gizmo')}---\n{described('widget', 'new')}"
    else:
        changed = GADGET_FILES | {"crds/a.yaml": described("gadget", "new")}
        host.publish("acme/gadgets", "v2.0.0", changed)
    for command in (("sync", "--refresh"), ("check", "--online")):
        message = repo.refuses(*command, expect=1).one("upstream-changed")["message"]
        assert (release() if part == "file" else "acme/gadgets") in message
    repo.run("sync", "--refresh", "--accept-upstream")
    repo.run("check", "--online")


def test_floating_part_moves_only_with_refresh(repo, upstream, host):
    floating = "https://github.com/acme/widgets/raw/main/crds.yaml"
    upstream[floating] = crd()
    publish_suite(host, floating)
    repo.run("sync").one("floating-ref")
    upstream[floating] = described("widget", "new")
    (repo / VENDOR / "owns.acme.example.yaml").unlink()
    assert "sync --refresh" in repo.refuses("sync", expect=1).one("upstream-changed")["message"]
    repo.run("sync", "--refresh")
    assert repo.read(f"{VENDOR}/widgets.acme.example.yaml") == described("widget", "new")


def test_choosing_files_with_path_is_no_upstream_change(repo, host):
    publish_suite(host, release())
    repo.declare(source(SUITE, "path=own.yaml"))
    repo.run("sync")
    repo.edit("path=own.yaml", "only=crds")
    repo.run("sync")
    assert len(repo.vendored()) == 3
