"""Staging: the scratch copy of a build that Kustomize gets, with no way out of it.

Kustomize never sees a path or an address that a user wrote. Each kustomization is written anew
into a folder of its own, beside a copy of every file that it names; remote ones come through our
own downloads. Kustomize then runs with its load restrictions on, so it refuses anything else.
"""

from __future__ import annotations

import json
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds import limits
from vendor_crds.cluster import file_fields, kustomization
from vendor_crds.cluster.artifact import SUBMODULE_MARK, Artifact, join
from vendor_crds.cluster.parsing import placed
from vendor_crds.cluster.sandbox import exceeded
from vendor_crds.fetch.address import Address, parse_address
from vendor_crds.files.kustomizations import is_remote
from vendor_crds.findings import Failure, shown
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import Origin, unwrap
from vendor_crds.kube.values import JsonObject, list_at
from vendor_crds.kube.yamlio import Document
from vendor_crds.parallel import parallel_map

if TYPE_CHECKING:
    from vendor_crds.cluster.downloads import Downloads

# Everything in the scratch copy is named so, with a number.
STAGED = "staged-"
TOP = f"{STAGED}0"

_DOWNLOADS_AT_ONCE = 8
_DEEPEST = 100


class Input(NamedTuple):
    """One document of a file that a kustomization lists."""

    text: bytes
    origin: Origin


class Hole(NamedTuple):
    """An entry that was left out, because it cannot be had from here."""

    entry: str
    failure: Failure
    origin: Origin


@dataclass
class Staged:
    files: dict[str, bytes] = field(default_factory=dict)
    # By the number in a staged name: the documents, the kustomizations, and what users call each.
    inputs: dict[int, Input] = field(default_factory=dict)
    kustomizations: dict[int, Origin] = field(default_factory=dict)
    labels: dict[int, str] = field(default_factory=dict)
    # The fields that make it more than a plain list of resources.
    features: set[str] = field(default_factory=set)
    # It is a plain list, but in a form on which only Kustomize can rule.
    is_unusual: bool = False
    # The text of patches and the like, and of the values that generators put into Secrets.
    edits: list[bytes] = field(default_factory=list)
    secrets: list[bytes] = field(default_factory=list)
    checkout_files: set[Path] = field(default_factory=set)
    # The content of those among them that are listed as resources, in the order of the build.
    listed: dict[Path, bytes] = field(default_factory=dict)
    holes: list[Hole] = field(default_factory=list)
    # Why Kustomize would fail. Staging goes on around these, to learn what else there is.
    failures: list[Failure] = field(default_factory=list)

    @cached_property
    def digest(self) -> str:
        whole = sha256()
        for name, content in self.files.items():
            whole.update(b"%s %d " % (name.encode(), len(content)))
            whole.update(content)
        return whole.hexdigest()


class Place(NamedTuple):
    """A folder of an artifact, and how the build got there."""

    artifact: Artifact
    folder: str
    # What stands for downloaded files: the line of the checkout that refers to them.
    anchor: Origin
    via: tuple[Path, ...] = ()
    above: tuple[tuple[Artifact, str], ...] = ()


# Builds a folder of plugin configurations, which Kustomize allows to be a kustomization too.
BuildConfigs = Callable[[Place], list[JsonObject]]


