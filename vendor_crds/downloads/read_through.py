"""When the cache's copy of a download is good enough, and when upstream has to be asked."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from vendor_crds.fetch.access import Access, Answer
from vendor_crds.fetch.network import Network
from vendor_crds.findings import Failure

if TYPE_CHECKING:
    from vendor_crds.files.cache import Cache


class ReadThrough:
    """The cache in front of the network. Without a cache, everything is downloaded."""

    def __init__(self, network: Network, cache: Cache | None, *, offline: bool) -> None:
        self.network = network
        self.cache = cache
        self.offline = offline
        # Those that were kept out of a shared cache. Each starts with its address.
        self.private_keys: set[str] = set()

    def get(
        self, kind: str, key: str, download: Callable[[], Answer], *, pinned: bool, what: str
    ) -> Answer:
        """What is not pinned is downloaded again in every online run. `what` is for messages."""
        # Read before any download replaces it, so that the order of the builds does not matter.
        stored = self.network.once((self, "stored", kind, key), lambda: self.stored(kind, key))
        if stored is not None and (pinned or self.offline):
            return Answer(stored, Access())
        if self.offline:
            raise self.not_cached(what)

        def download_and_keep() -> Answer:
            answer = download()
            self.keep(kind, key, answer)
            return answer

        return self.network.once((self, "downloaded", kind, key), download_and_keep)

    @property
    def keeps_only_public(self) -> bool:
        return self.cache is not None and self.cache.is_shared

    def stored(self, kind: str, key: str) -> bytes | None:
        return self.cache.get(kind, key) if self.cache else None

    def keep(self, kind: str, key: str, answer: Answer) -> None:
        if self.cache:
            # Finding that out costs a lookup, which a private cache has no use for.
            is_public = self.keeps_only_public and answer.access.is_public(self.network)
            if self.keeps_only_public and not is_public:
                self.private_keys.add(key)
            self.cache.put(kind, key, answer.content, is_public=is_public)

    def not_cached(self, what: str) -> Failure:
        cause, remedy = f"{what} is not in the cache", "Run once without --offline."
        if self.cache and self.cache.problem:
            cause += f", which is not used: {self.cache.problem}"
            remedy = "Set VENDOR_CRDS_CACHE to a private folder, and run once without --offline."
        elif self.keeps_only_public:
            remedy += (
                " In CI only public downloads are kept;"
                " if no stranger can read the cache, set VENDOR_CRDS_CACHE_SHARED=false."
            )
        return Failure("fetch-failed", cause, remedy)


def is_pinned_tag(tag: str) -> bool:
    """Whether a tag holds a whole version, a date or a commit. `latest`, `v1` and `1.2` move."""
    return bool(re.search(r"\d\.\d+\.\d|\d{4}-\d\d-\d\d|[0-9a-f]{7}", tag))
