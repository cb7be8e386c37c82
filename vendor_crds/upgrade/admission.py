"""ValidatingAdmissionPolicies that guard CRDs, as Gateway API's does against a rollback."""

from __future__ import annotations

import re
from collections.abc import Iterator

from vendor_crds.findings import Finding
from vendor_crds.kube.values import Json, JsonObject, list_at, map_at, text_at, texts_at
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.upgrade.crd_changes import about

_GROUP = "admissionregistration.k8s.io"
# What a policy's rule has to name to cover the update of a CRD.
_COVERED = {
    "apiGroups": "apiextensions.k8s.io",
    "resources": "customresourcedefinitions",
    "operations": "UPDATE",
}
_NAME = re.compile(
    r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|(?<![\w.])(object|oldObject|variables\.\w+)\b"""
)
_LONGEST_EXPRESSION = 100_000


def findings(change: ClusterChange) -> Iterator[Finding]:
    live, coming = _policies(change.before), _policies(change.after)
    for new in change.after.crds if live or coming else ():
        old = change.earlier(new)
        if old is None or not old.differs_from(new):
            continue
        for policy in live:
            if message := _refusal(policy, old, new):
                cause = f"the cluster's {policy.label} will refuse it: {message}"
                remedy = "Remove that policy's binding in an earlier commit, and let that apply."
                yield about(new.crd, "crd-invalid", "rejected", cause, remedy)
        for policy in coming:
            if _refusal(policy, new, old):
                cause = f"{policy.label} will refuse a rollback of this bump"
                yield about(new.crd, "downgrade", None, cause)


def _policies(cluster: Cluster) -> list[Resource]:
    """Those that deny updates of any CRD. One with a selector or parameters is left alone."""
    denying = {
        text_at(binding.body, "spec", "policyName")
        for binding in cluster.by_kind.get((_GROUP, "ValidatingAdmissionPolicyBinding"), ())
        if "Deny" in texts_at(binding.body, "spec", "validationActions")
        and _covers(map_at(binding.body, "spec", "matchResources"), by_default=True)
    }
    return [
        policy
        for policy in cluster.by_kind.get((_GROUP, "ValidatingAdmissionPolicy"), ())
        if policy.name in denying
        and _covers(map_at(policy.body, "spec", "matchConstraints"), by_default=False)
    ]


def _covers(match: JsonObject, *, by_default: bool) -> bool:
    if match.get("objectSelector") or match.get("excludeResourceRules"):
        return False
    rules = list_at(match, "resourceRules")
    if not rules:
        return by_default
    return any(
        not texts_at(rule, "resourceNames")
        and all({"*", name}.intersection(texts_at(rule, key)) for key, name in _COVERED.items())
        for rule in rules
    )


def _refusal(policy: Resource, old: Resource, new: Resource) -> str:
    """Empty unless an expression is plainly false."""
    spec = map_at(policy.body, "spec")
    from vendor_crds.validation.cel import engine

    names = {"object": "self", "oldObject": "oldSelf"}

    def renamed(entry: Json) -> str:
        text = text_at(entry, "expression")
        return _NAME.sub(lambda match: match[1] or names.get(match[2], match[2]), text)

    def value(entry: Json) -> Json:
        variables = {"self": _without_schemas(new), "oldSelf": _without_schemas(old)}
        text = renamed(entry)
        return None if "schema" in text else engine.evaluate(text, variables).value

    for variable in list_at(spec, "variables"):
        if len(text := renamed(variable)) < _LONGEST_EXPRESSION:
            names[f"variables.{text_at(variable, 'name')}"] = f"({text})"
    if not all(value(condition) is True for condition in list_at(spec, "matchConditions")):
        return ""
    failing = (check for check in list_at(spec, "validations") if value(check) is False)
    return next(
        (text_at(check, "message") or text_at(check, "expression") for check in failing), ""
    )


def _without_schemas(copy: Resource) -> JsonObject:
    """They are nearly all of a CRD, and too large to hand to the engine for each expression."""
    versions: list[Json] = [entry | {"schema": {}} for entry in copy.crd.versions.values()]
    return copy.body | {"spec": copy.crd.spec | {"versions": versions}}
