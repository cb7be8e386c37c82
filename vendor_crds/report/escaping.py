"""Keeping text from upstream or a pull request from becoming anything more than text."""

from __future__ import annotations

import re


def printable(text: str) -> str:
    """Control characters, escape sequences and direction marks are spelled out. Lines stay."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    return text


def inert(text: str) -> str:
    """A runner obeys `::` at the start of a line, and `##[` anywhere in it."""
    return re.sub(r"(?m)^((?:[^\S\n]|\x1b\[\d+m)*)::", r"\1: :", text).replace("##[", "## [")


def markdown(text: str) -> str:
    """Safe in a paragraph, a list item or a table cell. Code spans of one line are kept."""
    text, _, verbatim = printable(text).partition("\n```\n")
    parts = re.split(r"(`[^`\n]+`)", text)
    block = verbatim and f"<pre>{_prose(verbatim.removesuffix('```'))}</pre>"
    return "".join(code(it[1:-1]) if at % 2 else _prose(it) for at, it in enumerate(parts)) + block


def code(text: str) -> str:
    text = printable(text).replace("\n", " ")
    # Backticks would end the span early, and a bar would end a table's cell.
    return f"<code>{_prose(text)}</code>" if re.search(r"[`|]", text) else f"`{text}`"


def _prose(text: str) -> str:
    text = text.replace(" -> ", " → ").replace("&", "&amp;")
    text = text.replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"([\\`*\[\]|~$]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9]))", r"\\\1", text)
    # A zero-width space keeps `@name` and `#12` from notifying or linking.
    return re.sub(r"([@#])(?=\w)", r"\1&#8203;", text).replace("\n", "<br>")


def workflow_data(text: str) -> str:
    return inert(printable(text)).replace("%", "%25").replace("\n", "%0A")


def workflow_property(text: str) -> str:
    return workflow_data(text).replace(":", "%3A").replace(",", "%2C")
