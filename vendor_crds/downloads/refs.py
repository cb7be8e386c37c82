"""How a download is named, and what a chart repository or a registry answers."""

from __future__ import annotations

from typing import NamedTuple

from vendor_crds.fetch.access import Access


class GitRef(NamedTuple):
    """A GitRepository's `spec.ref`."""

    commit: str = ""
    name: str = ""
    semver: str = ""
    tag: str = ""
    branch: str = ""


class OciRef(NamedTuple):
    """An OCIRepository's `spec.ref`, in Flux's order of precedence."""

    digest: str = ""
    semver: str = ""
    semver_filter: str = ""
    tag: str = ""


class Package(NamedTuple):
    """A packaged chart, or a layer of an OCI artifact."""

    content: bytes
    digest: str
    # For messages.
    address: str
    access: Access
    # These two are empty unless it came from a registry.
    manifest_digest: str = ""
    media_type: str = ""
    # What a Helm repository's index claims, which nothing has verified.
    index_digest: str = ""
