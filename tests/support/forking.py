"""Runs the product in a Python that has imported it, since starting one outlasts most commands.

That Python is not pytest's, so each run has its own folder, variables, streams and signals.
FRESH_PYTHON=1 starts a new interpreter every time instead.
"""

import atexit
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections import deque
from pathlib import Path
from tempfile import TemporaryFile

SERVER = Path(__file__).with_name("fork_server.py")
FORKED = (
    ["-m", "vendor_crds"],
    ["-m", "vendor_crds.action"],
    [str(SERVER.parent / "interfere.py")],
)
READ_WHEN_PYTHON_STARTS = ("PYTHON", "LC_", "TZ", "LD_", "GIT_PYTHON")
LANG = "C.UTF-8"
FRESH_PYTHON = bool(os.environ.get("FRESH_PYTHON"))

_idle_servers = deque()


class ForkServer:
    def __init__(self):
        self._connection, theirs = socket.socketpair()
        self._answers = self._connection.makefile("rb")
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", SERVER, str(theirs.fileno())],
                env={"PATH": os.environ["PATH"], "LANG": LANG},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        atexit.register(self._stop)

    def run(self, argv, cwd, env, timeout):
        env = {name: os.fspath(value) for name, value in env.items()}
        with (
            TemporaryFile("w+") as request,
            TemporaryFile("w+", encoding="utf-8") as output,
            TemporaryFile("w+", encoding="utf-8") as errors,
        ):
            json.dump({"arguments": argv[1:], "cwd": os.path.abspath(cwd), "env": env}, request)
            request.seek(0)
            self._connection.settimeout(timeout)
            descriptors = [file.fileno() for file in (request, output, errors)]
            socket.send_fds(self._connection, [b"."], descriptors)
            child = int(self._answers.readline())
            try:
                status = int(self._answers.readline())
            except BaseException:
                os.kill(child, signal.SIGKILL)
                raise
            output.seek(0)
            errors.seek(0)
            return subprocess.CompletedProcess(argv, status, output.read(), errors.read())

    def _stop(self):
        self._process.kill()
        self._process.wait()


def run(argv, *, cwd, env, timeout, **options):
    """`subprocess.run`, with the output captured as text."""
    if options or not _can_fork(argv, env):
        options |= {"capture_output": True, "encoding": "utf-8"}
        return subprocess.run(argv, cwd=cwd, env=env, timeout=timeout, **options)
    # Two servers take turns. Their hash seeds differ, so output that depends on a set's order
    # still differs from one run to the next.
    server = _idle_servers.popleft() if len(_idle_servers) > 1 else ForkServer()
    done = server.run(argv, cwd, env, timeout)
    _idle_servers.append(server)
    return done


def _can_fork(argv, env):
    return (
        not FRESH_PYTHON
        and argv[0] == sys.executable
        and any(argv[1 : 1 + len(start)] == start for start in FORKED)
        and env.get("LANG") == LANG
        and not any(name.startswith(READ_WHEN_PYTHON_STARTS) for name in env)
        # GitPython looks for git as it is imported.
        and shutil.which("git", path=env.get("PATH", ""))
    )
