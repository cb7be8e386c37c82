"""From a finished Kustomize build to what its owner applies, and the gaps that it leaves."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from vendor_crds.artifacts.parsing import Parser, placed
from vendor_crds.controllers.kustomization import substitution
from vendor_crds.controllers.kustomization.substitution import Variables
from vendor_crds.controllers.scope import Output, digest
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import Origin
from vendor_crds.kube.values import JsonObject, map_at, merged
from vendor_crds.kustomize import plain, secret_values
from vendor_crds.kustomize.building import Build
from vendor_crds.kustomize.copying import Hole, is_build_failure
from vendor_crds.kustomize.plain import Built
from vendor_crds.model import secrets, unknowns
from vendor_crds.model.gaps import Gap, GapKind
from vendor_crds.model.resources import Owner, Resource

# The fields of a Flux Kustomization or an Application that decide what is built.
_BUILD_FIELDS = ("path", "patches", "components", "targetNamespace", "source", "sources")


def output_of(
    owner: Owner,
    build: Build,
    parser: Parser,
    variables: Variables | None = None,
    inputs: str = "",
) -> Output:
    """`inputs` is a digest of what goes into the build besides its files."""
    scratch, failure = build.scratch, build.failure
    missed = owner.definition.missed_patches if owner.definition else None
    if failure:
        words = re.findall(r"[\w-]+", b" ".join(scratch.edits).decode(errors="replace"))
        missed = frozenset(words) | (missed or frozenset())
    resources = []
    is_final = missed is None and _is_final(owner)
    hidden = owner.definition.secrets if owner.definition else frozenset()
    hidden |= secret_values.copied_by_kustomize(scratch) if build.has_run else frozenset()
    for built in build.objects:
        resource = _unsubstituted(built, owner, missed, hidden, is_final=is_final)
        if variables and plain.has_variables(built.text) and not substitution.is_exempt(resource):
            text = built.text if build.has_run else yamlio.dump(built.body)
            try:
                resource = substitution.substituted(resource, text, variables, parser)
            except Failure as error:
                found = error.finding
                # The cause quotes the text around the fault.
                cause = "substitution fails in it" if secrets.is_secret(resource) else found.cause
                named = Failure(found.rule, f"{resource.label}: {cause}", found.remedy)
                failure = failure or placed(named, built.origin)
                resource = _unsubstituted(built, owner, frozenset(), hidden, is_final=False)
                resource = replace(resource, is_substituted=True)
                if found.rule == "limit-exceeded":
                    # Each further object could cost as much again.
                    variables, missed, is_final = None, frozenset(), False
        resources.append(_as_applied(resource))
    if variables and resources:
        failure = failure or substitution.invalid_name(variables)
    gaps = [_gap_of(hole, owner, digest(scratch.edits, inputs)) for hole in scratch.holes]
    if failure:
        kind = "unavailable" if scratch.holes else kind_of(failure, owner)
        if failure.finding.rule == "program-missing":
            kind = "as-written"
        elif not owner.is_applied and _is_template(
            scratch.listed.get(failure.finding.file or Path())
        ):
            kind = "unavailable"
        defined_at = owner.definition.origin if owner.definition else Origin()
        origin = scratch.kustomizations.get(0, defined_at)
        causes = [other.finding.cause for other in scratch.failures]
        gap = Gap.of(owner, failure, kind, origin, digest(scratch.digest, causes, inputs))
        if kind == "as-written":
            # A patch changes objects, and brings no new kind.
            gap = replace(gap, kinds=frozenset(resource.key[:2] for resource in resources))
        gaps.append(gap)
    return Output(owner, resources, gaps, scratch.checkout_files)


def _is_template(text: bytes | None) -> bool:
    return text is not None and (b"{{" in text or b"{%" in text)


def _gap_of(hole: Hole, owner: Owner, inputs: str) -> Gap:
    # A network's error differs from one attempt to the next. A submodule's names its commit.
    finding = hole.failure.finding
    cause = finding.cause if finding.rule == "not-built" else ""
    inputs = digest(hole.entry, cause, inputs)
    return Gap.of(owner, hole.failure, "unavailable", hole.origin, inputs)


def kind_of(failure: Failure, owner: Owner) -> GapKind:
    """Flux would fail too only if it is given what we were given."""
    if definition := owner.definition:
        unknown_fields = {step for value in definition.unknown_paths for step in value.path[1:2]}
        if definition.is_as_written or not unknown_fields.isdisjoint(_BUILD_FIELDS):
            return "unavailable"
    is_refused = is_build_failure(failure) or failure.finding.rule == "limit-exceeded"
    return "failed" if is_refused else "unavailable"


def _unsubstituted(
    built: Built,
    owner: Owner,
    missed: frozenset[str] | None,
    hidden: frozenset[str],
    *,
    is_final: bool,
) -> Resource:
    unknown_paths = unknowns.find(built.body, built.text, is_final=is_final)
    return Resource(built.body, built.origin, owner, unknown_paths, missed, secrets=hidden)


def _as_applied(resource: Resource) -> Resource:
    """Decryption drops SOPS' own key, and `commonMetadata` is added last."""
    body, unknown_paths = resource.body, resource.unknown_paths
    if "sops" in body and unknown_paths:
        body = {key: value for key, value in body.items() if key != "sops"}
        unknown_paths = tuple(value for value in unknown_paths if value.path[0] != "sops")
    body = with_common_metadata(body, resource.owner.spec)
    if body is resource.body:
        return resource
    return replace(resource, body=body, unknown_paths=unknown_paths)


def _is_final(owner: Owner) -> bool:
    """Is all that happens to its objects on the way known? Then `${X}` is just that text."""
    kinds = [ancestor.kind for ancestor in owner.lineage()]
    is_rooted = len(kinds) > 1 and kinds[-1] in ("Outside", "FluxInstance")
    return is_rooted and "Application" not in kinds


def with_common_metadata(body: JsonObject, spec: JsonObject) -> JsonObject:
    common = {key: map_at(spec, "commonMetadata", key) for key in ("labels", "annotations")}
    if common := {key: marks for key, marks in common.items() if marks}:
        return merged(body, {"metadata": common})
    return body
