"""A sync of several sources verifies them in helper processes."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial

import pytest

from tests.support.samples import crd, source

ADDRESSES = [f"https://files.example/app{number}/v1.0.0/crds.yaml" for number in range(5)]


@pytest.fixture(autouse=True)
def five_sources(repo, upstream):
    for number, address in enumerate(ADDRESSES):
        upstream[address] = crd(f"app{number}")
    repo.declare(*map(source, ADDRESSES))


@contextmanager
def stalled_sync(repo, upstream):
    """A running sync whose first download is answered when `resume` is set."""
    asked, resume = threading.Event(), threading.Event()

    def answer_later(handler):
        asked.set()
        resume.wait(30)
        handler.answer(200, crd("app0").encode())

    upstream[ADDRESSES[0]] = answer_later
    argv = [sys.executable, "-m", "vendor_crds", "sync"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell starts a background job, such as these tests, with Ctrl-C ignored.
    allow_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        argv, cwd=repo.path, env=repo.env, start_new_session=True, preexec_fn=allow_ctrl_c, **pipes
    ) as process:
        try:
            assert asked.wait(30)
            yield process, resume
        finally:
            resume.set()
            process.kill()


def test_refusal_in_a_helper_keeps_its_place_and_cause(repo, upstream):
    upstream[ADDRESSES[3]] = "<html>Not here</html>"
    finding = repo.refuses("sync").one("content-invalid")
    assert "HTML page" in finding["message"]
    assert ADDRESSES[3] in repo.read().splitlines()[finding["line"] - 1]


def test_helpers_end_with_a_killed_sync(repo, upstream):
    with stalled_sync(repo, upstream) as (process, _):
        process.kill()
        process.communicate(timeout=20)  # The pipes stay open for as long as a helper lives.
    assert repo.run("sync").json["changed"]


def test_ctrl_c_prints_no_traceback(repo, upstream):
    with stalled_sync(repo, upstream) as (process, _):
        time.sleep(0.2)  # Lets the helpers start.
        os.killpg(process.pid, signal.SIGINT)
        output, errors = process.communicate(timeout=20)
    assert b"interrupted" in output
    assert not errors
    assert not repo.vendored()


@pytest.mark.skipif(sys.platform != "linux", reason="finds the helpers in /proc")
def test_sync_outlives_a_killed_helper(repo, upstream):
    with stalled_sync(repo, upstream) as (process, resume):
        with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
            os.kill(int(children.read().split()[0]), signal.SIGKILL)
        resume.set()
        _, errors = process.communicate(timeout=20)
    assert (process.returncode, errors) == (0, b"")
    assert len(repo.vendored()) == len(ADDRESSES)
