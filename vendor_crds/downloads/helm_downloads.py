"""Charts from a Helm repository's index, through the cache."""

from __future__ import annotations

from vendor_crds import semver
from vendor_crds.downloads.read_through import ReadThrough
from vendor_crds.fetch.checks import unknown_version
from vendor_crds.fetch.network import redacted


def package(store: ReadThrough, url: str, chart: str, wanted: str, *, trust_cache: bool) -> bytes:
    """`wanted` is a version or a range. A version that is in the cache needs no index."""
    version = wanted if semver.is_exact(wanted) else _newest(store, url, chart, wanted)

    def download() -> bytes:
        from vendor_crds.fetch import helm_repository

        listed = helm_repository.releases_of(url, chart, store.network)
        release = helm_repository.with_version(listed, version)
        # Like Flux, this accepts a package whose digest in the index is out of date.
        return helm_repository.download(url, release, store.network).content

    what = f"{chart} {version} of {redacted(url)}"
    key = f"{url} {chart} {version}"
    return store.get("helm chart", key, download, pinned=trust_cache, what=what)


def _newest(store: ReadThrough, url: str, chart: str, constraint: str) -> str:
    def resolve() -> bytes:
        from vendor_crds.fetch import helm_repository

        listed = helm_repository.releases_of(url, chart, store.network)
        versions = [release.version for release in listed]
        newest = semver.newest(constraint, versions)
        if newest is None:
            raise unknown_version(constraint, versions)
        return newest.encode()

    key, what = f"{url} {chart} {constraint}", f"the index of {redacted(url)}"
    return store.get("helm range", key, resolve, pinned=False, what=what).decode()
