"""`matches`, `find` and `findAll`, in RE2."""

from __future__ import annotations

from typing import Any

from vendor_crds.kube import patterns
from vendor_crds.validation.cel.runtime import limits
from vendor_crds.validation.cel.runtime.functions import define, overload
from vendor_crds.validation.cel.runtime.values import (
    RuleError,
)


def _compiled(pattern: str) -> Any:
    if (regex := patterns.compiled(pattern)) is None:
        raise RuleError(f"RE2 refuses `{pattern[:80]}`")
    return regex


define("matches", (str, str), lambda text, pattern: _compiled(pattern).search(text) is not None)


@overload("find", str, str)
def _find(text: str, pattern: str) -> str:
    match = _compiled(pattern).search(text)
    return match.group(0) if match else ""


@overload("findAll", str, str)
@overload("findAll", str, str, int)
def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    found: list[str] = []
    previous_end = -1
    for match in _compiled(pattern).finditer(text):
        if len(found) == most:
            break
        # A match takes about as long as walking ten items.
        limits.reserve_items(10)
        # Go skips an empty match that touches the match before it.
        if match.end() != previous_end:
            found.append(match.group(0))
        previous_end = match.end()
    return found
