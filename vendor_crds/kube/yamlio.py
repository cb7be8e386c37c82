"""Bulk YAML, read as Kustomize and Flux read it. The only module that touches PyYAML.

Values are built from libyaml's events. Go's YAML parser is a port of libyaml, so the two agree
on what is well-formed, and reading events never recurses, however deep the input is.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeVar

import yaml
from yaml import events

from vendor_crds import limits
from vendor_crds.findings import Failure
from vendor_crds.kube.scalars import (
    MAY_BE_TYPED,
    YAML_1_1_BOOLEANS,
    needs_quotes,
    resolve_plain,
    resolve_tagged,
)
from vendor_crds.kube.values import FieldPath, Json

T = TypeVar("T")

UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")

_MERGE = object()
_MARKER = re.compile(rb"\n(?:---|\.\.\.)(?=[ \t\r\n]|\Z)")
_NO_CONTENT = re.compile(rb"(?:\xef\xbb\xbf)?(?:---|\.\.\.)?(?:\s++|[#%][^\r\n]*+)*+\Z")
_ODD_LINE = re.compile(rb"\n(?:%(?:YAML|TAG) |---[ \t]+[^\s#])")
_LAST_COLON = re.compile(rb"""(?<!["']):(?=[,\]}])""")
# Unicode keeps this code point out of all texts.
_COLON_STAND_IN = "\ufdd0"
_BARE_MARKER = re.compile(rb"(?:\xef\xbb\xbf)?(?:(?:---|\.\.\.)[ \t]*\r?\n)?")


class Document(NamedTuple):
    text: bytes
    line: int = 1


class Span(NamedTuple):
    """The lines of a key and its value, counted from 0 within the document."""

    first: int
    last: int


class Node(NamedTuple):
    """A key or a value as it is written. `start` and `end` count characters."""

    depth: int
    kind: Literal["mapping", "sequence", "scalar", "alias"]
    # Empty unless it is a scalar.
    text: str
    start: int
    # For a collection, the end of its opening.
    end: int
    # A collection without brackets, or a scalar after `|` or `>`.
    is_block: bool


class Shrink(NamedTuple):
    """Replace each collection at `depth` once it is complete, to keep a huge file small."""

    depth: int
    replace: Callable[[Json], Json]


class YamlError(Failure):
    def __init__(self, problem: str, line: int | None) -> None:
        super().__init__("unreadable", f"not valid YAML: {problem}", "Correct it.", line=line)


def split(data: bytes) -> Iterator[Document]:
    """Cut a stream at its `---` lines without parsing it. Empty documents are left out."""
    if data.startswith(UTF_16_MARKS):
        raise Failure("unreadable", "the text is UTF-16", "Save it as UTF-8.")
    ends = [marker.start() + 1 for marker in islice(_MARKER.finditer(data), limits.DOCUMENTS)]
    if len(ends) == limits.DOCUMENTS:
        cause = f"it holds more than the limit of {limits.DOCUMENTS:,} documents, empty or not"
        raise Failure("limit-exceeded", cause, "No real manifest does; check the file.")
    start, line = 0, 1
    for end in (*ends, len(data)):
        if not _NO_CONTENT.match(data, start, end):
            marker = _BARE_MARKER.match(data, start, end)
            assert marker
            yield Document(data[marker.end() : end], line + marker[0].count(b"\n"))
        line += data.count(b"\n", start, end)
        start = end


def is_too_odd_for_kustomize(text: bytes) -> bool:
    """Valid YAML that it cannot read: a directive, content on a `---` line, JSON's `\\/`."""
    if text.lstrip()[:1] == b"{" and b"\\/" in text.replace(b"\\\\", b""):
        return True
    may_be = b"--- " in text or b"%YAML" in text or b"%TAG" in text
    return may_be and _ODD_LINE.search(b"\n" + text) is not None


def load_first(data: bytes) -> Json:
    return next((load(document) for document in split(data)), None)


def load(
    document: Document,
    *,
    repeats: bool = False,
    yaml_1_1: bool = False,
    shrink: Shrink | None = None,
) -> Json:
    """The value of one document. With `repeats`, the last of two equal keys wins, as in Helm.

    With `yaml_1_1`, a bare `yes` or `off` is a boolean. That is how Helm reads everything, and how
    Flux reads an object again after substitution.
    """
    with _explaining_errors(document):
        booleans = YAML_1_1_BOOLEANS if yaml_1_1 else {}
        return _read(document, lambda stream: _build(document, stream, repeats, shrink, booleans))


def nodes(text: str) -> list[Node]:
    """Each node of a stream with its place, for those who edit the text."""
    # libyaml does not count a leading byte order mark, so it gets one that is not in `text`.
    document = Document(text.encode("utf-8-sig"))
    with _explaining_errors(document):
        return _read(document, lambda stream: list(_nodes(document, stream)))


def _nodes(document: Document, stream: Iterator[Any]) -> Iterator[Node]:
    depth = 0
    for event in stream:
        if isinstance(event, events.CollectionEndEvent):
            depth -= 1
        if not isinstance(event, events.NodeEvent):
            continue
        yield _node(event, depth)
        if isinstance(event, events.CollectionStartEvent):
            depth += 1
        if depth > limits.NESTING_LEVELS:
            raise _too_deep(_line(document, event))


def _node(event: Any, depth: int) -> Node:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, events.ScalarEvent):
        return Node(depth, "scalar", event.value, start, end, event.style in ("|", ">"))
    if isinstance(event, events.MappingStartEvent):
        return Node(depth, "mapping", "", start, end, not event.flow_style)
    if isinstance(event, events.SequenceStartEvent):
        return Node(depth, "sequence", "", start, end, not event.flow_style)
    return Node(depth, "alias", "", start, end, False)


