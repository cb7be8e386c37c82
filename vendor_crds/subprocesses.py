"""Running other programs: never through a shell, never reading from the terminal."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Failure


class Result(NamedTuple):
    status: int
    output: bytes
    errors: str


def run(
    argv: Sequence[str],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
) -> Result:
    """Raises TimeoutError after `timeout`, having ended the program and its children."""
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=timeout is not None,
        )
    except FileNotFoundError:
        raise Failure(
            "program-missing", f"{argv[0]} is not installed", f"Put {argv[0]} on the PATH."
        ) from None
    with process:
        try:
            output, errors = process.communicate(stdin, timeout)
        except BaseException as error:
            if timeout is not None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            if isinstance(error, subprocess.TimeoutExpired):
                raise TimeoutError(f"{argv[0]} did not finish within {timeout:g} s") from None
            raise
    return Result(process.returncode, output, errors.decode(errors="replace").strip())
