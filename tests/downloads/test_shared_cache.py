"""In CI, where a fork's pull request can restore the cache, it holds only public downloads."""

import base64
import json
import shutil
import socket
import zlib
from contextlib import suppress
from hashlib import sha256

import pytest

from tests.cluster.releases import CHARTS, package
from tests.support.flux import kustomization, plain_object
from tests.support.git_host import GitHost
from tests.support.samples import dump, flux_object, tarball
from tests.support.server import status
from vendor_crds.fetch.access import Access
from vendor_crds.fetch.network import Network

pytestmark = pytest.mark.sampled

MARKER = "confidential"
# Large enough for its parsed form to be worth caching.
MANIFEST = plain_object("ConfigMap", MARKER, "apps", data={"padding": "x" * 20_000})
LOGIN = base64.b64encode(b"ann:sesame").decode()
FILE = "https://files.example/v1.0.0/a.yaml"
CI = {"GITHUB_ACTIONS": "true", "VENDOR_CRDS_PUBLIC_HOSTS": "127.0.0.1"}


@pytest.fixture
def cache(repo, tmp_path):
    repo.env["VENDOR_CRDS_CACHE"] = str(tmp_path / "cache")
    return tmp_path / "cache"


def holds_marker(cache):
    def inflated(stored):
        with suppress(zlib.error):
            return zlib.decompress(stored[stored.find(b"\x1f\x8b") :], wbits=31)
        return b""

    entries = [file.read_bytes() for file in cache.rglob("*") if file.is_file()]
    return any(MARKER.encode() in stored + inflated(stored) for stored in entries)


def build_folder(fleet, entry):
    fleet.add("app", kustomization("app"))
    fleet.repo.write("app/kustomization.yaml", dump({"resources": [entry], "namespace": "apps"}))


def apply_source(fleet, kind, url):
    source = flux_object(kind, "app", {"url": url, "ref": {"tag": "v1.0.0"}})
    fleet.add("app", source, kustomization("app", ".", sourceRef={"kind": kind, "name": "app"}))


def chart(fleet, upstream):
    fleet.publish({"templates/a.yaml": MANIFEST}, chart_version=f"1.0.0+{MARKER}")
    fleet.release()


def file(fleet, upstream):
    upstream[FILE] = MANIFEST
    build_folder(fleet, FILE)


def registry(fleet, upstream, challenge='Bearer realm="https://ghcr.io/token"'):
    blob = tarball({"a.yaml": MANIFEST})
    digest = f"sha256:{sha256(blob).hexdigest()}"

    def serve(handler):
        if "Authorization" not in handler.headers:
            return handler.answer(401, "", {"WWW-Authenticate": challenge})
        manifest = {"layers": [{"digest": digest}], "annotations": {"title": MARKER}}
        return handler.answer(200, blob if "/blobs/" in handler.path else manifest)

    upstream["https://ghcr.io/v2/*"] = serve
    upstream["https://ghcr.io/token"] = '{"token": "granted"}'
    apply_source(fleet, "OCIRepository", "oci://ghcr.io/acme/app")


def git(fleet, upstream, url="https://github.com/acme/app"):
    host = GitHost(upstream, fleet.repo.path.parent, fleet.repo.env)
    host.publish("acme/app", "v1.0.0", {f"{MARKER}.yaml": MANIFEST})
    apply_source(fleet, "GitRepository", url)
    return host


def netrc(fleet):
    fleet.repo.write("../home/.netrc", "machine 127.0.0.1 login ann password sesame\n")


def docker_login(fleet, upstream):
    logins = {"auths": {upstream.url.removeprefix("http://"): {"auth": LOGIN}}}
    fleet.repo.write("../home/.docker/config.json", json.dumps(logins))


def git_setting(fleet, key, value):
    fleet.repo.git("config", "--global", key, value)


def chart_with_netrc(fleet, upstream):
    chart(fleet, upstream)
    netrc(fleet)


def chart_behind_a_signed_index(fleet, upstream):
    entry = {"version": "1.0.0", "urls": ["https://storage.example/a.tgz"]}
    upstream[f"{CHARTS}/index.yaml"] = dump({"entries": {"widgets": [entry]}})
    upstream[entry["urls"][0]] = package({"templates/a.yaml": MANIFEST})
    fleet.add("acme", flux_object("HelmRepository", "acme", {"url": f"{CHARTS}?signature=a"}))
    fleet.release()


def file_with_netrc(fleet, upstream):
    file(fleet, upstream)
    netrc(fleet)


def file_with_githubs_token(fleet, upstream):
    upstream["/api/v3/repos/acme/app/contents/a.yaml"] = status(302, Location="/signed")
    upstream["/signed"] = MANIFEST
    fleet.repo.env |= {"GITHUB_SERVER_URL": upstream.url, "GITHUB_TOKEN": "secret"}
    fleet.repo.env["VENDOR_CRDS_MIRRORS"] += f" {upstream.url}/={upstream.url}/"
    build_folder(fleet, f"{upstream.url}/acme/app/raw/v1.0.0/a.yaml")


