"""What it means that an object is deleted: an error, a doubt, a line in a list, or a number."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

from vendor_crds.findings import Finding, count, some
from vendor_crds.judging.certainty import at_object, of_crd
from vendor_crds.judging.reporting import gap_finding
from vendor_crds.model import deletion, unknowns
from vendor_crds.model.cluster import counterpart
from vendor_crds.model.deletion import Deleted, Stays, Unknown
from vendor_crds.model.resources import (
    NAMESPACE,
    OWNER_KINDS,
    GroupKind,
    OwnerId,
    Resource,
    ResourceId,
)
from vendor_crds.upgrade import claim_retention, indirect, intent, state
from vendor_crds.upgrade.account import Account
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.pruning import Pruning
from vendor_crds.upgrade.removals import place_of

_WITHOUT_FORCE = (
    "Undo that edit, or move the data to a new object first. With `force` switched off in an "
    "earlier commit, the update only fails."
)
_WITHOUT_UNINSTALL = (
    "Make the upgrade succeed, or set `upgrade.remediation.strategy: rollback`; "
    "the same change will do."
)


class Deletions:
    """Those of one cluster. Errors and notices are returned, and doubts go to the account."""

    def __init__(self, change: ClusterChange, account: Account) -> None:
        self._change, self._account = change, account
        self._identities = change.identities
        # An object is deleted once, however many owners and causes it has.
        self._told: set[ResourceId] = set()
        self._uninstalled: set[OwnerId] = set()
        self._counted: Counter[str] = Counter()

    def findings(self) -> list[Finding]:
        """About the objects that leave, other than CRDs, and the claims of pods that do."""
        findings: list[Finding] = []
        for departure in self._account.departures:
            old, fate = departure
            if old.is_crd:
                continue
            self._account.settle(departure)
            if not isinstance(fate, Stays) and not self._is_no_deletion(old):
                is_outright = intent.is_removed_outright(old, self._change)
                findings += self._judge(old, fate, is_outright=is_outright)
        for new in filter(claim_retention.has_claims, self._account.objects):
            earlier = counterpart(new, self._identities.at_base(new))
            if earlier and self._change.pruning.fate_of(earlier) == Stays():
                findings += self._placed(new, *claim_retention.when_scaled(earlier, new))
        return findings

    def recreated(self, old: Resource, why: str) -> list[Finding]:
        """`force` deletes this object of the base. `why` says what the server refuses."""
        cause = f"{why}, so with `force` Flux deletes it and tries to make it again"
        return self._with_all_that_follows({old: Deleted(cause, _WITHOUT_FORCE)})

    def uninstalled(self, refused: Resource, why: str) -> list[Finding]:
        """An upgrade fails when Helm applies this object of the head, because of `why`."""
        owner = refused.owner
        if refused.placement == "hook" and not refused.runs_on("upgrade"):
            return []
        if owner.id in self._uninstalled or not self._change.upgrades(owner):
            return []
        if not deletion.uninstalls_on_failure(owner):
            return []
        self._uninstalled.add(owner.id)
        cause = f"the upgrade of {owner.label} fails ({why}), so its remediation uninstalls it"
        doomed = {}
        for old in (one for one in self._change.before.resources if one.owner.id == owner.id):
            # Helm reads the keep policy from the last release, which is the one that failed.
            copies = (one for one in self._identities.at_head(old) if one.owner.id == owner.id)
            if not all(map(deletion.is_spared, copies)):
                doomed[old] = Deleted(cause, _WITHOUT_UNINSTALL)
        return self._with_all_that_follows(doomed)

    def counted(self) -> Iterator[Finding]:
        """One notice for all that holds no state. It comes last, when the count is complete."""
        if total := self._counted.total():
            kinds = some(f"{kind} ({number:,})" for kind, number in self._counted.most_common())
            cause = f"as a side effect, the change deletes {count(total, 'object')}: {kinds}"
            yield Finding("notice", "other-deletions", cause)

    def _is_no_deletion(self, old: Resource) -> bool:
        if old.owner.kind == "Loose" and not old.name:
            return True  # It is the configuration of some tool.
        change = self._change
        if not isinstance(change.pruning.fate_of(old), Unknown):
            return False
        # Where git shows no owner, an object can change owners without anything happening. And
        # a folder that stood in for a cluster is not deleted when the first Flux object arrives.
        is_unjudged = old.owner.id not in change.after.owner_by_id and all(
            map(change.head.has_file, old.origin.via)
        )
        return bool(self._identities.at_head(old)) or (
            is_unjudged and intent.is_left_unapplied(old, change)
        )

    def _with_all_that_follows(self, doomed: Mapping[Resource, Deleted]) -> list[Finding]:
        change, pruning = self._change, Pruning(self._identities, doomed)
        holds_others = any(one.key[:2] in (NAMESPACE, *OWNER_KINDS) for one in doomed)
        findings: list[Finding] = []
        for old in change.before.resources if holds_others else doomed:
            fate = pruning.fate_of(old)
            if isinstance(fate, Deleted) and change.pruning.fate_of(old) == Stays():
                findings += self._judge(old, fate, is_outright=False)
        for gap in change.before.gaps if holds_others else ():
            if gap.kinds != frozenset() and pruning.is_cascading(gap.owner):
                cause = (
                    f"it is deleted with all that it holds, and could not be built: {gap.reason}"
                )
                self._account.add_doubts([gap_finding(gap, "warning")._replace(cause=cause)])
        return findings

    def _judge(self, old: Resource, fate: Deleted | Unknown, *, is_outright: bool) -> list[Finding]:
        identity = self._identities.of(old)
        if identity in self._told:
            return []
        self._told.add(identity)
        why = self._why(old, fate)
        findings = list(claim_retention.when_deleted(old, why))
        if old.holds_data:
            findings.append(self._data_loss(old, why, _way_out(old, fate)))
        elif doubts := list(indirect.of_deletion(old)):
            self._account.add_doubts(doubts)
        elif is_outright:
            findings.append(Finding("notice", "object-removed", why))
        elif not state.may_hold_state(old):
            self._counted[old.kind] += 1
        elif (old.owner.destination, old.key[:2]) not in self._deleted_kinds:
            cause = f"{why}. Whatever its operator keeps for it may go too"
            remedy = _way_out(old, fate)
            findings.append(
                Finding(
                    "warning", "object-deleted", cause, remedy, impact="risk", is_undecided=True
                )
            )
        if self._may_keep_its_name(old):
            lead = "its name holds an encrypted value that changes. If the name does too"
            findings = [
                one._replace(cause=f"{lead}: {one.cause}", impact="risk", is_undecided=True)
                for one in findings
            ]
        return self._placed(old, *findings)

    def _may_keep_its_name(self, old: Resource) -> bool:
        """A value that is only encrypted anew looks like another value."""
        return unknowns.is_marked(old.label) and any(
            (new.owner.id, unknowns.readable(new.label))
            == (old.owner.id, unknowns.readable(old.label))
            for new in self._identities.newcomers.get(old.key[:2], ())
        )

    @cached_property
    def _deleted_kinds(self) -> set[tuple[str, GroupKind]]:
        """The finding about a deleted CRD, and the consent to it, take in all its objects."""
        return {
            (old.owner.destination, (old.crd.group, old.crd.kind))
            for old, fate in self._account.departures
            if old.is_crd and isinstance(fate, Deleted)
        }

    def _why(self, old: Resource, fate: Deleted | Unknown) -> str:
        copies = self._identities.at_head(old)
        owners = {copy.owner.id for copy in self._identities.at_base(old)}
        if successor := next((one for one in copies if one.owner.id not in owners), None):
            return f"it moves to {successor.owner.label}, but {fate.why}"
        return fate.why

    def _data_loss(self, old: Resource, why: str, remedy: str) -> Finding:
        error = Finding("error", "volume-deleted", why, remedy, impact="data-loss")
        if old.is_crd:
            cause = f"{why}. That deletes every object of its kind"
            return error._replace(rule="crd-recreated", cause=cause)
        if old.key[:2] == NAMESPACE:
            cause = f"{why}. That deletes all that is in it, in git or not"
            return error._replace(
                rule="namespace-deleted", cause=cause, leaves_with=self._crds_beside(old)
            )
        comes_back = ", even if it comes back" * bool(self._identities.at_head(old))
        return error._replace(cause=f"{why}. Its data may be lost{comes_back}")

    def _crds_beside(self, namespace: Resource) -> tuple[str, ...]:
        """A bundle of CRDs often brings a Namespace. If that is empty, it goes with the bundle."""
        change, owner = self._change, namespace.owner
        if owner.id in change.after.owner_by_id or self._identities.at_head(namespace):
            return ()
        objects = (*change.before.resources, *change.after.resources)
        if any(self._identities.of(one)[1].namespace == namespace.name for one in objects):
            return ()
        return tuple(crd.name for crd in change.before.crds if crd.owner.id == owner.id)

    def _placed(self, resource: Resource, *findings: Finding) -> list[Finding]:
        """The errors and notices, at the object. The doubts go to the account."""
        file, line = place_of(resource, self._change.head)
        key = self._identities.of(resource)[1]
        name = "/".join(filter(None, (key.namespace, key.name)))
        placed = [
            # No manifest is at fault, so none is counted as broken.
            at_object(resource, one)._replace(file=file, line=line, names=(name,), manifest=None)
            for one in findings
        ]
        if resource.is_crd:
            placed = [of_crd(one, resource.crd) for one in placed]
        self._account.add_doubts(one for one in placed if one.is_undecided)
        return [one for one in placed if not one.is_undecided]


def _way_out(old: Resource, fate: Deleted | Unknown) -> str:
    if isinstance(fate, Deleted) and fate.remedy:
        return fate.remedy
    step = f"Annotate it with `{deletion.protecting_mark(old.owner)}`"
    if old.owner.release:
        step += ", through the chart's values or a post-renderer"
    return (
        f"To keep it, use two commits. 1. {step}. 2. Merge that alone, and let it apply. "
        "3. Then make this change."
    )
