"""The CRDs of one dependency in one kustomization: the unit that `audit` speaks of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Finding, count, some
from vendor_crds.inventory.crd_sets import CrdSet, Origin
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import KubeObject
from vendor_crds.rules import Rule
from vendor_crds.sources.project import Binding


class Holding(NamedTuple):
    crd_set: CrdSet
    origin: Origin
    crds: list[Crd]

    @property
    def file(self) -> Path | None:
        return self.crds[0].object.file

    @property
    def bindings(self) -> list[Binding]:
        files = {crd.object.file for crd in self.crds}
        projects = self.crd_set.projects
        return [it for project in projects for it in project.bindings if files & it.entries.keys()]


def holdings_of(crd_set: CrdSet) -> Iterator[Holding]:
    groups = defaultdict(list)
    for crd in crd_set.crds:
        groups[crd_set.origin(crd.object)].append(crd)
    return (Holding(crd_set, origin, crds) for origin, crds in groups.items())


def warnings(
    crd_set: CrdSet,
    crds: Iterable[Crd],
    rule: Rule,
    culprit: KubeObject,
    field: tuple[str, ...],
    cause: str,
    remedy: str,
) -> Iterator[Finding]:
    """One warning for the CRDs that `accept=` leaves, and one notice for those that it covers."""
    by_level: defaultdict[bool, list[str]] = defaultdict(list)
    for crd in crds:
        by_level[crd_set.options.accepts(rule, crd.name)].append(crd.name)
    for names in by_level.values():
        text = f"{cause.replace('{crds}', count(len(names), 'CRD'))}\nCRDs: {some(names, 3)}"
        place = (culprit.file, culprit.line_of(*field))
        crd_name = names[0] if len(names) == 1 else None
        finding = Finding("warning", rule, text, remedy, *place, crd_name, subject=culprit.label)
        yield crd_set.options.weigh(finding, names)
