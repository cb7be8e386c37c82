"""HelmReleases that install the same CRDs, or run an operator of another version.

A chart that could not be rendered is matched by its name, and judged by what its values suggest.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from vendor_crds import versions
from vendor_crds.audit.groups import CrdGroup, Hazard
from vendor_crds.kube.values import leaves, map_at, text_at
from vendor_crds.model import followed
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.release import Release
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.model.revision import Declarations, Pin

_SWITCH = re.compile(
    r"(?i)(?:([^.]*)\.)??((install|include|create|manage|skip)crds?|crds?\.(enabled?|create|install))"
)
_ROLE = re.compile("(?<!-operator)(?<!-controller)(?<!-crds)(-operator|-controller|-crds)+$")
# Well-known charts that are not named after the project whose CRDs they install.
_CHARTS_BY_DEPENDENCY = {
    "external-snapshotter": ("snapshot-controller",),
    "prometheus-operator": ("kube-prometheus-stack",),
    "rook": ("rook-ceph",),
}
SWITCH_OFF_SAFELY = (
    "Switching a chart's CRDs off can delete them, so keep this order:\n"
    "1. Give the live CRDs `helm.sh/resource-policy: keep`, "
    "with `vendor-crds audit --fix` for a vendored copy, or often `crds.keep: true`.\n"
    "2. Let that apply.\n"
    "3. Only then switch them off in the chart's values."
)
_SKIP_TOO = " If they are in the chart's crds/, set both `install.crds` and `upgrade.crds` to Skip."


class Related(NamedTuple):
    """A HelmRelease that has to do with a group of CRDs."""

    owner: Owner
    release: Release
    # Whether it installs them, and the field and the setting that say so.
    installs: Literal["yes", "no", "unknown"]
    field: tuple[str, ...] = ()
    setting: str = ""
    # Its chart's version on this cluster, if a source follows it and has another.
    other_version: str = ""


def related(group: CrdGroup, cluster: Cluster, declarations: Declarations) -> Iterator[Related]:
    """The releases that have to do with a group of CRDs which no chart brings."""
    project = _project_name(group)
    names = (project, *_CHARTS_BY_DEPENDENCY.get(project, ()))
    scope = [] if group.owner.is_applied else declarations.manifests_of(group.crds[0].origin)
    installers = {copy.owner.id for crd in group.crds for copy in cluster.by_id.get(crd.id, ())}
    for owner in cluster.owners:
        if owner.release is None or owner.definition is None:
            continue
        chart = owner.release.chart
        is_namesake = chart in names or _ROLE.sub("", chart) == _ROLE.sub("", project)
        is_served = not scope or owner.definition.is_within(scope)
        is_near = is_served and owner.destination == group.owner.destination
        pin = _following_pin(group, owner.definition, declarations)
        is_related = (is_namesake and is_near) or pin is not None
        other = ""
        if pin:
            pinned = pin.dependency.version
            other = followed.other_version(owner.definition, cluster.resources, pinned)
        if owner.release.is_rendered and (is_related or owner.id in installers):
            yield Related(
                owner, owner.release, "yes" if owner.id in installers else "no", other_version=other
            )
        elif is_related:
            yield _by_its_values(owner, owner.release)._replace(other_version=other)


def _project_name(group: CrdGroup) -> str:
    return group.dependency.name.rpartition("/")[2].lower()


def _following_pin(group: CrdGroup, release: Resource, declarations: Declarations) -> Pin | None:
    """The source that names this very release, with `helmrelease:` or `tracks=`."""
    for pin in declarations.pins:
        is_following = pin.follows and followed.is_followed(release, *pin.follows)
        if is_following and any(crd.file in pin.files for crd in group.crds):
            return pin
    return None


def _by_its_values(owner: Owner, release: Release) -> Related:
    switches = [
        (value != ("skip" in path[-1].lower()), path, value)
        for path, value in leaves(map_at(owner.spec, "values"))
        if isinstance(value, bool) and _is_own_switch(".".join(path), release.chart)
    ]
    if switches:
        installs, path, value = max(switches)
        setting = f"{'.'.join(path)}: {str(value).lower()}"
        return Related(owner, release, "yes" if installs else "no", ("values", *path), setting)
    for phase in ("upgrade", "install"):
        policy = text_at(owner.spec, phase, "crds")
        if policy in ("Create", "CreateReplace"):
            return Related(owner, release, "yes", (phase, "crds"), f"{phase}.crds: {policy}")
    is_skipped = text_at(owner.spec, "install", "crds") == "Skip"
    return Related(owner, release, "no" if is_skipped else "unknown")


def _is_own_switch(key: str, chart: str) -> bool:
    """Under another project's name, it is a subchart's, for other CRDs."""
    match = _SWITCH.fullmatch(key)
    parts = ("", "global", "operator", "controller", "manager", _ROLE.sub("", chart))
    return match is not None and _ROLE.sub("", match[1] or "") in parts


def conflicts(group: CrdGroup, chart: Related) -> Iterator[Hazard]:
    name, version = group.dependency
    if chart.installs == "yes" and not chart.release.is_rendered:
        cause = f"with `{chart.setting}` its chart also installs {{crds}}, vendored from {name}"
        yield Hazard(
            "two-owners", group.crds, chart.owner, chart.field, cause, SWITCH_OFF_SAFELY + _SKIP_TOO
        )
    field = ("chart", "spec", "version")
    if chart.other_version:
        cause = f"this cluster gets its chart at {chart.other_version}, but the CRDs at {version}"
        yield Hazard("version-skew", group.crds, chart.owner, field, cause, followed.ALIGN_VERSIONS)
    elif chart.release.chart == _project_name(group) and _is_skewed(version, chart.release.version):
        cause = f"its chart is at {chart.release.version}, but the vendored CRDs are at {version}"
        remedy = (
            "Tie them with `# vendor-crds: tracks=PATH`, or make `helmrelease:PATH` the source."
        )
        yield Hazard("version-skew", group.crds, chart.owner, field, cause, remedy)


def _is_skewed(crds: str | None, chart: str | None) -> bool:
    """Another major version means that the chart has a numbering of its own."""
    ours, theirs = (versions.number_in(version or "") for version in (crds, chart))
    return bool(ours and theirs and ours != theirs and ours.split(".")[0] == theirs.split(".")[0])
