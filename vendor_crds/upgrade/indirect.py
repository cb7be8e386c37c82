"""Changes that bring a cluster other CRDs by a way that no build shows. Each one is a doubt."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from vendor_crds.findings import Finding, some
from vendor_crds.judging.certainty import at_object
from vendor_crds.kube.objects import CRD_KIND
from vendor_crds.kube.values import Json, dig, list_at, text_at, texts_at
from vendor_crds.model import secrets
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.flux import COPY_FROM, FLUX_INSTANCE, Flux
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade.change import ClusterChange

_RBAC = "rbac.authorization.k8s.io"
_READ_THE_NOTES = "Read the release notes for CRDs and API versions that go."


def _drops_components(old: Json, new: Json) -> bool:
    return not Flux.of_instance(old).components <= Flux.of_instance(new).components


def _differs_in(*fields: str) -> Callable[[Json, Json], bool]:
    return lambda old, new: any(dig(old, field) != dig(new, field) for field in fields)


# The kinds whose controllers install a package, each with whether two specs select different ones.
_INSTALLERS = {
    FLUX_INSTANCE: _drops_components,
    ("helm.cattle.io", "HelmChart"): _differs_in(
        "chart", "chartContent", "repo", "version", "set", "valuesContent"
    ),
    ("helm.cattle.io", "HelmChartConfig"): _differs_in("valuesContent"),
    ("pkg.crossplane.io", "Provider"): _differs_in("package"),
    ("pkg.crossplane.io", "Configuration"): _differs_in("package"),
    ("operators.coreos.com", "Subscription"): _differs_in("name", "channel", "source"),
}


def of_change(old: Resource | None, new: Resource, change: ClusterChange) -> Iterator[Finding]:
    if old and _installs_other_crds(old, new):
        yield _doubt(new, "it changes, and its controller installs CRDs that git does not show")
    if old and (names := _outdated_stand_ins(old, new, change)):
        cause = f"the encrypted value of {some(names)} changes, but its stand-in was judged instead"
        remedy = "Correct the stand-in in vendor-crds.toml, or accept this if it still fits."
        yield _doubt(new, cause)._replace(remedy=remedy)
    if old and COPY_FROM in new.annotations and secrets.data_of(old) and not secrets.data_of(new):
        cause = "no build holds what its `copyFrom` names, and without that its ResourceSet fails"
        yield _doubt(new, cause, "Correct the name, or check that the cluster has it.")
    if _embedded_crds(new) - _embedded_crds(old):
        cause = "it holds new or changed CRDs as text, which something on the cluster may apply"
    elif new.key[:2] == ("batch", "Job") and _may_write_crds(new, change.after):
        cause = "it changes, and may apply CRDs that git does not show"
    else:
        return
    # A chart that also ships its CRDs in the usual way is judged by those.
    if not (new.owner.release and any(crd.owner is new.owner for crd in change.after.crds)):
        yield _doubt(new, cause)


def _outdated_stand_ins(old: Resource, new: Resource, change: ClusterChange) -> list[str]:
    settings = change.base.settings.cluster(change.built.name)
    stand_ins = sorted(settings.substitute.keys() - settings.new_stand_ins)
    if not stand_ins or new.key[:2] not in (("", "Secret"), ("", "ConfigMap")):
        return []
    before, after = secrets.data_of(old), secrets.data_of(new)
    return [
        f"`{name}`"
        for name in stand_ins
        if isinstance(after.get(name), secrets.Encrypted)
        if before.get(name) not in (None, after[name])
    ]


def of_deletion(old: Resource) -> Iterator[Finding]:
    if old.key[:2] in _INSTALLERS or _defines_a_kind(old):
        yield _doubt(old, "it is removed, and its controller installs CRDs that git does not show")


def of_owners(change: ClusterChange) -> Iterator[Finding]:
    yield from _moved_sources(change)
    for owner in change.after.owners:
        earlier, definition = change.before.owner_by_id.get(owner.id), owner.definition
        if definition is None:
            continue
        inherits = owner.destination == definition.owner.destination
        if (
            earlier
            and earlier.destination != owner.destination
            and not (inherits and owner.destination)
        ):
            cause = "it gets another destination, which may or may not be the same cluster"
            remedy = "Nothing is deleted where it applied before. Check where the new one leads."
            yield _doubt(definition, cause, remedy)
        for interim in change.after.interim.get(owner.id, ()):
            if interim.resources is None and not interim.is_dead_end:
                yield _doubt(definition, interim.why, "Run again.")
        if earlier and earlier.preserves_values and not owner.preserves_values:
            cause = "it drops the values that it has preserved, and git does not show them all"
            yield _doubt(definition, cause, "Compare `helm get values` with what git gives it.")


def _moved_sources(change: ClusterChange) -> Iterator[Finding]:
    """The checkout stands in for a source whatever that points at, so both builds are equal."""
    moved: dict[Resource, None] = {}
    for owner in change.after.owners:
        earlier = change.before.owner_by_id.get(owner.id)
        if earlier and (known := [source.target for source in earlier.own_sources]):
            new = (source for source in owner.own_sources if source.target not in known)
            moved |= dict.fromkeys(source.definition for source in new)
    for definition in moved:
        cause = "it now gives another `url` or `ref`, but its files were read from this checkout"
        remedy = "Check out the new ref, and run `vendor-crds diff --base OLD_REF`."
        yield _doubt(definition, cause, remedy)


def _installs_other_crds(old: Resource, new: Resource) -> bool:
    before, after = old.body.get("spec"), new.body.get("spec")
    if selects_another_package := _INSTALLERS.get(new.key[:2]):
        return selects_another_package(before, after)
    return _defines_a_kind(old) and before != after


def _defines_a_kind(resource: Resource) -> bool:
    """Whether its spec names a kind as a CRD does. Crossplane and Gatekeeper make CRDs of such."""
    spec = resource.body.get("spec")
    return any(text_at(one, "names", "kind") for one in (spec, dig(spec, "crd", "spec")))


def _embedded_crds(resource: Resource | None) -> set[str]:
    if resource is None or resource.key[:2] not in (("", "ConfigMap"), ("", "Secret")):
        return set()
    texts = secrets.readable_values(resource)
    return {text for text in texts if "openAPIV3Schema" in text and CRD_KIND in text}


def _may_write_crds(job: Resource, cluster: Cluster) -> bool:
    account = text_at(job.body, "spec", "template", "spec", "serviceAccountName")
    roles = {
        text_at(binding.body, "roleRef", "name")
        for binding in cluster.by_kind.get((_RBAC, "ClusterRoleBinding"), ())
        if binding.owner is job.owner
        if any(text_at(subject, "name") == account for subject in list_at(binding.body, "subjects"))
    }
    return any(
        "customresourcedefinitions" in texts_at(rule, "resources")
        and not {"*", "create", "update", "patch", "delete"}.isdisjoint(texts_at(rule, "verbs"))
        for role in cluster.by_kind.get((_RBAC, "ClusterRole"), ())
        if role.name in roles
        for rule in list_at(role.body, "rules")
    )


def _doubt(resource: Resource, cause: str, remedy: str = _READ_THE_NOTES) -> Finding:
    return at_object(resource, Finding("warning", "not-built", cause, remedy), "spec")
