"""A chart in a Helm repository's index."""

from __future__ import annotations

import json
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from vendor_crds import limits, versions
from vendor_crds.fetch import http
from vendor_crds.fetch.access import Access, Answer
from vendor_crds.fetch.checks import unexpected_answer, unknown_version
from vendor_crds.fetch.network import Network
from vendor_crds.findings import Failure, some
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import Json, dig, list_at, map_at, text_at, texts_at


class Release(NamedTuple):
    version: str
    url: str
    digest: str


def releases_of(
    repository: str, chart: str, network: Network, *, allow_http: bool
) -> tuple[list[Release], Access]:
    """The versions of a chart, and what it took to read the index."""
    get = http.Get(_resolve(repository, "index.yaml"), allow_http, limit=limits.HELM_INDEX_BYTES)
    index, access = network.once(get, lambda: _read_index(network, get))
    if chart not in index:
        from difflib import get_close_matches

        known = some(get_close_matches(chart, index) or sorted(index)) or "none"
        raise Failure("version-unknown", f"the index has no chart `{chart}`", f"It has: {known}.")
    return index[chart], access


def download(repository: str, release: Release, network: Network, *, allow_http: bool) -> Answer:
    """The package of a release whose link is an http address."""
    package = http.Get(_resolve(repository, release.url), allow_http, packed=True)
    gone = "The index lists a package that is gone; pick another version."
    return network.once(package, lambda: http.get(network, package).require_ok(gone))


def _resolve(repository: str, link: str) -> str:
    """A relative link starts below the repository's address, and keeps its query."""
    base = urlsplit(repository)
    try:
        if urlsplit(link).scheme:
            return link
        joined = urlsplit(urljoin(base._replace(path=base.path.rstrip("/") + "/").geturl(), link))
    except ValueError:
        cause = f"the index holds a malformed link: {link}"
        raise Failure("content-invalid", cause, "Tell the repository's owner.") from None
    return joined._replace(query=base.query or joined.query).geturl()


def _release(entry: Json) -> Release | None:
    version, urls = dig(entry, "version"), texts_at(entry, "urls")
    return Release(str(version), urls[0], text_at(entry, "digest")) if version and urls else None


def _read_index(network: Network, get: http.Get) -> tuple[dict[str, list[Release]], Access]:
    body, access = http.get(network, get).require_ok("Check the repository's address.")
    try:
        if body.lstrip()[:1] == b"{":
            index = json.loads(body, object_hook=lambda entry: _release(entry) or entry)
        else:
            shrink = yamlio.Shrink(3, _release)
            index = yamlio.load(yamlio.Document(body), repeats=True, shrink=shrink)
    except (ValueError, RecursionError, yamlio.YamlError):
        index = None
    if not isinstance(dig(index, "entries"), dict):
        raise unexpected_answer("it is no Helm repository index", get.url)
    releases = {
        name: [entry for entry in list_at(index, "entries", name) if isinstance(entry, Release)]
        for name in map_at(index, "entries")
    }
    return releases, access


def with_version(releases: list[Release], version: str) -> Release:
    for release in releases:
        if release.version == version:
            return release
    # Like Helm, fall back on a release that differs only in its `v` or its build metadata.
    for release in releases:
        if versions.same_version(release.version.partition("+")[0], version):
            return release
    raise unknown_version(version, (release.version for release in releases))