class Stager:
    """Without `downloads`, every remote entry is a hole."""

    def __init__(self, downloads: Downloads | None, build_configs: BuildConfigs) -> None:
        self._downloads = downloads
        self._build_configs = build_configs
        self._staged = Staged()
        self._bytes = 0

    def stage(self, place: Place, edit: Callable[[JsonObject | None], JsonObject] | None) -> Staged:
        """`edit` gets the top kustomization, or None if there is none, and gives the one to use."""
        try:
            self._kustomization(place, edit)
        except Failure as failure:
            if failure.finding.rule == "limit-exceeded":
                return Staged(failures=[failure], checkout_files=self._staged.checkout_files)
            self._staged.failures.append(failure)
        return self._staged

    def _kustomization(
        self, place: Place, edit: Callable[[JsonObject | None], JsonObject] | None = None
    ) -> str:
        staged, (artifact, folder) = self._staged, place[:2]
        if (artifact, folder) in place.above:
            cause = f"`{folder or '.'}` includes itself"
            raise Failure("build-failed", cause, "Remove the entry that closes the circle.")
        if len(staged.kustomizations) >= limits.KUSTOMIZATIONS or len(place.above) > _DEEPEST:
            raise exceeded(f"{limits.KUSTOMIZATIONS:,} kustomizations, nested {_DEEPEST} deep")
        own, origin = self._read_kustomization(place)
        if own is None and edit is None:
            cause = f"the folder `{folder or '.'}` has no kustomization"
            raise Failure("build-failed", cause, "Add one, or list the folder's files.")
        body = edit(own) if edit else own or {}
        place = place._replace(
            anchor=origin, via=origin.via, above=(*place.above, (artifact, folder))
        )
        number = self._number(f"{folder or '.'}")
        staged.kustomizations[number] = origin
        staged.features.update(
            key for key, value in body.items() if value and key not in kustomization.PLAIN_FIELDS
        )
        staged.is_unusual |= _is_unusual(body, is_top=edit is not None)
        if unknown := kustomization.unknown_fields(body):
            with self._noting(origin.at(unknown[0])):
                cause = f"a kustomization has no field `{unknown[0]}`"
                raise Failure("build-failed", cause, _CORRECT)
        home = f"{STAGED}{number}"
        rewritten = self._rewritten(body, place, home)
        if len(place.above) == 1:
            # The other options write the scratch copy's names into the objects.
            label = [name for name in list_at(body, "buildMetadata") if name == "managedByLabel"]
            rewritten["buildMetadata"] = ["originAnnotations", *label]
        self._put(f"{home}/kustomization.yaml", yamlio.dump(rewritten))
        return f"../{home}"

    def _read_kustomization(self, place: Place) -> tuple[JsonObject | None, Origin]:
        names = place.artifact.kustomizations_in(place.folder)
        if not names:
            return None, place.anchor._replace(via=place.via)
        if len(names) > 1 and place.above:
            cause = f"`{place.folder}` has two kustomizations"
            raise Failure("build-failed", cause, "Merge them into one.")
        data, origin = self._read(place, names[0])
        if not origin.inside and origin.file:
            origin = origin._replace(via=(*place.via, origin.file))
        with _blaming(origin):
            body = kustomization.parse(data)
        if not origin.inside:
            origin = origin._replace(document=next(yamlio.split(data), None))
        return body, origin

    def _rewritten(self, body: JsonObject, place: Place, home: str) -> JsonObject:
        result = dict(body)
        self._prefetch(body, place)
        for key in (*kustomization.ENTRY_FIELDS, *kustomization.PLUGIN_FIELDS):
            if body.get(key) is None:
                continue
            stage = self._entry if key in kustomization.ENTRY_FIELDS else self._plugins
            result[key] = []
            for index, entry in enumerate(body[key] if isinstance(body[key], list) else [None]):
                is_written = place.anchor.file in place.via[-1:]
                here = place._replace(anchor=place.anchor.at(key, index)) if is_written else place
                with self._noting(here.anchor, str(entry)):
                    if not isinstance(entry, str):
                        raise Failure("build-failed", f"`{key}` is not a list of paths", _CORRECT)
                    result[key] += stage(entry, here, home)
        if charts := [result.pop(key) for key in kustomization.HELM_FIELDS if key in result]:
            remedy = "Flux does not run Helm from Kustomize either; use a HelmRelease."
            failure = Failure("not-built", "it inflates a chart through Kustomize", remedy)
            self._staged.holes.append(Hole(json.dumps(charts), failure, place.anchor))
        for key in ("patches", "patchesJson6902", "patchesStrategicMerge", "replacements"):
            self._staged.edits += [json.dumps(item).encode() for item in list_at(body, key)]
        return self._with_files(result, "Kustomization", place, home)

    def _with_files(self, body: JsonObject, kind: str, place: Place, home: str) -> JsonObject:
        def copy(reference: str, use: file_fields.Use) -> str:
            content = b""
            with self._noting(place.anchor, reference):
                is_inline = use == "merge-patch" and ("\n" in reference or reference[:1] == "{")
                content = reference.encode() if is_inline else self._file(reference, place)[0]
            if use == "secret":
                self._staged.secrets.append(content)
            elif use != "data":
                self._staged.edits.append(content)
            name = f"{STAGED}{self._number('a patch' if is_inline else reference)}.yaml"
            self._put(f"{home}/{name}", content)
            return name

        self._staged.secrets += file_fields.secret_literals(body, kind)
        return file_fields.rewritten(body, kind, copy)

    def _entry(self, entry: str, place: Place, home: str) -> list[str]:
        if (folder := self._folder(entry, place)) is not None:
            return [self._kustomization(folder)]
        data, origin = self._file(entry, place)
        if origin.file and not origin.inside:
            self._staged.listed[origin.file] = data
        with _blaming(origin):
            # Kustomize refuses some valid YAML, and has to see it whole to say so.
            is_odd = yamlio.is_too_odd_for_kustomize(data)
            documents = [Document(data)] if is_odd else list(yamlio.split(data))
        names = []
        for document in documents:
            number = self._number(_label(origin))
            written = origin if origin.inside else origin._replace(document=document)
            self._staged.inputs[number] = Input(document.text, written)
            self._put(f"{home}/{STAGED}{number}.yaml", document.text)
            names.append(f"{STAGED}{number}.yaml")
        if len(self._staged.inputs) > limits.OBJECTS:
            raise exceeded(f"{limits.OBJECTS:,} objects")
        return names

    def _plugins(self, entry: str, place: Place, home: str) -> list[str]:
        """The configurations of generators and transformers name files too."""
        is_inline = "\n" in entry or entry[:1] == "{"
        if not is_inline and (folder := self._folder(entry, place)) is not None:
            configs = self._build_configs(folder)
            self._staged.checkout_files.update(_files_below(folder))
        else:
            data = entry.encode() if is_inline else self._file(entry, place)[0]
            values = (yamlio.load(document) for document in yamlio.split(data))
            configs = [config for value in values for config, _ in unwrap(value)]
        names = []
        for config in configs:
            with self._noting(place.anchor, json.dumps(config)):
                kind = file_fields.builtin_kind(config)
                if kind not in ("ConfigMapGenerator", "SecretGenerator"):
                    self._staged.edits.append(json.dumps(config).encode())
                content = yamlio.dump(self._with_files(config, kind, place, home))
                names.append(f"{STAGED}{self._number(kind)}.yaml")
                self._put(f"{home}/{names[-1]}", content)
        return names

    def _folder(self, entry: str, place: Place) -> Place | None:
        """None when the entry stands for a file."""
        name = join(place.folder, entry)
        if (
            place.artifact.is_folder(name)
            and f"{name}/{SUBMODULE_MARK}" not in place.artifact.files
        ):
            return place._replace(folder=name)
        if name in place.artifact.files or not is_remote(entry):
            return None
        address, anchor = self._remote(entry, place)
        if address.kind != "git":
            return None
        artifact = self._repository(address)
        if address.member in artifact.files:
            return None
        if not artifact.is_folder(address.member):
            cause = f"`{entry}` names a folder that this version does not have"
            raise Failure("build-failed", cause, "Check whether upstream moved it.")
        return place._replace(artifact=artifact, folder=address.member, anchor=anchor)

    def _file(self, reference: str, place: Place) -> tuple[bytes, Origin]:
        name = join(place.folder, reference)
        if name in place.artifact.files:
            return self._read(place, name)
        if not is_remote(reference):
            raise self._missing(reference, name, place.artifact)
        address, anchor = self._remote(reference, place)
        assert self._downloads
        if address.kind == "git":
            remote = place._replace(artifact=self._repository(address), anchor=anchor)
            if address.member not in remote.artifact.files:
                raise self._missing(reference, address.member, remote.artifact)
            return self._read(remote, address.member)
        return self._downloads.file(address), anchor._replace(inside=reference, via=place.via)

    def _read(self, place: Place, name: str) -> tuple[bytes, Origin]:
        file, anchor = place.artifact.files[name], place.anchor
        data = place.artifact.read(name) or b""
        if file.address:
            return data, anchor._replace(inside=f"{name} of {file.address}", via=place.via)
        self._staged.checkout_files.add(file.path)
        return data, Origin(file.path, via=place.via)

    def _missing(self, reference: str, name: str, artifact: Artifact) -> Failure:
        if name.startswith(("../", "/")) or name == "..":
            cause = f"it refers to `{reference}`, which is outside the repository"
            return Failure("path-unsafe", cause, "Flux cannot read it either. Move it inside.")
        if failure := submodule_failure(artifact, name):
            return failure
        cause = f"it refers to `{reference}`, which is missing, or leads out of the repository"
        remedy = (
            "Restore it, or remove the entry. Flux gets no file that git or .sourceignore ignores."
        )
        if name.startswith("vendor/") or "/vendor/" in name:
            remedy = "Run `vendor-crds sync`."
        return Failure("file-missing", cause, remedy)

    def _remote(self, entry: str, place: Place) -> tuple[Address, Origin]:
        if self._downloads is None:
            raise Failure("remote-entry", f"it refers to `{entry}`, which is not vendored")
        address = parse_address(entry)
        if address.kind not in ("file", "git"):
            cause = f"Kustomize cannot read `{entry}`"
            raise Failure("build-failed", cause, "Vendor it with `vendor-crds add`.")
        anchor = place.anchor
        if not anchor.dependency:
            anchor = anchor._replace(dependency=address.dependency, version=address.version)
        return address, anchor

    def _repository(self, address: Address) -> Artifact:
        assert self._downloads
        revision = address.version or "HEAD"
        return self._downloads.git_revision(address.location, revision, floating=address.floating)

    def _prefetch(self, body: JsonObject, place: Place) -> None:
        """Download side by side. Failures are remembered, and met again entry by entry."""
        entries = [entry for key in kustomization.ENTRY_FIELDS for entry in list_at(body, key)]
        entries = [entry for entry in entries if isinstance(entry, str)]

        def download(entry: str) -> None:
            with suppress(Failure):
                address = self._remote(entry, place)[0]
                if address.kind == "git":
                    self._repository(address)
                elif self._downloads:
                    self._downloads.file(address)

        with suppress(Failure):
            place.artifact.preload(join(place.folder, entry) for entry in entries)
        parallel_map(download, list(filter(is_remote, entries)), _DOWNLOADS_AT_ONCE)

    @contextmanager
    def _noting(self, origin: Origin, entry: str = "") -> Iterator[None]:
        """Go on after a failure, except one of a limit, which ends the whole build."""
        try:
            with _blaming(origin):
                yield
        except Failure as failure:
            if failure.finding.rule == "limit-exceeded":
                raise
            if is_build_failure(failure):
                self._staged.failures.append(failure)
            else:
                self._staged.holes.append(Hole(entry, failure, origin))

    def _number(self, label: str) -> int:
        number = len(self._staged.labels)
        self._staged.labels[number] = label
        return number

    def _put(self, name: str, content: bytes) -> None:
        self._bytes += len(content)
        if self._bytes > limits.UNPACKED_BYTES:
            raise exceeded(f"{limits.UNPACKED_BYTES // limits.MIB} MiB of input")
        self._staged.files[name] = content


