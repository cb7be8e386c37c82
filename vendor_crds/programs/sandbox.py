"""Running kustomize or helm on untrusted input: in a scratch folder, and within limits."""

from __future__ import annotations

import fcntl
import os
import re
import selectors
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vendor_crds import limits
from vendor_crds.findings import Failure
from vendor_crds.subprocesses import Result

SCRATCH = "\0scratch"
_SCRATCH_IN_CSV = "\0csv"

# The shell only sets the limits. The program and its arguments pass through it unread.
_WITH_LIMITS = '{ ulimit -d "$1"; ulimit -f "$2"; } 2>/dev/null; shift 2; exec "$@"'
_OUT_OF_MEMORY = re.compile(
    r"(?m)^(fatal error: .*memory|runtime: .*memory|runtime/cgo: "
    # Go's garbage collector crashes like this when it is the first to be refused memory.
    r"|SIGSEGV: .*\nPC=.*\n\ngoroutine 0 .*\nruntime\.)"
)
_PIPE_BYTES = limits.MIB
_POLL_SECONDS = 1
_ERROR_BYTES = 256 * 1024
# Nothing can listen on port 0.
_NO_PROXY = "http://127.0.0.1:0"
_SHIM_VARIABLES = ("ASDF_", "MISE_", "AQUA_", "XDG_")
_CONFIG_FOLDERS = (
    "KUBECONFIG",
    "KUSTOMIZE_PLUGIN_HOME",
    "HELM_CONFIG_HOME",
    "HELM_CACHE_HOME",
    "HELM_DATA_HOME",
    "DOCKER_CONFIG",
)
_EXCEEDS = "the build exceeds the limit of"
_SPLIT_UP = "Look for a base, patch or template that repeats itself, or split the build up."


class TimedOut(limits.OurLimit):
    """The program was stopped at the time limit."""


class _Bounds(NamedTuple):
    seconds: float
    memory: int
    output: int

    @classmethod
    def of(cls, files: Mapping[str, bytes], seconds: float | None) -> _Bounds:
        size = sum(map(len, files.values())) // limits.MIB
        memory = limits.BUILD_MEMORY_BYTES + size * limits.BUILD_MEMORY_BYTES_FOR_EACH
        return cls(
            seconds or limits.BUILD_SECONDS + size * limits.BUILD_SECONDS_FOR_EACH,
            memory,
            limits.BUILD_OUTPUT_BYTES + size * limits.BUILD_OUTPUT_BYTES_FOR_EACH,
        )


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Sandbox:
    """Use it in a `with` block, whose end stops whatever still runs and removes the files."""

    def __init__(self, seconds: float | None = None) -> None:
        """`seconds` replaces the time limit of each run."""
        self._seconds = seconds
        self._slots = threading.Semaphore(cores())
        self._running: dict[int, str] = {}
        self._is_closed = False

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        for pid, folder in list(self._running.items()):
            _kill(pid)
            shutil.rmtree(folder, ignore_errors=True)

    def run(
        self, argv: Sequence[str], files: Mapping[str, bytes], time_zone: str = "UTC"
    ) -> Result:
        """`SCRATCH` in an argument stands for a new folder that holds `files`, and no more.

        The working folder stays the user's, where a version manager looks for its settings.
        """
        with self._slots:
            if self._is_closed:
                raise KeyboardInterrupt
            try:
                with tempfile.TemporaryDirectory(prefix="vendor-crds-") as scratch:
                    return self._run_in(scratch, argv, files, time_zone)
            except OSError as error:
                cause = f"{os.path.basename(argv[0])} cannot be started: {error.strerror}"
                remedy = "Check the machine's disk, TMPDIR, memory and limits, and run again."
                raise Failure("render-failed", cause, remedy) from None

    def _run_in(
        self, scratch: str, argv: Sequence[str], files: Mapping[str, bytes], time_zone: str
    ) -> Result:
        _lay_out(Path(scratch), files)
        in_csv = scratch.replace('"', '""')
        command = [word.replace(SCRATCH, scratch).replace(_SCRATCH_IN_CSV, in_csv) for word in argv]
        bounds = _Bounds.of(files, self._seconds)
        with _start(command, Path(scratch), time_zone, bounds) as process:
            self._running[process.pid] = scratch
            try:
                status, output, errors = _finish(process, bounds)
            except BaseException:
                _kill(process.pid)
                raise
            finally:
                del self._running[process.pid]
        if status and _OUT_OF_MEMORY.search(errors):
            cause = f"{_EXCEEDS} {bounds.memory // limits.MIB} MiB of memory"
            raise limits.OurLimit("limit-exceeded", cause, _SPLIT_UP)
        for spelling in (os.path.realpath(scratch), scratch):
            errors = errors.replace(f"{spelling}/", "")
        return Result(status, output, errors)


