"""From a download to the files to vendor: `only`, `include`, `exclude` and `split`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from vendor_crds.files.digest import sha256
from vendor_crds.findings import Failure, Finding, count, some
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import CRD_MARK
from vendor_crds.kube.yamlio import load_first
from vendor_crds.options import Options, matches_any, quoted
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream.documents import Manifest
from vendor_crds.sync.upstream.picking import unmatched

_MEANT_AS_CRD = re.compile(rb"""(?m)^kind\s*:\s*["']?%s|openAPIV3Schema["']?\s*:""" % CRD_MARK)


class Output(NamedTuple):
    """One file to vendor. `name` is empty when the source is a single file."""

    name: str
    content: bytes
    sha256: str
    crds: Mapping[str, tuple[str, ...]]
    others: Sequence[str]
    # The digest of each CRD's own text, to tell which ones in a bundle changed.
    fingerprints: Mapping[str, str]


class Fetched(NamedTuple):
    """A download once it is verified and filtered: the files to vendor for one source."""

    resolved: Mapping[str, str]
    outputs: Sequence[Output]
    notes: Sequence[Finding]
    transformations: frozenset[str]


def select(
    download: Download, parsed: Sequence[list[Manifest] | Finding], request: Request
) -> Fetched:
    """`parsed` has the objects of each of the download's texts, or why it has none."""
    notes = list(download.notes)
    manifests = list(_manifests(download, parsed, notes))
    kept = _filter(manifests, request.options, download.is_chart, notes)
    unique = _without_repeats(kept, request.options("prefer"))
    if problems := [
        f"the CRD {manifest.name} {manifest.defect}" for manifest in unique if manifest.defect
    ]:
        remedy = "The file is cut short or too old; pin a newer version, or drop it with exclude=."
        raise Failure("content-invalid", "\n".join(problems[:5]), remedy)
    notes += _remarks(unique)
    if request.address.kind != "file" or request.options.has("split"):
        outputs = [_output(_file_name(manifest), manifest.text, [manifest]) for manifest in unique]
    elif len(unique) == len(manifests):
        if yamlio.is_too_odd_for_kustomize(download.texts[""]):
            cause = "it is valid YAML, but in a form that Kustomize cannot read"
            raise Failure(
                "content-invalid", cause, "Add `# vendor-crds: split`, which rewrites it."
            )
        outputs = [_output("", download.texts[""], unique)]
    else:
        texts = (manifest.text.removesuffix(b"\n") + b"\n" for manifest in unique)
        outputs = [_output("", b"---\n".join(texts), unique)]
    return Fetched(download.resolved, outputs, notes, download.transformations)


def _manifests(
    download: Download, parsed: Sequence[list[Manifest] | Finding], notes: list[Finding]
) -> Iterator[Manifest]:
    skipped = []
    for (origin, text), outcome in zip(download.texts.items(), parsed, strict=True):
        if not isinstance(outcome, Finding):
            yield from (manifest._replace(origin=origin) for manifest in outcome)
            continue
        # A broken CRD file must never pass for a file that was no manifest to begin with.
        is_meant_as_crd = CRD_MARK in text and _MEANT_AS_CRD.search(text)
        may_hold_other_files = download.mixed or download.is_chart
        if may_hold_other_files and not is_meant_as_crd:
            skipped.append(origin)
        elif download.mixed:
            remedy = "Choose the files that hold the plain CRDs with path=."
            raise Failure.of(outcome._replace(remedy=remedy))
        else:
            raise Failure.of(outcome)
    if skipped:
        cause = f"left out {count(len(skipped), 'file')} with no Kubernetes object: {some(skipped)}"
        notes.append(Finding("notice", "file-skipped", cause))


def _filter(
    manifests: list[Manifest], options: Options, is_chart: bool, notes: list[Finding]
) -> list[Manifest]:
    names = [manifest.name for manifest in manifests if manifest.is_crd]
    for option in ("include", "exclude"):
        for glob in options(option):
            if not any(fnmatchcase(name, glob) for name in names):
                notes.append(unmatched(option, glob, "CRD"))
    include, exclude = options("include"), options("exclude")
    only_crds = is_chart or options.has("only") or bool(include)

    def is_wanted(manifest: Manifest) -> bool:
        if not manifest.is_crd:
            return not only_crds
        is_included = not include or matches_any(manifest.name, include)
        return is_included and not matches_any(manifest.name, exclude)

    kept = [manifest for manifest in manifests if is_wanted(manifest)]
    if not kept:
        filters = " ".join(options.canonical())
        cause = f"nothing is left after `{filters}`"
        remedy = f"Its CRDs are: {some(names)}." if names else "It holds no CRD; check the address."
        if is_chart and not names:
            cause = "the chart renders no CRD"
            remedy = (
                "Switch them on with `set=`. If a Job applies them, use the project's CRD file."
            )
        if not manifests:
            cause = "it holds no Kubernetes object"
        raise Failure("content-invalid", cause, remedy)
    return kept


def _without_repeats(manifests: list[Manifest], prefer: list[str]) -> list[Manifest]:
    """Kustomize refuses an object twice. Copies that say the same thing become one."""
    first: dict[str, Manifest] = {}
    preferred: dict[str, Manifest] = {}
    for manifest in manifests:
        if matches_any(manifest.origin, prefer):
            preferred.setdefault(manifest.identity, manifest)
    for copy in manifests:
        manifest = preferred.get(copy.identity, copy)
        earlier = first.setdefault(manifest.identity, manifest)
        if earlier.text != manifest.text and load_first(earlier.text) != load_first(manifest.text):
            origins = dict.fromkeys((earlier.origin, manifest.origin))
            choices = " or ".join(quoted(f"prefer={origin or '*'}") for origin in origins)
            raise Failure(
                "duplicate-object",
                f"it holds two different copies of {manifest.kind} {manifest.name}",
                f"Choose one with {choices} (a file's first copy wins), "
                "or drop both with exclude= or only=crds.",
            )
    return list(first.values())


def _remarks(manifests: list[Manifest]) -> Iterator[Finding]:
    if hooked := [manifest.name for manifest in manifests if manifest.had_hooks]:
        yield Finding(
            "notice", "hooks-dropped", f"dropped helm.sh/hook annotations: {some(hooked)}"
        )
    if others := [manifest for manifest in manifests if not manifest.is_crd]:
        kinds = Counter(manifest.kind for manifest in others)
        listed = ", ".join(f"{kind} ({number})" for kind, number in sorted(kinds.items()))
        remedy = "To vendor the CRDs alone, add `# vendor-crds: only=crds` below the address."
        yield Finding("notice", "other-objects", f"kept objects that are no CRDs: {listed}", remedy)


def _file_name(manifest: Manifest) -> str:
    parts = (
        [manifest.name]
        if manifest.is_crd
        else [manifest.kind.lower(), manifest.namespace, manifest.name]
    )
    return "_".join(filter(None, parts)) + ".yaml"


def _output(name: str, content: bytes, manifests: list[Manifest]) -> Output:
    crds = [manifest for manifest in manifests if manifest.is_crd]
    return Output(
        name,
        content,
        sha256(content),
        {manifest.name: manifest.served or () for manifest in crds},
        sorted(manifest.identity for manifest in manifests if not manifest.is_crd),
        {manifest.name: sha256(manifest.text.strip()) for manifest in crds},
    )
