"""CRDs that change in git but may not on the cluster, such as those in a chart's crds/."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from vendor_crds.findings import Finding
from vendor_crds.judging.certainty import at_object, of_crd
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.release import Updated, overwrites
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade import helm_deletion
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.crd_changes import about
from vendor_crds.upgrade.crd_update import CrdUpdate
from vendor_crds.upgrade.impact import Effects, effects


class Staleness:
    """Whether the update of a CRD reaches the cluster, and what follows if it does not."""

    def __init__(self, update: CrdUpdate, change: ClusterChange) -> None:
        self._update = update
        self.is_updated: Updated = "always"
        owner, release = update.new.owner, update.new.owner.release
        self._opt_out = update.new.update_opt_out if update.old and update.is_change else ""
        if self._opt_out:
            self.is_updated = "never"
        if update.new.placement != "crds" or not update.is_change or release is None:
            return
        before = change.before.owner_by_id.get(owner.id)
        is_install = before is None or bool(helm_deletion.reinstall_reason(before, owner))
        self._phase = "install" if is_install else "upgrade"
        self._policy = release.install_policy if is_install else release.upgrade_policy
        if update.old:
            mode = release.install_mode if is_install else release.upgrade_mode
            self.is_updated = overwrites(self._policy, mode)
        # A new release that skips on install expects the CRD to be there by other means.
        elif self._policy == "Skip" and before:
            self.is_updated = "never"

    @property
    def _why(self) -> str:
        label = self._update.new.owner.label
        if self._opt_out:
            return f"with `{self._opt_out}` on the CRD, {label} does not update it"
        if self.is_updated == "maybe":
            return (
                f"{label} updates the CRDs in its crds/ only if it applies server-side, which "
                "depends on the Flux that first installed it"
            )
        verb = "update" if self._update.old else "create"
        setting = f"{self._phase}.crds: {self._policy}"
        return f"with `{setting}`, {label} does not {verb} the CRDs in its crds/"

    @property
    def _remedy(self) -> str:
        if self._opt_out:
            return "Remove that mark, or apply the CRD by hand first."
        return (
            f"Set `{self._phase}.crds: CreateReplace` on that HelmRelease; the same change will do."
        )

    def effects(self, resource: Resource, earlier: Resource | None) -> Effects:
        updated = effects(self._update, resource, earlier)
        if self.is_updated == "always":
            return updated if updated.errors else self._until_resumed(resource, earlier, updated)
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

    def _until_resumed(
        self, resource: Resource, earlier: Resource | None, updated: Effects
    ) -> Effects:
        """A suspended owner holds its CRD back, while the other owners go on."""
        owner = self._update.new.owner
        if self._update.is_change and owner.is_suspended and not resource.owner.is_suspended:
            stale = self._under_the_live_crd(resource, earlier)
            remedy = f"It needs the new CRD, but {owner.label} is suspended.\nResume that first."
            updated.errors = [error._replace(remedy=remedy) for error in stale.errors]
            updated.paths = stale.paths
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
