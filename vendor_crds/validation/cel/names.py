"""What a CEL rule calls a property whose own name is no identifier."""

from __future__ import annotations

import re
from functools import cache

RESERVED = frozenset(
    re.findall(
        r"\w+",
        "true false null in as break const continue else for function if import let loop package "
        "namespace return var void while",
    )
)
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}


@cache
def escaped(name: str) -> str:
    if name in RESERVED:
        return f"__{name}__"
    return re.sub(r"__|[-./]", lambda match: _ESCAPES[match[0]], name)


def spellings(name: str) -> list[str]:
    """Newer servers take a reserved word as it is, too."""
    return [escaped(name), name] if name in RESERVED else [escaped(name)]
