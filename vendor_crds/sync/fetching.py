"""The fetch step: download every source that has drifted."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.check.drift import Drift
from vendor_crds.fetch.network import Network
from vendor_crds.findings import Failure, Finding
from vendor_crds.sources.paths import repository_root
from vendor_crds.sources.pins import Pin
from vendor_crds.sources.project import Binding, Project
from vendor_crds.sources.request import Request
from vendor_crds.sync.comparing import Job
from vendor_crds.sync.flags import Flags
from vendor_crds.sync.upstream.fetcher import Progress, fetch_all

if TYPE_CHECKING:
    from vendor_crds.model.revision import Revision
    from vendor_crds.sync.upstream.filters import Fetched


class FetchedJob(NamedTuple):
    job: Job
    # Each source with its download, or with None if it needed none.
    sources: list[tuple[Drift, Fetched | None]]


class Downloads(NamedTuple):
    # A job with a failed download is left out, and the failure is in `findings`.
    jobs: list[FetchedJob]
    findings: list[Finding]


def fetch(jobs: Sequence[Job], flags: Flags, network: Network, progress: Progress) -> Downloads:
    releases = _Releases([job.project for job in jobs], flags)
    requests = [
        [
            releases.as_built(_request(drift, flags), job.project, drift.binding.pin)
            for drift in job.drifts
        ]
        for job in jobs
    ]
    findings = releases.findings
    results = fetch_all(filter(None, chain.from_iterable(requests)), network, progress)
    complete = []
    for job, own_requests in zip(jobs, requests, strict=True):
        sources: list[tuple[Drift, Fetched | None]] = []
        for drift, request in zip(job.drifts, own_requests, strict=True):
            pin = drift.binding.pin
            place = (job.project.file, pin.source.line, pin.label)
            result = results[request] if request else None
            if isinstance(result, Failure):
                findings.append(_explained(result, drift.binding).at(*place))
                continue
            if result and request:
                result = result._replace(resolved={**result.resolved, **_built(request, pin)})
            sources.append((drift, result))
            if result:
                findings += (note.at(*place) for note in result.notes)
        if len(sources) == len(job.drifts):
            complete.append(FetchedJob(job, sources))
    return Downloads(complete, findings)


def _request(drift: Drift, flags: Flags) -> Request | None:
    """None for a source that needs no download."""
    pin, record = drift.binding.pin, drift.binding.record
    if flags.refresh:
        return pin.request
    if not drift.needs_fetch:
        return None
    if pin.address.floating and record and record.origin == pin.address.text:
        # Only --refresh moves a floating ref, so fetch the commit or digest that is locked.
        locked = record.resolved.get("commit") or record.resolved.get("digest", "")
        if locked.removeprefix("sha256:").isalnum():
            return pin.request._replace(locked_at=locked)
    return pin.request


class _Releases:
    """Builds a repository's clusters once, and only if a `helmrelease:` source is fetched."""

    def __init__(self, projects: Sequence[Project], flags: Flags) -> None:
        self.findings: list[Finding] = []
        self._projects = projects
        self._flags = flags
        self._revisions: dict[Path, Revision] = {}

    def as_built(self, request: Request | None, project: Project, pin: Pin) -> Request | None:
        """The request with the name and namespace that its release has on the cluster."""
        if request is None or not request.follows_release:
            return request
        from vendor_crds.sync.built_releases import build_clusters, built_release

        root = repository_root(project.file.parent)
        if root not in self._revisions:
            self._revisions[root] = build_clusters(root, self._projects, self._flags)
        release = built_release(project.file, pin, self._revisions[root])
        place = (project.file, pin.source.line, pin.label)
        self.findings += (project.options.weigh(found).at(*place) for found in release.findings)
        return request._replace(release=release.name, namespace=release.namespace)


def _built(request: Request, pin: Pin) -> dict[str, str]:
    """What only the build told. The lock keeps it, since `check --online` builds nothing."""
    pairs = {
        "release": (request.release, pin.request.release),
        "namespace": (request.namespace, pin.request.namespace),
    }
    return {key: built for key, (built, written) in pairs.items() if built and built != written}


def _explained(failure: Failure, binding: Binding) -> Finding:
    """A 404 after nothing but the version changed suggests that upstream moved the file."""
    from vendor_crds.fetch.http import NotFound  # Loads `requests`, which git sources never need.

    record, address = binding.record, binding.pin.address
    if not isinstance(failure, NotFound) or not record or record.version == address.version:
        return failure.finding
    if record.address.replace(record.version or "", address.version or "") != address.text:
        return failure.finding
    remedy = f"{record.version} had this path; check whether upstream moved the file."
    return failure.finding._replace(remedy=remedy)
