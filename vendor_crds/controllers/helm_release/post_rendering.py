"""Flux's post-renderers. One always runs, to add labels, and it is stricter than Helm."""

from __future__ import annotations

from collections.abc import Sequence

from vendor_crds.artifacts.parsing import Parser, placed
from vendor_crds.controllers.scope import Scope
from vendor_crds.downloads.trees import UnpackedTree
from vendor_crds.findings import Failure
from vendor_crds.helm.template import Rendered
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import Json, JsonObject, map_at
from vendor_crds.kube.yamlio import Document, YamlError
from vendor_crds.kustomize import kustomization
from vendor_crds.kustomize.building import Build
from vendor_crds.kustomize.references import Place
from vendor_crds.model.resources import Placement, Resource

_FIELDS = ("patches", "images", "patchesStrategicMerge", "patchesJson6902")
_FIX_THE_CHART = "Correct the release's values, or take another version of the chart."


class FluxRefusal(Failure):
    """`helm template` passes, and the release fails all the same."""


def placement_of(body: Json, document: Rendered | None = None) -> Placement:
    if document and document.is_from_crds_folder:
        return "crds"
    return "hook" if "helm.sh/hook" in map_at(body, "metadata", "annotations") else "templates"


def reaches(placement: Placement, strategy: str) -> bool:
    """`strategy` is a `postRenderStrategy`."""
    return placement == "templates" or (placement == "hook" and strategy != "nohooks")


def streams(rendered: Sequence[Resource], strategy: str) -> list[list[Resource]]:
    """The objects that go through the post-renderers together."""
    reached = [one for one in rendered if reaches(one.placement, strategy)]
    if strategy != "separate":
        return [reached]
    return [[one for one in reached if one.placement == kind] for kind in ("hook", "templates")]


def read(document: Rendered, strategy: str, parser: Parser) -> Json:
    """Kustomize reads what is post-rendered: it refuses a repeated key, and `yes` is text to it."""
    text = Document(document.text)
    if document.is_from_crds_folder:
        return parser.value(text, as_helm=True)
    try:
        value = parser.value(text)
    except YamlError as error:
        value = parser.value(text, as_helm=True)
        if reaches(placement_of(value), strategy):
            cause = f"{error.finding.cause}. Helm takes that, but Flux's post-renderer does not"
            raise FluxRefusal(
                "build-failed", cause, _FIX_THE_CHART, line=error.finding.line
            ) from None
    return value if reaches(placement_of(value), strategy) else parser.value(text, as_helm=True)


def require_objects(stream: Sequence[Resource]) -> None:
    seen = set()
    for one in stream:
        identity = (one.key._replace(namespace=one.namespace or "default"), one.version)
        if not (one.kind and one.version and one.name):
            fault = "an object with no apiVersion, kind or name"
        elif identity in seen:
            fault = f"{one.label} a second time"
        else:
            seen.add(identity)
            continue
        cause = f"it renders {fault}, which Flux's post-renderer refuses"
        raise FluxRefusal.of(
            placed(Failure("build-failed", cause, _FIX_THE_CHART), one.origin).finding
        )


def kustomized(stream: Sequence[Resource], given: JsonObject, scope: Scope) -> Build | None:
    """One of the user's post-renderers. None if it has nothing to do."""
    edits = {key: given.get(key) for key in _FIELDS}
    if not stream or not any(edits.values()):
        return None
    files = {f"{number}.yaml": yamlio.dump(one.body) for number, one in enumerate(stream)}
    chart = stream[0].origin.dependency
    artifact = UnpackedTree(files).artifact(chart)
    origins = {f"{name} of {chart}": one.origin for name, one in zip(files, stream, strict=True)}

    def edit(_: JsonObject | None) -> JsonObject:
        return kustomization.edited({"resources": list(files)}, edits, artifact, "")

    anchor = scope.definition.origin.at("spec", "postRenderers")
    build = scope.kustomize(Place(artifact, "", anchor), edit)
    if build.failure:
        raise build.failure
    objects = (
        one._replace(origin=origins.get(one.origin.inside, stream[0].origin))
        for one in build.objects
    )
    return build._replace(objects=list(objects))
