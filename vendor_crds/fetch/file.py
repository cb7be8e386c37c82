"""One file at an https address, perhaps private to a GitHub repository."""

from __future__ import annotations

import json
import re
from urllib.parse import quote, unquote

from vendor_crds import github
from vendor_crds.fetch import http
from vendor_crds.fetch.access import Answer
from vendor_crds.fetch.address import Address
from vendor_crds.fetch.network import Network, redacted
from vendor_crds.findings import Failure
from vendor_crds.kube.values import dig, list_at

_REPOSITORY = r"/(?P<repository>[^/]+/[^/]+)"
_REF = r"(?:refs/(?:tags|heads)/)?(?P<ref>[^/]+)"
_RAW_HOST = "https://raw.githubusercontent.com"
_MISSING = (
    "Check that this version exists, and whether upstream moved the file. "
    "A private GitHub repository needs GITHUB_TOKEN."
)


def download(address: Address, network: Network, *, allow_http: bool = False) -> Answer:
    get = http.Get(address.location, allow_http, packed=address.kind == "archive")

    return network.once(get, lambda: _download(network, get))


def _download(network: Network, get: http.Get) -> Answer:
    response = http.get(network, get._replace(wait_if_throttled=False))
    is_throttled = http.is_throttled(response)
    # A server that requires a login redirects to its own page, or to that of a single sign-on.
    is_login_page = response.status == 200 and response.body.lstrip().startswith(b"<")
    if is_login_page or is_throttled or response.status in (401, 403, 404):
        private = _through_github_api(network, get)
        # A public file that was only throttled needs no token, so a refused one is no failure.
        if private and (private.status == 200 or (private.status != 404 and not is_throttled)):
            return private.require_ok()
    if is_throttled:
        response = http.get(network, get, throttled=response)
    elif is_login_page and response.final_path.endswith("/login"):
        cause = f"the server answers with its login page\n{redacted(get.url)}"
        remedy = (
            "Log in through .netrc, or with GITHUB_TOKEN for GitHub. "
            "GITHUB_SERVER_URL names an Enterprise server."
        )
        raise Failure("login-failed", cause, remedy)
    return response.require_ok(_MISSING)


def _through_github_api(network: Network, get: http.Get) -> http.Response | None:
    """Ask GitHub's API for the file: a private repository's web addresses ignore a token."""
    api = f"{github.api_url()}/repos"
    if not github.token() or network.mirrored(api) != api:
        return None

    def call(path: str, accept: str, packed: bool = False) -> http.Response:
        login = f"Bearer {github.token()}"
        return http.get(
            network, http.Get(f"{api}/{path}", get.allow_http, accept, login, packed=packed)
        )

    server, url = github.server_url(), get.url.partition("?")[0]
    if server == "https://github.com":
        url = re.sub(rf"^{re.escape(_RAW_HOST)}(/[^/]+/[^/]+)/", rf"{server}\1/raw/", url)
    if not url.startswith(f"{server}/"):
        return None
    path = url.removeprefix(server)
    if raw := re.fullmatch(rf"{_REPOSITORY}/raw/{_REF}/(?P<file>.+)", path):
        contents = f"{raw['repository']}/contents/{raw['file']}?ref={quote(unquote(raw['ref']))}"
        return call(contents, "application/vnd.github.raw+json", get.packed)
    if packed := re.fullmatch(rf"{_REPOSITORY}/archive/{_REF}\.(?P<type>tar|zip)(?:\.gz)?", path):
        return call(f"{packed['repository']}/{packed['type']}ball/{packed['ref']}", "*/*", True)
    releases = r"/releases/(?:latest/download|download/(?P<tag>.+))/(?P<name>[^/]+)"
    asset = re.fullmatch(_REPOSITORY + releases, path)
    if not asset:
        return None
    which = f"tags/{asset['tag']}" if asset["tag"] else "latest"
    release = call(f"{asset['repository']}/releases/{which}", "application/vnd.github+json")
    if release.status != 200:
        return release
    try:
        listed = list_at(json.loads(release.body), "assets")
    except (ValueError, RecursionError):
        return None
    for entry in listed:
        if dig(entry, "name") == unquote(asset["name"]) and isinstance(entry.get("id"), int):
            asset_path = f"{asset['repository']}/releases/assets/{entry['id']}"
            return call(asset_path, "application/octet-stream", get.packed)
    return None
