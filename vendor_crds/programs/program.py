"""The programs that we run, which versions of them fit, and how to tell the version of one."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds import limits

if TYPE_CHECKING:
    from vendor_crds.files.cache import Cache


_VERSION = re.compile(r"\d+(?:\.\d+)+")


class Program(NamedTuple):
    name: str
    # Its package on conda-forge.
    package: str
    # How the versions that fit begin: "4", or "1.34".
    series: str
    version_arguments: tuple[str, ...]
    # The name of one of its functions. Go keeps those in a binary, and a shim lacks it.
    symbol: bytes
    # Versions before this one do not fit, although they are of the series.
    oldest: str = "0"
    # How it starts the line in which it refuses its input.
    error_prefix: str = "Error: "

    @property
    def label(self) -> str:
        is_bounded = _numbers(self.oldest) > _numbers(self.series)
        series = f"{self.series} ({self.oldest} or later)" if is_bounded else self.series
        return f"{self.name} {series}"

    def at(self, version: str) -> Program:
        """The same program, of which any patch of that minor release fits, if one is given."""
        if not version:
            return self
        return self._replace(series=".".join(re.findall(r"\d+", version)[:2]), oldest="0")

    def fits(self, version: str) -> bool:
        numbers, series = _numbers(version), _numbers(self.series)
        return numbers[: len(series)] == series and numbers >= _numbers(self.oldest)


# Flux renders with Helm 4, and Helm 3 gives other objects for some charts.
HELM = Program("helm", "kubernetes-helm", "4", ("version",), b"/pkg/engine.Engine.render")
KUSTOMIZE = Program(
    "kustomize", "kustomize", "5", ("version",), b"kustomize/api/krusty.(*Kustomizer).Run"
)
FLUX = Program(
    "flux",
    "flux",
    "2",
    ("--version",),
    b"fluxcd/flux2/v2/pkg/manifestgen",
    error_prefix="\N{BALLOT X} ",
)
ETCD = Program("etcd", "etcd", "3", ("--version",), b"/etcdmain.Main", oldest="3.4")
KUBE_APISERVER = Program(
    "kube-apiserver",
    "kubernetes-server",
    "1.34",
    ("--version",),
    b"cmd/kube-apiserver/app.NewAPIServerCommand",
)


def version_in(printed: str) -> str:
    """Each of the programs prints its own version first. Empty if there is none."""
    match = _VERSION.search(printed)
    return match[0] if match else ""


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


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
    return printed.decode(errors="replace").strip()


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
