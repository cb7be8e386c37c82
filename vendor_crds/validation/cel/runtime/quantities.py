"""Kubernetes' `quantity` library."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, ROUND_UP, Context, Decimal

from vendor_crds.validation.cel.runtime.functions import define, overload, succeeds
from vendor_crds.validation.cel.runtime.values import (
    IncomparableError,
    RuleError,
)

_SYNTAX = re.compile(
    r"([-+]?)([0-9]*)(?:\.([0-9]*))?(?:([KMGTPE])i|([numkMGTPE]?)|[eE]([-+]?[0-9]{1,9}))"
)
_POWERS = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_ARITHMETIC = Context(prec=1000, rounding=ROUND_UP, Emax=MAX_EMAX, Emin=MIN_EMIN)
_LARGEST = 2**63 - 1


@dataclass(frozen=True, eq=False)
class Quantity:
    # Its exponent counts: the server holds `1000m` as 1000e-3, and says that it is no integer.
    amount: Decimal
    # Whether the server holds the digits in an int64. No other quantity is an integer.
    is_compact: bool = True
    is_computed: bool = False

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Quantity) or other.is_computed:
            raise IncomparableError("`==` does not take the result of add or sub on its right")
        return self.amount == other.amount

    def __hash__(self) -> int:
        return hash(self.amount)

    @property
    def exponent(self) -> int:
        return int(self.amount.as_tuple().exponent)

    @property
    def digits(self) -> Decimal:
        return self.amount.scaleb(-self.exponent, _ARITHMETIC)


@overload("quantity", str)
def parse_quantity(text: str) -> Quantity:
    refusal = RuleError(f"{text[:80]!r} is not a quantity")
    if not text or not (parts := _SYNTAX.fullmatch(text)):
        raise refusal
    sign, written, fraction, binary, unit, power = parts.groups("")
    whole = written.lstrip("0") or "0"
    amount = Decimal(f"{sign}{whole}.{fraction}e{power or _POWERS[unit]}")
    most_digits = 18
    if binary:
        steps = "KMGTPE".index(binary) + 1
        amount = _ARITHMETIC.multiply(amount, 1024**steps)
        most_digits = 0 if fraction else 14 - 3 * steps
    is_too_fine = Quantity(amount).exponent < -9
    if len(whole + fraction) <= most_digits and not is_too_fine:
        return Quantity(amount)
    if not written and not fraction:
        raise refusal
    if amount and amount.adjusted() < 900:
        amount = amount.quantize(Decimal("1e-9"), context=_ARITHMETIC)
    if binary and amount.copy_abs() > _LARGEST:
        amount = Decimal(_LARGEST).copy_sign(amount)
    return Quantity(amount, is_compact=False)


@overload("isInteger", Quantity)
def _is_integer(quantity: Quantity) -> bool:
    fits = -_LARGEST - 1 <= quantity.amount <= _LARGEST
    return quantity.is_compact and quantity.exponent >= 0 and fits


@overload("asInteger", Quantity)
def _as_integer(quantity: Quantity) -> int:
    if not _is_integer(quantity):
        raise RuleError("cannot convert value to integer")
    return int(quantity.amount)


@overload("asApproximateFloat", Quantity)
def _as_float(quantity: Quantity) -> float:
    return float(quantity.digits) * float(f"1e{quantity.exponent}")


@overload("add", Quantity, Quantity)
def _add(left: Quantity, right: Quantity) -> Quantity:
    is_compact = left.is_compact and right.is_compact
    if is_compact and not (left.amount and right.amount):
        return Quantity(right.amount or left.amount, is_computed=True)
    total = Quantity(_ARITHMETIC.add(left.amount, right.amount))
    fits = -_LARGEST - 1 <= total.digits <= _LARGEST
    return Quantity(total.amount, is_compact and fits, is_computed=True)


@overload("sub", Quantity, Quantity)
def _subtract(left: Quantity, right: Quantity) -> Quantity:
    return _add(left, Quantity(right.amount.copy_negate(), right.is_compact))


define("isQuantity", (str,), succeeds(parse_quantity))
define("add", (Quantity, int), lambda left, right: _add(left, Quantity(Decimal(right))))
define("sub", (Quantity, int), lambda left, right: _add(left, Quantity(Decimal(-right))))
define("sign", (Quantity,), lambda quantity: int(quantity.amount.compare(0)))
define(
    "compareTo", (Quantity, Quantity), lambda left, right: int(left.amount.compare(right.amount))
)
define("isLessThan", (Quantity, Quantity), lambda left, right: left.amount < right.amount)
define("isGreaterThan", (Quantity, Quantity), lambda left, right: left.amount > right.amount)
