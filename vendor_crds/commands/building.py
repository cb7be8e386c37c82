"""What `diff`, `validate`, `audit` and `build` share: the tools that their flags describe."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

from vendor_crds.cluster import named_paths, snapshots
from vendor_crds.cluster.reconciler import Preview
from vendor_crds.cluster.revision import Builder, build
from vendor_crds.controllers.toolbox import Toolbox, open_toolbox
from vendor_crds.fetch.network import Network
from vendor_crds.files import git
from vendor_crds.findings import Failure, shown
from vendor_crds.judging.consent import Grant
from vendor_crds.judging.judges import Judges
from vendor_crds.judging.questions import foreseen
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision
from vendor_crds.model.root import Root
from vendor_crds.report.output import show_progress
from vendor_crds.settings import ClusterSettings


def toolbox(args: Namespace) -> AbstractContextManager[Toolbox]:
    network = Network(args.mirrors, args.timeout, args.jobs)
    progress = partial(show_progress, verb="Building")
    return open_toolbox(network, offline=args.offline, show_progress=progress)


def grants(args: Namespace) -> list[Grant]:
    return [Grant.of(args.accept, "by `--accept`")]


def judges(tools: Toolbox) -> Judges:
    return Judges(tools.servers.ask, tools.flux_crds.find)


def asking(tools: Toolbox, base: Revision, paths: Sequence[Path]) -> Preview:
    """Starts on the questions for the API server while other parts are still being built."""

    def preview(root: Root, settings: ClusterSettings, resources: Sequence[Resource]) -> None:
        judged = (one for one in resources if not paths or one.is_within(paths))
        tools.servers.ask_soon(foreseen(judged, root.path, settings.kube_version, base))

    return preview


def build_working_tree(
    root: Path, tools: Toolbox, named: Sequence[Path] = (), cluster: str | None = None
) -> Revision:
    revision = build(snapshots.of_working_tree(root, named), tools, only=cluster)
    require_cluster(cluster, revision)
    return revision


def outline(root: Path) -> Revision | None:
    """The clusters as far as they can be built with no network. None if that fails."""
    network = Network((), timeout=1, jobs=4)
    with (
        suppress(Failure),
        open_toolbox(network, offline=True, show_progress=lambda *_: None) as tools,
    ):
        return build(snapshots.of_working_tree(root), tools, charts=False)
    return None


def require_cluster(name: str | None, *revisions: Revision) -> None:
    known = sorted({known for revision in revisions for known in revision.roots})
    if name is not None and name not in known:
        raise Failure("usage", f"there is no cluster `{name}`", f"Use one of: {', '.join(known)}.")


def root_of(paths: Sequence[Path] = ()) -> Path:
    """The repository of the first path. Outside git, the current folder stands in for one."""
    return git.find_root(paths[0] if paths else Path.cwd()) or Path.cwd()


def with_outside(revision: Revision, root: Path, paths: Sequence[Path], tools: Toolbox) -> Revision:
    """Adds the manifests at those paths that lie outside the repository."""
    outside = (path for path in paths if not path.is_relative_to(root))
    named = [named_paths.read_manifests(path, tools) for path in outside]
    return named_paths.with_manifests(revision, named) if named else revision


def manifests_only(
    root: Path, paths: Sequence[Path], tools: Toolbox, cluster: str | None
) -> Revision:
    """For when the CRDs come from elsewhere, so that the repository may not be needed at all."""
    inside = [path for path in paths if path.is_relative_to(root)]
    if paths and not (inside and git.find_root(root)):
        named = [named_paths.read_manifests(path, tools) for path in paths]
        return named_paths.with_manifests(named_paths.empty_revision(root), named)
    builder = Builder(snapshots.of_working_tree(root, paths), tools, only=cluster)
    revision = builder.revision(lambda _, release: not paths or release.is_within(paths))
    require_cluster(cluster, revision)
    return with_outside(revision, root, paths, tools)


def no_crds(places: Sequence[Path]) -> Failure:
    listed = ", ".join(f"`{shown(place)}`" for place in places)
    remedy = (
        "Run `vendor-crds sync` first if you have pinned sources. Or name a file or folder of "
        "CRDs; `validate` takes it as --crds."
    )
    return Failure("no-crds", f"there is no CRD in {listed}", remedy)
