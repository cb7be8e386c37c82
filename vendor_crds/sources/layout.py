"""Where the entries and comments of a kustomization stand. Nothing here writes."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.yamlio import Node, YamlError

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_MERGE_MARKER = re.compile(r"(?:<{7}|>{7})(?:\s|$)")
_COMMENT_START = re.compile(r"(?:^|(?<=\s))#")


class Entry(NamedTuple):
    value: str
    line: int
    last_line: int
    # The columns of the value with its quotes, when it is on one line.
    start: int
    end: int


class Comment(NamedTuple):
    text: str
    line: int
    on_own_line: bool


class Section(NamedTuple):
    """A top-level key, with everything up to the next one."""

    line: int
    last_line: int
    entries: list[Entry]
    # `[a, b]`, an alias, or anything else that has no line for each entry.
    is_inline: bool


class Layout(NamedTuple):
    """A kustomization's lines, keys and comments. Lines count from 1, and keep their ends."""

    file: Path
    bom: str
    lines: list[str]
    sections: dict[str, Section]
    comments: list[Comment]

    @property
    def entries(self) -> list[Entry]:
        return self.sections["resources"].entries if "resources" in self.sections else []

    @property
    def text(self) -> str:
        return "".join(self.lines)

    @property
    def data(self) -> bytes:
        return (self.bom + self.text).encode(errors="surrogateescape")

    @property
    def last_content_line(self) -> int:
        """The document's last line, even if empty: that may be part of a block scalar."""
        first_key = min(
            (section.line for section in self.sections.values()), default=len(self.lines)
        )
        for number, line in enumerate(self.lines[first_key:], first_key + 1):
            if re.match(r"(---|\.\.\.)\s*$", line):
                return number - 1
        return len(self.lines)

    def indent(self, line: int) -> str:
        text = self.lines[line - 1]
        return text[: len(text) - len(text.lstrip(" "))]


def read_layout(file: Path, data: bytes) -> Layout:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise _invalid(file, 1, "the file is UTF-16", "Save it as UTF-8.")
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _invalid(file, line, "this line is not UTF-8", "Save the file as UTF-8.") from None
    bom = "\ufeff" if text.startswith("\ufeff") else ""
    lines = _LINE.findall(text.removeprefix(bom))
    for number, content in enumerate(lines, 1):
        if _MERGE_MARKER.match(content):
            raise _invalid(file, number, "the file holds merge markers", "Resolve the conflict.")
    reader = _Reader(file, lines)
    sections = reader.sections()
    return Layout(file, bom, lines, sections, list(reader.comments()))


def _invalid(file: Path, line: int, cause: str, remedy: str) -> Failure:
    return Failure("kustomization-invalid", cause, remedy, file, line)


class _Reader:
    def __init__(self, file: Path, lines: list[str]) -> None:
        self._file = file
        self._lines = lines
        self._starts = [0, *accumulate(map(len, lines))]
        self._scalars: list[tuple[int, int]] = []

    def _line_at(self, index: int) -> int:
        return max(1, min(bisect_right(self._starts, index), len(self._lines)))

    def _nodes(self) -> list[Node]:
        # Kustomize takes a tab as a space wherever it does not indent content; libyaml does not.
        text = "".join(
            line if re.match(r" *\t\s*[^\s#]", line) else line.replace("\t", " ")
            for line in self._lines
        )
        try:
            return yamlio.nodes(text)
        except YamlError as error:
            line = min(error.finding.line or 1, len(self._lines))
            remedy = "Correct the YAML, and indent it with spaces."
            raise _invalid(self._file, line, error.finding.cause, remedy) from None
        except Failure as failure:
            raise Failure.of(failure.finding._replace(file=self._file)) from None

    def sections(self) -> dict[str, Section]:
        found: dict[str, Section] = {}
        key, at_key, roots = "", True, 0
        for node in self._nodes():
            depth, kind, line = node.depth, node.kind, self._line_at(node.start)
            is_empty = kind == "scalar" and node.start == node.end
            if kind == "scalar":
                self._note_scalar(node)
            if depth == 0 and not is_empty:
                roots += 1
                if kind != "mapping" or roots > 1:
                    cause = "a kustomization is one YAML mapping, and this is not"
                    raise _invalid(self._file, line, cause, "Remove what does not belong.")
            elif depth == 1 and at_key:
                if found:
                    found[key] = found[key]._replace(last_line=line - 1)
                key, at_key = node.text, False
                if key in found:
                    raise _invalid(self._file, line, f"`{key}` is repeated", "Merge the two.")
                found[key] = Section(line, len(self._lines), [], is_inline=False)
            elif depth == 1:
                is_block = kind == "sequence" and node.is_block
                found[key] = found[key]._replace(is_inline=not (is_block or is_empty))
                at_key = True
            elif depth == 2 and kind in ("scalar", "alias") and not is_empty:
                found[key].entries.append(self._entry(node.text, node.start, node.end))
        return found

    def _note_scalar(self, node: Node) -> None:
        start, end = node.start, node.end
        if node.is_block:
            start = self._starts[self._line_at(start)]  # Its header may end in a comment.
        self._scalars.append((start, end))

    def _entry(self, value: str, start: int, end: int) -> Entry:
        first, last = self._line_at(start), self._line_at(end - 1)
        offset = self._starts[first - 1]
        starts_its_line = not self._lines[first - 1][: start - offset].strip()
        if starts_its_line and first > 1 and self._lines[first - 2].strip() == "-":
            first -= 1  # The entry's dash stands alone on the line above.
        return Entry(value.strip(), first, last, start - offset, end - offset)

    def comments(self) -> Iterator[Comment]:
        starts = [start for start, _ in self._scalars]
        for number, line in enumerate(self._lines, 1):
            for match in _COMMENT_START.finditer(line):
                index = self._starts[number - 1] + match.start()
                nearest = bisect_right(starts, index) - 1
                if nearest < 0 or index >= self._scalars[nearest][1]:
                    text = line[match.start() :].lstrip("#").strip()
                    yield Comment(text, number, not line[: match.start()].strip())
                    break
