"""What a kustomization's paths and addresses lead to: a file of its artifact, or a download."""

from __future__ import annotations

import posixpath
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.artifacts.archiving import NEVER_ARCHIVED
from vendor_crds.artifacts.artifact import SUBMODULE_MARK, Artifact, join
from vendor_crds.fetch.address import Address, parse_address
from vendor_crds.files.kustomizations import is_remote
from vendor_crds.findings import Failure
from vendor_crds.kube.objects import Origin
from vendor_crds.kube.values import JsonObject, list_at
from vendor_crds.kustomize import file_fields, kustomization
from vendor_crds.parallel import parallel_map

if TYPE_CHECKING:
    from vendor_crds.downloads.downloader import Downloads
    from vendor_crds.downloads.expected import FileUse

_DOWNLOADS_AT_ONCE = 8


class Place(NamedTuple):
    """A folder of an artifact, and how the build got there."""

    artifact: Artifact
    folder: str
    # What stands for downloaded files: the line of the checkout that refers to them.
    anchor: Origin
    via: tuple[Path, ...] = ()
    above: tuple[tuple[Artifact, str], ...] = ()


class References:
    """Resolves a build's references. It adds the user's own files to `checkout_files`."""

    def __init__(self, downloads: Downloads | None, checkout_files: set[Path]) -> None:
        self._downloads = downloads
        self._checkout_files = checkout_files
        # What the kustomizations so far use each remote file for. Any other is data.
        self._uses: dict[str, FileUse] = {}

    def folder(self, entry: str, place: Place) -> Place | None:
        """The folder that an entry names, or None if it names a file."""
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

    def file(self, reference: str, place: Place) -> tuple[bytes, Origin]:
        name = join(place.folder, reference)
        if name in place.artifact.files:
            return self.read(place, name)
        if not is_remote(reference):
            raise _missing(reference, name, place.artifact)
        address, anchor = self._remote(reference, place)
        assert self._downloads
        if address.kind == "git":
            remote = place._replace(artifact=self._repository(address), anchor=anchor)
            if address.member not in remote.artifact.files:
                raise _missing(reference, address.member, remote.artifact)
            return self.read(remote, address.member)
        content = self._downloads.file(address, self._uses.get(reference, "data"))
        return content, anchor._replace(inside=reference, via=place.via)

    def read(self, place: Place, name: str) -> tuple[bytes, Origin]:
        file, anchor = place.artifact.files[name], place.anchor
        data = place.artifact.read(name) or b""
        if file.address:
            return data, anchor._replace(inside=f"{name} of {file.address}", via=place.via)
        self._checkout_files.add(file.path)
        return data, Origin(file.path, via=place.via)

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

    def prefetch(self, body: JsonObject, place: Place) -> None:
        """Note what a kustomization expects of each file, and download its entries in parallel.

        A failure is remembered, and raised when its entry is read.
        """
        self._uses |= _remote_uses(body)
        entries = [entry for key in kustomization.ENTRY_FIELDS for entry in list_at(body, key)]
        entries = [entry for entry in entries if isinstance(entry, str)]

        def download(entry: str) -> None:
            with suppress(Failure):
                address = self._remote(entry, place)[0]
                if address.kind == "git":
                    self._repository(address)
                elif self._downloads:
                    self._downloads.file(address, "objects")

        with suppress(Failure):
            place.artifact.preload(join(place.folder, entry) for entry in entries)
        remote = [entry for entry in entries if is_remote(entry) and not _is_local(entry, place)]
        parallel_map(download, remote, _DOWNLOADS_AT_ONCE)


def _remote_uses(body: JsonObject) -> dict[str, FileUse]:
    uses: dict[str, FileUse] = {}

    def note_patch(reference: str, use: file_fields.Use) -> str:
        if use in ("patch", "merge-patch"):
            uses[reference] = "patch"
        return reference

    file_fields.rewritten(body, "Kustomization", note_patch)
    for key in (*kustomization.ENTRY_FIELDS, *kustomization.PLUGIN_FIELDS):
        uses.update((entry, "objects") for entry in list_at(body, key) if isinstance(entry, str))
    return {reference: use for reference, use in uses.items() if is_remote(reference)}


def _is_local(entry: str, place: Place) -> bool:
    """A folder may be named like an address, such as `github.com/acme`."""
    name = join(place.folder, entry)
    return name in place.artifact.files or place.artifact.is_folder(name)


def _missing(reference: str, name: str, artifact: Artifact) -> Failure:
    if name.startswith(("../", "/")) or name == "..":
        cause = f"it refers to `{reference}`, which is outside the repository"
        return Failure("path-unsafe", cause, "Flux cannot read it either. Move it inside.")
    if failure := submodule_failure(artifact, name):
        return failure
    cause = f"it refers to `{reference}`, which is missing, or leads out of the repository"
    remedy = f"Restore it, or remove the entry. {NEVER_ARCHIVED}"
    if name.startswith("vendor/") or "/vendor/" in name:
        remedy = "Run `vendor-crds sync`."
    return Failure("file-missing", cause, remedy)


def submodule_failure(artifact: Artifact, name: str) -> Failure | None:
    """Why `name` cannot be read, if it is in a submodule. The cause names its commit."""
    while name:
        if commit := artifact.read(f"{name}/{SUBMODULE_MARK}"):
            cause = f"`{name}` is a git submodule, at {commit.decode()[:12]}, which is not read"
            return Failure("not-built", cause, "Give it a GitRepository of its own.")
        name = posixpath.dirname(name).strip("/")
    return None
