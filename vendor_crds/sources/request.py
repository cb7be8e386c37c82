"""What is asked of a kind of address, and what it answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vendor_crds.fetch.address import Address
from vendor_crds.fetch.layers import LayerChoice
from vendor_crds.findings import Finding
from vendor_crds.options import Options


class Request(NamedTuple):
    """Everything that decides a source's bytes. The address is never a `helmrelease:` one."""

    address: Address
    options: Options = Options()
    values: tuple[bytes, ...] = ()
    release: str = ""
    namespace: str = ""
    allow_http: bool = False
    # For a `helmrelease:` source. There, an empty release name means that it is unknown.
    follows_release: bool = False
    # The booleans in that release's values, as KEY=VALUE. They only serve to suggest a `set=`.
    release_switches: tuple[str, ...] = ()
    # Where a floating ref was locked, so that it can be fetched again without moving.
    locked_at: str = ""
    layer: LayerChoice = LayerChoice("address")


class Download(NamedTuple):
    """Upstream's texts by file name, and the digest or commit that the address resolved to."""

    resolved: Mapping[str, str]
    texts: Mapping[str, bytes]
    # Texts were picked by name alone, so some may be no manifests.
    mixed: bool = False
    is_chart: bool = False
    notes: Sequence[Finding] = ()
    # The keys of upstream's kustomizations, when Kustomize had to build them.
    transformations: frozenset[str] = frozenset()
