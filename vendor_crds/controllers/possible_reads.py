"""What an owner may read, for when it cannot be built to find out.

It may read any file that could be a manifest or a chart's, until a literal path proves less.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from vendor_crds.artifacts.artifact import join
from vendor_crds.artifacts.remotes import repository_name
from vendor_crds.controllers import templates
from vendor_crds.controllers.fields import significant
from vendor_crds.controllers.possible_files import PossibleFiles
from vendor_crds.controllers.scope import Scope
from vendor_crds.controllers.templates import as_glob, is_open
from vendor_crds.kube.objects import KubeObject, readable_objects
from vendor_crds.kube.values import (
    Json,
    JsonObject,
    dig,
    list_at,
    map_at,
    mappings_in,
    text_at,
    texts_at,
)
from vendor_crds.model.flux import COPY_FROM
from vendor_crds.model.gaps import Reads
from vendor_crds.model.resources import OWNER_KINDS

_OWNER_MARKS = (b"fluxcd.", b"argoproj.io")


def possible_reads(scope: Scope) -> Reads:
    """What the owner has read so far, and what it may go on to read."""
    return scope.reads() | _Search(scope).run()


class _Search:
    """Follows an owner's spec to its sources and folders, and then the owners in those folders."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._files = PossibleFiles(scope.checkout)
        # A fleet's files are searched for owners that read this repository. They do not change.
        self._home = PossibleFiles(scope.fleet.checkout) if scope.fleet else self._files
        self._objects: dict[str, Json] = {}
        # The sources that are no part of the built cluster, since they are in the gap themselves.
        self._unbuilt: list[KubeObject] = []
        self._followed: set[tuple[str, str, str]] = set()

    def run(self) -> Reads:
        self._owner(self._scope.definition)
        return Reads(self._scope.checkout.identities(self._files.names), self._objects)

    def _owner(self, definition: KubeObject) -> None:
        kind, spec = OWNER_KINDS.get(definition.key[:2]), definition.body.get("spec")
        if kind and is_open(spec):
            self._path("")
        elif kind == "Kustomization":
            path = text_at(spec, "path")
            components = (f"{path}/{name}" for name in texts_at(spec, "components"))
            self._source(dig(spec, "sourceRef"), [path, *components])
            self._references(dig(spec, "postBuild", "substituteFrom"))
        elif kind == "HelmRelease":
            self._references(dig(spec, "valuesFrom"))
            if reference := dig(spec, "chartRef"):
                self._source(reference, [""])
            else:
                self._chart(map_at(spec, "chart", "spec"))
        elif kind == "ResourceSet":
            self._resource_set(map_at(spec))
        elif kind == "Application":
            self._application(spec)
        elif kind == "ApplicationSet":
            self._application_set(spec)

    def _resource_set(self, spec: JsonObject) -> None:
        for provider in list_at(spec, "inputsFrom"):
            self._read("ResourceSetInputProvider", text_at(provider, "name") or "*")
        outlines = templates.templates_of(spec)
        if outlines is None:
            self._path("")
            self._read("*", "*")
            return
        self._unbuilt += outlines
        for outline in outlines:
            if copied := text_at(outline.annotations, COPY_FROM):
                self._read(outline.kind, as_glob(copied).rpartition("/")[2])
            self._owner(outline)

    def _application(self, spec: Json) -> None:
        sources = list_at(spec, "sources") or [dig(spec, "source")]
        if is_open(spec) or any(
            is_open(source) or is_open(dig(source, "helm")) for source in sources
        ):
            self._path("")
        own = [source for source in sources if self._may_be_own(text_at(source, "repoURL"))]
        for source in sources:
            path = text_at(source, "path")
            for name in texts_at(source, "helm", "valueFiles"):
                if name.startswith("$"):  # `$NAME/` is the top of another of the sources.
                    self._paths([name.partition("/")[2]] if own else [])
                elif source in own:
                    self._path(posixpath.join(path, name))
            if source in own and (dig(source, "plugin") or dig(source, "directory", "jsonnet")):
                self._path("")
            elif source in own and (path or not (dig(source, "chart") or dig(source, "ref"))):
                self._path(path)

    def _application_set(self, spec: Json) -> None:
        if dig(spec, "templatePatch"):
            self._path("")
        self._application(dig(spec, "template", "spec"))
        for generator in mappings_in(dig(spec, "generators")):
            if dig(generator, "template", "spec"):
                self._path("")
            if dig(generator, "git") and self._may_be_own(text_at(generator, "git", "repoURL")):
                listed = (
                    *list_at(generator, "git", "files"),
                    *list_at(generator, "git", "directories"),
                )
                self._paths(text_at(item, "path") for item in listed)

    def _chart(self, spec: JsonObject) -> None:
        paths = [text_at(spec, "chart"), *texts_at(spec, "valuesFiles")]
        self._source(spec.get("sourceRef"), paths)

    def _source(self, reference: Json, paths: Sequence[str]) -> None:
        """`paths` are what is read of the artifact that the reference leads to."""
        kind, name = (as_glob(text_at(reference, key)) or "*" for key in ("kind", "name"))
        paths = [path for path in paths if (kind, name, path) not in self._followed]
        self._followed.update((kind, name, path) for path in paths)
        if not paths:
            return
        sources: list[KubeObject] = [*self._read(kind, name)]
        sources += (one for one in self._unbuilt if _overlap((kind, name), (one.kind, one.name)))
        if fnmatchcase("ExternalArtifact", kind):
            generators = self._scope.matching("ArtifactGenerator", "*")
            sources += (one for one in generators if dig(one.body, "spec", "pathPattern"))
        is_root = any(_overlap((kind, name), own[::2]) for own in self._scope.root.sources)
        # A GitRepository that git does not hold may well be this repository.
        for path in paths if is_root else ():
            self._path(path, self._home)
        if not is_root and not sources and fnmatchcase("GitRepository", kind):
            self._paths(paths)
        for source in sources:
            self._objects[source.label] = significant(source)
            self._ingredients(source, name, paths)

    def _ingredients(self, source: KubeObject, name: str, paths: Sequence[str]) -> None:
        """Follow a source to the files, and the other sources, that its artifact is made of."""
        spec = map_at(source.body, "spec")
        if source.kind == "HelmChart":
            self._chart(spec)
        elif source.kind == "GitRepository":
            if self._may_be_own(text_at(spec, "url")):
                self._paths(paths if self._scope.own_addresses else filter(_is_below_top, paths))
            for item in list_at(spec, "include"):
                included = {"kind": "GitRepository", "name": text_at(item, "repository", "name")}
                self._source(included, [text_at(item, "fromPath")])
        elif source.kind == "ArtifactGenerator":
            aliases = {text_at(item, "alias"): item for item in list_at(spec, "sources")}
            for item in list_at(spec, "artifacts"):
                if spec.get("pathPattern") or fnmatchcase(text_at(item, "name"), name):
                    for copy in list_at(item, "copy"):
                        alias, _, path = text_at(copy, "from")[1:].partition("/")
                        self._source(aliases.get(alias), [path])

    def _may_be_own(self, url: str) -> bool:
        """With no address of this repository known, any other may be one."""
        own = self._scope.own_addresses
        return not own or not url or "*" in as_glob(url) or repository_name(url) in own

    def _references(self, references: Json) -> None:
        for reference in references if isinstance(references, list) else [references]:
            if reference:
                self._read(*(as_glob(text_at(reference, key)) or "*" for key in ("kind", "name")))

    def _read(self, kind: str, name: str) -> Sequence[KubeObject]:
        matches = self._scope.matching(kind, name)
        for match in matches:
            # A ResourceSet selects its input providers by their labels.
            is_selected = match.kind == "ResourceSetInputProvider"
            labels = dig(match.body, "metadata", "labels") if is_selected else None
            self._objects[match.label] = significant(match) | ({"labels": labels} if labels else {})
        return matches

    def _paths(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._path(path)

    def _path(self, path: str, files: PossibleFiles | None = None) -> None:
        folder, files = _in_repository(path), files or self._files
        added = files.add(folder)
        # The top holds every file, so no owner in it can add any.
        texts = (files.read(name) for name in added) if folder or files is not self._files else ()
        objects = [one for text in texts for one in readable_objects(text, None, *_OWNER_MARKS)]
        self._unbuilt += objects
        for definition in objects:
            self._owner(definition)


def _in_repository(path: str) -> str:
    """Flux keeps a path inside its source, however many `..` it has."""
    return join("/", templates.fixed_folder(path)).lstrip("/")


def _is_below_top(path: str) -> bool:
    """Any repository has a top folder, so only another folder is a sign that this one is meant."""
    return bool(_in_repository(path))


def _overlap(globs: Sequence[str], names: Sequence[str]) -> bool:
    """Whether a kind and a name that may both hold templates can be the same as two others."""
    pairs = zip(globs, map(as_glob, names), strict=True)
    return all(fnmatchcase(one, other) or fnmatchcase(other, one) for one, other in pairs)
