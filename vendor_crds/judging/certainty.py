"""Telling the violations that are certain from those that an unknown value or a patch may cure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from vendor_crds.findings import Failure, Finding, Level
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.values import dotted, value_at
from vendor_crds.model import secrets
from vendor_crds.model.resources import Resource, UnknownValue
from vendor_crds.validation.cel.names import spellings
from vendor_crds.validation.schema import Violation

# The way out of a doubt about an unknown value.
CHECK_OR_STAND_IN = "Check it yourself, or give a stand-in under `substitute` in vendor-crds.toml."


def is_undecided(violation: Violation, unknown_paths: Iterable[UnknownValue]) -> bool:
    """Whether an unknown value could make the object free of this violation."""
    return any(_may_cure(violation, unknown) for unknown in unknown_paths)


def _may_cure(violation: Violation, unknown: UnknownValue) -> bool:
    at, (path, is_key, is_whole) = violation.path, unknown
    if violation.rule in ("field-unknown", "field-dropped"):
        return is_key and path == at
    if violation.rule == "field-required":
        return is_key and path[:-1] == at[:-1]
    if violation.rule == "type-mismatch":
        return is_whole and path == at
    scope = violation.extent
    if path[: len(scope)] != scope:
        return False
    names = [step for step in path[len(scope) :] if isinstance(step, str)]
    if not names or violation.reads is None:
        return path == at or violation.reads is not None
    # A rule about other fields fails whatever this one becomes.
    is_named = any(spelling in violation.reads for spelling in spellings(names[0]))
    return is_key or is_named or violation.reads == "*"


def is_doubtful(violation: Violation, resource: Resource) -> bool:
    return is_undecided(violation, resource.unknown_paths) or resource.is_unpatched


def may_apply_client_side(resource: Resource) -> bool:
    """Helm then drops an unknown field or a null, where server-side apply would fail."""
    release = resource.owner.release
    return release is not None and release.upgrade_mode != "server-side"


def finding_for(violation: Violation, resource: Resource, crd: Crd, remedy: str = "") -> Finding:
    level: Level = "warning" if violation.rule == "field-dropped" else "error"
    if violation.rule in ("field-unknown", "null-value") and may_apply_client_side(resource):
        level = "warning"
        remedy = remedy or "Under server-side apply the release fails. Client-side, it is dropped."
    quotes_value = violation.rule in ("value-invalid", "cel-failed", "type-mismatch", "list-key")
    if quotes_value and secrets.holds(value_at(resource.body, violation.extent), resource.secrets):
        violation = violation._replace(cause="a value that comes from a Secret is refused")
    finding = at_field(resource, violation, Finding(level, violation.rule, violation.cause, remedy))
    return of_crd(finding, crd)


def of_crd(finding: Finding, crd: Crd) -> Finding:
    """Tie a finding to a CRD, by whose name and in whose kustomizations it can be accepted."""
    return finding._replace(
        crd=crd.name, via=crd.object.origin.via if crd.object.file else finding.via
    )


def at_field(resource: Resource, violation: Violation, finding: Finding) -> Finding:
    """A finding's place is what the user can edit. Its subject says where the object is in that."""
    cause = f"{dotted(violation.path)}: {finding.cause}"
    return at_object(resource, finding._replace(cause=cause), *violation.path)


def at_object(resource: Resource, finding: Finding, *path: str | int) -> Finding:
    inside = resource.origin.inside
    subject = f"{resource.label} in {inside}" if inside else resource.label
    return finding._replace(
        file=resource.file,
        line=resource.line_of(*path),
        subject=subject,
        names=(resource.qualified_name,),
        via=resource.origin.via,
        manifest=None if resource.is_crd else resource.manifest,
    )


@contextmanager
def judging(resource: Resource) -> Iterator[None]:
    """Give a failure, such as a limit that is reached, the place and the name of this object."""
    try:
        yield
    except Failure as failure:
        if failure.finding.file is None:
            # It ends the run, and so takes another way out than findings do.
            placed = at_object(resource, failure.finding)
            cause, subject = (
                secrets.hidden_in_text(text, resource.secrets)
                for text in (placed.cause, placed.subject)
            )
            failure.finding = placed._replace(cause=cause, subject=subject)
        raise


def unchecked_rule(violation: Violation, resource: Resource) -> Finding:
    cause = f"a CEL rule was not checked: {violation.cause}"
    return at_field(resource, violation, Finding("warning", "not-checked", cause))


def doubt(violation: Violation, resource: Resource) -> Finding:
    decider = "a variable or a secret"
    if not is_undecided(violation, resource.unknown_paths):
        decider = "a patch that was not applied"
    cause = f"{decider} decides whether it is valid ({violation.rule})"
    return at_field(resource, violation, Finding("notice", "not-checked", cause))
