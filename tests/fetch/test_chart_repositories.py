import base64
import json
import os

import pytest
import requests
import yaml

from tests.support import needs
from tests.support.registry import running_registry
from tests.support.samples import chart_files, crd, dump, source, tarball
from tests.support.server import Server, reach_directly, status

INDEX = "https://charts.acme.example/stable/index.yaml"
WIDGET = "acme_widgets/widgets.acme.example.yaml"
LOGIN = base64.b64encode(b"me:pw").decode()
VERSIONS = ("1.0.0", "1.1.0+b1", "2.0.0")


def package(version):
    return tarball(chart_files({"crds/a.yaml": f"# {version}\n{crd()}"}, chart_version=version))


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as running:
        running.digests = {version: running.push(package(version)) for version in VERSIONS}
        yield running


@pytest.fixture
def index(repo, upstream, tmp_path):
    """What `helm repo index` makes of three packages, all served."""
    needs.programs("helm")
    folder = upstream.folder = tmp_path / "site"
    stable = folder / "charts.acme.example/stable"
    stable.mkdir(parents=True)
    for number, version in enumerate(VERSIONS):
        (stable / f"widgets-{number}.tgz").write_bytes(package(version))
    repo.execute("helm", "repo", "index", stable)
    return yaml.safe_load((stable / "index.yaml").read_text())


def pin_chart(repo, version, name="kustomization.yaml"):
    repo.declare(source(f"helm+https://charts.acme.example/stable/widgets:{version}"), name=name)


def test_index_is_read_once_for_all_its_charts(repo, upstream, index):
    for number, version in enumerate(("v1.0.0", "1.1.0+b1")):
        pin_chart(repo, version, f"k{number}/kustomization.yaml")
    repo.run("sync")
    assert repo.read(f"k0/vendor/{WIDGET}").startswith("# 1.0.0\n")
    assert repo.read(f"k1/vendor/{WIDGET}").startswith("# 1.1.0+b1\n")
    assert len(upstream.seen) == 3


def test_json_index_with_invalid_entries_and_an_oci_link(repo, upstream, registry):
    entries = [
        None,
        {"version": "9"},
        {"version": "2.0.0", "urls": ["oci://ghcr.io/acme/widgets:2.0.0"]},
    ]
    upstream[INDEX] = json.dumps({"entries": {"widgets": entries, "broken": 3}})
    pin_chart(repo, "2.0.0")
    repo.run("sync", "--mirror", f"https://ghcr.io/=http://{registry.host}/")
    assert repo.read(f"vendor/{WIDGET}").startswith("# 2.0.0\n")


def test_bad_index_answers(repo, upstream, index):
    pin_chart(repo, "1.5.0")
    assert "1.0.0, 1.1.0+b1, 2.0.0" in repo.refuses("sync").one("version-unknown")["message"]
    repo.edit("widgets:1.5.0", "widget:2.0.0")
    assert "It has: widgets" in repo.refuses("sync").one("version-unknown")["message"]
    pin_chart(repo, "2.0.0")
    index["entries"]["widgets"][0]["digest"] = "f" * 64
    upstream[INDEX] = dump(index)
    assert "f" * 64 in repo.refuses("sync").one("digest-mismatch")["message"]
    upstream[INDEX] = "<html>"
    assert "no Helm repository" in repo.refuses("sync").one("content-invalid")["message"]


def test_oci_by_tag_and_by_digest(repo, registry):
    reach_directly(repo, f"http://{registry.host}")
    digest = registry.digests["2.0.0"]
    for pin, version in (
        (":1.1.0+b1", "1.1.0+b1"),
        (f":2.0.0@{digest}", "2.0.0"),
        (f"@{digest}", "2.0.0"),
    ):
        repo.declare(source(f"oci://{registry.host}/acme/widgets{pin}"))
        repo.run("sync")
        assert repo.read(f"vendor/{WIDGET}").startswith(f"# {version}\n")
        assert registry.digests[version] in repo.read("vendor/acme_widgets/vendor-crds.lock")
        repo.run("check", "--online")
    repo.declare(source(f"oci://{registry.host}/acme/widgets:1.2.0"))
    assert "1.1.0+b1, 2.0.0" in repo.refuses("sync").one("version-unknown")["message"]


@pytest.fixture
def gate(repo, upstream, registry):
    """The registry behind a token service, with its blobs on another host, as on ghcr.io."""

    def relay(handler, path):
        accept = {"Accept": handler.headers["Accept"]}
        answer = requests.get(f"http://{registry.host}{path}", headers=accept, timeout=10)
        handler.answer(answer.status_code, gate.tamper(path, answer.content))

    def guard(handler):
        if handler.headers.get("Authorization") != "Bearer granted":
            challenge = 'Bearer realm="https://ghcr.io/token",service="ghcr.io"'
            return status(401, WWW_Authenticate=challenge)(handler)
        path = handler.path.removeprefix("/ghcr.io")
        if "/blobs/" in path:
            return status(307, Location=f"{storage.url}{path}")(handler)
        return relay(handler, path)

    def grant(handler):
        assert "scope=repository%3Aacme%2Fwidgets%3Apull" in handler.path
        allowed = not gate.private or handler.headers.get("Authorization") == f"Basic {LOGIN}"
        handler.answer(*((200, {"access_token": "granted"}) if allowed else (401,)))

    with Server() as storage:
        gate = storage
        reach_directly(repo, storage.url)
        gate.private, gate.tamper = False, lambda path, body: body
        storage["/*"] = lambda handler: relay(handler, handler.path)
        upstream["https://ghcr.io/v2/*"], upstream["https://ghcr.io/token"] = guard, grant
        repo.declare(source("oci://ghcr.io/acme/widgets:1.0.0"))
        yield gate


def test_anonymous_token_stays_off_the_blob_host(repo, gate):
    repo.run("sync")
    assert [seen.headers.get("Authorization") for seen in gate.seen] == [None]


@pytest.mark.parametrize("store", ["helm", "docker", "helper"])
def test_logins(repo, upstream, gate, tmp_path, store):
    gate.private = True
    assert "helm registry login" in repo.refuses("sync").one("login-failed")["message"]
    host = upstream.url.removeprefix("http://")
    config = (
        {"credHelpers": {host: "test"}} if store == "helper" else {"auths": {host: {"auth": LOGIN}}}
    )
    file = ".config/helm/registry/config.json" if store == "helm" else ".docker/config.json"
    repo.write(f"../home/{file}", json.dumps(config))
    repo.write(
        "../bin/docker-credential-test", """#!/bin/sh\necho '{"Username":"me","Secret":"pw"}'"""
    )
    (tmp_path / "bin/docker-credential-test").chmod(0o755)
    path = f"{tmp_path / 'bin'}{os.pathsep}{repo.env['PATH']}"
    repo.run("sync", env={"PATH": path, "HELM_CONFIG_HOME": str(tmp_path / "home/.config/helm")})
    assert repo.vendored() == [WIDGET]


def test_mirror_does_not_get_the_registrys_login(repo, upstream, gate):
    repo.write("../home/.docker/config.json", json.dumps({"auths": {"ghcr.io": {"auth": LOGIN}}}))
    repo.run("sync")
    assert LOGIN not in str(upstream.seen)


@pytest.mark.parametrize("part", ["blobs", "manifests"])
def test_tampering_is_noticed(repo, registry, gate, part):
    repo.edit(":1.0.0", f":1.0.0@{registry.digests['1.0.0']}")
    gate.tamper = lambda path, body: body + b" " if part in path else body
    repo.refuses("sync").one("digest-mismatch")
