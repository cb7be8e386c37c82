"""The files of a CRD-only Helm chart.

Helm stores a release's chart in a Secret of at most 1 MiB, but leaves its subcharts out. So the
CRDs and their packed copy live in a subchart, and only the Job's ConfigMap counts.
"""

from __future__ import annotations

import lzma
import re
from collections.abc import Sequence
from importlib import resources

from vendor_crds.cluster.parts import EXPORT_MARKER
from vendor_crds.delivery.payload import as_json
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.values import dig
from vendor_crds.limits import MIB

# The user's to edit: written once, and then left alone.
OWN_FILES = ("Chart.yaml", "values.yaml", ".helmignore", "templates/NOTES.txt")

_BYTES_FOR_THE_REST = 24 * 1024
# Helm reads YAML 1.1, in which these are booleans.
_AMBIGUOUS = re.compile(rb"(?im)(?:^[ -]*|[:\[{,] *)(?:y|n|yes|no|on|off)[ \t]*(?:[:,\]}#]|\r?$)")
_SUBCHART = b"apiVersion: v2\nname: crds\nversion: 0.0.0\n"


def _template(name: str) -> bytes:
    return resources.files(__package__).joinpath("chart_templates", name).read_bytes()


def chart_files(crds: Sequence[Crd], name: str, version: str) -> dict[str, bytes]:
    crds = sorted(crds, key=lambda crd: crd.name)
    # CRC32 is the one checksum that every xzcat knows.
    packed = lzma.compress(as_json(crds), check=lzma.CHECK_CRC32)
    _require_room(len(packed) + sum(len(crd.name) for crd in crds))
    metadata = {
        "apiVersion": "v2",
        "name": name,
        "description": "CustomResourceDefinitions, exported by vendor-crds",
        "version": version,
        "dependencies": [{"name": "crds", "version": "0.0.0", "condition": "crds.enabled"}],
    }
    return {
        "Chart.yaml": yamlio.dump(metadata),
        "values.yaml": _template("values.yaml"),
        ".helmignore": f"{EXPORT_MARKER}\n".encode(),
        "templates/NOTES.txt": _template("NOTES.txt"),
        "charts/crds/Chart.yaml": _SUBCHART,
        "charts/crds/values.yaml": b"upgradeJob:\n  enabled: false\n",
        "charts/crds/templates/upgrade-job.yaml": _template("upgrade-job.yaml.tpl"),
        "charts/crds/files/crds.json.xz": packed,
        "charts/crds/files/names.txt": "".join(f"{crd.name}\n" for crd in crds).encode(),
        **{f"charts/crds/crds/{crd.name}.yaml": _text(crd) for crd in crds},
    }


def _require_room(packed_bytes: int) -> None:
    # Base64 in the ConfigMap, which gzip all but undoes, and then base64 of the whole release.
    release_bytes = int(packed_bytes * 1.02 * 4 / 3) + _BYTES_FOR_THE_REST
    if release_bytes > MIB:
        raise Failure(
            "too-large",
            f"with the upgrade Job, the release would take about {release_bytes / MIB:.2f} MiB, "
            "and Helm's limit is 1 MiB",
            "Export the CRDs as several charts, each from a PATH of its own.",
        )


def _text(crd: Crd) -> bytes:
    """Upstream's own text, unless that would mean something else to Helm."""
    found = crd.object
    text = found.document.text
    has_bundle = dig(crd.spec, "conversion", "webhook", "clientConfig", "caBundle") is not None
    was_cleaned = b"caBundle:" in text and crd.has_webhook and not has_bundle
    is_plain = not found.origin.position and not text.lstrip().startswith(b"{")
    return (
        text
        if is_plain and not was_cleaned and not _AMBIGUOUS.search(text)
        else yamlio.dump(found.body)
    )
