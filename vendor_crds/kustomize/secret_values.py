"""The Secrets in a build, and keeping their values out of Kustomize's errors."""

from __future__ import annotations

import re
from collections.abc import Iterator

from vendor_crds.kube.objects import readable_objects
from vendor_crds.kube.values import map_at
from vendor_crds.kustomize.scratch_copy import ScratchCopy
from vendor_crds.model.secrets import as_text, data_of, hidden_in_text, is_secret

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
    return frozenset(filter(None, _secret_values(scratch)))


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
        for found in filter(is_secret, readable_objects(text, None, b"Secret")):
            yield from filter(None, data_of(found).values())
            yield from map(as_text, map_at(found.body, "data").values())
