"""Helm releases that the change keeps from being installed, upgraded or uninstalled."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from vendor_crds.findings import Finding
from vendor_crds.judging.certainty import at_object, of_crd
from vendor_crds.kube.values import dig, list_at, map_at, text_at
from vendor_crds.model.deletion import Stays
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.crd_update import CrdUpdate
from vendor_crds.upgrade.live_object import successor


def unreadable_manifests(
    update: CrdUpdate, change: ClusterChange
) -> Iterator[tuple[Resource, Finding]]:
    """Helm reads the old manifest to upgrade or uninstall, and fails on an unserved version.

    An object that is still rendered in that version has an error of its own.
    """
    if update.old is None:
        return
    old, new = update.old.crd, update.new.crd
    for resource in change.before.by_kind.get((old.group, old.kind), ()):
        owner = resource.owner
        is_withdrawn = resource.version in old.served and resource.version not in new.served
        if resource.placement != "templates" or not is_withdrawn:
            continue
        survivor = change.after.owner_by_id.get(owner.id)
        if survivor is None and change.pruning.fate_of(resource) == Stays():
            continue
        # Its own templates change the CRD only after Helm has read the old manifest.
        is_own = update.new.owner.id == owner.id and update.new.placement == "templates"
        now = change.after.by_id.get(resource.id, ())
        if is_own or any(one.version == resource.version for one in now):
            continue
        action, first_step = "uninstall", "Delete the HelmRelease"
        if survivor:
            action = "upgrade"
            first_step = f"Make the chart render {successor(new)}, or drop the object"
        cause = (
            f"the release's old manifest holds it as {old.group}/{resource.version}, which is no "
            f"longer served, so Helm cannot {action} the release"
        )
        remedy = f"Use two commits. 1. {first_step}. 2. Let that apply. 3. Then change the CRD."
        finding = Finding("error", "version-unserved", cause, remedy, crd=new.name, impact="breaks")
        definition = (survivor or owner).definition
        assert definition
        file, line = definition.file, definition.line_of()
        yield resource, of_crd(at_object(resource, finding), new)._replace(file=file, line=line)


def installed_too_early(resource: Resource, change: ClusterChange) -> Iterator[Finding]:
    """Helm needs the kind of every template to be served before it applies the first one."""
    if resource.placement != "templates":
        return
    copies = change.new_crds.by_kind.get(resource.key[:2], ())
    if not copies or any(
        copy.owner.id != resource.owner.id or copy.placement != "templates" for copy in copies
    ):
        return
    live = change.old_crds.by_kind.get(resource.key[:2], ())
    is_served = any(resource.version in copy.crd.served for copy in live)
    was_unknown = any(gap.owner.id == resource.owner.id for gap in change.before.gaps)
    if not is_served and not was_unknown and resource.version in copies[0].crd.served:
        cause = "the same release's templates bring its CRD, and Helm cannot apply both at once"
        remedy = (
            "Switch the object off for one commit, or apply the CRD first with `vendor-crds add`."
        )
        finding = Finding(
            "error", "build-failed", cause, remedy, crd=copies[0].name, impact="breaks"
        )
        yield at_object(resource, finding)


def findings(change: ClusterChange) -> Iterator[Finding]:
    yield from _refused_adoptions(change)
    yield from _schema_complaints(change)
    yield from _hook_crds_that_exist(change)


class Race(NamedTuple):
    is_likely: bool
    remedy: str


def race_with(crd_owner: Owner, owner: Owner, change: ClusterChange) -> Race | None:
    """Whether a release may be upgraded before a CRD is, and then stall at its first failure."""
    upgrade = map_at(owner.spec, "upgrade")
    retries = (
        dig(upgrade, "remediation", "retries")
        or dig(upgrade, "strategy", "name") == "RetryOnFailure"
    )
    awaited = {text_at(entry, "name") for entry in list_at(owner.spec, "dependsOn")}
    if (
        owner.id == crd_owner.id
        or retries
        or not change.upgrades(owner)
        or not crd_owner.definition
    ):
        return None
    if crd_owner.release and crd_owner.definition.name in awaited:
        return None
    carriers = filter(None, (owner.definition, *change.after.inputs.get(owner.id, ())))
    # No Flux Kustomization hands it a chart in git, so it waits for none.
    is_at_once = all((old := change.earlier(one)) and old.body == one.body for one in carriers)
    if not is_at_once and change.order.waits_for(owner, crd_owner):
        return None
    remedy = (
        f"It needs the new CRD, but {owner.label} may be upgraded first, and does not try again.\n"
        "Set its `upgrade.remediation.retries`, or change the CRD in an earlier commit."
    )
    return Race(is_at_once, remedy)


def _schema_complaints(change: ClusterChange) -> Iterator[Finding]:
    """An install and an upgrade each have their own `disableSchemaValidation`."""
    for owner_id, complaint in change.built.schema_complaints.items():
        owner, earlier = change.built.owner_by_id[owner_id], change.before.owner_by_id.get(owner_id)
        checking = "upgrade" if dig(owner.spec, "install", "disableSchemaValidation") else "install"
        was_skipped = not earlier or dig(earlier.spec, checking, "disableSchemaValidation") is True
        is_known = owner_id in change.before.schema_complaints and not was_skipped
        remedy = f"Correct the values, or set `{checking}.disableSchemaValidation` as well."
        finding = Finding("error", "build-failed", complaint, remedy, impact="breaks")
        fails_now = (
            change.upgrades(owner) if checking == "upgrade" else change.phase_of(owner) == "install"
        )
        if is_known and not fails_now:
            continue
        if not fails_now and checking == "install":
            finding = finding._replace(
                cause=f"on a rebuilt cluster, {finding.cause}", impact="latent"
            )
        elif not fails_now:
            cause = f"its first upgrade will fail. {finding.cause}"
            finding = finding._replace(level="warning", cause=cause, impact="risk")
        assert owner.definition
        yield at_object(owner.definition, finding, "spec", "values")


def _hook_crds_that_exist(change: ClusterChange) -> Iterator[Finding]:
    """Helm deletes a hook before it creates it again, but never a CRD."""
    for crd in change.after.crds:
        release = crd.owner.release
        is_created = release and release.upgrade_mode == "client-side" and crd.runs_on("upgrade")
        if is_created and change.earlier(crd) and change.upgrades(crd.owner):
            cause = "it is a hook and exists already, so a client-side upgrade fails to create it"
            remedy = "Set `upgrade.serverSideApply: enabled`."
            yield at_object(
                crd, Finding("error", "build-failed", cause, remedy, crd=crd.name, impact="breaks")
            )


def _refused_adoptions(change: ClusterChange) -> Iterator[Finding]:
    """Flux lets Helm take over a CRD that exists already, unless that is switched off."""
    for crd in (crd for crd in change.after.crds if crd.placement == "templates"):
        phase = change.phase_of(crd.owner)
        live = change.before.by_id.get(crd.id, ())
        is_own = any(copy.placement == "templates" and _same_release(copy, crd) for copy in live)
        if live and not is_own and dig(crd.owner.spec, phase, "disableTakeOwnership") is True:
            cause = "it exists already, and Helm refuses it for its ownership metadata"
            remedy = f"Remove `{phase}.disableTakeOwnership`."
            finding = Finding("error", "build-failed", cause, remedy, crd=crd.name, impact="breaks")
            yield at_object(crd, finding)


def _same_release(one: Resource, other: Resource) -> bool:
    """Helm's ownership metadata holds the release's name and namespace, and nothing of Flux."""
    first, second = one.owner.release, other.owner.release
    assert first and second
    return (first.name, first.namespace) == (second.name, second.namespace)