@contextmanager
def _explaining_errors(document: Document) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        if "nesting depth" in str(error.problem):
            raise _too_deep(document.line) from None
        raise YamlError(str(error.problem), document.line + (mark.line if mark else 0)) from None
    except yaml.reader.ReaderError as error:
        line = document.line + document.text.count(b"\n", 0, error.position)
        raise YamlError(f"{error.reason} (it must be UTF-8 text)", line) from None
    except UnicodeDecodeError:
        raise YamlError("a tag is not UTF-8 text", document.line) from None


def _read(document: Document, reader: Callable[[Iterator[Any]], T]) -> T:
    try:
        return reader(_events(document))
    except yaml.MarkedYAMLError as error:
        if error.problem != "found unexpected ':'":
            raise
    # To Go the last colon of `{a: b:}` is part of the value, but libyaml refuses it.
    masked = _LAST_COLON.sub(_COLON_STAND_IN.encode(), document.text)
    return reader(map(_with_colons, _events(Document(masked))))


def _with_colons(event: Any) -> Any:
    if isinstance(event, events.ScalarEvent):
        event.value = event.value.replace(_COLON_STAND_IN, ":")
    return event


def _events(document: Document) -> Iterator[Any]:
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(document.text)
    return iter(loader.get_event, None)


def _build(
    document: Document,
    stream: Iterator[Any],
    repeats: bool,
    shrink: Shrink | None,
    booleans: dict[str, bool],
) -> Json:
    # This loop sees every node of every CRD, so it is written for speed: flat, with few calls.
    scalar, alias = events.ScalarEvent, events.AliasEvent
    map_start, list_start = events.MappingStartEvent, events.SequenceStartEvent
    map_end, list_end = events.MappingEndEvent, events.SequenceEndEvent
    anchors = _Anchors(document)
    parents: list[tuple[Any, Any, bool, str | None]] = []
    current: Any = []
    key: Any = None
    in_map = False
    limited = islice(stream, None if shrink else limits.DOCUMENT_VALUES)
    for event in limited:
        kind = type(event)
        if in_map and kind is not map_end:
            if kind is scalar:
                key = event.value
                if event.anchor:
                    anchors.values[event.anchor] = key
                if key == "<<" and not event.style:
                    key = _MERGE
                if key in current and not repeats:
                    raise YamlError(f"the key `{event.value}` is repeated", _line(document, event))
            elif kind is alias:
                key = str(anchors.expand(event, len(parents)))
            else:
                raise YamlError("a key is not text (is this a template?)", _line(document, event))
            event = next(limited, None)
            kind = type(event)
        if kind is scalar:
            value = event.value
            if event.tag:
                value = resolve_tagged(event.tag, value)
            elif booleans and value in booleans and not event.style:
                value = booleans[value]
            elif value[:1] in MAY_BE_TYPED and not event.style:
                value = resolve_plain(value)
            if event.anchor:
                anchors.values[event.anchor] = value
        elif kind is map_start or kind is list_start:
            parents.append((current, key, in_map, event.anchor))
            if len(parents) > limits.NESTING_LEVELS:
                raise _too_deep(_line(document, event))
            in_map = kind is map_start
            current = {} if in_map else []
            continue
        elif kind is map_end or kind is list_end:
            value = current
            if in_map and _MERGE in value:
                _merge(value, _line(document, event))
            current, key, in_map, anchor = parents.pop()
            if anchor:
                anchors.values[anchor] = value
            if shrink and len(parents) == shrink.depth:
                value = shrink.replace(value)
        elif kind is alias:
            value = anchors.expand(event, len(parents))
        else:
            continue
        if in_map:
            current[key] = value
        else:
            current.append(value)
    if next(stream, None):
        cause = f"it holds more than the limit of {limits.DOCUMENT_VALUES:,} keys and values"
        raise Failure("limit-exceeded", cause, "No real manifest does.", line=document.line)
    if len(current) > 1:
        raise YamlError("its lines end in neither LF nor CRLF", document.line)
    return current[0] if current else None


