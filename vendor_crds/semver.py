"""Version ranges as Flux and Helm read them, which is by the rules of Masterminds/semver v3."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from vendor_crds.findings import Failure

# The library's own bounds. They also bound the time that the patterns below can take.
_RANGE_LENGTH = 512
_RANGE_ALTERNATIVES = 32
_VERSION_LENGTH = 256
_LARGEST_NUMBER = 2**64 - 1

_LABELS = r"[0-9A-Za-z-]++(?:\.[0-9A-Za-z-]++)*+"
_SUFFIXES = rf"(?:-(?P<prerelease>{_LABELS}))?(?:\+{_LABELS})?"
_VERSION = re.compile(rf"v?(?P<numbers>[0-9]++(?:\.[0-9]++){{0,2}}){_SUFFIXES}")
# The library counts `|` among the wildcards, so `1||2 - 3` is one hyphen range to it.
_NUMBERS = r"[0-9xX*|]++(?:\.[0-9xX*|]++){0,2}"
_BOUND = rf"v?{_NUMBERS}(?:-{_LABELS})?(?:\+{_LABELS})?"
_HYPHEN_RANGE = re.compile(rf"\s*+({_BOUND})\s++-\s++({_BOUND})\s*+", re.ASCII)
_COMPARISON = re.compile(
    rf"\s*+(?P<operator>!=|[<>]=|=[<>]|~>|[=<>~^]|)\s*+v?(?P<numbers>{_NUMBERS}){_SUFFIXES}"
    r"(?:\s*+\Z|\s*+,(?!\Z)|\s++)",
    re.ASCII,
)
_SPELLINGS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}


class _Version(NamedTuple):
    """Ordered by semver's precedence, in which build metadata plays no part."""

    numbers: tuple[int, ...]
    is_release: bool
    prerelease: tuple[tuple[bool, int | str], ...]


class _Comparison(NamedTuple):
    operator: str
    # The version as written, with zeros for its wildcards.
    bound: _Version
    # How many numbers come before the first wildcard or the end: 2 for `1.2.x` and for `1.2`.
    given: int


def newest(constraint: str, versions: Iterable[str]) -> str | None:
    """The highest tag in a range. Among tags of equal rank, the last in the alphabet."""
    alternatives = _parse_range(constraint)
    matches = [
        (version, tag)
        for tag in versions
        if (version := _parse_tag(tag))
        and any(_meets_all(version, comparisons) for comparisons in alternatives)
    ]
    return max(matches)[1] if matches else None


def differ(tag: str, version: str) -> bool:
    """Whether both are versions, if only as loosely as `v1.2`, and not the same one."""
    matches = (_VERSION.fullmatch(text[:_VERSION_LENGTH]) for text in (tag, version))
    parsed = {
        match and _version([*match["numbers"].split("."), "0", "0"][:3], match["prerelease"])
        for match in matches
    }
    return len(parsed) == 2 and None not in parsed


def is_exact(text: str) -> bool:
    """`1.2.3` and `v1.2.3-rc.1` are. `1.2` is a range."""
    match = _VERSION.fullmatch(text)
    return bool(match and match["numbers"].count(".") == 2 and _parse_tag(text))


def _parse_tag(tag: str) -> _Version | None:
    # Flux passes over a tag with fewer than two dots, such as `v1.2`.
    if len(tag) > _VERSION_LENGTH or tag.count(".") < 2:
        return None
    match = _VERSION.fullmatch(tag)
    return _version(match["numbers"].split("."), match["prerelease"]) if match else None


def _version(numbers: list[str], prerelease: str | None) -> _Version | None:
    labels = prerelease.split(".") if prerelease else []
    if not all(_is_number(number) for number in numbers):
        return None
    if any(re.fullmatch("0[0-9]+", label) for label in labels):
        return None
    padded = (*map(int, numbers), 0, 0, 0)[:3]
    ranks = ((False, int(label)) if _is_number(label) else (True, label) for label in labels)
    return _Version(padded, not labels, tuple(ranks))


def _is_number(text: str) -> bool:
    return text.isdigit() and int(text) <= _LARGEST_NUMBER


def _parse_range(constraint: str) -> list[list[_Comparison]]:
    if len(constraint) <= _RANGE_LENGTH:
        texts = _HYPHEN_RANGE.sub(r">= \1, <= \2 ", constraint).split("||")
        alternatives = [_parse_comparisons(text) for text in texts]
        if all(alternatives) and len(alternatives) <= _RANGE_ALTERNATIVES:
            return alternatives
    raise Failure(
        "version-unknown",
        f"`{constraint[:60]}` is neither a version nor a range of versions",
        "Write it like `1.2.3`, `1.2.x` or `>=1.2.0 <2.0.0`.",
    )


def _parse_comparisons(text: str) -> list[_Comparison]:
    """Empty when the text is malformed."""
    comparisons = []
    position = 0
    while position < len(text):
        match = _COMPARISON.match(text, position)
        if not match:
            return []
        numbers = []
        for number in match["numbers"].split("."):
            if number in ("x", "X", "*"):
                break
            numbers.append(number)
        bound = _version(numbers, match["prerelease"])
        if not bound:
            return []
        operator = _SPELLINGS.get(match["operator"], match["operator"])
        comparisons.append(_Comparison(operator, bound, len(numbers)))
        position = match.end()
    return comparisons


def _meets_all(version: _Version, comparisons: list[_Comparison]) -> bool:
    # A pre-release counts only if one of the comparisons names a pre-release.
    if not version.is_release and all(comparison.bound.is_release for comparison in comparisons):
        return False
    return all(_meets(version, comparison) for comparison in comparisons)


def _meets(version: _Version, comparison: _Comparison) -> bool:
    operator, bound, given = comparison

    def agrees_on(count: int) -> bool:
        return version.numbers[:count] == bound.numbers[:count]

    if operator == "<":
        return version < bound
    if operator == ">=":
        return version >= bound
    if operator == ">":
        return version.numbers[:given] > bound.numbers[:given] if 0 < given < 3 else version > bound
    if operator == "<=":
        count = given or 2  # The library reads `<=*` as `<=0.0.x`.
        return version <= bound if given == 3 else version.numbers[:count] <= bound.numbers[:count]
    if operator == "!=":
        if given == 2:
            return not agrees_on(2) or version.prerelease != bound.prerelease
        return not agrees_on(1) if given == 1 else version != bound
    if operator == "=" and given == 3:
        return version == bound
    if operator == "^":
        # The numbers are fixed up to the first that is not zero.
        nonzero = (index + 1 for index, number in enumerate(bound.numbers) if number)
        return version >= bound and agrees_on(next(nonzero, given or 3))
    # What is left is `~`, or a version with a wildcard. The library reads `~0.0.0` as `*`.
    is_open = given == 3 and not any(bound.numbers)
    return version >= bound and (is_open or agrees_on(min(given, 2)))
