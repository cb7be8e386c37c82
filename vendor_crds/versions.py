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


def number_in(text: str) -> str | None:
    match = re.search(NUMBER, text)
    return match[0] if match else None


def same_version(left: str, right: str) -> bool:
    """Equal but for a tag's prefix. A registry spells `+` as `_`."""
    left, right = (re.sub(r"^(.*?[-_/])??v?(?=\d+\.\d)", "", text) for text in (left, right))
    return left.replace("_", "+") == right.replace("_", "+")


def _sort_key(tag: str) -> Any:
    from packaging.version import InvalidVersion, Version

    number = number_in(tag)
    if number is None:
        return None
    try:
        return Version(number)
    except InvalidVersion:
        return Version(re.split("[-+]", number)[0])


def is_downgrade(old: str | None, new: str | None) -> bool:
    if not old or not new or old == new:
        return False
    before, after = _sort_key(old), _sort_key(new)
    return before is not None and after is not None and bool(after < before)


def nearest(wanted: str, available: Iterable[str]) -> list[str]:
    """Two versions on either side of the wanted one, or the newest few."""
    tags = sorted(set(available))
    ordered = sorted((key, tag) for tag in tags if (key := _sort_key(tag)) is not None)
    target = _sort_key(wanted)
    split = len(ordered) if target is None else sum(key < target for key, _ in ordered)
    return [tag for _, tag in ordered[max(split - 2, 0) : split + 2]] or tags[:4]


def transition(old: str | None, new: str | None) -> str:
    if not old or not new or old == new:
        return new or old or "unversioned"
    return f"{old} -> {new}" + (" (downgrade)" if is_downgrade(old, new) else "")
