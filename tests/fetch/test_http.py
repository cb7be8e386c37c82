import base64
import gzip
import ssl
import time

import pytest

from tests.support import needs
from tests.support.apiserver import free_ports
from tests.support.samples import WIDGETS, crd, release, source
from tests.support.server import Server, in_turn, reach_directly, status
from vendor_crds.fetch.network import Network, PlainHttp


@pytest.fixture
def pinned(repo):
    repo.declare(source())
    return repo


def cut_short(handler):
    handler.answer(200, crd(), {"Content-Length": len(crd()) + 50})
    handler.close_connection = True


def hang_up(handler):
    handler.close_connection = True


@pytest.mark.parametrize(
    "fault", [status(503), status(429), status(403, X_RateLimit_Remaining=0), cut_short, hang_up]
)
def test_passing_fault_is_retried(pinned, upstream, fault):
    upstream[release()] = in_turn(fault, crd())
    pinned.run("sync")
    assert len(upstream.seen) == 2


@pytest.mark.parametrize(
    ("fault", "cause", "requests"),
    [
        (status(500), "HTTP 500", 4),
        (status(404), "HTTP 404", 1),
        (status(206), "HTTP 206", 1),
        (cut_short, "cut short", 4),
        (status(429, Retry_After=3600), "the limit is 60 s", 1),
        (status(302, Location=release()), "10 redirects", 11),
        (status(302, Location="file:///etc/hostname"), "cannot be sent", 1),
        (status(302, Location="http://plain.invalid/x?key=hunter2"), "HTTP 404", 2),
    ],
)
def test_lasting_fault_is_explained(pinned, upstream, fault, cause, requests):
    upstream[release()] = fault
    [finding] = pinned.refuses("sync").findings()
    assert cause in finding["message"] and "hunter2" not in finding["message"]
    assert len(upstream.seen) == requests


def test_retry_after_is_obeyed(pinned, upstream):
    times = []
    answer = in_turn(status(429, Retry_After=1), crd())
    upstream[release()] = lambda handler: (times.append(time.monotonic()), answer(handler))
    pinned.run("sync")
    assert times[1] - times[0] >= 1


def test_unreachable_mirror_is_named_without_its_password(pinned):
    mirror = f"https://=http://me:hunter2@127.0.0.1:{free_ports(1)[0]}/"
    outcome = pinned.refuses("sync", "--mirror", mirror)
    assert "through the mirror 127.0.0.1" in outcome.output and "hunter2" not in outcome.output


def test_redirects_pass_the_longest_mirror_and_the_lock_keeps_the_pin(pinned, upstream):
    upstream[release()] = status(302, Location="https://assets.example/blob?signature=abc")
    upstream["/storage/blob"] = status(307, Location="packed")
    encoding = {"Content-Encoding": "gzip"}
    upstream["/storage/packed"] = lambda it: it.answer(200, gzip.compress(crd().encode()), encoding)
    pinned.run("sync", "--mirror", f"https://assets.example/={upstream.url}/storage/")
    assert pinned.read(WIDGETS) == crd()
    assert "signature" not in pinned.read("vendor/acme_widgets/vendor-crds.lock")


def test_blob_page_becomes_the_raw_file(repo, upstream):
    upstream["https://github.com/acme/widgets/raw/v1.0.0/blob/crds.yaml"] = crd()
    upstream["https://gitlab.com/acme/team/gears/-/raw/v1.0.0/crds.yaml"] = crd("gear")
    repo.declare(
        source("https://github.com/acme/widgets/blob/v1.0.0/blob/crds.yaml"),
        source("https://gitlab.com/acme/team/gears/-/blob/v1.0.0/crds.yaml"),
    )
    repo.run("sync")
    assert repo.vendored() == ["acme_gears/crds.yaml", "acme_widgets/crds.yaml"]


def test_plain_http_needs_permission(monkeypatch):
    """A mirror is a permission too, so this asks only for the route, which sends nothing."""
    monkeypatch.delenv("VENDOR_CRDS_MIRRORS", raising=False)
    address, network = "http://files.invalid/crds.yaml?key=hunter2", Network([], 1, 1)
    with pytest.raises(PlainHttp) as refusal:
        network.route(address, allow_http=False)
    assert "allow-http" in refusal.value.finding.remedy
    assert "hunter2" not in refusal.value.finding.cause
    assert network.route(address, allow_http=True) == address


