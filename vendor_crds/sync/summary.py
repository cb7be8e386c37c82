"""The table of what a sync changes, with a row for each dependency. Nothing here reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from vendor_crds import versions
from vendor_crds.findings import Finding, Table, count, shown, some
from vendor_crds.sources.lock import same_text
from vendor_crds.sync.plan import Plan, Step
from vendor_crds.sync.previous import Previous, PreviousSource

# Each CRD's name, with its served versions.
Served = Mapping[str, Sequence[str]]


class Update(NamedTuple):
    dependency: str
    old_version: str | None
    new_version: str | None
    before: Served
    after: Served
    changed: frozenset[str] = frozenset()
    remark: str = ""


def updates(plan: Plan, previous: Previous) -> Iterator[Update]:
    for step, source in zip(plan.steps, previous.sources, strict=True):
        if update := _update(step, source):
            yield update
    for old in plan.project.orphans:
        yield Update(old.dependency, old.version, None, old.crds, {}, remark="source removed")


def _update(step: Step, previous: PreviousSource) -> Update | None:
    """None for a source that stays as it is."""
    drift, old, new = step.drift, step.binding.record, step.record
    # Texts are compared by digest, which costs no parsing.
    changed = frozenset(
        name
        for output in step.outputs.values()
        for name, fingerprint in output.fingerprints.items()
        if fingerprint not in previous.fingerprints
    )
    old_version = old.version if old else None
    update = Update(new.dependency, old_version, new.version, previous.crds, new.crds, changed)
    if old is None:
        return update._replace(remark="taken over") if drift.state == "stale" else update
    if drift.state == "current":
        return update if changed or old.resolved != new.resolved else None
    if not drift.outdated:
        return update._replace(changed=frozenset(), remark="restored")
    return update


def takeover_notes(plan: Plan, previous: Previous) -> Iterator[Finding]:
    """Warnings about the files that a source listed before any lock named them."""
    for step in plan.steps:
        for path in step.binding.unlocked_entries:
            if path not in previous.files:
                continue
            if path not in step.outputs:
                cause = "no longer listed, but in no lock, so it was not deleted"
                yield Finding("warning", "taken-over", cause, "Delete it yourself.", path)
            elif not same_text(previous.files[path], step.outputs[path].content):
                cause = f"{shown(path)} was stale: it differed from the pinned version"
                pin = step.binding.pin
                place = (plan.project.file, pin.source.line)
                yield Finding("warning", "taken-over", cause, "", *place, subject=pin.label)


def table(all_updates: Iterable[Update]) -> Table:
    groups = defaultdict(list)
    for update in all_updates:
        groups[update.dependency, update.old_version, update.new_version].append(update)
    rows = [
        [dependency, versions.transition(old, new), _describe(group)]
        for (dependency, old, new), group in groups.items()
    ]
    return Table(["Dependency", "Version", "Change"], rows)


def _describe(group: list[Update]) -> str:
    before = {name: served for update in group for name, served in update.before.items()}
    after = {name: served for update in group for name, served in update.after.items()}
    common = before.keys() & after.keys()
    changed = common & {name for update in group for name in update.changed}
    parts = list(dict.fromkeys(update.remark for update in group if update.remark))
    tallies = {
        "added": after.keys() - common,
        "changed": changed,
        "removed": before.keys() - common,
    }
    parts += (f"{count(len(names), 'CRD')} {verb}" for verb, names in tallies.items() if names)
    gained = {version for name in common for version in after[name] if version not in before[name]}
    lost = {version for name in common for version in before[name] if version not in after[name]}
    if gained:
        parts.append(f"{some(sorted(gained))} now served")
    if lost:
        parts.append(f"{some(sorted(lost))} no longer served")
    return ", ".join(parts) or "no CRD changed"
