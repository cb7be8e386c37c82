"""What a source asks for right now, once the files that it refers to have been read."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds import versions
from vendor_crds.fetch.address import Address, parse_address
from vendor_crds.files import git
from vendor_crds.files.digest import sha256
from vendor_crds.files.trees import Tree, join
from vendor_crds.findings import Failure, Finding, shown
from vendor_crds.sources.comments import Source
from vendor_crds.sources.lock import with_lf
from vendor_crds.sources.paths import named_by_renovate, repository_root
from vendor_crds.sources.request import Request

if TYPE_CHECKING:
    from vendor_crds.sources.helmrelease import PinsAsWritten


class Pin(NamedTuple):
    """A source with all that decides its bytes. The lock records `inputs` to notice a change."""

    source: Source
    request: Request
    inputs: Mapping[str, str]

    @property
    def address(self) -> Address:
        """The address to fetch. For a `helmrelease:` source, that of the release's chart."""
        return self.request.address

    @property
    def label(self) -> str:
        return " ".join(filter(None, (self.address.dependency, self.address.version)))


class PinReader:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._resolvers: dict[Path, PinsAsWritten] = {}

    def read(self, kustomization: Path, source: Source) -> Pin:
        options, inputs = source.options, {}
        request = Request(
            named_by_renovate(source.address, source.renovate),
            options,
            release=options.last("release"),
            namespace=options.last("namespace"),
            allow_http=options.has("allow-http"),
        )
        if source.address.kind == "helmrelease":
            from vendor_crds.kube.release_name import shortened  # Most runs do without it.

            request = self._follow_helmrelease(kustomization, request)
            inputs = {"chart": request.address.text, "release": request.release}
            if request.namespace:
                inputs["namespace"] = request.namespace
            # Locks record the name as it is written.
            request = request._replace(release=shortened(request.release))
        values = {name: self._values(kustomization, name) for name in options("values")}
        inputs |= {f"values:{name}": sha256(text) for name, text in values.items()}
        ordered = tuple(values[name] for name in options("values"))
        return Pin(source, request._replace(values=ordered), inputs)

    def tracking_problem(self, kustomization: Path, pin: Pin) -> Finding | None:
        """An error if the source has `tracks=`, and that chart is at another version."""
        path, _, name = pin.source.options.last("tracks").partition("#")
        if not path:
            return None
        charts, file = self._charts(kustomization), _inside_repository(kustomization, path)
        tracked = charts.version(charts.pick(file, name, or_source=True))
        if versions.same_version(tracked, pin.address.version or ""):
            return None
        return Finding(
            "error",
            "tracks-mismatch",
            f"{pin.label} must match the chart in {shown(file)}, which is at {tracked}",
            "Bump both in one change; a Renovate `groupName` does that.",
            kustomization,
            pin.source.line,
        )

    def _charts(self, kustomization: Path) -> PinsAsWritten:
        from vendor_crds.sources.helmrelease import PinsAsWritten  # Most runs do without it.

        root = repository_root(kustomization.parent)
        return self._resolvers.setdefault(root, PinsAsWritten(self._tree, root))

    def _follow_helmrelease(self, kustomization: Path, request: Request) -> Request:
        from vendor_crds.kube.crd import is_dns_subdomain
        from vendor_crds.kube.release_name import full_name
        from vendor_crds.sources import helmrelease

        charts = self._charts(kustomization)
        file = _inside_repository(kustomization, request.address.location)
        release = charts.pick(file, request.address.member)
        chart, name = charts.chart(release), full_name(release)
        return request._replace(
            address=parse_address(chart.address),
            layer=chart.layer,
            # A name that holds a variable is unknown.
            release=request.release or (name if is_dns_subdomain(name) else ""),
            namespace=request.namespace or helmrelease.release_namespace(self._tree, release),
            follows_release=True,
            release_switches=helmrelease.switches(release),
            allow_http=request.allow_http or chart.insecure,
        )

    def _values(self, kustomization: Path, name: str) -> bytes:
        text = self._tree.read(_inside_repository(kustomization, name))
        if text is None:
            remedy = "Give its path relative to the kustomization."
            raise Failure("option-invalid", f"the values file `{name}` does not exist", remedy)
        return with_lf(text)


def _inside_repository(kustomization: Path, relative: str) -> Path:
    """The path, refused if it leaves the repository: a pull request must not read the runner."""
    path, root = join(kustomization.parent, relative), git.find_root(kustomization.parent)
    if root and (not path.resolve().is_relative_to(root) or ".git" in path.resolve().parts):
        remedy = "Give a file in the repository, relative to the kustomization."
        raise Failure("path-unsafe", f"`{relative}` is outside the repository", remedy)
    return path
