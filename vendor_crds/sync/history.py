"""What the last commit has vendored. A lock that was deleted by hand still counts."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from vendor_crds.files import git
from vendor_crds.files.kustomizations import VENDOR
from vendor_crds.findings import Failure
from vendor_crds.kube.values import map_at, texts_at
from vendor_crds.sources.lock import LOCK_NAME, read_lock
from vendor_crds.sources.project import Project


class History:
    """Removals that a run was allowed are noted in git's folder, so as to be asked about once."""

    def __init__(self, inside: Path, kustomizations: Iterable[Path]) -> None:
        self._root = git.find_root(inside)
        # For each kustomization whose locks differ from HEAD: each CRD there, with its dependency.
        self.committed: defaultdict[Path, dict[str, str]] = defaultdict(dict)
        self._allowed: dict[str, list[str]] = {}
        if self._root:
            with suppress(Failure):  # There may be no commit yet, or no git.
                self._read_changed_locks(self._root, {it.parent: it for it in kustomizations})
            with suppress(OSError, ValueError):
                noted = map_at(json.loads(_note_file(self._root).read_bytes()))
                self._allowed = {file: texts_at(noted, file) for file in noted}

    def _read_changed_locks(self, root: Path, by_folder: Mapping[Path, Path]) -> None:
        changed = ("diff", "--name-only", "--no-renames", "--diff-filter=DM", "-z", "HEAD")
        for name in git.split_names(git.query(root, *changed, "--", f"*/{LOCK_NAME}")):
            lock = root / name
            owners = (by_folder.get(it.parent) for it in lock.parents if it.name == VENDOR)
            if file := next(filter(None, owners), None):
                with suppress(Failure):
                    for record in read_lock(
                        lock, git.query(root, "cat-file", "blob", f"HEAD:{name}")
                    ):
                        self.committed[file] |= dict.fromkeys(record.crds, record.dependency)

    def vanished(self, project: Project) -> dict[str, str]:
        """The committed CRDs that no lock on disk has, and whose removal nobody allowed."""
        known = {name for record in project.records for name in record.crds}
        known.update(self._allowed.get(str(project.file), ()))
        return {
            name: dependency
            for name, dependency in self.committed.get(project.file, {}).items()
            if name not in known and not project.options.allows_removal(name)
        }

    def note_allowed(self, removed: Mapping[Path, Collection[str]]) -> None:
        """Notes lapse once their removal is committed or undone."""
        pending = {
            file: [name for name in names if name in self.committed.get(Path(file), ())]
            for file, names in self._allowed.items()
        }
        for file, names in removed.items():
            pending[str(file)] = sorted({*pending.get(str(file), ()), *names})
        pending = {file: names for file, names in pending.items() if names}
        if self._root and pending != self._allowed:
            with suppress(OSError):  # At worst, the user is asked again.
                _note_file(self._root).write_text(json.dumps(pending))


def _note_file(root: Path) -> Path:
    return git.git_dir(root) / "vendor-crds-removals"
