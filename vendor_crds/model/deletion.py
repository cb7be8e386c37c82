"""When an owner deletes an object, and the marks that spare it."""

from __future__ import annotations

from dataclasses import dataclass

from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import dig, map_at, text_at, texts_at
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
    # The way out, where a mark on the object itself would not spare it.
    remedy: str = ""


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
    if owner.is_suspended:
        return False
    if owner.kind in ("HelmRelease", "ResourceSet"):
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
    # `reconcile: disabled` and `ssa: Ignore` spare a live object too. But Flux skips a manifest
    # that has one of them, so they never get there through git.
    return flux_setting(resource, "prune") == "disabled"


def is_forced(resource: Resource, live: Resource | None = None) -> bool:
    """Whether its owner deletes it, and makes it again, when an update is refused as invalid.

    A mark on the `live` object counts too, even if this very update takes it off.
    """
    owner, copies = resource.owner, (resource, live or resource)
    if owner.kind in ("HelmRelease", "Application"):
        return False  # Helm's `upgrade.force` replaces in place.
    if owner.kind == "ResourceSet":
        marked = (*copies, owner.definition or resource)
        return any(str(one.marks.get(f"{_OPERATOR}/force")).lower() == "enabled" for one in marked)
    is_marked = any(flux_setting(copy, "force") == "enabled" for copy in copies)
    return is_marked or owner.spec.get("force") is True


def uninstalls_on_failure(owner: Owner) -> bool:
    """Whether Flux answers a failed upgrade of this release by uninstalling it."""
    remediation = map_at(owner.spec, "upgrade", "remediation")
    if text_at(owner.spec, "upgrade", "strategy", "name") == "RetryOnFailure":
        return False
    # With no retry, the first failure is the last, and by default that one is left as it is.
    is_remediated = remediation.get("retries") or remediation.get("remediateLastFailure") is True
    return bool(is_remediated) and remediation.get("strategy") == "uninstall"


def protecting_mark(owner: Owner) -> str:
    if owner.kind == "HelmRelease":
        return f"{KEEP}: keep"
    if owner.kind == "Application":
        return f"{ARGO_OPTIONS}: Prune=false,Delete=false"
    return f"{_OPERATOR if owner.kind == 'ResourceSet' else FLUX}/prune: disabled"
