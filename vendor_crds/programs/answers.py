"""Asking kustomize or helm each question once: per run, and across runs through the cache."""

from __future__ import annotations

import json
import re
import shutil
import signal
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.files.once import Once
from vendor_crds.findings import Failure
from vendor_crds.programs.program import Program, version_of
from vendor_crds.programs.sandbox import Sandbox
from vendor_crds.subprocesses import Result

if TYPE_CHECKING:
    from vendor_crds.files.cache import Cache

# Go's words for the system's errors. The programs report these as they report bad input.
_MACHINE_TROUBLE = re.compile(
    r"no space left on device|disk quota exceeded|input/output error|read-only file system"
    r"|too many open files|cannot allocate memory|resource temporarily unavailable"
    r"|context canceled"
)
_MOST_ERROR_CHARACTERS = 300


class Refusal(NamedTuple):
    """The program worked, and found fault with its input."""

    errors: str


class Programs:
    def __init__(self, sandbox: Sandbox, cache: Cache | None) -> None:
        self._sandbox = sandbox
        self._cache = cache
        self._once = Once()

    def is_installed(self, program: Program) -> bool:
        return self._path(program) != ""

    def run(
        self,
        program: Program,
        arguments: Sequence[str],
        digest: str,
        files: Callable[[], Mapping[str, bytes]],
        time_zone: str = "UTC",
    ) -> bytes | Refusal:
        """The program's output. Trouble on this machine raises a `Failure`, and is not cached.

        `digest` stands for the files, which are gathered only if the program has to run.
        """
        question = json.dumps([program.name, *arguments, digest, time_zone])

        def ask() -> bytes | Refusal:
            result = self._sandbox.run([self._path(program), *arguments], files(), time_zone)
            if result.status == 0:
                return result.output
            self._version(program)  # A broken shim may sound like the program, but fails this too.
            if not _is_refusal(program, result):
                raise _trouble(program, result)
            return Refusal(result.errors)

        def recall_or_ask() -> bytes | Refusal:
            if self._cache is None:
                return ask()
            key = f"{self._version(program)} {question}"
            if (output := self._cache.get("built", key)) is not None:
                return output
            answer = ask()
            if isinstance(answer, bytes):
                self._cache.put("built", key, answer)
            return answer

        return self._once(question, recall_or_ask)

    def _path(self, program: Program) -> str:
        return self._once(("path", program), lambda: shutil.which(program.name) or "")

    def _version(self, program: Program) -> str:
        path = self._path(program)

        def ask() -> bytes:
            result = self._sandbox.run([path, *program.version_arguments], {})
            if result.status:
                raise _trouble(program, result, quote=result.errors[-_MOST_ERROR_CHARACTERS:])
            return result.output

        return self._once(("version", program), lambda: version_of(program, path, ask, self._cache))


def _is_refusal(program: Program, result: Result) -> bool:
    lines = result.errors.splitlines()
    says_why = any(line.startswith(program.error_prefix) for line in lines)
    return result.status == 1 and says_why and not _MACHINE_TROUBLE.search(result.errors)


def _trouble(program: Program, result: Result, quote: str = "") -> Failure:
    """The program's errors are not quoted by default, since a crash may print a Secret."""
    command = " ".join([program.name, *program.version_arguments])
    if result.status < 0:
        reason = signal.strsignal(-result.status) or "unknown"
        cause = f"{program.name} was ended by signal {-result.status} ({reason})"
        remedy = "Run again. If it repeats, check the machine's memory, and what ends its programs."
    elif trouble := _MACHINE_TROUBLE.search(result.errors):
        cause = f"{program.name} could not work on this machine: {trouble[0]}"
        remedy = "Check the machine's disk, TMPDIR, memory and limits, and run again."
    else:
        cause = f"{program.name} crashed or could not start, with exit status {result.status}"
        remedy = f"Check that `{command}` works in this folder, or try another version."
    return Failure("render-failed", f"{cause}\n{quote}".strip(), remedy)
