"""Flux's OCI artifacts: from a ref to a manifest, and from a manifest to one layer's files."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.artifacts.artifact import Artifact
from vendor_crds.downloads.read_through import ReadThrough, is_pinned_tag
from vendor_crds.downloads.tag_ranges import newest_tag
from vendor_crds.downloads.trees import UnpackedTree
from vendor_crds.fetch.checks import DIGEST
from vendor_crds.fetch.network import redacted
from vendor_crds.fetch.oci_manifests import CHART_LAYER, image_manifest
from vendor_crds.fetch.unpack import Budget, unpack
from vendor_crds.findings import Failure, some
from vendor_crds.kube.values import Json, list_at, text_at
from vendor_crds.versions import as_oci_tag, from_oci_tag

if TYPE_CHECKING:
    from vendor_crds.fetch.registry import Repository

_SEGMENT = r"[a-z0-9][a-z0-9._-]*"
_URL = re.compile(
    rf"oci://((?:\w[\w.-]*|\[[0-9a-f:]+\])(?::\d+)?)/({_SEGMENT}(?:/{_SEGMENT})*)/?", re.ASCII
)
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


class OciRef(NamedTuple):
    """An OCIRepository's `spec.ref`, in Flux's order of precedence."""

    digest: str = ""
    semver: str = ""
    semver_filter: str = ""
    tag: str = ""


class OciDownloads:
    """The downloads from one repository of a registry."""

    def __init__(self, url: str, store: ReadThrough, *, insecure: bool) -> None:
        parts = _URL.fullmatch(url)
        if not parts:
            raise Failure(
                "source-invalid",
                f"`{redacted(url)}` is no address of an OCI repository",
                "Write oci://REGISTRY/PATH, and give the tag or digest under `ref`.",
            )
        self._host, self._name = parts.groups()
        self._url = url.removesuffix("/")
        self._store = store
        self._insecure = insecure

    def artifact(self, ref: OciRef, media_type: str, *, trust_cache: bool) -> tuple[Artifact, str]:
        """The files of a layer, and its digest."""
        reference = self._reference(ref, is_chart=media_type == CHART_LAYER)
        address = f"{self._url}@{reference}"
        digest = _layer_digest(self._image_manifest(reference, trust_cache), media_type, address)

        def extract() -> Artifact:
            members = unpack(self._blob(digest), Budget()).members
            # Flux leaves links out when it extracts a layer.
            files = {name: text for name, text in members.items() if isinstance(text, bytes)}
            return UnpackedTree(files).artifact(address)

        return self._store.network.once((self, address, digest), extract), digest

    def chart(self, ref: OciRef, media_type: str, *, trust_cache: bool) -> tuple[bytes, str]:
        """A chart's package, and its digest. Its provenance file may be the first layer."""
        # Renovate appends a digest to a tag.
        tag, _, digest = as_oci_tag(ref.tag).partition("@")
        ref = ref._replace(tag=tag, digest=ref.digest or digest)
        reference = self._reference(ref, is_chart=True)
        manifest = self._image_manifest(reference, trust_cache)
        if any(text_at(layer, "mediaType") == CHART_LAYER for layer in list_at(manifest, "layers")):
            media_type = media_type or CHART_LAYER
        digest = _layer_digest(manifest, media_type, f"{self._url}@{reference}")
        return self._blob(digest), digest

    def _blob(self, digest: str) -> bytes:
        return self._get("oci blob", digest, lambda remote: remote.blob(digest), pinned=True)

    def _reference(self, ref: OciRef, *, is_chart: bool) -> str:
        """The digest or the tag to pull."""
        if ref.digest:
            if not DIGEST.fullmatch(ref.digest):
                cause = f"`{ref.digest}` is no digest"
                raise Failure("source-invalid", cause, "Write sha256: and 64 hexadecimal digits.")
            return ref.digest
        tag = self._newest(ref, is_chart=is_chart) if ref.semver else ref.tag or "latest"
        if not _TAG.fullmatch(tag):
            remedy = "Use only letters, digits, `.`, `-` and `_`. Helm writes `_` for `+`."
            raise Failure("source-invalid", f"`{tag}` is no tag", remedy)
        return tag

    def _newest(self, ref: OciRef, *, is_chart: bool) -> str:
        listed = self._store.get(
            "oci tags",
            self._url,
            lambda: json.dumps(self._remote().tags()).encode(),
            pinned=False,
            what=f"the list of tags of {self._url}",
        )
        tags = _filtered(json.loads(listed), ref.semver_filter)
        if not is_chart:
            return newest_tag(ref.semver, tags)
        return as_oci_tag(newest_tag(ref.semver, [from_oci_tag(tag) for tag in tags]))

    def _image_manifest(self, reference: str, trust_cache: bool) -> Json:
        return image_manifest(self._manifest(reference, trust_cache), self._manifest, self._url)

    def _manifest(self, reference: str, trust_cache: bool = True) -> Json:
        pinned = reference.startswith("sha256:") or (trust_cache and is_pinned_tag(reference))
        return json.loads(
            self._get(
                "oci manifest", reference, lambda remote: remote.manifest(reference), pinned=pinned
            )
        )

    def _get(
        self, kind: str, reference: str, ask: Callable[[Repository], bytes], *, pinned: bool
    ) -> bytes:
        address = f"{self._url}@{reference}"
        return self._store.get(
            kind, address, lambda: ask(self._remote()), pinned=pinned, what=address
        )

    def _remote(self) -> Repository:
        from vendor_crds.fetch.registry import Repository

        network = self._store.network
        return network.once(
            (self, "remote"),
            lambda: Repository(self._host, self._name, network, allow_http=self._insecure),
        )


def _filtered(tags: list[str], semver_filter: str) -> list[str]:
    if not semver_filter:
        return tags
    from vendor_crds.kube import patterns

    pattern = patterns.compiled(semver_filter)
    if pattern is None:
        cause = f"the semverFilter `{semver_filter}` is no regular expression"
        raise Failure("source-invalid", cause, "Write it in Go's syntax.")
    return [tag for tag in tags if tag.isascii() and pattern.search(tag)]


def _layer_digest(manifest: Json, media_type: str, address: str) -> str:
    layers = list_at(manifest, "layers")
    selected = [layer for layer in layers if media_type in ("", text_at(layer, "mediaType"))]
    if layers and not selected:
        present = some(sorted({text_at(layer, "mediaType") for layer in layers}))
        cause = f"{address} has no layer of the type {media_type}"
        raise Failure("content-invalid", cause, f"Correct layerSelector. It has: {present}.")
    digest = text_at(selected[0], "digest") if selected else ""
    if not DIGEST.fullmatch(digest):
        cause = f"{address} has no layer with a SHA-256 digest"
        raise Failure("content-invalid", cause, "Check the address.")
    return digest
