"""Tracing each object that Kustomize prints back to the document that it came from.

A copied document gets one more top-level key, which Kustomize hands on untouched. Kustomize's own
`originAnnotations` would do too, but make a build take time in the square of its patches.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property

from vendor_crds.artifacts.parsing import Parser
from vendor_crds.kube.objects import KubeObject, Origin
from vendor_crds.kustomize.scratch_copy import ScratchCopy

_KEY = b"vendorCrdsDocument"
_MARK = re.compile(rb"(?m)^%s: (\d+)\n" % _KEY)
# After any comments: the first key of a block mapping, or the brace of a flow mapping.
_START = re.compile(rb"""(?:[ \t]*+(?:#[^\n]*+)?\r?\n)*+(?:(?=["']?\w+["']?:\s)|(\s*+\{))""")


def marked(text: bytes, number: int) -> bytes:
    """A document of another shape stays as it is, and its objects are traced by their names."""
    start = _START.match(text)
    if start is None or b"kind" not in text:
        return text
    mark = b'"%s": %d, ' % (_KEY, number) if start[1] else b"%s: %d\n" % (_KEY, number)
    return text[: start.end()] + mark + text[start.end() :]


def unmarked(text: bytes) -> tuple[bytes, int | None]:
    mark = _MARK.search(text)
    if mark is None:
        return text, None
    return text[: mark.start()] + text[mark.end() :], int(mark[1])


class Tracer:
    def __init__(self, scratch: ScratchCopy, parser: Parser) -> None:
        self._scratch = scratch
        self._parser = parser

    def origin(self, built: KubeObject, number: int | None) -> Origin:
        """With no number it is an item of a List, is generated, or was replaced by a patch."""
        if number is not None and number in self._scratch.inputs:
            return self._scratch.inputs[number].origin
        named = self._by_kind.get(built.kind, {})
        if built.name in named:
            return named[built.name]
        # Its name may have gained a prefix, a suffix or a hash.
        longest = max((name for name in named if name in built.name), key=len, default=None)
        return self._scratch.kustomizations[0] if longest is None else named[longest]

    @cached_property
    def _by_kind(self) -> dict[str, dict[str, Origin]]:
        origins: defaultdict[str, dict[str, Origin]] = defaultdict(dict)
        for kind, name, origin in self._scratch.generated:
            origins[kind].setdefault(name, origin)
        for text, origin in self._scratch.inputs.values():
            for written in self._parser.readable_objects(text, origin):
                origins[written.kind].setdefault(written.name, written.origin)
        return origins
