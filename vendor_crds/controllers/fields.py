"""The spec fields that each controller here knows. Any other field makes a gap.

`modelled` fields change what is built, and the code follows them. `judged` ones change no build,
and rules read them from the object. `harmless` ones decide only when, as whom or how patiently
something is applied.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import FieldPath, Json


class _Fields(NamedTuple):
    modelled: str
    harmless: str = ""
    judged: str = ""


CHECK_THE_FIELD = "Check the spelling. If the field is real, judge its effect yourself."

_LOGIN = "secretRef certSecretRef proxySecretRef serviceAccountName provider verify accessFrom"
_TIMING = "interval retryInterval timeout"
_PATIENCE = "timeout disableWait disableWaitForJobs disableOpenAPIValidation"
_CHART = "chart version sourceRef valuesFiles ignoreMissingValuesFiles reconcileStrategy"
_KUBECONFIG = _Fields("secretRef configMapRef")
_DEPENDS_ON = _Fields("", "readyExpr ready", "apiVersion kind name namespace")
_ARGO_SOURCE = {
    "": _Fields("repoURL path targetRevision directory kustomize chart helm plugin ref", "name"),
    ".directory": _Fields("recurse include exclude jsonnet"),
    ".kustomize": _Fields("namespace namePrefix nameSuffix patches components"),
}

# By kind, then by the path of a mapping, or of a list of mappings.
_KNOWN: dict[tuple[str, str], dict[str, _Fields]] = {
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): {
        "spec": _Fields(
            "path sourceRef prune deletionPolicy suspend force kubeConfig decryption postBuild "
            "targetNamespace namePrefix nameSuffix commonMetadata images components ignore "
            "ignoreMissingComponents patches patchesStrategicMerge patchesJson6902",
            f"{_TIMING} serviceAccountName validation buildMetadata",
            "dependsOn wait healthChecks healthCheckExprs",
        ),
        "spec.dependsOn": _DEPENDS_ON,
        "spec.ignore": _Fields("paths target"),
        "spec.kubeConfig": _KUBECONFIG,
        "spec.postBuild": _Fields("substitute substituteFrom substituteStrategy"),
        "spec.postBuild.substituteFrom": _Fields("kind name optional"),
    },
    ("helm.toolkit.fluxcd.io", "HelmRelease"): {
        "spec": _Fields(
            "chart chartRef values valuesFrom releaseName targetNamespace storageNamespace "
            "kubeConfig suspend install upgrade postRenderers postRenderStrategy commonMetadata",
            f"{_TIMING} healthCheckExprs waitStrategy serviceAccountName persistentClient "
            "maxHistory driftDetection test rollback uninstall",
            "dependsOn",
        ),
        "spec.chart": _Fields("spec", "metadata"),
        "spec.chart.spec": _Fields(_CHART, "interval verify"),
        "spec.dependsOn": _DEPENDS_ON,
        "spec.kubeConfig": _KUBECONFIG,
        "spec.valuesFrom": _Fields("kind name valuesKey targetPath optional literal"),
        "spec.install": _Fields(
            "crds skipCRDs serverSideApply disableTakeOwnership",
            f"{_PATIENCE} createNamespace replace remediation strategy",
            "disableHooks disableSchemaValidation",
        ),
        "spec.upgrade": _Fields(
            "crds serverSideApply disableTakeOwnership disableSchemaValidation preserveValues "
            "chartNameChangeStrategy",
            f"{_PATIENCE} cleanupOnFail force",
            "disableHooks remediation strategy",
        ),
        "spec.postRenderers": _Fields("kustomize"),
        "spec.postRenderers.kustomize": _Fields(
            "patches images patchesStrategicMerge patchesJson6902"
        ),
    },
    ("source.toolkit.fluxcd.io", "GitRepository"): {
        "spec": _Fields(
            "url ref ignore include sparseCheckout suspend", f"{_TIMING} {_LOGIN} gitImplementation"
        ),
        "spec.ref": _Fields("branch tag semver name commit"),
        "spec.include": _Fields("repository fromPath toPath"),
    },
    ("source.toolkit.fluxcd.io", "OCIRepository"): {
        "spec": _Fields("url ref layerSelector insecure ignore suspend", f"{_TIMING} {_LOGIN}"),
        "spec.ref": _Fields("digest semver semverFilter tag"),
        "spec.layerSelector": _Fields("mediaType operation"),
    },
    ("source.toolkit.fluxcd.io", "HelmRepository"): {
        "spec": _Fields("url type insecure suspend", f"{_TIMING} {_LOGIN} passCredentials"),
    },
    ("source.toolkit.fluxcd.io", "HelmChart"): {
        "spec": _Fields(f"{_CHART} suspend", "interval verify")
    },
    ("source.extensions.fluxcd.io", "ArtifactGenerator"): {
        "spec": _Fields("sources artifacts pathPattern", "commonMetadata"),
        "spec.sources": _Fields("alias kind name namespace"),
        "spec.artifacts": _Fields("name copy", "revision originRevision"),
        "spec.artifacts.copy": _Fields("from to exclude strategy"),
    },
    ("fluxcd.controlplane.io", "ResourceSet"): {
        "spec": _Fields(
            "resources resourcesTemplate steps inputs inputsFrom inputStrategy commonMetadata",
            "serviceAccountName",
            "dependsOn wait",
        ),
        "spec.dependsOn": _DEPENDS_ON,
        "spec.inputsFrom": _Fields("apiVersion kind name selector"),
        "spec.inputStrategy": _Fields("name includeEmptyProviders"),
        "spec.steps": _Fields("name resources resourcesTemplate", "timeout"),
    },
    ("fluxcd.controlplane.io", "ResourceSetInputProvider"): {
        "spec": _Fields(
            "type defaultValues url filter selectors skip",
            "schedule insecure secretRef certSecretRef serviceAccountName",
        ),
    },
    ("fluxcd.controlplane.io", "FluxInstance"): {
        "spec": _Fields(
            "distribution components kustomize sync",
            "cluster commonMetadata migrateResources sharding storage wait",
        ),
        "spec.distribution": _Fields(
            "version", "registry variant artifact artifactPullSecret imagePullSecret"
        ),
        "spec.kustomize": _Fields("patches"),
        "spec.sync": _Fields("kind name url ref path", "interval provider pullSecret"),
    },
    ("argoproj.io", "Application"): {
        "spec": _Fields(
            "source sources destination syncPolicy",
            "project info revisionHistoryLimit ignoreDifferences",
        ),
        **{
            f"spec.{key}{below}": fields
            for key in ("source", "sources")
            for below, fields in _ARGO_SOURCE.items()
        },
    },
}


def unknown_fields(definition: KubeObject) -> list[FieldPath]:
    """The fields that are set, and that are neither modelled nor harmless."""
    known = _KNOWN.get(definition.key[:2], {})

    def search(value: Json, path: FieldPath, place: str) -> Iterator[FieldPath]:
        if place in known and isinstance(value, list):
            for index, item in enumerate(value):
                yield from search(item, (*path, index), place)
        elif place in known and isinstance(value, dict):
            names = " ".join(known[place]).split()
            for key, child in value.items():
                if key not in names and child not in (None, False):
                    yield (*path, key)
                yield from search(child, (*path, key), f"{place}.{key}")

    return list(search(definition.body.get("spec"), ("spec",), "spec"))


def significant(resource: KubeObject) -> Json:
    """The object without its metadata and the fields that change no build."""
    known = _KNOWN.get(resource.key[:2], {})

    def kept(value: Json, place: str) -> Json:
        if place not in known or not isinstance(value, dict):
            return value
        inert = f"{known[place].harmless} {known[place].judged}".split()
        children = {
            key: kept(child, f"{place}.{key}") for key, child in value.items() if key not in inert
        }
        return {key: child for key, child in children.items() if child != {}}

    ignored = ("apiVersion", "metadata")
    return {key: kept(value, key) for key, value in resource.body.items() if key not in ignored}
