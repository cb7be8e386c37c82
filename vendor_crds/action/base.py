"""What the event's change is judged against: the revision that the clusters run without it."""

from __future__ import annotations

from typing import NamedTuple

from vendor_crds.action import checkout
from vendor_crds.action.context import Context
from vendor_crds.files import git
from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, text_at


class MergedInto(NamedTuple):
    """The change is a branch, and this is the tip that it will be merged into."""

    revision: str


class Replaced(NamedTuple):
    """The change is on the default branch already, and took this commit's place."""

    revision: str


class Missing(NamedTuple):
    """The change is on the default branch already, and what it replaced cannot be had."""

    why: str


Base = MergedInto | Replaced | Missing


def find_base(context: Context, pull_request: Json) -> Base:
    """Fetches what the comparison needs."""
    queued_for = text_at(context.event, "merge_group", "base_ref").removeprefix("refs/heads/")
    # A fork's branch may have the name of its base, so a pull request's base always counts.
    target = text_at(pull_request, "base", "ref") or queued_for
    if not target and context.branch != context.default_branch:
        target = context.default_branch
    if target:
        tip = checkout.fetch_branch(target)
        _require_change_in_checkout(context, tip)
        return MergedInto(tip)
    before = text_at(context.event, "before")
    if not before:
        # Started by hand or on a schedule, so the only change is the one that `sync` may make.
        return Replaced(checkout.head())
    if not before.strip("0"):
        return Missing("this push created the branch")
    if commit := checkout.fetch_commit(before):
        _require_change_in_checkout(context, commit)
        return Replaced(commit)
    return Missing(f"the commit before this push, {before[:12]}, could not be fetched")


def _require_change_in_checkout(context: Context, base: str) -> None:
    """A workflow that checks out the base itself would compare it with itself."""
    root, announced = checkout.root(), context.announced_commit
    if not announced or not git.is_ancestor(root, "HEAD", of=base):
        return
    if git.resolve(root, announced) is None or not git.is_ancestor(root, announced, of=base):
        cause = f"the checkout holds the base, and not the event's commit {announced[:12]}"
        raise Failure("usage", cause, "Remove `ref` from the checkout step.")
