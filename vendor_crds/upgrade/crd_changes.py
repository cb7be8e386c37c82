"""What changed in a CRD outside its schemas. A new rule is one function and one line below."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator

from vendor_crds.findings import Finding, Impact, Level, some
from vendor_crds.judging.certainty import of_crd
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.stored_crd import stored_conversion, stored_names
from vendor_crds.kube.values import JsonObject, dig, map_at, merged, text_at
from vendor_crds.model.resources import Resource
from vendor_crds.rules import Rule
from vendor_crds.upgrade.schema_changes import means_the_same
from vendor_crds.validation.crd_validity import refusals
from vendor_crds.validation.schema import brief

_LEVELS: dict[Impact | None, Level] = {"risk": "warning", "unused": "notice", None: "notice"}
_KNOWN_IN_SPEC = {"group", "names", "scope", "versions", "conversion", "preserveUnknownFields"}
_KNOWN_IN_VERSION = {"name", "served", "storage", "schema", "subresources", "deprecated"}
_KNOWN_IN_VERSION |= {"deprecationWarning", "additionalPrinterColumns", "selectableFields"}
_RECREATE = "Stay on the old version, or back up every object and recreate the CRD by hand."


def about(
    crd: Crd, rule: Rule, impact: Impact | None, cause: str, remedy: str = "", *, gist: str = ""
) -> Finding:
    place = (crd.object.file, crd.object.line_of())
    finding = Finding(_LEVELS.get(impact, "error"), rule, cause, remedy, *place, impact=impact)
    return of_crd(finding, crd)._replace(subject=crd.name, gist=gist or cause)


def removal_steps(version: str, successor: str | None) -> str:
    return (
        f"First, on a release that has both versions: 1. move the manifests to {successor}, "
        f"2. let them apply, 3. rewrite the stored objects, and clear any entry for {version} from "
        f"their managedFields, 4. drop {version} from the CRD's status.storedVersions. Then bump."
    )


def invalid(old: Crd | None, new: Crd) -> Iterator[Finding]:
    unchanged = [name for name in new.versions if old and old.schema(name) == new.schema(name)]
    problems = list(refusals(new, except_schemas_of=unchanged))
    # What the old one had too was either accepted after all, or is not this change's doing.
    known = set(refusals(old)) if old and problems else set()
    for problem in problems:
        if problem not in known:
            cause = f"the API server will refuse this CRD: it {problem}"
            yield about(
                new,
                "crd-invalid",
                "rejected",
                cause,
                "Pin another version, or fix it with a patch.",
            )


def scope_changed(old: Crd, new: Crd) -> Iterator[Finding]:
    before, after = old.spec.get("scope"), new.spec.get("scope")
    if before != after:
        cause = f"the scope changes from {before} to {after}, which the API server refuses"
        yield about(new, "scope-changed", "rejected", cause, _RECREATE)


def names_changed(old: Crd, new: Crd) -> Iterator[Finding]:
    before, after = stored_names(old), stored_names(new)
    for key in sorted(before.keys() | after.keys()):
        if before.get(key) != after.get(key):
            cause = f"names.{key} changes from {brief(before.get(key))} to {brief(after.get(key))}"
            if key in ("kind", "plural"):
                yield about(
                    new,
                    "names-changed",
                    "rejected",
                    f"{cause}, which the API server refuses",
                    _RECREATE,
                )
            else:
                yield about(new, "names-changed", None, cause)


def versions_changed(old: Crd, new: Crd) -> Iterator[Finding]:
    for name in old.versions:
        steps = removal_steps(name, new.storage)
        if name not in new.versions and name == old.storage:
            cause = (
                f"{name} is removed while objects are stored in it, which the API server refuses"
            )
            yield about(new, "version-removed", "rejected", cause, steps)
        elif name in new.served and _is_deprecated(new, name) and not _is_deprecated(old, name):
            gist = f"{name} is now deprecated"
            cause = f"{gist}. {text_at(new.versions[name], 'deprecationWarning')}".strip()
            yield about(new, "version-deprecated", None, cause, gist=gist)
    if added := [name for name in new.served if name not in old.served]:
        yield about(new, "version-added", None, f"now also serves {some(added)}")


def maybe_stored(old: Crd, new: Crd) -> Iterator[Finding]:
    """Only the cluster knows whether objects are still stored in a version that is removed."""
    for name in old.versions:
        if name not in new.versions and name != old.storage:
            cause = f"{name} is removed, which is refused if it was ever the storage version"
            remedy = (
                "Check that `kubectl get crd NAME -o jsonpath={.status.storedVersions}` lacks it, "
                f"and that no object's managedFields name {name}."
            )
            yield about(new, "version-removed", "risk", cause, remedy)


def _is_deprecated(crd: Crd, version: str) -> bool:
    return bool(crd.versions[version].get("deprecated"))


def unserved(old: Crd, new: Crd, except_for: Collection[str]) -> Iterator[Finding]:
    for name in old.served:
        if name in new.versions and name not in (*new.served, *except_for):
            yield about(new, "version-unserved", "unused", f"{name} is no longer served")


def storage_changed(old: Crd, new: Crd) -> Iterator[Finding]:
    if old.storage != new.storage and old.storage in new.versions:
        cause = f"objects will be stored as {new.storage} instead of {old.storage}"
        if new.storage not in old.versions:
            cause += ", so this bump cannot be reverted"
        remedy = f"Upgrade the operator too, and rewrite stored objects before {old.storage} goes."
        # With equal schemas and no webhook, only the label on the stored objects changes.
        is_relabelling = not new.has_webhook and means_the_same(
            new.schema(old.storage), new.schema(new.storage)
        )
        yield about(new, "storage-changed", None if is_relabelling else "risk", cause, remedy)


def _webhook(crd: Crd) -> JsonObject:
    return merged(stored_conversion(crd), {"webhook": {"clientConfig": {"caBundle": None}}})


def placeholder_ca_bundle(old: Crd | None, new: Resource) -> Iterator[Finding]:
    """The server refuses one in an update. It creates such a CRD, but never establishes it."""
    if not new.crd.has_placeholder_ca_bundle or (old and old.has_placeholder_ca_bundle):
        return
    if any(unknown.path[-1] == "caBundle" for unknown in new.unknown_paths):
        return
    cause = "its conversion webhook's caBundle is a placeholder, and no certificate"
    remedy = "Remove it with a patch, and have the real one injected."
    if new.owner.kind in ("HelmRelease", "Application") and old:
        yield about(
            new.crd, "crd-invalid", "rejected", f"{cause}, which the API server refuses", remedy
        )
    else:
        cause += ". Flux drops it. Sent as it is, it is refused or the CRD is never served"
        yield about(new.crd, "conversion-changed", "risk", cause, remedy)


def conversion_changed(old: Crd, new: Crd) -> Iterator[Finding]:
    if new.has_webhook and _webhook(old) != _webhook(new):
        config = map_at(new.spec, "conversion", "webhook", "clientConfig")
        service = "/".join(text_at(config, "service", key) for key in ("namespace", "name")).strip(
            "/"
        )
        cause = f"conversion now goes through the webhook at {service or config.get('url')}"
        remedy = (
            "While that is missing, every version but the stored one fails. Check that it runs."
        )
        yield about(new, "conversion-changed", "risk", cause, remedy)
    elif old.has_webhook and not new.has_webhook:
        cause = "the conversion webhook goes, which is refused if another manager set its caBundle"
        remedy = "Remove spec.conversion from the live CRD first."
        yield about(new, "conversion-changed", "risk", cause, remedy)


def subresources_changed(old: Crd, new: Crd) -> Iterator[Finding]:
    for name in (name for name in new.served if name in old.versions):
        for key in ("status", "scale"):
            before, after = (dig(crd.versions[name], "subresources", key) for crd in (old, new))
            if before != after:
                verb = "gains" if before is None else "loses" if after is None else "changes"
                # A further path, such as labelSelectorPath, takes nothing away.
                only_adds = after is not None and map_at(before).items() <= map_at(after).items()
                impact: Impact | None = None if only_adds else "risk"
                yield about(
                    new, "subresource-changed", impact, f"{name} {verb} its {key} subresource"
                )


def unclassified(old: Crd, new: Crd) -> Iterator[Finding]:
    parts = [("spec", old.spec, new.spec, _KNOWN_IN_SPEC)]
    parts += (
        (name, old.versions[name], new.versions[name], _KNOWN_IN_VERSION)
        for name in new.versions
        if name in old.versions
    )
    for where, before, after, known in parts:
        for key in sorted((before.keys() | after.keys()) - known):
            if before.get(key) != after.get(key):
                yield about(new, "unclassified", "risk", f"{where}: unclassified change of `{key}`")


RULES: tuple[Callable[[Crd, Crd], Iterator[Finding]], ...] = (
    invalid,
    scope_changed,
    names_changed,
    versions_changed,
    storage_changed,
    conversion_changed,
    subresources_changed,
)
# What these find cannot be settled from git.
DOUBTS: tuple[Callable[[Crd, Crd], Iterator[Finding]], ...] = (maybe_stored, unclassified)
