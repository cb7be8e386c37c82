"""The rule for a workload that names a ConfigMap, Secret or claim that git does not provide."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from vendor_crds.findings import Finding
from vendor_crds.judging.certainty import at_object
from vendor_crds.model import unknowns
from vendor_crds.model.deletion import Stays
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.references.generators import GENERATORS, leaves_its_objects
from vendor_crds.upgrade.references.providers import Providers
from vendor_crds.upgrade.references.workloads import CLAIM, CONFIG_MAP, Target, targets_of

# The cluster puts these into every namespace.
_EVERYWHERE = ("kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert")
_PUT_IT_BACK = "Put it back, or take its name out of the workload."


def findings(change: ClusterChange, paths: Sequence[Path]) -> Iterator[Finding]:
    references = _References(change)
    for workload in change.after.resources:
        if not paths or workload.is_within(paths):
            for target, field in targets_of(workload).items():
                if finding := references.judge(workload, target):
                    yield at_object(workload, finding, *field)


class _References:
    def __init__(self, change: ClusterChange) -> None:
        self._change = change

    @cached_property
    def _before(self) -> Providers:
        return Providers(self._change.before)

    @cached_property
    def _after(self) -> Providers:
        return Providers(self._change.after)

    @cached_property
    def _named_before(self) -> set[Target]:
        return {target for one in self._change.before.resources for target in targets_of(one)}

    def judge(self, workload: Resource, target: Target) -> Finding | None:
        providers = (one for one in self._after.certain(target) if self._serves(one, workload))
        if any(providers) or (target.kind == CONFIG_MAP and target.name in _EVERYWHERE):
            return None
        if holders := self._before.certain(target):
            return self._removed(workload, target, holders)
        if (scripts := self._before.scripts(target)) and not self._after.scripts(target):
            cause = f"it names {_label(target)}, which {scripts[0].label} seems to have created"
            return _undecided(f"{cause}, and no longer does")
        if target in self._named_before or unknowns.variables_in(target.name):
            return None
        if any(self._after.possible(target)) or self._after.scripts(target):
            return None
        cause = f"it names {_label(target)}, which nothing that was built holds or generates"
        remedy = "Check the name, or make sure that the cluster has it."
        return Finding("warning", "reference-unknown", cause, remedy, impact="risk")

    def _serves(self, provider: Resource, workload: Resource) -> bool:
        """A template that turns into a hook is deleted by the upgrade, after the earlier hooks."""
        earlier = self._change.earlier(provider) if provider.placement == "hook" else None
        if earlier is None or earlier.placement != "templates" or workload.placement == "hook":
            return True
        is_kept = self._change.pruning.fate_of(earlier) == Stays()
        comes_back = is_kept or "post-upgrade" in provider.hook_events
        return comes_back and "hook-succeeded" not in provider.hook_policy

    def _removed(
        self, workload: Resource, target: Target, holders: Sequence[Resource]
    ) -> Finding | None:
        # One that named it while git held it is taken to use it, and not to make it.
        users = {script.id for script in self._before.scripts(target)}
        if any(script.id not in users for script in self._after.scripts(target)):
            return None
        holder = holders[0]
        cause = f"it names {_label(target)}, which git no longer holds"
        if (holder.kind, holder.name) != (target.kind, target.name) or (
            holder.namespace not in ("", target.namespace)
        ):
            cause = f"it names {_label(target)}, which {holder.label} no longer provides"
        finding = Finding("error", "reference-removed", cause, _PUT_IT_BACK, impact="breaks")
        if doubt := self._doubt(workload, target):
            return _undecided(f"{cause}. {doubt}")
        if not any(map(self._stays, holders)):
            return finding
        cause += ". It stays on the cluster, but a rebuilt cluster would lack it"
        if target.kind == CLAIM:
            # That is how a volume is handed from a chart to `existingClaim`.
            remedy = "Add the claim to git, if a rebuilt cluster needs it."
            return finding._replace(level="warning", cause=cause, remedy=remedy, impact="risk")
        return finding._replace(cause=cause, impact="latent")

    def _stays(self, holder: Resource) -> bool:
        """Whether what it provided is left on the cluster."""
        if leaves_its_objects(holder):
            return True
        pruning = self._change.pruning
        return pruning.leaves(holder) and pruning.fate_of(holder) == Stays()

    def _doubt(self, workload: Resource, target: Target) -> str:
        """What may provide it from now on. Whatever the change leaves alone cannot take over."""
        change = self._change
        known = {resource.id for resource in self._before.possible(target)}
        for resource in self._after.possible(target):
            if resource.id not in known:
                return f"{resource.label} may provide it"
        kinds = [("", target.kind), *(kind for kind in GENERATORS if "." in kind[0])]
        for gap in change.new_gaps:
            is_there = gap.owner.destination == target.destination and gap.kind != "failed"
            if is_there and any(gap.may_hold(*kind) for kind in kinds):
                return f"{gap.owner.label} may hold it, and could not be built in full"
        for gap in change.built.gaps:
            if gap.owner.id == workload.owner.id and gap.part == "values":
                return f"The hidden values of {gap.owner.label} may name another"
        return ""


def _undecided(cause: str) -> Finding:
    remedy = "Make sure that the cluster will have it."
    return Finding("warning", "reference-removed", cause, remedy, impact="risk", is_undecided=True)


def _label(target: Target) -> str:
    return f"{target.kind} {'/'.join(filter(None, (target.namespace, target.name)))}"
