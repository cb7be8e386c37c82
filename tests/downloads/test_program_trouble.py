"""Trouble with Helm or Kustomize on this machine is a gap, and the cache never keeps it."""

import os
import shutil

import pytest

from tests.cluster.releases import ROOT, echoing
from tests.support import needs
from tests.support.flux import kustomization
from tests.support.samples import crd, source

pytestmark = pytest.mark.sampled

TROUBLE = {
    "killed": ("kill -KILL $$", "signal 9"),
    "terminated": ("kill -TERM $$", "signal 15"),
    "killed-behind-a-shim": ("echo 'Error: partly' >&2; exit 137", "exit status 137"),
    "panic": ("echo 'panic: runtime error' >&2; exit 2", "exit status 2"),
    "silent": ("exit 1", "exit status 1"),
    "disk": ("echo 'Error: write a: no space left on device' >&2; exit 1", "no space left"),
}


def install_shim(repo, program, script):
    """`$real` is the program itself. The shim's own file is the same for every `script`."""
    folder = repo.path.parent / "shims"
    repo.write(folder / f"{program}.sh", f"real={shutil.which(program)}\n{script}\n")
    if not (folder / program).exists():
        repo.write(folder / program, '#!/bin/sh\n. "$0.sh"\nexec "$real" "$@"\n')
        (folder / program).chmod(0o755)
        repo.env["PATH"] = f"{folder}{os.pathsep}{repo.env['PATH']}"


def while_building(script):
    return f'[ "$1" = version ] || {{ {script}; }}'


@pytest.fixture(params=["helm", "kustomize"])
def program(request, fleet, repo):
    """The one program that the cluster's CRD depends on."""
    if request.param == "helm":
        fleet.publish({"templates/a.yaml": f"# {'x' * 2000}\n{crd()}"})
        fleet.release()
    else:
        fleet.add("infra", kustomization("infra"))
        repo.write("infra/a.yaml", crd(metadata={"annotations": {"a": "x" * 2000}}))
        repo.write("infra/kustomization.yaml", "resources: [a.yaml]\ncommonAnnotations: {b: c}")
    return request.param


def built_crds(fleet):
    return [body["spec"] for body in fleet.objects() if body["kind"].startswith("Custom")]


@pytest.mark.parametrize(("script", "cause"), TROUBLE.values(), ids=TROUBLE)
def test_trouble_is_a_gap_and_the_next_run_is_whole(fleet, repo, program, script, cause):
    install_shim(repo, program, while_building(script))
    outcome = repo.run("build", expect=None)
    assert outcome.rules() == {"not-built"} and cause in str(outcome.findings())
    install_shim(repo, program, "")
    assert len(built_crds(fleet)) == 1


def test_broken_shim_that_sounds_like_the_program_is_quoted(repo, program):
    install_shim(repo, program, "echo 'Error: no version is set' >&2; exit 1")
    outcome = repo.run("build", expect=None)
    assert outcome.rules() == {"not-built"} and "no version is set" in str(outcome.findings())


def test_output_does_not_depend_on_free_disk_space(fleet, repo, program):
    install_shim(repo, program, "trap '' XFSZ; ulimit -f 1")
    [spec] = built_crds(fleet)
    assert spec["versions"][0]["storage"] is True


def test_process_that_a_shim_leaves_behind_is_not_waited_for(fleet, repo, program, tmp_path):
    os.mkfifo(tmp_path / "release")
    install_shim(repo, program, while_building(f"(read -r _ < {tmp_path}/release &)"))
    assert len(built_crds(fleet)) == 1
    (tmp_path / "release").write_text("\n")


def test_killed_helm_decides_no_verdict(fleet, repo):
    fleet.publish({"templates/a.yaml": crd()})
    fleet.publish({"templates/a.yaml": crd()}, chart_version="1.1.0")
    fleet.release()
    repo.commit()
    kill_at = 'for last; do :; done; grep -qs "version: {}" "$last/Chart.yaml" && kill -KILL $$'
    install_shim(repo, "helm", kill_at.format("1.0.0"))
    (repo / ROOT / "widgets.yaml").unlink()
    assert repo.run("diff", expect=None).json["verdict"] == "unknown"
    install_shim(repo, "helm", kill_at.format("1.1.0"))
    fleet.release("1.1.0")
    assert repo.run("diff", expect=None).json["verdict"] == "unknown"


def test_sync_does_not_blame_the_values_for_a_killed_helm(fleet, repo):
    fleet.publish({"templates/a.yaml": crd()})
    repo.declare(source("helm+https://charts.acme.example/widgets:1.0.0"))
    install_shim(repo, "helm", while_building("kill -KILL $$"))
    message = repo.refuses("sync").one("render-failed")["message"]
    assert "signal 9" in message and "set=" not in message


def test_another_version_behind_the_same_shim_renders_again(fleet, repo, tmp_path):
    fleet.publish(echoing("1"))
    fleet.release()
    for version, renders in (("4.0.0", True), ("4.0.0", False), ("4.1.0", True)):
        mark = tmp_path / "rendered"
        mark.unlink(missing_ok=True)
        script = f'[ "$1" = version ] && echo v{version} && exit; touch {mark}'
        install_shim(repo, "helm", script)
        assert fleet.echoes() == {"echo": 1}
        assert mark.exists() == renders


def test_another_build_of_vendor_crds_shares_no_entry(fleet, repo, upstream, tmp_path):
    fleet.publish(echoing("1"))
    fleet.release()
    fleet.echoes()
    copy = shutil.copytree(needs.PROJECT / "vendor_crds", tmp_path / "other/vendor_crds")
    assert fleet.echoes("--offline", env={"PYTHONPATH": copy.parent}) == {"echo": 1}
    with (copy / "limits.py").open("a") as file:
        file.write("# A later commit\n")
    assert fleet.echoes("--offline", env={"PYTHONPATH": copy.parent}) == {}
