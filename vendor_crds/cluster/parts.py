"""Kustomizations and files that are judged although git does not show what applies them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from vendor_crds.artifacts.artifact import SUBMODULE_MARK, join
from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.artifacts.parsing import Parser
from vendor_crds.controllers.applying import output_of, resources_of
from vendor_crds.controllers.kustomization.flux_kustomization import as_flux_edits
from vendor_crds.controllers.possible_files import possible_files
from vendor_crds.controllers.recorder import Output, Recorder, Workshop
from vendor_crds.files.kustomizations import VENDOR, is_remote
from vendor_crds.findings import Failure, Finding
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import Origin
from vendor_crds.kube.values import texts_at
from vendor_crds.kustomize import kustomization, plain
from vendor_crds.kustomize.building import Build
from vendor_crds.kustomize.references import Place
from vendor_crds.kustomize.scratch_copy import Input, ScratchCopy
from vendor_crds.model.gaps import Reads
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.model.revision import Skipped
from vendor_crds.recall.builds import Builds

EXPORT_MARKER = ".vendor-crds-export"

_CONTROL_LINE = re.compile(rb"(?m)^[ \t]*(?:\{\{|\{%|#%|#@)")
# ytt's and makejinja's templates hide in comments, so they parse.
_COMMENT_TEMPLATE = re.compile(rb"(?m)^[ \t]*#% |#@ |^#@\w")
_WHY_SKIPPED = {
    "patch": "a patch is judged only as part of the objects that it changes here",
    "template": "a template is no YAML until it is rendered",
}


def outermost(checkout: Checkout, kustomizations: Iterable[str]) -> dict[str, set[str]]:
    """The folders of those that none of the others includes, each with the files it reaches."""
    folders = {posixpath.dirname(name) for name in kustomizations}
    included = {target for folder in folders for target in _entries(checkout, folder)}
    outer = {
        folder: kustomization.reach(checkout.artifact, folder)
        for folder in sorted(folders - included)
    }
    # Kustomizations that include each other have no outermost one, but must not go unseen.
    reached = {posixpath.dirname(name) for names in outer.values() for name in names}
    for folder in sorted(folders - outer.keys()):
        if folder not in reached:
            outer[folder] = kustomization.reach(checkout.artifact, folder)
            reached.update(map(posixpath.dirname, outer[folder]))
    return outer


def _entries(checkout: Checkout, folder: str) -> Iterator[str]:
    """Remote ones are given as they are written."""
    for name in checkout.artifact.kustomizations_in(folder):
        with suppress(Failure):
            body = kustomization.parse(checkout.read_name(name) or b"")
            for key in (*kustomization.ENTRY_FIELDS, *kustomization.PLUGIN_FIELDS):
                for entry in texts_at(body, key):
                    yield entry if is_remote(entry) else checkout.real_name(join(folder, entry))


def mentions_crd(checkout: Checkout, name: str) -> bool:
    return plain.declares_crd(checkout.read_name(name) or b"")


def lists_crds(checkout: Checkout, folder: str, *, or_remote: bool = False) -> bool:
    """Whether the folder's own kustomization lists a file of CRDs, or may download one."""
    return any(
        mentions_crd(checkout, entry) or (or_remote and is_remote(entry))
        for entry in _entries(checkout, folder)
    )


def folder_output(workshop: Workshop, owner: Owner) -> Output:
    """The build of the folder that the owner is named after."""
    checkout, folder = workshop.checkout, owner.name
    place, builds = Place(checkout.artifact, folder, Origin()), Builds.of(workshop)

    def build(recorder: Recorder) -> Output:
        recorder.watched.add(folder)
        built = recorder.kustomize(place, as_flux_edits({}, checkout.artifact, folder))
        return output_of(
            owner, built, recorder, lambda: recorder.reads() | possible_files(checkout, folder)
        )

    recorder = Recorder(workshop, owner)
    recalled = builds.recall(recorder, lambda: build(Recorder(workshop, owner)))
    return recalled or builds.remember(recorder, build(recorder))


