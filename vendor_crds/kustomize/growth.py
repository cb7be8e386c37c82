"""Patches that grow without bound, refused before Kustomize spends its time and memory on them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from vendor_crds import limits
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import Json, dig, text_at
from vendor_crds.programs.sandbox import exceeded

# How many copies have been put at or below each path.
_Copies = Counter[tuple[str, ...]]


def refuse_exploding_patches(edits: Iterable[bytes]) -> None:
    """Reading a patch applies the limit on aliases. What slips through meets the sandbox's."""
    # Patches add up if they have the same target. A patch in a file of its own names none.
    copies_by_target: defaultdict[str, _Copies] = defaultdict(Counter)
    # A base that is used twice brings its patches twice, for different objects.
    for edit in dict.fromkeys(edits):
        for value in _values(edit):
            inline = text_at(value, "patch") or text_at(value, "jsonOp")
            copies = copies_by_target[repr(dig(value, "target"))] if inline else Counter()
            for patch in _values(inline.encode(errors="replace")) if inline else [value]:
                if isinstance(patch, list):
                    _count_copies(patch, copies)


def _values(text: bytes) -> Iterator[Json]:
    if b"copy" in text or b"move" in text or b"&" in text:
        # Kustomize reports a patch that is no YAML.
        with suppress(yamlio.YamlError):
            yield from (yamlio.load(document, repeats=True) for document in yamlio.split(text))


def _count_copies(operations: list[Json], copies_below: _Copies) -> None:
    """A `copy` or `move` takes along all that earlier copies have put below its source."""
    for operation in operations:
        verb = text_at(operation, "op")
        if verb not in ("copy", "move"):
            continue
        source, target = (_steps(text_at(operation, key)) for key in ("from", "path"))
        copies = copies_below[source] + (1 if verb == "copy" else 0)
        if copies > limits.PATCH_COPIES:
            raise exceeded(f"{limits.PATCH_COPIES:,} copies of a value by JSON patches")
        if verb == "move":
            _add(copies_below, source, -copies)
        _add(copies_below, target, copies)


def _add(copies_below: _Copies, path: tuple[str, ...], copies: int) -> None:
    for length in range(1, len(path) + 1):
        copies_below[path[:length]] += copies


def _steps(pointer: str) -> tuple[str, ...]:
    return tuple(pointer.split("/", limits.NESTING_LEVELS))
