"""Changes to Flux's own objects, and to Flux itself, where git does not hold Flux's CRDs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from vendor_crds.findings import Failure, Finding, some
from vendor_crds.judging.certainty import at_object
from vendor_crds.judging.flux_kinds import FindFluxCrd, Lent
from vendor_crds.kube.values import Json, leaves, map_at, text_at
from vendor_crds.model.flux import FLUX_INSTANCE, Flux, is_toolkit
from vendor_crds.model.resources import FLUX_KUSTOMIZATION, GroupKind, Resource
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.crd_update import CrdUpdate

# What Renovate bumps. No release of Flux puts a rule on the text of these fields.
_FREE_TEXT = re.compile(r"spec\.(?:(?:chart\.spec\.)?version|ref\.(?:tag|semver|digest|commit))")
_SWITCHES = ("wait", "migrateResources")
# The kinds that a part which could not be built is likely to hold.
_COMMON_KINDS: tuple[GroupKind, ...] = (
    FLUX_KUSTOMIZATION,
    ("helm.toolkit.fluxcd.io", "HelmRelease"),
    *(("source.toolkit.fluxcd.io", f"{name}Repository") for name in ("Git", "Helm", "OCI")),
    *(("notification.toolkit.fluxcd.io", kind) for kind in ("Alert", "Provider", "Receiver")),
)


def meets_another_flux(resource: Resource, change: ClusterChange) -> bool:
    old, new = _releases(change)
    return old != new and is_toolkit(resource.group) and not resource.owner.destination


def cannot_be_refused(resource: Resource, earlier: Resource) -> bool:
    """Whether only metadata, a version or a chart's values differ, so that no CRD is needed."""
    old, new = (
        {".".join(path): value for path, value in leaves(one.body)} for one in (earlier, resource)
    )
    return all(
        field.startswith(("metadata.", "spec.values."))
        or (
            _FREE_TEXT.fullmatch(field)
            and isinstance(old.get(field), str)
            and isinstance(new.get(field), str)
        )
        for field in old.keys() | new.keys()
        if old.get(field) != new.get(field)
    )


def unbuilt_edits(resource: Resource, earlier: Resource | None) -> Iterator[Finding]:
    """Without Flux Operator's CRDs, nothing judges those of its fields that no build reads."""
    old, new = (map_at(one and one.body, "spec") for one in (earlier, resource))
    fields = [field for field in _SWITCHES if not isinstance(new.get(field, True), bool)]
    if earlier and resource.key[:2] == FLUX_INSTANCE:
        fields += ("cluster", "sharding", "storage")
    for field in fields if resource.group == FLUX_INSTANCE[0] else ():
        if old.get(field) != new.get(field):
            cause = f"vendor-crds cannot tell what Flux Operator makes of this `spec.{field}`"
            finding = Finding("warning", "not-checked", cause, "Judge its effect yourself.")
            yield at_object(resource, finding, "spec", field)


def update_for(crd: Resource, resource: Resource, change: ClusterChange) -> CrdUpdate:
    """On another release, the faults that an object had before are the change's too."""
    return change.update(None if meets_another_flux(resource, change) else crd, crd)


def without_the_named_release(
    resource: Resource, lent: Lent, change: ClusterChange
) -> Iterator[Finding]:
    """Another release has judged the object. What the base already uses, the named one knows."""
    assert lent.failure
    problem = lent.failure.finding
    running = change.before.by_kind.get(resource.key[:2], ())
    known = {field for one in running for field in _fields(one)}
    if new := sorted(set(_fields(resource)) - known):
        cause = f"nothing shows that the cluster's Flux knows {some(new, 3)}: {problem.cause}"
        yield at_object(resource, Finding("warning", "not-checked", cause, problem.remedy))


def _fields(resource: Resource) -> Iterator[str]:
    def below(value: Json, field: str) -> Iterator[str]:
        if isinstance(value, list):
            for item in value:
                yield from below(item, field)
        elif isinstance(value, dict) and not field.endswith(
            (".values", ".substitute", "abels", ".annotations")
        ):
            for key, child in value.items():
                yield from below(child, f"{field}.{key}")
        else:
            yield f"`{field}` in {resource.version}"

    return below(resource.body.get("spec"), "spec")


def _releases(change: ClusterChange) -> tuple[str, str]:
    """Those of the root's own cluster, before and after. A new cluster has only one."""
    new = change.after.flux.get("", Flux())
    return change.before.flux.get("", new).version, new.version


def unchecked_release(change: ClusterChange, find: FindFluxCrd) -> Iterator[Finding]:
    """A doubt if the change names a release whose CRDs cannot be had."""
    old, new = _releases(change)
    if old == new or FLUX_KUSTOMIZATION in change.new_crds.by_kind:
        return
    try:
        find(new, FLUX_KUSTOMIZATION)
    except Failure as failure:
        cause = f"its release changes, and Flux's objects were not checked: {failure.finding.cause}"
        finding = Finding(
            "warning", "not-built", cause, failure.finding.remedy, subject="Flux", names=("flux",)
        )
        instances = change.after.by_kind.get(FLUX_INSTANCE)
        yield at_object(instances[0], finding, "spec") if instances else finding


def narrowed(change: ClusterChange, find: FindFluxCrd) -> Iterator[Resource]:
    """The CRDs of the cluster's new release of Flux that may accept less than they did."""

    def crd_of(version: str, kind: GroupKind) -> Resource | None:
        with suppress(Failure):
            return find(version, kind)
        return None

    old, new = _releases(change)
    for kind in _COMMON_KINDS if old != new and change.built.gaps else ():
        if kind not in change.new_crds.by_kind and (crd := crd_of(new, kind)):
            earlier = crd_of(old, kind)
            if earlier is None or CrdUpdate(earlier, crd).accepts_less:
                yield crd


def lost_external_artifacts(change: ClusterChange) -> Iterator[Finding]:
    """Without their feature gate, the controllers refuse an ExternalArtifact as a source."""
    for owner in change.after.owners:
        references = (owner.spec.get("sourceRef"), owner.spec.get("chartRef"))
        if owner.definition and any(
            text_at(one, "kind") == "ExternalArtifact" for one in references
        ):
            old, new = (
                cluster.flux_of(owner.definition).gates for cluster in (change.before, change.after)
            )
            if "ExternalArtifact=true" in old - new or "ExternalArtifact=false" in new - old:
                cause = "the change takes away the feature gate `ExternalArtifact`, which it needs"
                remedy = "Keep the gate, unless Flux Operator sets it for source-watcher."
                yield at_object(owner.definition, Finding("warning", "not-built", cause, remedy))
