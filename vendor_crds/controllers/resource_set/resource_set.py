"""Building a ResourceSet. Its plain objects are known, and the templated ones are a gap."""

from __future__ import annotations

from vendor_crds.controllers import templates
from vendor_crds.controllers.applying import with_common_metadata
from vendor_crds.controllers.fields import significant
from vendor_crds.controllers.possible_reads import possible_reads
from vendor_crds.controllers.recorder import Output
from vendor_crds.controllers.scope import Scope
from vendor_crds.kube.values import Json, list_at, text_at
from vendor_crds.model.gaps import Gap, Reads
from vendor_crds.model.resources import OWNER_KINDS, Owner, Resource


def reconcile(scope: Scope) -> Output:
    definition, owner = scope.definition, scope.owner
    resources = [
        _member(definition, owner, ("spec", "resources", index), item)
        for index, item in enumerate(list_at(owner.spec, "resources"))
        if text_at(item, "apiVersion") and text_at(item, "kind")
        if not templates.is_templated(item)
    ]
    outlines = templates.templates_of(owner.spec)
    if outlines == []:
        return Output(owner, resources)
    kinds = frozenset(outline.key[:2] for outline in outlines or ())
    gap = Gap(
        owner,
        "its templates are filled in on the cluster",
        remedy="Review them yourself; only its plain objects are judged.",
        origin=definition.origin,
        reads=possible_reads(scope) | _without_plain_objects(definition),
        # An owner among its objects may apply any others.
        kinds=kinds if outlines and kinds.isdisjoint(OWNER_KINDS) else None,
    )
    return Output(owner, resources, [gap])


def _without_plain_objects(definition: Resource) -> Reads:
    """Its plain objects are built, so an edit to one of them leaves the gap as it was."""
    spec = significant(definition)["spec"]
    templated = list(filter(templates.is_templated, list_at(spec, "resources")))
    return Reads(objects={definition.label: spec | {"resources": templated}})


def _member(definition: Resource, owner: Owner, at: tuple[str | int, ...], body: Json) -> Resource:
    unknown_paths = tuple(
        unknown._replace(path=unknown.path[len(at) :])
        for unknown in definition.unknown_paths
        if unknown.path[: len(at)] == at
    )
    return Resource(
        with_common_metadata(body, owner.spec),
        definition.origin.at(*at),
        owner,
        unknown_paths,
        definition.lacks,
        secrets=definition.secrets,
    )
