"""Building one Flux Kustomization, as kustomize-controller does."""

from __future__ import annotations

import posixpath
from dataclasses import replace

from vendor_crds.artifacts.artifact import Artifact
from vendor_crds.artifacts.reach import files_digest
from vendor_crds.controllers.applying import kind_of, output_of
from vendor_crds.controllers.flux_sources import fetch_source, own_paths, require_known
from vendor_crds.controllers.kustomization import substitution
from vendor_crds.controllers.scope import Output, Scope
from vendor_crds.findings import Failure
from vendor_crds.kube.values import JsonObject, text_at
from vendor_crds.kustomize import kustomization
from vendor_crds.kustomize.building import Edit
from vendor_crds.kustomize.copying import Place, submodule_failure
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import Owner, Resource


def reconcile(definition: Resource, scope: Scope) -> Output:
    owner = Owner.defined_by(definition)
    spec, anchor = owner.spec, definition.origin.at("spec", "path")
    folder = folder_of(text_at(spec, "path"))
    try:
        require_known(definition, "path")
        source = fetch_source(spec.get("sourceRef"), definition, scope, folder=folder)
        require_folder(source.artifact, folder)
    except Failure as failure:
        own = own_paths(spec.get("sourceRef"), definition, scope, [folder])
        owner = _with_secrets_of_sources(owner, definition, scope)
        # A source that is too large for us says nothing about the build.
        is_ours = failure.finding.rule == "limit-exceeded"
        kind = "unavailable" if is_ours else kind_of(failure, owner)
        substitution.variables_of(definition, scope)  # Their sources are inputs of the gap too.
        inputs = scope.digest(spec, files_digest(scope.checkout.artifact, own))
        return Output(owner, gaps=[Gap.of(owner, failure, kind, anchor, inputs)])
    owner = _with_secrets_of_sources(owner, definition, scope)
    owner = replace(owner, own_sources=tuple(scope.own_sources))
    variables = substitution.variables_of(definition, scope)
    anchor = anchor._replace(dependency=source.dependency, version=source.version)
    build = scope.tools.kustomize.build(
        Place(source.artifact, folder, anchor),
        as_flux_edits(spec, source.artifact, folder),
        is_substituted=variables is not None,
    )
    return output_of(owner, build, scope.tools.parser, variables, scope.digest(spec))


def _with_secrets_of_sources(owner: Owner, definition: Resource, scope: Scope) -> Owner:
    """A source's address may hold a Secret's value, and messages about the build quote it."""
    hidden = definition.secrets.union(
        *(source.secrets for source in scope.asked.values() if source)
    )
    if hidden == definition.secrets:
        return owner
    return replace(owner, definition=replace(definition, secrets=hidden))


def folder_of(path: str) -> str:
    """Flux keeps a path inside its source, however many `..` it has."""
    return posixpath.normpath(f"/{path.lstrip('/')}")[1:]


def require_folder(artifact: Artifact, folder: str) -> None:
    if failure := submodule_failure(artifact, folder):
        raise failure
    if not artifact.is_folder(folder):
        remedy = "Correct the path. Flux gets no file that git or .sourceignore ignores."
        raise Failure("build-failed", f"its source has no folder `{folder}`", remedy)


def as_flux_edits(spec: JsonObject, artifact: Artifact, folder: str) -> Edit:
    def edit(own: JsonObject | None) -> JsonObject:
        body = kustomization.generated(artifact, folder) if own is None else own
        return kustomization.edited(body, spec, artifact, folder)

    return edit
