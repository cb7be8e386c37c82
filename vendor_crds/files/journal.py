"""Where a write in progress is recorded, and the lock that keeps two writers apart."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from vendor_crds.files import git
from vendor_crds.findings import Failure, Finding

_OUTSIDE_GIT = ".vendor-crds"


class Workspace(NamedTuple):
    """Where a transaction happens.

    `state` holds its staged files and its journal, where neither git nor Flux looks. The journal
    names paths relative to `root`.
    """

    root: Path
    state: Path

    @classmethod
    def around(cls, paths: Iterable[Path]) -> Workspace:
        common = Path(os.path.commonpath(list(paths)))
        while not common.is_dir():
            common = common.parent
        root = git.find_root(common)
        if root is None:
            return cls(common, common / _OUTSIDE_GIT)
        return cls(root, git.git_dir(root) / "vendor-crds")

    @property
    def journal(self) -> Path:
        return self.state / "journal"

    def discard(self) -> None:
        """Remove staged files. Only for when there is no journal."""
        shutil.rmtree(self.state, ignore_errors=True)


def unfinished(workspace: Workspace, kustomizations: Iterable[Path]) -> list[Workspace]:
    """The workspaces that still hold a journal.

    Outside git, the run that was killed may have been started from any folder above.
    """
    candidates = [workspace]
    if workspace.state.name == _OUTSIDE_GIT:
        folders = {folder for file in kustomizations for folder in file.parents}
        candidates += (Workspace.around([folder]) for folder in sorted(folders))
    return [
        candidate for candidate in dict.fromkeys(candidates) if os.path.exists(candidate.journal)
    ]


def unfinished_finding() -> Finding:
    cause = "a sync is writing, or was killed while it wrote, so the files may be a mix"
    remedy = "Run `vendor-crds sync`, which first rolls it back."
    return Finding("error", "transaction-unfinished", cause, remedy)


def busy() -> Failure:
    return Failure("sync-running", "another sync is running here", "Wait for it, then try again.")


@contextmanager
def exclusive(workspace: Workspace) -> Iterator[bool]:
    """Yields whether the lock was free. The system releases it however the process ends.

    The folders above are locked shared, so that a folder and its parent cannot be synced at once.
    """
    import fcntl

    with ExitStack() as descriptors:
        held = True
        for folder in (workspace.root, *workspace.root.parents):
            mode = fcntl.LOCK_EX if folder == workspace.root else fcntl.LOCK_SH
            with suppress(OSError):  # A folder that cannot be opened or locked stops nobody.
                descriptor = os.open(folder, os.O_RDONLY)
                descriptors.callback(os.close, descriptor)
                try:
                    fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
                except BlockingIOError:
                    held = False
        yield held
