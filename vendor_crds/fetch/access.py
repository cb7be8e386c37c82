"""Whether a download is public: whether a stranger could have fetched it too."""

from __future__ import annotations

import ipaddress
import os
import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from vendor_crds.fetch.network import Network


class Access(NamedTuple):
    """What it took to get an answer."""

    used_login: bool = False
    # The addresses that were really called, after mirrors and redirects.
    urls: frozenset[str] = frozenset()

    def joined(self, other: Access) -> Access:
        return Access(self.used_login or other.used_login, self.urls | other.urls)

    def is_public(self, network: Network) -> bool:
        origins = {urlsplit(url)._replace(path="", query="", fragment="") for url in self.urls}
        return not self.used_login and all(
            _is_on_the_internet(origin.geturl(), network) for origin in origins
        )


class Answer(NamedTuple):
    content: bytes
    access: Access


def _is_on_the_internet(origin: str, network: Network) -> bool:
    host = urlsplit(origin).hostname or ""
    if host in os.environ.get("VENDOR_CRDS_PUBLIC_HOSTS", "").lower().split():
        return True

    def look_up() -> bool:
        from requests.utils import get_environ_proxies, select_proxy

        # A proxy may lead into a private network, and resolves the name by itself.
        if select_proxy(origin, get_environ_proxies(origin)):
            return False
        try:
            addresses = [entry[4][0] for entry in socket.getaddrinfo(host, None)]
            return all(ipaddress.ip_address(address).is_global for address in addresses)
        except (OSError, ValueError):
            return False

    return network.once(("on the internet", origin), look_up)
