"""Reading many of a repository's blobs through one git process."""

from __future__ import annotations

import subprocess
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path

from vendor_crds import limits
from vendor_crds.findings import Failure


class BlobReader:
    """Git starts at the first read, and ends with `close` or when the reader is dropped.

    Several threads may use it at once.
    """

    def __init__(self, root: Path, env: Mapping[str, str] | None = None) -> None:
        self._root = root
        self._env = env
        self._process: subprocess.Popen[bytes] | None = None
        self._in_use = threading.RLock()

    def read(self, blob_id: str, name: str) -> bytes:
        """`name` is the file's, for messages."""
        with self._in_use:
            process = self._process or self._start()
            assert process.stdin and process.stdout
            process.stdin.write(f"{blob_id}\n".encode())
            process.stdin.flush()
            header = process.stdout.readline().split()
            if len(header) != 3:
                self.close()
                raise Failure("git-failed", f"git has no content for {name}", "Run `git fetch`.")
            size = int(header[2])
            if size > limits.UNPACKED_BYTES:
                self.close()  # Or the unread content would pass for the next blob.
                raise limits.too_large(name, limits.UNPACKED_BYTES)
            content = process.stdout.read(size)
            if process.stdout.read(1) != b"\n":
                self.close()
                raise Failure("git-failed", f"git stopped while it read {name}", "Run it again.")
            return content

    def close(self) -> None:
        with self._in_use:
            if self._process:
                self._stop()
                self._process = None

    def _start(self) -> subprocess.Popen[bytes]:
        self._process = subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=self._root,
            env=self._env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._stop = weakref.finalize(self, _end, self._process)
        return self._process


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()
