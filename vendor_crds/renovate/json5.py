"""Reading JSON5, and adding to it while every other byte stays.

The libraries for JSON5 do not say where a value is written, which an edit in place needs.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_BLANK = re.compile(r"(?:[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_STRING = re.compile(r""""(?:[^"\\\n]|\\\r\n|\\.)*"|'(?:[^'\\\n]|\\\r\n|\\.)*'""", re.DOTALL)
_WORD = re.compile(r"[\w$.+-]+")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|\r\n|.)", re.DOTALL)
_ESCAPED = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)) | {"\n": "", "\r": "", "\r\n": ""}
_LITERALS = {"true": True, "false": False, "null": None}
_COMMENTS_ON_LINE = re.compile(r"(?>[ \t]*/\*[^\n]*?\*/)*(?:[ \t]*//[^\r\n]*)?[ \t]*(?=\r?\n)")


class Node(NamedTuple):
    value: Any
    start: int
    end: int
    children: dict[str | int, Node]


def load(text: str) -> Any:
    """Raises ValueError, with the line, if the text is not JSON5."""
    return _parse(text).value


def _parse(text: str) -> Node:
    try:
        node = _read(text, _skip(text, 0))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if _skip(text, node.end) < len(text):
        raise _unexpected(text, _skip(text, node.end))
    return node


def _skip(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _unexpected(text: str, position: int) -> ValueError:
    line = text.count("\n", 0, position) + 1
    return ValueError(f"line {line} is not valid JSON5")


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 2 else _ESCAPED.get(code, code)


def _read(text: str, start: int) -> Node:
    if text.startswith(("{", "["), start):
        return _read_container(text, start)
    if string := _STRING.match(text, start):
        return Node(_ESCAPE.sub(_unescape, string[0][1:-1]), start, string.end(), {})
    word = _WORD.match(text, start)
    if not word:
        raise _unexpected(text, start)
    if word[0] in _LITERALS:
        return Node(_LITERALS[word[0]], start, word.end(), {})
    try:
        number = int(word[0], 16) if "x" in word[0].lower() else float(word[0])
    except ValueError:
        raise _unexpected(text, start) from None
    return Node(number, start, word.end(), {})


def _read_key(text: str, start: int) -> tuple[str, int]:
    """An object's key, and where its value starts."""
    if word := _WORD.match(text, start):
        key, end = word[0], word.end()
    elif _STRING.match(text, start):
        key, _, end, _ = _read(text, start)
    else:
        raise _unexpected(text, start)
    colon = _skip(text, end)
    if not text.startswith(":", colon):
        raise _unexpected(text, colon)
    return key, _skip(text, colon + 1)


def _read_container(text: str, start: int) -> Node:
    is_object = text[start] == "{"
    closer = "}" if is_object else "]"
    children: dict[str | int, Node] = {}
    position = _skip(text, start + 1)
    while not text.startswith(closer, position):
        key: str | int = len(children)
        if is_object:
            key, position = _read_key(text, position)
        children[key] = _read(text, position)
        position = _skip(text, children[key].end)
        if text.startswith(",", position):
            position = _skip(text, position + 1)
        elif not text.startswith(closer, position):
            raise _unexpected(text, position)
    values = {key: child.value for key, child in children.items()}
    return Node(values if is_object else list(values.values()), start, position + 1, children)


def add(text: str, path: Sequence[str], value: Any) -> str:
    """Set the key at `path`, or extend its list. Raises ValueError if something is in the way."""
    node = _parse(text)
    for depth, key in enumerate(path):
        if not isinstance(node.value, dict):
            raise ValueError(f"what should hold `{key}` is not an object")
        if key not in node.children:
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value}
            return _append(text, node, f"{json.dumps(key)}: ", value)
        node = node.children[key]
    if isinstance(node.value, str) and isinstance(value, list):
        # Renovate takes one string for a list of one.
        listed = f"{text[: node.start]}[{text[node.start : node.end]}]{text[node.end :]}"
        return add(listed, path, value)
    if not isinstance(node.value, list) or not isinstance(value, list):
        raise ValueError(f"`{path[-1]}` is not a list")
    if len(value) > 1:
        return add(add(text, path, value[:1]), path, value[1:])
    return _append(text, node, "", value[0]) if value else text


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _append(text: str, container: Node, label: str, value: Any) -> str:
    """Add a last member, laid out as its neighbours are. It is plain JSON, which suits any file."""
    last = max(container.children.values(), key=lambda child: child.end, default=None)
    end = last.end if last else container.start + 1
    has_comma = text.startswith(",", _skip(text, end))
    if has_comma:
        end = _skip(text, end) + 1
    before = text[:end] + ("," if last and not has_comma else "")
    comma = "," if has_comma else ""
    rest_of_line = _COMMENTS_ON_LINE.match(text, end)
    if last and not rest_of_line:
        return f"{before} {label}{json.dumps(value)}{comma}{text[end:]}"
    first_indent = re.search(r"\n([ \t]+)[\w\"'$]", text)
    step = first_indent[1] if first_indent else "  "
    outer = _indent_at(text, container.start)
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = f"{label}{json.dumps(value, indent=step)}{comma}".split("\n")
    member = "".join(newline + outer + step + line for line in lines)
    if rest_of_line:
        return before + rest_of_line[0] + member + text[rest_of_line.end() :]
    return before + member + newline + outer + text[end:]
