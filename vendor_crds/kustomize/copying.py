"""Making the scratch copy of a build that Kustomize gets, with no way out of it.

Kustomize never sees a path or an address that a user wrote. Each kustomization is written anew
into a folder of its own, beside a copy of every file that it names; remote ones come through our
own downloads. Kustomize then runs with its load restrictions on, so it refuses anything else.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from vendor_crds import limits
from vendor_crds.artifacts.artifact import join
from vendor_crds.artifacts.parsing import placed
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import Origin, unwrap
from vendor_crds.kube.values import JsonObject, list_at, text_at
from vendor_crds.kube.yamlio import Document
from vendor_crds.kustomize import file_fields, kustomization, tracing
from vendor_crds.kustomize.references import Place, References
from vendor_crds.kustomize.scratch_copy import PREFIX, Hole, Input, ScratchCopy, is_build_failure
from vendor_crds.programs.sandbox import exceeded

if TYPE_CHECKING:
    from vendor_crds.downloads.downloader import Downloads

_DEEPEST = 100
_CORRECT = "Correct the kustomization."

# Builds a folder of plugin configurations, which Kustomize allows to be a kustomization too.
BuildConfigs = Callable[[ScratchCopy], list[JsonObject]]


@dataclass
class _Spent:
    """What counts against the limits. A folder of plugin configurations shares its build's."""

    kustomizations: int = 0
    size: int = 0


