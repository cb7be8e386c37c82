"""The objections to a plan. Consent lifts some, such as a CRD's removal. Nothing here reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from vendor_crds.check.drift import edited_file
from vendor_crds.findings import Finding, shown
from vendor_crds.settings import Settings
from vendor_crds.sources.lock import FLOATING_PART, PINNED_PART, changed_parts
from vendor_crds.sources.pins import Pin
from vendor_crds.sync.flags import Flags
from vendor_crds.sync.left_out import left_out
from vendor_crds.sync.plan import Plan, Step
from vendor_crds.sync.previous import Previous, PreviousCrd


def objections(
    plan: Plan,
    previous: Previous,
    neighbours: Mapping[str, Path],
    leaving: Mapping[str, str],
    flags: Flags,
    settings: Settings,
) -> Iterator[Finding]:
    """`neighbours` are the objects that the kustomization's other entries bring, by name.

    `leaving` has each CRD that leaves, with what Flux would do to it.
    """
    yield from _duplicates(plan, neighbours)
    for name, fate in leaving.items():
        is_allowed = flags.allow_removal or plan.project.allows_removal(name, settings)
        yield removal(plan.project.file, name, previous.crds[name], fate, is_allowed=is_allowed)
    if not flags.force:
        yield from _overwrites(plan, previous)
    for step in plan.steps:
        yield from _upstream_changes(plan, step, flags)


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


def leaving_crds(plan: Plan, previous: Previous, neighbours: Mapping[str, Path]) -> list[str]:
    """A CRD that only moves to another source or entry of the kustomization does not leave."""
    staying = {name for step in plan.steps for name in step.record.crds}
    outputs = (output.content for step in plan.steps for output in step.outputs.values())
    staying -= left_out(outputs) - left_out(previous.files.values())
    return sorted(previous.crds.keys() - staying - neighbours.keys())


def removal(file: Path, name: str, crd: PreviousCrd, fate: str, *, is_allowed: bool) -> Finding:
    finding = Finding(
        "error",
        "crd-removed",
        f"the CRD {name} would leave the kustomization's build; {fate}",
        f"If you mean it, add `# vendor-crds: allow-removal={name}` to the kustomization, "
        "or pass --allow-removal.",
        file,
        crd.line,
        crd=name,
        subject=crd.source,
    )
    if not is_allowed:
        return finding
    cause = f"the CRD {name} leaves the kustomization, as allowed"
    return finding._replace(level="warning", cause=cause, remedy="")


def _overwrites(plan: Plan, previous: Previous) -> Iterator[Finding]:
    locked = plan.project.locked
    for path in sorted(previous.unsaved):
        if path in locked:
            yield edited_file(path)
        else:
            cause = "this file would be overwritten, and is in neither a lock nor a commit"
            remedy = "Commit it or move it away, or pass --force."
            yield Finding("error", "file-unmanaged", cause, remedy, path)


def _identity(resolved: Mapping[str, str]) -> str:
    """What tells one download of an address from another."""
    # A chart that is pushed again gets a new manifest digest, so the package's digest decides.
    sha256 = resolved.get("sha256")
    return f"sha256:{sha256}" if sha256 else f"commit {resolved.get('commit')}"


def upstream_change(
    pin: Pin, locked: Mapping[str, str], served: Mapping[str, str]
) -> Finding | None:
    if _identity(locked) != _identity(served):
        cause = (
            "the address now serves other bytes than the lock records\n"
            f"locked {_identity(locked)}\nserved {_identity(served)}"
        )
    elif parts := changed_parts(locked, served, PINNED_PART):
        cause = f"a part that upstream refers to serves other bytes than the lock records\n{parts}"
    else:
        return None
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
    elif not flags.refresh and (parts := changed_parts(old.resolved, new.resolved, FLOATING_PART)):
        cause = f"a part that upstream refers to has moved\n{parts}"
        remedy = "It floats; move it with `vendor-crds sync --refresh`."
        moved = Finding("error", "upstream-changed", cause, remedy)
        yield moved.at(plan.project.file, pin.source.line, pin.label)
