"""What was there before this sync, worked out from the locks, the disk and the last commit.

A file or lock that was deleted by hand still counts: the cluster has what was committed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.files import git
from vendor_crds.files.kustomizations import VENDOR
from vendor_crds.files.trees import GitTree, Tree
from vendor_crds.findings import Failure
from vendor_crds.sources.lock import LOCK_NAME, Record, read_lock, readable_records, same_text
from vendor_crds.sources.project import Project
from vendor_crds.sync import allowed_removals

if TYPE_CHECKING:
    from vendor_crds.sync.plan import Plan, Step


class PreviousCrd(NamedTuple):
    """Where a CRD came from, for the message about its removal."""

    source: str
    line: int | None = None


class PreviousSource(NamedTuple):
    # Each CRD with its served versions, including those in files that no lock vouches for.
    crds: Mapping[str, Sequence[str]]
    # The digest of each object's text. Empty unless there is a download to compare with.
    fingerprints: frozenset[str]


class Previous(NamedTuple):
    """What one kustomization held before this sync."""

    # Every CRD, whether of a declared source, of a removed one, or of the last commit alone.
    crds: Mapping[str, PreviousCrd]
    # One for each step of the plan, in the same order.
    sources: Sequence[PreviousSource]
    # The content on disk of the files that the plan replaces, deletes or stops listing.
    files: Mapping[Path, bytes]
    # The files among them whose content would be lost: neither a lock nor the last commit has it.
    unsaved: frozenset[Path]


class LastCommit:
    """HEAD, as far as a sync asks about it. Use it in a `with` block.

    Creating it costs one `git diff`, which is all that a sync with nothing to do pays.
    """

    def __init__(self, inside: Path, kustomizations: Iterable[Path]) -> None:
        self._root = git.find_root(inside)
        self._changed = _crds_of_changed_locks(self._root, kustomizations) if self._root else {}
        self._allowed = allowed_removals.read(self._root) if self._root else {}
        self._trees: dict[Path | None, GitTree | None] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> LastCommit:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def changed_kustomizations(self) -> Collection[Path]:
        """Those with a committed lock that has since been changed or deleted."""
        return self._changed.keys()

    def vanished_crds(self, project: Project) -> dict[str, str]:
        """The committed CRDs that no lock on disk names, each with its dependency.

        Those that an earlier sync was allowed to remove are left out.
        """
        known = {name for record in project.records for name in record.crds}
        known.update(self._allowed.get(project.file, ()))
        committed = self._changed.get(project.file, {})
        return {name: dependency for name, dependency in committed.items() if name not in known}

    def remember_allowed(self, removed: Mapping[Path, Collection[str]]) -> None:
        """Note these removals, and forget the earlier ones that were committed or undone."""
        pending = {
            file: [name for name in names if name in self._changed.get(file, ())]
            for file, names in self._allowed.items()
        }
        for file, names in removed.items():
            pending[file] = sorted({*pending.get(file, ()), *names})
        pending = {file: names for file, names in pending.items() if names}
        if self._root and (pending or self._allowed):
            allowed_removals.write(self._root, pending)

    def _tree(self, folder: Path) -> GitTree | None:
        """HEAD of the repository that holds `folder`. None outside git, or before any commit."""
        root = git.find_root(folder)
        if root not in self._trees:
            head = GitTree.head(folder)
            self._trees[root] = self._cleanup.enter_context(head) if head else None
        return self._trees[root]

    def read(self, path: Path) -> bytes | None:
        head = self._tree(path.parent)
        return head.read(path) if head else None

    def has(self, path: Path) -> bool:
        head = self._tree(path.parent)
        return head is not None and head.is_file(path)

    def records(self, kustomization: Path) -> list[Record]:
        head = self._tree(kustomization.parent)
        return readable_records(head, kustomization) if head else []


def _crds_of_changed_locks(root: Path, files: Iterable[Path]) -> dict[Path, dict[str, str]]:
    """By kustomization: the CRDs, with their dependencies, in HEAD's copy of each changed lock."""
    by_folder = {file.parent: file for file in files}
    crds: defaultdict[Path, dict[str, str]] = defaultdict(dict)
    changed = ("diff", "--name-only", "--no-renames", "--diff-filter=DM", "-z", "HEAD")
    try:
        names = git.split_names(git.query(root, *changed, "--", f"*/{LOCK_NAME}"))
    except Failure:
        return {}  # There is no commit yet, or no git.
    for name in names:
        lock = root / name
        folders = (folder.parent for folder in lock.parents if folder.name == VENDOR)
        owner = next((by_folder[folder] for folder in folders if folder in by_folder), None)
        if owner is None:
            continue
        with suppress(Failure):  # The committed lock may be the damaged one that was replaced.
            for record in read_lock(lock, git.query(root, "cat-file", "blob", f"HEAD:{name}")):
                crds[owner] |= dict.fromkeys(record.crds, record.dependency)
    return dict(crds)


def read_previous(
    tree: Tree, last_commit: LastCommit, plan: Plan, vanished: Mapping[str, str]
) -> Previous:
    project = plan.project
    sources = [_previous_source(tree, last_commit, step) for step in plan.steps]
    crds = {
        name: PreviousCrd(f"{dependency}, in the last commit")
        for name, dependency in vanished.items()
    }
    for record in project.orphans:
        crds |= dict.fromkeys(record.crds, PreviousCrd(f"{record.dependency}, no longer declared"))
    for step, source in zip(plan.steps, sources, strict=True):
        pin = step.binding.pin
        crds |= dict.fromkeys(source.crds, PreviousCrd(pin.label, pin.source.line))

    locked, replaced = project.locked, plan.replaced
    unlocked_entries = {path for step in plan.steps for path in step.binding.unlocked_entries}
    files, unsaved = {}, set()
    for path in replaced | unlocked_entries:
        content = tree.read(path)
        if content is None:
            continue
        files[path] = content
        if path not in replaced or same_text(content, plan.files[path]):
            continue
        if path in locked:
            is_saved = locked[path].matches(content)
        else:
            is_saved = same_text(content, last_commit.read(path))
        if not is_saved:
            unsaved.add(path)
    return Previous(crds, sources, files, frozenset(unsaved))


def _previous_source(tree: Tree, last_commit: LastCommit, step: Step) -> PreviousSource:
    from vendor_crds.sync.upstream import documents  # Most runs do without it.

    def content_of(path: Path) -> bytes:
        return tree.read(path) or last_commit.read(path) or b""

    binding, record = step.binding, step.binding.record
    crds = dict(record.crds) if record else {}
    for path in (*binding.unlocked_entries, *step.drift.edited):
        content, output = content_of(path), step.outputs.get(path)
        if output and output.content == content:
            crds = {**output.crds, **crds}  # The download has been parsed already.
        else:
            crds = {**documents.served_versions(content, path), **crds}
    fingerprints: set[str] = set()
    if step.outputs:
        for path in {*binding.entries, *(record.files if record else ())}:
            fingerprints.update(documents.fingerprints(content_of(path)))
    return PreviousSource(crds, frozenset(fingerprints))
