"""One file at an https address, perhaps private to a GitHub repository."""

from __future__ import annotations

import json
import re
from urllib.parse import quote, unquote

from vendor_crds import github
from vendor_crds.fetch import http
from vendor_crds.fetch.address import Address
from vendor_crds.fetch.network import Network
from vendor_crds.kube.values import dig, list_at

_REPOSITORY = r"/(?P<repository>[^/]+/[^/]+)"
_REF = r"(?:refs/(?:tags|heads)/)?(?P<ref>[^/]+)"
_RAW_HOST = "https://raw.githubusercontent.com"
_MISSING = (
    "Check that this version exists, and whether upstream moved the file. "
    "A private GitHub repository needs GITHUB_TOKEN."
)


def download(address: Address, network: Network, *, allow_http: bool = False) -> bytes:
    get = http.Get(address.location, allow_http, packed=address.kind == "archive")

    def work() -> bytes:
        response = http.get(network, get)
        if response.status in (401, 403, 404, 429):
            private = _through_github_api(network, get)
            if private and private.status != 404:
                return private.require_ok()
        return response.require_ok(_MISSING)

    return network.once(get, work)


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
