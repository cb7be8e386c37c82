"""CEL's types, and when one fits another."""

from __future__ import annotations

from typing import NamedTuple

from vendor_crds import limits
from vendor_crds.findings import Failure


class Type(NamedTuple):
    """A name that starts with a capital, such as `T`, stands for a type yet to be found."""

    name: str
    parameters: tuple[Type, ...] = ()
    # Objects at two places of a schema never have the same type, even with the same fields.
    place: tuple[str, ...] = ()

    def __str__(self) -> str:
        inner = ", ".join(map(str, self.parameters)) or ".".join(self.place)
        return f"{self.name}({inner})" if inner else self.name

    @property
    def is_variable(self) -> bool:
        return self.name[0].isupper()


DYN, BOOL, STRING, INT = Type("dyn"), Type("bool"), Type("string"), Type("int")
_NEVER_NULL = ("bool", "bytes", "double", "int", "uint", "string", "list", "map", "type")

# What each type variable has turned out to be.
Bindings = dict[Type, Type]


def resolved(found: Type, bindings: Bindings, unbound: Type | None = None) -> Type:
    if found.parameters:
        inner = tuple(resolved(parameter, bindings, unbound) for parameter in found.parameters)
        return Type(found.name, inner)
    if found in bindings:
        return resolved(bindings[found], bindings, unbound)
    return unbound if unbound and found.is_variable else found


def require_small(found: Type, bindings: Bindings) -> None:
    """Each `.map(x, {x: x})` doubles a type, so a short rule can have a huge one."""
    pending = [found]
    for _ in range(limits.CEL_TYPE_PARTS):
        part = pending.pop()
        pending += [bindings[part]] if part.is_variable and part in bindings else part.parameters
        if not pending:
            return
    limit = f"the limit of {limits.CEL_TYPE_PARTS:,} parts"
    cause = f"a CRD's CEL rule builds a value whose type has more than {limit}"
    raise Failure("limit-exceeded", cause, "Look for a rule that nests maps in maps; simplify it.")


def fits(given: Type, wanted: Type, bindings: Bindings) -> bool:
    """Adds to `bindings`, also when the answer is no."""
    if given == wanted:
        return True
    if wanted.is_variable:
        if _bind(wanted, given, bindings):
            return True
        if wanted in bindings:
            return False
    if given.is_variable:
        return _bind(given, wanted, bindings)
    if DYN in (given, wanted):
        return True
    if "null_type" in (given.name, wanted.name):
        return given.name not in _NEVER_NULL and wanted.name not in _NEVER_NULL
    if (given.name, given.place) != (wanted.name, wanted.place):
        return False
    pairs = zip(given.parameters, wanted.parameters, strict=False)
    return given.name == "type" or all(fits(left, right, bindings) for left, right in pairs)


def more_general(first: Type, second: Type) -> Type:
    return first if _covers(first, second) else second


def _covers(first: Type, second: Type) -> bool:
    if first == DYN or first.is_variable:
        return True
    if (first.name, first.place) != (second.name, second.place):
        return False
    return first.name == "type" or all(map(_covers, first.parameters, second.parameters))


def _bind(variable: Type, value: Type, bindings: Bindings) -> bool:
    earlier = bindings.get(variable)
    if earlier is not None:
        if not fits(value, earlier, bindings):
            return False
        value = more_general(value, earlier)
    if _mentions(value, variable, bindings):
        return earlier is not None
    bindings[variable] = value
    return True


def _mentions(found: Type, variable: Type, bindings: Bindings) -> bool:
    inner = (bindings[found],) if found in bindings else found.parameters
    return found == variable or any(_mentions(part, variable, bindings) for part in inner)
