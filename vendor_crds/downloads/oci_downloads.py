"""Charts and Flux artifacts in a registry: from a ref to a manifest, and on to one layer."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from vendor_crds.downloads.read_through import ReadThrough, is_pinned_tag
from vendor_crds.downloads.refs import OciRef, Package
from vendor_crds.downloads.tag_ranges import newest_tag
from vendor_crds.fetch.access import Answer
from vendor_crds.fetch.checks import DIGEST
from vendor_crds.fetch.layers import LayerChoice
from vendor_crds.fetch.network import redacted
from vendor_crds.fetch.oci_manifests import layers_of
from vendor_crds.files.digest import sha256
from vendor_crds.findings import Failure
from vendor_crds.versions import as_oci_tag, from_oci_tag

if TYPE_CHECKING:
    from vendor_crds.fetch.registry import Repository

_SEGMENT = r"[a-z0-9][a-z0-9._-]*"
_URL = re.compile(
    rf"oci://((?:\w[\w.-]*|\[[0-9a-f:]+\])(?::\d+)?)/({_SEGMENT}(?:/{_SEGMENT})*)/?", re.ASCII
)
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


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

    def pull(
        self, ref: OciRef, choice: LayerChoice, *, is_chart: bool, trust_cache: bool
    ) -> Package:
        """One layer of the manifest that `ref` names."""
        reference = self._reference(ref, is_chart=is_chart)
        address = f"{self._url}@{reference}"
        tagged = self._manifest(reference, pinned=trust_cache and is_pinned_tag(reference))
        layers = layers_of(
            json.loads(tagged.content),
            lambda digest: json.loads(self._manifest(digest).content),
            address,
        )
        media_type, digest = choice.pick(layers, address)
        if not DIGEST.fullmatch(digest):
            cause = f"the layer of {address} has no SHA-256 digest"
            raise Failure("content-invalid", cause, "Check the address.")
        blob = self._get("oci blob", digest, lambda remote: remote.blob(digest), pinned=True)
        access, manifest_digest = tagged.access.joined(blob.access), sha256(tagged.content)
        return Package(
            blob.content, digest, address, access, f"sha256:{manifest_digest}", media_type
        )

    def _reference(self, ref: OciRef, *, is_chart: bool) -> str:
        """The digest or the tag to pull."""
        if is_chart:
            # Renovate appends a digest to a tag.
            tag, _, digest = as_oci_tag(ref.tag).partition("@")
            ref = ref._replace(tag=tag, digest=ref.digest or digest)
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
            lambda: self._ask(lambda remote: json.dumps(remote.tags()).encode()),
            pinned=False,
            what=f"the list of tags of {self._url}",
        )
        tags = _filtered(json.loads(listed.content), ref.semver_filter)
        if not is_chart:
            return newest_tag(ref.semver, tags)
        return as_oci_tag(newest_tag(ref.semver, [from_oci_tag(tag) for tag in tags]))

    def _manifest(self, reference: str, *, pinned: bool = False) -> Answer:
        pinned = pinned or reference.startswith("sha256:")
        return self._get(
            "oci manifest", reference, lambda remote: remote.manifest(reference), pinned=pinned
        )

    def _get(
        self, kind: str, reference: str, ask: Callable[[Repository], bytes], *, pinned: bool
    ) -> Answer:
        address = f"{self._url}@{reference}"
        return self._store.get(kind, address, lambda: self._ask(ask), pinned=pinned, what=address)

    def _ask(self, ask: Callable[[Repository], bytes]) -> Answer:
        from vendor_crds.fetch.registry import Repository

        network = self._store.network
        remote = network.once(
            (self, "remote"),
            lambda: Repository(self._host, self._name, network, allow_http=self._insecure),
        )
        content = ask(remote)
        return Answer(content, remote.access)


def _filtered(tags: list[str], semver_filter: str) -> list[str]:
    if not semver_filter:
        return tags
    from vendor_crds.kube import patterns

    pattern = patterns.compiled(semver_filter)
    if pattern is None:
        cause = f"the semverFilter `{semver_filter}` is no regular expression"
        raise Failure("source-invalid", cause, "Write it in Go's syntax.")
    return [tag for tag in tags if tag.isascii() and pattern.search(tag)]
