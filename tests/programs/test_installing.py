"""On a machine with only Python and git, the programs come from a channel on loopback."""

import base64
import json
import os
import pty
import subprocess
import sys
import termios
import threading
from contextlib import contextmanager, suppress

import pytest

from tests.support import gitops, needs, samples
from tests.support.channel import ADDRESS, Channel
from tests.support.server import Server
from vendor_crds.programs.program import HELM, KUBE_APISERVER, KUSTOMIZE

COMMAND = (sys.executable, "-m", "vendor_crds")
PACKAGE = "kustomize-5.8.1-0.tar.bz2"


@pytest.fixture
def channel(upstream):
    return Channel(upstream)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "programs"


@pytest.fixture
def bare(repo, folder):
    gitops.limit_path(repo)
    repo.env["VENDOR_CRDS_PROGRAMS"] = str(folder)
    return repo


@pytest.fixture
def app(bare):
    """A safe change to an overlay, which only Kustomize can build."""
    files = {
        f"{gitops.ROOT}/app.yaml": gitops.kustomization("app", "app"),
        "app/kustomization.yaml": {"resources": ["crd.yaml", "a.yaml"], "namePrefix": "a-"},
        "app/crd.yaml": samples.crd(),
        "app/a.yaml": samples.manifest({"size": 1}),
    }
    gitops.write_all(bare, gitops.root_files() | files)
    bare.commit()
    bare.edit("size: 1", "size: 2", "app/a.yaml")
    return bare


def run(repo, *args, **options):
    return repo.execute(*COMMAND, *args, "--format", "json", **options)


def why_unknown(repo, *flags):
    outcome = run(repo, "diff", *flags, expect=1)
    assert outcome.json["verdict"] == "unknown"
    return outcome.one("not-built")["message"]


