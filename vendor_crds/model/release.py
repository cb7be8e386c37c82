"""The Helm release that a HelmRelease installs."""

from __future__ import annotations

from typing import Literal, NamedTuple

# Unless the HelmRelease sets it, it depends on the Flux that first installed the release.
ApplyMode = Literal["server-side", "client-side", "unknown"]
# Whether the cluster gets a CRD's new definition. `maybe` is when git does not show it.
Updated = Literal["always", "never", "maybe"]


Phase = Literal["install", "upgrade"]


class Release(NamedTuple):
    # From the chart itself, or as written if that is out of reach.
    chart: str
    version: str | None
    name: str
    namespace: str
    storage_namespace: str
    # What Flux does with the chart's crds/: Skip, Create or CreateReplace.
    install_policy: str
    upgrade_policy: str
    install_mode: ApplyMode
    upgrade_mode: ApplyMode
    # With `upgrade.chartNameChangeStrategy: InPlaceUpdate`, a chart of another name is an upgrade.
    may_change_charts: bool
    is_rendered: bool = False
    chart_digest: str = ""
    # The version with what Flux appends to it. Flux takes a changed chart only if this changes too.
    chart_revision: str = ""
    values_digest: str = ""
    # A digest of all that makes Flux upgrade it.
    inputs: str = ""
    # Whether its chart asks what only the cluster knows: `lookup`, `.Release.Revision`, `now`.
    reads_cluster: bool = False
    uses_revision_or_time: bool = False
    # Whether it was rendered without a file of values, or with a marker for a single one.
    lacks_values: bool = False
    has_unknown_values: bool = False

    @property
    def skips_crds(self) -> bool:
        return self.install_policy == self.upgrade_policy == "Skip"

    @property
    def updates_crds(self) -> Updated:
        """Whether an upgrade overwrites a CRD that is in the chart's crds/."""
        return overwrites(self.upgrade_policy, self.upgrade_mode)


def reinstall_reason(old: Release, new: Release) -> str:
    """What makes Flux uninstall the release and install it anew. Empty for an upgrade."""
    is_other_chart = old.is_rendered and new.is_rendered and old.chart != new.chart
    changes = {
        "name": old.name != new.name,
        "namespace": old.namespace != new.namespace,
        "storage namespace": old.storage_namespace != new.storage_namespace,
        "chart's name": is_other_chart and not new.may_change_charts,
    }
    return next((what for what, differs in changes.items() if differs), "")


def overwrites(policy: str, mode: ApplyMode) -> Updated:
    """Whether a policy for crds/ overwrites a CRD that exists. `Create` does so server-side."""
    if policy == "Create" and mode == "unknown":
        return "maybe"
    is_overwritten = policy == "CreateReplace" or (policy, mode) == ("Create", "server-side")
    return "always" if is_overwritten else "never"
