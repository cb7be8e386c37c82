"""The CRDs of a packaged Helm chart."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping

from vendor_crds.downloads.downloader import Downloads
from vendor_crds.downloads.refs import Package
from vendor_crds.fetch.checks import verify_digest
from vendor_crds.fetch.unpack import Archive, Budget, unpack
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS
from vendor_crds.findings import Failure, Finding, some
from vendor_crds.helm.package import Chart, enabled_charts, load_chart
from vendor_crds.helm.values import likely_switches, read_overrides
from vendor_crds.kube import yamlio
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream.chart_templates import render_crds
from vendor_crds.sync.upstream.picking import pick

_DECLARES_CRD = re.compile(rb"""kind["']?[:\s]+["']?CustomResourceDefinition""")
_NOT_ASIDE = re.compile(r"(charts/[^/]+/)*(crds/|templates/|ci/|tests/|Chart\.yaml|values\.)")


def top_folder(archive: Archive) -> str:
    """The one folder that holds everything, with its slash. Empty if there is no such folder."""
    tops = {"".join(name.partition("/")[:2]) for name in archive.members}
    tops = {top for top in tops if not top.startswith(("._", "__MACOSX/"))}
    if len(tops) != 1:
        return ""
    top = tops.pop()
    return top if top.endswith("/") else ""


def fetch(request: Request, downloads: Downloads) -> Download:
    address = request.address
    package = downloads.indexed_chart(address.location, address.member, address.version or "")
    # A registry's own digests are verified. The index's may then be of the package or the manifest.
    is_allowed = package.digest == request.options.last("allow-digest")
    if package.index_digest and not package.manifest_digest and not is_allowed:
        remedy = (
            "The index is out of date, which Helm and Flux overlook, or the package was "
            f"replaced. Once you trust the package, add the option allow-digest={package.digest}"
        )
        verify_digest(package.content, package.index_digest, "the index", remedy)
    budget = Budget()
    return read(unpack(package.content, budget), budget, as_locked(package), request, downloads)


def as_locked(package: Package) -> dict[str, str]:
    resolved = {"sha256": package.digest.removeprefix("sha256:")}
    return resolved | ({"digest": package.manifest_digest} if package.manifest_digest else {})


def read(
    archive: Archive,
    budget: Budget,
    resolved: Mapping[str, str],
    request: Request,
    downloads: Downloads,
) -> Download:
    top = top_folder(archive)
    files = {name.removeprefix(top): archive.read(name) for name in archive.members}
    chart = load_chart(files, budget)
    values_files = zip(request.options("values"), request.values, strict=True)
    overrides = read_overrides(values_files, request.options("set"))
    missing: list[str] = []
    enabled = list(enabled_charts(chart, overrides, missing))
    own_files = {
        f"{folder}{name}": text for folder, part in enabled for name, text in part.files.items()
    }
    if globs := request.options("path"):
        files |= own_files
        names, unmatched = pick(files, globs)
        picked = {name: files[name] for name in names}
        return Download(resolved, picked, mixed=True, is_chart=True, notes=unmatched)
    texts = {
        f"{folder}{name}": text for folder, part in enabled for name, text in _plain_crds(part)
    }
    values_hold_crds = _DECLARES_CRD.search(b"".join(request.values))
    if values_hold_crds or any(_has_templated_crds(part) for _, part in enabled):
        texts = render_crds(files, texts.values(), request, downloads.network)
    if not any(_DECLARES_CRD.search(text) for text in texts.values()):
        raise _no_crds(likely_switches(chart, overrides), request, own_files)
    notes = [
        Finding(
            "warning",
            "subchart-missing",
            f"the package lacks its enabled subchart `{name}`, whose CRDs are unknown",
            "Switch it off with set=, or tell the chart's publisher.",
        )
        for name in missing
    ]
    if request.release_switches:
        notes += _switched_on_in_release(likely_switches(chart, overrides), request)
    return Download(resolved, texts, is_chart=True, notes=notes)


def _plain_crds(chart: Chart) -> Iterator[tuple[str, bytes]]:
    for name, text in sorted(chart.files.items()):
        is_manifest = name.startswith("crds/") and name.lower().endswith(MANIFEST_ENDINGS)
        if is_manifest and next(yamlio.split(text), None):
            yield name, text


def _has_templated_crds(chart: Chart) -> bool:
    """Whether Helm has to render the chart. In doubt it does, since not rendering loses CRDs."""
    for name, text in chart.files.items():
        is_template = name.startswith("templates/")
        is_inert = name.startswith(("crds/", "ci/", "tests/")) or name.endswith(
            (".md", ".md.gotmpl")
        )
        if (is_template or not is_inert) and _DECLARES_CRD.search(text):
            return True
        if is_template and re.search(rb'\.Files\.\w+ +"crds/', text):
            return True
    return False


def _switched_on_in_release(switches: list[str], request: Request) -> Iterator[Finding]:
    if used := [f"set={switch}" for switch in switches if switch in request.release_switches]:
        cause = "the HelmRelease's values seem to switch on more CRDs, and are not read"
        yield Finding("notice", "manual-step", cause, f"To vendor those too, add {' '.join(used)}")


def _no_crds(switches: list[str], request: Request, files: Mapping[str, bytes]) -> Failure:
    release_keys = {switch.partition("=")[0] for switch in request.release_switches}
    used = [f"set={switch}" for switch in switches if switch.partition("=")[0] in release_keys]
    remedies = []
    if used:
        remedies.append(f"Switch on what the HelmRelease itself sets, with {' '.join(used)}")
    elif switches:
        likely = some([f"set={switch}" for switch in switches])
        remedies.append(f"These values are likely to switch them on: {likely}.")
    aside = {
        posixpath.dirname(name) or name
        for name, text in files.items()
        if name.lower().endswith(MANIFEST_ENDINGS) and not _NOT_ASIDE.match(name)
        if _DECLARES_CRD.search(text)
    }
    if aside:
        paths = ",".join(sorted(aside))
        remedies.append(f"To take the CRDs that Helm does not install, add only=crds path={paths}")
    nothing = "No value seems to switch them on; upstream may publish them in another chart."
    return Failure("content-invalid", "the chart yields no CRD", "\n".join(remedies) or nothing)
