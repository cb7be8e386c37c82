"""Finding the kustomizations that a command is about."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.files.kustomizations import NAMES, VENDOR, kustomization_in, kustomizations_below
from vendor_crds.files.trees import Tree
from vendor_crds.findings import Failure, Finding, collecting, shown
from vendor_crds.settings import Settings, read_settings
from vendor_crds.sources.comments import may_hold_sources
from vendor_crds.sources.lock import LOCK_NAME, locks_of
from vendor_crds.sources.paths import repository_root
from vendor_crds.sources.pins import PinReader
from vendor_crds.sources.project import Project, read_project


class Scan(NamedTuple):
    projects: list[Project]
    problems: list[Finding]

    @property
    def source_count(self) -> int:
        return sum(len(project.bindings) for project in self.projects)


def absolute(given: str) -> Path:
    """The absolute path, with symbolic links to folders resolved, as git spells it too."""
    if os.path.isdir(given):
        return Path(os.path.realpath(given))
    return Path(os.path.realpath(os.path.dirname(given) or "."), os.path.basename(given))


def existing_paths(given: Sequence[str]) -> list[Path]:
    for name in given:
        if not os.path.exists(name):
            raise Failure("usage", f"`{name}` does not exist", "Check the path.")
    return [absolute(name) for name in given] or [Path.cwd()]


def settings_for(tree: Tree, paths: Sequence[Path]) -> Settings:
    """The vendor-crds.toml of the repository that holds `paths`."""
    common = Path(os.path.commonpath(paths))
    return read_settings(tree, repository_root(common.parent if tree.is_file(common) else common))


def find_kustomizations(
    tree: Tree, paths: Iterable[Path], settings: Settings | None = None
) -> list[Path]:
    """With `settings`, the search of a folder skips what they exclude."""
    found: list[Path] = []
    for path in paths:
        if not tree.is_file(path):
            below = kustomizations_below(tree, path)
            found += without_excluded(below, path, settings) if settings else below
        elif path.name in NAMES:
            found.append(path)
        else:
            remedy = f"Give a folder, or a file named {', '.join(NAMES)}."
            raise Failure("usage", f"`{shown(path)}` is no kustomization", remedy)
    return sorted(set(found))


def without_excluded(files: list[Path], searched: Path, settings: Settings) -> list[Path]:
    """`files` were found below the folder `searched`."""
    if not settings.exclude:
        return files
    root, matches = settings.file.parent, settings.exclusion()

    def is_excluded(file: Path) -> bool:
        return matches(file.relative_to(root).as_posix())

    if searched != root and is_excluded(searched / NAMES[0]):
        return files  # The user named an excluded folder, and so wants what is in it.
    return [file for file in files if not is_excluded(file)]


def scan(tree: Tree, kustomizations: Iterable[Path], always: Collection[Path] = ()) -> Scan:
    """Kustomizations with no source, option or lock are left out, unless in `always`."""
    projects: list[Project] = []
    problems: list[Finding] = []
    pins = PinReader(tree)
    for file in kustomizations:
        with collecting(problems, file):
            data = tree.read(file) or b""
            if not (file in always or may_hold_sources(data) or locks_of(tree, file)):
                continue
            project = read_project(tree, pins, file, data)
            is_ours = project.bindings or project.locks or project.problems or project.options.given
            if is_ours or file in always:
                _require_single(tree, file)
                projects.append(project)
                problems += project.problems
    return Scan(projects, problems)


def _require_single(tree: Tree, file: Path) -> None:
    if others := [name for name in NAMES if name != file.name and tree.is_file(file.parent / name)]:
        cause = f"{others[0]} is in the same folder, and Kustomize refuses two kustomizations"
        raise Failure("kustomization-invalid", cause, "Merge them into one.")


def abandoned_locks(tree: Tree, paths: Iterable[Path], settings: Settings) -> Iterator[Finding]:
    """Locks that are left over from a kustomization that was deleted."""
    for path in paths:
        if tree.is_file(path):
            continue
        locks = [lock for lock in tree.search(path, (LOCK_NAME,)) if lock.name == LOCK_NAME]
        for lock in without_excluded(locks, path, settings):
            vendor_folders = (folder for folder in lock.parents if folder.name == VENDOR)
            if not any(kustomization_in(tree, vendor.parent) for vendor in vendor_folders):
                cause = "no kustomization owns this lock"
                remedy = "Restore the kustomization, or delete the lock's folder."
                yield Finding("error", "lock-without-source", cause, remedy, lock)


def no_sources() -> Finding:
    return Finding(
        "warning",
        "no-sources",
        "no kustomization here declares a source",
        "Run `vendor-crds adopt` to convert remote entries, or `vendor-crds add ADDRESS`.",
    )
