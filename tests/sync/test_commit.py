import shutil

import pytest

from tests.support import needs
from tests.support.samples import WIDGETS, WIDGETS_LOCK, crd, release, source


def committed_files(repo):
    return repo.git("show", "--name-only", "--no-renames", "--format=").split("\n")


def stage_other_work(repo):
    repo.write("notes.md", "staged\n")
    repo.git("add", "notes.md")
    repo.write("notes.md", "staged\nand more\n")


def test_commits_its_own_files_and_leaves_staged_work(synced):
    stage_other_work(synced)
    synced.write("vendor/README.md", "mine")
    synced.edit("v1.0.0", "v1.1.0")
    commit = synced.run("sync", "--commit", "--signoff").json["commit"]
    assert commit == synced.git("rev-parse", "HEAD")
    assert committed_files(synced) == ["kustomization.yaml", WIDGETS, WIDGETS_LOCK]
    message = synced.git("log", "-1", "--format=%B")
    assert message.startswith("chore(crds): update acme/widgets from v1.0.0 to v1.1.0\n")
    assert "Signed-off-by: tests" in message
    assert synced.git("status", "--porcelain") == "AM notes.md\n?? vendor/README.md"


def test_commits_what_an_earlier_run_wrote_and_then_nothing(synced, upstream):
    upstream[release(project="gears")] = crd("gear")
    synced.declare(source(release(project="gears")))
    synced.run("sync", "--allow-removal")
    synced.run("sync", "--commit")
    assert synced.git("status", "--porcelain") == ""
    body = synced.git("log", "-1", "--format=%b")
    assert body == "- vendor acme/gears v1.0.0\n- remove acme/widgets v1.0.0"
    assert synced.run("sync", "--commit").json["commit"] is None


def test_refused_commit_puts_files_and_index_back(synced):
    synced.write(".git/hooks/pre-commit", "#!/bin/sh\necho not today >&2; exit 1\n")
    (synced / ".git/hooks/pre-commit").chmod(0o755)
    synced.declare(source(options="split", entry=WIDGETS))
    assert "not today" in synced.refuses("sync", "--commit").one("git-failed")["message"]
    assert synced.git("status", "--porcelain") == "M kustomization.yaml"


def test_own_hooks_pass_inside_the_commit(synced):
    synced.write(
        ".git/hooks/pre-commit", "#!/bin/sh\nvendor-crds sync && vendor-crds check --staged\n"
    )
    (synced / ".git/hooks/pre-commit").chmod(0o755)
    synced.declare(source(options="split", entry=WIDGETS))
    assert synced.run("sync", "--commit").json["commit"]


