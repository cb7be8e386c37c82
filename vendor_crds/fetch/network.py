"""Where requests may go: mirrors, plain http, and doing each download once."""

from __future__ import annotations

import ipaddress
import os
import posixpath
import re
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from urllib.parse import unquote, urlsplit

from vendor_crds.fetch.hosts import Hosts, endpoint
from vendor_crds.files.once import Once
from vendor_crds.findings import Failure

_SCHEME = re.compile(r"\A\s*+(\w++://)")
# git's `user@host:path`.
_SCP_STYLE = re.compile(r"\A([^@/:]++@(?:\[[^\]/]*+\]|[^/:]++)):/?")


class PlainHttp(Failure):
    """An address, or a redirect, is plain http and nothing permits that."""


class Network:
    """One run's settings and downloads. Use it in a `with` block."""

    def __init__(self, mirrors: Iterable[str], timeout: float, jobs: int) -> None:
        self.timeout = timeout
        self.jobs = jobs
        self.hosts = Hosts(timeout)
        pairs = [*os.environ.get("VENDOR_CRDS_MIRRORS", "").split(), *mirrors]
        self._mirrors = dict(map(_parse_mirror, pairs))
        self.once = Once()
        self.cleanup = ExitStack()

    def __enter__(self) -> Network:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def mirrored(self, url: str) -> str:
        url = self._as_mirrors_spell(url)
        prefix = self._prefix_of(url)
        return self._mirrors[prefix] + url.removeprefix(prefix) if prefix else url

    def _as_mirrors_spell(self, url: str) -> str:
        """Another spelling of a mirrored address must not get past the mirror."""
        if self._prefix_of(url):
            return url
        usual = _SCHEME.sub(lambda scheme: scheme[1].lower(), url)
        usual = _SCP_STYLE.sub(r"ssh://\1/", usual)
        return usual if self._prefix_of(usual) else url

    def _prefix_of(self, url: str) -> str:
        """The longest mirrored prefix of an address, or nothing."""
        matching = [prefix for prefix in self._mirrors if url.startswith(prefix)]
        prefix = max(matching, key=len, default="")
        # A mirror's redirect to itself must not be rewritten a second time.
        for replacement in self._mirrors.values():
            if url.startswith(replacement) and len(replacement) > len(prefix):
                return ""
        return prefix

    def route(self, url: str, allow_http: bool) -> str:
        """The address to really use for `url`."""
        url = self._as_mirrors_spell(url)
        target = self.mirrored(url)
        prefix = self._prefix_of(url)
        if prefix and _leaves_mirror(self._mirrors[prefix], url.removeprefix(prefix)):
            cause = f"the address leads out of its mirror\n{redacted(url)}"
            remedy = "Remove any `..` from it, and end both halves of the mirror with `/`."
            raise Failure("fetch-failed", cause, remedy)
        at_mirror = target.startswith(tuple(self._mirrors.values()))
        is_plain = target.lstrip().lower().startswith("http://")
        if is_plain and not (allow_http or at_mirror or is_loopback(target)):
            raise PlainHttp(
                "fetch-failed",
                f"plain http can be altered on the way\n{redacted(url)}",
                "Use https, or permit it with `# vendor-crds: allow-http` below the address.",
            )
        return target

    def describe(self, url: str) -> str:
        """An address for a message, with the mirror that stands in for it."""
        if (target := self.mirrored(url)) != url:
            with suppress(ValueError):
                return f"{redacted(url)} (through the mirror {urlsplit(target).hostname})"
        return redacted(url)

    def unreachable(self, url: str, reason: str) -> Failure:
        return Failure(
            "fetch-failed",
            f"the connection failed: {redacted(reason)}\n{self.describe(url)}",
            "Check the network, the proxy variables and the mirrors, or raise --timeout.",
        )


def _parse_mirror(pair: str) -> tuple[str, str]:
    prefix, _, replacement = pair.partition("=")
    if not prefix or not replacement:
        remedy = "Write PREFIX=REPLACEMENT, such as https://github.com/=https://mirror.internal/."
        raise Failure("usage", f"the mirror `{redacted(pair)}` is not a pair", remedy)
    return prefix, replacement


def _leaves_mirror(replacement: str, rest: str) -> bool:
    """Whether the rest of an address would take the mirror's login to another host or folder."""
    names_host = re.search(r"://[^/]", replacement)
    if names_host and endpoint(replacement + rest) != endpoint(replacement):
        return True
    path = unquote(rest.partition("?")[0]).lstrip("/")
    return posixpath.normpath(path).split("/")[0] == ".."


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def redacted(text: str) -> str:
    """Without logins and queries, which is where signed addresses keep their secrets."""
    return re.sub(r"(://[^\s?]*)(?:\?[^\s'\"]*)?", r"\1", re.sub(r"://[^/\s]*@", "://", text))
