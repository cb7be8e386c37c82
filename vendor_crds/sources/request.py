"""What is asked of a kind of address, and what it answers."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from vendor_crds import versions
from vendor_crds.fetch.address import Address
from vendor_crds.findings import Failure, Finding
from vendor_crds.sources.options import Options


class Request(NamedTuple):
    """Everything that decides a source's bytes. The address is never a `helmrelease:` one."""

    address: Address
    options: Options = Options()
    values: tuple[bytes, ...] = ()
    release: str = ""
    namespace: str = ""
    allow_http: bool = False
    # An empty release or namespace is not a default, but one that could not be worked out.
    follows_release: bool = False
    # Where a floating ref was locked, so that it can be fetched again without moving.
    locked_at: str = ""


class Download(NamedTuple):
    resolved: Mapping[str, str]
    texts: Mapping[str, bytes]
    # Texts were picked by name alone, so some may be no manifests.
    mixed: bool = False
    is_chart: bool = False
    notes: Sequence[Finding] = ()
    # The keys of upstream's kustomizations, when Kustomize had to build them.
    transformations: frozenset[str] = frozenset()


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def verify_digest(data: bytes, expected: str, promiser: str) -> None:
    expected, actual = expected.removeprefix("sha256:").lower(), sha256(data)
    if actual != expected:
        raise Failure(
            "digest-mismatch",
            f"the download does not have the digest that {promiser} gives\n"
            f"expected sha256:{expected}\nreceived sha256:{actual}",
            "It was damaged or replaced. Try again, then ask its publisher.",
        )


def unknown_version(wanted: str, available: Iterable[str]) -> Failure:
    near = ", ".join(versions.nearest(wanted, available))
    remedy = f"The nearest are: {near}." if near else "Check the address and the version."
    return Failure("version-unknown", f"there is no version {wanted}", remedy)
