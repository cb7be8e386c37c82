"""The API server's answer to one manifest."""

from __future__ import annotations

from vendor_crds.kube.crd import Crd
from vendor_crds.kube.values import FieldPath, JsonObject, map_at, text_at
from vendor_crds.validation import coercion, constraints, metadata, scale, shape
from vendor_crds.validation.cel import rules
from vendor_crds.validation.schema import Violation


def judge(crd: Crd, body: JsonObject, previous: JsonObject | None = None) -> list[Violation]:
    """As for a new object. With the `previous` one, the rules that compare the two run as well."""
    version = text_at(body, "apiVersion").rpartition("/")[2]
    if version not in crd.served:
        state = "is not served" if version in crd.versions else "does not exist"
        cause = f"{version} {state}; the CRD serves {', '.join(crd.served) or 'nothing'}"
        return [Violation("version-unserved", ("apiVersion",), cause, is_ratcheted=False)]
    schema = crd.schema(version)
    if not schema:
        return [Violation("not-checked", (), "the CRD has no schema for this version")]
    found = list(shape.misfits(schema, body))
    subresources = map_at(crd.versions[version], "subresources")
    # Pruning comes last: under server-side apply, a field that will be dropped still counts.
    stored = coercion.with_defaults(schema, body)
    if subresources.get("status") is not None:
        # Only the subresource writes it, so even its default is taken out again.
        body, stored = (_without_status(whole) for whole in (body, stored))
    dropped = coercion.dropped_fields(schema, body)
    if stored != body and not found:
        found += (misfit for misfit in shape.misfits(schema, stored) if misfit.rule == "list-key")
    later = [
        *(Violation("field-dropped", path, "the CRD does not keep this field") for path in dropped),
        *metadata.violations(stored, (), is_namespaced=crd.spec.get("scope") == "Namespaced"),
        *constraints.violations(schema, stored),
        *scale.violations(subresources.get("scale"), stored),
    ]
    # One fault is told once, by the first stage that meets it.
    told = {violation.path for violation in found if violation.rule != "list-key"}
    found += (violation for violation in later if violation.path not in told)
    live = previous and coercion.with_defaults(schema, previous)
    found += rules.violations(schema, stored, live)
    faults = [
        violation.path
        for violation in found
        if violation.rule in ("type-mismatch", "null-value", "field-required")
    ]
    kept = (violation for violation in found if not _follows_from(violation, faults))
    return [
        violation._replace(is_ratcheted=False) if _is_at_root(violation) else violation
        for violation in kept
    ]


def _without_status(body: JsonObject) -> JsonObject:
    return {key: value for key, value in body.items() if key != "status"}


def _is_at_root(violation: Violation) -> bool:
    """The object as a whole never counts as unchanged. CEL rules have seen to that already."""
    path = violation.path[:-1] if violation.rule == "field-required" else violation.path
    return violation.rule != "cel-failed" and () in (path, violation.scope)


def _follows_from(violation: Violation, faults: list[FieldPath]) -> bool:
    """A rule cannot be expected to cope with a missing or mistyped field."""
    scope = violation.extent
    is_rule = violation.rule in ("cel-failed", "not-checked")
    return is_rule and any(fault[: len(scope)] == scope for fault in faults)
