"""CRDs that change in git but may not on the cluster, such as those in a chart's crds/."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from vendor_crds.findings import Finding
from vendor_crds.judging.certainty import at_object, of_crd
from vendor_crds.model import ignore_rules
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.release import Phase, Release, Updated, overwrites
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade import holds, releases
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.crd_changes import about
from vendor_crds.upgrade.crd_update import CrdUpdate
from vendor_crds.upgrade.impact import Effects, effects


class _Skipping(NamedTuple):
    """Whether the CRD's owner applies its update, and else why not."""

    is_updated: Updated = "always"
    why: str = ""
    remedy: str = ""


def _skipping(update: CrdUpdate, change: ClusterChange) -> _Skipping:
    new, owner = update.new, update.new.owner
    if not update.is_change:
        return _Skipping()
    if update.old and (mark := new.update_opt_out):
        why = f"with `{mark}` on the CRD, {owner.label} does not update it"
        return _Skipping("never", why, "Remove that mark, or apply the CRD by hand first.")
    # A new release that does not install the CRD expects it to be there by other means.
    if owner.release is None or not (update.old or owner.id in change.before.owner_by_id):
        return _Skipping()
    phase = change.phase_of(owner)
    if new.placement == "hook" and not new.runs_on(phase):
        why = f"the CRD is a hook of {owner.label} that an {phase} does not run"
        return _Skipping("never", why, "Vendor the CRD, with `vendor-crds add`.")
    return _by_policy(update, owner.release, phase) if new.placement == "crds" else _Skipping()


def _by_policy(update: CrdUpdate, release: Release, phase: Phase) -> _Skipping:
    policy, mode = release.upgrade_policy, release.upgrade_mode
    if phase == "install":
        policy, mode = release.install_policy, release.install_mode
    is_updated = overwrites(policy, mode) if update.old or policy == "Skip" else "always"
    label, verb = update.new.owner.label, "update" if update.old else "create"
    why = f"with `{phase}.crds: {policy}`, {label} does not {verb} the CRDs in its crds/"
    if is_updated == "maybe":
        why = (
            f"{label} updates the CRDs in its crds/ only if it applies server-side, which "
            "depends on the Flux that first installed it"
        )
    remedy = f"Set `{phase}.crds: CreateReplace` on that HelmRelease; the same change will do."
    return _Skipping(is_updated, why, remedy)


