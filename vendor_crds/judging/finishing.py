"""The one way out for findings: consent is applied, secrets are hidden, and repeats are merged."""

from __future__ import annotations

import glob
from collections.abc import Iterable
from functools import lru_cache

from vendor_crds.findings import Finding, across_clusters
from vendor_crds.judging.consent import NEVER_ACCEPTED, Consent
from vendor_crds.model import secrets, unknowns


def in_cluster(findings: Iterable[Finding], name: str) -> list[Finding]:
    return [finding._replace(clusters=(name,)) for finding in findings]


def finished(findings: Iterable[Finding], consent: Consent) -> list[Finding]:
    hidden = _secret_texts(consent)
    stand_ins = {cluster.name for cluster in consent.revision.clusters if not cluster.has_root}
    return across_clusters(
        finding._replace(
            cause=_printable(finding.cause, hidden),
            subject=_printable(finding.subject, hidden),
            gist=_printable(finding.gist, hidden),
            detail=_printable(finding.detail, hidden),
            remedy=_printable(finding.remedy, hidden),
            clusters=tuple(name for name in finding.clusters if name not in stand_ins),
            accept=_to_accept(finding, hidden),
            names=(),
            via=(),
            leaves_with=(),
        )
        for finding in map(consent.apply, findings)
    )


def finished_lines(lines: Iterable[str], consent: Consent) -> list[str]:
    return [_printable(line, _secret_texts(consent)) for line in lines]


@lru_cache(maxsize=1)
def _secret_texts(consent: Consent) -> frozenset[str]:
    """A word that git shows in an object's name stays: hiding it there would give it away."""
    texts = consent.revision.secrets | consent.base.secrets
    clusters = (*consent.revision.clusters, *consent.base.clusters) if texts else ()
    resources = (resource for cluster in clusters for resource in cluster.resources)
    names = "\n".join(one.label for one in resources if not secrets.holds(one.label, one.secrets))
    return frozenset(text for text in texts if text not in names)


def _printable(text: str, hidden: frozenset[str]) -> str:
    return unknowns.readable(secrets.hidden_in_text(text, hidden))


def _to_accept(finding: Finding, hidden: frozenset[str]) -> tuple[str, ...]:
    holds_up = finding.level == "error" or finding.is_undecided
    if not holds_up or finding.fatal or finding.rule in NEVER_ACCEPTED:
        return ()
    names = (finding.crd,) if finding.crd else finding.names
    return tuple(f"{finding.rule}:{_as_glob(name, hidden)}" for name in names or [secrets.HIDDEN])


def _as_glob(name: str, hidden: frozenset[str]) -> str:
    """With `*` for what must not be printed, or is not known."""
    masked = unknowns.replaced(secrets.hidden_in_text(name, hidden), secrets.HIDDEN)
    return "*".join(map(glob.escape, masked.split(secrets.HIDDEN))) or "*"
