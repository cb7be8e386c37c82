"""When the throwaway server starts, where it listens, and that nothing of it is left."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.flux import verdict
from tests.support.workloads import deployment


@pytest.fixture
def starts(prod, tmp_path):
    """A file with a line for each start of etcd, which holds its process id and its parent's."""
    needs.programs("etcd", "kube-apiserver")
    log, real = tmp_path / "starts", shutil.which("etcd")
    log.touch()
    put_etcd(prod, f'echo $$ $PPID >> "{log}"; exec "{real}" "$@"')
    (tmp_path / "scratch").mkdir()
    prod.env["TMPDIR"] = str(tmp_path / "scratch")
    prod.write("apps/web.yaml", deployment("web"))
    prod.commit()
    return log


def put_etcd(repo, script):
    folder = repo.path.parent / "bin"
    folder.mkdir(exist_ok=True)
    version = f'case "$1" in --version) exec "{shutil.which("etcd")}" "$@";; esac'
    (folder / "etcd").write_text(f"#!/bin/sh\n{version}\n{script}\n")
    (folder / "etcd").chmod(0o755)
    repo.env["PATH"] = f"{folder}{os.pathsep}{repo.env['PATH']}"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def processes_of(session):
    listed = subprocess.run(
        ["ps", "-Aww", "-o", "pgid=,stat=,args="], capture_output=True, text=True
    )
    rows = (line.split(None, 2) for line in listed.stdout.splitlines())
    return [args for group, state, args in rows if group == session and "Z" not in state]


def test_it_starts_only_for_a_new_question(prod, starts):
    prod.write("apps/web.yaml", deployment("web", image="shop:2"))
    assert verdict(prod) == ("safe", set())
    assert starts.read_text() == ""
    prod.write("apps/web.yaml", deployment("web", app="new"))
    for _ in range(2):
        assert verdict(prod) == ("unsafe", {("field-immutable", "breaks")})
    [(_, keeper)] = map(str.split, starts.read_text().splitlines())
    assert processes_of(keeper) == []
    assert list(Path(prod.env["TMPDIR"]).iterdir()) == []


def test_it_listens_on_loopback_and_ends_when_we_are_killed(prod, starts):
    prod.write("apps/web.yaml", deployment("web", app="new"))
    argv = [sys.executable, "-m", "vendor_crds", "diff"]
    with subprocess.Popen(argv, cwd=prod.path, env=prod.env, start_new_session=True) as ours:
        _, keeper = wait_for(lambda: starts.read_text().split())
        [server] = wait_for(lambda: [one for one in processes_of(keeper) if "secure-port" in one])
        os.killpg(ours.pid, signal.SIGKILL)
    assert "--bind-address=127.0.0.1" in server and "--anonymous-auth=false" in server
    wait_for(lambda: not processes_of(keeper))
    assert list(Path(prod.env["TMPDIR"]).glob("*/tokens.csv")) == []


def test_server_that_cannot_start_is_unknown_and_not_remembered(prod, starts):
    prod.write("apps/web.yaml", deployment("web", {"replicas": 2}))
    put_etcd(prod, "echo no room >&2; exit 1")
    report = prod.run("diff", expect=1)
    assert report.json["verdict"] == "unknown"
    assert "etcd ended with status 1: no room" in report.one("not-checked")["message"]
    (prod.path.parent / "bin/etcd").unlink()
    assert verdict(prod) == ("safe", set())


def test_raising_the_version_judges_every_object(prod, starts):
    settings = '[clusters.prod]\nkube-version = "{}"\n'
    prod.write("vendor-crds.toml", settings.format("1.33"))
    prod.commit()
    prod.write("vendor-crds.toml", settings.format("1.34"))
    report = prod.run("diff")
    assert (report.json["verdict"], report.json["checked"]) == ("safe", 2)
