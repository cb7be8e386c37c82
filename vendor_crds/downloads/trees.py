"""Downloaded files as trees. A file's path is its name in the source, below `/`."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from vendor_crds.artifacts.artifact import Artifact, File, LazyFiles
from vendor_crds.downloads.read_through import ReadThrough
from vendor_crds.fetch.access import Access, Answer
from vendor_crds.fetch.network import redacted
from vendor_crds.fetch.unpack import Budget
from vendor_crds.files.digest import blob_id_of
from vendor_crds.files.trees import Tree
from vendor_crds.findings import Failure

if TYPE_CHECKING:
    from vendor_crds.fetch.git_remote import RemoteTree


class DownloadedTree(Tree):
    def __init__(self, listing: Mapping[str, object]) -> None:
        self.listing = listing

    def artifact(self, address: str, linked: Collection[str] = ()) -> Artifact:
        return Artifact(
            LazyFiles(self.listing, lambda name: File(self, Path("/", name), address)), linked
        )

    def is_file(self, path: Path) -> bool:
        return _name(path) in self.listing

    def walk(self, folder: Path) -> list[Path]:
        prefix = f"{_name(folder)}/".removeprefix("/")
        return [Path("/", name) for name in sorted(self.listing) if name.startswith(prefix)]


class UnpackedTree(DownloadedTree):
    """Files that are all in memory."""

    def __init__(self, contents: Mapping[str, bytes]) -> None:
        super().__init__(contents)
        self._contents = contents

    def read(self, path: Path) -> bytes | None:
        return self._contents.get(_name(path))


class CachedCommit(DownloadedTree):
    """A commit whose files come from the cache. The remote is opened only for one that is not."""

    def __init__(
        self,
        url: str,
        blob_ids: Mapping[str, str],
        open_remote: Callable[[], RemoteTree],
        access: Callable[[], Access],
        store: ReadThrough,
    ) -> None:
        super().__init__(blob_ids)
        self._url = url
        self._blob_ids = blob_ids
        self._open_remote = open_remote
        self._access = access
        self._store = store
        self._blobs: dict[str, bytes] = {}
        self._budget = Budget()
        self._loading = threading.Lock()

    def read(self, path: Path) -> bytes | None:
        name = _name(path)
        blob_id = self._blob_ids.get(name)
        if blob_id is None:
            return None
        if blob_id not in self._blobs:
            with self._loading:
                if not self._load_cached(name):
                    self._download(name)
        return self._blobs[blob_id]

    def preload(self, paths: Iterable[Path]) -> None:
        if self._store.offline:
            return
        names = [name for name in map(_name, paths) if name in self._blob_ids]
        with self._loading:
            missing = [name for name in names if not self._load_cached(name)]
            if missing:
                remote = self._open_remote()
                remote.preload(remote.root / name for name in missing)
            # Even those that are never read are kept, or the next run would ask for them again.
            for name in missing:
                if self._blob_ids[name] not in self._blobs:
                    self._download(name)

    def _load_cached(self, name: str) -> bool:
        blob_id = self._blob_ids[name]
        if blob_id not in self._blobs:
            content = self._store.stored("git blob", f"{self._url} {blob_id}")
            if content is None:
                return False
            self._keep(blob_id, content)
        return True

    def _download(self, name: str) -> None:
        if self._store.offline:
            raise self._store.not_cached(f"{name} of {redacted(self._url)}")
        remote, blob_id = self._open_remote(), self._blob_ids[name]
        content = remote.read(remote.root / name)
        # An interrupted git hands over part of a file, which must not be kept for later runs.
        if content is None or blob_id_of(content, len(blob_id)) != blob_id:
            cause = f"git did not deliver all of {name} from {redacted(self._url)}"
            raise Failure("git-failed", cause, "Try again.")
        self._keep(blob_id, content)
        self._store.keep("git blob", f"{self._url} {blob_id}", Answer(content, self._access()))

    def _keep(self, blob_id: str, content: bytes) -> None:
        self._budget.spend(len(content))
        self._blobs[blob_id] = content


def _name(path: Path) -> str:
    return str(path).removeprefix("/")
