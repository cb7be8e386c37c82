"""Kubernetes' `semver` library."""

from __future__ import annotations

import re
from dataclasses import dataclass

from vendor_crds.validation.cel.runtime.functions import define, overload, succeeds
from vendor_crds.validation.cel.runtime.values import (
    RuleError,
)

_LABELS = r"[-0-9A-Za-z]+(?:\.[-0-9A-Za-z]+)*"
_SYNTAX = re.compile(rf"([0-9]+)\.([0-9]+)\.([0-9]+)(?:-({_LABELS}))?(?:\+{_LABELS})?")


@dataclass(frozen=True, order=True)
class Semver:
    """The fields are in the order of precedence. Build metadata has none."""

    major: int
    minor: int
    patch: int
    is_release: bool
    # A number is (0, number), and so sorts before any word, which is (1, word).
    prerelease: tuple[tuple[int, int | str], ...]


def _number(digits: str) -> int:
    if not re.fullmatch("0|[1-9][0-9]{0,19}", digits) or int(digits) >= 2**64:
        raise RuleError(f"{digits[:80]!r} is not a number of a semantic version")
    return int(digits)


def _normalized(text: str) -> str:
    """Makes `1.2.0` of `v01.2`."""
    parts = [re.sub(r"\A0+(?=[0-9])", "", part) for part in text.removeprefix("v").split(".", 2)]
    parts = [f"0{part}" if len(part) > 1 and not part[0].isdigit() else part for part in parts]
    return ".".join([*parts, "0", "0"][:3])


@overload("semver", str)
@overload("semver", str, bool)
def _parse(text: str, normalize: bool = False) -> Semver:
    if not (parts := _SYNTAX.fullmatch(_normalized(text) if normalize else text)):
        raise RuleError(f"{text[:80]!r} is not a semantic version")
    major, minor, patch = map(_number, parts.groups()[:3])
    labels = parts[4].split(".") if parts[4] else []
    prerelease = tuple((0, _number(label)) if label.isdigit() else (1, label) for label in labels)
    return Semver(major, minor, patch, not labels, prerelease)


def _signed(number: int) -> int:
    return number - 2**64 if number >= 2**63 else number


define("isSemver", (str,), succeeds(_parse))
define("isSemver", (str, bool), succeeds(_parse))
define("major", (Semver,), lambda version: _signed(version.major))
define("minor", (Semver,), lambda version: _signed(version.minor))
define("patch", (Semver,), lambda version: _signed(version.patch))
define("compareTo", (Semver, Semver), lambda left, right: (left > right) - (left < right))
define("isLessThan", (Semver, Semver), lambda left, right: left < right)
define("isGreaterThan", (Semver, Semver), lambda left, right: left > right)
