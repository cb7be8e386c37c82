"""Which refusals of custom resources and CRDs set off `force`, or a release's uninstall."""

from __future__ import annotations

from collections.abc import Sequence

from vendor_crds.findings import Finding
from vendor_crds.kube.values import dotted
from vendor_crds.model.deletion import is_forced
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.deletions import Deletions
from vendor_crds.upgrade.impact import Effects

# The server answers these with Invalid. A fault of shape fails earlier, with another status.
_INVALID = frozenset(("value-invalid", "cel-failed", "field-required", "null-value"))
_SHAPE = frozenset(("field-unknown", "type-mismatch", "list-key"))


def of_custom_resource(
    resource: Resource, earlier: Resource | None, effects: Effects, deletions: Deletions
) -> list[Finding]:
    rules = {error.rule for error in effects.errors if error.impact == "breaks"}
    # An unserved version stops Helm before it stores a release, so there is none to remediate.
    if resource.placement in ("templates", "hook") and rules & (_INVALID | _SHAPE):
        return deletions.uninstalled(resource, f"{resource.label} is refused")
    if earlier is None or resource.update_opt_out or not is_forced(resource, earlier):
        return []
    if rules & _SHAPE:
        return []
    if rules & _INVALID:
        return deletions.recreated(earlier, "the new manifest is invalid")
    if effects.forced_past:
        # The rule's own message may quote a value from a Secret.
        field = dotted(effects.forced_past[0].path)
        return deletions.recreated(earlier, f"its CRD has a rule against changing `{field}`")
    return []


def of_crds(
    findings: Sequence[Finding], change: ClusterChange, deletions: Deletions
) -> list[Finding]:
    """`findings` say which CRDs the server refuses."""
    refused = {one.crd for one in findings if (one.level, one.impact) == ("error", "rejected")}
    consequences = []
    for new in (crd for crd in change.after.crds if crd.name in refused):
        old = change.earlier(new)
        if old and old.body == new.body:
            continue
        if new.placement == "templates":
            consequences += deletions.uninstalled(new, f"the CRD {new.name} is refused")
        elif old and is_forced(new, old) and not new.update_opt_out:
            consequences += deletions.recreated(old, "the API server refuses its update")
    return consequences