def registry_with_a_token_for_a_login(fleet, upstream):
    registry(fleet, upstream)
    docker_login(fleet, upstream)


def registry_with_a_basic_login(fleet, upstream):
    registry(fleet, upstream, 'Basic realm="registry"')
    docker_login(fleet, upstream)


def git_with_a_helper(fleet, upstream):
    git(fleet, upstream).login = "ann:sesame"
    git_setting(fleet, "credential.helper", "!f() { echo username=ann; echo password=sesame; }; f")


def git_with_a_header(fleet, upstream):
    git(fleet, upstream).login = "ann:sesame"
    git_setting(fleet, "http.extraHeader", f"Authorization: Basic {LOGIN}")


def git_sent_elsewhere(fleet, upstream):
    host = git(fleet, upstream, "https://github.com/other/app")
    host.publish("other/app", "v1.0.0", {"a.yaml": plain_object("Namespace", "public")})
    mirror = f"{upstream.url}/github.com"
    git_setting(fleet, f"url.{mirror}/acme/.insteadOf", f"{mirror}/other/")


def git_over_ssh(fleet, upstream):
    git(fleet, upstream, "ssh://git@github.com/acme/app")
    fleet.repo.env["VENDOR_CRDS_MIRRORS"] += f" ssh://git@={upstream.url}/"


PUBLIC = (chart, file, registry, git)
PRIVATE = (
    chart_with_netrc,
    chart_behind_a_signed_index,
    file_with_netrc,
    file_with_githubs_token,
    registry_with_a_token_for_a_login,
    registry_with_a_basic_login,
    git_with_a_helper,
    git_with_a_header,
    git_sent_elsewhere,
    git_over_ssh,
)


@pytest.mark.parametrize("publish", PRIVATE)
def test_private_source_is_kept_on_a_users_machine_only(fleet, repo, upstream, cache, publish):
    publish(fleet, upstream)
    assert MARKER in repo.text("build")
    assert MARKER in repo.text("build", "--offline") and holds_marker(cache)
    # CI now finds what it would find in a cache that an earlier release saved.
    assert MARKER in repo.text("build", env=CI)
    assert not holds_marker(cache)


@pytest.mark.parametrize("publish", PUBLIC)
def test_public_source_stays_cached_in_ci(fleet, repo, upstream, cache, publish):
    publish(fleet, upstream)
    repo.text("build", env=CI)
    upstream.seen.clear()
    assert MARKER in repo.text("build", env=CI)
    assert upstream.seen == []


@pytest.mark.parametrize("publish", PUBLIC)
def test_host_of_a_private_network_is_as_good_as_a_login(fleet, repo, upstream, cache, publish):
    publish(fleet, upstream)
    assert MARKER in repo.text("build", env={"CI": "true"})
    assert not holds_marker(cache)


def test_public_chart_is_kept_beside_a_private_source(fleet, repo, upstream, cache):
    git_with_a_helper(fleet, upstream)
    fleet.publish({"templates/a.yaml": plain_object("ConfigMap", "for-everyone")})
    fleet.release()
    assert MARKER in repo.text("build", env=CI)
    offline = repo.text("build", "--offline", env=CI, expect=None)
    assert "for-everyone" in offline and not holds_marker(cache)


def test_ci_keeps_everything_once_it_is_told_that_the_cache_is_private(
    fleet, repo, upstream, cache
):
    chart_with_netrc(fleet, upstream)
    repo.text("build", env=CI)
    gap = repo.run("build", "--offline", env=CI, expect=None).one("not-built")
    assert "VENDOR_CRDS_CACHE_SHARED=false" in str(gap)
    private = CI | {"VENDOR_CRDS_CACHE_SHARED": "false"}
    repo.text("build", env=private)
    assert MARKER in repo.text("build", "--offline", env=private)
    shutil.rmtree(cache)
    repo.text("build", env={"VENDOR_CRDS_CACHE_SHARED": "true"})
    assert not holds_marker(cache)


@pytest.mark.parametrize(
    ("addresses", "proxy", "expected"),
    [
        (["1.2.3.4"], "", True),
        (["1.2.3.4"], "http://127.0.0.1:1", False),
        (["1.2.3.4", "10.0.0.1"], "", False),
        (["100.64.0.1"], "", False),
        (["fd00::1"], "", False),
    ],
)
def test_only_a_host_on_the_internet_is_public(monkeypatch, addresses, proxy, expected):
    """The resolver is a stand-in, and nothing is called."""
    for name in ("no_proxy", "NO_PROXY", "all_proxy", "ALL_PROXY", "VENDOR_CRDS_PUBLIC_HOSTS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("https_proxy", proxy)
    entries = [(0, 0, 0, "", (address, 0)) for address in addresses]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: entries)
    access = Access(urls=frozenset([f"{CHARTS}/index.yaml"]))
    assert access.is_public(Network([], 1, 1)) is expected
