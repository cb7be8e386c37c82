"""Argo CD: an Application's folder of YAML, or its kustomization. All the rest is a gap."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

from vendor_crds.artifacts.artifact import Artifact, join
from vendor_crds.artifacts.remotes import repository_name
from vendor_crds.controllers.applying import kind_of, output_of
from vendor_crds.controllers.flux_sources import folder_of, require_folder
from vendor_crds.controllers.possible_reads import possible_reads
from vendor_crds.controllers.recorder import Output
from vendor_crds.controllers.scope import Scope
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS
from vendor_crds.findings import Failure, some
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import Json, JsonObject, dig, list_at, map_at, text_at
from vendor_crds.kustomize import kustomization
from vendor_crds.kustomize.references import Place
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import Owner, OwnSource
from vendor_crds.versions import COMMIT, number_in

_OVERRIDES = ("namePrefix", "nameSuffix", "patches", "components")
_SKIP_MARK = b"+argocd:skip-file-rendering"
_ONLY_FOLDERS = "Only an Application's folder of YAML, or its kustomization, is built."


def sources_of(application: KubeObject) -> list[Json]:
    """Without those that only lend their files to another, through `ref`."""
    spec = map_at(application.body, "spec")
    listed = list_at(spec, "sources") or [spec.get("source")]
    return [
        source
        for source in listed
        if source and (dig(source, "path") or dig(source, "chart") or not dig(source, "ref"))
    ]


def is_pinned(source: Json) -> bool:
    revision = _revision(source)
    return bool(number_in(revision) or re.fullmatch(COMMIT, revision))


def reconcile_application(scope: Scope) -> Output:
    scope.is_repeatable = False
    sources = sources_of(scope.definition)
    own = (source for source in sources if _is_checkout(source, scope))
    own_sources = tuple(OwnSource(scope.definition, _revision(source)) for source in own)
    owner = replace(scope.owner, own_sources=own_sources)
    outputs = [_build(owner, source, scope) for source in sources]
    return Output(
        owner,
        [resource for output in outputs for resource in output.resources],
        [gap for output in outputs for gap in output.gaps],
    )


def reconcile_application_set(scope: Scope) -> Output:
    gap = Gap(
        scope.owner,
        "its Applications are generated on the cluster",
        remedy="Review what they apply.",
        origin=scope.definition.origin,
        reads=possible_reads(scope),
    )
    return Output(scope.owner, gaps=[gap])


def _build(owner: Owner, source: Json, scope: Scope) -> Output:
    anchor, folder = scope.definition.origin.at("spec"), folder_of(text_at(source, "path"))
    try:
        artifact = _artifact(source, folder, scope)
        _require_plain(artifact, folder, source)
    except Failure as failure:
        gap = Gap.of(owner, failure, kind_of(failure, owner), anchor, possible_reads(scope))
        return Output(owner, gaps=[gap])
    if artifact is not scope.checkout.artifact:
        dependency = repository_name(text_at(source, "repoURL")).partition("/")[2]
        version = text_at(source, "targetRevision") or None
        anchor = anchor._replace(dependency=dependency, version=version)

    def edit(own: JsonObject | None) -> JsonObject:
        if own is None:
            return {"resources": manifests_in(artifact, folder, source)}
        given = map_at(source, "kustomize")
        spec = {key: given[key] for key in _OVERRIDES if key in given}
        spec["targetNamespace"] = given.get("namespace")
        return kustomization.edited(own, spec, artifact, folder)

    build = scope.kustomize(Place(artifact, folder, anchor), edit)
    return output_of(owner, build, scope, partial(possible_reads, scope))


def _revision(source: Json) -> str:
    return str(dig(source, "targetRevision") or "HEAD")


def _is_checkout(source: Json, scope: Scope) -> bool:
    """A pinned version of this repository is fetched, as any other is."""
    url = text_at(source, "repoURL")
    return (not url or repository_name(url) in scope.own_addresses) and not is_pinned(source)


def _artifact(source: Json, folder: str, scope: Scope) -> Artifact:
    url, own = text_at(source, "repoURL"), scope.checkout.artifact
    if dig(source, "chart") or dig(source, "helm") or dig(source, "plugin") is not None:
        raise Failure("not-built", "Argo CD renders it with Helm or a plugin", _ONLY_FOLDERS)
    if _is_checkout(source, scope):
        return own
    if not scope.own_addresses and not is_pinned(source) and folder and own.is_folder(folder):
        cause = "its `repoURL` may be this repository, but none of the git remotes says so"
        raise Failure("not-built", cause, "If it is, run `git remote add origin URL`.")
    return scope.downloads.git_revision(url, _revision(source), floating=not is_pinned(source))


def _require_plain(artifact: Artifact, folder: str, source: Json) -> None:
    require_folder(artifact, folder)
    beside = [posixpath.relpath(name, folder or ".") for name in artifact.below(folder)]
    unbuilt = [name for name in beside if re.fullmatch(r"\.argocd-source(-[^/]*)?\.yaml", name)]
    if not artifact.kustomizations_in(folder):
        unbuilt += (name for name in beside if name == "Chart.yaml")
        unbuilt += (
            name for name in _selected(artifact, folder, source) if name.endswith(".jsonnet")
        )
    if unbuilt:
        cause = f"Argo CD renders it by {some(f'`{name}`' for name in unbuilt)}"
        raise Failure("not-built", cause, _ONLY_FOLDERS)
    for key in ("include", "exclude"):
        if any(re.search(r"[{}\\]", glob) for glob in _globs(source, key)):
            cause = f"vendor-crds cannot follow the pattern in `directory.{key}`"
            raise Failure("not-built", cause, "Write it as one glob, or as `{GLOB,GLOB}`.")


def manifests_in(artifact: Artifact, folder: str, source: Json) -> list[str]:
    """What Argo CD takes from a folder that has no kustomization."""
    names = (
        name for name in _selected(artifact, folder, source) if name.endswith(MANIFEST_ENDINGS)
    )
    texts = {name: artifact.read(join(folder, name)) or b"" for name in names}
    return [
        f"./{name}"
        for name, text in texts.items()
        if b"apiVersion" in text and _SKIP_MARK not in text
    ]


def _selected(artifact: Artifact, folder: str, source: Json) -> list[str]:
    include, exclude = (_globs(source, key) for key in ("include", "exclude"))
    names = (posixpath.relpath(name, folder or ".") for name in artifact.below(folder))
    return [
        name
        for name in names
        if "/" not in name or dig(source, "directory", "recurse") is True
        if not include or any(fnmatchcase(name, glob) for glob in include)
        if not any(fnmatchcase(name, glob) for glob in exclude)
    ]


def _globs(source: Json, key: str) -> list[str]:
    """`{a.yaml,b.yaml}` gives two."""
    text = text_at(source, "directory", key)
    alternatives = re.fullmatch(r"\{([^{}]*)\}", text)
    return list(filter(None, alternatives[1].split(",") if alternatives else [text]))
