"""Building a folder with the real Kustomize, or saying why it cannot be built."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.artifacts.parsing import Parser, placed
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import KubeObject, Origin
from vendor_crds.kube.values import JsonObject
from vendor_crds.kube.yamlio import Document
from vendor_crds.kustomize import growth, plain, secret_values
from vendor_crds.kustomize.copying import Copier
from vendor_crds.kustomize.plain import Built
from vendor_crds.kustomize.references import Place
from vendor_crds.kustomize.scratch_copy import PREFIX, TOP, ScratchCopy
from vendor_crds.kustomize.tracing import Tracer, unmarked
from vendor_crds.programs.answers import Programs, Refusal, standalone_programs
from vendor_crds.programs.program import KUSTOMIZE
from vendor_crds.programs.sandbox import SCRATCH

if TYPE_CHECKING:
    from vendor_crds.downloads.downloader import Downloads

# Gets the folder's kustomization, or None if it has none, and gives the one to build.
Edit = Callable[[JsonObject | None], JsonObject]

_COPY_PATH = re.compile(
    rf"(?:(?<![^\s'\"\[])[^\s'\"\[]*/)?{PREFIX}(\d+)(?:\.yaml|/kustomization\.yaml)?"
)
_NESTED_ERROR = re.compile(rf".*(?:accumulation of path|merging from path) '{PREFIX}(\d+)': ", re.S)
_ANCHOR = re.compile(rb"[\s\[,{]&\w")
_MOST_ERROR_CHARACTERS = 600


class Build(NamedTuple):
    objects: list[Built]
    scratch: ScratchCopy
    # With a failure, the listed files stand in for the objects, to show what the gap holds.
    failure: Failure | None = None
    # Whether Kustomize has run. Each object's text is then its output, not the file's.
    has_run: bool = False


class Kustomize:
    def __init__(self, programs: Programs, parser: Parser, downloads: Downloads | None) -> None:
        self._programs = programs
        self._parser = parser
        self._downloads = downloads

    def copy(self, place: Place, edit: Edit | None = None) -> ScratchCopy:
        return Copier(self._downloads, self._plugin_configs).copy(place, edit)

    def build(
        self, place: Place, edit: Edit | None = None, *, is_substituted: bool = False
    ) -> Build:
        return self.build_copy(self.copy(place, edit), is_substituted=is_substituted)

    def build_copy(self, scratch: ScratchCopy, *, is_substituted: bool = False) -> Build:
        parser = self._parser
        try:
            if scratch.failures:
                raise scratch.failures[0]
            if scratch.features or self._needs_program(scratch, is_substituted):
                return Build(self._run(scratch), scratch, has_run=True)
            objects = plain.as_written(scratch, parser)
            return Build(objects, scratch, plain.duplicate(objects))
        except Failure as failure:
            return Build(plain.as_written(scratch, parser), scratch, failure)

    def _needs_program(self, scratch: ScratchCopy, is_substituted: bool) -> bool:
        return any(plain.failures(scratch, self._parser)) or plain.needs_kustomize(
            scratch, self._parser, is_substituted=is_substituted
        )

    def _plugin_configs(self, scratch: ScratchCopy) -> list[JsonObject]:
        if scratch.holes:
            raise scratch.holes[0].failure
        if scratch.features or scratch.failures:
            build = self.build_copy(scratch)
            if build.failure:
                raise build.failure
            return [built.body for built in build.objects]
        # Such files are often marked local-config, which only a finished build leaves out.
        documents = scratch.inputs.values()
        return [config.body for document in documents for config in self._parser.objects(*document)]

    def _run(self, scratch: ScratchCopy) -> list[Built]:
        try:
            self._programs.locate(KUSTOMIZE)
        except Failure as missing:
            raise next(plain.failures(scratch, self._parser), missing) from None
        self._refuse_alias_bombs(scratch)
        growth.refuse_exploding_patches(scratch.edits)
        arguments = ["build", os.path.join(SCRATCH, TOP)]
        answer = self._programs.run(KUSTOMIZE, arguments, scratch.digest, lambda: scratch.files)
        if isinstance(answer, Refusal):
            raise next(plain.failures(scratch, self._parser), _explained(answer.errors, scratch))
        tracer = Tracer(scratch, self._parser)
        return [self._traced(document.text, tracer) for document in yamlio.split(answer)]

    def _refuse_alias_bombs(self, scratch: ScratchCopy) -> None:
        """Refuse YAML whose aliases expand without bound, before Kustomize fills its memory."""
        for text, origin in scratch.inputs.values():
            if b"&" in text and _ANCHOR.search(text):
                try:
                    list(self._parser.objects(text, origin))
                except Failure as failure:
                    if failure.finding.rule == "limit-exceeded":
                        raise

    def _traced(self, text: bytes, tracer: Tracer) -> Built:
        text, number = unmarked(text)
        body = self._parser.value(Document(text))
        built = KubeObject(body, Origin())
        if not (built.kind and built.name and body.get("apiVersion")):
            cause = f"the build holds an object with no apiVersion, kind or name: {built.label}"
            raise Failure("build-failed", cause, "Correct it, or keep its file out of the build.")
        return Built(body, tracer.origin(built, number), text)


def _explained(errors: str, scratch: ScratchCopy) -> Failure:
    """Kustomize's innermost error, in the user's names, at the kustomization that it is about."""
    lines = [line for line in errors.splitlines() if not line.startswith("# Warning")]
    text, origin = "\n".join(lines).removeprefix("Error: "), scratch.kustomizations[0]
    if nested := _NESTED_ERROR.match(text):
        text, origin = text[nested.end() :], scratch.kustomizations.get(int(nested[1]), origin)
    text = _COPY_PATH.sub(lambda match: scratch.label(int(match[1]), match[0]), text)
    text = secret_values.without_secrets(text, scratch)[:_MOST_ERROR_CHARACTERS]
    remedy = "Correct the kustomization, or the patch that no longer fits."
    return placed(Failure("build-failed", f"Kustomize failed: {text}", remedy), origin)


@contextmanager
def local_kustomize(*, installs: bool) -> Iterator[Kustomize]:
    """For the commands that build a folder by itself. It fetches no entry, and caches nothing."""
    with standalone_programs(installs=installs) as programs:
        yield Kustomize(programs, Parser(None), None)
