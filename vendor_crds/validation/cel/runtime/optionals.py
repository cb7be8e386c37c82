"""Optional values. The interpreter has `or` and `orValue`, which are lazy."""

from __future__ import annotations

from vendor_crds.validation.cel.runtime import limits
from vendor_crds.validation.cel.runtime.functions import call, define, overload
from vendor_crds.validation.cel.runtime.values import (
    NUMBERS,
    Duration,
    Optional,
    RuleError,
    Value,
    some,
)

_ZEROS: tuple[Value, ...] = (None, False, "", b"", [], {}, Duration(0))
_KINDS_WITH_ZERO = (*map(type, _ZEROS), *NUMBERS)

define("optional.of", (object,), some)
define("optional.none", (), Optional)
define("hasValue", (Optional,), lambda optional: optional.has_value)
define("first", (list,), lambda items: some(items[0]) if items else Optional())
define("last", (list,), lambda items: some(items[-1]) if items else Optional())


@overload("value", Optional)
def _value(optional: Optional) -> Value:
    if not optional.has_value:
        raise RuleError("optional.none() dereference")
    return optional.value


@overload("optional.unwrap", list)
@overload("unwrapOpt", list)
def _unwrap(items: list[Value]) -> list[Value]:
    limits.reserve_items(len(items))
    return [item.value for item in items if call("hasValue", [item])]


@overload("optional.ofNonZeroValue", object)
def _of_non_zero(value: Value) -> Optional:
    """The server takes no list or map of the object for zero, even an empty one."""
    is_zero = type(value) in _KINDS_WITH_ZERO and value in _ZEROS
    return Optional() if is_zero else some(value)
