"""Go's shell patterns (`*`, `?`, `[a-z]`, `[^a]` and `\\`), as regular expressions."""

from __future__ import annotations

import re

_MEMBER = r"(?:\\.|[^\\\]-])"
_RANGE = re.compile(rf"({_MEMBER})(?:-({_MEMBER}))?", re.DOTALL)
_TOKEN = re.compile(rf"\*+|\\.|\[\^?+(?:{_MEMBER}(?:-{_MEMBER})?)++\]|[^\\\[]", re.DOTALL)


def translate(pattern: str, *, slashes: bool = False, shortest: bool = False) -> str | None:
    """None for a malformed pattern. With `slashes`, wildcards match `/` as well."""
    anything = "(?s:.)" if slashes else "[^/]"
    runs: list[list[str]] = [[]]
    position = 0
    while position < len(pattern):
        match = _TOKEN.match(pattern, position)
        if not match:
            return None
        token, position = match[0], match.end()
        if token.startswith("*"):
            runs.append([])
        elif token.startswith("["):
            runs[-1].append(_character_class(token[1:-1], anything))
        else:
            runs[-1].append(anything if token == "?" else re.escape(token[-1]))
    return with_gaps(["".join(run) for run in runs], anything, shortest)


def with_gaps(runs: list[str], filler: str, shortest: bool = False) -> str:
    """The runs in order, with any amount of filler between them.

    Each inner run stays where it first fits. That loses no match, and keeps a pattern with many
    stars from taking exponential time.
    """
    if len(runs) == 1:
        return runs[0]
    inner = "".join(f"(?>{filler}*?{run})" for run in runs[1:-1])
    return runs[0] + inner + filler + ("*?" if shortest else "*") + runs[-1]


def _character_class(members: str, anything: str) -> str:
    ranges = []
    for first, last in _RANGE.findall(members.removeprefix("^")):
        low, high = first[-1], (last or first)[-1]
        if low <= high:
            ranges.append(f"{re.escape(low)}-{re.escape(high)}")
    listed = f"[{''.join(ranges)}]" if ranges else "(?!)"
    return f"(?!{listed}){anything}" if members.startswith("^") else f"(?={listed}){anything}"
