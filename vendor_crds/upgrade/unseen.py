"""Changes that bring a cluster other CRDs, although they alter nothing that is built here."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from vendor_crds.cluster.model import Resource
from vendor_crds.cluster.remotes import repository_name
from vendor_crds.findings import Finding
from vendor_crds.kube.values import Json, dig, map_at, text_at
from vendor_crds.upgrade.change import ClusterChange
from vendor_crds.validation.certainty import at_object


def _flux_release(spec: Json) -> Json:
    """A patch release of Flux removes no API version, so it is left to automerge."""
    minor = text_at(spec, "distribution", "version").removeprefix("v").split(".")[:2]
    url = repository_name(text_at(spec, "sync", "url"))
    return minor, dig(spec, "components"), url, dig(spec, "sync", "ref")


def _fields(*names: str) -> Callable[[Json], Json]:
    return lambda spec: [dig(spec, name) for name in names]


# The kinds whose controllers install a package, each with the part of its spec that selects it.
_INSTALLERS = {
    ("fluxcd.controlplane.io", "FluxInstance"): _flux_release,
    ("helm.cattle.io", "HelmChart"): _fields(
        "chart", "chartContent", "repo", "version", "set", "valuesContent"
    ),
    ("helm.cattle.io", "HelmChartConfig"): _fields("valuesContent"),
    ("pkg.crossplane.io", "Provider"): _fields("package"),
    ("pkg.crossplane.io", "Configuration"): _fields("package"),
    ("operators.coreos.com", "Subscription"): _fields("name", "channel", "source"),
}


def findings(change: ClusterChange) -> Iterator[Finding]:
    yield from _installers(change)
    yield from _moved_sources(change)


def _installers(change: ClusterChange) -> Iterator[Finding]:
    for kind, package_of in _INSTALLERS.items():
        for old in change.before.by_kind.get(kind, ()):
            new = next(iter(change.after.by_id.get(old.id, ())), None)
            if new is None or package_of(new.body.get("spec")) != package_of(old.body.get("spec")):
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
