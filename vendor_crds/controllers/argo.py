"""Building an Argo CD Application whose source is a folder."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase

from vendor_crds.artifacts.artifact import Artifact, join
from vendor_crds.artifacts.reach import files_digest, paths_named_in
from vendor_crds.artifacts.remotes import repository_name
from vendor_crds.controllers.applying import kind_of, output_of
from vendor_crds.controllers.kustomization.flux_kustomization import folder_of, require_folder
from vendor_crds.controllers.scope import Output, Scope, digest
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS
from vendor_crds.findings import Failure
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import Json, JsonObject, dig, list_at, map_at, text_at, texts_at
from vendor_crds.kustomize import kustomization
from vendor_crds.kustomize.copying import Place
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.versions import number_in

_OVERRIDES = ("namePrefix", "nameSuffix", "patches", "components")


def sources_of(application: KubeObject) -> list[Json]:
    spec = map_at(application.body, "spec")
    listed = list_at(spec, "sources") or [spec.get("source")]
    return [source for source in listed if dig(source, "path") or dig(source, "chart")]


def reconcile(definition: Resource, scope: Scope) -> Output:
    owner = Owner.defined_by(definition)
    outputs = [_build(owner, definition, source, scope) for source in sources_of(definition)]
    return Output(
        owner,
        [resource for output in outputs for resource in output.resources],
        [gap for output in outputs for gap in output.gaps],
        {file for output in outputs for file in output.files},
    )


def _build(owner: Owner, definition: Resource, source: JsonObject, scope: Scope) -> Output:
    anchor, folder = definition.origin.at("spec"), folder_of(text_at(source, "path"))
    try:
        artifact = _artifact(source, folder, scope)
    except Failure as failure:
        values = texts_at(source, "helm", "valueFiles") if folder else []
        paths = [join(folder, name).lstrip("/") for name in values]
        paths += filter(None, [folder, *paths_named_in(source)])
        inputs = digest(owner.spec, files_digest(scope.checkout.artifact, paths))
        return Output(owner, gaps=[Gap.of(owner, failure, kind_of(failure, owner), anchor, inputs)])
    if artifact is not scope.checkout.artifact:
        dependency = repository_name(text_at(source, "repoURL")).partition("/")[2]
        version = text_at(source, "targetRevision") or None
        anchor = anchor._replace(dependency=dependency, version=version)

    def edit(own: JsonObject | None) -> JsonObject:
        if own is None:
            return {"resources": listed_files(artifact, folder, source)}
        given = map_at(source, "kustomize")
        spec = {key: given[key] for key in _OVERRIDES if key in given}
        spec["targetNamespace"] = given.get("namespace")
        return kustomization.edited(own, spec, artifact, folder)

    build = scope.tools.kustomize.build(Place(artifact, folder, anchor), edit)
    return output_of(owner, build, scope.tools.parser, inputs=digest(source))


def _artifact(source: JsonObject, folder: str, scope: Scope) -> Artifact:
    own, url = scope.checkout.artifact, text_at(source, "repoURL")
    if source.get("chart") or source.get("plugin"):
        raise _not_a_folder()
    is_own = repository_name(url) in {*scope.checkout.remotes, *scope.root.addresses}
    artifact = own
    if url and not is_own and not (folder and own.is_folder(folder)):
        revision = str(source.get("targetRevision") or "HEAD")
        is_pinned = number_in(revision) or re.fullmatch("[0-9a-f]{40}", revision)
        artifact = scope.tools.downloads.git_revision(url, revision, floating=not is_pinned)
    require_folder(artifact, folder)
    if join(folder, "Chart.yaml") in artifact.files and not artifact.kustomizations_in(folder):
        raise _not_a_folder()
    return artifact


def _not_a_folder() -> Failure:
    cause = "Argo CD renders it with Helm or a plugin"
    return Failure("not-built", cause, "Only an Application's plain folders are built.")


def listed_files(artifact: Artifact, folder: str, source: Json) -> list[str]:
    """What Argo CD takes from a folder that has no kustomization."""
    directory = map_at(source, "directory")
    include, exclude = (_globs(text_at(directory, key)) for key in ("include", "exclude"))
    names = (posixpath.relpath(name, folder or ".") for name in artifact.below(folder))
    return [
        f"./{name}"
        for name in names
        if name.endswith(MANIFEST_ENDINGS)
        and ("/" not in name or directory.get("recurse") is True)
        and (not include or any(fnmatchcase(name, glob) for glob in include))
        and not any(fnmatchcase(name, glob) for glob in exclude)
        and b"apiVersion" in (artifact.read(join(folder, name)) or b"")
    ]


def _globs(text: str) -> list[str]:
    """`{a.yaml,b.yaml}` is two."""
    return [glob.strip() for glob in text.strip("{}").split(",") if glob.strip()]
