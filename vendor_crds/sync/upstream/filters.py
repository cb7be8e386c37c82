"""From a download to the files to vendor: `only`, `include`, `exclude` and `split`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from vendor_crds.files.digest import sha256
from vendor_crds.findings import Failure, Finding, count, some
from vendor_crds.kube.objects import CRD_MARK
from vendor_crds.kube.yamlio import load_first
from vendor_crds.sources.options import Options, matches_any
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream.documents import Piece, is_too_odd_for_kustomize
from vendor_crds.sync.upstream.parsers import Cut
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
    resolved: Mapping[str, str]
    outputs: Sequence[Output]
    notes: Sequence[Finding]
    transformations: frozenset[str]


def select(download: Download, request: Request, cut: Cut) -> Fetched:
    notes = list(download.notes)
    pieces = list(_pieces(download, cut, notes))
    kept = _filter(pieces, request.options, download.is_chart, notes)
    unique = _without_repeats(kept)
    if problems := [f"the CRD {piece.name} {piece.gap}" for piece in unique if piece.gap]:
        remedy = "The file is cut short or too old; pin a newer version, or drop it with exclude=."
        raise Failure("content-invalid", "\n".join(problems[:5]), remedy)
    notes += _remarks(unique)
    if request.address.kind != "file" or request.options.has("split"):
        outputs = [_output(_file_name(piece), piece.text, [piece]) for piece in unique]
    elif len(unique) == len(pieces):
        if is_too_odd_for_kustomize(download.texts[""]):
            cause = "it is valid YAML, but in a form that Kustomize cannot read"
            raise Failure(
                "content-invalid", cause, "Add `# vendor-crds: split`, which rewrites it."
            )
        outputs = [_output("", download.texts[""], unique)]
    else:
        texts = (piece.text.removesuffix(b"\n") + b"\n" for piece in unique)
        outputs = [_output("", b"---\n".join(texts), unique)]
    return Fetched(download.resolved, outputs, notes, download.transformations)


def _pieces(download: Download, cut: Cut, notes: list[Finding]) -> Iterator[Piece]:
    skipped = []
    for origin, text in download.texts.items():
        try:
            yield from cut(text, origin, download.is_chart)
        except Failure as failure:
            # A broken CRD file must never pass for a file that was no manifest to begin with.
            if (CRD_MARK in text and _MEANT_AS_CRD.search(text)) or not (
                download.mixed or download.is_chart
            ):
                if download.mixed:
                    remedy = "Choose the files that hold the plain CRDs with path=."
                    failure.finding = failure.finding._replace(remedy=remedy)
                raise
            skipped.append(origin)
    if skipped:
        cause = f"left out {count(len(skipped), 'file')} with no Kubernetes object: {some(skipped)}"
        notes.append(Finding("notice", "file-skipped", cause))


def _filter(
    pieces: list[Piece], options: Options, is_chart: bool, notes: list[Finding]
) -> list[Piece]:
    names = [piece.name for piece in pieces if piece.is_crd]
    for option in ("include", "exclude"):
        idle = (glob for glob in options(option) if not any(fnmatchcase(it, glob) for it in names))
        notes += (unmatched(option, glob, "CRD") for glob in idle)
    include, exclude = options("include"), options("exclude")
    only_crds = is_chart or options.has("only") or bool(include)
    kept = [
        piece
        for piece in pieces
        if (
            matches_any(piece.name, include or ["*"]) and not matches_any(piece.name, exclude)
            if piece.is_crd
            else not only_crds
        )
    ]
    if not kept:
        filters = " ".join(options.canonical())
        cause = f"nothing is left after `{filters}`" if pieces else "it holds no Kubernetes object"
        remedy = f"Its CRDs are: {some(names)}." if names else "It holds no CRD; check the address."
        raise Failure("content-invalid", cause, remedy)
    return kept


def _without_repeats(pieces: list[Piece]) -> list[Piece]:
    """Kustomize refuses an object twice. Copies that say the same thing become one."""
    first: dict[str, Piece] = {}
    for piece in pieces:
        earlier = first.setdefault(piece.identity, piece)
        if earlier.text != piece.text and load_first(earlier.text) != load_first(piece.text):
            raise Failure(
                "duplicate-object",
                f"it holds two different copies of {piece.kind} {piece.name}",
                "Choose one with path=, or drop both with exclude= or only=crds.",
            )
    return list(first.values())


def _remarks(pieces: list[Piece]) -> Iterator[Finding]:
    if hooked := [piece.name for piece in pieces if piece.had_hooks]:
        yield Finding(
            "notice", "hooks-dropped", f"dropped helm.sh/hook annotations: {some(hooked)}"
        )
    if others := [piece for piece in pieces if not piece.is_crd]:
        kinds = Counter(piece.kind for piece in others)
        listed = ", ".join(f"{kind} ({number})" for kind, number in sorted(kinds.items()))
        remedy = "To vendor the CRDs alone, add `# vendor-crds: only=crds` below the address."
        yield Finding("notice", "other-objects", f"kept objects that are no CRDs: {listed}", remedy)


def _file_name(piece: Piece) -> str:
    parts = [piece.name] if piece.is_crd else [piece.kind.lower(), piece.namespace, piece.name]
    return "_".join(filter(None, parts)) + ".yaml"


def _output(name: str, content: bytes, pieces: list[Piece]) -> Output:
    crds = [piece for piece in pieces if piece.is_crd]
    return Output(
        name,
        content,
        sha256(content),
        {piece.name: piece.served or () for piece in crds},
        sorted(piece.identity for piece in pieces if not piece.is_crd),
        {piece.name: sha256(piece.text.strip()) for piece in crds},
    )
