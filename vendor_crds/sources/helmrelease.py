"""The chart that a Flux HelmRelease pins, as its file has it."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from vendor_crds.fetch.layers import LayerChoice
from vendor_crds.files.kustomizations import kustomization_in
from vendor_crds.files.trees import Tree, join
from vendor_crds.findings import Failure, located, shown
from vendor_crds.kube import yamlio
from vendor_crds.kube.crd import is_dns_subdomain
from vendor_crds.kube.objects import KubeObject, objects_in
from vendor_crds.kube.values import dig, leaves, map_at, text_at, texts_at
from vendor_crds.settings import read_settings
from vendor_crds.sources.manifests import find_objects

_EXACT_VERSION = re.compile(r"=?\s*(v?\d+\.\d+\.\d+(?:[-+_][\w.+-]+)?)")
_SOURCE_KINDS = (b"HelmRepository", b"OCIRepository", b"HelmChart")


class ChartPin(NamedTuple):
    """A release's chart, with its address spelled as a source's is."""

    address: str
    insecure: bool
    layer: LayerChoice


def _unresolved(cause: str, remedy: str) -> Failure:
    return Failure("helmrelease-unresolved", cause, remedy)


def _place(item: KubeObject) -> str:
    return f"{item.label} ({shown(item.file or Path(), item.line_of())})"


def is_helmrelease(item: KubeObject) -> bool:
    return item.kind == "HelmRelease" and item.group == "helm.toolkit.fluxcd.io"


def switches(release: KubeObject) -> tuple[str, ...]:
    """`KEY=VALUE` for each boolean in its values."""
    values = leaves(map_at(release.body, "spec", "values"))
    return tuple(
        f"{'.'.join(path)}={str(value).lower()}"
        for path, value in values
        if isinstance(value, bool)
    )


def release_namespace(tree: Tree, release: KubeObject) -> str:
    """The namespace that a release is installed into, or "" if its files do not tell.

    Of the kustomizations that list it, one inside the other, the outermost decides.
    """
    namespace, path = release.namespace, release.file or Path()
    for folder in path.parents:
        if file := kustomization_in(tree, folder):
            with located(file):
                body = yamlio.load_first(tree.read(file) or b"")
            keys = ("resources", "bases", "components")
            if path not in (join(folder, entry) for key in keys for entry in texts_at(body, key)):
                break
            namespace, path = text_at(body, "namespace") or namespace, folder
    namespace = text_at(release.body, "spec", "targetNamespace") or namespace
    return namespace if is_dns_subdomain(namespace) else ""


class PinsAsWritten:
    """Reads chart pins from a repository's files, which it searches at most once.

    `check` builds nothing, so no patch or substitution is taken into account.
    """

    def __init__(self, tree: Tree, root: Path) -> None:
        self._tree = tree
        self._root = root

    def pick(self, file: Path, name: str, *, or_source: bool = False) -> KubeObject:
        """The one HelmRelease in a file; with `or_source`, an OCIRepository will also do."""
        data = self._tree.read(file)
        if data is None:
            remedy = "Give the file's path, relative to the kustomization."
            raise _unresolved(f"{shown(file)} does not exist", remedy)
        with located(file):
            objects = [item for part in yamlio.split(data) for item in objects_in(part, file)]
        releases = [item for item in objects if is_helmrelease(item)]
        if or_source and not releases:
            releases = [item for item in objects if item.kind in ("OCIRepository", "HelmChart")]
        chosen = [item for item in releases if name in ("", item.name)]
        if len(chosen) == 1:
            return chosen[0]
        if not releases:
            raise _unresolved(f"{shown(file)} holds no HelmRelease", "Name the file that does.")
        names = ", ".join(item.name for item in releases)
        problem = "several HelmReleases" if chosen else f"no HelmRelease named `{name}`"
        raise _unresolved(f"{shown(file)} holds {problem}", f"Append #NAME, with one of: {names}.")

    def chart(self, holder: KubeObject) -> ChartPin:
        """The chart that a HelmRelease, a HelmChart or an OCIRepository pins."""
        if holder.kind == "OCIRepository":
            return _oci_pin(holder)
        if reference := map_at(holder.body, "spec", "chartRef"):
            targets = self._find(holder, reference, ("OCIRepository", "HelmChart"))
            pins = [self.chart(target) for target in targets]
        else:
            spec = _chart_spec(holder)
            chart, version = text_at(spec, "chart"), exact_version(holder, spec.get("version"))
            targets = self._find(holder, map_at(spec, "sourceRef"), ("HelmRepository",))
            pins = [_repository_pin(target, chart, version) for target in targets]
        _require_agreement(holder, targets, [pin.address for pin in pins])
        # Among copies of one source, prefer one that needs TLS, and then one with a selector.
        return max(pins, key=lambda pin: (not pin.insecure, pin.layer.media_type))

    def version(self, holder: KubeObject) -> str:
        """The chart's version alone. Unlike `chart`, this needs no HelmRepository."""
        if holder.kind == "OCIRepository":
            reference = map_at(holder.body, "spec", "ref")
            tag = str(reference.get("tag") or "").partition("@")[0]
            return exact_version(holder, reference.get("semver") or tag)
        if reference := map_at(holder.body, "spec", "chartRef"):
            targets = self._find(holder, reference, ("OCIRepository", "HelmChart"))
            versions = [self.version(target) for target in targets]
            _require_agreement(holder, targets, versions)
            return versions[0]
        return exact_version(holder, _chart_spec(holder).get("version"))

    @cached_property
    def _source_files(self) -> dict[Path, bytes]:
        declares = re.compile(rb"kind\W{1,4}(?:%s)" % b"|".join(_SOURCE_KINDS))
        is_excluded = read_settings(self._tree, self._root).exclusion()
        top = f"{self._root}/"
        manifests = self._tree.search(self._root, (".yaml", ".yml"))
        files = (file for file in manifests if not is_excluded(str(file).removeprefix(top)))
        contents = ((file, self._tree.read(file) or b"") for file in files)
        return {
            file: data
            for file, data in contents
            if b"source.toolkit" in data and declares.search(data)
        }

    def _find(
        self, holder: KubeObject, reference: dict[str, object], kinds: tuple[str, ...]
    ) -> list[KubeObject]:
        kind, name = text_at(reference, "kind"), text_at(reference, "name")
        if kind not in kinds:
            raise _unresolved(
                f"{_place(holder)} takes its chart from {kind or 'nowhere'}, "
                f"and only {' or '.join(kinds)} can be followed",
                "Give the CRDs' own address as the source.",
            )
        namespace = text_at(reference, "namespace") or holder.namespace
        files = [file for file, data in self._source_files.items() if name.encode() in data]
        named = [
            source
            for source in find_objects(self._tree, files, kind.encode())
            if (source.kind, source.name) == (kind, name)
        ]
        # Kustomize often sets the namespace, so one that is not written matches any.
        fitting = [
            source for source in named if not namespace or source.namespace in ("", namespace)
        ]
        if not fitting and not text_at(reference, "namespace"):
            # What builds their folder may put both into one namespace, whatever is written.
            fitting = [source for source in named if _folder(source) == _folder(holder)]
        beside = [source for source in fitting if _folder(source) == _folder(holder)]
        exact = [source for source in fitting if namespace and source.namespace == namespace]
        if not fitting:
            others = "".join(f"\nIn another namespace: {_place(source)}" for source in named)
            raise _unresolved(
                f"{_place(holder)} refers to {kind} `{name}`, which this repository lacks{others}",
                "Add it, or give the chart's own address as the source.",
            )
        return beside or exact or fitting


