"""The owners that a change stops although they build: they wait for ever, or cannot decrypt."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from vendor_crds.findings import Finding
from vendor_crds.judging import encryption, waiting
from vendor_crds.judging.waiting import Wait
from vendor_crds.model.deletion import Deleted, Stays
from vendor_crds.upgrade.account import Account
from vendor_crds.upgrade.change import ClusterChange


def findings(change: ClusterChange, account: Account, paths: Sequence[Path]) -> Iterator[Finding]:
    for finding in (*_waits(change), *_not_decrypted(change)):
        if paths and not any(finding.file and finding.file.is_relative_to(path) for path in paths):
            continue
        if finding.level == "error" or finding.impact == "risk":
            yield finding._replace(impact=finding.impact or "breaks")
        else:
            account.add_doubts([finding])


def _not_decrypted(change: ClusterChange) -> Iterator[Finding]:
    for resource in change.after.resources:
        if resource.stays_encrypted and (finding := encryption.not_decrypted(resource)):
            earlier = change.earlier(resource)
            known = earlier and encryption.not_decrypted(earlier)
            if not (earlier and known and known.level == finding.level):
                yield finding
            elif earlier.body != resource.body:
                # A Kustomization that fails already judges nothing more. One that passes goes on.
                yield finding._replace(
                    level="warning", impact=None if finding.level == "error" else "risk"
                )


def _waits(change: ClusterChange) -> Iterator[Finding]:
    before, after = change.before, change.after
    gone = {old.id: fate for old, fate in change.departures if not change.identities.at_head(old)}
    waits = [wait for owner in after.owners for wait in waiting.waits_of(owner)]
    awaited = {wait.target for wait in waits if wait.is_dependency}
    for wait in waiting.missing(after):
        # A health check that never passes stops only the owners that depend on its own.
        blocks = wait.is_dependency or wait.definition.id in awaited
        if wait.target in gone and wait.is_dependency:
            yield _about_gone(wait, stays=gone[wait.target] == Stays())
        elif blocks and wait.target not in gone and wait.target not in change.missing_before:
            yield waiting.about_missing(wait, after)
    for wait in waits:
        other = after.owner_by_definition.get(wait.target)
        if (
            wait.is_dependency
            and other
            and other.is_suspended
            and other.id not in before.owner_by_id
        ):
            yield wait.finding("which starts suspended, so it is never ready", "Resume that.")
        if not wait.is_dependency and isinstance(gone.get(wait.target), Deleted):
            finding = wait.finding(
                "which the change deletes, so it is never ready", "Correct the entry, or remove it."
            )
            blocks = wait.definition.id in awaited
            yield finding if blocks else finding._replace(level="warning", impact="risk")
    if circles := list(waiting.circles(after)):
        known = {(wait.definition.id, wait.target) for wait in waiting.circles(before)}
        new = (wait for wait in circles if (wait.definition.id, wait.target) not in known)
        yield from map(waiting.about_circle, new)


def _about_gone(wait: Wait, *, stays: bool) -> Finding:
    remedy = "Name what takes its place, or remove the entry."
    if stays:
        fault = "which leaves git, so on a rebuilt cluster it waits for ever"
        return wait.finding(fault, remedy)._replace(impact="latent")
    return wait.finding("which the change deletes, so it waits for ever", remedy)
