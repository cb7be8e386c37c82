"""When an owner deletes an object, and the marks that spare it."""

from __future__ import annotations

from dataclasses import dataclass

from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import dig, texts_at
from vendor_crds.model.resources import KEEP, Owner, Resource

FLUX = "kustomize.toolkit.fluxcd.io"
ARGO_OPTIONS = "argocd.argoproj.io/sync-options"

_OPERATOR = "fluxcd.controlplane.io"


@dataclass(frozen=True)
class Stays:
    """The object stays on the cluster."""


@dataclass(frozen=True)
class Deleted:
    why: str


@dataclass(frozen=True)
class Unknown:
    """Git does not show what applies the object, and that may delete it."""

    why: str


Fate = Stays | Deleted | Unknown


def flux_setting(resource: KubeObject, name: str) -> str:
    """Flux reads its settings from labels and annotations alike."""
    return str(resource.marks.get(f"{FLUX}/{name}")).lower()


def is_kept(resource: KubeObject) -> bool:
    return str(resource.annotations.get(KEEP)).strip().lower() == "keep"


def argo_options(resource: Resource) -> set[str]:
    own = str(resource.annotations.get(ARGO_OPTIONS, "")).replace(" ", "").split(",")
    return {*texts_at(resource.owner.spec, "syncPolicy", "syncOptions"), *own}


def prunes(owner: Owner) -> bool:
    """Whether it deletes what leaves its build. An owner that git does not show is taken to."""
    if owner.kind == "Kustomization":
        return owner.spec.get("prune") is True
    if owner.kind == "Application":
        return dig(owner.spec, "syncPolicy", "automated", "prune") is True
    return owner.kind != "Bootstrap"


def cascades(owner: Owner) -> bool:
    """Whether deleting it deletes what it has applied."""
    if owner.definition is None:
        return False
    if owner.kind == "Application":
        finalizers = texts_at(owner.definition.body, "metadata", "finalizers")
        return any(name.startswith("resources-finalizer.argocd.argoproj.io") for name in finalizers)
    if owner.kind == "ResourceSet":
        return bool(owner.definition.annotations.get(f"{_OPERATOR}/reconcile") != "disabled")
    if owner.is_suspended:
        return False
    if owner.kind == "HelmRelease":
        return True
    policy = owner.spec.get("deletionPolicy", "MirrorPrune")
    return prunes(owner) if policy == "MirrorPrune" else bool(policy != "Orphan")


def is_spared(resource: Resource, *, by_cascade: bool = False) -> bool:
    """Whether its owner leaves it alone when it deletes its other objects."""
    kind = resource.owner.kind
    if kind == "Application" and resource.is_crd:
        return True  # Argo CD puts no tracking mark on a CRD, and passes over it in a cascade.
    if kind == "Application":
        option = "Delete" if by_cascade else "Prune"
        return not argo_options(resource).isdisjoint((f"{option}=false", f"{option}=confirm"))
    if kind == "HelmRelease":
        return resource.placement in ("crds", "hook") or is_kept(resource)
    if kind == "ResourceSet":
        return bool(resource.marks.get(f"{_OPERATOR}/prune") == "disabled")
    settings = (flux_setting(resource, name) for name in ("prune", "reconcile"))
    return "disabled" in settings or flux_setting(resource, "ssa") == "ignore"


def is_forced(resource: Resource) -> bool:
    """Flux then deletes and recreates an object whose immutable field has changed."""
    return resource.owner.spec.get("force") is True or flux_setting(resource, "force") == "enabled"


def protecting_mark(owner: Owner) -> str:
    if owner.kind == "HelmRelease":
        return f"{KEEP}: keep"
    return f"{_OPERATOR if owner.kind == 'ResourceSet' else FLUX}/prune: disabled"
