"""The rules for the files and roots that no cluster's account covers."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from vendor_crds.findings import Finding, count, shown, some
from vendor_crds.judging import reporting
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision
from vendor_crds.upgrade import pins
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.impact import effects

_EXCLUDE = "Review it, or list it under `exclude` in vendor-crds.toml in a change of its own."


def doubts(
    base: Revision, head: Revision, changes: Sequence[ClusterChange], vanished: Sequence[Cluster]
) -> Iterator[Finding]:
    """What the change does outside of all that was built and compared."""
    yield from map(_vanished, vanished)
    # A cluster that has vanished has a finding of its own.
    gone = {(cluster.name,) for cluster in vanished}
    yield from (one for one in reporting.clusters_not_found(head) if one.names not in gone)
    yield from pins.unsynced(base, head)
    yield from _skipped(base, head, changes)
    if hidden := sorted({*base.hidden, *head.hidden}):
        cause = (
            f"the new `exclude` hides {count(len(hidden), 'file')} that a cluster uses, so "
            f"what the rest of the change does to them was not judged: {some(hidden)}"
        )
        remedy = "Narrow the pattern, or merge the change to `exclude` by itself first."
        yield Finding(
            "warning", "not-built", cause, remedy, head.settings.file, names=tuple(hidden)
        )


def _vanished(cluster: Cluster) -> Finding:
    cause = "its root is gone from the repository, so git no longer shows what it applies"
    remedy = "If the cluster still runs, point its Flux elsewhere first."
    finding = Finding("warning", "not-built", cause, remedy, subject=f"Cluster {cluster.name}")
    return finding._replace(names=(cluster.name,), clusters=(cluster.name,))


def _skipped(base: Revision, head: Revision, changes: Sequence[ClusterChange]) -> Iterator[Finding]:
    """A loose template, patch or unreadable file is a gap: it may hold anything that it names."""
    before, after = ({one.finding.file: one for one in side.skipped} for side in (base, head))
    updates = (update for change in changes for update in change.crd_updates)
    narrowed = {update.new.crd.kind.encode() for update in updates if update.accepts_less}
    for file, (reason, finding, content) in (before | after).items():
        is_changed = file not in before or file not in after or before[file].content != content
        if is_changed or (reason != "patch" and any(kind in content for kind in narrowed)):
            lead = "it changes" if is_changed else "a CRD that it names will accept less"
            cause = f"{lead}, and it was not judged: {finding.cause}"
            remedy = finding.remedy or _EXCLUDE
            name = os.path.relpath(file or "", head.settings.file.parent)
            yield finding._replace(cause=cause, remedy=remedy, names=(name,), subject=name)


def unapplied(changes: Sequence[ClusterChange], paths: Sequence[Path]) -> Iterator[Finding]:
    """The files that no cluster builds, and that the change would break if one did."""
    broken = (
        resource
        for change in changes
        for resource in change.head.unapplied
        if not resource.is_crd and (not paths or resource.is_within(paths))
        if _would_break(resource, change)
    )
    if files := sorted({shown(resource.file) for resource in broken if resource.file}):
        cause = (
            f"the change would break {count(len(files), 'file')} that no cluster builds: "
            f"{some(files, 10)}"
        )
        remedy = "If a cluster does apply them, give its `path` in vendor-crds.toml."
        yield Finding("notice", "unapplied", cause, remedy)


def changed_but_unapplied(base: Revision, head: Revision) -> list[str]:
    """A line that names the new or changed objects in the files that no cluster builds."""
    known = {(one.file, one.key): one.body for one in base.unapplied}
    changed = (one for one in head.unapplied if known.get((one.file, one.key)) != one.body)
    names = dict.fromkeys(f"{one.label} in {shown(one.file)}" for one in changed if one.file)
    return [f"Changed, and not judged since no cluster builds it: {some(names, 10)}."] * bool(names)


def _would_break(resource: Resource, change: ClusterChange) -> bool:
    updates = change.updates_for(resource, resource)
    return any(
        update.is_change and effects(update, resource, resource).errors for update in updates
    )