class Staleness:
    """Whether the update of a CRD reaches the cluster, and what follows if it does not."""

    def __init__(self, update: CrdUpdate, change: ClusterChange) -> None:
        self._update, self._change = update, change
        self.is_updated, self._why, self._remedy = _skipping(update, change)

    def effects(self, resource: Resource, earlier: Resource | None) -> Effects:
        updated = effects(self._update, resource, earlier)
        if self.is_updated == "always":
            return updated if updated.errors else self._meanwhile(resource, earlier, updated)
        stale = self._under_the_live_crd(resource, earlier)
        updated.forced_past += stale.forced_past
        if updated.errors:
            # A rebuilt cluster gets the new CRD under any policy.
            if self.is_updated == "never" and not stale.errors:
                remedy = (
                    f"It fails on a rebuilt cluster. This one is spared only because {self._why}."
                )
                updated.errors = [
                    error._replace(impact="latent", remedy=remedy) for error in updated.errors
                ]
            return updated
        remedy = f"It needs the new CRD, but {self._why}.\n{self._remedy}"
        needs = [error._replace(remedy=remedy) for error in stale.errors]
        if self.is_updated == "never":
            updated.errors, updated.paths = needs, stale.paths
        else:
            updated.notes += (
                need._replace(level="warning", rule="crd-stale", impact="risk") for need in needs
            )
        return updated

    def _meanwhile(self, resource: Resource, earlier: Resource | None, updated: Effects) -> Effects:
        """The errors that arise while one of the CRD and the object is held back."""
        old, new = self._update.old, self._update.new
        if not self._update.is_change:
            return updated
        on_crd, on_object = (holds.hold_on(one.owner, self._change) for one in (new, resource))
        if on_crd and not on_object:
            failing = self._under_the_live_crd(resource, earlier)
            remedy = f"It needs the new CRD, but {on_crd.why}.\n{on_crd.remedy}"
        elif on_object and not on_crd and earlier and not resource.owner.is_suspended:
            failing = effects(self._update, earlier, earlier)
            remedy = f"It stays as it was, since {on_object.why}.\n{on_object.remedy}"
        elif old and (body := ignore_rules.as_delivered(new, old)) is not new.body:
            failing = effects(CrdUpdate(old, replace(new, body=body)), resource, earlier)
            remedy = (
                f"It needs the new CRD, but an `ignore` rule of {new.owner.label} holds that back."
                "\nNarrow the rule's `paths` or `target`."
            )
        elif old and (race := releases.race_with(new.owner, resource.owner, self._change)):
            failing = self._under_the_live_crd(resource, earlier)
            # Helm meets an unserved version before it records a release, and so tries again.
            failing.errors = [one for one in failing.errors if one.rule != "version-unserved"]
            remedy = race.remedy
            if not race.is_likely:
                updated.notes += (
                    one._replace(
                        level="warning", rule="dependency-missing", impact="risk", remedy=remedy
                    )
                    for one in failing.errors
                )
                return updated
        else:
            return updated
        updated.errors = [error._replace(remedy=remedy) for error in failing.errors]
        updated.paths = failing.paths
        return updated

    def _under_the_live_crd(self, resource: Resource, earlier: Resource | None) -> Effects:
        old, new = self._update.old, self._update.new
        if old:
            return effects(CrdUpdate(old, old), resource, earlier)
        if earlier:
            return Effects()  # It was applied before, so its CRD got there by other means.
        missing = Finding("error", "crd-stale", "its CRD is missing", crd=new.name, impact="breaks")
        return Effects([at_object(resource, missing, "kind")], [("kind",)])

    def doubts(self) -> Iterator[Finding]:
        """What cannot be decided about the CRD itself. None of it matters if it is not applied."""
        if self.is_updated != "never":
            yield from self._update.doubts()

    def about_the_crd(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        if self.is_updated == "always":
            yield from findings
            return
        for finding in findings:
            if finding.impact != "rejected" or finding.rule == "crd-invalid":
                yield finding
            else:
                remedy = f"That happens once the CRD is updated; {self._why}.\n{finding.remedy}"
                yield finding._replace(
                    level="warning", rule="crd-stale", impact="risk", remedy=remedy
                )
        yield about(self._update.new.crd, "crd-stale", None, self._why, self._remedy)


def missing_when_rebuilt(change: ClusterChange) -> Iterator[tuple[Resource, Finding]]:
    """The objects whose CRD is left only in a crds/ that an install skips."""
    for crd in {crd.id: crd for crd in change.after.crds if crd.placement == "crds"}.values():
        if _is_installed(crd, change.after) or not _is_installed(crd, change.before):
            continue
        cause = (
            f"with `install.crds: Skip`, {crd.owner.label} does not create its CRD, {crd.name}, "
            "so a rebuilt cluster would lack it"
        )
        remedy = "Set `install.crds: CreateReplace` on that HelmRelease, or vendor the CRD."
        finding = Finding("error", "crd-stale", cause, remedy, crd=crd.name, impact="latent")
        for user in change.after.by_kind.get((crd.crd.group, crd.crd.kind), ()):
            if user.owner.destination == crd.owner.destination:
                yield user, of_crd(at_object(user, finding, "kind"), crd.crd)


def _is_installed(crd: Resource, cluster: Cluster) -> bool:
    """Whether a new cluster would get it, from any owner."""
    for copy in cluster.by_id.get(crd.id, ()):
        release = copy.owner.release
        if not (release and copy.placement == "crds" and release.install_policy == "Skip"):
            return True
    return any(copy.name == crd.name for copy in cluster.bootstrap)
