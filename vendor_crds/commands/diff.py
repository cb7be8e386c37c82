"""Say whether a change is safe for each cluster's CRDs and for the objects that use them."""

from __future__ import annotations

import shlex
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from vendor_crds.artifacts.git_change import GitChange, Trailer, open_change
from vendor_crds.cluster import named_paths, snapshots
from vendor_crds.cluster.revision import Builder
from vendor_crds.commands import building
from vendor_crds.controllers.toolbox import Toolbox
from vendor_crds.files import git
from vendor_crds.findings import Failure, Finding, Report, shown
from vendor_crds.judging.consent import Consent, Grant
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision
from vendor_crds.model.root import Root
from vendor_crds.settings import SETTINGS_NAME
from vendor_crds.sources.scan import existing_paths
from vendor_crds.upgrade import reach
from vendor_crds.upgrade.comparison import Comparison, compare


def run(args: Namespace) -> Report:
    if bool(args.old) != bool(args.new) or (args.old and args.base is not None):
        remedy = "Give --base, or both --old and --new."
        raise Failure("usage", "these flags do not go together", remedy)
    if args.fix and args.old:
        remedy = "Put the new CRDs into the repository, and leave out --old and --new."
        raise Failure("usage", "--fix repairs a change to a repository", remedy)
    paths = existing_paths(args.manifests) if args.manifests else []
    judge = _old_and_new if args.old else _base_and_head
    grants = building.grants(args)
    with building.toolbox(args) as tools:
        report, moves = judge(args, paths, grants, tools)
        if args.fix:
            report = _fixed(Comparison(report, moves), args, paths, grants, tools)
        elif not args.old and (possible := [move for move in moves if not move.why_not]):
            from vendor_crds.repair.repairing import described

            advice = f"`{_command_line(args)} --fix` moves {described(possible)} for you."
            report = report._replace(advice=[advice])
    return report._replace(is_strict=args.strict, command=_command_line(args))


def _fixed(
    comparison: Comparison, args: Namespace, paths: list[Path], grants: list[Grant], tools: Toolbox
) -> Report:
    from vendor_crds.repair.repairing import repair

    report, moves = comparison
    if args.cluster and moves:
        # The other clusters may get the same files, and so have a say.
        wanted = {(move.resource.place, move.path) for move in moves}
        whole = _base_and_head(Namespace(**vars(args) | {"cluster": None}), paths, grants, tools)
        moves = [move for move in whole.moves if (move.resource.place, move.path) in wanted]
    with _opened(args, paths) as change:
        result = repair(snapshots.of_change(change, paths)[1], moves, tools)
    if result.made:
        report = _base_and_head(args, paths, grants, tools).report
    return report._replace(
        findings=[*report.findings, *result.findings()],
        details=[result.summary, *report.details],
        data={**(report.data or {}), "fixed": list(map(shown, result.files))},
    )


def _opened(args: Namespace, paths: list[Path]) -> AbstractContextManager[GitChange]:
    root = git.require_root(Path.cwd(), "comparing with a revision")
    # The settings count even if git ignores them.
    inside = [path for path in (*paths, root / SETTINGS_NAME) if path.is_relative_to(root)]
    return open_change(root, args.base, inside)


def _base_and_head(
    args: Namespace, paths: list[Path], grants: list[Grant], tools: Toolbox
) -> Comparison:
    with _opened(args, paths) as change:
        root = change.head.root
        before, after = snapshots.of_change(change, paths)
        trailers, problems = _read_trailers(change.trailers)
        old = Builder(before, tools, only=args.cluster)
        new = Builder(after, tools, only=args.cluster, over=old.outline())

        def render(is_wanted: Callable[[Root, Resource], bool]) -> tuple[Revision, Revision]:
            base = old.revision(is_wanted)
            head = new.revision(is_wanted, base, building.asking(tools, base, paths))
            building.require_cluster(args.cluster, base, head)
            base, head = (building.with_outside(one, root, paths, tools) for one in (base, head))
            return base, head

        def judge(base: Revision, head: Revision) -> tuple[Comparison, Consent]:
            given = [*grants, *trailers]
            consent = Consent(head, given, base=base, allow_removal=args.allow_removal)
            return compare(base, head, consent, building.judges(tools), paths), consent

        is_reached = None if paths else reach.reached_releases(old, new, change.changed)
        judged = None
        if is_reached:
            revisions = render(is_reached)
            judged = judge(*revisions) if reach.is_confined(old, new, change.changed) else None
        # A finding may be due to a chart that is missing, or be worse with it.
        if not judged or any(finding.level != "notice" for finding in judged[0].report.findings):
            judged = judge(*render(lambda *_: True))
        (report, moves), consent = judged
    if not change.changed and not any(
        one.level == "error" or one.is_undecided for one in report.findings
    ):
        nothing = f"Nothing to compare: no file differs from {args.base or 'HEAD'}."
        report = report._replace(verdict=f"{nothing} {change.advice}", details=())
    named = [f"`{value}` {grant.where}" for grant in trailers for value in grant.options("accept")]
    report = report._replace(
        reads_trailers=True,
        findings=[*report.findings, *problems],
        consent=[*named, *consent.brought_by_the_change()],
    )
    return Comparison(report, moves)


def _read_trailers(trailers: Sequence[Trailer]) -> tuple[list[Grant], list[Finding]]:
    """A mistyped one is only a warning, since a commit that is pushed cannot be corrected."""
    grants, problems = [], []
    for commit, value, is_misplaced in trailers:
        try:
            if is_misplaced:
                cause = f"`{value}` is not in the last paragraph of the message"
                raise Failure("usage", cause, "Add a commit with `git commit --trailer`.")
            grants.append(Grant.of([value.strip()], f"in a trailer of commit {commit}"))
        except Failure as failure:
            cause = f"a trailer of commit {commit} has no effect: {failure.finding.cause}"
            problems.append(Finding("warning", "option-invalid", cause, failure.finding.remedy))
    return grants, problems


def _old_and_new(
    args: Namespace, paths: list[Path], grants: list[Grant], tools: Toolbox
) -> Comparison:
    places = existing_paths([args.old, args.new])
    old, new = (named_paths.read_crds(place, tools) for place in places)
    if not old.has_crds and not new.has_crds:
        raise building.no_crds(places)
    manifests = building.manifests_only(building.root_of(paths), paths, tools, args.cluster)
    manifests = named_paths.without(manifests, old.files | new.files)
    base, head = (named_paths.with_crds(manifests, [crds], whole=True) for crds in (old, new))
    consent = Consent(head, grants, base=base, allow_removal=args.allow_removal)
    return compare(base, head, consent, building.judges(tools), paths)


def _command_line(args: Namespace) -> str:
    """With the flags that decide what is compared, and what is accepted already."""
    flags = [(name, getattr(args, name)) for name in ("base", "old", "new", "cluster")]
    flags += ((name, value) for name in ("manifests", "accept") for value in getattr(args, name))
    words = [word for name, value in flags if value for word in (f"--{name}", value)]
    return shlex.join(["vendor-crds", "diff", *words, *["--allow-removal"] * args.allow_removal])
