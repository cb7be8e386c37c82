"""A CEL expression as a tree.

Operators are calls with CEL's own names: `_+_`, `!_`, `-_`, `@in`, `_?_:_`, `_[_]`, `_[?_]`.
Macros, such as `has` and `all`, are plain calls. `start` and `end` are offsets in the text; they
leave out the parentheses around a node, and take in those around its parts.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from vendor_crds.validation.cel.names import RESERVED

Kind = Literal["literal", "name", "select", "call", "method", "list", "map", "optional"]


class Node(NamedTuple):
    """By kind:

    literal: `name` is its type. name: a variable. select: the field `name` of its one child.
    call: the function `name`; `a.?b` is `_?._` of `a` and the literal 'b'.
    method: likewise, with the receiver as the first child. list: its items.
    map: keys and values in turn. optional: wraps an item or a map's value that is marked `?`.
    """

    kind: Kind
    name: str = ""
    children: tuple[Node, ...] = ()
    value: str | bytes | float | None = None
    start: int = 0
    end: int = 0


class CompileError(Exception):
    """Why the API server would not compile an expression."""


_CONSTANTS = {"true": ("bool", True), "false": ("bool", False), "null": ("null_type", None)}
_TOKEN = re.compile(
    r"""(?P<space>[ \t\r\n\f]+|//[^\n]*)
    |(?P<string>[bB]?(?:[rR](?:"{3}.*?"{3}|'{3}.*?'{3}|"[^"\r\n]*"|'[^'\r\n]*')
        |"{3}(?:\\.|[^\\])*?"{3}|'{3}(?:\\.|[^\\])*?'{3}
        |"(?:\\.|[^"\\\r\n])*"|'(?:\\.|[^'\\\r\n])*'))
    |(?P<double>\d*\.\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)
    |(?P<int>(?:0x[0-9a-fA-F]+|\d+)[uU]?)
    |(?P<word>[a-zA-Z_]\w*)
    |(?P<sign>[=!<>]=|&&|\|\||[-+*/%<>!?:.,()\[\]{}])
    |(?P<other>.)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(
    r"""(\\(?:[xX][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-3][0-7]{2}|.))""", re.DOTALL
)
_ESCAPED = dict(zip("abfnrtv\\'\"`?", "\a\b\f\n\r\t\v\\'\"`?", strict=True))
_PRECEDENCE = {"||": 1, "&&": 2, "+": 4, "-": 4, "*": 5, "/": 5, "%": 5}
_PRECEDENCE |= dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in"), 3)


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


@cache
def parse(text: str) -> Node:
    """Raises CompileError."""
    parser = _Parser(text)
    try:
        tree = parser.expression()
    except RecursionError:
        raise CompileError("it is nested too deeply") from None
    parser.expect("")
    return tree


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        yield from walk(child)


def qualified_name(node: Node) -> str:
    """`a.b.c`, or nothing if the node is not made of names alone."""
    if node.kind == "select" and (prefix := qualified_name(node.children[0])):
        return f"{prefix}.{node.name}"
    return node.name if node.kind == "name" else ""


def _unquoted(token: str) -> str | bytes:
    prefix = token[: len(token) - len(token.lstrip("bBrR"))].lower()
    quoted = token[len(prefix) :]
    quotes = 3 if quoted[:3] in ('"""', "'''") else 1
    body = quoted[quotes:-quotes]
    parts = [body] if "r" in prefix else _ESCAPE.split(body)
    parts[1::2] = (_unescaped(escape, is_bytes="b" in prefix) for escape in parts[1::2])
    if "b" not in prefix:
        return "".join(parts)
    return b"".join(part.encode("latin-1" if n % 2 else "utf-8") for n, part in enumerate(parts))


def _unescaped(escape: str, *, is_bytes: bool) -> str:
    if escape[1] in _ESCAPED:
        return _ESCAPED[escape[1]]
    if len(escape) > 2 and not (is_bytes and escape[1] in "uU"):
        code = int(escape[1:], 8) if escape[1].isdigit() else int(escape[2:], 16)
        if code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
            return chr(code)
    raise CompileError(f"Syntax error: `{escape}` is no escape")


class _Parser:
    def __init__(self, text: str) -> None:
        found = (_Token(str(m.lastgroup), m[0], m.start()) for m in _TOKEN.finditer(text))
        self._tokens = [token for token in found if token.kind != "space"]
        self._tokens.append(_Token("end", "", len(text)))
        self._position = 0

    @property
    def _next(self) -> _Token:
        return self._tokens[self._position]

    def _take(self) -> _Token:
        self._position += 1
        return self._tokens[self._position - 1]

    def _accept(self, text: str) -> bool:
        return self._next.text == text and bool(self._take())

    def _unexpected(self) -> CompileError:
        if self._next.kind == "end":
            return CompileError("Syntax error: it ends too early")
        return CompileError(f"Syntax error at `{self._next.text}`, offset {self._next.start}")

    def expect(self, text: str) -> None:
        if not self._accept(text):
            raise self._unexpected()

    def _node(self, start: int, kind: Kind, name: str, *children: Node) -> Node:
        last = self._tokens[self._position - 1]
        return Node(kind, name, children, None, start, last.start + len(last.text))

    def expression(self) -> Node:
        start, condition = self._next.start, self._binary(1)
        if not self._accept("?"):
            return condition
        chosen = self._binary(1)
        self.expect(":")
        return self._node(start, "call", "_?_:_", condition, chosen, self.expression())

    def _binary(self, lowest: int) -> Node:
        start, left = self._next.start, self._unary()
        while _PRECEDENCE.get(self._next.text, 0) >= lowest:
            if self._next.text in ("&&", "||"):
                left = self._chain(start, left)
                continue
            sign = self._take().text
            right = self._binary(_PRECEDENCE[sign] + 1)
            left = self._node(start, "call", "@in" if sign == "in" else f"_{sign}_", left, right)
        return left

    def _chain(self, start: int, first: Node) -> Node:
        """Joined pair by pair, so that hundreds of conditions make a shallow tree."""
        sign = self._next.text
        terms = [(start, first, self._tokens[self._position - 1])]
        while self._accept(sign):
            start, term = self._next.start, self._binary(_PRECEDENCE[sign] + 1)
            terms.append((start, term, self._tokens[self._position - 1]))

        def joined(part: list[tuple[int, Node, _Token]]) -> Node:
            if len(part) == 1:
                return part[0][1]
            middle, last = (len(part) + 1) // 2, part[-1][2]
            halves = (joined(part[:middle]), joined(part[middle:]))
            return Node("call", f"_{sign}_", halves, None, part[0][0], last.start + len(last.text))

        return joined(terms)

    def _unary(self) -> Node:
        start, sign, times = self._next.start, self._next.text, 0
        if sign == "-" and self._tokens[self._position + 1].kind in ("int", "double"):
            return self._member()
        while sign in ("!", "-") and self._accept(sign):
            times += 1
        operand = self._member()
        return self._node(start, "call", f"{sign}_", operand) if times % 2 else operand

    def _member(self) -> Node:
        start, node = self._next.start, self._primary()
        while self._next.text in (".", "["):
            sign, mark = self._take().text, "?" if self._accept("?") else ""
            if sign == "[":
                index = self.expression()
                self.expect("]")
                node = self._node(start, "call", f"_[{mark}_]", node, index)
                continue
            word = self._word()
            if mark:
                field = self._node(word.start, "literal", "string")._replace(value=word.text)
                node = self._node(start, "call", "_?._", node, field)
            elif self._accept("("):
                node = self._node(start, "method", word.text, node, *self._arguments())
            else:
                node = self._node(start, "select", word.text, node)
        return node

    def _word(self) -> _Token:
        if self._next.kind != "word" or self._next.text in (*_CONSTANTS, "in"):
            raise self._unexpected()
        return self._take()

    def _primary(self) -> Node:
        token = self._next
        if self._accept("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self._accept("["):
            return self._node(token.start, "list", "", *self._entries("]", self._item))
        if self._accept("{"):
            return self._node(token.start, "map", "", *self._entries("}", self._pair))
        if token.kind in ("int", "double") or token.text == "-":
            return self._number()
        if token.kind == "string":
            text = _unquoted(self._take().text)
            name = "bytes" if isinstance(text, bytes) else "string"
            return self._node(token.start, "literal", name)._replace(value=text)
        if token.text in _CONSTANTS:
            name, value = _CONSTANTS[self._take().text]
            return self._node(token.start, "literal", name)._replace(value=value)
        self._accept(".")
        name = self._word().text
        if name in RESERVED:
            raise CompileError(f"`{name}` is a reserved word")
        if self._accept("("):
            return self._node(token.start, "call", name, *self._arguments())
        return self._node(token.start, "name", name)

    def _number(self) -> Node:
        start, sign = self._next.start, -1 if self._accept("-") else 1
        if self._next.kind not in ("int", "double"):
            raise self._unexpected()
        kind, text, _ = self._take()
        value: float
        if kind == "double":
            value = sign * float(text)
            fits = abs(value) != float("inf")
        else:
            kind = "uint" if text[-1] in "uU" else "int"
            digits = text.rstrip("uU")
            value = sign * int(digits, 16 if "x" in digits else 10) if len(digits) < 99 else 2**64
            fits = 0 <= value < 2**64 if kind == "uint" else -(2**63) <= value < 2**63
        if not fits:
            raise CompileError(f"`{text}` is out of range for {kind}")
        return self._node(start, "literal", kind)._replace(value=value)

    def _arguments(self) -> list[Node]:
        found: list[Node] = []
        while not self._accept(")"):
            if found:
                self.expect(",")
            found.append(self.expression())
        return found

    def _entries(self, closing: str, entry: Callable[[], list[Node]]) -> list[Node]:
        found: list[Node] = []
        while self._next.text not in (closing, ","):
            found += entry()
            if not self._accept(","):
                break
        if not found:
            self._accept(",")
        self.expect(closing)
        return found

    def _item(self) -> list[Node]:
        start, is_optional = self._next.start, self._accept("?")
        item = self.expression()
        return [self._node(start, "optional", "", item) if is_optional else item]

    def _pair(self) -> list[Node]:
        is_optional, key = self._accept("?"), self.expression()
        self.expect(":")
        start, value = self._next.start, self.expression()
        return [key, self._node(start, "optional", "", value) if is_optional else value]
