"""The programs that builds use, and how to tell which version of one is installed."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds import limits

if TYPE_CHECKING:
    from vendor_crds.files.cache import Cache


class Program(NamedTuple):
    name: str
    version_arguments: tuple[str, ...]
    # How it starts the line in which it refuses its input.
    error_prefix: str
    # The name of one of its functions. Go keeps those in a binary, and a shim lacks it.
    symbol: bytes


_KUSTOMIZER = b"kustomize/api/krusty.(*Kustomizer).Run"

HELM = Program("helm", ("version",), "Error: ", b"/pkg/engine.Engine.render")
KUSTOMIZE = Program("kustomize", ("version",), "Error: ", _KUSTOMIZER)
KUBECTL = Program("kubectl", ("version", "--client"), "error: ", _KUSTOMIZER)


def version_of(program: Program, path: str, ask: Callable[[], bytes], cache: Cache | None) -> str:
    """What `ask` makes the program print, which the cache keeps while the file stays the same.

    A version manager's shim stays the same while the version changes, so it is asked in each run.
    """
    file = os.stat(path)
    key = json.dumps([path, file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns])
    printed = cache.get("program version", key) if cache else None
    if printed is None:
        printed = ask()
        if cache and _holds(path, program.symbol):
            cache.put("program version", key, printed)
    # The size tells apart two builds from source, which may both call themselves `(devel)`.
    return f"{program.name} {printed.decode(errors='replace')} {file.st_size}"


def _holds(path: str, symbol: bytes) -> bool:
    tail = b""
    try:
        with open(path, "rb") as file:
            while chunk := file.read(limits.MIB):
                if symbol in chunk or symbol in tail + chunk[: len(symbol)]:
                    return True
                tail = chunk[-len(symbol) :]
    except OSError:  # A program may be executable, and yet not readable.
        return False
    return False