_CORRECT = "Correct the kustomization."


def is_build_failure(failure: Failure) -> bool:
    """Would Flux fail on it too? Otherwise the fault may lie with where we run."""
    return failure.finding.rule in ("build-failed", "file-missing", "path-unsafe", "unreadable")


def submodule_failure(artifact: Artifact, name: str) -> Failure | None:
    """Its cause names the commit, so that a bump of the submodule changes the gap."""
    while name:
        if commit := artifact.read(f"{name}/{SUBMODULE_MARK}"):
            cause = f"`{name}` is a git submodule, at {commit.decode()[:12]}, which is not read"
            return Failure("not-built", cause, "Give it a GitRepository of its own.")
        name = posixpath.dirname(name).strip("/")
    return None


def _is_unusual(body: JsonObject, *, is_top: bool) -> bool:
    """Kustomize refuses a wrong header, and a base that says nothing at all."""
    is_empty = all(body[key] in (None, "") for key in body.keys() - {"apiVersion", "kind"})
    return (
        body.get("kind") not in (None, "Kustomization")
        or body.get("apiVersion") not in (None, "kustomize.config.k8s.io/v1beta1")
        or bool(body.get("metadata"))
        or (is_empty and not is_top)
    )


def _label(origin: Origin) -> str:
    return origin.inside or shown(origin.file or Path())


@contextmanager
def _blaming(origin: Origin) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise placed(failure, origin) from None


def _files_below(place: Place) -> Iterator[Path]:
    files = (place.artifact.files[name] for name in kustomization.reach(*place[:2]))
    return (file.path for file in files if not file.address)
