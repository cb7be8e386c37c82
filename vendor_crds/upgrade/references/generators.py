"""The ConfigMaps, Secrets and claims that well-known controllers make from other objects."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from vendor_crds.kube.values import as_text, dig, list_at, map_at, text_at
from vendor_crds.model.resources import GroupKind, Resource
from vendor_crds.upgrade.references.workloads import CLAIM, CONFIG_MAP, SECRET, values_at

# Kinds and names. In a name, `*` is any text and `#` a number.
Made = Iterator[tuple[str, str]]
Generator = Callable[[Resource], Made]


def _at(*fields: str) -> Generator:
    """Secrets that are named in these fields of the spec."""

    def made(resource: Resource) -> Made:
        for field in fields:
            for _, name in values_at(resource.body, ["spec", *field.split(".")]):
                yield SECRET, as_text(name)

    return made


def _named(*forms: str, kinds: tuple[str, ...] = (SECRET,)) -> Generator:
    """Objects whose names are made from the generator's own, which `{}` stands for."""
    return lambda resource: ((kind, form.format(resource.name)) for kind in kinds for form in forms)


def _external_secret(resource: Resource) -> Made:
    spec = map_at(resource.body, "spec")
    target = map_at(spec, "target") or map_at(spec, "externalSecretSpec", "target")
    if target.get("creationPolicy") not in ("Merge", "None"):
        name = text_at(target, "name") or text_at(spec, "externalSecretName") or resource.name
        yield text_at(target, "manifest", "kind") or SECRET, name


def _for_cert_manager(field: str) -> Generator:
    def made(resource: Resource) -> Made:
        asks = (
            "cert-manager.io/issuer",
            "cert-manager.io/cluster-issuer",
            "kubernetes.io/tls-acme",
        )
        if any(key in resource.annotations for key in asks):
            yield from _at(field)(resource)

    return made


def _trust_bundle(resource: Resource) -> Made:
    target = map_at(resource.body, "spec", "target")
    for kind, key in ((CONFIG_MAP, "configMap"), (SECRET, "secret")):
        if key in target:
            yield kind, resource.name


def _stateful_set(resource: Resource) -> Made:
    for template in list_at(resource.body, "spec", "volumeClaimTemplates"):
        yield CLAIM, f"{text_at(template, 'metadata', 'name')}-{resource.name}-#"


def _cloudnative_pg(resource: Resource) -> Made:
    """It makes each Secret only if the spec names none to use instead."""
    spec, name = map_at(resource.body, "spec"), resource.name
    given = {
        "app": any(dig(method, "secret") for method in map_at(spec, "bootstrap").values()),
        "superuser": spec.get("superuserSecret") or spec.get("enableSuperuserAccess") is False,
        "ca": all(dig(spec, "certificates", f"{side}CASecret") for side in ("server", "client")),
        "server": dig(spec, "certificates", "serverTLSSecret"),
        "replication": dig(spec, "certificates", "replicationTLSSecret"),
    }
    yield from ((SECRET, f"{name}-{suffix}") for suffix, own in given.items() if not own)
    yield from ((CLAIM, f"{name}-#"), (CLAIM, f"{name}-#-wal"))


def _ceph_user(resource: Resource) -> Made:
    store = text_at(resource.body, "spec", "store")
    yield SECRET, f"rook-ceph-object-user-{store}-{resource.name}"


def _openshift_service(resource: Resource) -> Made:
    key = "service.beta.openshift.io/serving-cert-secret-name"
    yield SECRET, text_at(resource.annotations, key)


def _vault_secret(resource: Resource) -> Made:
    if dig(resource.body, "spec", "destination", "create") is True:
        yield from _at("destination.name")(resource)


GENERATORS: dict[GroupKind, Generator] = {
    ("", "Service"): _openshift_service,
    ("acid.zalan.do", "postgresql"): _named("*.{}.credentials.postgresql.acid.zalan.do"),
    ("apps", "StatefulSet"): _stateful_set,
    ("bitnami.com", "SealedSecret"): _named("{}"),
    ("ceph.rook.io", "CephObjectStoreUser"): _ceph_user,
    ("cert-manager.io", "Certificate"): _at("secretName"),
    ("elasticsearch.k8s.elastic.co", "Elasticsearch"): _named("{}-es-*"),
    ("external-secrets.io", "ClusterExternalSecret"): _external_secret,
    ("external-secrets.io", "ExternalSecret"): _external_secret,
    ("gateway.networking.k8s.io", "Gateway"): _for_cert_manager(
        "listeners.*.tls.certificateRefs.*.name"
    ),
    ("infra.contrib.fluxcd.io", "Terraform"): _at("writeOutputsToSecret.name"),
    ("isindir.github.com", "SopsSecret"): _at("secretTemplates.*.name"),
    ("k8s.bitwarden.com", "BitwardenSecret"): _at("secretName"),
    ("kafka.strimzi.io", "Kafka"): _named("{}-cluster-ca-cert", "{}-clients-ca-cert"),
    ("kafka.strimzi.io", "KafkaUser"): _named("{}"),
    ("networking.k8s.io", "Ingress"): _for_cert_manager("tls.*.secretName"),
    ("objectbucket.io", "ObjectBucketClaim"): _named("{}", kinds=(SECRET, CONFIG_MAP)),
    ("onepassword.com", "OnePasswordItem"): _named("{}"),
    ("postgres-operator.crunchydata.com", "PostgresCluster"): _named("{}-pguser-*"),
    ("postgresql.cnpg.io", "Cluster"): _cloudnative_pg,
    ("rabbitmq.com", "RabbitmqCluster"): _named("{}-default-user"),
    ("secrets-store.csi.x-k8s.io", "SecretProviderClass"): _at("secretObjects.*.secretName"),
    ("secrets.doppler.com", "DopplerSecret"): _at("managedSecret.name"),
    ("secrets.hashicorp.com", "VaultDynamicSecret"): _vault_secret,
    ("secrets.hashicorp.com", "VaultPKISecret"): _vault_secret,
    ("secrets.hashicorp.com", "VaultStaticSecret"): _vault_secret,
    ("secrets.infisical.com", "InfisicalSecret"): _at(
        "managedSecretReference.secretName", "managedKubeSecretReferences.*.secretName"
    ),
    ("talos.dev", "ServiceAccount"): _named("{}"),
    ("trust.cert-manager.io", "Bundle"): _trust_bundle,
}
# Crossplane has this field in kinds of every group.
_CONNECTION_SECRET = _at("writeConnectionSecretToRef.name")


def made_by(resource: Resource) -> Made:
    """Itself, if it is of one of the three kinds."""
    if resource.group == "" and resource.kind in (CONFIG_MAP, SECRET, CLAIM):
        return iter([(resource.kind, resource.name)])
    if resource.is_crd:
        return iter(())
    return GENERATORS.get(resource.key[:2], _CONNECTION_SECRET)(resource)


def leaves_its_objects(generator: Resource) -> bool:
    """Whether what it made is left on the cluster when it is deleted."""
    spec = generator.body.get("spec")
    if generator.kind == "StatefulSet":
        return text_at(spec, "persistentVolumeClaimRetentionPolicy", "whenDeleted") != "Delete"
    is_cert_managers = generator.kind in ("Certificate", "Ingress", "Gateway")
    return is_cert_managers or text_at(spec, "target", "creationPolicy") == "Orphan"
