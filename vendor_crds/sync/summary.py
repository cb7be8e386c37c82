"""What a sync changed, told by dependency."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from vendor_crds import versions
from vendor_crds.files.digest import sha256
from vendor_crds.findings import Failure, Finding, Table, count, shown, some
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import objects_in
from vendor_crds.sources.lock import with_lf
from vendor_crds.sync.plan import Plan, Step
from vendor_crds.sync.previous import Baseline

Served = Mapping[str, Sequence[str]]


class Update(NamedTuple):
    dependency: str
    old_version: str | None
    new_version: str | None
    before: Served
    after: Served
    changed: frozenset[str] = frozenset()
    remark: str = ""


def updates(plan: Plan, before: Baseline) -> Iterator[Update]:
    for step in plan.steps:
        old, new = step.binding.record, step.record
        if (
            step.drift.state == "current"
            and old
            and old.resolved == new.resolved
            and not _changed(step, before)
        ):
            continue
        drift, remark = step.drift, ""
        if old is None and drift.state == "stale":
            remark = "taken over"
        elif old and not drift.outdated and drift.state != "current":
            remark = "restored"
        previous = before.crds(step)
        changed = _changed(step, before) if remark != "restored" else frozenset()
        version = old.version if old else None
        yield Update(new.dependency, version, new.version, previous, new.crds, changed, remark)
    for old in plan.project.orphans:
        yield Update(old.dependency, old.version, None, old.crds, {}, remark="source removed")


def _changed(step: Step, before: Baseline) -> frozenset[str]:
    """The CRDs whose text is new. Texts are compared, which costs no parsing."""
    if not step.outputs:
        return frozenset()
    record = step.binding.record
    known: set[str] = set()
    for path in {*step.binding.entries, *(record.files if record else ())}:
        known.update(_fingerprints(before.content(path)))
    return frozenset(
        name
        for output in step.outputs.values()
        for name, fingerprint in output.fingerprints.items()
        if fingerprint not in known
    )


def _fingerprints(content: bytes) -> Iterator[str]:
    with suppress(Failure):
        for document in yamlio.split(content):
            texts = [document.text, with_lf(document.text)]
            if (
                document.text.startswith(b"items:")
                or b"\nitems:" in document.text
                or document.text.lstrip()[:1] == b"{"
            ):
                texts += (yamlio.dump(found.body) for found in objects_in(document))
            yield from (sha256(text.strip()) for text in texts)


def takeover_notes(plan: Plan, before: Baseline) -> Iterator[Finding]:
    for step in plan.steps:
        record = step.binding.record
        for path in step.binding.entries:
            present = before.tree.read(path)
            if present is None or (record and path in record.files):
                continue
            if path not in step.outputs:
                cause = "no longer listed, but in no lock, so it was not deleted"
                yield Finding("warning", "taken-over", cause, "Delete it yourself.", path)
            elif with_lf(present) != with_lf(step.outputs[path].content):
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
    for verb, gainer, loser in (("now served", after, before), ("no longer served", before, after)):
        moved = {
            version for name in common for version in gainer[name] if version not in loser[name]
        }
        if moved:
            parts.append(f"{some(sorted(moved))} {verb}")
    return ", ".join(parts) or "no CRD changed"
