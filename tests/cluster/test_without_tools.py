"""Without Kustomize or the network, every command still runs, and says what it could not tell."""

import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from tests.support import gitops, samples
from tests.support.git_host import GitHost
from tests.support.repo import SCHEMES
from tests.support.unreachable import refusing_port

pytestmark = pytest.mark.sampled

COMMANDS = ("build", "diff", "validate", "audit")
PATCH = [{"op": "add", "path": "/spec/size", "value": 2}]


@pytest.fixture
def fleet(repo):
    """A plain list with a CRD, and an overlay that only Kustomize can build."""
    patch = {"patch": samples.dump(PATCH), "target": {"kind": "Widget"}}
    files = {
        f"{gitops.ROOT}/crds.yaml": gitops.kustomization("crds", "crds"),
        f"{gitops.ROOT}/app.yaml": gitops.kustomization("app", "app"),
        "crds/kustomization.yaml": {"resources": ["widgets.yaml"]},
        "crds/widgets.yaml": samples.crd(),
        "app/kustomization.yaml": {"resources": ["widget.yaml"], "patches": [patch]},
        "app/widget.yaml": samples.manifest({"size": 1}),
    }
    gitops.write_all(repo, gitops.root_files() | files)
    repo.commit()
    return repo


@pytest.fixture
def remote(fleet, upstream, tmp_path):
    """The same, with a remote entry and another git repository, each of which has two versions."""
    gitops.limit_path(fleet, "kustomize", "flux")
    host = GitHost(upstream, tmp_path, fleet.env | {"PATH": os.environ["PATH"]})
    for tag in ("v1.0.0", "v2.0.0"):
        upstream[samples.release(tag)] = samples.described("gadget", tag)
        host.publish("acme/gizmos", tag, {"crds/gizmos.yaml": samples.described("gizmo", tag)})
    source = {"kind": "GitRepository", "name": "gizmos"}
    files = {
        "crds/kustomization.yaml": {"resources": ["widgets.yaml", samples.release()]},
        f"{gitops.ROOT}/source.yaml": gitops.git_source("gizmos", "https://github.com/acme/gizmos"),
        f"{gitops.ROOT}/gizmos.yaml": gitops.kustomization("gizmos", "crds", sourceRef=source),
    }
    gitops.write_all(fleet, files)
    fleet.commit()
    return fleet


def kinds(report):
    return {found["kind"] for found in report.json["clusters"][0]["objects"]}


def verdict(repo, *flags):
    """With the exit codes that go with it."""
    report = repo.run("diff", *flags, expect=None)
    found = report.json["verdict"]
    assert report.status == int(found != "safe")
    repo.run("diff", "--no-strict", *flags, expect=int(found == "unsafe"))
    return found


@pytest.mark.parametrize("command", [one for one in COMMANDS if one != "audit"])
def test_without_kustomize_an_overlay_is_a_gap(fleet, command):
    gitops.limit_path(fleet)
    message = fleet.run(command).one("not-built")["message"]
    assert "flux-system/app" in message
    assert "flux-system/crds" not in message


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("app/kustomization.yaml", "value: 2", "value: big", "unknown"),
        ("app/widget.yaml", "size: 1", "size: 3", "unknown"),
        (f"{gitops.ROOT}/app.yaml", "prune: true", "prune: true\n  namePrefix: a-", "unknown"),
        ("app/widget.yaml", "size: 1", "colour: red", "unknown"),
        ("crds/kustomization.yaml", "- widgets.yaml", "  []", "unsafe"),
        ("crds/widgets.yaml", "type: integer", "type: integer\n                title: a", "safe"),
    ],
)
def test_without_kustomize_a_changed_gap_is_never_safe(fleet, file, old, new, expected):
    gitops.limit_path(fleet)
    fleet.edit(old, new, file)
    assert verdict(fleet) == expected


BUMPED = ("crds/kustomization.yaml", f"{gitops.ROOT}/source.yaml")


def test_with_an_unreachable_mirror_what_is_remote_is_a_gap(remote):
    with refusing_port() as port:
        mirrors = (f"{scheme}=http://127.0.0.1:{port}/" for scheme in SCHEMES)
        remote.env["VENDOR_CRDS_MIRRORS"] = " ".join(mirrors)
        for command in ("build", "validate"):
            assert len(remote.run(command).findings("not-built")) == 2
        assert remote.run("audit").json["gaps"] == 2
        for file in BUMPED:
            remote.edit("v1.0.0", "v2.0.0", file)
        report = remote.run("diff", expect=1)
    assert report.json["verdict"] == "unknown"
    assert len(report.findings("not-built", "warning")) == 2


def test_offline_with_a_cold_cache_builds_around_what_is_remote(remote, upstream):
    for command in ("build", "validate", "diff"):
        assert remote.run(command, "--offline").findings("not-built")
    assert remote.run("audit", "--offline").json["gaps"] == 2
    assert "Widget" in kinds(remote.run("build", "--offline"))
    assert verdict(remote, "--offline") == "safe"
    assert upstream.seen == []


def test_offline_with_a_warm_cache_gives_the_same_answers(remote, upstream):
    for file in BUMPED:
        remote.edit("v1.0.0", "v2.0.0", file)
    online = [remote.run(command) for command in COMMANDS]
    assert not any(report.findings("not-built") for report in online)
    upstream.seen.clear()
    assert [remote.run(command, "--offline") for command in COMMANDS] == online
    assert upstream.seen == []


@pytest.mark.parametrize("file", BUMPED)
@pytest.mark.parametrize("is_base_cached", [False, True])
def test_offline_a_bump_that_is_not_cached_is_unknown(remote, file, is_base_cached):
    if is_base_cached:
        remote.run("build")
    remote.edit("v1.0.0", "v2.0.0", file)
    assert verdict(remote, "--offline") == "unknown"


def test_a_build_with_the_same_inputs_runs_once(fleet, tmp_path):
    runs = gitops.limit_path(fleet, "kustomize")

    def count_runs(cache):
        runs.write_text("")
        fleet.run("diff", env={"VENDOR_CRDS_CACHE": str(tmp_path / cache)})
        return len(runs.read_text().split())

    fleet.write("crds/widgets.yaml", samples.crd(metadata={"labels": {"new": "label"}}))
    assert count_runs("first") == 1
    assert count_runs("first") == 0
    fleet.edit("size: 1", "size: 3", "app/widget.yaml")
    assert count_runs("first") == 1
    assert count_runs("second") == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_progress_shows_on_a_terminal_only(fleet, command):
    gitops.limit_path(fleet, "kustomize")
    argv = [sys.executable, "-m", "vendor_crds", command]
    piped = fleet.execute(*argv)
    assert "Building" not in piped.output + piped.errors
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    options = {"cwd": fleet.path, "env": fleet.env, "stdout": subprocess.PIPE, "text": True}
    done = subprocess.run(argv, stderr=terminal, check=True, timeout=60, **options)
    os.close(terminal)
    shown = b""
    # Reading fails once all that was written to a closed terminal has been read.
    with open(screen, "rb", buffering=0) as reader, suppress(OSError):
        while chunk := reader.read(4096):
            shown += chunk
    assert b"Building " in shown
    assert b"Building " not in shown.rpartition(b"\x1b[K")[2]
    assert done.stdout == piped.output