def _line(document: Document, event: Any) -> int:
    return document.line + int(event.start_mark.line)


def _too_deep(line: int) -> Failure:
    cause = f"nested deeper than the limit of {limits.NESTING_LEVELS} levels"
    return Failure("limit-exceeded", cause, "No real manifest is; check the file.", line=line)


def _merge(mapping: dict[Any, Json], line: int) -> None:
    merged = mapping.pop(_MERGE)
    for other in merged if isinstance(merged, list) else [merged]:
        if not isinstance(other, dict):
            raise YamlError("`<<` takes a mapping or a list of mappings", line)
        for key, value in other.items():
            mapping.setdefault(key, value)


class _Anchors:
    """Aliases share their value, so this counts what a reader that copies them would build."""

    def __init__(self, document: Document) -> None:
        self.values: dict[str, Json] = {}
        self._document = document
        # Scaled by size as well, or a stream of many small documents would have no bound.
        self._budget = min(limits.ALIAS_NODES, 100 * len(document.text))

    def expand(self, event: Any, depth: int) -> Json:
        line = _line(self._document, event)
        if event.anchor not in self.values:
            # In a Secret, this is a password that starts with `*` and lacks its quotes.
            name = "..." if b"Secret" in self._document.text else event.anchor
            raise YamlError(f"the alias `*{name}` has no anchor", line)
        level = [self.values[event.anchor]]
        while level:
            self._budget -= sum(1 + len(v) // 64 if isinstance(v, str) else 1 for v in level)
            if self._budget < 0:
                cause = (
                    f"its aliases expand past the limit of {limits.ALIAS_NODES:,} values, "
                    "or 100 for each byte"
                )
                raise Failure("limit-exceeded", cause, "Write the values out.", line=line)
            if depth > limits.NESTING_LEVELS:
                raise _too_deep(line)
            depth += 1
            level = [child for value in level for child in _children(value)]
        return self.values[event.anchor]


def _children(value: Json) -> Any:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


def spans(document: Document) -> dict[FieldPath, Span]:
    """Where each field of a document that loads is written."""
    return _read(document, _spans)


def _spans(stream: Iterator[Any]) -> dict[FieldPath, Span]:
    found: dict[FieldPath, Span] = {}
    ends = (events.MappingEndEvent, events.SequenceEndEvent)

    def visit(event: Any, path: FieldPath, first: int) -> int:
        last = int(event.end_mark.line)
        if isinstance(event, events.CollectionStartEvent):
            for index, child in enumerate(stream):
                if isinstance(child, ends):
                    break
                if isinstance(event, events.MappingStartEvent):
                    name = getattr(child, "value", "")
                    last = visit(next(stream), (*path, name), child.start_mark.line)
                else:
                    last = visit(child, (*path, index), child.start_mark.line)
        elif getattr(event, "style", None) in ("|", ">"):
            last -= 1
        found[path] = Span(first, max(first, last))
        return last

    for event in stream:
        if isinstance(event, events.NodeEvent):
            visit(event, (), event.start_mark.line)  # type: ignore[union-attr]
    return found


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        style = "|" if "\n" in text else '"' if needs_quotes(text) else None
        return yaml.ScalarNode("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump(value: Json) -> bytes:
    """For the few values that have no text of their own to keep."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, width=2**30).encode()
