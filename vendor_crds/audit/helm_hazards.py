"""What endangers the CRDs that a chart brings."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds.audit.groups import Hazard
from vendor_crds.model import deletion
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import Resource


def hazards(crds: list[Resource], cluster: Cluster) -> Iterator[Hazard]:
    """The hazards of one release's CRDs. A CRD that nothing uses has no objects to lose."""
    owner, release = crds[0].owner, crds[0].owner.release
    assert release
    used = [crd for crd in crds if (crd.crd.group, crd.crd.kind) in cluster.by_kind]
    # With a second owner, the advice about that one covers these as well.
    sole = [crd for crd in used if len(cluster.by_id[crd.id]) == 1]
    cause = (
        "its templates render {crds} in use with no keep policy, so Helm deletes them and all "
        "their objects if the release is removed or stops rendering them"
    )
    remedy = (
        f"Annotate them with `{deletion.protecting_mark(owner)}`, through the chart's values "
        "(often `crds.keep`) or a post-renderer."
    )
    exposed = [crd for crd in sole if not deletion.is_spared(crd)]
    yield Hazard("prune-unprotected", exposed, owner, ("values",), cause, remedy)
    if deletion.uninstalls_on_failure(owner):
        cause = (
            "after any failed upgrade, even a timeout, Flux uninstalls it, and so deletes {crds}"
        )
        remedy = "Set `upgrade.remediation.strategy: rollback`."
        unkept = [crd for crd in used if not deletion.is_spared(crd)]
        at = ("upgrade", "remediation", "strategy")
        yield Hazard("uninstall-unprotected", unkept, owner, at, cause, remedy)
    if release.updates_crds == "never":
        cause = f"with `upgrade.crds: {release.upgrade_policy}`, no upgrade updates {{crds}} in use"
        remedy = "Set `upgrade.crds: CreateReplace`, or vendor them."
        stale = [crd for crd in sole if crd.placement == "crds"]
        yield Hazard("crd-stale", stale, owner, ("upgrade", "crds"), cause, remedy)
