"""CEL rules that one API server takes and another refuses."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds.findings import Finding
from vendor_crds.helm.capabilities import KUBE_VERSION
from vendor_crds.kube.crd import Crd
from vendor_crds.upgrade.crd_changes import about
from vendor_crds.upgrade.crd_update import CrdUpdate
from vendor_crds.validation.cel.compilation import (
    RULE_BUDGET,
    SCHEMA_BUDGET,
    CompiledRule,
    compiled_rules,
)
from vendor_crds.validation.cel.signatures import Need

# Our estimate is that of one release, and others price some calls a little differently.
_CLOSE = 0.95
_NOTHING = Need(0, "")


def findings(update: CrdUpdate, kube_version: str) -> Iterator[Finding]:
    """`kube_version` is empty if vendor-crds.toml gives none."""
    old, new = update.old.crd if update.old else None, update.new.crd
    changed = {
        version: list(compiled_rules(new.schema(version)))
        for version in new.versions
        if old is None or old.schema(version) != new.schema(version)
    }
    rules = [rule for own in changed.values() for rule in own]
    if any(rule.rule.needs or rule.message.needs for rule in rules):
        yield from _newer_library(old, new, rules, kube_version)
    for version, own in changed.items():
        share = _share_of_budget(own)
        if _CLOSE < share <= 1 and not (old and share <= _earlier_share(old, version)):
            cause = (
                f"in {version}, the estimated cost of CEL rules is {share:.1%} of a budget on "
                f"Kubernetes {KUBE_VERSION}; another version may count more, and refuse this CRD"
            )
            remedy = "Try it on the cluster: `kubectl apply --server-side --dry-run=server`."
            yield about(new, "cel-cost-close", "risk", cause, remedy)


def _share_of_budget(rules: list[CompiledRule]) -> float:
    costs = [part.cost for rule in rules for part in (rule.rule, rule.message)]
    return max(max(costs, default=0) / RULE_BUDGET, sum(costs) / SCHEMA_BUDGET)


def _earlier_share(old: Crd, version: str) -> float:
    if version not in old.versions:
        return 0
    return _share_of_budget(list(compiled_rules(old.schema(version))))


def _minor(kube_version: str) -> int:
    return int(kube_version.split(".")[1])


def _newest_need(rule: CompiledRule, stored: frozenset[str] = frozenset()) -> Need:
    parts = (part for part in (rule.rule, rule.message) if part.text not in stored)
    return max((need for part in parts for need in part.needs), default=_NOTHING)


def _newer_library(
    old: Crd | None, new: Crd, rules: list[CompiledRule], kube_version: str
) -> Iterator[Finding]:
    schemas = map(old.schema, old.versions) if old else ()
    earlier = [rule for schema in schemas for rule in compiled_rules(schema)]
    # A server goes on taking the expressions that it has stored already.
    stored = frozenset(part.text for rule in earlier for part in (rule.rule, rule.message))
    rule = max(rules, key=lambda one: _newest_need(one, stored))
    need = _newest_need(rule, stored)
    cause = f"{rule} uses {need.feature}, which needs Kubernetes 1.{need.minor}"
    if kube_version:
        if need.minor > _minor(kube_version):
            cause = f"the API server will refuse this CRD: {cause}; kube-version is {kube_version}"
            remedy = "Upgrade the cluster and its `kube-version` first, or pin another version."
            yield about(new, "crd-invalid", "rejected", cause, remedy)
    elif need.minor > max(map(_newest_need, earlier), default=_NOTHING).minor:
        remedy = "Set the cluster's `kube-version` in vendor-crds.toml to have that checked."
        if need.minor > _minor(KUBE_VERSION):
            yield about(new, "kube-version-raised", "risk", cause, remedy)
        elif old:
            yield about(new, "kube-version-raised", None, cause, remedy)
