"""The rules for the objects on the account: those that are new or changed, or whose CRD is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from vendor_crds.findings import Finding
from vendor_crds.judging import certainty, validating
from vendor_crds.judging.built_in import goes_to_the_server
from vendor_crds.judging.coverage import Coverage
from vendor_crds.kube.values import FieldPath
from vendor_crds.model.resources import OWNER_KINDS, Resource
from vendor_crds.upgrade import indirect, refusals, releases, unknown_values
from vendor_crds.upgrade.account import Account
from vendor_crds.upgrade.built_in_changes import BuiltInReview
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.crd_update import CrdUpdate
from vendor_crds.upgrade.deletions import Deletions
from vendor_crds.upgrade.stale_crds import Staleness

_FLUX_GROUPS = (".toolkit.fluxcd.io", ".extensions.fluxcd.io", "fluxcd.controlplane.io")


class ObjectReview:
    """It also notes what each CRD's update does to objects, for the findings about that CRD."""

    def __init__(
        self,
        change: ClusterChange,
        account: Account,
        coverage: Coverage,
        deletions: Deletions,
        built_ins: BuiltInReview,
    ) -> None:
        self._change, self._account, self._coverage = change, account, coverage
        self._deletions, self._built_ins = deletions, built_ins
        # The objects that get an error, and the versions and fields that those errors are about.
        self.affected: defaultdict[CrdUpdate, list[Resource]] = defaultdict(list)
        self.hurt: defaultdict[CrdUpdate, set[tuple[str, FieldPath]]] = defaultdict(set)

    def findings(self) -> list[Finding]:
        findings: list[Finding] = []
        for resource in self._account.objects:
            with certainty.judging(resource):
                findings += self._judge(resource)
        return findings

    def _judge(self, resource: Resource) -> Iterator[Finding]:
        change, account = self._change, self._account
        earlier = change.earlier(resource)
        account.add_doubts(indirect.of_change(earlier, resource, change))
        updates = change.updates_for(resource, earlier)
        for update in updates:
            yield from self._against(update, resource, earlier)
        if updates:
            return
        if goes_to_the_server(resource):
            yield from self._built_ins.findings(resource)
            return
        self._coverage.skip("no-crd", resource)
        if misspelt := list(validating.misspelt_kind(resource, change.new_crds)):
            account.settle(resource, but=misspelt)
        elif _needs_no_crd(resource) or (earlier and earlier.differs_only_in_metadata(resource)):
            account.settle(resource)

    def _against(
        self, update: CrdUpdate, resource: Resource, earlier: Resource | None
    ) -> Iterator[Finding]:
        change, crd = self._change, update.new.crd
        result = Staleness(update, change).effects(resource, earlier)
        if earlier is None or earlier.version != resource.version:
            result.errors += releases.installed_too_early(resource, change)
        for violation in result.undecided:
            if unknown_values.is_settled(violation, resource, crd, change.before):
                result.notes.append(certainty.doubt(violation, resource))
            else:
                result.doubts.append(unknown_values.doubt(violation, resource))
        self._coverage.add(resource)
        if result.has_unchecked_rules:
            self._coverage.skip("cel", resource)
        self.hurt[update].update((resource.version, path) for path in result.paths)
        if result.errors:
            self.affected[update].append(resource)
        self._account.settle(resource, but=(certainty.of_crd(one, crd) for one in result.doubts))
        yield from (certainty.of_crd(one, crd) for one in (*result.errors, *result.notes))
        yield from refusals.of_custom_resource(resource, earlier, result, self._deletions)


def _needs_no_crd(resource: Resource) -> bool:
    """Flux's and Argo CD's objects are judged by what they build."""
    return (
        resource.group.endswith(_FLUX_GROUPS)
        or resource.key[:2] in OWNER_KINDS
        # A loose file with no name is the configuration of some tool, and no object.
        or (resource.owner.kind == "Loose" and not resource.name)
    )