def kept(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return sorted(f"{path.parent.name}/{path.name}" for path in files)


def put_on_path(repo, name, script):
    file = repo / repo.env["PATH"] / name
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


@contextmanager
def started(repo):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    argv = [*COMMAND, "diff", "--format", "json"]
    with subprocess.Popen(argv, cwd=repo.path, env=repo.env, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def hold_back(upstream, address, content):
    """The download starts, which sets the first event, and then waits for the second."""
    has_started, may_end = threading.Event(), threading.Event()

    def serve(handler):
        has_started.set()
        may_end.wait(60)
        handler.answer(200, content)

    upstream[address] = serve
    return has_started, may_end


def test_newest_that_fits_is_installed_once_and_then_serves_offline(app, channel, folder, upstream):
    for version in ("4.5.7", "5.7.0", "5.8.1", "6.0.0"):
        channel.publish(KUSTOMIZE, version)
    first = run(app, "diff")
    assert first.json["verdict"] == "safe"
    assert first.errors == f"Installing kustomize 5.8.1 from conda-forge into {folder}\n"
    assert (channel.downloads, kept(folder)) == ([PACKAGE], ["kustomize-5/kustomize"])
    upstream.seen.clear()
    app.edit("size: 2", "size: big", "app/a.yaml")
    for flags in ((), ("--offline",)):
        assert app.run("diff", *flags, expect=1).json["verdict"] == "unsafe"
    assert upstream.seen == []


def test_offline_installs_nothing(app, channel, upstream):
    channel.publish(KUSTOMIZE, "5.8.1")
    assert "Run once without --offline" in why_unknown(app, "--offline")
    assert upstream.seen == []


@pytest.mark.parametrize(
    ("package", "cause"),
    [
        ({"sha256": "0" * 64}, "SHA-256"),
        ({"sha256": None}, "SHA-256"),
        ({"script": "exit 127"}, "does not work"),
        ({"script": "echo v4.0.0"}, "is version 4.0.0"),
        ({"depends": ["__glibc >=99"]}, "has no kustomize 5 for this machine"),
    ],
)
def test_bad_package_is_a_gap_and_is_not_kept(app, channel, folder, package, cause):
    channel.publish(KUSTOMIZE, "5.8.1", **package)
    message = why_unknown(app)
    assert cause in message and "ut kustomize 5 on the PATH" in message
    assert kept(folder) == [] and len(channel.downloads) <= 1
    channel.publish(KUSTOMIZE, "5.8.1")
    assert run(app, "diff").json["verdict"] == "safe"


def test_run_that_is_killed_leaves_nothing_that_the_next_one_trusts(app, channel, upstream, folder):
    has_started, may_end = hold_back(upstream, *channel.publish(KUSTOMIZE, "5.8.1"))
    with started(app):
        assert has_started.wait(60)
    may_end.set()
    assert "--offline" in why_unknown(app, "--offline")
    assert run(app, "diff").json["verdict"] == "safe"
    assert kept(folder) == ["kustomize-5/kustomize"]


def test_second_run_waits_for_the_first(app, channel, upstream):
    has_started, may_end = hold_back(upstream, *channel.publish(KUSTOMIZE, "5.8.1"))
    with started(app) as first:
        assert has_started.wait(60)
        with started(app) as second:
            assert second.stderr.readline() == "Waiting for another run to install kustomize 5\n"
            may_end.set()
            for process in (first, second):
                assert json.loads(process.communicate(timeout=60)[0])["verdict"] == "safe"
    assert channel.downloads == [PACKAGE]


def test_damaged_program_is_installed_again(app, channel, folder):
    channel.publish(KUSTOMIZE, "5.8.1")
    run(app, "diff")
    next(folder.glob("*/*/kustomize")).write_text("")
    assert run(app, "diff").json["verdict"] == "safe"
    assert channel.downloads == [PACKAGE, PACKAGE]


def test_folder_that_others_can_write_to_is_not_used(app, channel, folder):
    channel.publish(KUSTOMIZE, "5.8.1")
    run(app, "diff")
    folder.chmod(0o777)
    assert "VENDOR_CRDS_PROGRAMS" in why_unknown(app)


def test_mirror_gets_every_request_with_its_login(app, upstream, tmp_path):
    (tmp_path / "home/.netrc").write_text("machine 127.0.0.1 login me password p@ss\n")
    login = f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    with Server() as mirror:
        Channel(mirror, "/inside/").publish(KUSTOMIZE, "5.8.1")
        outcome = run(app, "diff", "--mirror", f"{ADDRESS}={mirror.url}/inside/")
    assert outcome.json["verdict"] == "safe" and upstream.seen == []
    for request in mirror.seen:
        assert {name.lower(): text for name, text in request.headers.items()}[
            "authorization"
        ] == login


def test_password_of_a_broken_mirror_is_not_printed(app, upstream):
    mirror = upstream.url.replace("://", "://me:hunter2@")
    message = why_unknown(app, "--mirror", f"{ADDRESS}={mirror}/none/")
    assert "the index cannot be read" in message and "hunter2" not in message


def test_helm_3_on_the_path_never_renders(fleet, bare, channel, tmp_path):
    put_on_path(bare, "helm", f'[ "$1" = version ] && echo v3.19.0 || echo > {tmp_path}/used')
    fleet.publish({"templates/a.yaml": samples.crd()})
    bare.commit()
    fleet.release()
    assert "The helm on the PATH is version 3.19.0" in why_unknown(bare)
    channel.publish(HELM, "4.2.0")
    assert "widgets.acme.example" in run(bare, "build").output
    assert not (tmp_path / "used").exists()


def test_program_on_the_path_that_fits_is_used(app, upstream, folder):
    gitops.limit_path(app, "kustomize")
    assert app.run("diff").json["verdict"] == "safe"
    assert upstream.seen == [] and not folder.exists()


def test_sync_installs_helm_only_for_templates(fleet, bare, channel, upstream):
    channel.publish(HELM, "4.2.0")
    upstream[samples.release()] = samples.crd("gadget")
    bare.declare(samples.source(samples.release()))
    for command in ("sync", "check", "list"):
        bare.run(command)
    assert not any("conda-forge" in request.path for request in upstream.seen)
    fleet.publish({"templates/a.yaml": samples.crd()})
    bare.declare(
        samples.source("helm+https://charts.acme.example/widgets:1.0.0"),
        name="a/kustomization.yaml",
    )
    assert "Installing helm 4.2.0" in run(bare, "sync").errors
    assert len(bare.vendored("a/vendor")) == 1


def test_any_patch_of_the_minor_release_fits(bare, channel, folder):
    for version in ("1.3.0", "1.33.4", "1.34.3"):
        channel.publish(KUBE_APISERVER, version)
    put_on_path(bare, "kube-apiserver", "echo Kubernetes v1.34.1")
    ahead = (sys.executable, "-m", "vendor_crds.programs")
    paths = bare.execute(*ahead, "kube-apiserver=v1.33.2", "kube-apiserver=1.34.9").output.split()
    assert [path.startswith(str(folder)) for path in paths] == [True, False]
    assert channel.downloads == ["kubernetes-server-1.33.4-0.tar.bz2"]
    refused = bare.execute(*ahead, "kube-apiserver=1.27", expect=2)
    assert "has no kubernetes-server 1.27" in refused.errors


def test_python_is_not_shut_down_under_the_solvers_threads(bare, channel):
    """That would now and then end in a crash, and not in the exit status."""
    channel.publish(KUBE_APISERVER, "1.34.3")
    watch = "import atexit, runpy; atexit.register(print, 'shutting down')"
    script = f"{watch}; runpy.run_module('vendor_crds.programs', run_name='__main__')"
    refused = bare.execute(sys.executable, "-c", script, "kube-apiserver=1.27", expect=2)
    assert "has no kubernetes-server 1.27" in refused.errors
    assert "shutting down" not in refused.output


def test_progress_shows_on_a_terminal(app, channel):
    channel.publish(KUSTOMIZE, "5.8.1")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    options = {"cwd": app.path, "env": app.env, "stdout": subprocess.DEVNULL}
    subprocess.run([*COMMAND, "diff"], stderr=terminal, check=True, timeout=60, **options)
    os.close(terminal)
    shown = b""
    # Reading fails once all that was written to a closed terminal has been read.
    with open(screen, "rb", buffering=0) as reader, suppress(OSError):
        while chunk := reader.read(4096):
            shown += chunk
    assert b"Downloading 0/1 MiB of kustomize 5.8.1" in shown
    assert shown.endswith(b"\x1b[K")


def test_key_of_the_actions_cache_changes_only_with_the_programs(app, channel):
    def key():
        env = {"PATH": os.environ["PATH"], "RUNNER_OS": "Linux", "RUNNER_ARCH": "X64"}
        script = needs.PROJECT / "vendor_crds/action/programs_key.sh"
        return app.execute("bash", script, env=env).output

    assert key() == ""
    why_unknown(app)
    assert key() == ""
    channel.publish(KUSTOMIZE, "5.8.1")
    run(app, "diff")
    first = key()
    assert first.startswith("key=programs-vendor-crds-Linux-X64-")
    run(app, "diff")
    assert key() == first
    channel.publish(HELM, "4.2.0")
    app.execute(sys.executable, "-m", "vendor_crds.programs", "helm")
    assert key() not in ("", first)
