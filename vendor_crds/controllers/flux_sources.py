"""From a Flux source to its artifact: this repository, another one, or a copy made from those."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from vendor_crds.artifacts import artifact_generator
from vendor_crds.artifacts.artifact import Artifact, join
from vendor_crds.artifacts.remotes import is_side_branch, repository_name
from vendor_crds.artifacts.sourceignore import as_archived
from vendor_crds.controllers import path_pattern
from vendor_crds.controllers.scope import Scope
from vendor_crds.downloads.downloader import GitRef, OciRef
from vendor_crds.findings import Failure
from vendor_crds.kube.values import (
    Json,
    JsonObject,
    dig,
    digest,
    list_at,
    map_at,
    text_at,
    texts_at,
)
from vendor_crds.kustomize.references import submodule_failure
from vendor_crds.model import unknowns
from vendor_crds.model.resources import OwnSource, Resource

_DEEPEST = 5


class Fetched(NamedTuple):
    artifact: Artifact
    # The other project and its version. Empty for this repository.
    dependency: str = ""
    version: str | None = None


def fetch_source(
    reference: Json, asker: Resource, scope: Scope, depth: int = 0, *, folder: str = ""
) -> Fetched:
    """`reference` is a `sourceRef` of the asker, which wants `folder` of it."""
    kind, name = text_at(reference, "kind"), text_at(reference, "name")
    namespace = text_at(reference, "namespace") or asker.namespace
    if depth > _DEEPEST:
        raise Failure("build-failed", f"{kind} `{name}` is made from itself", "Break the circle.")
    source = scope.find(asker, kind, name, namespace)
    spec = map_at(source.body, "spec") if source else {}
    if scope.root.names_source(kind, namespace, name) or _has_own_address(source, scope, folder):
        if source:
            target = [repository_name(text_at(spec, "url")), map_at(spec, "ref")]
            scope.own_sources.append(OwnSource(source, target))
        return Fetched(_archived(scope.checkout.artifact, source, scope, depth))
    if source is None and kind == "ExternalArtifact":
        for generator in scope.matching("ArtifactGenerator", "*", namespace or "*"):
            has_pattern = text_at(generator.body, "spec", "pathPattern")
            if has_pattern and (wanted := _discovered(generator, scope, depth).get(name)):
                return _generated(scope.use(generator), wanted, scope, depth)
    if source is None:
        raise missing_source(kind, namespace, name)
    if source.kind == "ArtifactGenerator":
        wanted = next(item for item in list_at(spec, "artifacts") if text_at(item, "name") == name)
        return _generated(source, wanted, scope, depth)
    require_known(source, "url", "ref")
    url, ref = text_at(spec, "url"), map_at(spec, "ref")
    dependency = repository_name(url).partition("/")[2]
    if source.kind == "GitRepository":
        git_ref = GitRef(*(_text(ref, key) for key in GitRef._fields))
        artifact = _archived(scope.downloads.git(url, git_ref), source, scope, depth)
        return Fetched(artifact, dependency, git_ref.tag or next(filter(None, git_ref), None))
    if source.kind == "OCIRepository":
        oci = oci_ref(ref)
        artifact = scope.downloads.oci(
            url,
            oci,
            media_type=text_at(spec, "layerSelector", "mediaType"),
            insecure=spec.get("insecure") is True,
        )
        return Fetched(artifact, dependency, oci.tag or oci.semver or None)
    remedy = "Only git and OCI sources can be fetched."
    raise Failure("not-built", f"its source is the {source.label}", remedy)


def folder_of(path: str) -> str:
    """Flux keeps a path inside its source, however many `..` it has."""
    return posixpath.normpath(f"/{path.lstrip('/')}")[1:]


def require_folder(artifact: Artifact, folder: str) -> None:
    if failure := submodule_failure(artifact, folder):
        raise failure
    if not artifact.is_folder(folder):
        remedy = "Correct the path. Flux gets no file that git or .sourceignore ignores."
        raise Failure("build-failed", f"its source has no folder `{folder}`", remedy)


def oci_ref(ref: JsonObject) -> OciRef:
    return OciRef(*(_text(ref, key) for key in ("digest", "semver", "semverFilter", "tag")))


def missing_source(kind: str, namespace: str, name: str) -> Failure:
    cause = f"no build holds its source, {kind} {posixpath.join(namespace, name)}"
    return Failure("not-built", cause, "Check the name, or add the source to the cluster.")


def require_known(resource: Resource, *fields: str) -> None:
    """Fails if one of these fields of its spec is left to a variable that git does not show."""
    for key in fields:
        if unknowns.is_marked(repr(dig(resource.body, "spec", key))):
            cause = f"`spec.{key}` of {resource.label} holds a variable that only the cluster knows"
            remedy = "Give it a stand-in under `substitute` in vendor-crds.toml."
            raise Failure("not-built", cause, remedy)


def _text(mapping: JsonObject, key: str) -> str:
    return str(mapping.get(key) or "")


def _has_own_address(source: Resource | None, scope: Scope, folder: str) -> bool:
    if source is None or source.kind != "GitRepository":
        return False
    # A tenant may keep folders of its own on a branch of this repository.
    if is_side_branch(source) and not scope.checkout.artifact.is_folder(folder):
        return False
    return repository_name(text_at(source.body, "spec", "url")) in scope.own_addresses


def _archived(whole: Artifact, source: Resource | None, scope: Scope, depth: int) -> Artifact:
    """What source-controller keeps of a checkout, and what it adds from other repositories."""
    spec = map_at(source.body, "spec") if source else {}
    ignore = spec["ignore"] if isinstance(spec.get("ignore"), str) else None
    folders = tuple(f"{join('', folder)}/" for folder in texts_at(spec, "sparseCheckout"))
    includes = [
        (item, fetch_source(_git_reference(item), source, scope, depth + 1).artifact)
        for item in list_at(spec, "include")
        if source
    ]

    def archive() -> Artifact:
        files = {
            name: file
            for name, file in whole.files.items()
            if not folders or name.startswith(folders)
        }
        for item, other in includes:
            start = join("", text_at(item, "fromPath").lstrip("/"))
            target = text_at(item, "toPath").lstrip("/") or text_at(item, "repository", "name")
            for name in other.below(start):
                files[join(target, name.removeprefix(start).lstrip("/"))] = other.files[name]
        return as_archived(Artifact(files) if folders or includes else whole, ignore)

    parts = tuple((digest(item), other) for item, other in includes)
    return scope.tools.network.once(("archived", whole, ignore, folders, parts), archive)


def _git_reference(include: Json) -> JsonObject:
    return {"kind": "GitRepository", "name": text_at(include, "repository", "name")}


def _discovered(generator: Resource, scope: Scope, depth: int) -> dict[str, JsonObject]:
    """The artifacts of a generator with a `pathPattern`, by name."""
    spec = map_at(generator.body, "spec")
    require_known(generator, "pathPattern")
    references = {text_at(reference, "alias"): reference for reference in list_at(spec, "sources")}
    alias = path_pattern.alias_of(spec)
    if alias not in references:
        cause = f"no source of {generator.label} has the alias `{alias}`"
        raise Failure("build-failed", cause, "Correct its `pathPattern`.")
    source = fetch_source(references[alias], generator, scope, depth + 1).artifact

    def discover() -> dict[str, JsonObject]:
        items = path_pattern.artifacts(spec, source)
        return {text_at(item, "name").lower(): item for item in items}

    return scope.tools.network.once(("discovered", digest(spec), source), discover)


def _generated(generator: Resource, wanted: JsonObject, scope: Scope, depth: int) -> Fetched:
    spec = map_at(generator.body, "spec")
    aliases = {text_at(copy, "from")[1:].partition("/")[0] for copy in list_at(wanted, "copy")}
    sources = {
        text_at(reference, "alias"): fetch_source(reference, generator, scope, depth + 1)
        for reference in list_at(spec, "sources")
        if text_at(reference, "alias") in aliases
    }
    artifacts = {alias: fetched.artifact for alias, fetched in sources.items()}
    artifact = scope.tools.network.once(
        ("generated", digest(wanted), *artifacts.items()),
        lambda: artifact_generator.generate(wanted, artifacts),
    )
    foreign = next((fetched for fetched in sources.values() if fetched.dependency), None)
    return (foreign or Fetched(artifact))._replace(artifact=artifact)
