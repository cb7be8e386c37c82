"""Changes that bring a cluster other CRDs, although they alter nothing that is built here."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from vendor_crds.artifacts.remotes import repository_name
from vendor_crds.findings import Finding
from vendor_crds.judging.certainty import at_object
from vendor_crds.kube.values import Json, dig, map_at, text_at, texts_at
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade.change import ClusterChange

_DEFAULT_COMPONENTS = [
    f"{name}-controller" for name in ("source", "kustomize", "helm", "notification")
]


def _flux_changes(old: Json, new: Json) -> bool:
    """A patch release or a further controller takes no API away, so it is left to automerge."""

    def release(spec: Json) -> Json:
        minor = text_at(spec, "distribution", "version").removeprefix("v").split(".")[:2]
        return minor, repository_name(text_at(spec, "sync", "url")), dig(spec, "sync", "ref")

    before, after = (
        set(texts_at(spec, "components") or _DEFAULT_COMPONENTS) for spec in (old, new)
    )
    return release(old) != release(new) or not before <= after


def _differs_in(*fields: str) -> Callable[[Json, Json], bool]:
    return lambda old, new: any(dig(old, field) != dig(new, field) for field in fields)


# The kinds whose controllers install a package, each with whether two specs select different ones.
_INSTALLERS = {
    ("fluxcd.controlplane.io", "FluxInstance"): _flux_changes,
    ("helm.cattle.io", "HelmChart"): _differs_in(
        "chart", "chartContent", "repo", "version", "set", "valuesContent"
    ),
    ("helm.cattle.io", "HelmChartConfig"): _differs_in("valuesContent"),
    ("pkg.crossplane.io", "Provider"): _differs_in("package"),
    ("pkg.crossplane.io", "Configuration"): _differs_in("package"),
    ("operators.coreos.com", "Subscription"): _differs_in("name", "channel", "source"),
}


def findings(change: ClusterChange) -> Iterator[Finding]:
    yield from _installers(change)
    yield from _moved_sources(change)


def _installers(change: ClusterChange) -> Iterator[Finding]:
    for kind, changes in _INSTALLERS.items():
        for old in change.before.by_kind.get(kind, ()):
            new = next(iter(change.after.by_id.get(old.id, ())), None)
            if new is None or changes(old.body.get("spec"), new.body.get("spec")):
                verb = "changes" if new else "is removed"
                cause = f"it {verb}, and its controller installs CRDs that git does not show"
                remedy = "Read the release notes for CRDs and API versions that go."
                yield _undecided(new or old, cause, remedy, change)


def _moved_sources(change: ClusterChange) -> Iterator[Finding]:
    """The checkout stands in for such a source whatever it points at, so both builds are equal."""
    moved: dict[Resource, None] = {}
    for owner in change.after.owners:
        earlier = change.before.owner_by_id.get(owner.id)
        if earlier and earlier.own_sources:
            known = [_target(source) for source in earlier.own_sources]
            moved |= dict.fromkeys(one for one in owner.own_sources if _target(one) not in known)
    for source in moved:
        cause = "it now gives another `url` or `ref`, but its files were read from this checkout"
        remedy = "Check out the new ref, and run `vendor-crds diff --base OLD_REF`."
        yield _undecided(source, cause, remedy, change)


def _target(source: Resource) -> Json:
    return repository_name(text_at(source.body, "spec", "url")), map_at(source.body, "spec", "ref")


def _undecided(resource: Resource, cause: str, remedy: str, change: ClusterChange) -> Finding:
    name = "/".join(filter(None, (resource.namespace, resource.name)))
    remedy += f' Then merge it by hand, or add `accept = ["not-built:{name}"]` to vendor-crds.toml.'
    finding = Finding("warning", "not-built", cause, remedy, is_undecided=True)
    return change.decisions.weigh(at_object(resource, finding, "spec"), resource.origin, [name])
