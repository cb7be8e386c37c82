"""Building a folder with the real Kustomize, or saying why it cannot be built."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.artifacts.parsing import Parser, placed
from vendor_crds.findings import Failure, some
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import KubeObject, Origin
from vendor_crds.kube.values import JsonObject
from vendor_crds.kube.yamlio import Document
from vendor_crds.kustomize import growth, plain
from vendor_crds.kustomize.copying import Stager
from vendor_crds.kustomize.plain import Built
from vendor_crds.kustomize.references import Place
from vendor_crds.kustomize.scratch_copy import STAGED, TOP, Staged
from vendor_crds.kustomize.tracing import Tracer, unmarked
from vendor_crds.model import secrets
from vendor_crds.programs.answers import Programs
from vendor_crds.programs.sandbox import SCRATCH, Sandbox

if TYPE_CHECKING:
    from vendor_crds.downloads.downloader import Downloads

# Gets the folder's kustomization, or None if it has none, and gives the one to build.
Edit = Callable[[JsonObject | None], JsonObject]

_STAGED_PATH = re.compile(
    rf"(?:(?<![^\s'\"\[])[^\s'\"\[]*/)?{STAGED}(\d+)(?:\.yaml|/kustomization\.yaml)?"
)
_NESTED_ERROR = re.compile(rf".*(?:accumulation of path|merging from path) '{STAGED}(\d+)': ", re.S)
_ANCHOR = re.compile(rb"[\s\[,{]&\w")
_MOST_ERROR_CHARACTERS = 600


class Build(NamedTuple):
    objects: list[Built]
    staged: Staged
    # With a failure, the objects stand as they are written.
    failure: Failure | None = None
    # Whether Kustomize has run, so that each object's text is its own.
    has_run: bool = False


class Kustomize:
    def __init__(self, programs: Programs, parser: Parser, downloads: Downloads | None) -> None:
        self._programs = programs
        self._parser = parser
        self._downloads = downloads

    @cached_property
    def _command(self) -> list[str] | None:
        if program := shutil.which("kustomize"):
            return [program, "build"]
        if program := shutil.which("kubectl"):
            return [program, "kustomize"]
        return None

    def stage(self, place: Place, edit: Edit | None = None) -> Staged:
        return Stager(self._downloads, self._plugin_configs).stage(place, edit)

    def build(
        self, place: Place, edit: Edit | None = None, *, is_substituted: bool = False
    ) -> Build:
        return self.build_staged(self.stage(place, edit), is_substituted=is_substituted)

    def build_staged(self, staged: Staged, *, is_substituted: bool = False) -> Build:
        parser = self._parser
        try:
            if staged.failures:
                raise staged.failures[0]
            if staged.features or (self._command and self._is_beyond_us(staged, is_substituted)):
                return Build(self._run(staged), staged, has_run=True)
            objects = plain.as_written(staged, parser)
            failure = next(plain.failures(staged, parser), None) or plain.duplicate(objects)
            return Build(objects, staged, failure)
        except Failure as failure:
            return Build(plain.as_written(staged, parser), staged, failure)

    def _is_beyond_us(self, staged: Staged, is_substituted: bool) -> bool:
        return any(plain.failures(staged, self._parser)) or plain.needs_kustomize(
            staged, self._parser, is_substituted=is_substituted
        )

    def _plugin_configs(self, staged: Staged) -> list[JsonObject]:
        if staged.holes:
            raise staged.holes[0].failure
        if staged.features or staged.failures:
            build = self.build_staged(staged)
            if build.failure:
                raise build.failure
            return [built.body for built in build.objects]
        # Such files are often marked local-config, which only a finished build leaves out.
        documents = staged.inputs.values()
        return [found.body for document in documents for found in self._parser.objects(*document)]

    def _run(self, staged: Staged) -> list[Built]:
        if self._command is None:
            if failure := next(plain.failures(staged, self._parser), None):
                raise failure
            cause = f"it uses {some(sorted(staged.features))}, which only Kustomize can build"
            raise Failure("program-missing", cause, "Put kustomize or kubectl on the PATH.")
        self._refuse_alias_bombs(staged)
        growth.refuse_exploding_patches(staged.edits)
        argv = [*self._command, os.path.join(SCRATCH, TOP)]
        result = self._programs.run(argv, staged.digest, lambda: staged.files)
        if result.status:
            raise next(plain.failures(staged, self._parser), _explained(result.errors, staged))
        tracer = Tracer(staged, self._parser)
        return [self._traced(document.text, tracer) for document in yamlio.split(result.output)]

    def _refuse_alias_bombs(self, staged: Staged) -> None:
        """Our parser names the file and line at once, where Kustomize would fill its memory."""
        for text, origin in staged.inputs.values():
            if b"&" in text and _ANCHOR.search(text):
                try:
                    list(self._parser.objects(text, origin))
                except Failure as failure:
                    if failure.finding.rule == "limit-exceeded":
                        raise

    def _traced(self, text: bytes, tracer: Tracer) -> Built:
        text, number = unmarked(text)
        body = self._parser.value(Document(text))
        found = KubeObject(body, Origin())
        if not (found.kind and found.name and body.get("apiVersion")):
            cause = f"the build holds an object with no apiVersion, kind or name: {found.label}"
            raise Failure("build-failed", cause, "Correct it, or keep its file out of the build.")
        return Built(body, tracer.origin(found, number), text)


def _explained(errors: str, staged: Staged) -> Failure:
    """Kustomize's innermost error, in the user's names, at the kustomization that it is about."""
    lines = [line for line in errors.splitlines() if not line.startswith("# Warning")]
    text, origin = "\n".join(lines).removeprefix("Error: "), staged.kustomizations[0]
    if nested := _NESTED_ERROR.match(text):
        text, origin = text[nested.end() :], staged.kustomizations.get(int(nested[1]), origin)
    text = _STAGED_PATH.sub(lambda match: staged.label(int(match[1]), match[0]), text)
    text = secrets.without_secrets(text, staged)[:_MOST_ERROR_CHARACTERS]
    remedy = "Correct the kustomization, or the patch that no longer fits."
    found = Failure("build-failed", f"Kustomize failed: {text}", remedy)
    return placed(found, origin)


@contextmanager
def local_kustomize() -> Iterator[Kustomize]:
    """For the commands that build a folder by itself. It downloads and caches nothing."""
    with Sandbox() as sandbox:
        yield Kustomize(Programs(sandbox, None), Parser(None), None)
