"""The fetch step: download every source that has drifted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from vendor_crds.fetch.network import Network
from vendor_crds.findings import Failure, Finding
from vendor_crds.sources.project import Binding
from vendor_crds.sources.request import Request
from vendor_crds.sync.comparing import Job
from vendor_crds.sync.drift import Drift
from vendor_crds.sync.flags import Flags
from vendor_crds.sync.upstream.fetcher import Progress, fetch_all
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
    requests = (_request(drift, flags) for job in jobs for drift in job.drifts)
    results = fetch_all(filter(None, requests), network, progress)
    complete = []
    findings = []
    for job in jobs:
        sources: list[tuple[Drift, Fetched | None]] = []
        for drift in job.drifts:
            pin, request = drift.binding.pin, _request(drift, flags)
            place = (job.project.file, pin.source.line, pin.label)
            result = results[request] if request else None
            if isinstance(result, Failure):
                findings.append(_explained(result, drift.binding).at(*place))
                continue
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
