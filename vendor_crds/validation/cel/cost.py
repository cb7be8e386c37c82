"""The most that one run of an expression can cost, by the estimate of Kubernetes 1.34.

The aim is the server's number, and not a good estimate, so its oddities are kept.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from vendor_crds.validation.cel import macros, prices
from vendor_crds.validation.cel.checker import Typed
from vendor_crds.validation.cel.declarations import Declared
from vendor_crds.validation.cel.prices import UNBOUNDED, UNKNOWN, Argument, Size
from vendor_crds.validation.cel.type_system import Type

_ONE = Size(1, 1)
_SCALARS = ("bool", "double", "duration", "int", "timestamp", "uint")


class _Path(NamedTuple):
    """The steps from a variable to a value, kept as a Go slice.

    Paths that grow from one path share its spare room, so a later one overwrites the last step
    of an earlier one. The server then takes the size of the wrong field, and so must we.
    """

    room: list[str]
    length: int

    @property
    def steps(self) -> list[str]:
        return self.room[: self.length]

    def then(self, step: str) -> _Path:
        room = self.room
        if self.length == len(room):
            room = room + [""] * (len(room) or 1)
        room[self.length] = step
        return _Path(room, self.length + 1)


_NOWHERE = _Path([], 0)


class _Entries(NamedTuple):
    """The sizes in a list or a map that the expression builds itself."""

    container: str
    key: Size
    value: Size


class _Variable(NamedTuple):
    path: _Path
    size: Size | None
    entries: _Entries | None = None


_Scope = Mapping[str, _Variable]


def estimate(typed: Typed, declared: Declared) -> int:
    return _Estimator(declared).cost(typed, {})


class _Estimator:
    def __init__(self, declared: Declared) -> None:
        self._declared = declared
        self._paths: dict[Typed, _Path] = {}
        self._sizes: dict[Typed, Size | None] = {}
        self._entries: dict[Typed, _Entries | None] = {}
        self._variables: dict[Typed, _Variable] = {}

    def cost(self, typed: Typed, scope: _Scope) -> int:
        kind, name = typed.node.kind, typed.node.name
        if kind == "literal":
            return 0
        if kind == "name":
            variable = scope.get(name) or _Variable(_NOWHERE.then(name), None)
            self._variables[typed], self._paths[typed] = variable, variable.path
            self._entries[typed] = variable.entries
            return 1
        if kind == "select":
            owner = typed.children[0]
            cost = self.cost(owner, scope)
            self._paths[typed] = self._path(owner).then(name)
            return cost + (owner.type.name in ("map", "object"))
        if kind in ("list", "map"):
            return self._aggregate(typed, scope)
        if kind == "optional" or name in ("has", "dyn"):
            cost = sum(self.cost(child, scope) for child in typed.children)
            if name != "has":
                self._copy_sizes(typed, typed.children[0])
            return cost + (name == "dyn")
        if name == macros.BIND:
            value, body = typed.children
            cost = self.cost(value, scope) + prices.NEW_LIST
            cost += self.cost(body, {**scope, typed.node.children[2].name: self._holding(value)})
            self._copy_sizes(typed, body)
            return cost
        cost = self._loop(typed, scope) if name == macros.LOOP else self._call(typed, scope)
        return min(cost, UNBOUNDED)

    def _path(self, typed: Typed) -> _Path:
        return self._paths.get(typed, _NOWHERE)

    def _holding(self, typed: Typed) -> _Variable:
        return _Variable(self._path(typed), self._size(typed), self._entries.get(typed))

    def _copy_sizes(self, target: Typed, source: Typed) -> None:
        self._sizes[target], self._entries[target] = self._size(source), self._entries.get(source)

    def _size(self, typed: Typed) -> Size | None:
        if known := self._sizes.get(typed):
            return known
        if typed.node.kind == "literal":
            value = typed.node.value
            return Size(len(value), len(value)) if isinstance(value, str | bytes) else _ONE
        if declared := self._declared_size(self._path(typed).steps):
            self._sizes[typed] = declared
            return declared
        if _is_scalar(typed.type):
            return _ONE
        return self._variables[typed].size if typed in self._variables else None

    def _declared_size(self, steps: list[str]) -> Size | None:
        """The server takes any first step to mean `self`, and a map's keys to be empty."""
        found: Declared | None = self._declared if steps else None
        for position, step in enumerate(steps[1:], 2):
            if found is None:
                return None
            if step == "@keys" and found.type and found.type.name == "map":
                return Size(0, 0) if position == len(steps) else None
            found = found.element if step in ("@items", "@values") else found.fields.get(step)
        return Size(0, found.largest_size) if found else None

    def _aggregate(self, typed: Typed, scope: _Scope) -> int:
        cost, sizes = 0, []
        for child in typed.children:
            cost += self.cost(child, scope)
            sizes.append(self._size(child) or UNKNOWN)
        if typed.node.kind == "list":
            self._sizes[typed] = Size(len(sizes), len(sizes))
            self._entries[typed] = _Entries("list", _ONE, _union(sizes))
            return cost + prices.NEW_LIST
        self._sizes[typed] = Size(len(sizes) // 2, len(sizes) // 2)
        self._entries[typed] = _Entries("map", _union(sizes[::2]), _union(sizes[1::2]))
        return cost + prices.NEW_MAP

    def _loop(self, typed: Typed, scope: _Scope) -> int:
        items, first, condition, step, result = typed.children
        accumulator, *names = (child.name for child in typed.node.children[5:])
        cost = self.cost(items, scope) + self.cost(first, scope)
        entries = self._entries.get(items)
        key, value = (entries.key, entries.value) if entries else (None, None)
        if (entries.container if entries else items.type.name) == "list":
            parts = [("@indices", key), ("@items", value)][-len(names) :]
        else:
            parts = [("@keys", key), ("@values", value)]
        inner = {**scope, accumulator: self._holding(first)}
        for name, (last_step, size) in zip(names, parts, strict=False):
            inner[name] = _Variable(self._path(items).then(last_step), size)
        each = self.cost(condition, inner) + self.cost(step, inner)
        cost += self.cost(result, inner)
        rounds = self._size(items) or UNKNOWN
        if first.node.kind == "literal":
            self._sizes[typed] = _ONE
        else:
            self._sizes[typed], self._entries[typed] = rounds, self._entries.get(step)
        return cost + rounds.most * each

    def _call(self, typed: Typed, scope: _Scope) -> int:
        name, children = typed.node.name, typed.children
        # A receiver is looked at after the arguments, which matters to paths that share room.
        order = [*children[1:], children[0]] if typed.node.kind == "method" else children
        costs, sizes = [], {}
        for child in order:
            costs.append(self.cost(child, scope))
            sizes[child] = self._size(child)
        if name == "_?_:_":
            self._sizes[typed] = _union([sizes[child] or UNKNOWN for child in children[1:]])
            self._merge_entries(typed, *children[1:])
            return costs[0] + max(costs[1:])
        if name == "_+_":
            self._merge_entries(typed, *children)
        arguments = [self._argument(child, sizes[child]) for child in children]
        dearest, size = 0, None
        for overload in typed.overloads:
            price = prices.price(name, overload, arguments)
            dearest = max(dearest, price.cost)
            if price.size:
                size = price.size.union(size or price.size)
            if name == "_[_]" and (container := overload.parameters[0].name) != "optional":
                entries = self._entries.get(children[0])
                size = entries.value if entries else None
                step = "@items" if container == "list" else "@values"
                self._paths[typed] = self._path(children[0]).then(step)
            size = size or self._size(typed)
        self._sizes[typed] = size
        return sum(costs) + dearest

    def _argument(self, typed: Typed, size: Size | None) -> Argument:
        steps = self._path(typed).steps
        item = self._declared_size([*steps, "@items"]) if steps and typed.type.parameters else None
        number = typed.node.value if typed.node.name == "int" else None
        whole = number if isinstance(number, int) else None
        return Argument(typed.type, size, (item or UNKNOWN).most, whole)

    def _merge_entries(self, typed: Typed, left: Typed, right: Typed) -> None:
        first, second = self._entries.get(left), self._entries.get(right)
        if first and second:
            key, value = first.key.union(second.key), first.value.union(second.value)
            self._entries[typed] = _Entries(first.container, key, value)


def _union(sizes: list[Size]) -> Size:
    least = min((size.least for size in sizes), default=0)
    return Size(least, max((size.most for size in sizes), default=0))


def _is_scalar(found: Type) -> bool:
    return _is_scalar(found.parameters[0]) if found.name == "optional" else found.name in _SCALARS
