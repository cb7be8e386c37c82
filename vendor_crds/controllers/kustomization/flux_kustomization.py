"""Building one Flux Kustomization, as kustomize-controller does."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from vendor_crds.artifacts.artifact import Artifact, join
from vendor_crds.controllers.applying import kind_of, output_of
from vendor_crds.controllers.flux_sources import (
    fetch_source,
    folder_of,
    require_folder,
    require_known,
)
from vendor_crds.controllers.kustomization import substitution
from vendor_crds.controllers.possible_reads import possible_reads
from vendor_crds.controllers.recorder import Output
from vendor_crds.controllers.scope import Scope
from vendor_crds.findings import Failure
from vendor_crds.kube.values import JsonObject, text_at, texts_at
from vendor_crds.kustomize import kustomization
from vendor_crds.kustomize.building import Edit
from vendor_crds.kustomize.references import Place
from vendor_crds.model.gaps import Gap


def reconcile(scope: Scope) -> Output:
    definition, owner = scope.definition, scope.owner
    spec, anchor = owner.spec, definition.origin.at("spec", "path")
    folder = folder_of(text_at(spec, "path"))
    try:
        require_known(definition, "path")
        source = fetch_source(spec.get("sourceRef"), definition, scope, folder=folder)
        require_folder(source.artifact, folder)
    except Failure as failure:
        gap = Gap.of(owner, failure, kind_of(failure, owner), anchor, possible_reads(scope))
        return Output(owner, gaps=[gap])
    owner = replace(owner, own_sources=tuple(scope.own_sources))
    scope.watched.update(join(folder, component) for component in texts_at(spec, "components"))
    variables = substitution.variables_of(definition, scope)
    anchor = anchor._replace(dependency=source.dependency, version=source.version)
    build = scope.kustomize(
        Place(source.artifact, folder, anchor),
        as_flux_edits(spec, source.artifact, folder),
        is_substituted=variables is not None,
    )
    return output_of(owner, build, scope, partial(possible_reads, scope), variables)


def as_flux_edits(spec: JsonObject, artifact: Artifact, folder: str) -> Edit:
    def edit(own: JsonObject | None) -> JsonObject:
        body = kustomization.generated(artifact, folder) if own is None else own
        return kustomization.edited(body, spec, artifact, folder)

    return edit
