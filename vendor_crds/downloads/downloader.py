"""Everything that a build or a sync needs from outside the checkout.

For a build, a pinned version is served from the cache with no request. Whatever can move is asked
for again in every online run, and if that fails, the older copy is not used in its place.
Each protocol is imported when it is first used, since a sync often needs only one.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from vendor_crds.downloads.expected import FileUse, require_file
from vendor_crds.downloads.read_through import ReadThrough, is_pinned_tag
from vendor_crds.downloads.refs import GitRef, OciRef, Package
from vendor_crds.fetch.access import Answer
from vendor_crds.fetch.address import Address
from vendor_crds.fetch.layers import CHART_LAYER, LayerChoice
from vendor_crds.fetch.network import Network, PlainHttp, redacted
from vendor_crds.files.digest import sha256
from vendor_crds.findings import Failure

if TYPE_CHECKING:
    from vendor_crds.artifacts.artifact import Artifact
    from vendor_crds.downloads.git_downloads import GitDownloads
    from vendor_crds.downloads.helm_downloads import HelmDownloads
    from vendor_crds.downloads.oci_downloads import OciDownloads
    from vendor_crds.fetch.git_remote import RemoteTree
    from vendor_crds.files.cache import Cache

__all__ = ["Downloads", "GitRef", "OciRef", "uncached"]

# A vendored source permits plain http with an option. A cluster has no options, so there a git
# address may say `http://`, and a registry may be `insecure`.
PlainHttpRule = Literal["allowed", "refused", "as-declared"]


def uncached(network: Network, *, allow_http: bool) -> Downloads:
    """The downloads of a sync. A cached copy would hide that upstream has changed a release."""
    rule: PlainHttpRule = "allowed" if allow_http else "refused"
    return network.once(
        (uncached, rule), lambda: Downloads(network, None, offline=False, plain_http=rule)
    )


class Downloads:
    """Each download is done once per run, and gives every thread the same content or `Failure`.

    A git repository's files are downloaded when they are read, so reading can fail as well, and
    has to be done before the `Network` is closed.
    """

    def __init__(
        self,
        network: Network,
        cache: Cache | None,
        *,
        offline: bool,
        plain_http: PlainHttpRule = "as-declared",
    ) -> None:
        self.network = network
        self._store = ReadThrough(network, cache, offline=offline)
        self._plain_http = plain_http
        self._known: Collection[str] | None = None
        # Each reference that was asked for, with its digest or commit. That is empty if it failed.
        # Locks hold those of `file` and `git_revision`, so their spelling must stay.
        self.identities: dict[str, str] = {}
        # The references of a kustomization's remote entries that pin no release.
        self.floating: set[str] = set()
        # Whether each reference is one that the cache may serve without asking upstream.
        self.are_pinned = True

    def for_build(self, known: Collection[str] | None) -> Downloads:
        """A view with `identities` of its own, which shares the run's downloads and the cache.

        A reference that is not `known` is one that the change brings. Upstream is asked for it
        even if it is pinned and cached, since a version can be pushed again. None knows all.
        """
        view = copy.copy(self)
        view._known, view.identities, view.floating = known, {}, set()
        view.are_pinned = True
        return view

    def trusts_cache_for(self, references: Iterable[str]) -> bool:
        return self._known is None or all(one in self._known for one in references)

    def are_public(self, references: Iterable[str]) -> bool:
        """Whether a cache that strangers can read has been given all of them."""
        urls = tuple(
            re.split(r" |\?ref=", reference)[0].removesuffix("/") for reference in references
        )
        return not any(key.startswith(urls) for key in list(self._store.private_keys))

    def file(self, address: Address, use: FileUse = "objects") -> bytes:
        """A file at an https address."""
        url = address.location

        def download() -> Answer:
            from vendor_crds.fetch import file

            answer = file.download(address, self.network, allow_http=self._plain_http == "allowed")
            # A sync has no cache. It parses all that it vendors, and locks its digest.
            if self._store.cache:
                require_file(answer.content, use, url)
            return answer

        with self._asking(url, floating=address.floating) as trust_cache:
            # Nothing tells data from a notice in plain text, so a copy only serves offline.
            pinned = trust_cache and use != "data"
            self.are_pinned &= use != "data"
            kind, what = f"file of {use}", redacted(url)
            content, _ = self._store.get(kind, url, download, pinned=pinned, what=what)
        self.identities[url] = f"sha256:{sha256(content)}"
        return content

    def git(self, url: str, ref: GitRef) -> Artifact:
        """The files of a Flux GitRepository."""
        reference = _spelled(url, ref._asdict())
        with self._asking(reference) as trust_cache:
            repository = self._git_repository(url)
            resolved = repository.flux_ref(ref, trust_cache=trust_cache)
            artifact = repository.artifact(resolved)
        self.are_pinned &= resolved.is_pinned and not ref.semver
        self.identities[reference] = f"commit {resolved.commit}"
        return artifact

    def git_revision(self, url: str, revision: str, *, floating: bool) -> Artifact:
        """The files at a Kustomize `?ref=` or an Argo CD targetRevision, or at "HEAD"."""
        reference = f"{url}?ref={revision}"
        with self._asking(reference, floating=floating) as pinned:
            repository = self._git_repository(url)
            if self._store.cache is None:
                # Listing the refs first would only tell whether the cache has the commit.
                commit = repository.remote_tree(revision).commit
                artifact = repository.remote_artifact(revision, reference)
            else:
                resolved = repository.revision(revision, pinned=pinned)
                commit, artifact = resolved.commit, repository.artifact(resolved)
                self.are_pinned &= resolved.is_pinned
        self.identities[reference] = f"commit {commit}"
        return artifact

    def git_tree(self, url: str, revision: str) -> RemoteTree:
        """The commit that a revision names now, past the cache."""
        return self._git_repository(url).remote_tree(revision)

    def oci(
        self, url: str, ref: OciRef, *, media_type: str = "", insecure: bool = False
    ) -> Artifact:
        """The files of a Flux OCIRepository."""
        from vendor_crds.downloads.trees import UnpackedTree
        from vendor_crds.fetch.unpack import Budget, unpack

        choice, is_chart = LayerChoice("OCIRepository", media_type), media_type == CHART_LAYER
        layer = self.oci_package(url, ref, choice, insecure=insecure, is_chart=is_chart)

        def extract() -> Artifact:
            files = unpack(layer.content, Budget()).regular_files()
            return UnpackedTree(files).artifact(layer.address)

        return self.network.once(("extracted", layer.address, layer.digest), extract)

    def oci_chart(
        self, url: str, ref: OciRef, *, media_type: str = "", insecure: bool = False
    ) -> Package:
        """The chart that a Flux OCIRepository holds."""
        choice = LayerChoice("OCIRepository", media_type)
        return self.oci_package(url, ref, choice, insecure=insecure)

    def oci_package(
        self, url: str, ref: OciRef, choice: LayerChoice, *, insecure: bool, is_chart: bool = True
    ) -> Package:
        """One layer of an artifact. In the tag of a chart, `_` stands for its version's `+`."""
        reference = _spelled(url, {**ref._asdict(), **choice._asdict()})
        with self._asking(reference) as trust_cache:
            repository = self._oci_repository(url, insecure=insecure)
            package = repository.pull(ref, choice, is_chart=is_chart, trust_cache=trust_cache)
        self.are_pinned &= bool(ref.digest or (not ref.semver and is_pinned_tag(ref.tag)))
        self.identities[reference] = package.manifest_digest
        return package

    def helm_chart(self, url: str, chart: str, version: str, *, insecure: bool = False) -> bytes:
        """The package of a chart in a HelmRepository, at a version or the newest in a range."""
        from vendor_crds import semver

        wanted = version.strip() or "*"
        if url.startswith("oci://"):
            ref = OciRef(tag=wanted) if semver.is_exact(wanted) else OciRef(semver=wanted)
            url, choice = f"{url.rstrip('/')}/{chart}", LayerChoice("HelmRepository")
            return self.oci_package(url, ref, choice, insecure=insecure).content
        reference = _spelled(url, {"chart": chart, "version": wanted})
        with self._asking(reference) as trust_cache:
            package = self._helm_repository(url).chart(chart, wanted, trust_cache=trust_cache)
        self.are_pinned &= semver.is_exact(wanted)
        self.identities[reference] = f"sha256:{sha256(package)}"
        return package

    def indexed_chart(self, url: str, chart: str, version: str) -> Package:
        """One version of a chart with what its index says about it, past the cache."""
        return self._helm_repository(url).package(chart, version)

    @contextmanager
    def _asking(self, reference: str, *, floating: bool = False) -> Iterator[bool]:
        """Note that a reference is asked for, and tell whether a cached copy of it will do."""
        self.identities.setdefault(reference, "")
        if floating:
            self.floating.add(reference)
            self.are_pinned = False
        try:
            yield not floating and self.trusts_cache_for([reference])
        except PlainHttp as refusal:
            if self._plain_http != "as-declared":
                raise
            # The usual remedy, `allow-http`, is an option of vendored sources.
            remedy = "Use https, or permit the host with --mirror http://HOST/=http://HOST/."
            raise Failure(refusal.finding.rule, refusal.finding.cause, remedy) from None

    def _allows_http(self, *, is_declared: bool) -> bool:
        return self._plain_http == "allowed" or (self._plain_http == "as-declared" and is_declared)

    def _git_repository(self, url: str) -> GitDownloads:
        from vendor_crds.downloads.git_downloads import GitDownloads

        allow_http = self._allows_http(is_declared=url.startswith("http:"))
        return self.network.once(
            (self._store, "git", url), lambda: GitDownloads(url, self._store, allow_http=allow_http)
        )

    def _oci_repository(self, url: str, *, insecure: bool) -> OciDownloads:
        from vendor_crds.downloads.oci_downloads import OciDownloads

        insecure = self._allows_http(is_declared=insecure)
        key = (self._store, "oci", url, insecure)
        return self.network.once(key, lambda: OciDownloads(url, self._store, insecure=insecure))

    def _helm_repository(self, url: str) -> HelmDownloads:
        from vendor_crds.downloads.helm_downloads import HelmDownloads

        def pull(link: str, ref: OciRef) -> Package:
            registry = self._oci_repository(link, insecure=False)
            choice = LayerChoice("HelmRepository")
            return registry.pull(ref, choice, is_chart=True, trust_cache=False)

        return HelmDownloads(url, self._store, pull, allow_http=self._plain_http == "allowed")


def _spelled(url: str, fields: Mapping[str, str]) -> str:
    return " ".join([url, *(f"{key}={value}" for key, value in fields.items() if value)])