def test_proxy_is_used(pinned, upstream):
    mirrored = release().replace("https://", f"{upstream.url}/")
    with Server() as proxy:
        proxy[mirrored] = crd()
        pinned.run("sync", env={"HTTP_PROXY": proxy.url})
    assert [seen.path for seen in proxy.seen] == [mirrored] and upstream.seen == []


def test_netrc_is_used_and_the_token_never_reaches_a_mirror(pinned, upstream, tmp_path):
    pinned.refuses("sync", env={"GITHUB_TOKEN": "secret"})
    assert [it.headers.get("Authorization") for it in upstream.seen] == [None]
    (tmp_path / "home/.netrc").write_text("machine 127.0.0.1 login me password pw\n")
    pinned.refuses("sync")
    assert (
        upstream.seen[-1].headers["Authorization"] == f"Basic {base64.b64encode(b'me:pw').decode()}"
    )


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_private_ca(pinned, tmp_path, variable):
    needs.programs("openssl")
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    pinned.execute("openssl", "req", "-x509", "-nodes", *subject, "-out", cert, "-keyout", key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    server = Server()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server[release()] = crd()
    mirror = ("--mirror", f"https://=https://127.0.0.1:{server.server_port}/")
    with server:
        assert variable in pinned.refuses("sync", *mirror).one("fetch-failed")["message"]
        pinned.run("sync", *mirror, env={variable: str(cert)})


@pytest.mark.parametrize("path", ["releases/download/v1.0.0/crds.yaml", "raw/v1.0.0/d/crds.yaml"])
def test_private_github_file(repo, upstream, path):
    """The stand-in plays a GitHub Enterprise server, whose address Actions gives."""

    def private(answer):
        def serve(handler):
            known = handler.headers.get("Authorization") == "Bearer secret"
            return answer(handler) if known else handler.answer(404)

        return serve

    with Server() as github:
        reach_directly(repo, github.url)
        api, stored = "/api/v3/repos/acme/widgets", status(302, Location=f"{upstream.url}/stored")
        assets = {"assets": [{"id": 6, "name": "other"}, {"id": 7, "name": "crds.yaml"}]}
        github[f"{api}/releases/tags/v1.0.0"] = private(lambda it: it.answer(200, assets))
        github[f"{api}/releases/assets/7"] = github[f"{api}/contents/d/crds.yaml"] = private(stored)
        upstream["/stored"] = crd()
        repo.declare(source(f"{github.url}/acme/widgets/{path}"))
        env = {"GITHUB_SERVER_URL": github.url}
        assert "GITHUB_TOKEN" in repo.refuses("sync", env=env).output
        repo.run("sync", env=env | {"GH_TOKEN": "secret"})
    assert repo.read(WIDGETS) == crd()
    assert "Authorization" not in upstream.seen[-1].headers
    assert "secret" not in str(repo.snapshot())


@pytest.fixture
def enterprise(repo):
    """A GitHub Enterprise server with a renamed repository, whose API redirects to the new name."""

    def contents(handler):
        known = handler.headers.get("Authorization") == "Bearer secret"
        handler.answer(*((200, crd()) if known else (401,)))

    with Server() as github:
        reach_directly(repo, github.url)
        repo.env["GITHUB_SERVER_URL"] = github.url
        github["/api/v3/repos/acme/widgets/contents/crds.yaml"] = status(301, Location="/renamed")
        github["/renamed"] = contents
        github["/login"] = "\n<!DOCTYPE html><html>Sign in</html>"
        repo.declare(source(f"{github.url}/acme/widgets/raw/v1.0.0/crds.yaml"))
        yield github


@pytest.mark.parametrize(
    ("answer", "rule"),
    [
        (status(429, Retry_After=3600), "fetch-failed"),
        (status(302, Location="/login?return_to=x"), "login-failed"),
    ],
    ids=["throttled", "login-page"],
)
def test_token_is_tried_at_once_and_kept_within_the_origin(repo, enterprise, answer, rule):
    enterprise["/acme/widgets/raw/*"] = answer
    repo.refuses("sync").one(rule)
    enterprise.seen.clear()
    repo.run("sync", env={"GITHUB_TOKEN": "secret"})
    assert repo.read(WIDGETS) == crd()
    assert sum("/raw/" in seen.path for seen in enterprise.seen) == 1


def test_refused_token_does_not_fail_a_file_that_was_only_throttled(repo, enterprise):
    enterprise["/acme/widgets/raw/*"] = in_turn(status(429), crd())
    repo.run("sync", env={"GITHUB_TOKEN": "expired"})
    assert repo.read(WIDGETS) == crd()
