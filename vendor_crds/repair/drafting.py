"""The new text of each file that some moves edit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.findings import Failure
from vendor_crds.kube.values import FieldPath
from vendor_crds.repair.editing import Scalars, Spot, YamlText
from vendor_crds.upgrade.version_moves import ENCRYPTED, Move


class Drafter:
    """`head` is what was judged. `others` are files that builds read, and that hold no object."""

    def __init__(self, head: Checkout, others: Collection[Path]) -> None:
        self._head, self._others = head, others
        self._read = cache(self._editable)

    def _editable(self, file: Path) -> YamlText | None:
        with suppress(Failure, OSError, UnicodeDecodeError):
            if self._is_as_judged(file) and not ENCRYPTED.search(data := file.read_bytes()):
                return YamlText(data)
        return None

    def _is_as_judged(self, file: Path) -> bool:
        judged = self._head.read(file) or b""
        return file.is_file() and file.read_bytes().splitlines() == judged.splitlines()

    def why_not(self, move: Move) -> str:
        file = move.resource.file
        assert file
        if not self._is_as_judged(file):
            return "the base branch, or a git filter, gives its file another text. Merge that first"
        if file.is_symlink() or not self._read(file):
            return "its file is a link, is encrypted, or is no YAML in UTF-8"
        if not any(self._own_spots(move)):
            return "a patch, a variable or an alias writes that `apiVersion`"
        return ""

    def drafts(self, moves: Sequence[Move]) -> dict[Path, bytes]:
        values: defaultdict[Path, dict[Spot, str]] = defaultdict(dict)
        for move in moves:
            for file, spot in (*self._own_spots(move), *self._patch_spots(move)):
                values[file][spot] = move.new
        texts = {file: self._read(file) for file in values}
        return {file: text.with_values(values[file]) for file, text in texts.items() if text}

    def _own_spots(self, move: Move) -> Iterator[tuple[Path, Spot]]:
        """The object is found among its file's documents by its kind and name."""
        file, at = move.resource.file, move.resource.origin.position
        assert file
        text, name = self._read(file), _name_of(_as_written(move), at)
        for scalars in text.documents if text else ():
            spot = scalars.get((*at, *move.path))
            if spot and spot.value == move.old and _name_of(scalars, at) == name:
                yield file, spot

    def _patch_spots(self, move: Move) -> Iterator[tuple[Path, Spot]]:
        """A patch with no `target` finds its object by API version, kind and name."""
        resource = move.resource
        written = _name_of(_as_written(move), resource.origin.position)
        names = (written[:2], [resource.kind, resource.name])
        for file in self._others if move.is_of_object else ():
            text = self._read(file)
            for scalars in text.documents if text else ():
                spot = scalars.get(move.path)
                if spot and spot.value == move.old and _name_of(scalars, ())[:2] in names:
                    yield file, spot


def _as_written(move: Move) -> Scalars:
    return next(iter(YamlText(move.resource.document.text).documents), {})


def _name_of(scalars: Scalars, at: FieldPath) -> list[str]:
    paths = (("kind",), ("metadata", "name"), ("metadata", "namespace"))
    return [spot.value if (spot := scalars.get((*at, *path))) else "" for path in paths]
