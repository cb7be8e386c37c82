"""A chart's files as Helm gets them: unpacked, and with nothing that would make it fetch."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Mapping
from itertools import pairwise

from vendor_crds.fetch.unpack import Archive, Budget, unpack
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import Json

SCHEMA = "values.schema.json"

_SUBCHART_PACKAGE = re.compile(r"(?:charts/[^/]+/)*charts/[^_./][^/]*\.tgz")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
# Helm's validator has these built in, and downloads any other.
_KNOWN_DRAFT = re.compile(
    r"https?://json-schema\.org/(draft-0[467]/|draft/20(19-09|20-12)/)?schema#?"
)
# Under these, a part that accepts anything can make the whole refuse more.
_NEGATING = ("oneOf", "not", "if")
_DEEPEST = 20


def unpacked(package: bytes, budget: Budget) -> dict[str, bytes]:
    """The files of a packaged chart, by their names below its folder."""
    return files_in(unpack(package, budget))


def files_in(archive: Archive) -> dict[str, bytes]:
    tops = [name for name in archive.members if re.fullmatch(r"([^/]+/)?Chart\.yaml", name)]
    if not tops:
        raise Failure("content-invalid", "the download is no Helm chart", "Check the address.")
    top = min(tops, key=len).removesuffix("Chart.yaml")
    names = (name for name in archive.members if name.startswith(top))
    files = {name.removeprefix(top): archive.read(name) for name in names}
    # It was applied when the chart was packed, and a folder would apply it again.
    files.pop(".helmignore", None)
    return files


def with_subcharts_unpacked(
    files: Mapping[str, bytes], budget: Budget, depth: int = 0
) -> dict[str, bytes]:
    """Each packaged subchart becomes a folder, so that its files can be checked like the rest."""
    if depth > _DEEPEST:
        cause = f"its subcharts nest deeper than the limit of {_DEEPEST}"
        raise Failure("limit-exceeded", cause, "Tell the chart's publisher.")
    result: dict[str, bytes] = {}
    for name, content in files.items():
        if _SUBCHART_PACKAGE.fullmatch(name):
            subchart = with_subcharts_unpacked(unpacked(content, budget), budget, depth + 1)
            result |= {f"{name}.d/{inner}": text for inner, text in subchart.items()}
        else:
            result[name] = content
    return result


def with_local_schemas(files: Mapping[str, bytes], *, keep: bool = True) -> dict[str, bytes]:
    """No schema refers to anything that Helm would fetch. Without `keep`, none is left at all."""
    confined = {}
    for name, content in files.items():
        if posixpath.basename(name) != SCHEMA:
            confined[name] = content
        elif keep and (schema := _local_schema(content)):
            confined[name] = schema
    return confined


def with_version(files: Mapping[str, bytes], version: str) -> dict[str, bytes]:
    """Only that value is rewritten, since `appVersion: 1.10` would not survive being dumped."""
    text = files["Chart.yaml"].decode("utf-8-sig", errors="replace")
    top = [node for node in yamlio.nodes(text) if node.depth == 1]
    for key, value in reversed(list(pairwise(top))[::2]):
        if key.text == "version":
            text = text[: value.start] + json.dumps(version) + text[value.end :]
    return {**files, "Chart.yaml": text.encode()}


def without_source_comments(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """In Helm's output a `# Source:` comment has to be Helm's own, since it tells crds/ apart."""
    return {
        name: content.replace(b"# Source: ", b"# source: ") if "crds/" in name else content
        for name, content in files.items()
    }


def _local_schema(content: bytes) -> bytes | None:
    """The schema without its references to other files, or None if it cannot do without them."""
    keywords: set[str] = set()
    removed = []

    def without_references(mapping: dict[str, Json]) -> Json:
        keywords.update(mapping)
        for key in _REFERENCES:
            if isinstance(mapping.get(key), str) and not mapping[key].startswith("#"):
                removed.append(mapping.pop(key))
        if isinstance(mapping.get("$schema"), str) and not _KNOWN_DRAFT.fullmatch(
            mapping["$schema"]
        ):
            del mapping["$schema"]
        return mapping

    try:
        schema = json.loads(content, object_hook=without_references)
    except (ValueError, RecursionError):
        return None
    if removed and not keywords.isdisjoint(_NEGATING):
        return None
    return json.dumps(schema).encode()