def _folder(item: KubeObject) -> Path | None:
    return item.file and item.file.parent


def _chart_spec(holder: KubeObject) -> dict[str, object]:
    path = ("spec",) if holder.kind == "HelmChart" else ("spec", "chart", "spec")
    return map_at(holder.body, *path)


def _require_agreement(holder: KubeObject, targets: list[KubeObject], answers: list[str]) -> None:
    """A reference may fit several objects, as long as they all give the same answer."""
    candidates = dict(zip(answers, targets, strict=True))
    if len(candidates) > 1:
        listed = "".join(f"\n{_place(target)}: {answer}" for answer, target in candidates.items())
        raise _unresolved(
            f"{_place(holder)} could mean any of:{listed}",
            "Write the namespace on the reference and on its target, "
            "or give the chart's own address as the source.",
        )


def exact_version(holder: KubeObject, version: object) -> str:
    if exact := _EXACT_VERSION.fullmatch(str(version or "").strip()):
        return exact[1]
    written = f"asks for `{version}`, which is not one version" if version else "pins no version"
    raise _unresolved(
        f"{_place(holder)} {written}", "Pin an exact version there, and let Renovate bump it."
    )


def _repository_pin(repository: KubeObject, chart: str, version: str) -> ChartPin:
    url, mark, query = text_at(repository.body, "spec", "url").partition("?")
    scheme = "" if url.startswith("oci://") else "helm+"
    insecure = dig(repository.body, "spec", "insecure") is True
    address = f"{scheme}{url.rstrip('/')}/{chart}:{version}{mark}{query}"
    return ChartPin(address, insecure, LayerChoice("HelmRepository"))


def _oci_pin(repository: KubeObject) -> ChartPin:
    reference = map_at(repository.body, "spec", "ref")
    tag, digest = str(reference.get("tag") or ""), text_at(reference, "digest")
    # Flux prefers a digest to a range, and a range to a tag.
    if not digest and (reference.get("semver") or not tag):
        tag = exact_version(repository, reference.get("semver"))
    address = text_at(repository.body, "spec", "url").rstrip("/")
    address += f":{tag.partition('@')[0] if digest else tag}" if tag else ""
    address += f"@{digest}" if digest else ""
    spec = map_at(repository.body, "spec")
    layer = LayerChoice("OCIRepository", text_at(spec, "layerSelector", "mediaType"))
    return ChartPin(address, spec.get("insecure") is True, layer)
