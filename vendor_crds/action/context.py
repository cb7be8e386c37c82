"""The Action's inputs and the event that started it."""

from __future__ import annotations

import json
import os
import shlex
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, dig, map_at, text_at


class Context(NamedTuple):
    mode: str
    paths: list[str]
    push: bool
    comment: bool
    allow_removal: bool
    strict: bool
    repository: str
    event: Json

    @property
    def pull_request(self) -> Json:
        return map_at(self.event, "pull_request") or None

    @property
    def is_fork(self) -> bool:
        head = dig(self.pull_request, "head", "repo", "full_name")
        return bool(self.pull_request) and head != self.repository

    @property
    def syncs(self) -> bool:
        return self.mode == "sync" and not self.is_fork

    @property
    def pushes(self) -> bool:
        return self.syncs and self.push

    @property
    def announced_commit(self) -> str:
        """The head of the pull request, merge group or push. Empty for any other event."""
        commit = (
            text_at(self.pull_request, "head", "sha")
            or text_at(self.event, "merge_group", "head_sha")
            or text_at(self.event, "after")
        )
        return commit if commit.strip("0") else ""  # All zeros stand for a deleted branch.

    @property
    def branch(self) -> str:
        ref = os.environ.get("GITHUB_REF", "")
        pushed = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else ""
        return text_at(self.pull_request, "head", "ref") or pushed

    @property
    def default_branch(self) -> str:
        return text_at(self.event, "repository", "default_branch")


def _input(name: str) -> str:
    return os.environ.get(f"VENDOR_CRDS_INPUT_{name.upper().replace('-', '_')}", "").strip()


def _choice(name: str, *choices: str) -> str:
    """An input that has to be one of `choices`. The first of them is the default."""
    value = _input(name).lower() or choices[0]
    if value not in choices:
        raise Failure("usage", f"the input `{name}` is `{value}`", f"Use {' or '.join(choices)}.")
    return value


def _paths() -> list[str]:
    """The `paths` input: one on each line, or several on a line, quoted as in a shell."""
    paths = []
    for line in filter(None, map(str.strip, _input("paths").splitlines())):
        try:
            paths += [line] if os.path.exists(line) else shlex.split(line)
        except ValueError:
            paths.append(line)
    return paths


def read_context() -> Context:
    event_file = os.environ.get("GITHUB_EVENT_PATH")
    return Context(
        _choice("mode", "sync", "check", "cache"),
        _paths(),
        _choice("push", "true", "false") == "true",
        _choice("comment", "true", "false") == "true",
        _choice("allow-removal", "false", "true") == "true",
        _choice("strict", "true", "false") == "true",
        os.environ.get("GITHUB_REPOSITORY", ""),
        json.loads(Path(event_file).read_bytes()) if event_file else {},
    )
