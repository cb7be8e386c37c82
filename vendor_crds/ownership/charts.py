"""HelmReleases that install the same CRDs, or run an operator of another version."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from vendor_crds import versions
from vendor_crds.fetch.address import parse_address
from vendor_crds.files.trees import join
from vendor_crds.findings import Failure, Finding
from vendor_crds.inventory.appliers import Applier, Topology, may_share_cluster
from vendor_crds.inventory.patches import patch_files
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import leaves, map_at, text_at
from vendor_crds.ownership.holdings import Holding, warnings
from vendor_crds.sources import helmrelease as flux
from vendor_crds.sources.manifests import find_objects

_SWITCH = re.compile(
    r"(?i)(?:([^.]*)\.)??((install|include|create|manage|skip)crds?|crds?\.(enabled?|create|install))"
)
_ROLE = re.compile("(-operator|-controller|-crds)+$")
# Well-known charts that are not named after the project whose CRDs they install.
_CHARTS_BY_DEPENDENCY = {
    "external-snapshotter": ("snapshot-controller",),
    "prometheus-operator": ("kube-prometheus-stack",),
    "rook": ("rook-ceph",),
}
_SAFE_ORDER = (
    "Switching a chart's CRDs off can delete them, so keep this order:\n"
    "1. Give the live CRDs `helm.sh/resource-policy: keep`, often through `crds.keep: true`.\n"
    "2. Let that apply.\n"
    "3. Only then switch the chart's CRDs off, or set the policy to Skip."
)


class Release(NamedTuple):
    """`applied` has its parents' patches."""

    written: KubeObject
    applied: KubeObject
    chart: str
    version: str | None
    clusters: set[str]

    def _is_own_switch(self, key: str) -> bool:
        """Under another project's name, it is a subchart's, for other CRDs."""
        match = _SWITCH.fullmatch(key)
        parts = ("", "global", "operator", "controller", "manager", _ROLE.sub("", self.chart))
        return match is not None and _ROLE.sub("", match[1] or "") in parts

    def crd_settings(self) -> tuple[bool | None, tuple[str, ...], str]:
        """Whether it installs CRDs, if it says; and the field and setting that say so."""
        switches = [
            (
                value != ("skip" in path[-1].lower()),
                ("values", *path),
                f"{'.'.join(path)}: {str(value).lower()}",
            )
            for path, value in leaves(map_at(self.applied.body, "spec", "values"))
            if isinstance(value, bool) and self._is_own_switch(".".join(path))
        ]
        if switches:
            return max(switches)
        policies = {
            it: text_at(self.applied.body, "spec", it, "crds") for it in ("upgrade", "install")
        }
        for phase, policy in policies.items():
            if policy in ("Create", "CreateReplace"):
                return True, (phase, "crds"), f"{phase}.crds: {policy}"
        return (
            (False, (), "install.crds: Skip") if policies["install"] == "Skip" else (None, (), "")
        )


def releases(topology: Topology) -> Iterator[Release]:
    survey = topology.survey
    resolver, patches = flux.PinsAsWritten(survey, survey.root), patch_files(survey)
    for found in find_objects(survey, survey.files, b"helm.toolkit.fluxcd.io/v"):
        if not flux.is_helmrelease(found) or found.file in patches:
            continue
        appliers: Sequence[Applier | None] = topology.appliers_of(found.file)
        for applier in appliers or [None]:
            applied = applier.as_applied(found) if applier else found
            chart, version = text_at(applied.body, "spec", "chart", "spec", "chart"), None
            with suppress(Failure):
                version = resolver.version(applied)
            with suppress(Failure):
                chart = chart or parse_address(resolver.chart(applied).address).member
            clusters = applier.clusters if applier else topology.clusters_of(found.file)
            yield Release(
                found, applied, (chart or found.name).rpartition("/")[2], version, clusters
            )


def _project_name(holding: Holding) -> str:
    return holding.origin.dependency.rpartition("/")[2].lower()


def _is_followed(holding: Holding, release: Release) -> bool:
    """A source names this very release, with `helmrelease:` or `tracks=`."""
    for binding in holding.bindings:
        address = binding.source.address
        followed = f"{address.location}#{address.member}" if address.kind == "helmrelease" else ""
        path, _, name = (followed or binding.source.options.last("tracks")).partition("#")
        if join(holding.crd_set.folder, path) == release.written.file and name in (
            "",
            release.written.name,
        ):
            return True
    return False


def related(topology: Topology, holding: Holding, candidates: list[Release]) -> list[Release]:
    name, clusters = _project_name(holding), topology.clusters_of(holding.file)
    stem = _ROLE.sub("", name)
    known = _CHARTS_BY_DEPENDENCY.get(name, ())
    return [
        it
        for it in candidates
        if _is_followed(holding, it)
        or (
            (it.chart in (name, *known) or _ROLE.sub("", it.chart) == stem)
            and holding.crd_set.serves(it.written.file)
            and may_share_cluster(clusters, it.clusters)
        )
    ]


def conflicts(holding: Holding, release: Release) -> Iterator[Finding]:
    crd_set, origin, culprit = holding.crd_set, holding.origin, release.written
    installs, field, setting = release.crd_settings()
    if installs:
        cause = (
            f"with `{setting}` its chart also installs {{crds}}, vendored from {origin.dependency}"
        )
        yield from warnings(
            crd_set, holding.crds, "two-owners", culprit, ("spec", *field), cause, _SAFE_ORDER
        )
    if release.chart == _project_name(holding) and _is_skewed(origin.version, release.version):
        cause = f"its chart is at {release.version}, but the vendored CRDs are at {origin.version}"
        remedy = (
            "Tie them with `# vendor-crds: tracks=PATH`, or make `helmrelease:PATH` the source."
        )
        yield from warnings(
            crd_set,
            holding.crds,
            "version-skew",
            culprit,
            ("spec", "chart", "spec", "version"),
            cause,
            remedy,
        )


def _is_skewed(crds: str | None, chart: str | None) -> bool:
    """Another major version means that the chart has a numbering of its own."""
    ours, theirs = (versions.number_in(it or "") for it in (crds, chart))
    return bool(ours and theirs and ours != theirs and ours.split(".")[0] == theirs.split(".")[0])
