"""The API server's answer to one manifest."""

from __future__ import annotations

from vendor_crds import limits
from vendor_crds.findings import Failure
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.values import FieldPath, JsonObject, map_at, text_at
from vendor_crds.validation import coercion, constraints, metadata, scale, shape
from vendor_crds.validation.schema import Violation, count_values, counted


def judge(crd: Crd, body: JsonObject, previous: JsonObject | None = None) -> list[Violation]:
    """As for a new object. With the `previous` one, the rules that compare the two run as well."""
    limits.judging.left += limits.JUDGING_STEPS_FOR_EACH * count_values(body)
    try:
        return _violations(crd, body, previous)
    except Failure as failure:
        found = failure.finding
        cause = f"{found.cause} (CRD {crd.name})"
        raise Failure.of(found._replace(cause=cause)) from None


def _violations(crd: Crd, body: JsonObject, previous: JsonObject | None) -> list[Violation]:
    version = text_at(body, "apiVersion").rpartition("/")[2]
    if version not in crd.served:
        state = "is not served" if version in crd.versions else "does not exist"
        cause = f"{version} {state}; the CRD serves {', '.join(crd.served) or 'nothing'}"
        return [Violation("version-unserved", ("apiVersion",), cause, is_ratcheted=False)]
    schema = crd.schema(version)
    if not schema:
        return [Violation("not-checked", (), "the CRD has no schema for this version")]
    found = list(counted(shape.misfits(schema, body)))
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
        *counted(constraints.violations(schema, stored)),
        *scale.violations(subresources.get("scale"), stored),
    ]
    # One fault is told once, by the first stage that meets it.
    told = {violation.path for violation in found if violation.rule != "list-key"}
    found += (violation for violation in later if violation.path not in told)
    from vendor_crds.validation.cel import rules

    live = previous and coercion.with_defaults(schema, previous)
    found += counted(rules.violations(schema, stored, live))
    faulty = {
        violation.path[:depth]
        for violation in found
        if violation.rule in ("type-mismatch", "null-value", "field-required")
        for depth in range(len(violation.path) + 1)
    }
    kept = (violation for violation in found if not _follows_from(violation, faulty))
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


def _follows_from(violation: Violation, faulty: set[FieldPath]) -> bool:
    """A rule cannot be expected to cope with a missing or mistyped field."""
    return violation.rule in ("cel-failed", "not-checked") and violation.extent in faulty