def test_commit_is_signed_when_git_is_told_to(synced, tmp_path):
    needs.programs("ssh-keygen")
    synced.execute("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    settings = {"gpg.format": "ssh", "user.signingkey": tmp_path / "key", "commit.gpgsign": "true"}
    for key, value in settings.items():
        synced.git("config", key, value)
    synced.edit("v1.0.0", "v1.1.0")
    synced.run("sync", "--commit")
    assert "SSH SIGNATURE" in synced.git("cat-file", "commit", "HEAD")


@pytest.fixture
def remote(synced):
    return synced.add_remote()


def push_from_elsewhere(remote, name, content):
    other = remote.clone("other")
    other.write(name, content)
    other.commit("from elsewhere")
    other.git("push")


def test_rejected_push_is_rebased_with_staged_work_intact(synced, remote):
    push_from_elsewhere(remote, "other.txt", "x")
    stage_other_work(synced)
    synced.edit("v1.0.0", "v1.1.0")
    assert synced.run("sync", "--push").json["commit"] == remote.git("rev-parse", "main")
    assert remote.git("log", "-1", "--format=%s", "main~") == "from elsewhere"
    assert synced.git("status", "--porcelain") == "AM notes.md"


def test_conflicting_push_forces_nothing(synced, remote):
    push_from_elsewhere(remote, "kustomization.yaml", synced.read().replace("v1.0.0", "v2.0.0"))
    synced.edit("v1.0.0", "v1.1.0")
    outcome = synced.run("sync", "--push", expect=2)
    assert "Nothing was forced" in outcome.one("git-failed")["message"]
    assert "No files were changed" not in outcome.json["summary"]
    assert remote.git("log", "-1", "--format=%s") == "from elsewhere"
    assert synced.git("status", "--porcelain") == ""


def test_push_goes_to_the_branch_of_the_same_name(synced, remote):
    synced.git("switch", "--create", "bump", "--track", "origin/main")
    synced.edit("v1.0.0", "v1.1.0")
    synced.run("sync", "--push")
    assert remote.git("rev-parse", "bump~") == remote.git("rev-parse", "main")


def test_detached_head_is_explained_before_anything_is_written(synced, remote):
    synced.git("switch", "--detach")
    synced.edit("v1.0.0", "v1.1.0")
    assert "detached" in synced.refuses("sync", "--push").one("git-failed")["message"]


@pytest.mark.parametrize("folders", [("a", "b"), ("same", "same")])
def test_branches_for_neighbouring_sources_merge(repo, upstream, folders):
    for name in ("gear", "lever"):
        upstream[release(project=name)] = crd(name)
        upstream[release("v2.0.0", name)] = f"# v2\n{crd(name)}"
    entries = zip(("gear", "lever"), folders, strict=True)
    repo.declare(
        *(source(release(project=name), entry=f"vendor/{to}/{name}.yaml") for name, to in entries)
    )
    repo.run("sync", "--commit")
    for name in ("gear", "lever"):
        repo.git("switch", "--create", name, "main")
        repo.edit(release(project=name), release("v2.0.0", name))
        repo.run("sync", "--commit")
    repo.git("merge", "--no-edit", "gear")
    assert {listed["state"] for listed in repo.run("list").json["sources"]} == {"current"}


def test_hook_that_edits_and_refuses_leaves_nothing_half_done(synced):
    synced.write(".git/hooks/pre-commit", f"#!/bin/sh\necho '# tidy' >> {WIDGETS}; exit 1\n")
    (synced / ".git/hooks/pre-commit").chmod(0o755)
    synced.edit("v1.0.0", "v1.1.0")
    synced.refuses("sync", "--commit").one("git-failed")


def test_push_obeys_the_push_remote(synced, remote):
    fork = remote.clone("fork.git", "--bare")
    synced.git("remote", "add", "fork", fork.path)
    synced.git("config", "remote.pushDefault", "fork")
    synced.edit("v1.0.0", "v1.1.0")
    commit = synced.run("sync", "--push").json["commit"]
    assert fork.git("rev-parse", "main") == commit != remote.git("rev-parse", "main")


def test_files_are_not_pushed_onto_a_newer_pin(synced, remote):
    synced.edit("v1.0.0", "v1.1.0")
    synced.commit()
    synced.git("push")
    push_from_elsewhere(remote, "kustomization.yaml", synced.read().replace("v1.1.0", "v2.0.0"))
    assert "other pins" in synced.run("sync", "--push", expect=2).one("git-failed")["message"]
    assert remote.git("log", "-1", "--format=%s") == "from elsewhere"
    synced.run("sync", "--push", "--allow-removal")
    remote.clone("result").run("check")


def hook(repo, name, script):
    repo.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")
    (repo / f".git/hooks/{name}").chmod(0o755)


@pytest.mark.parametrize(
    ("name", "script", "is_committed"),
    [
        ("pre-commit", "kill $SYNC; sleep 0.2", True),
        ("pre-commit", "kill $SYNC $PPID; sleep 0.2", False),
        ("post-commit", "kill $SYNC $PPID; sleep 0.2", True),
    ],
)
def test_sigterm_in_a_hook_leaves_commit_and_files_together(synced, name, script, is_committed):
    hook(synced, name, script)
    synced.edit("v1.0.0", "v1.1.0")
    before = synced.git("rev-parse", "HEAD")
    command = "SYNC=$$ exec vendor-crds sync --commit"
    output = synced.execute("sh", "-c", command, expect=2).output
    assert (synced.git("rev-parse", "HEAD") != before) == is_committed == ("Committed" in output)
    assert synced.git("status", "--porcelain") == ("" if is_committed else "M kustomization.yaml")


def test_failed_rollback_is_not_called_unchanged(synced):
    hook(synced, "pre-commit", f"mkdir {WIDGETS}; exit 1")
    synced.declare(source(options="split", entry=WIDGETS))
    outcome = synced.run("sync", "--commit", expect=2)
    assert "not as they were" in outcome.json["summary"]
    assert "run `vendor-crds sync`" in outcome.one("transaction-unfinished")["message"]
    (synced / WIDGETS).rmdir()
    synced.run("sync")
    synced.run("check")


def test_file_that_stays_staged_is_named(synced, tmp_path):
    refusing = tmp_path / "bin/git"
    synced.write(refusing, f'#!/bin/sh\n[ "$1" = rm ] && exit 1\nexec {shutil.which("git")} "$@"\n')
    refusing.chmod(0o755)
    hook(synced, "pre-commit", "exit 1")
    synced.declare(source(options="split", entry=WIDGETS))
    env = {"PATH": f"{refusing.parent}:{synced.env['PATH']}"}
    outcome = synced.execute("vendor-crds", "sync", "--commit", env=env, expect=2)
    assert "stay in git's index" in outcome.output and "No files were changed" not in outcome.output
