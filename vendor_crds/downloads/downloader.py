"""Everything that a cluster's build needs from outside the checkout, through the cache.

A pinned version is served from the cache with no request. Whatever can move is asked for again in
every online run, and if that fails, the older copy is not used in its place.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from vendor_crds import semver
from vendor_crds.artifacts.artifact import Artifact
from vendor_crds.downloads import helm_downloads
from vendor_crds.downloads.git_downloads import GitDownloads, GitRef
from vendor_crds.downloads.oci_downloads import OciDownloads, OciRef
from vendor_crds.downloads.read_through import ReadThrough
from vendor_crds.fetch.address import Address
from vendor_crds.fetch.network import Network, PlainHttp, redacted
from vendor_crds.files.cache import Cache
from vendor_crds.findings import Failure

__all__ = ["Downloads", "GitRef", "OciRef"]


class Downloads:
    """Each method works once per run, and gives every thread the same object or `Failure`.

    A git repository's files are downloaded when they are read, so reading can fail as well, and
    has to be done before the `Network` is closed.
    """

    def __init__(self, network: Network, cache: Cache, *, offline: bool) -> None:
        self._once = network.once
        self._store = ReadThrough(network, cache, offline=offline)

    def file(self, address: Address) -> bytes:
        """A remote entry of a kustomization."""

        def download() -> bytes:
            from vendor_crds.fetch import file

            with _mirror_permits_http():
                return file.download(address, self._store.network)

        url = address.location
        pinned = not address.floating
        return self._store.get("file", url, download, pinned=pinned, what=redacted(url))

    def git(self, url: str, ref: GitRef) -> Artifact:
        """The files of a Flux GitRepository."""
        return self._git_repository(url).flux_ref(ref)

    def git_revision(self, url: str, revision: str, *, floating: bool) -> Artifact:
        """The files at a Kustomize `?ref=` or an Argo CD targetRevision, or at "HEAD"."""
        return self._git_repository(url).revision(revision, floating=floating)

    def oci(
        self, url: str, ref: OciRef, *, media_type: str = "", insecure: bool = False
    ) -> Artifact:
        """The files in the first layer of a Flux OCIRepository, or its first of `media_type`."""
        repository = self._oci_repository(url, insecure=insecure)
        with _mirror_permits_http():
            return self._once(
                (repository, ref, media_type), lambda: repository.artifact(ref, media_type)
            )

    def oci_chart(
        self, url: str, ref: OciRef, *, media_type: str = "", insecure: bool = False
    ) -> bytes:
        with _mirror_permits_http():
            return self._oci_repository(url, insecure=insecure).chart(ref, media_type)

    def helm_chart(self, url: str, chart: str, version: str, *, insecure: bool = False) -> bytes:
        """The package of a chart in a HelmRepository, at a version or the newest in a range."""
        wanted = version.strip() or "*"
        if url.startswith("oci://"):
            ref = OciRef(tag=wanted) if semver.is_exact(wanted) else OciRef(semver=wanted)
            return self.oci_chart(f"{url.rstrip('/')}/{chart}", ref, insecure=insecure)
        if not url.startswith(("https://", "http://")):
            cause = f"`{redacted(url)}` is no address of a Helm repository"
            raise Failure("source-invalid", cause, "Start it with https:// or oci://.")
        with _mirror_permits_http():
            return helm_downloads.package(self._store, url, chart, wanted)

    def _oci_repository(self, url: str, *, insecure: bool) -> OciDownloads:
        return self._once(
            (self, "oci", url, insecure), lambda: OciDownloads(url, self._store, insecure=insecure)
        )

    def _git_repository(self, url: str) -> GitDownloads:
        return self._once((self, "git", url), lambda: GitDownloads(url, self._store))


@contextmanager
def _mirror_permits_http() -> Iterator[None]:
    """The usual remedy, `allow-http`, is an option of vendored sources and would not work here."""
    try:
        yield
    except PlainHttp as refusal:
        remedy = "Use https, or permit the host with --mirror http://HOST/=http://HOST/."
        raise Failure(refusal.finding.rule, refusal.finding.cause, remedy) from None
