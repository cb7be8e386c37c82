"""Upstream kustomizations that refer to release files and to other repositories."""

import json

import pytest

from tests.support import needs
from tests.support.git_host import GitHost
from tests.support.samples import bundle, crd, dump, release, source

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
