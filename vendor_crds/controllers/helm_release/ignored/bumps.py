"""The releases whose chart a change replaces, and the values that each new chart ignores."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

from vendor_crds.controllers.helm_release.ignored.edits import shared_paths
from vendor_crds.controllers.helm_release.ignored.search import Search
from vendor_crds.controllers.helm_release.ignored.trials import Trials
from vendor_crds.findings import Failure
from vendor_crds.helm.traits import values_in_reach
from vendor_crds.kube.values import merged
from vendor_crds.model import secrets
from vendor_crds.model.chart_values import IgnoredValue, IgnoredValues
from vendor_crds.model.cluster import Cluster, paired
from vendor_crds.model.release import Release
from vendor_crds.model.resources import Owner
from vendor_crds.parallel import parallel_map

# What makes it the same release, if the HelmRelease is renamed or moved along with the bump.
_IDENTITIES: Sequence[Callable[[Owner], Hashable]] = (
    lambda one: (one.destination, one.id),
    lambda one: (one.destination, _release(one).namespace, _release(one).name),
    lambda one: _release(one).chart,
)


def with_ignored_values(
    head: Sequence[Cluster], base: Sequence[Cluster], threads: int
) -> tuple[Cluster, ...]:
    earlier = dict(paired(list(base), list(head)))
    return tuple(
        replace(one, ignored_values=_ignored_values(earlier[one], one, threads))
        if one in earlier
        else one
        for one in head
    )


def _ignored_values(before: Cluster, after: Cluster, threads: int) -> tuple[IgnoredValues, ...]:
    olds, news = ([one.owner_by_id[key] for key in one.renderings] for one in (before, after))
    bumps = [
        (old, new)
        for old, new in _same_releases(olds, news)
        if _release(old).chart_digest != _release(new).chart_digest
    ]
    each = max(1, threads // max(1, len(bumps)))
    results = parallel_map(lambda bump: _of_bump(*bump, before, after, each), bumps, threads)
    return tuple(result for result in results if result.values or result.why_unfinished)


def _release(owner: Owner) -> Release:
    assert owner.release
    return owner.release


def _same_releases(olds: list[Owner], news: list[Owner]) -> Iterator[tuple[Owner, Owner]]:
    for identity in _IDENTITIES:
        waiting = {identity(old): old for old in olds}
        pairs = [(waiting[identity(new)], new) for new in news if identity(new) in waiting]
        taken = {one for pair in pairs for one in pair}
        olds, news = ([one for one in side if one not in taken] for side in (olds, news))
        yield from pairs


def _of_bump(
    earlier: Owner, owner: Owner, before: Cluster, after: Cluster, threads: int
) -> IgnoredValues:
    ignored, why_unfinished = [], ""
    try:
        old, new = before.renderings[earlier.id](), after.renderings[owner.id]()
        hidden = old.secrets | new.secrets
        read = values_in_reach(old.chart_files(), merged(old.values, new.values))
        paths = [
            one for one in shared_paths(old.values, new.values) if read is None or one[0] in read
        ]
        if paths:
            for path in Search(Trials(old), Trials(new), threads).ignored(paths):
                steps = (
                    secrets.hidden(step, hidden) if isinstance(step, str) else step for step in path
                )
                ignored.append(IgnoredValue(tuple(steps), new.place_of(path)))
    except Failure as failure:
        why_unfinished = failure.finding.cause
    return IgnoredValues(earlier, owner, ignored, why_unfinished)
