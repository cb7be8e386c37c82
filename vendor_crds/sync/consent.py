"""What a plan may not do: without the user's consent, or at all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Finding, shown
from vendor_crds.sources.lock import with_lf
from vendor_crds.sources.pins import Pin
from vendor_crds.sync.drift import edited_file
from vendor_crds.sync.flags import Flags
from vendor_crds.sync.plan import Plan, Step
from vendor_crds.sync.previous import Baseline


def objections(
    plan: Plan,
    before: Baseline,
    neighbours: Mapping[str, Path],
    vanished: Mapping[str, str],
    flags: Flags,
) -> Iterator[Finding]:
    yield from _duplicates(plan, neighbours)
    yield from _removals(plan, _leaving(plan, before, vanished, neighbours), flags)
    if not flags.force:
        yield from _overwrites(plan, before)
    for step in plan.steps:
        yield from _upstream_changes(plan, step, flags)


class _Origin(NamedTuple):
    label: str
    line: int | None


def _duplicates(plan: Plan, neighbours: Mapping[str, Path]) -> Iterator[Finding]:
    seen = {name: shown(path) for name, path in neighbours.items()}
    for step in plan.steps:
        pin = step.binding.pin
        others = [name for file in step.record.files.values() for name in file.others]
        for name in (*step.record.crds, *others):
            if name in seen:
                is_crd = name not in others
                option = f"exclude={name}" if is_crd else "only=crds"
                yield Finding(
                    "error",
                    "duplicate-object",
                    f"{name} also comes from {seen[name]}, and Kustomize refuses an object twice",
                    f"Drop one copy with `# vendor-crds: {option}`.",
                    plan.project.file,
                    pin.source.line,
                    crd=name if is_crd else None,
                    subject=pin.label,
                )
            seen[name] = f"the source on line {pin.source.line}"


def _leaving(
    plan: Plan, before: Baseline, vanished: Mapping[str, str], neighbours: Mapping[str, Path]
) -> dict[str, _Origin]:
    origins = {name: _Origin(f"{it}, in the last commit", None) for name, it in vanished.items()}
    for record in plan.project.orphans:
        origins |= dict.fromkeys(
            record.crds, _Origin(f"{record.dependency}, no longer declared", None)
        )
    for step in plan.steps:
        pin = step.binding.pin
        origins |= dict.fromkeys(before.crds(step), _Origin(pin.label, pin.source.line))
    staying = {name for step in plan.steps for name in step.record.crds} | neighbours.keys()
    return {name: origins[name] for name in sorted(origins.keys() - staying)}


def _removals(plan: Plan, origins: Mapping[str, _Origin], flags: Flags) -> Iterator[Finding]:
    project = plan.project
    for name in origins:
        finding = Finding(
            "error",
            "crd-removed",
            f"the CRD {name} would leave the kustomization; Flux would then delete it, "
            "and with it every object of its kind",
            f"If you mean it, add `# vendor-crds: allow-removal={name}` to the kustomization, "
            "or pass --allow-removal.",
            project.file,
            origins[name].line,
            crd=name,
            subject=origins[name].label,
        )
        if flags.allow_removal or project.options.allows_removal(name):
            cause = f"the CRD {name} leaves the kustomization, as allowed"
            finding = finding._replace(level="warning", cause=cause, remedy="")
        yield finding


def _overwrites(plan: Plan, before: Baseline) -> Iterator[Finding]:
    locked = plan.project.locked
    vendored = {path for step in plan.steps for path in step.outputs} | locked.keys()
    for path in sorted(vendored & plan.files.keys()):
        present, planned = before.tree.read(path), plan.files[path]
        if present is None or (planned is not None and _same_text(present, planned)):
            continue
        if path in locked:
            if not locked[path].matches(present):
                yield edited_file(before.tree, path)
        elif not _same_text(present, before.committed(path)):
            cause = "this file would be overwritten, and is in neither a lock nor a commit"
            remedy = "Commit it or move it away, or pass --force."
            yield Finding("error", "file-unmanaged", cause, remedy, path)


def _same_text(left: bytes, right: bytes | None) -> bool:
    return right is not None and (left == right or with_lf(left) == with_lf(right))


def _identity(resolved: Mapping[str, str]) -> str:
    # A chart that is pushed again gets a new manifest digest, so the package's own one decides.
    sha256 = resolved.get("sha256")
    return f"sha256:{sha256}" if sha256 else f"commit {resolved.get('commit')}"


def upstream_change(
    pin: Pin, locked: Mapping[str, str], served: Mapping[str, str]
) -> Finding | None:
    if _identity(locked) == _identity(served):
        return None
    cause = (
        "the address now serves other bytes than the lock records\n"
        f"locked {_identity(locked)}\nserved {_identity(served)}"
    )
    remedy = (
        "Find out why upstream changed a release, "
        "then run `vendor-crds sync --refresh --accept-upstream`."
    )
    if pin.address.floating:
        remedy = "It floats; move it with `vendor-crds sync --refresh`."
    return Finding("error", "upstream-changed", cause, remedy)


def _upstream_changes(plan: Plan, step: Step, flags: Flags) -> Iterator[Finding]:
    old, new, pin = step.binding.record, step.record, step.binding.pin
    if not old or old.origin != new.origin or (pin.address.floating and flags.refresh):
        return
    if change := upstream_change(pin, old.resolved, new.resolved):
        if flags.accept_upstream:
            change = change._replace(level="warning", remedy="Accepted with --accept-upstream.")
        yield change.at(plan.project.file, pin.source.line, pin.label)
