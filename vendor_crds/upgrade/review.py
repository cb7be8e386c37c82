"""All that a change does to one cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from vendor_crds.findings import Finding
from vendor_crds.judging import validating
from vendor_crds.judging.catalog import Catalog, yields_to_others
from vendor_crds.judging.certainty import at_object, judging
from vendor_crds.judging.coverage import Coverage
from vendor_crds.kube.values import FieldPath
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade import admission, cel_changes, gaps, releases, unseen
from vendor_crds.upgrade.change import ClusterChange, counterpart
from vendor_crds.upgrade.crd_update import CrdUpdate
from vendor_crds.upgrade.hazards import new_hazards
from vendor_crds.upgrade.impact import effects
from vendor_crds.upgrade.removals import removals
from vendor_crds.upgrade.stale_crds import Staleness, missing_when_rebuilt

Verb = Literal["changed", "added", "removed", "moved"]


@dataclass
class CrdOutcome:
    """What becomes of one CRD, for the report's table."""

    verb: Verb
    old: Resource | None
    new: Resource | None
    affected: list[Resource] = field(default_factory=list)
    descriptions: int = 0


class Review:
    """With `paths`, only the objects that are written or built there are judged."""

    def __init__(self, change: ClusterChange, coverage: Coverage, paths: Sequence[Path]) -> None:
        self._change = change
        self._coverage = coverage
        self._paths = paths
        self._updates: dict[tuple[Resource | None, Resource], CrdUpdate] = {}
        self._hurt: defaultdict[CrdUpdate, set[tuple[str, FieldPath]]] = defaultdict(set)
        self._affected: defaultdict[CrdUpdate, list[Resource]] = defaultdict(list)
        self.findings: list[Finding] = []
        self.outcomes: list[CrdOutcome] = []
        # The objects with an error that is not accepted.
        self.broken: list[Resource] = []
        # The objects that no cluster builds, and that would be hurt if one did.
        self.broken_unapplied: list[Resource] = []

    def run(self, *, allow_removal: bool) -> Review:
        change = self._change
        updates = list(self._crd_updates())
        for resource in filter(self._is_judged, change.after.resources):
            with judging(resource):
                self._judge(resource)
        for update in updates:
            self._report(update)
        narrowed = [update.new for update in updates if update.accepts_less]
        narrowed += self._report_removals(allow_removal=allow_removal)
        for resource, finding in missing_when_rebuilt(change):
            self._coverage.add(resource)
            self._add(finding, resource)
        self.findings += releases.refused_adoptions(change)
        self.findings += admission.findings(change)
        self.findings += self._brought_along()
        self.findings += new_hazards(change)
        self.findings += gaps.findings(change, narrowed)
        self.findings += unseen.findings(change)
        self.broken_unapplied += filter(self._would_break, change.head.unapplied)
        return self

    def _add(self, finding: Finding, resource: Resource) -> None:
        self.findings.append(finding)
        if finding.level == "error":
            self.broken.append(resource)

    def _is_judged(self, resource: Resource) -> bool:
        return not resource.is_crd and (not self._paths or resource.is_within(self._paths))

    def _crd_updates(self) -> Iterator[CrdUpdate]:
        before, after = self._change.before, self._change.after
        lent = defaultdict(list)
        for copy in before.bootstrap:
            lent[copy.name].append(copy)
        for new in (*after.crds, *after.bootstrap):
            if new.owner.kind == "Bootstrap" and new.id in after.by_id:
                continue  # The cluster has its own.
            if yields_to_others(new) and not all(map(yields_to_others, after.by_id[new.id])):
                continue  # Another owner keeps the CRD as it wants it.
            update = self._update(counterpart(new, before.by_id.get(new.id) or lent[new.name]), new)
            if update.is_change:
                yield update

    def _update(self, old: Resource | None, new: Resource) -> CrdUpdate:
        if (old, new) not in self._updates:
            self._updates[old, new] = CrdUpdate(old, new)
        return self._updates[old, new]

    def _staleness(self, update: CrdUpdate) -> Staleness:
        return Staleness(update, self._change)

    def _updates_for(self, resource: Resource, earlier: Resource | None) -> Iterator[CrdUpdate]:
        change = self._change
        for new in change.new_crds.serving(resource):
            copies = change.old_crds.copies_for(earlier or resource)
            yield self._update(counterpart(new, copies), new)

    def _judge(self, resource: Resource) -> None:
        change = self._change
        earlier = change.earlier(resource)
        is_edited = earlier is None or earlier.body != resource.body
        self.findings += self._health_checks(resource, earlier)
        updates = list(self._updates_for(resource, earlier))
        if is_edited and not updates and resource.key[:2] not in change.old_crds.by_kind:
            self._coverage.skip("no-crd", resource)
            self.findings += validating.misspelt_kind(resource, change.new_crds)
        for update in updates:
            if is_edited or update.is_change:
                self._record(update, resource, earlier)

    def _record(self, update: CrdUpdate, resource: Resource, earlier: Resource | None) -> None:
        result = self._staleness(update).effects(resource, earlier)
        if earlier is None or earlier.version != resource.version:
            result.errors += releases.installed_too_early(resource, self._change)
        self._coverage.add(resource)
        if result.has_unchecked_rules:
            self._coverage.skip("cel", resource)
        weigh = self._change.decisions.weigh
        found = [
            weigh(finding, update.new.origin, [update.new.name])
            for finding in (*result.errors, *result.doubts)
        ]
        self.findings += found
        self._hurt[update].update((resource.version, path) for path in result.paths)
        if result.errors:
            self._affected[update].append(resource)
        if any(finding.level == "error" for finding in found):
            self.broken.append(resource)

    def _health_checks(self, resource: Resource, earlier: Resource | None) -> Iterator[Finding]:
        def unserved(found: Resource | None, catalog: Catalog) -> dict[str, Finding]:
            return dict(validating.unserved_health_checks(found, catalog)) if found else {}

        known = unserved(earlier, self._change.old_crds)
        for named, finding in unserved(resource, self._change.new_crds).items():
            if named not in known:
                yield self._change.decisions.weigh(finding._replace(impact="risk"), resource.origin)

    def _brought_along(self) -> Iterator[Finding]:
        change, declared = self._change, self._change.head.declarations
        cause = "a new object that is no CRD will be applied along with them"
        remedy = "Review it, or keep it out with `# vendor-crds: only=crds`."
        finding = Finding("warning", "object-added", cause, remedy, impact="risk")
        for resource in change.after.resources:
            is_upstreams = resource.file in declared.vendored or resource.file in declared.bundles
            if is_upstreams and not resource.is_crd and change.earlier(resource) is None:
                yield change.decisions.weigh(at_object(resource, finding), resource.origin)

    def _report(self, update: CrdUpdate) -> None:
        weigh = self._change.decisions.weigh
        staleness = self._staleness(update)
        if staleness.is_applied is not False:
            for resource, finding in releases.unreadable_manifests(update, self._change):
                self._add(weigh(finding, update.new.origin), resource)
                self._hurt[update].add((resource.version, ("apiVersion",)))
                self._affected[update].append(resource)
        kube_version = self._change.head.settings.cluster(self._change.built.name).kube_version
        about_cel = cel_changes.findings(update, kube_version)
        self.findings += (weigh(finding, update.new.origin) for finding in about_cel)
        found = staleness.about_the_crd(update.findings(self._hurt[update]))
        self.findings += (weigh(finding, update.new.origin) for finding in found)
        verb: Verb = "changed" if update.old else "added"
        affected = self._affected[update]
        self.outcomes.append(
            CrdOutcome(verb, update.old, update.new, affected, update.descriptions)
        )

    def _report_removals(self, *, allow_removal: bool) -> list[Resource]:
        """Gives the CRDs that were found unused, which a gap may prove wrong."""
        gone = []
        for old, successor, findings, users in removals(self._change, allow_removal=allow_removal):
            self.findings += findings
            self.outcomes.append(
                CrdOutcome("moved" if successor else "removed", old, successor, users)
            )
            for user in users:
                self._coverage.add(user)
            if any(finding.level == "error" for finding in findings):
                self.broken += users
            elif successor is None and all(finding.impact == "risk" for finding in findings):
                gone.append(old)
        return gone

    def _would_break(self, resource: Resource) -> bool:
        if not self._is_judged(resource):
            return False
        updates = self._updates_for(resource, resource)
        return any(
            update.is_change and effects(update, resource, resource).errors for update in updates
        )
