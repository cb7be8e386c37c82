"""The Helm release that a HelmRelease installs."""

from __future__ import annotations

from typing import NamedTuple


class Release(NamedTuple):
    """What a HelmRelease installs."""

    # From the chart itself, or as written if that is out of reach.
    chart: str
    version: str | None
    name: str
    namespace: str
    storage_namespace: str
    # What Flux does with the chart's crds/: Skip, Create or CreateReplace.
    install_policy: str
    upgrade_policy: str
    # None when git does not show it: it depends on the Flux that first installed the release.
    is_server_side: bool | None
    is_rendered: bool = False
    chart_digest: str = ""
    # A digest of all that makes Flux upgrade it.
    inputs: str = ""

    @property
    def skips_crds(self) -> bool:
        return self.install_policy == self.upgrade_policy == "Skip"

    @property
    def updates_crds(self) -> bool | None:
        """Does an upgrade overwrite a CRD from crds/? `Create` does so only server-side."""
        if self.upgrade_policy == "Create":
            return self.is_server_side
        return self.upgrade_policy == "CreateReplace"
