"""Changing one scalar of a YAML file, while every other byte stays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from vendor_crds.kube import yamlio
from vendor_crds.kube.values import FieldPath


class Spot(NamedTuple):
    """The characters of a scalar, with its quotes."""

    start: int
    end: int
    value: str


# Those of one document.
Scalars = Mapping[FieldPath, Spot]


class YamlText:
    """Raises a `Failure` if it is no YAML, and a `UnicodeDecodeError` if it is not in UTF-8."""

    def __init__(self, data: bytes) -> None:
        whole = data.decode()
        self._text = whole.removeprefix("\ufeff")
        self._mark = whole[: len(whole) - len(self._text)]
        self.documents = list(_scalars(yamlio.nodes(self._text)))

    def with_values(self, values: Mapping[Spot, str]) -> bytes:
        text = self._text
        for spot in sorted(values, reverse=True):
            written = text[spot.start : spot.end].replace(spot.value, values[spot])
            text = text[: spot.start] + written + text[spot.end :]
        return (self._mark + text).encode()


def _scalars(nodes: list[yamlio.Node]) -> Iterator[Scalars]:
    """For each document. An alias has no text of its own, and is left out."""
    waiting = nodes[::-1]

    def children(parent: yamlio.Node, path: FieldPath) -> Iterator[tuple[FieldPath, Spot]]:
        index = 0
        while waiting and waiting[-1].depth > parent.depth:
            step: str | int = index
            if parent.kind == "mapping":
                key = waiting.pop()
                step = key.text
                list(children(key, path))
            node = waiting.pop()
            if node.kind == "scalar":
                yield (*path, step), Spot(node.start, node.end, node.text)
            yield from children(node, (*path, step))
            index += 1

    while waiting:
        yield dict(children(waiting.pop(), ()))
