"""The rules for a built-in object that is new or changed: the API server is asked."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from vendor_crds.apiserver.question import REFUSING, Answer, Ask, Fault, Question
from vendor_crds.findings import Failure, Finding, has_errors
from vendor_crds.helm.capabilities import KUBE_VERSION
from vendor_crds.judging import built_in
from vendor_crds.judging.applier import applier_of, is_sent
from vendor_crds.judging.built_in import Creation
from vendor_crds.judging.coverage import Coverage
from vendor_crds.judging.questions import question_about
from vendor_crds.kube.values import dig, dotted
from vendor_crds.model.deletion import Deleted, is_forced
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade import live_built_ins
from vendor_crds.upgrade.account import Account
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.deletions import Deletions

_UPDATE_FAULTS = ("immutable", "immutable-server-side")
# A Job that goes by itself this soon holds its owner up for about one interval at most.
_SHORT_TTL_SECONDS = 3600
# Here the revision is always 1, and both sides are rendered today. On the cluster, the name is new.
_REVISION_OR_TIME = re.compile(r"(?<![\d.])1(?![\d.])|\d{6}|\d{4}-\d\d")


class BuiltInReview:
    def __init__(
        self,
        change: ClusterChange,
        account: Account,
        coverage: Coverage,
        deletions: Deletions,
        ask: Ask,
    ) -> None:
        self._change, self._account, self._coverage = change, account, coverage
        self._deletions, self._ask = deletions, ask
        # The objects that get an error.
        self.refused: list[Resource] = []

    def findings(self, resource: Resource) -> list[Finding]:
        """The errors. What is in doubt goes on the account."""
        earlier = self._change.earlier(resource)
        question = question_about(resource, earlier, *self._change.kube_versions)
        try:
            findings = list(self._judge(resource, earlier, question)) if question else []
            self._coverage.add(resource)
        except Failure as failure:
            findings = [built_in.not_asked(resource, failure)]
            self._coverage.skip("no-server", resource)
        if has_errors(findings):
            self.refused.append(resource)
        doubts = [finding for finding in findings if finding.level == "warning"]
        self._account.settle(resource, but=doubts)
        return [finding for finding in findings if finding.level != "warning"]

    def _judge(
        self, resource: Resource, earlier: Resource | None, question: Question
    ) -> Iterator[Finding]:
        change, answer = self._change, self._ask(question)
        applier = applier_of(
            resource, is_install=resource.owner.id not in change.before.owner_by_id
        )
        creation = Creation(resource, applier, change.kube_versions[1])
        brought = answer
        if earlier and question.old and is_sent(earlier):
            brought = self._brought(answer, question, earlier, resource)
        findings = list(creation.findings(brought))
        findings += live_built_ins.taken_node_ports(earlier, resource, change.after)
        if earlier and not findings and not earlier.differs_only_in_metadata(resource):
            findings += _still_refused(creation, answer)
        if earlier and self._is_updated_in_place(earlier, resource):
            faults = [fault for fault in answer.faults if fault.kind in _UPDATE_FAULTS]
            faults, doubts = live_built_ins.on_the_cluster(faults, earlier, resource, change.after)
            findings += doubts
            if is_forced(resource, earlier) and (faults or _is_invalid(brought)):
                yield from self._forced(earlier, faults)
            elif faults:
                findings += _refused_updates(creation, faults)
            elif not findings and not earlier.differs_only_in_metadata(resource):
                findings += _untried(creation, answer, earlier)
        yield from findings
        if _fails_its_release(creation, findings):
            why = f"the API server refuses {resource.label}"
            yield from self._deletions.uninstalled(resource, why)

    def _brought(
        self, answer: Answer, question: Question, earlier: Resource, resource: Resource
    ) -> Answer:
        """Without the faults that the object had before, on the version that the cluster had."""
        assert question.old
        answer = answer._replace(is_namespaced=False)  # It had the same namespace.
        if all(fault.kind in (*_UPDATE_FAULTS, "untried") for fault in answer.faults):
            return answer
        before = self._ask(Question(self._change.kube_versions[0] or KUBE_VERSION, question.old))
        known = Counter(map(_sameness, before.faults))
        is_applied_alike = applier_of(earlier) == applier_of(resource)
        faults = []
        for fault in answer.faults:
            known[_sameness(fault)] -= 1
            is_new = known[_sameness(fault)] < 0
            is_new |= fault.kind == "unserved" and earlier.version != resource.version
            is_new |= fault.kind in ("stray", "misspelt", "repeated") and not is_applied_alike
            if is_new:
                faults.append(fault)
        return answer._replace(faults=faults)

    def _is_updated_in_place(self, earlier: Resource, resource: Resource) -> bool:
        if resource.update_opt_out or _is_made_anew(earlier, resource):
            return False
        return not isinstance(self._change.pruning.fate_of(earlier), Deleted)

    def _forced(self, earlier: Resource, faults: list[Fault]) -> list[Finding]:
        fields = ", ".join(dict.fromkeys(dotted(fault.path) for fault in faults))
        why = f"the API server refuses the change{f' of {fields}' if fields else ''}"
        return self._deletions.recreated(earlier, why)


def _is_invalid(answer: Answer) -> bool:
    return any(fault.kind == "invalid" and fault.is_certain for fault in answer.faults)


def _fails_its_release(creation: Creation, findings: list[Finding]) -> bool:
    """Helm meets an unserved API before it records a release, so there is nothing to remediate."""
    now = ("breaks",) if creation.applier.mode == "client-side" else ("breaks", "latent")
    applied = (finding for finding in findings if finding.rule != "version-unserved")
    return bool(creation.resource.owner.release) and any(one.impact in now for one in applied)


def _is_made_anew(earlier: Resource, resource: Resource) -> bool:
    if resource.placement == "hook":
        is_left = earlier.placement != "hook" or "hook-succeeded" not in earlier.hook_policy
        runs_again = resource.runs_on("upgrade")
        return not (is_left and runs_again) or "before-hook-creation" in resource.hook_policy
    if earlier.placement == "hook" and "hook-succeeded" in earlier.hook_policy:
        return True
    seconds = dig(earlier.body, "spec", "ttlSecondsAfterFinished")
    if resource.kind == "Job" and isinstance(seconds, int) and seconds <= _SHORT_TTL_SECONDS:
        return True
    release = resource.owner.release
    return bool(
        release and release.uses_revision_or_time and _REVISION_OR_TIME.search(resource.name)
    )


def _sameness(fault: Fault) -> tuple[object, ...]:
    """An item may move in its list."""
    field = tuple(step for step in fault.path if isinstance(step, str))
    return fault.kind, field, fault.value if fault.kind == "misfit" else fault.message


def _still_refused(creation: Creation, answer: Answer) -> Iterator[Finding]:
    """The change is not to blame, but the server stops at the old fault and judges no further."""
    for fault in answer.faults:
        if fault.kind in REFUSING:
            told = fault._replace(message=fault.message or "the server does not have this kind")
            why = "that was so before, and the rest of the change could not be tried"
            remedy = "Correct it. If the cluster takes it, give its `kube-version`, or accept this."
            yield creation.doubt(told, why, remedy)
            return


def _untried(creation: Creation, answer: Answer, earlier: Resource) -> Iterator[Finding]:
    """A repair passes, unless `force` could turn a refusal that we cannot see into a deletion."""
    for fault in (fault for fault in answer.faults if fault.kind == "untried"):
        told = fault._replace(message="its update could not be tried")
        remedy = "Try it against the cluster, with `kubectl diff --server-side`."
        if not fault.is_certain:
            yield creation.doubt(told, "the server takes no stand-in for an unknown value", remedy)
        elif is_forced(creation.resource, earlier):
            yield creation.doubt(told, "it was invalid, and `force` may make it again", remedy)


def _refused_updates(creation: Creation, faults: list[Fault]) -> Iterator[Finding]:
    resource, mode = creation.resource, creation.applier.mode
    for fault in faults:
        remedy = live_built_ins.way_out(fault, resource)
        if creation.applier.rebuilt_mode == "unknown":
            yield creation.doubt(fault, "what applies it may fail, or replace it", remedy)
        elif fault.kind == "immutable" or mode == "server-side":
            yield creation.error(fault, "field-immutable", remedy)
        elif mode == "unknown":
            why = "that fails if the release applies server-side, which git does not show"
            yield creation.doubt(fault, why, f"{remedy} Or set `upgrade.serverSideApply`.")
