"""One commit of a remote repository, fetched shallow, with only the files that are read."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from vendor_crds import github, limits, programs
from vendor_crds.fetch.checks import unknown_version
from vendor_crds.fetch.network import Network, redacted
from vendor_crds.fetch.unpack import Budget
from vendor_crds.files.trees import SYMLINK_MODE, GitTree, join
from vendor_crds.findings import Failure

# Inside a hook these point at the user's repository.
_REPOSITORY_VARIABLES = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|NAMESPACE|SHALLOW_FILE|GRAFT_FILE"
    r"|(ALTERNATE_)?OBJECT_DIRECTOR\w+)"
)
_TRANSIENT = re.compile(r"error: (429|5\d\d)|onnection re|onnect to|early EOF|hung up|Empty reply")
_UNKNOWN_REF = re.compile(r"couldn't find remote ref|not our ref|unadvertised object")
_LOGIN = re.compile(r"Authentication failed|could not read \w+name|Permission denied|error: 40[13]")
_PAUSES = (0.3, 0.6, 1.2)


class RemoteTree(GitTree):
    """Its paths lie below `root`, a scratch folder that holds no checked-out file."""

    def __init__(
        self, root: Path, remote: str, ref: str, network: Network, *, allow_http: bool = False
    ) -> None:
        self.root = root
        self._timeout = network.timeout
        self._remote = remote
        self._budget = Budget()
        target = network.route(self._remote, allow_http)
        env = {k: v for k, v in os.environ.items() if not _REPOSITORY_VARIABLES.fullmatch(k)}
        env |= {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        self._env = github.with_git_login(env) if target == self._remote else env
        self._git("init", "--quiet", "--template=")
        self._git("remote", "add", "--", "origin", target)
        self._fetch_commit(ref)
        self.commit = self._git("rev-parse", "FETCH_HEAD^{commit}").strip()
        listing = self._git("rev-list", "--objects", "--missing=print", self.commit)
        self._absent = set(re.findall(r"^\?(\w+)", listing, re.MULTILINE))
        super().__init__(root, self.commit, self._env)
        self._expand_linked_folders()

    def _expand_linked_folders(self) -> None:
        """Show the files of a linked folder under the link as well, as a checkout would."""
        links = {Path(name) for name, (mode, _) in self._blobs.items() if mode == SYMLINK_MODE}
        self.preload(links)
        with self:
            for link in links:
                target = join(
                    link.parent, os.fsdecode(self._read_blob(self._blobs[str(link)][1], link))
                )
                files = [] if target in link.parents else self.walk(target)
                self._budget.spend(members=len(files))
                self._blobs |= {
                    str(link / it.relative_to(target)): self._blobs[str(it)]
                    for it in files
                    if it not in links
                }
                if files:
                    self._blobs.pop(str(link))
        self._names = sorted(self._blobs)

    def read(self, path: Path) -> bytes | None:
        if self.blob_id(path) in self._absent:
            self.preload(it for it in self.walk(path.parent) if it.parent == path.parent)
        content = super().read(path)
        self._budget.spend(len(content or b""))
        return content

    def preload(self, paths: Iterable[Path]) -> None:
        """Get many files in one round trip."""
        wanted = self._absent.intersection(map(self.blob_id, paths))
        if wanted:
            self._fetch("--filter=blob:none", "--stdin", "origin", stdin="\n".join(wanted) + "\n")
            self._absent -= wanted

    def _fetch_commit(self, ref: str) -> None:
        try:
            self._fetch("--depth=1", "--filter=blob:none", "origin", "--", ref)
        except Failure as failure:
            if "dumb http" in failure.finding.cause:
                return self._fetch("origin", "--", ref)
            if not _UNKNOWN_REF.search(failure.finding.cause):
                raise
            if re.fullmatch("[0-9a-f]{7,39}", ref):
                cause = f"there is no version {ref}"
                raise Failure("version-unknown", cause, "Write a commit's whole hash.") from None
            listing = self._git("ls-remote", "--refs", "--tags", "--heads", "origin")
            raise unknown_version(ref, re.findall(r"refs/\w+/(\S+)", listing)) from None

    def _fetch(self, *args: str, stdin: str = "") -> None:
        # Without `noop`, git would offer our one commit as proof that we have its files.
        settings = ("-c", "fetch.negotiationAlgorithm=noop", "-c", "fetch.unpackLimit=1")
        flags = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc")
        self._git(*settings, "fetch", *flags, *args, stdin=stdin)
        packs = self.root.glob(".git/objects/pack/*.pack")
        if sum(pack.stat().st_size for pack in packs) > limits.DOWNLOAD_BYTES:
            raise limits.too_large(f"the download from {self._remote}", limits.DOWNLOAD_BYTES)

    def _git(self, *args: str, stdin: str = "") -> str:
        for pause in (*_PAUSES, None):
            try:
                result = programs.run(
                    ["git", *args],
                    cwd=self.root,
                    env=self._env,
                    stdin=stdin.encode(),
                    timeout=self._timeout,
                )
            except TimeoutError as error:
                cause = f"timed out: {error}\n{self._remote}"
                raise Failure("fetch-failed", cause, "Try again, or raise --timeout.") from None
            if result.status == 0:
                return os.fsdecode(result.output)
            lasting = _UNKNOWN_REF.search(result.errors) or not _TRANSIENT.search(result.errors)
            if pause is None or lasting:
                break
            time.sleep(pause)
        cause = redacted(f"git cannot fetch {self._remote}:\n{result.errors}")
        if _LOGIN.search(result.errors):
            remedy = "Check the repository's name, and that `git ls-remote` can reach it."
            raise Failure("login-failed", cause, remedy)
        raise Failure("fetch-failed", cause, "Check the repository's address.")
