"""Unknown values that a change writes into a field whose schema may refuse them."""

from __future__ import annotations

import json
from collections.abc import Iterator

from vendor_crds.findings import Finding
from vendor_crds.judging import certainty
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.values import FieldPath, value_at
from vendor_crds.model import unknowns
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import Resource, UnknownValue
from vendor_crds.validation.judge import judge
from vendor_crds.validation.schema import Violation


def is_settled(violation: Violation, resource: Resource, crd: Crd, before: Cluster) -> bool:
    """Whether the base shows that the unknown values behind a violation are fit for their fields.

    It does if the cluster runs an object of this kind with the same variables in the same field.
    """
    running = before.by_kind.get(resource.key[:2], ())
    for unknown in resource.unknown_paths:
        if certainty.is_undecided(violation, [unknown]):
            text = _text_at(resource, unknown)
            known = [other for one in running for other in _texts_in_field(one, unknown.path)]
            has_precedent = unknowns.variables_in(text) in map(unknowns.variables_in, known)
            if text not in known and not (has_precedent and _fits_around(violation, resource, crd)):
                return False
    return True


def doubt(violation: Violation, resource: Resource) -> Finding:
    remedy = certainty.CHECK_OR_STAND_IN
    return certainty.doubt(violation, resource)._replace(level="warning", remedy=remedy)


def _text_at(resource: Resource, unknown: UnknownValue) -> str:
    return str(unknown.path[-1] if unknown.is_key else value_at(resource.body, unknown.path))


def _texts_in_field(resource: Resource, path: FieldPath) -> Iterator[str]:
    """The unknown values at a path, in any item of each list on the way."""

    def field(steps: FieldPath) -> list[str | None]:
        return [step if isinstance(step, str) else None for step in steps]

    for unknown in resource.unknown_paths:
        if field(unknown.path) == field(path):
            yield _text_at(resource, unknown)


def _fits_around(violation: Violation, resource: Resource, crd: Crd) -> bool:
    """Whether the text around the variables is valid, with a plain word for each of them."""
    body = json.loads(unknowns.replaced(json.dumps(resource.body)))
    return all(other.path != violation.path for other in judge(crd, body))
