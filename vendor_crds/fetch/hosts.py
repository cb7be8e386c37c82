"""Which hosts this run could not connect to, so that it waits for each of them only once."""

from __future__ import annotations

import re

_DEFAULT_PORTS = {"http": "80", "https": "443", "ssh": "22"}
_AUTHORITY = re.compile(
    r"(?:(?P<scheme>\w+)://)?(?:[^/]*@)?(?P<host>\[[^\]]*\]|[^:/?#]*)(?::(?P<port>\d+))?"
)
# The time to connect is a share of --timeout, so that raising that helps on a slow link.
_CONNECT_SHARE = 1 / 12
_CONNECT_SHARE_WITHOUT_NETWORK = 1 / 60
_SHORTEST_CONNECT_SECONDS = 1.0


class Hosts:
    """Each method takes the address that is really used, after the mirrors."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._answered: set[str] = set()
        self._unreachable: dict[str, str] = {}

    def note_answer(self, url: str) -> None:
        self._answered.add(endpoint(url))

    def has_answered(self, url: str) -> bool:
        return endpoint(url) in self._answered

    def give_up(self, url: str, reason: str) -> None:
        self._unreachable.setdefault(endpoint(url), reason)

    def why_unreachable(self, url: str) -> str:
        """Empty unless the run has given up on this host."""
        return self._unreachable.get(endpoint(url), "")

    def deserves_retry(self, url: str) -> bool:
        """After one host has used up its retries, a host that never answered gets none.

        Otherwise a machine with no network would pause for every host in turn.
        """
        return not self._unreachable or self.has_answered(url)

    def connect_seconds(self, url: str) -> float:
        """How long to wait for a connection. A firewall that drops packets never refuses one."""
        if self.has_answered(url):
            return self._timeout
        without_network = self._unreachable and not self._answered
        share = _CONNECT_SHARE_WITHOUT_NETWORK if without_network else _CONNECT_SHARE
        seconds = max(self._timeout * share, _SHORTEST_CONNECT_SECONDS)
        return min(seconds, self._timeout / 2)


def endpoint(url: str) -> str:
    """`host:port` of a URL, or of git's `user@host:path`."""
    parts = _AUTHORITY.match(url)
    assert parts  # Every part of the pattern is optional.
    port = parts["port"] if parts["scheme"] else None
    return f"{parts['host'].lower()}:{port or _DEFAULT_PORTS.get(parts['scheme'] or 'ssh', '')}"
