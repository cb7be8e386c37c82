"""A chart's output as a bag of single fields, so that two renders can be subtracted."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vendor_crds.kube.crd import without_schemas
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import Json, as_text, text_at
from vendor_crds.model import secrets

# Every bump changes these.
_VERSION_LABELS = ("helm.sh/chart", "chart", "app.kubernetes.io/version")
_HEX = re.compile(r"[0-9a-f]{6,}")
_CHECKSUM_KEY = re.compile(r"(?i)checksum|hash")
# Two renders in the same second would not show that a chart prints the time.
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::[\d.]+)?(?:.* m=\S+)?|\b(?:1\d{9}|20\d{12})\b")
_SETTING = re.compile(r"""\s*["']?([\w.-]{1,60})["']?\s*[:=]\s*[^=\s]""")


class Fact(NamedTuple):
    kind: str
    name: str
    # Without list indexes, which shift. An item goes by its name, and a line of text by its key.
    path: tuple[str, ...]
    text: str


Facts = Counter[Fact]


def facts_of(objects: Iterable[KubeObject]) -> Facts:
    return Counter(
        Fact(one.kind, one.name, path, text)
        for one in objects
        for path, text in _fields(_comparable(one), ())
        if not _is_stamp(path, text)
    )


def _comparable(one: KubeObject) -> Json:
    if one.is_crd:
        # A schema has thousands of fields, and values seldom reach into it.
        return without_schemas(one.body)
    if secrets.is_secret(one):
        return one.body | {"data": secrets.data_of(one), "stringData": None}
    return one.body


def _fields(value: Json, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict) and value:
        for key, child in value.items():
            yield from _fields(child, (*path, key))
    elif isinstance(value, list) and value:
        for item in value:
            yield from _fields(item, (*path, text_at(item, "name")))
    elif value is not None:
        for line in _TIME.sub("", as_text(value)).splitlines() or [""]:
            setting = _SETTING.match(line)
            yield (*path, setting[1] if setting else ""), line


def _is_stamp(path: tuple[str, ...], text: str) -> bool:
    """A checksum only repeats what is elsewhere, or covers values that nothing else reads."""
    if path[-3:-2] == ("labels",) and path[-2] in _VERSION_LABELS:
        return True
    if not _HEX.fullmatch(text) or {"annotations", "labels", "env"}.isdisjoint(path):
        return False
    is_whole_hash = "annotations" in path and len(text) in (40, 64)
    return is_whole_hash or any(map(_CHECKSUM_KEY.search, path))


class Noise:
    """What differs between renders that should be alike: random text, or a hash of all values."""

    def __init__(self, first: Facts, second: Facts) -> None:
        self._steady = {fact[:2] for fact in first} & {fact[:2] for fact in second}
        first, second = self._renamed(first), self._renamed(second)
        self._places = {fact[:3] for fact in (first - second) + (second - first)}

    def _renamed(self, facts: Facts) -> Facts:
        """An object with a random name has to be recognised without it."""
        renamed: Facts = Counter()
        for fact, number in facts.items():
            renamed[fact if fact[:2] in self._steady else fact._replace(name="")] += number
        return renamed

    def removed_from(self, facts: Facts) -> Facts:
        renamed = self._renamed(facts).items()
        return Counter({fact: number for fact, number in renamed if fact[:3] not in self._places})