def values_flag(name: str) -> str:
    """For a file in the scratch folder. Helm reads this flag as CSV, and TMPDIR may hold commas."""
    return f'--values="{_SCRATCH_IN_CSV}/{name}"'


def exceeded(limit: str) -> Failure:
    return Failure("limit-exceeded", f"{_EXCEEDS} {limit}", _SPLIT_UP)


def _lay_out(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files below a folder. The caller has checked that no name leads out of it."""
    try:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        cause = f"cannot unpack into a temporary folder: {error.strerror}"
        raise Failure("write-failed", cause, "Free some space, or set TMPDIR.") from None


def _start(
    argv: Sequence[str], folder: Path, time_zone: str, bounds: _Bounds
) -> subprocess.Popen[bytes]:
    env = {
        # A version manager's shim needs these two to find the real program.
        "PATH": os.environ.get("PATH", ""),
        "HOME": os.environ.get("HOME", str(folder)),
        **{name: value for name, value in os.environ.items() if name.startswith(_SHIM_VARIABLES)},
        **dict.fromkeys(_CONFIG_FOLDERS, str(folder / ".none")),
        "KUBERC": "off",
        "HTTP_PROXY": _NO_PROXY,
        "HTTPS_PROXY": _NO_PROXY,
        "GIT_ALLOW_PROTOCOL": "none",
        # Go collects garbage less often, which is faster, until half of the memory is used.
        "GOGC": "400",
        "GOMEMLIMIT": str(bounds.memory // 2),
        "TZ": time_zone,
    }
    # A shell counts memory in KiB, and a file in blocks of 512 bytes.
    sizes = (bounds.memory // 1024, bounds.output // 512 + 1)
    # Pipes, not files: on a full disk, Helm would cut its output short and still exit with 0.
    return subprocess.Popen(
        ["/bin/sh", "-c", _WITH_LIMITS, "sh", *map(str, sizes), *argv],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )


def _finish(process: subprocess.Popen[bytes], bounds: _Bounds) -> Result:
    """Read what the program prints until it ends, or until it passes a limit."""
    assert process.stdout and process.stderr
    output, errors = bytearray(), bytearray()
    deadline = time.monotonic() + bounds.seconds
    timed_out = TimedOut("limit-exceeded", f"{_EXCEEDS} {bounds.seconds:g} s", _SPLIT_UP)
    if hasattr(fcntl, "F_SETPIPE_SZ"):
        with suppress(OSError):  # Each read waits for Python's lock, so few large ones are faster.
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, output)
        pipes.register(process.stderr, selectors.EVENT_READ, errors)
        while pipes.get_map():
            if (left := deadline - time.monotonic()) <= 0:
                raise timed_out
            has_ended = process.poll() is not None
            ready = pipes.select(0 if has_ended else min(left, _POLL_SECONDS))
            if has_ended and not ready:
                break  # A process that a shim left behind holds the pipes open.
            for pipe, _ in ready:
                if chunk := os.read(pipe.fd, _PIPE_BYTES):
                    pipe.data.extend(chunk)
                else:
                    pipes.unregister(pipe.fileobj)
            del errors[_ERROR_BYTES:]
            if len(output) > bounds.output:
                raise exceeded(f"{bounds.output // limits.MIB} MiB of output")
    try:
        status = process.wait(max(deadline - time.monotonic(), 0))
    except subprocess.TimeoutExpired:
        raise timed_out from None
    return Result(status, bytes(output), errors.decode(errors="replace").strip())


def _kill(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
