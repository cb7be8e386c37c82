"""Comparing locks with what upstream serves now."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from vendor_crds.check.drift import Drift
from vendor_crds.fetch.network import Network
from vendor_crds.findings import Failure, Finding
from vendor_crds.sources.lock import LockedFile
from vendor_crds.sources.project import Binding, Project
from vendor_crds.sources.request import Request
from vendor_crds.sync.consent import upstream_change
from vendor_crds.sync.upstream.fetcher import Progress, fetch_all
from vendor_crds.sync.upstream.filters import Output


def compare(
    sources: Sequence[tuple[Project, Drift]], network: Network, progress: Progress
) -> Iterator[Finding]:
    locked = [(project, drift.binding) for project, drift in sources if not drift.outdated]
    results = fetch_all((_as_locked(binding) for _, binding in locked), network, progress)
    for project, binding in locked:
        pin, record, result = binding.pin, binding.record, results[_as_locked(binding)]
        assert record
        place = (project.file, pin.source.line, pin.label)
        if isinstance(result, Failure):
            yield result.finding.at(*place)
        elif change := upstream_change(pin, record.resolved, result.resolved):
            yield change._replace(level="warning" if pin.address.floating else "error").at(*place)
        elif _digests(result.outputs) != _digests(record.files.values()):
            cause = "the locked files are not what this address yields"
            remedy = "Run `vendor-crds sync --refresh`, and review the difference."
            yield Finding("error", "upstream-changed", cause, remedy).at(*place)


def _as_locked(binding: Binding) -> Request:
    """With the release name and namespace that the cluster's build gave at the last sync."""
    request, resolved = binding.pin.request, binding.record.resolved if binding.record else {}
    return request._replace(
        release=resolved.get("release", request.release),
        namespace=resolved.get("namespace", request.namespace),
    )


def _digests(files: Iterable[Output | LockedFile]) -> set[str]:
    return {file.sha256 for file in files}
