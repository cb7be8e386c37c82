"""Changing single lines of a kustomization while every other byte stays."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable

from vendor_crds.findings import Failure
from vendor_crds.sources.layout import Entry, Layout

_EMPTY_LIST = re.compile(r"(?<=:)[ \t]*(?:\[[ \t]*\]|~|null)(?=\s|$)")


class Splice:
    """Edits refer to the lines of the original, and are applied together by `result`."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._lines = [line.rstrip("\r\n") for line in layout.lines]
        self._removed: set[int] = set()
        self._after: defaultdict[int, list[str]] = defaultdict(list)

    def line(self, number: int) -> str:
        return self._lines[number - 1]

    def replace(self, number: int, text: str) -> None:
        self._lines[number - 1] = text

    def insert_after(self, number: int, lines: Iterable[str]) -> None:
        """After line 0 means at the top of the file."""
        self._after[number] += lines

    def remove_lines(self, first: int, last: int) -> None:
        self._removed.update(range(first, last + 1))

    def remove(self, entry: Entry) -> None:
        """Remove an entry. A comment at its end is the user's, so that stays."""
        remark = self.line(entry.line)[entry.end :].strip()
        if entry.line == entry.last_line and remark.startswith("#"):
            self.replace(entry.line, self._layout.indent(entry.line) + remark)
        else:
            self.remove_lines(entry.line, entry.last_line)

    def entry_line(self, value: str, like: Entry | None, fallback_indent: str = "  ") -> str:
        """The line for a new entry, indented and quoted as the entry `like` is."""
        prefix, quote = f"{fallback_indent}- ", ""
        if like and (style := re.match(r"""( *- +)(["']?)""", self._layout.lines[like.line - 1])):
            prefix, quote = style.groups()
        elif like:
            prefix = f"{self._layout.indent(like.line)}- "
        if re.fullmatch(r"[\w./-]+", value):
            return f"{prefix}{quote}{value}{quote}"
        return prefix + json.dumps(value, ensure_ascii=False)

    def open_list(self, key: str) -> None:
        """Make sure that lines can be added to the list: `key: []` becomes `key:`."""
        section = self._layout.sections[key]
        if not section.is_inline:
            return
        opened, found = _EMPTY_LIST.subn("", self.line(section.line), count=1)
        if not found or section.entries or not re.match(rf"\s*['\"]?{key}", opened):
            cause = f"`{key}` is not a list with one entry on each line"
            remedy = "Rewrite it as a block list, with a `- ` before each entry."
            raise Failure("kustomization-invalid", cause, remedy, self._layout.file, section.line)
        self.replace(section.line, opened)

    def append_to_list(self, key: str, item: Iterable[str]) -> None:
        """Add an item of several lines to a top-level list, which is created if need be."""
        layout, section = self._layout, self._layout.sections.get(key)
        numbers = range(section.line + 1, section.last_line + 1) if section else range(0)
        comments = {comment.line for comment in layout.comments if comment.on_own_line}
        content = [
            number for number in numbers if self.line(number).strip() and number not in comments
        ]
        content = [number for number in content if number <= layout.last_content_line]
        model = content[:1] or [entry.line for entry in layout.entries[:1]]
        indent = layout.indent(model[0]) if model else "  "
        lines = [indent + line for line in item]
        if section is None:
            self.insert_after(layout.last_content_line, [f"{key}:", *lines])
        else:
            self.open_list(key)
            self.insert_after(max(content, default=section.line), lines)

    def close_list(self, key: str) -> None:
        """`key:` becomes `key: []`, since Kustomize refuses a file whose only list is null."""
        number = self._layout.sections[key].line
        self.replace(number, self.line(number).replace(":", ": []", 1))

    def result(self) -> bytes:
        originals = self._layout.lines
        ends = [line[len(line.rstrip("\r\n")) :] for line in originals]
        end = next(filter(None, ends), "\n")
        edited = [(line, end) for line in self._after[0]]
        for number, (line, own_end) in enumerate(zip(self._lines, ends, strict=True), 1):
            end = own_end or end
            if number not in self._removed:
                edited.append((line, end))
            edited += ((added, end) for added in self._after[number])
        if edited and ends and not ends[-1]:
            edited[-1] = (edited[-1][0], "")  # The original had no final newline either.
        return (self._layout.bom + "".join(line + end for line, end in edited)).encode()
