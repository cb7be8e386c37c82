"""Merging the user's work into the base, in a repository that is thrown away.

That repository borrows the user's objects, and has no settings or attributes. So it leaves the
checkout as it is, runs no merge driver, and merges alike for every user.
"""

from __future__ import annotations

import os
import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from vendor_crds import subprocesses
from vendor_crds.artifacts.git_contents import GitContents
from vendor_crds.artifacts.history import History
from vendor_crds.artifacts.next_commit import NextCommit, write_tree
from vendor_crds.files import git
from vendor_crds.files.blobs import BlobReader
from vendor_crds.files.trees import SUBMODULE_MODE
from vendor_crds.findings import Failure, some

_CONFLICT_STATUS = 1
_USAGE_STATUS = 129


def merge(
    history: History, base: git.Entries, work: NextCommit, contents: GitContents
) -> git.Entries:
    """The merged files. The blobs that the merge makes are added to `contents`."""
    root = contents.root
    with TemporaryDirectory(prefix="vendor-crds-") as folder:
        scratch = Path(folder)
        env = _borrow_objects(root, scratch, history)
        tree = write_tree(root, work, scratch / "objects")
        parents = (word for parent in history.parents for word in ("-p", parent))
        commit = git.query(scratch, "commit-tree", *parents, "-m", "work", tree, env=env)
        merged_tree = _merge_tree(root, scratch, env, history, commit.decode().strip())
        merged = git.tree_entries(scratch, merged_tree, env)
        with closing(BlobReader(scratch, env)) as reader:
            for name, entry in merged.items():
                is_new = entry not in (base.get(name), work.entries.get(name))
                if is_new and entry.mode != SUBMODULE_MODE:
                    contents.add(entry.object_id, reader.read(entry.object_id, name))
    return merged


def _borrow_objects(root: Path, scratch: Path, history: History) -> dict[str, str]:
    """Make `scratch` a repository that sees the user's commits. Returns git's environment there."""
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name == "GIT_EXEC_PATH"
    }
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
    env |= {"GIT_DIR": str(scratch), "XDG_CONFIG_HOME": str(scratch)}
    env["GIT_DEFAULT_HASH"] = "sha1" if len(history.base) == 40 else "sha256"
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": "vendor-crds", f"GIT_{role}_EMAIL": "nobody@example.invalid"}
    git.query(scratch, "init", "--quiet", "--bare", "--template=", env=env)
    objects, shallow = git.own_paths(root, "objects", "shallow")
    (scratch / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
    if shallow.exists():
        shutil.copyfile(shallow, scratch / "shallow")
    if any(objects.glob("pack/*.promisor")):
        _fetch_changed_blobs(root, history)
    return env


def _fetch_changed_blobs(root: Path, history: History) -> None:
    """Only the user's repository can complete a partial clone. Counting lines makes it do so."""
    for start in history.merge_bases:
        for end in (history.base, *history.parents):
            git.query(root, "diff-tree", "-r", "--shortstat", start, end)


def _merge_tree(
    root: Path, scratch: Path, env: dict[str, str], history: History, commit: str
) -> str:
    flags = ("--write-tree", "--name-only", "--no-messages", "-z")
    argv = ["git", "merge-tree", *flags, history.base, commit]
    result = subprocesses.run(argv, cwd=scratch, env=env)
    fields, name = git.split_names(result.output), history.base_name
    if result.status == 0:
        return fields[0]
    if result.status == _CONFLICT_STATUS and fields:
        conflicts = fields[1:]
        where = f" in {some(conflicts)}" if conflicts else ""
        cause = f"this work conflicts with `{name}`{where}, so there is no merge to judge"
        remedy = f"Commit your work, run `git merge {name}`, and resolve the conflicts."
        raise Failure("git-failed", cause, remedy, root / conflicts[0] if conflicts else None)
    if result.status == _USAGE_STATUS:
        cause = f"`{name}` has commits that HEAD lacks, and judging their merge needs git 2.38"
        raise Failure("git-failed", cause, f"Install a newer git, or run `git merge {name}` first.")
    remedy = f"Run `git fetch` and try again, or run `git merge {name}` first."
    raise Failure("git-failed", f"git could not merge `{name}`:\n{result.errors}", remedy)
