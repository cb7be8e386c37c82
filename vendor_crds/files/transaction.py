"""Writing many files so that they end up all new or all old.

New files and backups are staged first, then a journal of old and new digests is published, and
only then is anything replaced. Errors, Ctrl-C and the run after a kill share one rollback.
"""

from __future__ import annotations

import errno
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from vendor_crds.files.digest import sha256
from vendor_crds.files.journal import Workspace, busy, exclusive, unfinished_finding
from vendor_crds.files.kustomizations import VENDOR
from vendor_crds.findings import Failure, Finding, shown
from vendor_crds.parallel import affordable

_WRITERS = 4


class Write(NamedTuple):
    path: Path
    # The digest that the plan saw there, and the new content. None means no file.
    old: str | None
    new: bytes | None


@contextmanager
def transaction(workspace: Workspace, writes: Sequence[Write]) -> Iterator[None]:
    """The files are in place inside the block, and are put back if it raises."""
    if not writes:
        yield
        return
    finished, is_installed = workspace.state / "finished", False
    try:
        with _explaining_disk_errors():
            _stage(workspace, writes)
            for index, write in enumerate(writes):
                _install(
                    None if write.new is None else workspace.state / f"{index}.new", write.path
                )
            _sync_folders({write.path.parent for write in writes})
            # Renamed rather than deleted: a commit hook's `check` must see no journal, but the
            # commit may still fail and need the rollback.
            os.rename(workspace.journal, finished)
        is_installed = True
        yield
    except BaseException as error:
        _undo(workspace, finished, error, over_edits=is_installed)
        raise
    _prune(workspace, (write.path for write in writes if write.new is None))
    workspace.discard()


def _undo(workspace: Workspace, finished: Path, error: BaseException, *, over_edits: bool) -> None:
    try:
        with _explaining_disk_errors(), suppress(FileNotFoundError):
            os.rename(finished, workspace.journal)
        problems = [found.message for found in roll_back(workspace, over_edits=over_edits)]
    except Failure as failure:
        problems = [failure.finding.cause]
    if problems:
        cause = (
            f"{str(error) or 'interrupted'}\nThen not all files could be put back: {problems[0]}"
        )
        remedy = "Fix that, then run `vendor-crds sync`, which first rolls back what is left."
        raise Failure("transaction-unfinished", cause, remedy) from None


def write_files(inside: Path, files: Mapping[Path, bytes | None]) -> None:
    """One whole transaction, for the commands that have nothing to fetch or commit."""
    workspace = Workspace.around([inside])
    with exclusive(workspace) as has_lock:
        if not has_lock:
            raise busy()
        if workspace.journal.exists():
            raise Failure.of(unfinished_finding())
        for path in files:
            if path.is_symlink():
                raise Failure("path-unsafe", "this is a symbolic link", "Change it by hand.", path)
        with transaction(
            workspace, [Write(path, _digest(path), new) for path, new in files.items()]
        ):
            pass


def roll_back(workspace: Workspace, *, over_edits: bool = False) -> list[Finding]:
    """Put back the files in the journal. One that was edited since is reported and left alone.

    `over_edits` puts those back too. It is for a commit that failed just now, where only a hook
    can have made the edit.
    """
    findings = []
    with _explaining_disk_errors():
        rows, created = _read_journal(workspace)
        for index, (path, old, new) in enumerate(rows):
            with suppress(FileNotFoundError, NotADirectoryError):
                os.unlink(_beside(path))
            present = _digest(path)
            if present == old:
                continue
            if present == new or over_edits:
                _install(None if old is None else workspace.state / f"{index}.old", path)
            else:
                cause = "changed after a sync was interrupted, so it was not rolled back"
                findings.append(
                    Finding("warning", "transaction-unfinished", cause, "Review it.", path)
                )
        for folder in sorted(created, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        workspace.journal.unlink(missing_ok=True)
    workspace.discard()
    return findings


def _stage(workspace: Workspace, writes: Sequence[Write]) -> None:
    state = workspace.state
    workspace.discard()
    state.mkdir()
    # Hashing and waiting for the disk both let other threads run.
    with ThreadPoolExecutor(affordable(_WRITERS)) as pool:
        rows = list(pool.map(partial(_stage_file, workspace), count(), writes))
    created = {
        folder for write in writes for folder in write.path.parents if not os.path.exists(folder)
    }
    journal = {
        "files": rows,
        "folders": [os.path.relpath(folder, workspace.root) for folder in created],
    }
    _write_durably(state / "draft", json.dumps(journal).encode())
    os.rename(state / "draft", workspace.journal)
    _sync_folders([state])


def _stage_file(workspace: Workspace, index: int, write: Write) -> list[str | None]:
    """Stage the backup and the new content of one file. Returns its row in the journal."""
    (path, old, new), state = write, workspace.state
    if _digest(path) != old:
        cause = "this file was changed while sync was running"
        raise Failure("write-failed", cause, "Run it again.", path)
    if old is not None:
        try:
            os.link(path, state / f"{index}.old")
        except OSError:
            _write_durably(state / f"{index}.old", path.read_bytes(), like=path)
    if new is not None:
        _write_durably(state / f"{index}.new", new, like=None if old is None else path)
    return [os.path.relpath(path, workspace.root), old, None if new is None else sha256(new)]


def _read_journal(
    workspace: Workspace,
) -> tuple[list[tuple[Path, str | None, str | None]], list[Path]]:
    def inside(name: str) -> Path:
        if Path(name).is_absolute() or {"..", ".git"} & set(Path(name).parts):
            raise ValueError(name)
        return workspace.root / name

    try:
        journal = json.loads(workspace.journal.read_bytes())
        rows = [(inside(name), old, new) for name, old, new in journal["files"]]
        return rows, [inside(name) for name in journal["folders"]]
    except FileNotFoundError:
        return [], []
    except (ValueError, KeyError, TypeError):
        remedy = f"Restore the vendored files from git, then delete {shown(workspace.state)}."
        raise Failure("transaction-unfinished", "the journal is damaged", remedy) from None


def _install(staged: Path | None, path: Path) -> None:
    if staged is None:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.replace(staged, path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # A linked worktree can be on another file system than its git folder.
        _write_durably(_beside(path), staged.read_bytes(), like=staged)
        os.replace(_beside(path), path)


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def _digest(path: Path) -> str | None:
    return sha256(path.read_bytes()) if os.path.isfile(path) else None


def _write_durably(path: Path, content: bytes, like: Path | None = None) -> None:
    with open(path, "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if like:
        shutil.copymode(like, path)


def _sync_folders(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):  # Not every file system can.
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _prune(workspace: Workspace, deleted: Iterable[Path]) -> None:
    """Remove the folders in vendor/ that the deletions have emptied."""
    for folder in sorted({parent for path in deleted for parent in path.parents}, reverse=True):
        if VENDOR in Path(os.path.relpath(folder, workspace.root)).parts:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def _explaining_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        name = error.filename2 or error.filename
        where = f" {shown(Path(name))}" if isinstance(name, str | Path) else " the vendored files"
        remedy = "Free some disk space" if full else "Check the permissions"
        cause = f"cannot write{where}: {error.strerror}"
        raise Failure("write-failed", cause, f"{remedy}, then run it again.") from None
