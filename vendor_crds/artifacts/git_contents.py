"""A file's bytes as git stores them, which is how Flux gets them.

The disk may show others: after a smudge filter, with other line endings or in another encoding,
with an edit that git was told to overlook, or none at all in a sparse checkout.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from vendor_crds.artifacts.next_commit import as_git_would_store
from vendor_crds.files.blobs import BlobReader
from vendor_crds.files.digest import blob_id_of


class GitContents:
    """Each blob is read once, however many revisions hold it."""

    def __init__(self, root: Path, edited: Collection[tuple[str, str]] = ()) -> None:
        """`edited` has the name and the blob of each file that git has not stored yet."""
        self.root = root
        self.edited = edited
        self._reader = BlobReader(root)
        self._blobs: dict[str, bytes] = {}

    def read(self, name: str, blob_id: str) -> bytes:
        if blob_id not in self._blobs:
            self._blobs[blob_id] = self._load(name, blob_id)
        return self._blobs[blob_id]

    def add(self, blob_id: str, content: bytes) -> None:
        """For a blob that neither the repository nor the disk has, such as a merged file."""
        self._blobs[blob_id] = content

    def close(self) -> None:
        self._reader.close()

    def _load(self, name: str, blob_id: str) -> bytes:
        # Most files are on disk as they are in git, and the disk answers faster.
        content = _on_disk(os.path.join(self.root, name))
        if content is not None and blob_id_of(content, len(blob_id)) == blob_id:
            return content
        if (name, blob_id) in self.edited:
            return as_git_would_store(self.root, name)
        return self._reader.read(blob_id, name)


def _on_disk(path: str) -> bytes | None:
    with suppress(OSError):
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return os.fsencode(os.readlink(path))
        if stat.S_ISREG(mode):
            with open(path, "rb") as file:
                return file.read()
    return None
