"""Say whether the API server would accept what each cluster receives."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from vendor_crds.cluster import named_paths
from vendor_crds.commands import building
from vendor_crds.controllers.toolbox import Toolbox
from vendor_crds.findings import Report
from vendor_crds.judging.built_in import goes_to_the_server
from vendor_crds.judging.consent import Consent
from vendor_crds.judging.validating import validate
from vendor_crds.model.revision import Revision
from vendor_crds.sources.scan import existing_paths


def run(args: Namespace) -> Report:
    paths = existing_paths(args.paths)
    root = building.root_of(paths if args.crds else ())
    if not args.paths and paths == [root]:
        paths = []
    build = _with_named_crds if args.crds else _with_own_crds
    grants = building.grants(args)
    with building.toolbox(args) as tools:
        revision = build(args, root, paths, tools)
        return validate(revision, Consent(revision, grants), building.judges(tools), paths)


def _with_own_crds(args: Namespace, root: Path, paths: list[Path], tools: Toolbox) -> Revision:
    revision = building.build_working_tree(root, tools, paths, args.cluster)
    if not any(
        cluster.crds
        or cluster.bootstrap
        or cluster.gaps
        or any(map(goes_to_the_server, cluster.resources))
        for cluster in revision.clusters
    ):
        raise building.no_crds([root])
    return building.with_outside(revision, root, paths, tools)


def _with_named_crds(args: Namespace, root: Path, paths: list[Path], tools: Toolbox) -> Revision:
    places = existing_paths(args.crds)
    crds = [named_paths.read_crds(place, tools) for place in places]
    if not any(named.has_crds for named in crds):
        raise building.no_crds(places)
    return named_paths.with_crds(building.manifests_only(root, paths, tools, args.cluster), crds)