class Copier:
    """Without `downloads`, every remote entry is a hole."""

    def __init__(
        self, downloads: Downloads | None, build_configs: BuildConfigs, spent: _Spent | None = None
    ) -> None:
        self._downloads = downloads
        self._build_configs = build_configs
        self._scratch = ScratchCopy()
        self._references = References(downloads, self._scratch.checkout_files)
        self._spent = spent or _Spent()

    def copy(
        self, place: Place, edit: Callable[[JsonObject | None], JsonObject] | None
    ) -> ScratchCopy:
        """`edit` gets the top kustomization, or None if there is none, and gives the one to use."""
        try:
            self._kustomization(place, edit)
        except Failure as failure:
            if failure.finding.rule == "limit-exceeded":
                return ScratchCopy(failures=[failure], checkout_files=self._scratch.checkout_files)
            self._scratch.failures.append(failure)
        return self._scratch

    def _kustomization(
        self, place: Place, edit: Callable[[JsonObject | None], JsonObject] | None = None
    ) -> str:
        scratch, artifact, folder = self._scratch, place.artifact, place.folder
        if (artifact, folder) in place.above:
            cause = f"`{folder or '.'}` includes itself"
            raise Failure("build-failed", cause, "Remove the entry that closes the circle.")
        self._spent.kustomizations += 1
        if self._spent.kustomizations > limits.KUSTOMIZATIONS or len(place.above) > _DEEPEST:
            raise exceeded(f"{limits.KUSTOMIZATIONS:,} kustomizations, nested {_DEEPEST} deep")
        own, origin = self._read_kustomization(place)
        if own is None and edit is None:
            cause = f"the folder `{folder or '.'}` has no kustomization"
            raise Failure("build-failed", cause, "Add one, or list the folder's files.")
        body = edit(own) if edit else own or {}
        place = place._replace(
            anchor=origin, via=origin.via, above=(*place.above, (artifact, folder))
        )
        number = self._number(folder or ".")
        scratch.kustomizations[number] = origin
        scratch.features.update(
            key for key, value in body.items() if value and key not in kustomization.PLAIN_FIELDS
        )
        scratch.is_unusual |= _is_unusual(body, is_top=edit is not None)
        if unknown := kustomization.unknown_fields(body):
            with self._noting(origin.at(unknown[0])):
                cause = f"a kustomization has no field `{unknown[0]}`"
                raise Failure("build-failed", cause, _CORRECT)
        home = f"{PREFIX}{number}"
        rewritten = self._rewritten(body, place, home)
        if "buildMetadata" in body:
            # The other options would write the scratch copy's names into the objects.
            options = list_at(body, "buildMetadata")
            rewritten["buildMetadata"] = [name for name in options if name == "managedByLabel"]
        for kind, key in (("ConfigMap", "configMapGenerator"), ("Secret", "secretGenerator")):
            scratch.generated += (
                (kind, text_at(generator, "name"), origin.at(key, index))
                for index, generator in enumerate(list_at(body, key))
            )
        self._put(f"{home}/kustomization.yaml", yamlio.dump(rewritten))
        return f"../{home}"

    def _read_kustomization(self, place: Place) -> tuple[JsonObject | None, Origin]:
        names = place.artifact.kustomizations_in(place.folder)
        if not names:
            return None, place.anchor._replace(via=place.via)
        if len(names) > 1 and place.above:
            cause = f"`{place.folder}` has two kustomizations"
            raise Failure("build-failed", cause, "Merge them into one.")
        data, origin = self._references.read(place, names[0])
        if not origin.inside and origin.file:
            origin = origin._replace(via=(*place.via, origin.file))
        with _blaming(origin):
            body = kustomization.parse(data)
        if not origin.inside:
            origin = origin._replace(document=next(yamlio.split(data), None))
        return body, origin

    def _rewritten(self, body: JsonObject, place: Place, home: str) -> JsonObject:
        result = dict(body)
        # A generated or downloaded kustomization has no lines of its own to point at.
        is_written = bool(place.via) and place.anchor.file == place.via[-1]
        self._references.prefetch(body, place)
        for key in (*kustomization.ENTRY_FIELDS, *kustomization.PLUGIN_FIELDS):
            if body.get(key) is None:
                continue
            copy_of = self._entry if key in kustomization.ENTRY_FIELDS else self._plugins
            result[key] = []
            entries = body[key] if isinstance(body[key], list) else [body[key]]
            for index, entry in enumerate(entries):
                here = place._replace(anchor=place.anchor.at(key, index)) if is_written else place
                start = place if key in kustomization.ENTRY_FIELDS else None
                only_adds = key in ("resources", "bases")
                with self._noting(here.anchor, str(entry), start, only_adds=only_adds):
                    if not isinstance(body[key], list) or not isinstance(entry, str):
                        raise Failure("build-failed", f"`{key}` is not a list of paths", _CORRECT)
                    result[key] += copy_of(entry, here, home)
        if charts := [result.pop(key) for key in kustomization.HELM_FIELDS if key in result]:
            remedy = "Flux does not run Helm from Kustomize either; use a HelmRelease."
            failure = Failure("not-built", "it inflates a chart through Kustomize", remedy)
            paths = [join(place.folder, name) for name in kustomization.helm_paths(body)]
            self._scratch.holes.append(Hole(json.dumps(charts), failure, place.anchor, paths, True))
        for key in ("patches", "patchesJson6902", "patchesStrategicMerge", "replacements"):
            self._scratch.edits += [json.dumps(item).encode() for item in list_at(body, key)]
        return self._with_files(result, "Kustomization", place, home)

    def _with_files(self, body: JsonObject, kind: str, place: Place, home: str) -> JsonObject:
        def copy(reference: str, use: file_fields.Use) -> str:
            is_inline = use == "merge-patch" and _is_inline(reference)
            content = b""
            if is_inline:
                content = reference.encode()
            else:
                with self._noting(place.anchor, reference, place):
                    content, _ = self._references.file(reference, place)
            if use == "secret":
                self._scratch.secrets.append(content)
            elif use != "data":
                self._scratch.edits.append(content)
            name = f"{PREFIX}{self._number('a patch' if is_inline else reference)}.yaml"
            self._put(f"{home}/{name}", content)
            return name

        self._scratch.secrets += file_fields.secret_literals(body, kind)
        return file_fields.rewritten(body, kind, copy)

    def _entry(self, entry: str, place: Place, home: str) -> list[str]:
        if (folder := self._references.folder(entry, place)) is not None:
            return [self._kustomization(folder)]
        data, origin = self._references.file(entry, place)
        if origin.file and not origin.inside:
            self._scratch.listed[origin.file] = data
        with _blaming(origin):
            # Kustomize refuses some valid YAML, and has to see it whole to say so.
            is_odd = yamlio.is_too_odd_for_kustomize(data)
            documents = [Document(data)] if is_odd else list(yamlio.split(data))
        names = []
        for document in documents:
            number = self._number(origin.inside or origin.file or "")
            written = origin if origin.inside else origin._replace(document=document)
            self._scratch.inputs[number] = Input(document.text, written)
            self._put(f"{home}/{PREFIX}{number}.yaml", tracing.marked(document.text, number))
            names.append(f"{PREFIX}{number}.yaml")
        if len(self._scratch.inputs) > limits.OBJECTS:
            raise exceeded(f"{limits.OBJECTS:,} objects")
        return names

    def _plugins(self, entry: str, place: Place, home: str) -> list[str]:
        """The configurations of generators and transformers name files too."""
        configs = self._plugin_configs(entry, place)
        names = []
        for config in configs:
            with self._noting(place.anchor, json.dumps(config)):
                kind = file_fields.builtin_kind(config)
                if kind not in ("ConfigMapGenerator", "SecretGenerator"):
                    self._scratch.edits.append(json.dumps(config).encode())
                content = yamlio.dump(self._with_files(config, kind, place, home))
                names.append(f"{PREFIX}{self._number(kind)}.yaml")
                self._put(f"{home}/{names[-1]}", content)
        return names

    def _plugin_configs(self, entry: str, place: Place) -> list[JsonObject]:
        if _is_inline(entry):
            return _objects_in(entry.encode())
        folder = self._references.folder(entry, place)
        if folder is None:
            data, origin = self._references.file(entry, place)
            with _blaming(origin):
                return _objects_in(data)
        scratch = Copier(self._downloads, self._build_configs, self._spent).copy(folder, None)
        self._scratch.checkout_files.update(scratch.checkout_files)
        return self._build_configs(scratch)

    @contextmanager
    def _noting(
        self,
        origin: Origin,
        entry: str = "",
        place: Place | None = None,
        *,
        only_adds: bool = False,
    ) -> Iterator[None]:
        """Go on after a failure, except one of a limit, which ends the whole build.

        `entry` is a path from `place`. With no place it is a plugin, which may read any file.
        """
        try:
            with _blaming(origin):
                yield
        except Failure as failure:
            if failure.finding.rule == "limit-exceeded":
                raise
            if is_build_failure(failure):
                self._scratch.failures.append(failure)
            else:
                path = join(place.folder, entry) if place else ""
                self._scratch.holes.append(Hole(entry, failure, origin, [path], only_adds))

    def _number(self, label: str | Path) -> int:
        number = len(self._scratch.labels)
        self._scratch.labels[number] = label
        return number

    def _put(self, name: str, content: bytes) -> None:
        self._spent.size += len(content)
        if self._spent.size > limits.UNPACKED_BYTES:
            raise exceeded(f"{limits.UNPACKED_BYTES // limits.MIB} MiB of input")
        self._scratch.files[name] = content


def _is_unusual(body: JsonObject, *, is_top: bool) -> bool:
    """Kustomize refuses a wrong header, and a base that says nothing at all."""
    is_empty = all(body[key] in (None, "") for key in body.keys() - {"apiVersion", "kind"})
    return (
        body.get("kind") not in (None, "Kustomization")
        or body.get("apiVersion") not in (None, "kustomize.config.k8s.io/v1beta1")
        or bool(body.get("metadata"))
        or (is_empty and not is_top)
    )


@contextmanager
def _blaming(origin: Origin) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise placed(failure, origin) from None


def _is_inline(reference: str) -> bool:
    """Some fields take either a path, or the YAML itself."""
    return "\n" in reference or reference.startswith("{")


def _objects_in(data: bytes) -> list[JsonObject]:
    values = (yamlio.load(document) for document in yamlio.split(data))
    return [body for value in values for body, _ in unwrap(value)]
