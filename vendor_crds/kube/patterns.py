"""Regular expressions in the API server's dialect, RE2."""

from __future__ import annotations

from functools import cache
from typing import Any

from vendor_crds import limits

# About as many instructions as RE2 has built when it runs out of `max_mem`.
_LARGEST_PROGRAM = 4_000_000


@cache
def compiled(pattern: str) -> Any:
    """None when RE2 refuses it."""
    import re2

    options = re2.Options()
    options.log_errors = False
    options.max_mem = 64 << 20
    try:
        regex = re2.compile(pattern, options)
    except (re2.error, UnicodeError) as error:
        if "too large" in str(error):
            limits.compiling.spend(_LARGEST_PROGRAM)
        return None
    limits.compiling.spend(regex.programsize)
    return regex
