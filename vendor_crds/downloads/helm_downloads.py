"""Charts that a Helm repository's index lists."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from vendor_crds import semver
from vendor_crds.downloads.expected import require_chart
from vendor_crds.downloads.read_through import ReadThrough
from vendor_crds.downloads.refs import OciRef, Package
from vendor_crds.fetch.access import Access, Answer
from vendor_crds.fetch.address import parse_address
from vendor_crds.fetch.checks import unknown_version
from vendor_crds.fetch.network import redacted
from vendor_crds.files.digest import sha256
from vendor_crds.findings import Failure

if TYPE_CHECKING:
    from vendor_crds.fetch.helm_repository import Release


class HelmDownloads:
    """The downloads from one repository. `pull` serves an index that links to a registry."""

    def __init__(
        self,
        url: str,
        store: ReadThrough,
        pull: Callable[[str, OciRef], Package],
        *,
        allow_http: bool,
    ) -> None:
        if not url.startswith(("https://", "http://")):
            cause = f"`{redacted(url)}` is no address of a Helm repository"
            raise Failure("source-invalid", cause, "Start it with https:// or oci://.")
        self._url = url
        self._store = store
        self._pull = pull
        self._allow_http = allow_http

    def chart(self, chart: str, wanted: str, *, trust_cache: bool) -> bytes:
        """The package at a version or a range. A version that is in the cache needs no index."""
        version = wanted if semver.is_exact(wanted) else self._newest(chart, wanted)

        def download() -> Answer:
            package = self.package(chart, version)
            # Like Flux, this accepts a package whose digest in the index is out of date.
            if package.digest != f"sha256:{package.index_digest.removeprefix('sha256:')}":
                require_chart(package.content, package.address)
            return Answer(package.content, package.access)

        key, what = f"{self._url} {chart} {version}", self._label(chart, version)
        return self._store.get("helm chart", key, download, pinned=trust_cache, what=what).content

    def package(self, chart: str, version: str) -> Package:
        """What the index links to now, past the cache."""
        from vendor_crds.fetch import helm_repository

        releases, index_access = self._releases(chart)
        release = helm_repository.with_version(releases, version)
        if release.url.startswith("oci://"):
            package = self._from_registry(release)
        else:
            content, access = helm_repository.download(
                self._url, release, self._store.network, allow_http=self._allow_http
            )
            digest = f"sha256:{sha256(content)}"
            package = Package(content, digest, self._label(chart, version), access)
        # A private index may link to a place that only its readers know.
        access = package.access.joined(index_access)
        return package._replace(access=access, index_digest=release.digest)

    def _from_registry(self, release: Release) -> Package:
        is_tagged = ":" in release.url.rpartition("/")[2]
        link = parse_address(release.url if is_tagged else f"{release.url}:{release.version}")
        ref = OciRef(digest=link.digest or "", tag=link.version or "")
        return self._pull(f"oci://{link.location}/{link.member}", ref)

    def _newest(self, chart: str, constraint: str) -> str:
        def resolve() -> Answer:
            releases, access = self._releases(chart)
            versions = [release.version for release in releases]
            newest = semver.newest(constraint, versions)
            if newest is None:
                raise unknown_version(constraint, versions)
            return Answer(newest.encode(), access)

        key, what = f"{self._url} {chart} {constraint}", f"the index of {redacted(self._url)}"
        return self._store.get("helm range", key, resolve, pinned=False, what=what).content.decode()

    def _releases(self, chart: str) -> tuple[list[Release], Access]:
        from vendor_crds.fetch import helm_repository

        network = self._store.network
        return helm_repository.releases_of(self._url, chart, network, allow_http=self._allow_http)

    def _label(self, chart: str, version: str) -> str:
        return f"{chart} {version} of {redacted(self._url)}"
