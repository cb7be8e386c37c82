"""From a Flux source to its artifact: this repository, another one, or a copy made from those."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from vendor_crds.artifacts import artifact_generator
from vendor_crds.artifacts.archiving import NEVER_ARCHIVED, Include, archived
from vendor_crds.artifacts.artifact import Artifact
from vendor_crds.artifacts.parsing import placed
from vendor_crds.artifacts.remotes import is_side_branch, repository_name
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
from vendor_crds.kustomize.scratch_copy import is_build_failure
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
    is_of_root = scope.root.names_source(kind, namespace, name)
    is_own = _has_own_address(source, scope, folder) if scope.fleet or not is_of_root else True
    if scope.fleet and is_of_root and not is_own:
        scope.is_repeatable = False
        anchor = scope.fleet.anchor
        return Fetched(
            _archived(scope.fleet.artifact, source, scope, depth), anchor.dependency, anchor.version
        )
    if is_own or (source and source.kind == "GitRepository"):
        scope.watched.add(folder)  # Whether a side branch means the checkout depends on it too.
    if is_own:
        if source:
            target = [repository_name(text_at(spec, "url")), map_at(spec, "ref")]
            scope.own_sources.append(OwnSource(source, target))
        return Fetched(_archived(scope.checkout.artifact, source, scope, depth))
    if source is None and kind == "ExternalArtifact":
        for generator in scope.matching("ArtifactGenerator", "*", namespace or "*"):
            has_pattern = text_at(generator.body, "spec", "pathPattern")
            if has_pattern and (wanted := _discovered(generator, scope, depth).get(name)):
                return _generated(scope.note(generator), wanted, scope, depth)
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
        oci = oci_ref(source)
        artifact = scope.downloads.oci(
            url,
            oci,
            media_type=text_at(spec, "layerSelector", "mediaType"),
            insecure=spec.get("insecure") is True,
        )
        if is_extracted(source):
            artifact = _archived(artifact, source, scope, depth)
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
        remedy = f"Correct the path. {NEVER_ARCHIVED}"
        raise Failure("build-failed", f"its source has no folder `{folder}`", remedy)


def oci_ref(source: Resource) -> OciRef:
    given = map_at(source.body, "spec", "ref")
    ref = OciRef(*(_text(given, key) for key in ("digest", "semver", "semverFilter", "tag")))
    if "@" in ref.tag and not ref.digest and not ref.semver:
        cause = "its `ref.tag` holds a digest, and Flux asks for all of that as one tag"
        raise source_failure(source, cause, "Move the part after `@` to `ref.digest`.")
    return ref


def is_extracted(source: Resource) -> bool:
    """Whether an OCIRepository's layer is unpacked and archived again, less what is ignored."""
    return text_at(source.body, "spec", "layerSelector", "operation") != "copy"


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
    spec = map_at(source.body, "spec") if source else {}
    includes = tuple(
        Include(
            fetch_source(_git_reference(item), source, scope, depth + 1).artifact,
            text_at(item, "fromPath"),
            text_at(item, "toPath") or text_at(item, "repository", "name"),
        )
        for item in list_at(spec, "include")
        if source
    )
    scope.is_repeatable &= not (includes or spec.get("sparseCheckout"))
    given = (whole, text_at(spec, "ignore"), tuple(texts_at(spec, "sparseCheckout")), includes)
    try:
        return scope.tools.network.once((archived, *given), lambda: archived(*given))
    except Failure as failure:
        if source is None or not is_build_failure(failure):
            raise
        require_known(source, "sparseCheckout", "include")
        raise source_failure(source, failure.finding.cause, failure.finding.remedy) from None


def source_failure(source: Resource, cause: str, remedy: str) -> Failure:
    """The source gets no new artifact, so whatever uses it stays where it is."""
    failure = Failure("build-failed", f"{source.label} fails: {cause}", remedy)
    return placed(failure, source.origin.at("spec"))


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
    scope.is_repeatable = False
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
