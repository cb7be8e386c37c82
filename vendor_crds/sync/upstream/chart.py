"""The CRDs of a packaged Helm chart."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from vendor_crds.charts.package import Chart, enabled_charts, load_chart
from vendor_crds.charts.values import likely_switches, read_overrides
from vendor_crds.fetch import helm_repository, oci
from vendor_crds.fetch.network import Network
from vendor_crds.fetch.unpack import Archive, Budget, unpack
from vendor_crds.files.digest import sha256
from vendor_crds.files.kustomizations import MANIFEST_ENDINGS
from vendor_crds.findings import Failure, Finding, some
from vendor_crds.kube import yamlio
from vendor_crds.sources.request import Download, Request
from vendor_crds.sync.upstream.chart_templates import render_crds

_DECLARES_CRD = re.compile(rb"""kind["']?[:\s]+["']?CustomResourceDefinition""")


def top_folder(archive: Archive) -> str:
    """The one folder that holds everything, with its slash. Empty if there is no such folder."""
    tops = {"".join(name.partition("/")[:2]) for name in archive.members}
    tops = {top for top in tops if not top.startswith(("._", "__MACOSX/"))}
    if len(tops) != 1:
        return ""
    top = tops.pop()
    return top if top.endswith("/") else ""


def fetch(request: Request, network: Network) -> Download:
    address = request.address
    if address.kind == "oci":
        locked = address._replace(digest=address.digest or request.locked_at or None)
        package = oci.pull_chart(locked, network, allow_http=request.allow_http)
    else:
        package = helm_repository.pull_chart(address, network, allow_http=request.allow_http)
    resolved = {"sha256": sha256(package.content)}
    if package.manifest_digest:
        resolved["digest"] = package.manifest_digest
    budget = Budget()
    return read(unpack(package.content, budget), budget, resolved, request, network)


def read(
    archive: Archive,
    budget: Budget,
    resolved: Mapping[str, str],
    request: Request,
    network: Network,
) -> Download:
    top = top_folder(archive)
    files = {name.removeprefix(top): archive.read(name) for name in archive.members}
    chart = load_chart(files, budget)
    values_files = zip(request.options("values"), request.values, strict=True)
    overrides = read_overrides(values_files, request.options("set"))
    missing: list[str] = []
    enabled = list(enabled_charts(chart, overrides, missing))
    values_hold_crds = _DECLARES_CRD.search(b"".join(request.values))
    if values_hold_crds or any(_has_templated_crds(part) for _, part in enabled):
        texts = render_crds(files, request, network.timeout)
    else:
        texts = {
            f"{folder}{name}": text for folder, part in enabled for name, text in _plain_crds(part)
        }
    if not any(_DECLARES_CRD.search(text) for text in texts.values()):
        raise _no_crds(chart, overrides)
    notes = [
        Finding(
            "warning",
            "subchart-missing",
            f"the package lacks its enabled subchart `{name}`, whose CRDs are unknown",
            "Switch it off with set=, or tell the chart's publisher.",
        )
        for name in missing
    ]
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


def _no_crds(chart: Chart, overrides: dict[str, object]) -> Failure:
    switches = [f"set={key}" for key in likely_switches(chart, overrides)]
    remedy = (
        f"These values are likely to switch them on: {some(switches)}."
        if switches
        else "No value seems to switch them on; upstream may publish them in another chart."
    )
    return Failure("content-invalid", "the chart yields no CRD", remedy)
