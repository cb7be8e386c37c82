"""`add`: a kustomization with one more source at the end of its list."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from vendor_crds.fetch.address import Address
from vendor_crds.findings import Failure
from vendor_crds.options import quoted
from vendor_crds.renovate import our_config
from vendor_crds.sources.comments import read_declarations
from vendor_crds.sources.layout import Layout, read_layout
from vendor_crds.sources.splice import Splice

_NEW = b"---\napiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n"


def source_comments(
    address: Address, options: Sequence[str] = (), renovate_comment: str | None = None
) -> list[str]:
    lines = [renovate_comment or our_config.comment_for(address), f"# {address.text}"]
    if options:
        lines.append(f"# vendor-crds: {' '.join(map(quoted, options))}")
    return [line for line in lines if line]


def with_source(
    file: Path, original: bytes | None, address: Address, options: Sequence[str], entry: str | None
) -> bytes:
    """The kustomization's new content. `entry` marks a source that no comment would mark."""
    layout = read_layout(file, _NEW if original is None else original)
    for source in read_declarations(layout).sources:
        if source.address.text == address.text and not options:
            return layout.data
        if source.address.unversioned == address.unversioned:
            cause = f"{source.address.text} is declared here already"
            remedy = "Edit that source, then run `vendor-crds sync`."
            raise Failure("source-invalid", cause, remedy, file, source.line)
    if live := next((listed for listed in layout.entries if listed.value == address.text), None):
        remedy = "Run `vendor-crds adopt`, or remove that entry first."
        raise Failure(
            "source-invalid", "it is a remote entry here already", remedy, file, live.line
        )
    splice = Splice(layout)
    lines = source_comments(address, options)
    like = next(iter(layout.entries), None)
    indent = layout.indent(like.line) if like else "  "
    lines = [indent + line for line in lines]
    if entry:
        lines.append(splice.entry_line(entry, like))
    if layout.entries:
        lines.insert(0, "")  # An empty line sets the source apart from the entries above.
    if "resources" in layout.sections:
        splice.open_list("resources")
        splice.insert_after(end_of_list(layout), lines)
    else:
        splice.insert_after(layout.last_content_line, ["resources:", *lines])
    return splice.result()


def end_of_list(layout: Layout) -> int:
    """The last line of the last entry or source. Comments after it may be the next key's."""
    ends = [entry.last_line for entry in layout.entries]
    ends += (source.last_line for source in read_declarations(layout).sources)
    return max(ends, default=layout.sections["resources"].line)
