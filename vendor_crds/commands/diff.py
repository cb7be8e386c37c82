"""Say what a change does to each cluster's CRDs and to the objects that use them."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from vendor_crds.artifacts.git_change import open_change
from vendor_crds.cluster import named_paths
from vendor_crds.cluster.repository import build_base_and_head
from vendor_crds.commands import building
from vendor_crds.controllers.toolbox import Toolbox
from vendor_crds.files import git
from vendor_crds.findings import Failure, Report
from vendor_crds.model.revision import Revision
from vendor_crds.settings import SETTINGS_NAME
from vendor_crds.sources.scan import existing_paths
from vendor_crds.upgrade.comparison import compare


def run(args: Namespace) -> Report:
    if bool(args.old) != bool(args.new) or (args.old and args.base is not None):
        remedy = "Give --base, or both --old and --new."
        raise Failure("usage", "these flags do not go together", remedy)
    paths = existing_paths(args.manifests) if args.manifests else []
    build = _old_and_new if args.old else _base_and_head
    with building.toolbox(args) as tools:
        base, head = build(args, paths, tools)
    report = compare(base, head, paths, allow_removal=args.allow_removal)
    return report._replace(is_strict=args.strict)


def _base_and_head(args: Namespace, paths: list[Path], tools: Toolbox) -> tuple[Revision, Revision]:
    root = git.require_root(Path.cwd(), "comparing with a revision")
    # The settings count even if git ignores them.
    inside = [path for path in (*paths, root / SETTINGS_NAME) if path.is_relative_to(root)]
    with open_change(root, args.base, inside) as change:
        revisions = build_base_and_head(change, tools, paths, args.cluster)
    base, head = (building.with_outside(revision, root, paths, tools) for revision in revisions)
    return base, head


def _old_and_new(args: Namespace, paths: list[Path], tools: Toolbox) -> tuple[Revision, Revision]:
    places = existing_paths([args.old, args.new])
    old, new = (named_paths.read_crds(place, tools) for place in places)
    if not old.has_crds and not new.has_crds:
        raise building.no_crds(places)
    root = building.root_of(paths)
    manifests = building.manifests_only(root, paths, tools, args.cluster)
    manifests = named_paths.without(manifests, old.files | new.files)
    base, head = (named_paths.with_crds(manifests, [crds], whole=True) for crds in (old, new))
    return base, head
