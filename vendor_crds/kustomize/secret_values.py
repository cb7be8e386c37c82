"""The Secrets in a build, and keeping their values out of Kustomize's errors."""

from __future__ import annotations

import re
from collections.abc import Iterator

from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import readable_objects
from vendor_crds.kube.values import as_text, map_at, mappings_in, text_at
from vendor_crds.kustomize.scratch_copy import ScratchCopy
from vendor_crds.model.secrets import hidden_in_text, is_secret, readable_values

# Kustomize quotes whole objects and patches in some errors.
_GO_DUMP = re.compile(
    r"map\[(?:string|interface \{\})\]interface \{\}\{(?:.*\}(?=: json: )|.*\})|map\[\w+:.*\]", re.S
)
_QUOTED_PATCH = re.compile(r'(?>.*?(?=\[patch: "))(\[patch: ".*"\])', re.S)
# A password that starts with `*` and lacks its quotes is read as an alias.
_QUOTED_ANCHOR = re.compile(r"unknown anchor '[^']*'")


def copied_by_kustomize(scratch: ScratchCopy) -> frozenset[str]:
    """The values of a build's Secrets, if it has a field that can copy them into other objects."""
    is_replacing = "replacements" in scratch.features or any(
        b"ReplacementTransformer" in edit for edit in scratch.edits
    )
    if not is_replacing and "vars" not in scratch.features:
        return frozenset()
    values = set(_secret_values(scratch))
    # A replacement with a `delimiter` copies only a part of a value.
    for delimiter in _delimiters(scratch):
        values.update([part for value in values for part in value.split(delimiter)])
    return frozenset(filter(None, values))


def _delimiters(scratch: ScratchCopy) -> set[str]:
    documents = (
        one for edit in scratch.edits if b"delimiter" in edit for one in yamlio.split(edit)
    )
    edits = [yamlio.load(document, repeats=True) for document in documents]
    return {text_at(mapping, "delimiter") for mapping in mappings_in(edits)} - {""}


def without_secrets(errors: str, scratch: ScratchCopy) -> str:
    errors = _GO_DUMP.sub("an object", errors)
    errors = _QUOTED_ANCHOR.sub("unknown anchor", errors)
    if (patch := _QUOTED_PATCH.match(errors)) and re.search("Secret|[dD]ata/", patch[1]):
        errors = errors.replace(patch[1], "a patch of a Secret")
    return hidden_in_text(errors, set(_secret_values(scratch)))


def _secret_values(scratch: ScratchCopy) -> Iterator[str]:
    for content in scratch.secrets:
        for line in content.decode(errors="replace").splitlines():
            yield line.partition("=")[2] or line
    for text in (*(document.text for document in scratch.inputs.values()), *scratch.edits):
        for secret in filter(is_secret, readable_objects(text, None, b"Secret")):
            yield from readable_values(secret)
            yield from map(as_text, map_at(secret.body, "data").values())
