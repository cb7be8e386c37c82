"""Finding a program, and asking it each question once: per run, and through the cache."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.fetch.network import Network
from vendor_crds.files.once import Once
from vendor_crds.findings import Failure
from vendor_crds.programs.installer import Installer
from vendor_crds.programs.program import Program, version_in, version_of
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
    """Any thread may use it."""

    def __init__(self, sandbox: Sandbox, cache: Cache | None, installer: Installer) -> None:
        self._sandbox = sandbox
        self._cache = cache
        self._installer = installer
        self._once = Once()

    def locate(self, program: Program, version: str = "") -> str:
        """The path of a program that fits: the PATH's, else one from conda-forge.

        `version` asks for that minor release. Raises a `Failure` if none can be had.
        """
        wanted = program.at(version)
        return self._once(("path", wanted), lambda: self._find_or_install(wanted))

    def identity(self, program: Program, version: str = "") -> str:
        """What tells the located program from its other versions, for the key of a cache."""
        path = self.locate(program, version)
        # The size tells apart two builds from source, which may claim the same version.
        return self._once(
            ("identity", path),
            lambda: f"{program.name} {self._version(program, path)} {os.path.getsize(path)}",
        )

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
        question = json.dumps([program.label, *arguments, digest, time_zone])

        def ask() -> bytes | Refusal:
            result = self._sandbox.run([self.locate(program), *arguments], files(), time_zone)
            if result.status == 0:
                return result.output
            if not _is_refusal(program, result):
                raise _trouble(program, result)
            return Refusal(result.errors)

        def recall_or_ask() -> bytes | Refusal:
            if self._cache is None:
                return ask()
            key = f"{self.identity(program)} {question}"
            if (output := self._cache.get("built", key)) is not None:
                return output
            answer = ask()
            if isinstance(answer, bytes):
                self._cache.put("built", key, answer)
            return answer

        return self._once(question, recall_or_ask)

    def _find_or_install(self, program: Program) -> str:
        path = shutil.which(program.name)
        fault = self._fault(program, path) if path else ""
        if path and not fault:
            return path
        try:
            return self._installer.provide(program, lambda kept: self._fault(program, kept))
        except Failure as failure:
            problem = failure.finding
            cause = f"{program.label} is needed, and cannot be installed: {problem.cause}"
            cause += f"\nThe {program.name} on the PATH {fault}" if path else ""
            put = f"{'Or put' if problem.remedy else 'Put'} {program.label} on the PATH."
            raise Failure("program-missing", cause, f"{problem.remedy} {put}".strip()) from None

    def _fault(self, program: Program, path: str) -> str:
        """Why the program at `path` does not fit, if it does not."""
        try:
            version = version_in(self._version(program, path))
        except Failure as failure:
            return f"does not work: {failure.finding.cause}"
        if not version:
            return "does not tell its version"
        return "" if program.fits(version) else f"is version {version}"

    def _version(self, program: Program, path: str) -> str:
        def ask() -> bytes:
            result = self._sandbox.run([path, *program.version_arguments], {})
            if result.status:
                raise _trouble(program, result, quote=result.errors[-_MOST_ERROR_CHARACTERS:])
            return result.output

        # With the inode, since an install may replace a damaged file during the run.
        key = ("version", path, os.stat(path).st_ino)
        return self._once(key, lambda: version_of(program, path, ask, self._cache))


@contextmanager
def standalone_programs(*, installs: bool = True) -> Iterator[Programs]:
    """For a command with no flags for the network. VENDOR_CRDS_MIRRORS holds. Nothing is cached."""
    with Network((), timeout=60, jobs=1) as network, Sandbox() as sandbox:
        yield Programs(sandbox, None, Installer(network if installs else None))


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
