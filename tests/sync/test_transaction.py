import itertools
import resource
import shutil
import subprocess
import sys
import threading

import pytest

from tests.support.needs import PROJECT
from tests.support.repo import Repo
from tests.support.samples import WIDGETS, bundle, crd, described, release, source

pytestmark = pytest.mark.sampled

INTERFERE = PROJECT / "tests/support/interfere.py"


@pytest.fixture
def pending(repo, upstream):
    """A sync that will replace, delete and create files, a folder, a lock and entries."""
    upstream[release()] = bundle("widget", "gadget")
    upstream[release("v2.0.0")] = described("widget", "New.")
    upstream[release(project="gears")] = crd("gear")
    repo.declare(source(options="split allow-removal=gadgets.*"))
    repo.run("sync")
    repo.edit("v1.0.0", "v2.0.0")
    repo.write("kustomization.yaml", f"{repo.read()}{source(release(project='gears'))}\n")
    return repo


def copy_of(repo, name):
    shutil.copytree(repo.path, repo.path.parent / name)
    return Repo(repo.path.parent / name, repo.env)


def disturbed_runs(pending, how):
    for step in itertools.count(1):
        repo = copy_of(pending, f"step-{step}")
        outcome = repo.execute(sys.executable, INTERFERE, how, step, "sync", expect=None)
        if "disturbed" not in outcome.errors:
            assert step > 15
            return
        yield repo, outcome


@pytest.mark.parametrize("in_git", [True, False])
def test_killed_at_every_step_the_next_run_rolls_back(pending, upstream, in_git):
    if not in_git:
        shutil.rmtree(pending / ".git")
    old, finished = pending.snapshot(), copy_of(pending, "finished")
    finished.run("sync")
    mixed = 0
    for repo, outcome in disturbed_runs(pending, "kill"):
        assert outcome.status == -9
        files = {k: v for k, v in repo.snapshot().items() if not k.startswith(".vendor-crds")}
        if files not in (old, finished.snapshot()):
            mixed += 1
            assert "transaction-unfinished" in repo.run("check", expect=1).rules()
        # With upstream gone, all that this run can do is to roll back.
        repo.run("sync", "--mirror", f"https://={upstream.url}/gone/", expect=None)
        assert repo.snapshot() in (old, finished.snapshot())
    assert mixed >= 5


@pytest.mark.parametrize("how", ["full", "interrupt"])
def test_error_at_every_step_leaves_all_old_or_all_new(pending, how):
    old, finished = pending.snapshot(), copy_of(pending, "finished")
    finished.run("sync")
    for repo, outcome in disturbed_runs(pending, how):
        assert "Traceback" not in outcome.errors
        if repo.snapshot() == old:
            assert outcome.status == 2
        else:
            assert repo.snapshot() == finished.snapshot()
            assert "No files were changed" not in outcome.output


def test_rollback_leaves_a_file_that_was_edited_since(pending):
    widgets = "vendor/acme_widgets/widgets.acme.example.yaml"
    repo = next(
        killed for killed, _ in disturbed_runs(pending, "kill") if "New." in killed.read(widgets)
    )
    repo.write(widgets, "# mine\n")
    assert repo.run("sync", expect=1).findings("transaction-unfinished", "warning")
    assert repo.read(widgets) == "# mine\n"


def test_write_that_the_system_refuses(pending):
    def tiny_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    outcome = pending.refuses("sync", preexec_fn=tiny_files, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert "disk space" in outcome.one("write-failed")["message"]


@pytest.fixture
def slow_sync(repo, upstream):
    """A running sync, and the function that lets its download end."""
    asked, may_answer = threading.Event(), threading.Event()

    def answer(handler):
        asked.set()
        may_answer.wait(30)
        handler.answer(200, crd())

    upstream[release()] = answer
    repo.declare(source(), name="crds/kustomization.yaml")
    argv = [sys.executable, "-m", "vendor_crds", "sync"]
    with subprocess.Popen(argv, cwd=repo.path, env=repo.env, stdout=subprocess.PIPE) as process:
        assert asked.wait(30)

        def finish():
            may_answer.set()
            return process.communicate()[0].decode()

        yield finish
        may_answer.set()


def test_second_sync_is_turned_away(repo, slow_sync):
    assert repo.refuses("sync", cwd="crds").rules() == {"sync-running"}
    assert "Synced" in slow_sync()
    assert repo.read(f"crds/{WIDGETS}") == crd()


def test_edit_during_the_download_is_not_overwritten(repo, slow_sync):
    edited = repo.read("crds/kustomization.yaml") + "namespace: mine\n"
    repo.write("crds/kustomization.yaml", edited)
    assert "changed while sync was running" in slow_sync()
    assert repo.read("crds/kustomization.yaml") == edited
