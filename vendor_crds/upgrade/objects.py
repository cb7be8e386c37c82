"""The rules for the objects on the account: those that are new or changed, or whose CRD is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from vendor_crds.controllers import fields
from vendor_crds.findings import Failure, Finding
from vendor_crds.judging import built_in, certainty, flux_kinds, validating
from vendor_crds.judging.applier import is_sent
from vendor_crds.judging.built_in import goes_to_the_server
from vendor_crds.judging.coverage import Coverage
from vendor_crds.judging.flux_kinds import FindFluxCrd
from vendor_crds.kube.values import FieldPath, dotted
from vendor_crds.model.flux import is_toolkit
from vendor_crds.model.resources import OWNER_KINDS, Resource
from vendor_crds.upgrade import flux_changes, indirect, refusals, releases, unknown_values
from vendor_crds.upgrade.account import Account
from vendor_crds.upgrade.built_in_changes import BuiltInReview
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.crd_update import CrdUpdate
from vendor_crds.upgrade.deletions import Deletions
from vendor_crds.upgrade.stale_crds import Staleness


class ObjectReview:
    """It also notes what each CRD's update does to objects, for the findings about that CRD."""

    def __init__(
        self,
        change: ClusterChange,
        account: Account,
        coverage: Coverage,
        deletions: Deletions,
        built_ins: BuiltInReview,
        find_flux_crd: FindFluxCrd,
    ) -> None:
        self._change, self._account, self._coverage = change, account, coverage
        self._deletions, self._built_ins = deletions, built_ins
        self._find_flux_crd = find_flux_crd
        # The objects that get an error, and the versions and fields that those errors are about.
        self.affected: defaultdict[CrdUpdate, list[Resource]] = defaultdict(list)
        self.hurt: defaultdict[CrdUpdate, set[tuple[str, FieldPath]]] = defaultdict(set)

    def findings(self) -> list[Finding]:
        findings: list[Finding] = []
        for resource in self._account.objects:
            with certainty.judging(resource):
                findings += (self._when_sent(one, resource) for one in self._judge(resource))
        return findings

    def _when_sent(self, finding: Finding, resource: Resource) -> Finding:
        """A hook that only an install runs cannot break a release that is running."""
        is_hook = resource.placement == "hook" and finding.impact == "breaks"
        if is_hook and not resource.runs_on(self._change.phase_of(resource.owner)):
            cause = f"{finding.cause}. It is a hook that this change does not run"
            return finding._replace(cause=cause, impact="latent")
        return finding

    def _judge(self, resource: Resource) -> Iterator[Finding]:
        change, account = self._change, self._account
        earlier = change.earlier(resource)
        if resource.placement == "hook" and not is_sent(resource):
            account.settle(resource)
            return
        if earlier and earlier.placement == "hook" and not is_sent(earlier):
            earlier = None
        account.add_doubts(indirect.of_change(earlier, resource, change))
        if updates := change.updates_for(resource, earlier):
            for update in updates:
                yield from self._against(update, resource, earlier)
        elif goes_to_the_server(resource):
            yield from self._built_ins.findings(resource)
        elif is_toolkit(resource.group):
            yield from self._against_flux(resource, earlier)
        else:
            self._without_crd(resource, earlier)

    def _without_crd(self, resource: Resource, earlier: Resource | None) -> None:
        self._coverage.skip("no-crd", resource)
        if misspelt := list(validating.misspelt_kind(resource, self._change.new_crds)):
            self._account.settle(resource, but=misspelt)
        elif _needs_no_crd(resource) or (earlier and earlier.differs_only_in_metadata(resource)):
            doubts = _new_unknown_fields(resource, earlier)
            unbuilt = flux_changes.unbuilt_edits(resource, earlier)
            self._account.settle(resource, but=(*doubts, *unbuilt))

    def _against_flux(self, resource: Resource, earlier: Resource | None) -> Iterator[Finding]:
        change, account = self._change, self._account
        is_on_same_flux = not flux_changes.meets_another_flux(resource, change)
        if earlier and is_on_same_flux and flux_changes.cannot_be_refused(resource, earlier):
            account.settle(resource)
            return
        flux = change.after.flux_of(resource)
        try:
            lent = flux_kinds.lend(resource, flux, self._find_flux_crd)
        except Failure as failure:
            self._coverage.skip("no-crd", resource)
            account.settle(resource, but=[built_in.not_asked(resource, failure)])
            return
        if lent.failure and not is_on_same_flux:
            findings = []  # One doubt about the release stands for all its objects.
        elif lent.crd:
            update = flux_changes.update_for(lent.crd, resource, change)
            findings = list(map(lent.weighed, self._against(update, resource, earlier)))
        else:
            findings = [lent.no_such_kind(resource)]
        doubts = [
            one
            for one in findings
            if (one.level, one.rule) == ("warning", "not-checked") and lent.is_assumed
        ]
        yield from (one for one in findings if one not in doubts)
        if lent.failure:
            doubts += flux_changes.without_the_named_release(resource, lent, change)
        if resource.key[:2] not in change.before.by_kind:
            doubts += filter(None, [lent.missing_component(resource, flux)])
        account.settle(resource, but=doubts)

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
    """Flux Operator's and Argo CD's objects are judged by what they build."""
    # A loose file with no name is the configuration of some tool, and no object.
    is_no_object = resource.owner.kind == "Loose" and not resource.name
    return resource.is_flux or resource.key[:2] in OWNER_KINDS or is_no_object


def _new_unknown_fields(resource: Resource, earlier: Resource | None) -> Iterator[Finding]:
    """Of an owner, they are a gap already."""
    known = fields.unknown_fields(earlier) if earlier else []
    for path in fields.unknown_fields(resource) if resource.key[:2] not in OWNER_KINDS else ():
        if path not in known:
            cause = f"vendor-crds does not know what `{dotted(path)}` does"
            finding = Finding("warning", "not-checked", cause, fields.CHECK_THE_FIELD)
            yield certainty.at_object(resource, finding, *path)
