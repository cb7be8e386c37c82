"""What bounds one evaluation: the API server's limit on cost, and ours on memory and work."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass

RULE_COST = 1_000_000
OBJECT_COST = 10_000_000
MOST_CHARACTERS = 64_000_000
MOST_ITEMS = 3_000_000


class CostError(Exception):
    """The API server gives up on the rule here, and refuses the object."""


class LimitError(Exception):
    """We give up on the rule here, though the API server might go on."""


@dataclass(slots=True)
class Meter:
    cost: int = 0
    characters: int = 0
    items: int = 0

    def spend(self, cost: int) -> None:
        self.cost += cost
        if self.cost > RULE_COST:
            raise CostError(f"it runs over the API server's cost limit of {RULE_COST:,}")


meter: ContextVar[Meter] = ContextVar("meter")


def spend(cost: int) -> None:
    meter.get().spend(cost)


def reserve_text(length: int) -> None:
    """Call it before building a string, so that one that is too long is never built."""
    used = meter.get()
    used.characters += length
    if used.characters > MOST_CHARACTERS:
        raise LimitError(f"it builds more than the limit of {MOST_CHARACTERS:,} characters")


def reserve_items(count: int) -> None:
    """Call it before building or walking a list or a map."""
    used = meter.get()
    used.items += count
    if used.items > MOST_ITEMS:
        raise LimitError(f"it handles more than the limit of {MOST_ITEMS:,} items")
