"""Evaluating one CEL expression, within limits."""

from __future__ import annotations

from typing import NamedTuple

from vendor_crds.kube.values import Json
from vendor_crds.limits import judging
from vendor_crds.validation.cel import syntax
from vendor_crds.validation.cel.runtime import limits
from vendor_crds.validation.cel.runtime.values import RuleError


class Outcome(NamedTuple):
    """A value; or an `error` that the server meets too; or why there is no answer."""

    value: Json = None
    error: str = ""
    unknown: str = ""
    cost: int = 0


def evaluate(rule: str, variables: dict[str, Json]) -> Outcome:
    meter = limits.Meter()
    limits.meter.set(meter)
    outcome = _outcome(rule, variables, meter)
    # The interpreter has counted the operations. This is for those that handle much at once.
    work = min(meter.cost, limits.RULE_COST) // 8 + min(meter.items, limits.MOST_ITEMS) // 4
    text = min(meter.characters, limits.MOST_CHARACTERS) // 256
    judging.spend(20 + len(rule) // 8 + work + text)
    return outcome


def _outcome(rule: str, variables: dict[str, Json], meter: limits.Meter) -> Outcome:
    from vendor_crds.validation.cel.runtime import interpreter

    try:
        return Outcome(interpreter.evaluate(syntax.parse(rule), variables), cost=meter.cost)
    except (RuleError, limits.CostError) as error:
        return Outcome(error=str(error), cost=meter.cost)
    except syntax.CompileError as error:
        return Outcome(unknown=f"it cannot be compiled: {error}")
    except limits.LimitError as error:
        return Outcome(unknown=f"it cannot be evaluated here: {error}", cost=limits.RULE_COST)
    except RecursionError:
        return Outcome(unknown="it cannot be evaluated here: it is nested too deeply")
