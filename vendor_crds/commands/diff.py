"""Say what a change of CRDs does to the cluster and to the manifests."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from vendor_crds.files import git
from vendor_crds.files.trees import GitTree, WorkTree
from vendor_crds.findings import Failure, Report
from vendor_crds.inventory.crd_sets import no_crds, sets_at
from vendor_crds.inventory.manifests import Manifests
from vendor_crds.inventory.survey import Survey, repository_root
from vendor_crds.sources.scan import existing_paths
from vendor_crds.upgrade.comparison import compare
from vendor_crds.upgrade.earlier import Earlier
from vendor_crds.upgrade.pairing import sides_of_paths, sides_of_revisions


def run(args: Namespace) -> Report:
    if bool(args.old) != bool(args.new) or (args.old and args.base):
        raise Failure(
            "usage", "these flags do not go together", "Give --base, or both --old and --new."
        )
    return _between_paths(args) if args.old else _since_revision(args)


def _manifests(args: Namespace, survey: Survey) -> Manifests:
    return Manifests(survey, existing_paths(args.manifests) if args.manifests else [survey.root])


def _between_paths(args: Namespace) -> Report:
    old_path, new_path = existing_paths([args.old, args.new])
    old, new = sets_at(old_path), sets_at(new_path)
    if not any(it.survey.mentions_crd(file) for it in (*old, *new) for file in it.files):
        raise no_crds([old_path, new_path])
    inside = existing_paths(args.manifests)[0]
    manifests = _manifests(args, Survey(WorkTree(), repository_root(inside)))
    sides = sides_of_paths(old_path, old, new_path, new)
    return compare(sides, manifests, lambda _: None, allow_removal=args.allow_removal)


def _since_revision(args: Namespace) -> Report:
    root = git.require_root(Path.cwd(), "comparing with a revision")
    commit = git.resolve(root, args.base or "HEAD")
    if commit is None:
        remedy = "Commit first, or fetch it; a workflow's checkout needs `fetch-depth: 0`."
        raise Failure("git-failed", f"there is no revision `{args.base or 'HEAD'}`", remedy)
    changed = git.changed_since(root, commit)
    with GitTree(root, commit) as base:
        new = Survey(WorkTree(), root)
        old = Survey(base, root, new, changed)
        sides = sides_of_revisions(old, new, changed)
        return compare(
            sides,
            _manifests(args, new),
            Earlier(old, new, changed).version_of,
            allow_removal=args.allow_removal,
        )
