"""Patches that grow without bound, refused before Kustomize spends its time and memory on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from vendor_crds import limits
from vendor_crds.cluster.sandbox import exceeded
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import Json, text_at


def refuse_exploding_patches(edits: Iterable[bytes]) -> None:
    """Reading a patch applies the limit on aliases. What slips through meets the sandbox's."""
    for edit in edits:
        for value in _values(edit):
            inline = text_at(value, "patch") or text_at(value, "jsonOp")
            for patch in _values(inline.encode(errors="replace")) if inline else [value]:
                if isinstance(patch, list):
                    _count_copies(patch)


def _values(text: bytes) -> Iterator[Json]:
    if b"copy" in text or b"&" in text:
        # Kustomize reports a patch that is no YAML.
        with suppress(yamlio.YamlError):
            yield from (yamlio.load(document, repeats=True) for document in yamlio.split(text))


def _count_copies(operations: list[Json]) -> None:
    """A `copy` takes along all that earlier ones have put below its source."""
    copies_below: Counter[tuple[str, ...]] = Counter()
    for operation in operations:
        if text_at(operation, "op") == "copy":
            source, target = (_steps(text_at(operation, key)) for key in ("from", "path"))
            copies = 1 + copies_below[source]
            if copies > limits.PATCH_COPIES:
                raise exceeded(f"{limits.PATCH_COPIES:,} copies of a value in one JSON patch")
            for length in range(1, len(target) + 1):
                copies_below[target[:length]] += copies


def _steps(pointer: str) -> tuple[str, ...]:
    return tuple(pointer.split("/", limits.NESTING_LEVELS))
