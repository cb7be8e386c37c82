"""From a finished Kustomize build to what its owner applies, and the gaps that it leaves."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from vendor_crds.artifacts.parsing import Parser, placed
from vendor_crds.controllers.kustomization import substitution
from vendor_crds.controllers.kustomization.substitution import Variables
from vendor_crds.controllers.possible_files import possible_files
from vendor_crds.controllers.recorder import Output, Recorder
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.built_in import is_built_in
from vendor_crds.kube.objects import Origin
from vendor_crds.kube.values import JsonObject, map_at, merged
from vendor_crds.kustomize import plain, secret_values
from vendor_crds.kustomize.building import Build
from vendor_crds.kustomize.plain import Built
from vendor_crds.kustomize.scratch_copy import Hole, ScratchCopy, is_build_failure
from vendor_crds.limits import OurLimit
from vendor_crds.model import secrets, unknowns
from vendor_crds.model.gaps import Gap, GapKind, Reads
from vendor_crds.model.resources import Lack, Owner, Resource

# The fields of a Flux Kustomization or an Application that decide what is built.
_BUILD_FIELDS = ("path", "patches", "components", "targetNamespace", "source", "sources")
# The fields of a kustomization that can copy a value from one object into another.
_COPYING_FIELDS = ("replacements", "vars", "transformers")


def output_of(
    owner: Owner,
    build: Build,
    recorder: Recorder,
    possible_reads: Callable[[], Reads],
    variables: Variables | None = None,
) -> Output:
    """`possible_reads` is asked if the build stopped before it had met all its files."""
    resources, failure = resources_of(owner, build, recorder.tools.parser, variables)
    scratch, reads = build.scratch, recorder.reads()
    gaps = [_gap_of(hole, owner, scratch, recorder) for hole in scratch.holes]
    if failure:
        defined_at = owner.definition.origin if owner.definition else Origin()
        origin = scratch.kustomizations.get(0, defined_at)
        kind = _kind_of_build(failure, owner, scratch)
        gap_reads = possible_reads() if scratch.failures else reads
        gaps.append(Gap.of(owner, failure, kind, origin, gap_reads))
    return Output(owner, resources, gaps, reads)


def resources_of(
    owner: Owner, build: Build, parser: Parser, variables: Variables | None = None
) -> tuple[list[Resource], Failure | None]:
    """The objects after substitution, and the failure of the build or of that."""
    failure = build.failure
    lacks: Lack = owner.definition.lacks if owner.definition else ""
    if failure:
        lacks = "patches" if build.scratch.edits else lacks or "build"
    resources = []
    is_final = not lacks and is_final_for(owner)
    hidden = owner.definition.secrets if owner.definition else frozenset()
    hidden |= secret_values.copied_by_kustomize(build.scratch) if build.has_run else frozenset()
    for built in build.objects:
        resource = _unsubstituted(built, owner, lacks, hidden, is_final=is_final)
        if variables and plain.has_variables(built.text) and not substitution.is_exempt(resource):
            text = built.text if build.has_run else yamlio.dump(built.body)
            try:
                resource = substitution.substituted(resource, text, variables, parser)
            except Failure as error:
                failure = failure or _in_object(error, resource)
                resource = _unsubstituted(built, owner, lacks or "build", hidden, is_final=False)
                resource = replace(resource, is_substituted=True)
                if error.finding.rule == "limit-exceeded":
                    # Each further object could cost as much again.
                    variables, lacks, is_final = None, lacks or "build", False
        resources.append(_as_applied(resource))
    if variables and resources:
        failure = failure or substitution.invalid_name(variables)
    return resources, failure


def _in_object(failure: Failure, resource: Resource) -> Failure:
    problem = failure.finding
    # The cause quotes the text around the fault.
    cause = "substitution fails in it" if secrets.is_secret(resource) else problem.cause
    named = Failure(problem.rule, f"{resource.label}: {cause}", problem.remedy)
    return placed(named, resource.origin)


def _gap_of(hole: Hole, owner: Owner, scratch: ScratchCopy, recorder: Recorder) -> Gap:
    reads, checkout = recorder.reads(), recorder.checkout
    if hole.only_adds and scratch.features.isdisjoint(_COPYING_FIELDS):
        # The other objects of the build have no effect on its own.
        listed = set(map(checkout.name_of, scratch.listed))
        files = {name: content for name, content in reads.files.items() if name not in listed}
        reads = replace(reads, files=files, downloads={})
    reads |= possible_files(checkout, *hole.paths)
    return replace(Gap.of(owner, hole.failure, "unavailable", hole.origin, reads), part=hole.entry)


def _kind_of_build(failure: Failure, owner: Owner, scratch: ScratchCopy) -> GapKind:
    text = scratch.listed.get(failure.finding.file or Path(), b"")
    # What applies a folder that git shows no owner of may render its templates first.
    is_template = not owner.is_applied and (b"{{" in text or b"{%" in text)
    return "unavailable" if scratch.holes or is_template else kind_of_run(failure, owner)


def kind_of_run(failure: Failure, owner: Owner) -> GapKind:
    """Like `kind_of`, once all inputs are at hand. A build that grows without bound has failed."""
    explodes = failure.finding.rule == "limit-exceeded" and not isinstance(failure, OurLimit)
    return "failed" if explodes and _has_certain_spec(owner) else kind_of(failure, owner)


def kind_of(failure: Failure, owner: Owner) -> GapKind:
    """Whether Flux would fail too. That is certain only if it is given what we were given."""
    return "failed" if is_build_failure(failure) and _has_certain_spec(owner) else "unavailable"


def _has_certain_spec(owner: Owner) -> bool:
    definition = owner.definition
    if definition is None:
        return True
    unknown_fields = {step for value in definition.unknown_paths for step in value.path[1:2]}
    return not definition.is_unbuilt and unknown_fields.isdisjoint(_BUILD_FIELDS)


def _unsubstituted(
    built: Built,
    owner: Owner,
    lacks: Lack,
    hidden: frozenset[str],
    *,
    is_final: bool,
) -> Resource:
    unknown_paths = unknowns.find(built.body, built.text, is_final=is_final)
    return Resource(built.body, built.origin, owner, unknown_paths, lacks, secrets=hidden)


def _as_applied(resource: Resource) -> Resource:
    """Decryption drops SOPS' own key, as does a built-in Go type. `commonMetadata` comes last."""
    body, unknown_paths = resource.body, resource.unknown_paths
    stays_encrypted = not _decrypts(resource.owner) and secrets.is_encrypted(resource)
    if "sops" in body and unknown_paths and (not stays_encrypted or is_built_in(resource.group)):
        body = {key: value for key, value in body.items() if key != "sops"}
        unknown_paths = tuple(value for value in unknown_paths if value.path[0] != "sops")
    body = with_common_metadata(body, resource.owner.spec)
    if body is resource.body and not stays_encrypted:
        return resource
    return replace(
        resource, body=body, unknown_paths=unknown_paths, stays_encrypted=stays_encrypted
    )


def _decrypts(owner: Owner) -> bool:
    """True also where git does not show all of the owner's spec."""
    definition = owner.definition
    if owner.kind != "Kustomization" or not (definition and definition.file) or definition.lacks:
        return True
    return bool(owner.spec.get("decryption"))


def is_final_for(owner: Owner) -> bool:
    """Whether git shows all that happens to its objects, so that `${X}` is just that text."""
    kinds = [ancestor.kind for ancestor in owner.lineage()]
    is_rooted = len(kinds) > 1 and kinds[-1] in ("Outside", "FluxInstance")
    return is_rooted and "Application" not in kinds


def with_common_metadata(body: JsonObject, spec: JsonObject) -> JsonObject:
    common = {key: map_at(spec, "commonMetadata", key) for key in ("labels", "annotations")}
    if common := {key: marks for key, marks in common.items() if marks}:
        return merged(body, {"metadata": common})
    return body
