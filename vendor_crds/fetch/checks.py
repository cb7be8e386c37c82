"""Failures that every kind of download shares."""

from __future__ import annotations

import re
from collections.abc import Iterable

from vendor_crds import versions
from vendor_crds.fetch.network import redacted
from vendor_crds.files.digest import sha256
from vendor_crds.findings import Failure

DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_DAMAGED = "It was damaged or replaced. Try again, then ask its publisher."


def verify_digest(data: bytes, expected: str, promiser: str, remedy: str = _DAMAGED) -> None:
    expected, actual = expected.removeprefix("sha256:").lower(), sha256(data)
    if actual != expected:
        raise Failure(
            "digest-mismatch",
            f"the download does not have the digest that {promiser} gives\n"
            f"expected sha256:{expected}\nreceived sha256:{actual}",
            remedy,
        )


def unexpected_answer(problem: str, address: str) -> Failure:
    return Failure(
        "content-invalid",
        f"the answer is not what was asked for: {problem}\n{redacted(address)}",
        "The server may be down for maintenance. Try again, then check the address and mirrors.",
    )


def unknown_version(wanted: str, available: Iterable[str]) -> Failure:
    near = ", ".join(versions.nearest(wanted, available))
    remedy = f"The nearest are: {near}." if near else "Check the address and the version."
    return Failure("version-unknown", f"there is no version {wanted}", remedy)
