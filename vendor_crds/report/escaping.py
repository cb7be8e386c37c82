"""Keeping text from upstream or a pull request from becoming anything more than text."""

from __future__ import annotations

import re


def printable(text: str) -> str:
    """Control characters, escape sequences and direction marks are spelled out, but not `\\n`."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text
    )


def inert(text: str) -> str:
    """Break up workflow commands: a runner obeys `::` at a line's start, and `##[` anywhere."""
    return re.sub(r"(?m)^((?:[^\S\n]|\x1b\[\d+m)*)::", r"\1: :", text).replace("##[", "## [")


def markdown(text: str) -> str:
    """Safe in a paragraph, a list item or a table cell. Code spans of one line are kept."""
    text, _, verbatim = printable(text).partition("\n```\n")
    escaped = []
    # Splitting on a group alternates between prose and what the group matched.
    for index, part in enumerate(re.split(r"`([^`\n]+)`", text)):
        is_code = index % 2 == 1
        escaped.append(code(part) if is_code else _prose(part))
    if verbatim:
        escaped.append(f"<pre>{_prose(verbatim.removesuffix('```'))}</pre>")
    return "".join(escaped)


def code(text: str) -> str:
    text = printable(text).replace("\n", " ")
    # Backticks would end the span early, and a bar would end a table's cell.
    return f"<code>{_prose(text)}</code>" if re.search(r"[`|]", text) else f"`{text}`"


def _prose(text: str) -> str:
    text = text.replace(" -> ", " → ").replace("&", "&amp;")
    text = text.replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"([\\`*\[\]|~$]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9]))", r"\\\1", text)
    # A zero-width space keeps `@name`, `#12` and a bare address from notifying or linking.
    text = re.sub(r"(?i)#(?=\w)|@|:(?=//)|www(?=\.)|gh-(?=\d)", r"\g<0>&#8203;", text)
    return text.replace("\n", "<br>")


def workflow_data(text: str) -> str:
    return inert(printable(text)).replace("%", "%25").replace("\n", "%0A")


def workflow_property(text: str) -> str:
    return workflow_data(text).replace(":", "%3A").replace(",", "%2C")
