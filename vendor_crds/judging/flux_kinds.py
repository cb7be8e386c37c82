"""Flux's own objects, where git does not hold their CRDs. A release of Flux lends them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from vendor_crds.findings import Failure, Finding
from vendor_crds.judging.certainty import at_object
from vendor_crds.model.flux import COMPONENT, Flux, minor_of
from vendor_crds.model.resources import GroupKind, Resource

# Takes a minor release, or nothing for any. It raises a `Failure` if that cannot be had.
FindFluxCrd = Callable[[str, GroupKind], Resource | None]

_NAME_THE_VERSION = (
    "If the cluster's release knows it, give its `flux-version` in vendor-crds.toml."
)
_DEPENDS_ON_THE_RELEASE = ("field-unknown", "field-dropped", "version-unserved", "version-removed")


class Lent(NamedTuple):
    """What a release of Flux has for one kind."""

    # None if it does not have the kind.
    crd: Resource | None
    is_assumed: bool
    # Why the release that git names could not be had, so that another is assumed.
    failure: Failure | None = None

    def weighed(self, finding: Finding) -> Finding:
        """An error becomes a warning if another release may know the field or the API version."""
        if not self.is_assumed or finding.rule not in _DEPENDS_ON_THE_RELEASE or not self.crd:
            return finding
        version = minor_of(str(self.crd.marks.get("app.kubernetes.io/version")))
        cause = f"{finding.cause}; that is so in Flux {version}, and another release may know it"
        remedy = f"{finding.remedy} {self._way_out}".strip()
        return finding._replace(
            level="warning", rule="not-checked", cause=cause, remedy=remedy, impact=None
        )

    def no_such_kind(self, resource: Resource) -> Finding:
        cause = f"Flux has no {resource.kind} in {resource.group}"
        finding = Finding("error", "version-unserved", cause, "Check the spelling.")
        if self.is_assumed:
            remedy = f"{finding.remedy} {self._way_out}"
            finding = Finding(
                "warning", "not-checked", f"{cause}, unless in another release", remedy
            )
        return at_object(resource, finding, "kind")

    def missing_component(self, resource: Resource, flux: Flux) -> Finding | None:
        component = self.crd.marks.get(COMPONENT) if self.crd else None
        if not component or not flux.components or component in flux.components:
            return None
        cause = f"its kind comes with {component}, which git does not show among Flux's components"
        return at_object(
            resource, Finding("warning", "not-checked", cause, "Add that component."), "kind"
        )

    @property
    def _way_out(self) -> str:
        return self.failure.finding.remedy if self.failure else _NAME_THE_VERSION


def lend(resource: Resource, flux: Flux, find: FindFluxCrd) -> Lent:
    """Raises a `Failure` if no release can be had."""
    try:
        return Lent(find(flux.version, resource.key[:2]), is_assumed=not flux.version)
    except Failure as failure:
        if not flux.version:
            raise
        return Lent(find("", resource.key[:2]), True, failure)
