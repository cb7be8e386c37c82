"""The Flux that a cluster runs, as far as git shows it: its release, components and gates."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vendor_crds.kube.objects import CRD_KIND, KubeObject
from vendor_crds.kube.values import (
    FieldPath,
    Json,
    JsonObject,
    dig,
    list_at,
    text_at,
    texts_at,
    texts_in,
)

FLUX_INSTANCE = ("fluxcd.controlplane.io", "FluxInstance")
COPY_FROM = "fluxcd.controlplane.io/copyFrom"
COMPONENT = "app.kubernetes.io/component"

_CONTROLLERS = frozenset(
    f"{name}-controller" for name in ("source", "kustomize", "helm", "notification")
)
_MINOR = re.compile(r"[v~=]?(\d+\.\d+)(?:\.[\w*+.-]+)?")
_GATE = re.compile(r"\b[A-Z]\w++=(?:true|false)\b")


class Behaviour(NamedTuple):
    """What a release or a feature gate changes about a build. The defaults are Flux 2.9's."""

    tracks_chart_digests: bool = True
    post_renders_hooks: bool = True
    installs_server_side: bool = True
    refuses_unset_variables: bool = True


class Flux(NamedTuple):
    # The minor release, such as "2.8". Empty if git names none, or only a wider range.
    version: str = ""
    # Empty if git does not list them.
    components: frozenset[str] = frozenset()
    # Each as `Name=true` or `Name=false`.
    gates: frozenset[str] = frozenset()

    @classmethod
    def of_instance(cls, spec: Json) -> Flux:
        return cls(
            minor_of(text_at(spec, "distribution", "version")),
            frozenset(texts_at(spec, "components")) or _CONTROLLERS,
            _gates_in(dig(spec, "kustomize")),
        )

    def shown_by(self, objects: Iterable[KubeObject]) -> Flux:
        """What a cluster's objects say of its Flux, with this one for what they leave open."""
        flux, labelled = self, []
        for one in filter(is_part_of_flux, objects):
            if one.key[:2] == FLUX_INSTANCE:
                named = Flux.of_instance(one.body.get("spec"))
                flux = named._replace(version=named.version or flux.version)
            elif not one.is_crd:
                flux = flux._replace(gates=flux.gates | _gates_in(one.body.get("spec")))
            elif COMPONENT in one.marks:
                labelled.append(one.marks)
        # The manifests of `flux install` carry these labels.
        for marks in labelled:
            if marks[COMPONENT] == "kustomize-controller":
                version = minor_of(str(marks.get("app.kubernetes.io/version")))
                components = frozenset(str(other[COMPONENT]) for other in labelled)
                return flux._replace(version=version or flux.version, components=components)
        return flux

    @property
    def behaviour(self) -> Behaviour:
        is_helm_3 = "UseHelm3Defaults=true" in self.gates
        is_before_2_9 = bool(self.version) and tuple(map(int, self.version.split("."))) < (2, 9)
        return Behaviour(
            "DisableChartDigestTracking=true" not in self.gates,
            not (is_helm_3 or is_before_2_9),
            not is_helm_3,
            "StrictPostBuildSubstitutions=false" not in self.gates,
        )


def is_toolkit(group: str) -> bool:
    """Whether Flux itself brings the CRDs of this group. Flux Operator's are not among them."""
    return group.endswith(".toolkit.fluxcd.io") or group == "source.extensions.fluxcd.io"


def is_part_of_flux(one: KubeObject) -> bool:
    group, kind, _, name = one.key
    if kind == CRD_KIND:
        return is_toolkit(name.partition(".")[2])
    return (kind == "Deployment" and name in _CONTROLLERS) or (group, kind) == FLUX_INSTANCE


def minor_of(version: str) -> str:
    """`2.8` for `v2.8.3` and `2.8.x`, and nothing for `2.x`."""
    match = _MINOR.fullmatch(version.strip())
    return match[1] if match else ""


def _gates_in(value: Json) -> frozenset[str]:
    flags = (text for text in texts_in(value) if "feature-gates" in text)
    lines = (line for text in flags for line in text.splitlines() if "feature-gates" in line)
    return frozenset(gate for line in lines for gate in _GATE.findall(line.partition("#")[0]))


def health_checks(kustomization: JsonObject) -> Iterator[tuple[FieldPath, Json]]:
    """The entries that name a kind and an API version, each with its place."""
    for field in ("healthChecks", "healthCheckExprs"):
        for index, check in enumerate(list_at(kustomization, "spec", field)):
            yield ("spec", field, index), check


def chart_source_of(release: KubeObject) -> Json:
    """The reference to a HelmRelease's source."""
    spec = release.body.get("spec")
    return dig(spec, "chartRef") or dig(spec, "chart", "spec", "sourceRef")
