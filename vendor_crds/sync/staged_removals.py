"""For `check --staged`: the vendored CRDs that the last commit has and git's index lacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from vendor_crds.files import git
from vendor_crds.files.kustomizations import VENDOR, kustomization_in
from vendor_crds.files.trees import GitTree, Tree
from vendor_crds.findings import Failure, Finding
from vendor_crds.settings import SETTINGS_NAME, Settings
from vendor_crds.sources.lock import LOCK_NAME, read_lock
from vendor_crds.sources.project import Project
from vendor_crds.sources.scan import scan
from vendor_crds.sync import allowed_removals
from vendor_crds.sync.left_out import left_out


def staged_removals(
    index: Tree, paths: Sequence[Path], projects: Sequence[Project], settings: Settings
) -> Iterator[Finding]:
    root = git.require_root(paths[0], "--staged")
    changed = ("diff", "--cached", "--name-only", "--no-renames", "-z", "--", f"*/{LOCK_NAME}")
    is_excluded = settings.exclusion()
    locks = [
        root / name for name in git.split_names(git.query(root, *changed)) if not is_excluded(name)
    ]
    head = GitTree.head(root) if locks else None
    if head is None:
        return
    with head:
        before, after = _crds_by_kustomization(head, locks), _crds_by_kustomization(index, locks)
    # One that enters another kustomization has moved, which is for `diff` to judge.
    arrived = {name for file, crds in after.items() for name in crds.keys() - before[file].keys()}
    allowed = allowed_removals.read(root)
    for file, crds in before.items():
        gone = crds.keys() - after[file].keys() - arrived - set(allowed.get(file, ()))
        is_checked = any(file.is_relative_to(path) for path in paths)
        if gone and is_checked:
            project = next((project for project in projects if project.file == file), None)
            yield from _removals(
                index, file, {name: crds[name] for name in sorted(gone)}, project, settings
            )


def _crds_by_kustomization(tree: Tree, locks: Sequence[Path]) -> defaultdict[Path, dict[str, str]]:
    """Each with its dependency."""
    found: defaultdict[Path, dict[str, str]] = defaultdict(dict)
    for lock in locks:
        folders = (folder.parent for folder in lock.parents if folder.name == VENDOR)
        file = next(filter(None, (kustomization_in(tree, folder) for folder in folders)), None)
        content = tree.read(lock)
        if file is None or content is None:
            continue
        with suppress(Failure):  # A damaged lock has an error of its own.
            for record in read_lock(lock, content):
                built = record.crds.keys() - left_out(map(tree.read, record.files))
                found[file] |= dict.fromkeys(built, record.dependency)
    return found


def _removals(
    index: Tree, file: Path, gone: dict[str, str], project: Project | None, settings: Settings
) -> Iterator[Finding]:
    # These load all that builds a cluster, which only a removal has to pay for.
    from vendor_crds.sync.consent import removal
    from vendor_crds.sync.fates import fates
    from vendor_crds.sync.neighbours import local_objects
    from vendor_crds.sync.previous import PreviousCrd

    if index.is_file(file):
        project = project or next(iter(scan(index, [file], always=[file]).projects), None)
    if project and project.is_broken:
        return
    kept = local_objects(index, project) if project else {}
    for name, fate in fates(file, [name for name in gone if name not in kept]).items():
        if project:
            is_allowed = project.allows_removal(name, settings)
            remedy = (
                f"If you mean it, add `# vendor-crds: allow-removal={name}` to the kustomization"
            )
        else:
            is_allowed = settings.options.allows_removal(name)
            remedy = f'If you mean it, add `allow-removal = ["{name}"]` to {SETTINGS_NAME}'
        finding = removal(file, name, PreviousCrd(gone[name]), fate, is_allowed=is_allowed)
        yield finding if is_allowed else finding._replace(remedy=f"{remedy}, and stage that.")
