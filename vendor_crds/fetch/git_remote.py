"""One commit of a remote repository, fetched shallow, with only the files that are read."""

from __future__ import annotations

import os
import re
import subprocess
import threading
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path

from vendor_crds import limits
from vendor_crds.fetch.git_client import GitClient, NoShallowFetch, UnknownRef, unknown_ref
from vendor_crds.fetch.links import linked_files
from vendor_crds.fetch.network import Network, redacted
from vendor_crds.fetch.unpack import Budget
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS
from vendor_crds.files.trees import SYMLINK_MODE, GitTree
from vendor_crds.findings import Failure

_YAML = (".yaml", ".yml")
_READ_AHEAD_AFTER = 8
_READ_AHEAD_FILES = 200
_READ_AHEAD_BYTES = 8 * limits.MIB


class RemoteTree(GitTree):
    """Its paths lie below `root`, a scratch folder that holds no checked-out file.

    Several threads may use it at once.
    """

    def __init__(
        self, root: Path, remote: str, ref: str, network: Network, *, allow_http: bool = False
    ) -> None:
        self.root = root
        self._remote = redacted(remote)
        self._budget = Budget()
        self._round_trips = 0
        self._may_read_ahead = True
        self._bytes_ahead = 0
        self._in_use = threading.RLock()
        self._git = GitClient(root, remote, network, allow_http=allow_http)
        self._fetch_commit(ref)
        self.commit = self._git.local("rev-parse", "FETCH_HEAD^{commit}").strip()
        self._require_safe_listing()
        objects = self._git.local("rev-list", "--objects", "--missing=print", self.commit)
        self._absent = set(re.findall(r"^\?(\w+)", objects, re.MULTILINE))
        super().__init__(root, self.commit, self._git.env)
        # The names in `files` that lead through a symbolic link.
        self.linked: list[str] = []
        self._follow_links()

    def __exit__(self, *_: object) -> None:
        with self._in_use:
            super().__exit__()

    def files(self) -> dict[str, str]:
        """The blob id of each readable file, by its name relative to the repository's top."""
        return {
            self._relative(path): blob_id
            for path, (mode, blob_id) in self._blobs.items()
            if mode != SYMLINK_MODE
        }

    def read(self, path: Path) -> bytes | None:
        mode, blob_id = self._blobs.get(str(path), ("", ""))
        if not blob_id or mode == SYMLINK_MODE:
            return None
        with self._in_use:
            if blob_id in self._absent:
                # The manifests next to a file are likely to be read next.
                manifests = self.search(path.parent, MANIFEST_ENDINGS)
                self.preload([path, *(file for file in manifests if file.parent == path.parent)])
            try:
                content = self._read_blob(blob_id, path)
            except Failure:
                self.__exit__()  # Or the unread rest of this file would pass for the next one.
                raise
            self._budget.spend(len(content))
        return content

    def preload(self, paths: Iterable[Path]) -> None:
        """Get many files in one round trip."""
        with self._in_use:
            wanted = self._absent.intersection(map(self.blob_id, paths))
            if wanted:
                self._fetch_blobs(wanted)
                self._require_within_limit()
                self._round_trips += 1
                if self._round_trips >= _READ_AHEAD_AFTER and self._may_read_ahead:
                    self._read_ahead()

    def _read_ahead(self) -> None:
        """More manifests, once it looks as if folder after folder is going to be read.

        Nobody asked for them and their sizes are unknown, so they count towards no limit, and
        failing to get them is no fault. JSON is left out, since it is mostly data.
        """
        manifests = (self._blobs[name][1] for name in self._names if name.endswith(_YAML))
        absent = (blob_id for blob_id in manifests if blob_id in self._absent)
        before = self._downloaded()
        try:
            if blob_ids := set(islice(absent, _READ_AHEAD_FILES)):
                self._fetch_blobs(blob_ids)
        except Failure:
            self._may_read_ahead = False
        self._bytes_ahead += self._downloaded() - before
        if self._bytes_ahead > _READ_AHEAD_BYTES:
            self._may_read_ahead = False

    def _relative(self, path: str) -> str:
        return path.removeprefix(f"{self.root}/")

    def _follow_links(self) -> None:
        """List what links lead to under the links' names. Only a broken link stays a link."""
        links = {path: blob for path, (mode, blob) in self._blobs.items() if mode == SYMLINK_MODE}
        if not links:
            return
        self.preload(map(Path, links))
        texts = {}
        with self:
            for path, blob_id in links.items():
                text = self._read_blob(blob_id, Path(path))
                self._budget.spend(len(text))
                texts[self._relative(path)] = os.fsdecode(text)
        for name, target in linked_files(self.files(), texts).items():
            self.linked.append(name)
            alias = Path(self.root, name)
            self._blobs[str(alias)] = self._blobs[f"{self.root}/{target}"]
            for linked_folder in links.keys() & map(str, alias.parents):
                self._blobs.pop(linked_folder, None)
        self._names = sorted(self._blobs)

    def _require_safe_listing(self) -> None:
        """Refuse a crafted commit before its list of files is parsed."""
        argv = ["git", "ls-tree", "-r", "-t", "-z", self.commit]
        with subprocess.Popen(
            argv,
            cwd=self.root,
            env=self._git.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            assert process.stdout
            listing = process.stdout.read(limits.DOWNLOAD_BYTES + 1)
            process.kill()
        # Folders that repeat each other can list billions of files in a few kilobytes.
        if len(listing) > limits.DOWNLOAD_BYTES:
            raise limits.too_large(f"the list of files in {self._remote}", limits.DOWNLOAD_BYTES)
        names = (row.partition(b"\t")[2] for row in listing.split(b"\0") if row)
        if any({b"", b".", b".."}.intersection(name.split(b"/")) for name in names):
            cause = f"a file's name in {self._remote} leads out of the repository"
            raise Failure("path-unsafe", cause, "Do not use this repository; tell its owner.")

    def _fetch_commit(self, ref: str) -> None:
        try:
            try:
                self._fetch("--depth=1", "--filter=blob:none", "origin", "--", ref)
            except NoShallowFetch:
                self._fetch("origin", "--", ref)
        except UnknownRef:
            raise unknown_ref(ref, self._git.refs()) from None
        self._require_within_limit()

    def _fetch_blobs(self, blob_ids: Collection[str]) -> None:
        lines = "".join(f"{blob_id}\n" for blob_id in blob_ids)
        self._fetch("--filter=blob:none", "--stdin", "origin", stdin=lines)
        self._absent.difference_update(blob_ids)

    def _fetch(self, *args: str, stdin: str = "") -> None:
        # Without `noop`, git would offer our one commit as proof that we have its files.
        settings = ("-c", "fetch.negotiationAlgorithm=noop", "-c", "fetch.unpackLimit=1")
        flags = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc")
        self._git.online(*settings, "fetch", *flags, *args, stdin=stdin)

    def _require_within_limit(self) -> None:
        if self._downloaded() - self._bytes_ahead > limits.DOWNLOAD_BYTES:
            raise limits.too_large(f"the download from {self._remote}", limits.DOWNLOAD_BYTES)

    def _downloaded(self) -> int:
        return sum(pack.stat().st_size for pack in self.root.glob(".git/objects/pack/*.pack"))
