"""Bringing the `resources` list in line with the vendored files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from vendor_crds.findings import Failure
from vendor_crds.sources.comments import entry_below, read_declarations
from vendor_crds.sources.layout import Entry, read_layout
from vendor_crds.sources.paths import entry_for
from vendor_crds.sources.project import Binding, Project
from vendor_crds.sources.splice import Splice


def rewrite(project: Project, wanted: Sequence[tuple[Binding, Sequence[Path]]]) -> bytes:
    """The kustomization's new content. `wanted` has each source's files, in listing order."""
    layout, splice = project.layout, Splice(project.layout)
    staying = {path for binding, files in wanted for path in files if path in binding.entries}
    obsolete = [project.listed[path] for path in project.owned - staying if path in project.listed]
    for entry in obsolete:
        splice.remove(entry)
    added = sum(_add(project, splice, binding, files) for binding, files in wanted)
    if not added and not obsolete:
        return layout.data
    splice.open_list("resources")
    if not added and len(obsolete) == len(layout.entries):
        splice.close_list("resources")
    return _verified(project, splice.result(), len(layout.entries) + added - len(obsolete))


def _add(project: Project, splice: Splice, binding: Binding, files: Sequence[Path]) -> int:
    """List those of a source's files that have no entry yet. Returns how many there were."""
    layout, source = project.layout, binding.source
    kept = {path: binding.entries[path] for path in files if path in binding.entries}
    like = next(iter(binding.entries.values()), None) or next(iter(layout.entries), None)
    first_below = entry_below(layout, source.line)
    # A new first file goes above the source's first entry, or else directly below its comments.
    after = source.last_line
    if first_below and first_below in binding.entries.values():
        after = first_below.line - 1
    indent = layout.indent(project.bindings[0].source.line)
    for path in files:
        if path in kept:
            after = kept[path].last_line
        else:
            line = splice.entry_line(_spelled(project, path, like), like, indent)
            splice.insert_after(after, [line])
    return len(files) - len(kept)


def _spelled(project: Project, path: Path, like: Entry | None) -> str:
    """With or without `./`, as the neighbouring entry has it."""
    entry = entry_for(project.file, path)
    return entry.removeprefix("./") if like and like.value.startswith("vendor/") else entry


def _verified(project: Project, data: bytes, entries: int) -> bytes:
    """Parse the edited file again, so that an unusual layout gets an error and no wrong edit."""
    expected = {binding.source.address.text for binding in project.bindings}
    try:
        layout = read_layout(project.file, data)
        declared = {source.address.text for source in read_declarations(layout).sources}
        if len(layout.entries) == entries and declared >= expected:
            return data
    except Failure:
        pass
    raise Failure(
        "kustomization-invalid",
        "the `resources` list cannot be updated without changing its meaning",
        "Keep each source's entries directly below its comments, one on each line.",
        project.file,
        project.layout.sections["resources"].line,
    )
