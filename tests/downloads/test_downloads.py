import gzip
import hashlib
import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

from tests.support import needs
from tests.support.git_host import GitHost
from tests.support.registry import running_registry
from tests.support.repo import Repo, isolated_env
from tests.support.samples import tarball
from tests.support.server import Server, in_turn, status
from tests.support.unreachable import refusing_port, silent_port
from vendor_crds import limits
from vendor_crds.downloads.downloader import Downloads, GitRef, OciRef
from vendor_crds.fetch.address import parse_address
from vendor_crds.fetch.http import NotFound
from vendor_crds.fetch.network import Network
from vendor_crds.fetch.unpack import Budget, unpack
from vendor_crds.files.cache import Cache
from vendor_crds.findings import Failure

pytestmark = pytest.mark.sampled

PINNED = parse_address("https://files.example/v1.0.0/crds.yaml")
FLOATING = parse_address("https://files.example/latest/crds.yaml")
GIT = "https://github.com/acme/widgets"
OCI = "oci://ghcr.io/acme/manifests"
REGISTRY_API = "https://ghcr.io/v2/acme/manifests"
V1 = GitRef(tag="v1.0.0")
ONE, TWO = (f"apiVersion: v1\nkind: {kind}".encode() for kind in ("One", "Two"))


@pytest.fixture(autouse=True)
def env(tmp_path, upstream, monkeypatch):
    """Every scheme leads to `upstream`, and ssh is never started."""
    prefixes = ("https://", "http://", "ssh://git@", "ssh://", "git@")
    mirrors = [f"{prefix}={upstream.url}/" for prefix in prefixes]
    mirrors.append(f"git@github.com:={upstream.url}/github.com/")
    env = isolated_env(tmp_path / "home") | {
        "VENDOR_CRDS_MIRRORS": " ".join(mirrors),
        "VENDOR_CRDS_CACHE": str(tmp_path / "cache"),
        "GIT_SSH_COMMAND": "false",
    }
    for name in set(os.environ) - {"REQUIRE_TOOLS", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    return env


@contextmanager
def run(*mirrors, offline=False, timeout=60):
    with Network(mirrors, timeout, 8) as network, Cache() as cache:
        yield Downloads(network, cache, offline=offline)


def contents(artifact):
    artifact.preload(artifact.names)
    return {name: artifact.read(name).decode() for name in artifact.names}


def failure(call, *args, **options):
    with pytest.raises(Failure) as raised:
        call(*args, **options)
    found = raised.value.finding
    return f"{found.rule}: {found.cause} {found.remedy}"


# Files


def test_pinned_file_is_downloaded_once_ever_whatever_the_mirror(upstream):
    upstream[PINNED.location] = ONE
    with run() as downloads, ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(downloads.file, [PINNED] * 4)
    assert first == ONE and all(other is first for other in others)
    with run(f"https://={upstream.url}/elsewhere/") as downloads:
        assert downloads.file(PINNED) == ONE
    assert len(upstream.seen) == 1


def test_floating_file_is_stale_only_offline(upstream):
    upstream[FLOATING.location] = in_turn(ONE, TWO, status(404))
    for expected in (ONE, TWO):
        with run() as downloads:
            assert downloads.file(FLOATING) == downloads.file(FLOATING) == expected
    with run() as downloads, pytest.raises(NotFound):
        downloads.file(FLOATING)
    with run(offline=True) as downloads:
        assert downloads.file(FLOATING) == TWO
    assert len(upstream.seen) == 3


def test_offline_miss_says_how_to_fill_the_cache(upstream, tmp_path):
    with run(offline=True) as downloads:
        for message in (
            failure(downloads.file, PINNED),
            failure(downloads.git, GIT, V1),
            failure(downloads.git, GIT, GitRef(commit="a" * 40)),
            failure(downloads.oci, OCI, OciRef(semver="*")),
            failure(downloads.oci, OCI, OciRef()),
        ):
            assert "is not in the cache Run once without --offline" in message
    (tmp_path / "cache").chmod(0o777)
    with run(offline=True) as downloads:
        assert "other users can write" in failure(downloads.file, PINNED)
    assert upstream.seen == []


def test_warm_run_does_not_import_requests(upstream):
    upstream[PINNED.location] = ONE
    serve_artifact(upstream, "1.0.0", {"a.yaml": "one"})
    script = f"""
import sys
from vendor_crds.files.cache import Cache
from vendor_crds.downloads.downloader import Downloads, OciRef
from vendor_crds.fetch.address import parse_address
from vendor_crds.fetch.network import Network
downloads = Downloads(Network([], 60, 1), Cache(), offline=False)
downloads.file(parse_address({PINNED.text!r}))
downloads.oci({OCI!r}, OciRef(tag="1.0.0"))
print("requests" in sys.modules)
"""
    argv = [sys.executable, "-c", script]
    answers = [subprocess.check_output(argv, cwd=needs.PROJECT) for _ in range(2)]
    assert answers == [b"True\n", b"False\n"]


def test_address_cannot_lead_out_of_its_mirror(upstream):
    with Server() as other:
        mirrors = (f"https://={upstream.url}/public/", f"https://files.example={upstream.url}")
        upstream["/public/a.example/moved.yaml"] = status(
            302, Location=f"https://files.example@127.0.0.1:{other.server_port}/a.yaml"
        )
        with run(*mirrors) as downloads:
            for path in ("../../private.yaml", "%2e%2e/%2E%2E/private.yaml", "moved.yaml"):
                address = parse_address(f"https://a.example/{path}")
                assert "leads out of its mirror" in failure(downloads.file, address)
        assert len(upstream.seen) == 1 and other.seen == []


# Git


@pytest.fixture
def host(upstream, tmp_path, env):
    host = GitHost(upstream, tmp_path, env)
    host.release = partial(host.publish, "acme/widgets")
    host.repo = Repo(tmp_path / "git-host/github.com/acme/widgets", env)
    return host


def test_flux_refs_in_the_controllers_order(host):
    commits = {tag: host.release(tag, {"v": tag}) for tag in ("v1.0.0", "v1.1.0", "v1.2", "v2.0.0")}
    host.repo.git("branch", "master", commits["v1.2"])
    host.repo.git("branch", "v1.0.0", commits["v2.0.0"])
    host.repo.git("update-ref", "refs/pull/7/head", commits["v1.1.0"])
    every = GitRef(commits["v1.2"], "refs/pull/7/head", ">=2", "v1.0.0", "main")
    expected = {
        every: ("v1.2", commits["v1.2"]),
        every._replace(commit=""): ("v1.1.0", "refs/pull/7/head"),
        every._replace(commit="", name=""): ("v1.0.0", "v1.0.0"),
        GitRef(name="refs/tags/v1.1.0^{}"): ("v1.1.0", "v1.1.0"),
        GitRef(semver="1.x", branch="main"): ("v1.1.0", "v1.1.0"),
        GitRef(branch="v1.0.0"): ("v2.0.0", "v1.0.0"),
        GitRef(): ("v1.2", "master"),
    }
    with run() as downloads:
        for ref, (content, label) in expected.items():
            artifact = downloads.git(GIT, ref)
            assert contents(artifact) == {"v": content}
            assert artifact.files["v"].address == f"{GIT}@{label}"
            assert downloads.git(GIT, ref) is artifact


@pytest.mark.parametrize(
    "url", ["ssh://git@github.com/acme/widgets", "git@github.com:acme/widgets", "http" + GIT[5:]]
)
def test_other_spellings_of_a_repository(host, url):
    host.release("v1.0.0", {"a.yaml": "one"})
    with run() as downloads:
        assert contents(downloads.git(url, V1)) == {"a.yaml": "one"}


def test_ssh_mirror_takes_the_short_spelling_with_any_user(host, upstream):
    host.release("v1.0.0", {"a.yaml": "one"})
    with run(f"ssh://deploy@={upstream.url}/") as downloads:
        assert contents(downloads.git("deploy@github.com:acme/widgets", V1)) == {"a.yaml": "one"}


@pytest.mark.parametrize(
    ("address", "rest"),
    [
        ("HTTPS://a.example/A", "a.example/A"),
        (" https://a.example/A", "a.example/A"),
        ("deploy@a.example:/srv/a", "deploy@a.example/srv/a"),
    ],
)
def test_no_spelling_gets_past_a_mirror(upstream, address, rest):
    """This asks only for the route, so that a fault here would send nothing."""
    assert Network([], 1, 1).route(address, allow_http=False) == f"{upstream.url}/{rest}"


def test_pinned_revisions_need_no_request_the_second_time(host, upstream):
    commit = host.release("v1.0.0", {"a.yaml": "one", "unread.yaml": "two"})
    for _ in range(2):
        upstream.seen.clear()
        with run() as downloads:
            for artifact in (
                downloads.git(GIT, V1),
                downloads.git(GIT, GitRef(commit=commit)),
                downloads.git_revision(GIT, "v1.0.0", floating=False),
            ):
                artifact.preload(artifact.names)
                assert artifact.read("a.yaml") == b"one"
    assert upstream.seen == []


def test_what_can_move_is_resolved_again_and_is_stale_only_offline(host, upstream):
    def read_all(downloads):
        refs = (GitRef(branch="main"), GitRef(semver="*"), GitRef(tag="latest"), GitRef(tag="v1"))
        artifacts = [downloads.git(GIT, ref) for ref in refs]
        artifacts.append(downloads.git_revision(GIT, "HEAD", floating=True))
        artifacts.append(downloads.git_revision(GIT, "docs-1.0.0", floating=False))
        return {artifact.read("v").decode() for artifact in artifacts}

    for version in ("1.0.0", "1.1.0"):
        host.release(version, {"v": version})
        host.repo.git("tag", "--force", "latest")
        host.repo.git("tag", "--force", "v1")
        host.repo.git("branch", "--force", "docs-1.0.0")
        with run() as downloads:
            assert read_all(downloads) == {version}
    upstream.seen.clear()
    with run() as downloads:
        assert read_all(downloads) == {"1.1.0"}
    assert not any(b"command=fetch" in request.body for request in upstream.seen)
    upstream["https://github.com/*"] = status(404)
    with run() as downloads:
        assert "not found" in failure(downloads.git, GIT, GitRef(branch="main"))
    upstream.seen.clear()
    with run(offline=True) as downloads:
        assert read_all(downloads) == {"1.1.0"}
    assert upstream.seen == []


def test_only_what_is_read_is_downloaded_and_the_rest_comes_later(host):
    host.release("v1.0.0", {"a.yaml": "one", "big.bin": os.urandom(1_000_000), "d/b.yaml": "two"})
    with run() as downloads:
        assert downloads.git(GIT, V1).read("a.yaml") == b"one"
    with run(offline=True) as downloads:
        artifact = downloads.git(GIT, V1)
        artifact.preload(artifact.names)
        assert artifact.read("a.yaml") == b"one" and artifact.read("absent") is None
        assert f"d/b.yaml of {GIT} is not in the cache" in failure(artifact.read, "d/b.yaml")
    host.release("v1.0.0", {"d/b.yaml": "the tag has moved"})
    with run() as downloads:
        assert downloads.git(GIT, V1).read("d/b.yaml") == b"two"
    assert host.bytes_sent < 100_000


def fetches(upstream):
    # git compresses a request that is long.
    bodies = (
        gzip.decompress(seen.body) if seen.headers.get("Content-Encoding") == "gzip" else seen.body
        for seen in upstream.seen
    )
    return sum(b"command=fetch" in body for body in bodies)


def test_many_folders_do_not_cost_a_fetch_each(host, upstream):
    files = {f"app{number}/a.yaml": f"{number}\n" for number in range(100)}
    host.release("v1.0.0", files | {"big.bin": os.urandom(1_000_000)})
    with run() as downloads:
        assert {name: downloads.git(GIT, V1).read(name).decode() for name in files} == files
    assert fetches(upstream) <= 10
    assert host.bytes_sent < 100_000


@pytest.mark.parametrize("name", ["data.json", "data.yaml"])
def test_reading_ahead_does_not_use_up_the_limit(host, monkeypatch, name):
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", 100_000)
    files = {f"app{number}/a.yaml": f"{number}\n" for number in range(10)} | {"z/z.txt": "z"}
    host.release("v1.0.0", files | {f"assets/{name}": os.urandom(200_000)})
    with run() as downloads:
        assert {name: downloads.git(GIT, V1).read(name).decode() for name in files} == files


def test_preload_is_one_fetch_and_threads_share_a_repository(host, upstream, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VENDOR_CRDS_CACHE", str(tmp_path / "file/cannot-be-created"))
    files = {f"{number % 4}/{number}.yaml": f"{number}\n" * 5000 for number in range(40)}
    host.release("v1.0.0", files)
    with run() as downloads:
        assert contents(downloads.git(GIT, V1)) == files
    assert fetches(upstream) == 2  # One for the commit, and one for all files.
    with run() as downloads, ThreadPoolExecutor(8) as pool:
        texts = pool.map(lambda name: downloads.git(GIT, V1).read(name).decode(), files)
        assert list(texts) == list(files.values())


def test_links_are_followed_inside_the_repository_only(host, tmp_path):
    (tmp_path / "secret").write_text("secret")
    links = {
        "file": "real/a",
        "chain": "file",
        "folder": "real",
        "real/up": "../other",
        "through": "folder/up/../real/a",
        "real/top": "..",
        "loop": "loop",
        "dangling": "nothing",
        "absolute": str(tmp_path / "secret"),
        "outside": "../" * 20 + str(tmp_path / "secret"),
    }
    files = {"real/a": "a", "other/b": "b"} | {name: (text,) for name, text in links.items()}
    host.release("v1.0.0", files)
    expected = dict.fromkeys(["real/a", "file", "chain", "folder/a", "through"], "a")
    expected |= dict.fromkeys(["other/b", "real/up/b", "folder/up/b"], "b")
    for offline in (False, True):
        with run(offline=offline) as downloads:
            assert contents(downloads.git(GIT, V1)) == expected


def test_server_that_hands_out_commits_only_by_name(host, upstream):
    host.release("v1.0.0", {"a.yaml": "one"})
    host.release("v2.0.0", {"a.yaml": "two"})
    host.repo.git("config", "uploadpack.allowFilter", "false")
    serve = upstream.routes["/github.com/*"]

    def first_protocol(handler):
        del handler.headers["Git-Protocol"]
        serve(handler)

    upstream["https://github.com/*"] = first_protocol
    with run() as downloads:
        assert contents(downloads.git(GIT, V1)) == {"a.yaml": "one"}


def test_crafted_repositories_are_refused(host, monkeypatch):
    host.release("v1.0.0", {"a": "one"})

    def tag(name, tree):
        host.repo.git("tag", name, host.repo.git("commit-tree", "-m", name, tree))
        return GitRef(tag=name)

    def folder(names, tree):
        return host.repo.git("mktree", input="".join(f"040000 tree {tree}\t{n}\n" for n in names))

    tree = host.repo.git("rev-parse", "HEAD^{tree}")
    dots = tag("dots", folder([".."], tree))
    for _ in range(9):
        tree = folder("0123456789", tree)
    repeated = tag("repeated", tree)
    links = {f"{level}/{n}": (f"../{level + 1}",) for level in range(9) for n in range(10)}
    host.release("links", links | {"9/a": "one"})
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", limits.MIB)
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 10_000)
    with run() as downloads:
        assert "path-unsafe" in failure(downloads.git, GIT, dots)
        assert "limit-exceeded" in failure(downloads.git, GIT, repeated)
        assert "limit-exceeded" in failure(downloads.git, GIT, GitRef(tag="links"))


def test_only_remote_addresses_and_plain_refs_reach_git(host, upstream):
    host.release("v1.0.0", {"a.yaml": "one"})
    urls = [
        f"file://{host.repo.path}",
        str(host.repo.path),
        "ext::false",
        "--upload-pack=false",
        "ssh://-oProxyCommand=false/a",
        "git@github.com:-a",
        f"git://127.0.0.1:{upstream.server_port}/a",
        "https://me:hunter2@github.com/acme/widgets",
        "https://github.com/%2e%2e/a",
        f"{GIT}\n",
    ]
    refs = [GitRef(commit="main"), GitRef(name="--all"), GitRef(tag="a:b"), GitRef(branch="a\0")]
    with run() as downloads:
        messages = [failure(downloads.git, url, V1) for url in urls]
        messages += (failure(downloads.git, GIT, ref) for ref in refs)
        messages += (
            failure(downloads.git_revision, GIT, n, floating=True) for n in ("", "+a", "*")
        )
    assert all(text.startswith("source-invalid") and "hunter2" not in text for text in messages)
    assert upstream.seen == []


def test_users_mirror_may_be_a_folder(host):
    host.release("v1.0.0", {"a.yaml": "one"})
    with run(f"https://=file://{host.repo.path.parents[2]}/") as downloads:
        assert contents(downloads.git(GIT, V1)) == {"a.yaml": "one"}


def test_unknown_git_versions_are_explained(host):
    host.release("v1.0.0", {"a.yaml": "one"})
    with run() as downloads:
        for ref in (GitRef(tag="v1.0.1"), GitRef(semver=">=2.0.0"), GitRef(commit="a" * 40)):
            message = failure(downloads.git, GIT, ref)
            assert message.startswith("version-unknown") and "v1.0.0" in message
        assert "whole hash" in failure(downloads.git_revision, GIT, "abcdef1", floating=False)


# OCI


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def serve_manifest(upstream, tag, manifest):
    body = json.dumps(manifest).encode()
    for reference in (tag, digest_of(body)):
        upstream[f"{REGISTRY_API}/manifests/{reference}"] = body
    return digest_of(body)


def serve_artifact(upstream, tag, *layers):
    """The layers have the media types `type/0`, `type/1` and so on."""
    entries = []
    for number, blob in enumerate(map(tarball, layers)):
        upstream[f"{REGISTRY_API}/blobs/{digest_of(blob)}"] = blob
        entries.append({"mediaType": f"type/{number}", "digest": digest_of(blob)})
    return serve_manifest(upstream, tag, {"layers": entries})


@pytest.mark.slow
def test_artifacts_that_flux_pushed(tmp_path, env):
    needs.programs("flux")
    work = Repo(tmp_path / "work", env)
    with running_registry(tmp_path) as registry:
        url = f"oci://{registry.host}/acme/manifests"

        def push(tag, content):
            work.write("deploy/a.yaml", content)
            origin = ("--source=test", "--revision=test", "--output=json")
            argv = ("flux", "push", "artifact", f"{url}:{tag}", "--path=.", *origin)
            return work.execute(*argv).json["digest"]

        digests = {tag: push(tag, tag) for tag in ("1.0.0", "1.1.0", "1.2.0-rc.1", "latest")}
        expected = {
            OciRef(): "latest",
            OciRef(tag="1.0.0"): "1.0.0",
            OciRef(semver="1.x", tag="1.0.0"): "1.1.0",
            OciRef(semver=">=1.0.0-0"): "1.2.0-rc.1",
            OciRef(semver="*", semver_filter=r"\.0\."): "1.0.0",
            OciRef(digest=digests["1.0.0"], semver="*"): "1.0.0",
        }
        mirror = f"http://{registry.host}/=http://{registry.host}/"
        with run(mirror) as downloads:
            for ref, content in expected.items():
                assert contents(downloads.oci(url, ref)) == {"deploy/a.yaml": content}
                assert downloads.oci(url, ref) is downloads.oci(url, ref)
            assert downloads.oci(url, OciRef()).files["deploy/a.yaml"].address == f"{url}@latest"
            assert "1.1.0" in failure(downloads.oci, url, OciRef(tag="1.1.1"))
        push("latest", "moved")
        push("1.3.0", "1.3.0")
        with run(mirror) as downloads:
            assert downloads.oci(url, OciRef()).read("deploy/a.yaml") == b"moved"
            assert downloads.oci(url, OciRef(semver="1.x")).read("deploy/a.yaml") == b"1.3.0"
        with run(mirror, offline=True) as downloads:
            assert downloads.oci(url, OciRef(semver="1.x")).read("deploy/a.yaml") == b"1.3.0"


def test_pinned_artifact_needs_no_request_and_latest_is_never_stale(upstream):
    digest = serve_artifact(upstream, "1.0.0", {"a": "one"})
    serve_artifact(upstream, "latest", {"a": "one"})
    refs = (OciRef(tag="1.0.0"), OciRef(digest=digest), OciRef())
    with run() as downloads:
        assert [downloads.oci(OCI, ref).read("a") for ref in refs] == [b"one"] * 3
    upstream.seen.clear()
    upstream[f"{REGISTRY_API}/manifests/latest"] = status(403)
    with run() as downloads:
        assert [downloads.oci(OCI, ref).read("a") for ref in refs[:2]] == [b"one"] * 2
        assert upstream.seen == []
        assert "login-failed" in failure(downloads.oci, OCI, OciRef())


def test_index_and_layer_selector(upstream):
    other = serve_artifact(upstream, "arm", {"a": "arm"})
    wanted = serve_artifact(upstream, "any", {"a": "first"}, {"a": "second"})
    arm = {"digest": other, "platform": {"os": "linux", "architecture": "arm64"}}
    serve_manifest(upstream, "latest", {"manifests": [arm, {"digest": wanted}]})
    serve_manifest(upstream, "arm-only", {"manifests": [arm]})
    with run() as downloads:
        assert downloads.oci(OCI, OciRef()).read("a") == b"first"
        assert downloads.oci(OCI, OciRef(), media_type="type/1").read("a") == b"second"
        assert "type/0, type/1" in failure(downloads.oci, OCI, OciRef(), media_type="other")
        assert "linux/amd64" in failure(downloads.oci, OCI, OciRef(tag="arm-only"))


def test_every_page_of_tags_is_read_from_the_registry_itself(upstream):
    def page(tag, link):
        return lambda handler: handler.answer(200, {"tags": [tag]}, {"Link": link})

    serve_artifact(upstream, "1.2.0", {"a": "newest"})
    upstream[f"{REGISTRY_API}/tags/list"] = in_turn(
        page("1.0.0", '</v2/acme/manifests/tags/list?last=1.0.0&n=1>; rel="next"'),
        page("1.1.0", '<https://other.example/list?last=1.1.0>; rel="next"'),
        page("1.2.0", None),
    )
    with run() as downloads:
        assert downloads.oci(OCI, OciRef(semver="1.x")).read("a") == b"newest"
    assert upstream.seen[2].path == "/ghcr.io/v2/acme/manifests/tags/list?last=1.1.0"


@pytest.mark.parametrize("part", ["blobs", "manifests"])
def test_tampered_artifact_is_refused_and_not_kept(upstream, part):
    ref = OciRef(digest=serve_artifact(upstream, "1.0.0", {"a": "one"}))
    intact = dict(upstream.routes)
    upstream.routes |= {path: body + b" " for path, body in intact.items() if part in path}
    with run() as downloads:
        assert "digest-mismatch" in failure(downloads.oci, OCI, ref)
    upstream.routes = intact
    with run() as downloads:
        assert downloads.oci(OCI, ref).read("a") == b"one"


def test_bad_oci_input(upstream):
    upstream[f"{REGISTRY_API}/tags/list"] = '{"tags": ["1.0.0"]}'
    upstream[f"{REGISTRY_API}/manifests/html"] = "<html>"
    serve_artifact(upstream, "escape", {"../a": "one"})
    serve_manifest(upstream, "empty", {"layers": []})
    with run() as downloads:
        for url, ref, expected in (
            (f"{OCI}:1.0.0", OciRef(), "source-invalid"),
            (f"{OCI}/../other", OciRef(), "source-invalid"),
            (OCI, OciRef(tag="../../other"), "source-invalid"),
            (OCI, OciRef(digest="sha256:short"), "source-invalid"),
            (OCI, OciRef(semver="*", semver_filter="("), "source-invalid"),
            (OCI, OciRef(semver="2.x"), "version-unknown"),
            (OCI, OciRef(tag="html"), "content-invalid"),
            (OCI, OciRef(tag="empty"), "content-invalid"),
            (OCI, OciRef(tag="escape"), "path-unsafe"),
        ):
            assert failure(downloads.oci, url, ref).startswith(expected)


def test_host_behind_a_redirect_cannot_ask_for_the_login(upstream, tmp_path):
    login = {"auths": {upstream.url.removeprefix("http://"): {"auth": "c2VjcmV0"}}}
    (tmp_path / "home/.docker").mkdir()
    (tmp_path / "home/.docker/config.json").write_text(json.dumps(login))
    with Server() as storage:
        upstream[f"{REGISTRY_API}/*"] = status(307, Location=f"{storage.url}/stored")
        storage["/*"] = status(401, WWW_Authenticate=f'Bearer realm="{storage.url}/token"')
        with run(f"{storage.url}/={storage.url}/") as downloads:
            assert "login-failed" in failure(downloads.oci, OCI, OciRef())
    assert storage.seen and "c2VjcmV0" not in str(storage.seen)


# Versions that are pushed again


@pytest.fixture(params=["file", "git", "git revision", "oci", "helm"])
def pinned(request, upstream):
    """A function that publishes a text as version 1.0.0, and one that downloads that version."""

    def publish(text):
        if request.param.startswith("git"):
            request.getfixturevalue("host").release("v1.0.0", {"a": text})
        upstream[PINNED.location] = ONE + text.encode()
        serve_artifact(upstream, "1.0.0", {"a": text})
        entries = {"app": [{"version": "1.0.0", "urls": ["app.tgz"]}]}
        upstream["https://charts.example/index.yaml"] = json.dumps({"entries": entries})
        upstream["https://charts.example/app.tgz"] = tarball({"app/Chart.yaml": text})

    def chart(downloads):
        package = downloads.helm_chart("https://charts.example", "app", "1.0.0")
        return unpack(package, Budget()).read("app/Chart.yaml")

    return publish, {
        "file": lambda downloads: downloads.file(PINNED).removeprefix(ONE),
        "git": lambda downloads: downloads.git(GIT, V1).read("a"),
        "git revision": lambda it: it.git_revision(GIT, "v1.0.0", floating=False).read("a"),
        "oci": lambda downloads: downloads.oci(OCI, OciRef(tag="1.0.0")).read("a"),
        "helm": chart,
    }[request.param]


def test_what_a_change_brings_is_asked_for_again_once(upstream, pinned):
    publish, download = pinned
    publish("first")
    with run() as downloads:
        base = downloads.for_build(None)
        download(base)
    publish("second")
    with run(offline=True) as downloads:
        assert download(downloads.for_build(())) == b"first"
    with run() as downloads:
        brings, also_brings, knows = map(downloads.for_build, ((), (), base.identities))
        assert download(brings) == b"second"
        upstream.seen.clear()
        assert (download(also_brings), download(knows)) == (b"second", b"first")
        assert upstream.seen == []
    assert knows.identities == base.identities != brings.identities == also_brings.identities
    assert brings.identities.keys() == base.identities.keys()


def test_old_copy_does_not_stand_in_for_what_a_change_brings(upstream, pinned):
    publish, download = pinned
    publish("first")
    with run() as downloads:
        download(downloads)
    upstream.routes.clear()
    with run() as downloads:
        brings = downloads.for_build(())
        failure(download, brings)
        assert list(brings.identities.values()) == [""]
        assert download(downloads) == b"first"


# Hosts that cannot be reached


def ask_host(downloads, host, number):
    """A file, a git repository or an OCI artifact, in turn."""
    if number % 3 == 0:
        return failure(downloads.file, parse_address(f"https://{host}/v1.0.{number}/a.yaml"))
    if number % 3 == 1:
        return failure(downloads.git, f"https://{host}/acme/{number}", V1)
    return failure(downloads.oci, f"oci://{host}/acme/{number}", OciRef())


def test_no_network_costs_the_retries_of_one_host(monkeypatch):
    pauses = []
    monkeypatch.setattr("vendor_crds.fetch.http.time.sleep", pauses.append)
    with ExitStack() as stack:
        ports = [stack.enter_context(refusing_port()) for _ in range(30)]
        mirrors = [f"https://h{port}.example/=http://127.0.0.1:{port}/" for port in ports]
        with run(*mirrors) as downloads:
            for number in range(70):
                host = f"h{ports[number * 30 // 70]}.example"
                message = ask_host(downloads, host, number)
                assert message.startswith("fetch-failed") and host in message
    # subprocess polls with much shorter sleeps.
    assert [pause for pause in pauses if pause > 0.1] == [0.3, 0.6, 1.2]


def test_name_that_does_not_resolve_is_given_up_and_other_hosts_still_work(upstream, monkeypatch):
    lookups, resolve = [], socket.getaddrinfo

    def resolver(host, *args):
        if host == "127.0.0.1":
            return resolve(host, *args)
        lookups.append(host)
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    monkeypatch.setattr("vendor_crds.fetch.http._FIRST_PAUSE_SECONDS", 0)
    upstream[PINNED.location] = in_turn(status(503), ONE)
    with run("https://gone.example/=https://localhost:1/") as downloads:
        for number in (0, 2, 3):
            assert "not known" in ask_host(downloads, "gone.example", number)
        assert downloads.file(PINNED) == ONE
    assert len(lookups) == 4


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse when the queue is full")
@pytest.mark.parametrize("first", [0, 1], ids=["http", "git"])
def test_host_that_drops_packets_is_waited_for_once(first):
    with silent_port() as port, run(f"https://=http://127.0.0.1:{port}/", timeout=12) as downloads:
        started = time.monotonic()
        for number in range(first, 20):
            assert "timed out after 1 s" in ask_host(downloads, "silent.example", number)
        assert time.monotonic() - started < 6


def test_git_retries_a_refused_connection_for_one_repository_only(monkeypatch):
    pauses = []
    monkeypatch.setattr("vendor_crds.fetch.git_client.time.sleep", pauses.append)
    with refusing_port() as port, run(f"https://=http://127.0.0.1:{port}/") as downloads:
        for number in (1, 4, 7):
            assert "connect" in ask_host(downloads, "gone.example", number)
    assert [pause for pause in pauses if pause > 0.1] == [0.3, 0.6, 1.2]
