"""What one run keeps on disk for the next. A cache that is missing or broken only costs time.

Each entry is one file: a checksum, then the content. It is written under a temporary name and then
renamed, so another run sees either all of it or none of it, and no lock is needed.

In CI the folder is taken to be shared, since a fork's pull request can restore a workflow's cache.
A shared cache keeps only what is called public: a build may hold any part of a private source.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import stat
import time
import zlib
from contextlib import suppress

from vendor_crds import limits
from vendor_crds.files.own_version import own_version

SIZE_LIMIT_BYTES = 1024 * limits.MIB

# The user's folder may hold other things, so the entries have a subfolder and recognizable names.
_PRIVATE_SUBFOLDER = "vendor-crds-entries-1"
_SHARED_SUBFOLDER = "vendor-crds-public-1"
_ENTRY_NAME = re.compile(r"[0-9a-f]{64}")
_TEMPORARY_NAME = re.compile(r"[0-9a-f]{64}\.[0-9a-f]{16}\.tmp")
# No write takes this long, so an older temporary file was left by a run that was killed.
_ABANDONED_SECONDS = 3600
_CHECKSUM_BYTES = 4
# Most services set the first. A workflow may override it, and the others do not set it.
_CI_VARIABLES = (
    "CI",
    "GITHUB_ACTIONS",
    "TF_BUILD",
    "JENKINS_URL",
    "TEAMCITY_VERSION",
    "CODEBUILD_BUILD_ID",
)


class Cache:
    """Use it in a `with` block. Several threads and several runs may share it."""

    def __init__(self) -> None:
        self.folder = cache_folder()
        self.is_shared = _is_shared()
        top = os.path.abspath(self.folder)
        self._entries = f"{top}/{_SHARED_SUBFOLDER if self.is_shared else _PRIVATE_SUBFOLDER}"
        if self.is_shared:
            # It came with a restored cache, and would be saved again with this run's.
            shutil.rmtree(f"{top}/{_PRIVATE_SUBFOLDER}", ignore_errors=True)
        # Why nothing is read or kept, for messages. Empty when the cache works.
        self.problem = _prepare(self.folder) or _prepare(self._entries)
        self._wrote = False

    def __enter__(self) -> Cache:
        return self

    def __exit__(self, *_: object) -> None:
        if self._wrote:
            with suppress(OSError):
                self._trim()

    def get(self, kind: str, key: str) -> bytes | None:
        if self.problem:
            return None
        name = _name(kind, key)
        path = f"{self._entries}/{name}"
        try:
            with open(path, "rb", buffering=0) as file:
                checksum, content = file.read(_CHECKSUM_BYTES), file.readall()
        except OSError:
            return None
        if checksum != _checksum(name, content):
            _remove(path)
            return None
        with suppress(OSError):
            os.utime(path)  # The time of last use decides what `_trim` deletes.
        return content

    def put(self, kind: str, key: str, content: bytes, *, is_public: bool = False) -> None:
        if self.problem:
            return
        name = _name(kind, key)
        path = f"{self._entries}/{name}"
        if self.is_shared and not is_public:
            _remove(path)  # An older answer must not pass for the last one.
            return
        self._wrote = True
        temporary = f"{path}.{os.urandom(8).hex()}.tmp"
        try:
            with open(temporary, "xb", opener=_open_private) as file:
                file.write(_checksum(name, content))
                file.write(content)
            os.replace(temporary, path)
        except OSError:
            _remove(temporary)
            _remove(path)

    def _trim(self) -> None:
        """Delete abandoned temporary files, and the least recently used entries over the limit."""
        entries = []
        for file in list(os.scandir(self._entries)):
            with suppress(FileNotFoundError):  # Another run is trimming as well.
                status = file.stat(follow_symlinks=False)
                age = time.time() - status.st_mtime
                if _ENTRY_NAME.fullmatch(file.name):
                    size_on_disk = max(status.st_size, status.st_blocks * 512)
                    entries.append((status.st_mtime_ns, size_on_disk, file.path))
                elif _TEMPORARY_NAME.fullmatch(file.name) and age > _ABANDONED_SECONDS:
                    _remove(file.path)
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            total += size
            if total > SIZE_LIMIT_BYTES:
                _remove(path)


def cache_folder() -> str:
    if folder := os.environ.get("VENDOR_CRDS_CACHE"):
        return folder
    import platformdirs

    return platformdirs.user_cache_dir("vendor-crds")


def _is_shared() -> bool:
    told = os.environ.get("VENDOR_CRDS_CACHE_SHARED")
    values = [told] if told else [os.environ.get(name, "") for name in _CI_VARIABLES]
    return any(value.lower() not in ("", "0", "false") for value in values)


def _prepare(folder: str) -> str:
    """Create the folder, and return why it cannot be used, if it cannot."""
    if folder.startswith("~"):
        return f"{folder} names a home folder that was not expanded"
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        status = os.stat(folder)
    except OSError as error:
        return f"{folder} cannot be created: {error.strerror}"
    # Whoever can write here decides what a later run takes for upstream's files.
    if status.st_uid != os.geteuid():
        return f"{folder} belongs to another user"
    if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return f"other users can write to {folder}"
    return ""


def _name(kind: str, key: str) -> str:
    whole_key = f"{own_version()}\0{kind}\0{key}"
    return hashlib.sha256(whole_key.encode(errors="surrogatepass")).hexdigest()


def _checksum(name: str, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(name.encode())).to_bytes(_CHECKSUM_BYTES)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
