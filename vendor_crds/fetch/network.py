"""Where requests may go: mirrors, plain http, and doing each download once."""

from __future__ import annotations

import ipaddress
import os
import re
import threading
from collections.abc import Callable, Hashable, Iterable
from contextlib import ExitStack
from typing import Any, TypeVar
from urllib.parse import urlsplit

from vendor_crds.findings import Failure

T = TypeVar("T")


class Network:
    """One run's settings and downloads. Use it in a `with` block."""

    def __init__(self, mirrors: Iterable[str], timeout: float, jobs: int) -> None:
        self.timeout = timeout
        self.jobs = jobs
        pairs = [*os.environ.get("VENDOR_CRDS_MIRRORS", "").split(), *mirrors]
        self._mirrors = dict(map(_parse_mirror, pairs))
        self._results: dict[Hashable, tuple[Any, Failure | None]] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        self.cleanup = ExitStack()

    def __enter__(self) -> Network:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def mirrored(self, url: str) -> str:
        prefix = max((p for p in self._mirrors if url.startswith(p)), key=len, default=None)
        if prefix is None:
            return url
        # A mirror's redirect to itself must not be rewritten a second time.
        if any(url.startswith(to) and len(to) > len(prefix) for to in self._mirrors.values()):
            return url
        return self._mirrors[prefix] + url[len(prefix) :]

    def route(self, url: str, allow_http: bool) -> str:
        """The address to really use for `url`."""
        target = self.mirrored(url)
        at_mirror = target.startswith(tuple(self._mirrors.values()))
        if target.startswith("http://") and not (allow_http or at_mirror or is_loopback(target)):
            raise Failure(
                "fetch-failed",
                f"plain http can be altered on the way\n{redacted(url)}",
                "Use https, or permit it with `# vendor-crds: allow-http` below the address.",
            )
        return target

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """Do `work` for the first caller, and give every other one the same outcome."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                try:
                    self._results[key] = (work(), None)
                except Failure as failure:
                    self._results[key] = (None, failure)
        result, failed = self._results[key]
        if failed:
            raise failed
        return result  # type: ignore[no-any-return]


def _parse_mirror(pair: str) -> tuple[str, str]:
    prefix, _, replacement = pair.partition("=")
    if not prefix or not replacement:
        remedy = "Write PREFIX=REPLACEMENT, such as https://github.com/=https://mirror.internal/."
        raise Failure("usage", f"the mirror `{redacted(pair)}` is not a pair", remedy)
    return prefix, replacement


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def redacted(text: str) -> str:
    """Without logins and queries, which is where signed addresses keep their secrets."""
    return re.sub(r"(://\S*?)\?[^\s'\"]*", r"\1", re.sub(r"://[^/\s]*@", "://", text))
