"""What a chart finds in `.Capabilities`. By itself, `helm template` knows no kind and no CRD."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from vendor_crds.kube.crd import Crd

# The version that the validator follows.
KUBE_VERSION = "1.34"

# For each API version: the minor version of Kubernetes that brought these kinds, and the kinds.
# A star marks those that have no namespace.
_BUILT_IN = (
    ("v1", 0, "*ComponentStatus *Namespace *Node *PersistentVolume Binding ConfigMap Endpoints"),
    ("v1", 0, "Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController"),
    ("v1", 0, "ResourceQuota Secret Service ServiceAccount"),
    ("admissionregistration.k8s.io/v1", 0, "*MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", 0, "*ValidatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", 30, "*ValidatingAdmissionPolicy"),
    ("admissionregistration.k8s.io/v1", 30, "*ValidatingAdmissionPolicyBinding"),
    ("apiextensions.k8s.io/v1", 0, "*CustomResourceDefinition"),
    ("apiregistration.k8s.io/v1", 0, "*APIService"),
    ("apps/v1", 0, "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"),
    ("authentication.k8s.io/v1", 0, "*TokenReview"),
    ("authentication.k8s.io/v1", 28, "*SelfSubjectReview"),
    ("authorization.k8s.io/v1", 0, "*SelfSubjectAccessReview *SelfSubjectRulesReview"),
    ("authorization.k8s.io/v1", 0, "*SubjectAccessReview LocalSubjectAccessReview"),
    ("autoscaling/v1", 0, "HorizontalPodAutoscaler"),
    ("autoscaling/v2", 23, "HorizontalPodAutoscaler"),
    ("batch/v1", 0, "CronJob Job"),
    ("certificates.k8s.io/v1", 0, "*CertificateSigningRequest"),
    ("coordination.k8s.io/v1", 0, "Lease"),
    ("discovery.k8s.io/v1", 0, "EndpointSlice"),
    ("events.k8s.io/v1", 0, "Event"),
    ("flowcontrol.apiserver.k8s.io/v1", 29, "*FlowSchema *PriorityLevelConfiguration"),
    ("networking.k8s.io/v1", 0, "*IngressClass Ingress NetworkPolicy"),
    ("networking.k8s.io/v1", 33, "*IPAddress *ServiceCIDR"),
    ("node.k8s.io/v1", 0, "*RuntimeClass"),
    ("policy/v1", 0, "PodDisruptionBudget"),
    ("rbac.authorization.k8s.io/v1", 0, "*ClusterRole *ClusterRoleBinding Role RoleBinding"),
    ("resource.k8s.io/v1", 34, "*DeviceClass *ResourceSlice ResourceClaim ResourceClaimTemplate"),
    ("scheduling.k8s.io/v1", 0, "*PriorityClass"),
    ("storage.k8s.io/v1", 0, "*CSIDriver *CSINode *StorageClass *VolumeAttachment"),
    ("storage.k8s.io/v1", 24, "CSIStorageCapacity"),
    ("storage.k8s.io/v1", 34, "*VolumeAttributesClass"),
)

NAMESPACED_KINDS = frozenset(
    (api_version.rpartition("/")[0], kind)
    for api_version, _, kinds in _BUILT_IN
    for kind in kinds.split()
    if not kind.startswith("*")
)


def stable_since(kind: str) -> int | None:
    """The minor version of Kubernetes that first had the kind in a stable API version."""
    minors = (since for _, since, kinds in _BUILT_IN if kind in kinds.replace("*", "").split())
    return min(minors, default=None)


def whole_version(kube_version: str) -> str:
    return kube_version if kube_version.count(".") == 2 else f"{kube_version}.0"


def flags(kube_version: str, custom: Iterable[str] | None) -> list[str]:
    """`custom` are the `api_versions` of the CRDs, or None for a chart that never asks."""
    version = [f"--kube-version=v{whole_version(kube_version)}"]
    if custom is None:
        return version
    minor = int(kube_version.split(".")[1])
    served = {
        name
        for api_version, since, kinds in _BUILT_IN
        if since <= minor
        for kind in kinds.split()
        for name in (api_version, f"{api_version}/{kind.lstrip('*')}")
    }
    return [*version, *(f"--api-versions={name}" for name in sorted(served.union(custom)))]


def api_versions(crd: Crd) -> Iterator[str]:
    for version in crd.served:
        yield f"{crd.group}/{version}"
        yield f"{crd.group}/{version}/{crd.kind}"
