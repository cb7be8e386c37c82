"""Everything that a cluster's build needs from outside the checkout, through the cache.

A pinned version is served from the cache with no request. Whatever can move is asked for again in
every online run, and if that fails, the older copy is not used in its place.
"""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator, Mapping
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
from vendor_crds.files.digest import sha256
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
        self._known: Collection[str] | None = None
        # Each reference that was asked for, with its digest or commit. That is empty if it failed.
        self.identities: dict[str, str] = {}

    def for_build(self, known: Collection[str] | None) -> Downloads:
        """A view with `identities` of its own, which shares the run's downloads and the cache.

        A reference that is not `known` is one that the change brings. Upstream is asked for it
        even if it is pinned and cached, since a version can be pushed again. None knows all.
        """
        view = copy.copy(self)
        view._known, view.identities = known, {}
        return view

    def file(self, address: Address) -> bytes:
        """A remote entry of a kustomization."""

        def download() -> bytes:
            from vendor_crds.fetch import file

            with _mirror_permits_http():
                return file.download(address, self._store.network)

        url = address.location
        pinned = self._begin(url) and not address.floating
        content = self._store.get("file", url, download, pinned=pinned, what=redacted(url))
        self.identities[url] = f"sha256:{sha256(content)}"
        return content

    def git(self, url: str, ref: GitRef) -> Artifact:
        """The files of a Flux GitRepository."""
        reference = _spelled(url, ref._asdict())
        is_known = self._begin(reference)
        repository = self._git_repository(url)
        resolved = repository.flux_ref(ref, trust_cache=is_known)
        artifact = repository.artifact(resolved)
        self.identities[reference] = resolved.commit
        return artifact

    def git_revision(self, url: str, revision: str, *, floating: bool) -> Artifact:
        """The files at a Kustomize `?ref=` or an Argo CD targetRevision, or at "HEAD"."""
        reference = _spelled(url, {"ref": revision})
        pinned = self._begin(reference) and not floating
        repository = self._git_repository(url)
        resolved = repository.revision(revision, pinned=pinned)
        artifact = repository.artifact(resolved)
        self.identities[reference] = resolved.commit
        return artifact

    def oci(
        self, url: str, ref: OciRef, *, media_type: str = "", insecure: bool = False
    ) -> Artifact:
        """The files in the first layer of a Flux OCIRepository, or its first of `media_type`."""
        reference = _spelled(url, {**ref._asdict(), "layer": media_type})
        is_known = self._begin(reference)
        with _mirror_permits_http():
            repository = self._oci_repository(url, insecure=insecure)
            artifact, digest = repository.artifact(ref, media_type, trust_cache=is_known)
        self.identities[reference] = digest
        return artifact

    def oci_chart(
        self, url: str, ref: OciRef, *, media_type: str = "", insecure: bool = False
    ) -> bytes:
        reference = _spelled(url, {**ref._asdict(), "layer": media_type})
        is_known = self._begin(reference)
        with _mirror_permits_http():
            repository = self._oci_repository(url, insecure=insecure)
            package, digest = repository.chart(ref, media_type, trust_cache=is_known)
        self.identities[reference] = digest
        return package

    def helm_chart(self, url: str, chart: str, version: str, *, insecure: bool = False) -> bytes:
        """The package of a chart in a HelmRepository, at a version or the newest in a range."""
        wanted = version.strip() or "*"
        if url.startswith("oci://"):
            ref = OciRef(tag=wanted) if semver.is_exact(wanted) else OciRef(semver=wanted)
            return self.oci_chart(f"{url.rstrip('/')}/{chart}", ref, insecure=insecure)
        reference = _spelled(url, {"chart": chart, "version": wanted})
        is_known = self._begin(reference)
        if not url.startswith(("https://", "http://")):
            cause = f"`{redacted(url)}` is no address of a Helm repository"
            raise Failure("source-invalid", cause, "Start it with https:// or oci://.")
        with _mirror_permits_http():
            package = helm_downloads.package(self._store, url, chart, wanted, trust_cache=is_known)
        self.identities[reference] = f"sha256:{sha256(package)}"
        return package

    def _begin(self, reference: str) -> bool:
        """Note that a reference was asked for, and tell whether its cached copy will do."""
        self.identities.setdefault(reference, "")
        return self._known is None or reference in self._known

    def _oci_repository(self, url: str, *, insecure: bool) -> OciDownloads:
        key = (self._store, "oci", url, insecure)
        return self._once(key, lambda: OciDownloads(url, self._store, insecure=insecure))

    def _git_repository(self, url: str) -> GitDownloads:
        return self._once((self._store, "git", url), lambda: GitDownloads(url, self._store))


def _spelled(url: str, fields: Mapping[str, str]) -> str:
    return " ".join([url, *(f"{key}={value}" for key, value in fields.items() if value)])


@contextmanager
def _mirror_permits_http() -> Iterator[None]:
    """The usual remedy, `allow-http`, is an option of vendored sources and would not work here."""
    try:
        yield
    except PlainHttp as refusal:
        remedy = "Use https, or permit the host with --mirror http://HOST/=http://HOST/."
        raise Failure(refusal.finding.rule, refusal.finding.cause, remedy) from None
