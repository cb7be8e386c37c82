"""`adopt`: a kustomization with its live remote entries turned into sources."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from vendor_crds.artifacts.artifact import join
from vendor_crds.artifacts.checkout import working_tree
from vendor_crds.fetch.address import Address, parse_address
from vendor_crds.fetch.network import is_loopback
from vendor_crds.files.kustomizations import is_remote
from vendor_crds.findings import Failure, Finding, some
from vendor_crds.kube.values import map_at, text_at
from vendor_crds.kustomize import kustomization
from vendor_crds.onboarding.declaring import end_of_list, source_comments
from vendor_crds.sources import paths
from vendor_crds.sources.comments import is_renovate, read_declarations
from vendor_crds.sources.layout import Entry, Layout, read_layout
from vendor_crds.sources.manifests import find_objects
from vendor_crds.sources.splice import Splice
from vendor_crds.sync.upstream.filters import Fetched

# What a base hands on to the kustomization above it, which its finished output cannot.
_GENERATORS = {"configMapGenerator", "secretGenerator", "generators", "vars"}
_RENAMERS = {"namePrefix", "nameSuffix", "namespace", "configurations", "crds"}
_INERT_KEYS = {"apiVersion", "kind", "metadata", "resources", "bases", "sortOptions"}
_FLUX_TRANSFORMERS = {"patches", "components", "targetNamespace", "namePrefix", "nameSuffix"}
_FLUX_MARK = b"kustomize.toolkit.fluxcd.io/v"


class Candidate(NamedTuple):
    entry: Entry
    address: Address


def left(layout: Layout, entry: Entry, cause: str, remedy: str) -> Finding:
    cause = f"left as a remote entry: {cause}"
    return Finding("warning", "not-adopted", cause, remedy, layout.file, entry.line)


def candidates(layout: Layout, findings: list[Finding]) -> Iterator[Candidate]:
    """The remote entries that can become sources. The others go to `findings`."""
    for key in ("resources", "bases", "components"):
        section = layout.sections.get(key)
        for entry in section.entries if section else ():
            if not is_remote(entry.value):
                continue
            try:
                yield Candidate(entry, _adoptable(layout, key, entry))
            except Failure as failure:
                findings.append(left(layout, entry, failure.finding.cause, failure.finding.remedy))


def _adoptable(layout: Layout, key: str, entry: Entry) -> Address:
    def refusal(cause: str, remedy: str) -> Failure:
        return Failure("not-adopted", cause, remedy)

    if key == "components":
        raise refusal("a component changes other objects", "Copy it into the repository.")
    if layout.sections[key].is_inline or entry.line != entry.last_line:
        raise refusal("it has no line of its own", "Write it as `- ADDRESS`, and adopt again.")
    if "${" in entry.value or "{{" in entry.value:
        raise refusal("it holds a variable", "Write the version out, and adopt again.")
    address = parse_address(entry.value)
    if address.kind not in ("file", "git"):
        raise refusal("Kustomize cannot build this address", "Declare it with `vendor-crds add`.")
    if address.location.startswith("http://") and not is_loopback(address.location):
        remedy = "Use https, or declare it with `vendor-crds add ADDRESS allow-http`."
        raise refusal("plain http can be altered on the way", remedy)
    return address


def would_build_differently(layout: Layout, fetched: Fetched) -> str:
    """The features of an upstream kustomization that do not survive being vendored."""
    risky = _GENERATORS & fetched.transformations
    if (renamers := _RENAMERS & fetched.transformations) and _is_transformed(layout):
        risky |= renamers
    return some(sorted(risky))


def _is_transformed(layout: Layout) -> bool:
    """Whether this kustomization, an overlay of it or a Flux Kustomization edits its objects.

    Such an edit may refer to an object by the name that it had before upstream renamed it.
    """
    checkout = working_tree(paths.repository_root(layout.file.parent), named=[layout.file])
    own = checkout.real_name(checkout.name_of(layout.file))

    def includes_ours(folder: str) -> bool:
        return own in map(checkout.real_name, kustomization.reach(checkout.artifact, folder))

    keys = set(layout.sections)
    for name in checkout.kustomizations:
        if includes_ours(posixpath.dirname(name)):
            with suppress(Failure):
                body = kustomization.parse(checkout.read_name(name) or b"")
                keys.update(key for key, value in body.items() if value)
    manifests = (checkout.root / name for name in checkout.manifests)
    for flux_object in find_objects(checkout, manifests, _FLUX_MARK):
        spec = map_at(flux_object.body, "spec")
        transformers = spec.keys() & _FLUX_TRANSFORMERS
        if transformers and includes_ours(join("", text_at(spec, "path").lstrip("/"))):
            keys.update(transformers)
    return bool(keys - _INERT_KEYS)


def with_sources(layout: Layout, adopted: Mapping[Candidate, Fetched]) -> bytes:
    splice = Splice(layout)
    local = (
        layout.file.parent / entry.value for entry in layout.entries if not is_remote(entry.value)
    )
    allocator = paths.Allocator(local)
    for (entry, address), fetched in adopted.items():
        comment, own_line = _renovate_comment(layout, entry, address)
        name = fetched.outputs[0].name
        folder = paths.default_folder(layout.file, paths.named_by_renovate(address, comment))
        path = allocator.allocate(folder, [name] if name else paths.default_names(address))
        comments = source_comments(address, renovate_comment=comment)[-1 if own_line else 0 :]
        splice.insert_after(
            own_line or entry.line - 1, (layout.indent(entry.line) + text for text in comments)
        )
        remark = splice.line(entry.line)[entry.end :]
        value = paths.entry_for(layout.file, path)
        splice.replace(entry.line, splice.entry_line(value, entry) + remark)
    data = splice.result()
    bases = layout.sections.get("bases")
    if bases and any(entry in bases.entries for entry, _ in adopted):
        data = _with_bases_as_resources(read_layout(layout.file, data))
    meant = {source.address.text for source in read_declarations(layout).sources}
    meant.update(address.text for _, address in adopted)
    for source in read_declarations(read_layout(layout.file, data)).sources:
        if source.address.text not in meant:
            line = next(
                written.line for written in layout.comments if source.address.text in written.text
            )
            cause = "once the entry below is vendored, this comment would be read as a source"
            remedy = (
                "Move it away from the Renovate comment, or start it with a word such as `see`."
            )
            raise Failure("source-invalid", cause, remedy, layout.file, line)
    return data


def _renovate_comment(layout: Layout, entry: Entry, address: Address) -> tuple[str, int | None]:
    """The Renovate comment that covers the entry, and its line if no other entry is between."""
    comments = {comment.line: comment for comment in layout.comments}
    entries = {
        other.line: other for section in layout.sections.values() for other in section.entries
    }
    if is_renovate(comments.get(entry.line)):
        return f"# {comments[entry.line].text}", None
    is_shared = False
    for line in range(entry.line - 1, 0, -1):
        if line in entries and _same_release(entries[line], address):
            is_shared = True
        elif line in entries or line not in comments or comments[line].text.startswith("- "):
            break  # What stands above a disabled entry is about that one.
        elif is_renovate(comments[line]):
            return f"# {comments[line].text}", None if is_shared else line
    return "", None


def _same_release(entry: Entry, address: Address) -> bool:
    try:
        other = parse_address(entry.value)
    except Failure:
        return False
    return (other.dependency, other.version) == (address.dependency, address.version)


def _with_bases_as_resources(layout: Layout) -> bytes:
    """The kustomization with its `bases` moved to the end of `resources`, where sources live.

    Kustomize builds `bases` after `resources`, so the order of the objects stays.
    """
    splice, bases = Splice(layout), layout.sections["bases"]
    if "resources" not in layout.sections:
        splice.replace(bases.line, splice.line(bases.line).replace("bases", "resources", 1))
        return splice.result()
    last = bases.entries[-1].last_line
    indent = layout.indent((layout.entries or bases.entries)[0].line)
    remark = re.findall(r"#.*", splice.line(bases.line))
    moved = [*remark, *(splice.line(number).strip() for number in range(bases.line + 1, last + 1))]
    splice.open_list("resources")
    splice.remove_lines(bases.line, last)
    splice.insert_after(end_of_list(layout), (line and indent + line for line in moved))
    return splice.result()
