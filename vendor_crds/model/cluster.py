"""The values of a built cluster: owners, resources and gaps. Nothing here reads or builds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from vendor_crds.findings import Failure
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import Key, KubeObject, Origin
from vendor_crds.kube.values import FieldPath, JsonObject, map_at, text_at
from vendor_crds.kube.yamlio import Document
from vendor_crds.rules import Rule

FLUX_KUSTOMIZATION = ("kustomize.toolkit.fluxcd.io", "Kustomization")
KEEP = "helm.sh/resource-policy"
# The groups and kinds of the objects that apply further objects.
OWNER_KINDS: Mapping[tuple[str, str], OwnerKind] = {
    FLUX_KUSTOMIZATION: "Kustomization",
    ("helm.toolkit.fluxcd.io", "HelmRelease"): "HelmRelease",
    ("fluxcd.controlplane.io", "ResourceSet"): "ResourceSet",
    ("argoproj.io", "Application"): "Application",
    ("argoproj.io", "ApplicationSet"): "ApplicationSet",
}
_UPDATE_OPT_OUTS = (("ssa", "IfNotPresent"), ("ssa", "Ignore"), ("reconcile", "disabled"))
_IN_CLUSTER = ("in-cluster", "https://kubernetes.default.svc")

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


class Release(NamedTuple):
    """What a HelmRelease installs."""

    # From the chart itself, or as written if that is out of reach.
    chart: str
    version: str | None
    name: str
    namespace: str
    storage_namespace: str
    # What Flux does with the chart's crds/: Skip, Create or CreateReplace.
    install_policy: str
    upgrade_policy: str
    # None when git does not show it: it depends on the Flux that first installed the release.
    is_server_side: bool | None
    is_rendered: bool = False
    chart_digest: str = ""
    # A digest of all that makes Flux upgrade it.
    inputs: str = ""

    @property
    def skips_crds(self) -> bool:
        return self.install_policy == self.upgrade_policy == "Skip"

    @property
    def updates_crds(self) -> bool | None:
        """Does an upgrade overwrite a CRD from crds/? `Create` does so only server-side."""
        if self.upgrade_policy == "Create":
            return self.is_server_side
        return self.upgrade_policy == "CreateReplace"


# Where in a chart an object is. `install` is a template that an upgrade no longer renders.
Placement = Literal["", "templates", "crds", "hook", "install"]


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
    # Its Flux sources that mean this repository, and so were read from the checkout.
    own_sources: tuple[Resource, ...] = ()

    @classmethod
    def defined_by(cls, definition: Resource) -> Owner:
        spec = map_at(definition.body, "spec")
        destinations = (
            text_at(spec, "kubeConfig", "secretRef", "name"),
            text_at(spec, "kubeConfig", "configMapRef", "name"),
            text_at(spec, "destination", "name"),
            text_at(spec, "destination", "server").rstrip("/"),
        )
        other = next((name for name in destinations if name not in ("", *_IN_CLUSTER)), "")
        name = "/".join(filter(None, (definition.namespace, definition.name)))
        kind = OWNER_KINDS[definition.key[:2]]
        return cls(kind, name, definition, other or definition.owner.destination)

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
        """Does git show that it applies its objects?"""
        return self.definition is not None

    @property
    def spec(self) -> JsonObject:
        return map_at(self.definition.body, "spec") if self.definition else {}

    @property
    def is_suspended(self) -> bool:
        return self.spec.get("suspend") is True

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


@dataclass(frozen=True, eq=False)
class Resource(KubeObject):
    """An object as the API server receives it."""

    owner: Owner
    unknown_paths: tuple[UnknownValue, ...] = ()
    # Set when it could not be built and stands as written: the words of the patches it missed.
    missed_patches: frozenset[str] | None = None
    # Whether Flux's substitution found anything in it, and the variables that have no value.
    is_substituted: bool = False
    unset_variables: frozenset[str] = frozenset()
    # Values that went into it from a Secret, and that must not be printed.
    secrets: frozenset[str] = frozenset()
    placement: Placement = ""

    @property
    def is_as_written(self) -> bool:
        return self.missed_patches is not None

    @property
    def id(self) -> ResourceId:
        return self.owner.destination, self.key

    @cached_property
    def crd(self) -> Crd:
        return Crd(self)

    @property
    def update_opt_out(self) -> str:
        """The mark with which its Flux Kustomization leaves the live object as it is, if any."""
        for name, value in _UPDATE_OPT_OUTS if self.owner.kind == "Kustomization" else ():
            key = f"{FLUX_KUSTOMIZATION[0]}/{name}"
            if str(self.marks.get(key)).lower() == value.lower():
                return f"{key}: {value}"
        return ""

    def is_within(self, paths: Sequence[Path]) -> bool:
        """Is it written below one of these paths, or built by a kustomization that is?"""
        places = [self.origin.file, *self.origin.via]
        return any(place.is_relative_to(path) for place in places if place for path in paths)


GapKind = Literal[
    # The real program refuses it, so Flux would fail too.
    "failed",
    # Something that it needs is out of reach from here. Flux may well succeed.
    "unavailable",
    # There is no kustomize, so its files stand as they are written.
    "as-written",
    # A chart has rendered, but with values that git does not show in full.
    "partial",
]


@dataclass(frozen=True, eq=False)
class Gap:
    """A part of a cluster that could not be built."""

    owner: Owner
    reason: str
    kind: GapKind = "unavailable"
    remedy: str = ""
    origin: Origin = field(default_factory=Origin)
    # A digest of all that goes into it, which tells whether a change touches it.
    inputs: str = ""
    # The groups and kinds that it can hold, if they are known.
    kinds: frozenset[tuple[str, str]] | None = None
    # The rule of the failure behind it.
    rule: Rule = "not-built"

    @classmethod
    def of(cls, owner: Owner, failure: Failure, kind: GapKind, origin: Origin, inputs: str) -> Gap:
        """`origin` serves when the failure has no place of its own."""
        found = failure.finding
        if found.file:
            origin = Origin(found.file, Document(b"", found.line) if found.line else None)
        return cls(owner, found.cause, kind, found.remedy, origin, inputs, rule=found.rule)

    def may_hold(self, crd: Crd) -> bool:
        return self.kinds is None or (crd.group, crd.kind) in self.kinds


@dataclass(frozen=True, eq=False)
class Cluster:
    name: str
    resources: tuple[Resource, ...] = ()
    gaps: tuple[Gap, ...] = ()
    owners: tuple[Owner, ...] = ()
    # Its root's folder in the repository.
    path: str = ""
    # False when no Flux or Argo CD object was found, and the repository's files stand in for one.
    has_root: bool = True
    # What each owner's earlier spec builds from this revision. A Flux Kustomization can meet a
    # new commit before its parent has updated it, and then prunes by its earlier spec.
    interim: Mapping[OwnerId, frozenset[Key]] = field(default_factory=dict)
    # The CRDs of kustomizations that no cluster applies. They are not among `resources`.
    bootstrap: tuple[Resource, ...] = ()

    @cached_property
    def crds(self) -> list[Resource]:
        return [resource for resource in self.resources if resource.is_crd]

    @cached_property
    def by_id(self) -> Mapping[ResourceId, list[Resource]]:
        grouped = defaultdict(list)
        for resource in self.resources:
            grouped[resource.id].append(resource)
        return dict(grouped)

    @cached_property
    def by_kind(self) -> Mapping[tuple[str, str], list[Resource]]:
        grouped = defaultdict(list)
        for resource in self.resources:
            grouped[resource.key[:2]].append(resource)
        return dict(grouped)

    @cached_property
    def owner_by_id(self) -> Mapping[OwnerId, Owner]:
        return {owner.id: owner for owner in self.owners}
