"""What a workload's pods cannot do without."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from vendor_crds.kube.values import FieldPath, Json, dig, list_at, text_at
from vendor_crds.model import unknowns
from vendor_crds.model.resources import GroupKind, Resource

CONFIG_MAP, SECRET, CLAIM = "ConfigMap", "Secret", "PersistentVolumeClaim"

_TEMPLATE = ("spec", "template", "spec")
_POD_SPECS: dict[GroupKind, tuple[str, ...]] = {
    ("", "Pod"): ("spec",),
    ("", "PodTemplate"): ("template", "spec"),
    ("", "ReplicationController"): _TEMPLATE,
    # Its `imagePullSecrets` are given to its pods.
    ("", "ServiceAccount"): (),
    ("apps", "DaemonSet"): _TEMPLATE,
    ("apps", "Deployment"): _TEMPLATE,
    ("apps", "ReplicaSet"): _TEMPLATE,
    ("apps", "StatefulSet"): _TEMPLATE,
    ("batch", "CronJob"): ("spec", "jobTemplate", *_TEMPLATE),
    ("batch", "Job"): _TEMPLATE,
}
# The fields of a pod that name an object. `*` is each item of a list.
_FIELDS = (
    (CONFIG_MAP, "volumes.*.configMap.name"),
    (CONFIG_MAP, "volumes.*.projected.sources.*.configMap.name"),
    (SECRET, "volumes.*.secret.secretName"),
    (SECRET, "volumes.*.projected.sources.*.secret.name"),
    (SECRET, "volumes.*.csi.nodePublishSecretRef.name"),
    (SECRET, "volumes.*.azureFile.secretName"),
    *(
        (SECRET, f"volumes.*.{one}.secretRef.name")
        for one in ("cephfs", "flexVolume", "iscsi", "rbd")
    ),
    (SECRET, "imagePullSecrets.*.name"),
    (CLAIM, "volumes.*.persistentVolumeClaim.claimName"),
    *(
        (kind, f"{containers}.*.{field}.name")
        for containers in ("initContainers", "containers")
        for kind, field in (
            (CONFIG_MAP, "env.*.valueFrom.configMapKeyRef"),
            (CONFIG_MAP, "envFrom.*.configMapRef"),
            (SECRET, "env.*.valueFrom.secretKeyRef"),
            (SECRET, "envFrom.*.secretRef"),
        )
    ),
)
# The Secrets without which a PersistentVolume cannot be attached or mounted.
_VOLUME_SECRETS = (
    *(("csi", f"{one}SecretRef") for one in ("controllerPublish", "nodeStage", "nodePublish")),
    *((one, "secretRef") for one in ("cephfs", "flexVolume", "iscsi", "rbd")),
)


class Target(NamedTuple):
    """An object that a workload names."""

    destination: str
    kind: str
    namespace: str
    name: str


def targets_of(workload: Resource) -> dict[Target, FieldPath]:
    """Each with the first field that names it. Empty for an object that serves no pods."""
    if workload.key[:2] == ("", "PersistentVolume"):
        return dict(_secrets_of(workload))
    if (prefix := _POD_SPECS.get(workload.key[:2])) is None:
        return {}
    # A StatefulSet puts its own claim in place of a volume of the same name.
    templates = list_at(workload.body, "spec", "volumeClaimTemplates")
    claimed = {text_at(template, "metadata", "name") for template in templates}
    volumes = enumerate(list_at(workload.body, *prefix, "volumes"))
    replaced = {
        (*prefix, "volumes", index) for index, one in volumes if text_at(one, "name") in claimed
    }
    targets: dict[Target, FieldPath] = {}
    for kind, field in _FIELDS:
        *parents, key = field.split(".")
        for path, reference in values_at(workload.body, [*prefix, *parents]):
            name = unknowns.readable(text_at(reference, key))
            is_needed = dig(reference, "optional") is not True
            if name and is_needed and path[: len(prefix) + 2] not in replaced:
                target = Target(workload.owner.destination, kind, namespace_of(workload), name)
                targets.setdefault(target, (*path, key))
    return targets


def _secrets_of(volume: Resource) -> Iterator[tuple[Target, FieldPath]]:
    places = [(path, "name", "namespace") for path in _VOLUME_SECRETS]
    for path, *keys in (*places, (("azureFile",), "secretName", "secretNamespace")):
        name, namespace = (unknowns.readable(text_at(volume.body, "spec", *path, k)) for k in keys)
        if name:
            target = Target(volume.owner.destination, SECRET, namespace, name)
            yield target, ("spec", *path, keys[0])


def pod_spec(workload: Resource) -> Json:
    prefix = _POD_SPECS.get(workload.key[:2])
    return dig(workload.body, *prefix) if prefix else None


def namespace_of(resource: Resource) -> str:
    """Empty if git does not show it."""
    release = resource.owner.release
    default = release.namespace if release else ""
    return unknowns.readable(resource.namespace or default)


def values_at(
    value: Json, steps: list[str], path: FieldPath = ()
) -> Iterator[tuple[FieldPath, Json]]:
    """The step `*` stands for each item of a list."""
    if value is None:
        return
    if not steps:
        yield path, value
    elif steps[0] == "*":
        for index, item in enumerate(list_at(value)):
            yield from values_at(item, steps[1:], (*path, index))
    else:
        yield from values_at(dig(value, steps[0]), steps[1:], (*path, steps[0]))