def loose_output(
    workshop: Workshop, names: Sequence[str], owner_name: str = ""
) -> tuple[Output, list[Skipped]]:
    owner, checkout = Owner("Loose", owner_name), workshop.checkout
    loose = read_loose(checkout, names, owner, workshop.tools.parser)
    reads = Reads(checkout.identities(names))
    return Output(owner, loose.resources, (), reads), loose.skipped


class LooseFiles(NamedTuple):
    resources: list[Resource]
    skipped: list[Skipped]


def may_hold_objects(checkout: Checkout, name: str) -> bool:
    data = checkout.read_name(name) or b""
    return b"apiVersion" in data or data.startswith(yamlio.UTF_16_MARKS)


def read_loose(
    checkout: Checkout, names: Iterable[str], owner: Owner, parser: Parser
) -> LooseFiles:
    """The objects in these files, as they are written. Patches and templates are skipped."""
    loose = LooseFiles([], [])
    for name in names:
        if may_hold_objects(checkout, name):
            _read_file(checkout, name, owner, parser, loose)
    return loose


def _read_file(
    checkout: Checkout, name: str, owner: Owner, parser: Parser, loose: LooseFiles
) -> None:
    file, data = checkout.root / name, checkout.read_name(name) or b""

    def skip(reason: Literal["patch", "template"]) -> None:
        notice = Finding("notice", "not-checked", _WHY_SKIPPED[reason], "", file)
        loose.skipped.append(Skipped(reason, notice, data))

    if _is_chart_template(checkout, name) or _COMMENT_TEMPLATE.search(data):
        return skip("template")
    scratch, failure = ScratchCopy(), None
    try:
        for number, document in enumerate(yamlio.split(data)):
            scratch.inputs[number] = Input(document.text, Origin(file, document))
    except Failure as error:
        failure = error
    for text, origin in scratch.inputs.values():
        try:
            list(parser.objects(text, origin))
        except Failure as error:
            failure = failure or error
    if failure and (b"{{" in data or b"{%" in data):
        skip("template")
        if _CONTROL_LINE.search(data):
            return None  # It may also decide about the documents that do parse.
    elif failure:
        warning = failure.finding._replace(level="warning", rule="not-checked", fatal=False)
        loose.skipped.append(Skipped("unreadable", warning.at(file), data))
    resources, _ = resources_of(owner, Build(plain.as_written(scratch, parser), scratch), parser)
    for resource in resources:
        if "$patch" in resource.body or (resource.is_crd and not resource.crd.group):
            skip("patch")
        else:
            loose.resources.append(resource)
    return None


def submodules_below(checkout: Checkout, folders: Collection[str]) -> Iterator[Skipped]:
    for name in checkout.artifact.names:
        if posixpath.basename(name) == SUBMODULE_MARK and is_below(name, folders):
            cause = "this is a git submodule, whose files are not read"
            place = (checkout.root / name).parent
            yield Skipped(
                "unreadable",
                Finding("warning", "not-checked", cause, "Run this inside it too.", place),
                checkout.read_name(name) or b"",
            )


def _is_chart_template(checkout: Checkout, name: str) -> bool:
    starts = (match.start() for match in re.finditer("(?:^|/)templates/", name))
    return any(join(name[:start], "Chart.yaml") in checkout.artifact.files for start in starts)


def is_exported(checkout: Checkout, name: str) -> bool:
    """Whether the file is in a subchart that `export` made."""
    starts = (match.start() for match in re.finditer("(?:^|/)charts/", name))
    return any(join(name[:start], EXPORT_MARKER) in checkout.artifact.files for start in starts)


def is_stray_crd_file(checkout: Checkout, name: str) -> bool:
    """Whether the kustomization beside it, or above its vendor/, would have to list it."""
    folders = [name[: match.start()] for match in re.finditer(f"(?:^|/){VENDOR}/", name)]
    return any(map(checkout.artifact.kustomizations_in, (*folders, posixpath.dirname(name))))


def is_hidden(name: str) -> bool:
    return "/." in f"/{name}"


def is_below(name: str, folders: Collection[str]) -> bool:
    return any(not folder or name == folder or name.startswith(f"{folder}/") for folder in folders)
