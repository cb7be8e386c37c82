"""Walking two schemas side by side."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from vendor_crds.kube.values import FieldPath, JsonObject, dig, list_at, map_at, text_at, texts_at
from vendor_crds.model.resources import UnknownValue
from vendor_crds.upgrade.keywords import RULES, type_narrowed
from vendor_crds.validation.cel.names import spellings
from vendor_crds.validation.schema import (
    JUNCTORS,
    LIST_KEYS,
    LIST_TYPE,
    PRESERVE,
    RESOURCE_FIELDS,
    VALIDATIONS,
    brief,
    subschemas,
)

Kind = Literal[
    "description",
    "field-added",
    "field-removed",
    "default-changed",
    "schema-tightened",
    "unclassified",
]
_WALKED = ("properties", "items", "required")


class Change(NamedTuple):
    kind: Kind
    path: tuple[str, ...]
    detail: str = ""
    # For a tightening that depends on values below `path`: text that names them, or `*` for any.
    reads: str = ""
    # The field has to be there, whatever its value.
    is_about_presence: bool = False

    @property
    def is_incompatible(self) -> bool:
        return self.kind in ("field-removed", "schema-tightened")

    def may_refuse(self, unknown: UnknownValue) -> bool:
        """Whether that value decides if the object still passes."""
        steps = ["[]" if isinstance(step, int) else step for step in unknown.path]
        shared = zip(self.path, steps, strict=False)
        is_on_the_way = all(ours in ("*", theirs) for ours, theirs in shared)
        if self.kind != "schema-tightened" or not is_on_the_way or len(steps) < len(self.path):
            return False
        if len(steps) == len(self.path):
            return not self.is_about_presence and not unknown.is_key
        names = [step for step in steps[len(self.path) :] if step != "[]"]
        if not self.reads or not names or self.reads == "*":
            return bool(self.reads)
        return any(spelling in self.reads for spelling in spellings(names[0]))

    def covers(self, field: FieldPath) -> bool:
        """Whether a field of an object is the one that changed, or lies directly inside it."""
        steps = ["[]" if isinstance(step, int) else step for step in field]
        same = all(ours in ("*", theirs) for ours, theirs in zip(self.path, steps, strict=False))
        return same and 0 <= len(steps) - len(self.path) <= 1


def changes(old: JsonObject, new: JsonObject, path: tuple[str, ...] = ()) -> Iterator[Change]:
    if old == new:
        return
    if any(schema.get("type") in ("object", "array") for schema in (old, new)) and (
        retyped := [*type_narrowed(old, new)]
    ):
        yield Change("schema-tightened", path, retyped[0])  # Whatever was inside is moot.
        return
    yield from dict.fromkeys(_of_keywords(old, new, path))
    before, after = dict(subschemas(old)), dict(subschemas(new))
    for name in texts_at(new, "required"):
        if name not in texts_at(old, "required") and dig(after, name, "default") is None:
            yield Change(
                "schema-tightened", (*path, name), "is now required", is_about_presence=True
            )
    for step, child in before.items():
        if step in after:
            yield from changes(child, after[step], (*path, step))
        elif step in map_at(old, "properties") and (path or step not in RESOURCE_FIELDS):
            if "*" in after:
                yield from changes(child, after["*"], (*path, step))
            elif not new.get(PRESERVE):
                yield Change("field-removed", (*path, step), "was removed")
    for name in map_at(new, "properties"):
        if name not in before and (path or name not in RESOURCE_FIELDS):
            yield Change("field-added", (*path, name))
            if old.get(PRESERVE):
                detail = "took any value, and now has a schema"
                yield Change("schema-tightened", (*path, name), detail, "*")


def means_the_same(old: JsonObject, new: JsonObject) -> bool:
    """Equal, descriptions aside."""
    if old == new:
        return True
    before, after = dict(subschemas(old)), dict(subschemas(new))
    nested = {"description", "properties", "items"} | (
        {"additionalProperties"} if "*" in before else set()
    )
    return (
        all(old.get(key) == new.get(key) for key in (old.keys() | new.keys()) - nested)
        and before.keys() == after.keys()
        and all(means_the_same(before[step], after[step]) for step in before)
    )


def _of_keywords(old: JsonObject, new: JsonObject, path: tuple[str, ...]) -> Iterator[Change]:
    for keyword in sorted(old.keys() | new.keys()):
        before, after = old.get(keyword), new.get(keyword)
        if keyword in _WALKED or before == after:
            continue
        if keyword == "description":
            yield Change("description", path)
        elif keyword == "default":
            values = ("none" if value is None else brief(value) for value in (before, after))
            yield Change("default-changed", path, "default changed from {} to {}".format(*values))
        elif keyword in RULES:
            reads = _reads(keyword, old, new)
            for detail in RULES[keyword](old, new):
                yield Change("schema-tightened", path, detail, reads)
        else:
            yield Change(
                "unclassified", path, f"unclassified change of `{keyword}` to {brief(after)}"
            )


def _reads(keyword: str, old: JsonObject, new: JsonObject) -> str:
    if keyword == VALIDATIONS and "additionalProperties" not in new:
        added = (rule for rule in list_at(new, keyword) if rule not in list_at(old, keyword))
        return " ".join(text_at(rule, "rule") for rule in added)
    if keyword in (LIST_TYPE, LIST_KEYS):
        return " ".join(texts_at(new, LIST_KEYS)) or "*"
    return "*" if keyword in (VALIDATIONS, *JUNCTORS, "enum", "additionalProperties") else ""
