"""The CRDs of one dependency in one place: the unit that `audit` speaks of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Finding, count, some
from vendor_crds.judging.consent import Consent
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.model.revision import Dependency, Revision
from vendor_crds.rules import Rule


class CrdGroup(NamedTuple):
    owner: Owner
    # The kustomization that lists them. Without one: their folder, or what refers to them.
    place: Path
    dependency: Dependency
    crds: list[Resource]


class Hazard(NamedTuple):
    """A warning about some CRDs, at a field of the owner that is to blame."""

    rule: Rule
    crds: Sequence[Resource]
    culprit: Owner
    field: tuple[str, ...]
    # `{crds}` stands for their number.
    cause: str
    remedy: str
    # The cause, if the culprit and the CRDs' owner would wait for each other over a new CRD.
    deadlock: str = ""


def kustomization_of(crd: Resource) -> Path | None:
    return crd.origin.via[-1] if crd.origin.via and crd.owner.kind != "HelmRelease" else None


def place_of(crd: Resource) -> Path:
    file = crd.file or Path()
    return kustomization_of(crd) or (file if crd.origin.inside else file.parent)


def groups_of(crds: Iterable[Resource], revision: Revision) -> list[CrdGroup]:
    grouped = defaultdict(list)
    for crd in crds:
        grouped[crd.owner, place_of(crd), revision.dependency_of(crd)].append(crd)
    return [CrdGroup(*key, members) for key, members in grouped.items()]


def warnings(hazard: Hazard, consent: Consent, cluster: str) -> Iterator[Finding]:
    """The CRDs that are accepted get a finding of their own, so that the rest stay a warning."""
    accepting = [
        crd
        for crd in hazard.crds
        if consent.accepted_where(hazard.rule, crd.name, crd.origin.via, cluster)
    ]
    # Of a CRD's two copies, either one's kustomization may accept it.
    accepted = {crd.name for crd in accepting}
    for crds in filter(None, (accepting, [crd for crd in hazard.crds if crd.name not in accepted])):
        names = list(dict.fromkeys(crd.name for crd in crds))
        cause = hazard.cause.replace("{crds}", count(len(names), "CRD"))
        definition = hazard.culprit.definition
        file, line = crds[-1].file, crds[-1].line_of()
        if definition and definition.file:
            file, line = definition.file, definition.line_of("spec", *hazard.field)
        yield Finding(
            "warning",
            hazard.rule,
            f"{cause}\nCRDs: {some(names, 3)}",
            hazard.remedy,
            file,
            line,
            crd=names[0] if len(names) == 1 else None,
            subject=hazard.culprit.label,
            names=tuple(names),
            via=tuple(file for crd in crds for file in crd.origin.via),
        )
