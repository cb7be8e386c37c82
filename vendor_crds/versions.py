"""Finding a version in a tag or a name, and ordering versions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

# Also part of the Renovate patterns, so it has to stay inside RE2. A suffix needs a digit or a
# well-known word: `1.2.3-rc.1` is one version, but `1.2.3-crds` is a version and a name.
NUMBER = (
    r"\d+(?:\.\d+)+"
    r"(?:[-+](?:[a-z]*\.?\d[0-9a-z]*|alpha|beta|rc|pre|dev)(?:\.\d+)*)*"
)
COMMIT = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
# After a tag's prefix, such as `v` or `chart-`. A registry spells `+` as `_`.
_SEMVER = re.compile(
    r"(?:[a-zA-Z][\w/-]*[-_/])?v?(?P<numbers>\d{1,20}\.\d{1,20}\.\d{1,20})"
    r"(?:-(?P<prerelease>[0-9A-Za-z.-]{1,256}))?(?:[+_][0-9A-Za-z.-]+)?",
    re.ASCII,
)


def number_in(text: str) -> str | None:
    match = re.search(rf"(?<!\d){NUMBER}", text)
    return match[0] if match else None


def as_oci_tag(version: str) -> str:
    """An OCI tag cannot hold `+`, so Helm writes `_` for it."""
    return version.replace("+", "_")


def from_oci_tag(tag: str) -> str:
    return tag.replace("_", "+")


def same_version(left: str, right: str) -> bool:
    """Equal but for a tag's prefix. A registry spells `+` as `_`."""
    left, right = (re.sub(r"^(.*?[-_/])??v?(?=\d+\.\d)", "", text) for text in (left, right))
    return from_oci_tag(left) == from_oci_tag(right)


def _semver_key(tag: str) -> Any:
    """SemVer's precedence, in which build metadata plays no part. None if it is not SemVer."""
    match = _SEMVER.fullmatch(tag)
    if not match:
        return None
    labels = match["prerelease"].split(".") if match["prerelease"] else []
    ranks = [(False, int(label)) if label.isdigit() else (True, label) for label in labels]
    return [int(number) for number in match["numbers"].split(".")], not labels, ranks


def _loose_key(tag: str) -> Any:
    from packaging.version import InvalidVersion, Version

    number = number_in(tag) or ""
    try:
        return Version(number)
    except InvalidVersion:
        return Version(re.split("[-+]", number)[0])


def _sort_keys(tags: Iterable[str]) -> dict[str, Any]:
    """A key for each tag that holds a version. They are SemVer's if every such tag is SemVer."""
    keys = {tag: _semver_key(tag) for tag in tags if number_in(tag)}
    return keys if all(keys.values()) else {tag: _loose_key(tag) for tag in keys}


def is_downgrade(old: str | None, new: str | None) -> bool:
    if not old or not new or old == new:
        return False
    keys = _sort_keys([old, new])
    return len(keys) == 2 and bool(keys[new] < keys[old])


def nearest(wanted: str, available: Iterable[str]) -> list[str]:
    """Two versions on either side of the wanted one, or the newest few."""
    tags = sorted(set(available))
    # A range, such as `>=1.2.3`, is placed by its first version.
    bound = number_in(wanted) or ""
    keys = _sort_keys([bound, *tags])
    ordered = sorted((tag for tag in tags if tag in keys), key=lambda tag: keys[tag])
    split = sum(keys[tag] < keys[bound] for tag in ordered) if bound else len(ordered)
    return ordered[max(split - 2, 0) : split + 2] or tags[:4]


def transition(old: str | None, new: str | None) -> str:
    if not old or not new or old == new:
        return new or old or "unversioned"
    return f"{old} -> {new}" + (" (downgrade)" if is_downgrade(old, new) else "")
