"""The objects of a cluster, and the owners that apply them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import Key, KubeObject
from vendor_crds.kube.values import FieldPath, Json, JsonObject, dig, map_at, text_at
from vendor_crds.model.flux import COPY_FROM, FLUX_INSTANCE, is_toolkit
from vendor_crds.model.release import Phase, Release

GroupKind = tuple[str, str]

CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
NAMESPACE = ("", "Namespace")
FLUX_KUSTOMIZATION = ("kustomize.toolkit.fluxcd.io", "Kustomization")
TEST_EVENTS = frozenset(("test", "test-success"))
KEEP = "helm.sh/resource-policy"
# The groups and kinds of the objects that apply further objects.
OWNER_KINDS: Mapping[GroupKind, OwnerKind] = {
    FLUX_KUSTOMIZATION: "Kustomization",
    ("helm.toolkit.fluxcd.io", "HelmRelease"): "HelmRelease",
    ("fluxcd.controlplane.io", "ResourceSet"): "ResourceSet",
    ("argoproj.io", "Application"): "Application",
    ("argoproj.io", "ApplicationSet"): "ApplicationSet",
}
_VOLUMES = (("", "PersistentVolumeClaim"), ("", "PersistentVolume"))
_UPDATE_OPT_OUTS = (("ssa", "IfNotPresent"), ("ssa", "Ignore"), ("reconcile", "disabled"))
_IN_CLUSTER = ("", "in-cluster", "https://kubernetes.default.svc")

OwnerKind = Literal[
    "Kustomization",
    "HelmRelease",
    "ResourceSet",
    "Application",
    "ApplicationSet",
    # What creates a root: Flux Operator, or a bootstrap that git does not show.
    "FluxInstance",
    "Outside",
    # A kustomization that is judged although git does not show what applies it.
    "Path",
    # Files that no kustomization lists, and that are judged all the same.
    "Loose",
    # A kustomization that no cluster applies, and that lends its CRDs to them.
    "Bootstrap",
]
OwnerId = tuple[OwnerKind, str]
# An object on one of the destinations that a cluster applies to.
ResourceId = tuple[str, Key]


# Where in a chart an object is. `install` is a template that an upgrade no longer renders.
Placement = Literal["", "templates", "crds", "hook", "install"]


class OwnSource(NamedTuple):
    """A Flux source, or an Argo CD Application, for whose files the checkout has stood in."""

    definition: Resource
    # The repository and the ref that it names.
    target: Json


@dataclass(frozen=True, eq=False)
class Owner:
    """What applies objects to a cluster, and may delete them."""

    kind: OwnerKind
    # NAMESPACE/NAME, or a path in the repository.
    name: str
    # The object that declares it. A path has none.
    definition: Resource | None = None
    # The other cluster that it applies to, through `kubeConfig` or Argo CD's `destination`.
    destination: str = ""
    release: Release | None = None
    # Its sources that mean this repository, and so were read from the checkout.
    own_sources: tuple[OwnSource, ...] = ()

    @classmethod
    def defined_by(cls, definition: Resource) -> Owner:
        spec = map_at(definition.body, "spec")
        outer, kind = definition.owner.destination, OWNER_KINDS[definition.key[:2]]
        name, server = (text_at(spec, "destination", key) for key in ("name", "server"))
        other = next((one for one in (name, server.rstrip("/")) if one not in _IN_CLUSTER), "")
        if reference := dig(spec, "kubeConfig", "secretRef") or dig(
            spec, "kubeConfig", "configMapRef"
        ):
            # The Secret is read from the owner's own namespace, on the owner's own cluster.
            secret = ":".join(filter(None, (text_at(reference, "name"), text_at(reference, "key"))))
            other = "/".join(filter(None, (outer, definition.namespace, secret)))
        return cls(kind, definition.qualified_name, definition, other or outer)

    @property
    def id(self) -> OwnerId:
        return self.kind, self.name

    @property
    def label(self) -> str:
        if self.definition:
            return f"{self.kind} {self.name}"
        return "the loose files" if self.kind == "Loose" else self.name or "."

    @property
    def is_applied(self) -> bool:
        """Whether git shows that it applies its objects."""
        return self.definition is not None

    @property
    def spec(self) -> JsonObject:
        return map_at(self.definition.body, "spec") if self.definition else {}

    @property
    def is_suspended(self) -> bool:
        if self.kind == "ResourceSet" and self.definition:
            return self.definition.is_disabled_for_operator
        return self.spec.get("suspend") is True

    @property
    def preserves_values(self) -> bool:
        return dig(self.spec, "upgrade", "preserveValues") is True

    def lineage(self) -> Iterator[Owner]:
        """Itself, the owner of its definition, and so on up to the root."""
        owner = self
        yield owner
        while owner.definition:
            owner = owner.definition.owner
            yield owner


class UnknownValue(NamedTuple):
    """A field whose value only the cluster knows."""

    path: FieldPath
    is_key: bool = False
    # With nothing but digits around the variable, the value may turn out to be of any type.
    is_whole: bool = False


# What an object has missed, since its build failed: the build, or a build that holds patches.
Lack = Literal["", "build", "patches"]


@dataclass(frozen=True, eq=False)
class Resource(KubeObject):
    """An object as the API server receives it."""

    owner: Owner
    unknown_paths: tuple[UnknownValue, ...] = ()
    lacks: Lack = ""
    # Whether Flux's substitution does anything to it, and the variables that have no value.
    is_substituted: bool = False
    unset_variables: frozenset[str] = frozenset()
    # Values that went into it from a Secret, and that must not be printed.
    secrets: frozenset[str] = frozenset()
    placement: Placement = ""
    # Whether SOPS has encrypted it, and its Flux Kustomization does not decrypt.
    stays_encrypted: bool = False

    @property
    def is_unbuilt(self) -> bool:
        """Whether its build failed, or an ancestor's, so that its file stands in for it."""
        return self.lacks != ""

    @property
    def is_unpatched(self) -> bool:
        """Whether patches that were not applied may change any field of it."""
        return self.lacks == "patches"

    @property
    def id(self) -> ResourceId:
        return self.owner.destination, self.key

    @property
    def qualified_name(self) -> str:
        """NAMESPACE/NAME, or the name alone."""
        return "/".join(filter(None, (self.key.namespace, self.name)))

    @property
    def manifest(self) -> Hashable:
        """The same for one object that several clusters receive."""
        return self.key, self.place

    @property
    def place(self) -> Hashable:
        """Where it is written."""
        origin = self.origin
        return origin.file, origin.document and origin.document.line, origin.position, origin.inside

    @cached_property
    def crd(self) -> Crd:
        return Crd(self)

    @property
    def holds_data(self) -> bool:
        return self.is_crd or self.key[:2] in (*_VOLUMES, NAMESPACE)

    @cached_property
    def update_opt_out(self) -> str:
        """The mark with which its Flux Kustomization leaves the live object as it is, if any."""
        for name, value in _UPDATE_OPT_OUTS if self.owner.kind == "Kustomization" else ():
            key = f"{FLUX_KUSTOMIZATION[0]}/{name}"
            if str(self.marks.get(key)).lower() == value.lower():
                return f"{key}: {value}"
        return ""

    @property
    def is_flux(self) -> bool:
        return is_toolkit(self.group) or self.group == FLUX_INSTANCE[0]

    @property
    def is_disabled_for_operator(self) -> bool:
        """Whether it has the mark with which Flux Operator passes it over."""
        return self.annotations.get(f"{FLUX_INSTANCE[0]}/reconcile") == "disabled"

    @property
    def is_source(self) -> bool:
        return self.group == "source.toolkit.fluxcd.io"

    @property
    def is_suspended_source(self) -> bool:
        """Such a source keeps its last artifact. A HelmRepository of type `oci` has none."""
        spec = map_at(self.body, "spec")
        return self.is_source and spec.get("type") != "oci" and spec.get("suspend") is True

    @property
    def is_filled_later(self) -> bool:
        """Whether a ResourceSet copies its data from an object that git does not hold."""
        return COPY_FROM in self.annotations and self.body.keys().isdisjoint(("data", "stringData"))

    @property
    def hook_events(self) -> set[str]:
        return self._listed("helm.sh/hook")

    @property
    def hook_policy(self) -> set[str]:
        """When Helm deletes this hook."""
        return self._listed("helm.sh/hook-delete-policy") or {"before-hook-creation"}

    def runs_on(self, phase: Phase) -> bool:
        """Whether it is a hook that an install, or an upgrade, runs."""
        is_disabled = dig(self.owner.spec, phase, "disableHooks") is True
        return not is_disabled and not self.hook_events.isdisjoint(
            (f"pre-{phase}", f"post-{phase}")
        )

    def _listed(self, annotation: str) -> set[str]:
        return set(str(self.annotations.get(annotation, "")).replace(",", " ").split())

    def differs_only_in_metadata(self, other: Resource) -> bool:
        return self.body | {"metadata": None} == other.body | {"metadata": None}

    def is_within(self, paths: Sequence[Path]) -> bool:
        """Whether it is written below one of these paths, or built by a kustomization that is."""
        places = [self.origin.file, *self.origin.via]
        return any(place.is_relative_to(path) for place in places if place for path in paths)
