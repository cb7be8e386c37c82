"""When the cache's copy of a download is good enough, and when upstream has to be asked."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from vendor_crds.fetch.network import Network
from vendor_crds.findings import Failure

if TYPE_CHECKING:
    from vendor_crds.files.cache import Cache


class ReadThrough:
    def __init__(self, network: Network, cache: Cache | None, *, offline: bool) -> None:
        self.network = network
        self.cache = cache
        self.offline = offline

    def get(
        self, kind: str, key: str, download: Callable[[], bytes], *, pinned: bool, what: str
    ) -> bytes:
        """What is not pinned is downloaded again in every online run. `what` is for messages."""
        # Read before any download replaces it, so that the order of the builds does not matter.
        stored = self.network.once((self, "stored", kind, key), lambda: self.stored(kind, key))
        if stored is not None and (pinned or self.offline):
            return stored
        if self.offline:
            raise self.not_cached(what)

        def download_and_keep() -> bytes:
            content = download()
            self.keep(kind, key, content)
            return content

        return self.network.once((self, "downloaded", kind, key), download_and_keep)

    def stored(self, kind: str, key: str) -> bytes | None:
        return self.cache.get(kind, key) if self.cache else None

    def keep(self, kind: str, key: str, content: bytes) -> None:
        if self.cache:
            self.cache.put(kind, key, content)

    def not_cached(self, what: str) -> Failure:
        cause, remedy = f"{what} is not in the cache", "Run once without --offline."
        if self.cache and self.cache.problem:
            cause += f", which is not used: {self.cache.problem}"
            remedy = "Set VENDOR_CRDS_CACHE to a private folder, and run once without --offline."
        return Failure("fetch-failed", cause, remedy)


def is_pinned_tag(tag: str) -> bool:
    """Whether a tag holds a whole version, a date or a commit. `latest`, `v1` and `1.2` move."""
    return bool(re.search(r"\d\.\d+\.\d|\d{4}-\d\d-\d\d|[0-9a-f]{7}", tag))
