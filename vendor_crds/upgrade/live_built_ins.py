"""Where a live built-in object is not what its manifest alone makes on the throwaway server."""

from __future__ import annotations

from collections.abc import Iterator

from vendor_crds.apiserver.question import Fault
from vendor_crds.findings import Finding
from vendor_crds.judging.applier import what_a_refusal_does
from vendor_crds.judging.certainty import at_object
from vendor_crds.kube.values import FieldPath, dig, dotted, list_at, text_at, value_at
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.deletion import FLUX, is_forced
from vendor_crds.model.resources import Resource

# The cluster sets these if the manifest does not, and then they cannot change.
_SET_BY_THE_CLUSTER = {
    "PersistentVolumeClaim": (("spec", "storageClassName"), ("spec", "volumeName")),
    "Service": (("spec", "clusterIP"), ("spec", "clusterIPs"), ("spec", "healthCheckNodePort")),
}
_UNSET: tuple[object, ...] = (None, "", [])
_SIZE = ("spec", "resources", "requests", "storage")
_STORAGE_CLASS = ("storage.k8s.io", "StorageClass")
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


def on_the_cluster(
    faults: list[Fault], old: Resource, new: Resource, cluster: Cluster
) -> tuple[list[Fault], list[Finding]]:
    """The refusals of an update that the cluster is sure to repeat, and findings about the rest."""
    findings = []
    for path in _SET_BY_THE_CLUSTER.get(new.kind, ()):
        if not _is_chosen(old, path) and _is_chosen(new, path) and not _is_headless(new):
            faults = [fault for fault in faults if not dotted(fault.path).startswith(dotted(path))]
            cause = "the cluster has chosen a value, and refuses any other"
            findings.append(_doubt(new, path, cause, "Compare it with the live object."))
    if new.kind == "PersistentVolumeClaim" and not faults:
        findings += _growth(old, new, cluster)
    release = new.owner.release
    if release and release.reads_cluster and new.kind in ("Secret", "ConfigMap"):
        # Such a chart keeps the live data, where here it makes up new passwords.
        faults = [fault._replace(is_certain=fault.path == ("type",)) for fault in faults]
    if is_forced(new, old):
        cause = "if its unknown value changes, `force` deletes the object and makes it again"
        unsure = (fault for fault in faults if not fault.is_certain)
        findings += (_doubt(new, fault.path, cause, "Check it yourself.") for fault in unsure)
        faults = [fault for fault in faults if fault.is_certain]
    return faults, findings


def _is_chosen(resource: Resource, path: FieldPath) -> bool:
    value = value_at(resource.body, path)
    # An empty class is a choice too: that of no class.
    return value not in _UNSET or (value == "" and path[-1] == "storageClassName")


def _is_headless(resource: Resource) -> bool:
    return text_at(resource.body, "spec", "clusterIP") == "None"


def taken_node_ports(old: Resource | None, new: Resource, cluster: Cluster) -> Iterator[Finding]:
    """The throwaway server holds one Service at a time, and the cluster all of them."""
    brought = _node_ports(new) - _node_ports(old) if old else _node_ports(new)
    for other in cluster.by_kind.get(("", "Service"), ()) if brought else ():
        is_rival = other.id != new.id and other.owner.destination == new.owner.destination
        if is_rival and new.owner.is_applied and (taken := brought & _node_ports(other)):
            cause = f"{other.label} has node port {min(taken)} too, so {what_a_refusal_does(new)}"
            finding = Finding("error", "value-invalid", cause, "Take another.", impact="breaks")
            yield at_object(new, finding, "spec", "ports")


def _node_ports(resource: Resource) -> set[int]:
    ports = list_at(resource.body, "spec", "ports") if resource.kind == "Service" else ()
    return {number for port in ports if isinstance(number := dig(port, "nodePort"), int) and number}


def _growth(old: Resource, new: Resource, cluster: Cluster) -> Iterator[Finding]:
    if _bytes(value_at(old.body, _SIZE)) == _bytes(value_at(new.body, _SIZE)):
        return
    if any(one.path == _SIZE for one in (*old.unknown_paths, *new.unknown_paths)):
        yield _doubt(new, _SIZE, "an unknown size may shrink it", "Compare it with the live claim.")
        return
    name = text_at(new.body, "spec", "storageClassName")
    allowed = {
        one.body.get("allowVolumeExpansion") or False
        for one in cluster.by_kind.get(_STORAGE_CLASS, ())
        if one.owner.destination == new.owner.destination
        if (one.name == name if name else one.annotations.get(_DEFAULT_CLASS) == "true")
    }
    if allowed == {False} and name:
        cause = f"StorageClass {name} does not let a claim grow, so {what_a_refusal_does(new)}"
        remedy = "Set `allowVolumeExpansion` on the class in an earlier commit, if its driver can."
        finding = Finding("error", "field-immutable", cause, remedy, impact="breaks")
        yield at_object(new, finding, *_SIZE)
    elif allowed != {True}:
        cause = "git does not show whether its StorageClass lets a claim grow"
        yield _doubt(new, _SIZE, cause, "Look for it in `kubectl get storageclass`.")


def _bytes(size: object) -> object:
    """`1Gi` and `1024Mi` are one size."""
    from vendor_crds.validation.cel.runtime.quantities import parse_quantity
    from vendor_crds.validation.cel.runtime.values import RuleError

    try:
        return parse_quantity(str(size)).amount
    except RuleError:
        return size


def _doubt(resource: Resource, path: FieldPath, cause: str, remedy: str) -> Finding:
    finding = Finding("warning", "not-checked", f"{dotted(path)}: {cause}", remedy)
    return at_object(resource, finding, *path)


def way_out(fault: Fault, resource: Resource) -> str:
    """For an update that the server refuses."""
    if fault.path[-1:] == ("rollingUpdate",):
        fields = (
            "`partition`" if resource.kind == "StatefulSet" else "`maxSurge` and `maxUnavailable`"
        )
        return (
            f"Use two commits. 1. Write out `rollingUpdate`, with {fields}. "
            "2. Let that apply. 3. Then replace it with the new `type`."
        )
    if resource.kind in ("PersistentVolumeClaim", "PersistentVolume"):
        return "Keep the field. Or add a volume of another name, and copy the data over."
    if resource.kind == "Job" and resource.owner.kind == "Kustomization":
        return f"Annotate it with `{FLUX}/force: enabled`, so that Flux runs it again."
    orphan = " --cascade=orphan" * (resource.kind == "StatefulSet")
    return f"Keep the field. Or accept this, and `kubectl delete{orphan}` the object as you merge."
