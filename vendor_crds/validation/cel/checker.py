"""The type of each part of an expression, found the way the server's compiler finds it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from vendor_crds.validation.cel import macros, signatures
from vendor_crds.validation.cel.declarations import Declared
from vendor_crds.validation.cel.names import RESERVED
from vendor_crds.validation.cel.signatures import Need, Overload
from vendor_crds.validation.cel.syntax import CompileError, Node, qualified_name
from vendor_crds.validation.cel.type_system import (
    BOOL,
    DYN,
    INT,
    Bindings,
    Type,
    fits,
    more_general,
    require_small,
    resolved,
)

Scope = Mapping[str, Type]
_TYPE_NAMES = {
    **{name: Type(name) for name in ("bool", "bytes", "double", "int", "uint", "string")},
    **{name: Type(name) for name in ("null_type", "type")},
    "list": Type("list", (DYN,)),
    "map": Type("map", (DYN, DYN)),
    "optional_type": Type("optional", (DYN,)),
    "google.protobuf.Timestamp": Type("timestamp"),
    "google.protobuf.Duration": Type("duration"),
    "net.IP": Type("ip"),
    "net.CIDR": Type("cidr"),
}


@dataclass(eq=False)
class Typed:
    """Like a Node, with macros written out. A call has each overload that may be the one run."""

    node: Node
    type: Type
    children: Sequence[Typed] = ()
    overloads: Sequence[Overload] = ()

    def walk(self) -> Iterator[Typed]:
        yield self
        for child in self.children:
            yield from child.walk()


class Checker:
    """For one expression. Raises CompileError."""

    def __init__(self, declared: Declared, *, is_old_self_optional: bool) -> None:
        if declared.type is None:
            raise CompileError("its field has no type that CEL can see")
        old = Type("optional", (declared.type,)) if is_old_self_optional else declared.type
        self._globals = {"self": declared.type, "oldSelf": old}
        self._objects: dict[Type, Declared] = {}
        self._declare(declared)
        self._bindings: Bindings = {}
        self._numbers = count()
        self.needs: set[Need] = set()
        self.uses_old_self = False

    def check(self, tree: Node) -> Typed:
        typed = self._typed(tree, self._globals)
        for part in typed.walk():
            part.type = resolved(part.type, self._bindings, DYN)
        return typed

    def _declare(self, declared: Declared) -> None:
        while declared.element:
            declared = declared.element
        self._objects[declared.type or DYN] = declared

    def _variable(self) -> Type:
        return Type(f"T{next(self._numbers)}")

    def _fit(self, given: Sequence[Type], wanted: Sequence[Type]) -> bool:
        trial = dict(self._bindings)
        if not all(fits(*pair, trial) for pair in zip(given, wanted, strict=True)):
            return False
        self._bindings = trial
        return True

    def _typed(self, node: Node, scope: Scope) -> Typed:
        typed = self._inferred(macros.expanded(node), scope)
        require_small(typed.type, self._bindings)
        return typed

    def _inferred(self, node: Node, scope: Scope) -> Typed:
        if node.kind == "literal":
            return Typed(node, Type(node.name))
        if node.kind in ("name", "select"):
            return self._name_or_field(node, scope)
        if node.kind in ("list", "map", "optional"):
            return self._aggregate(node, [self._typed(child, scope) for child in node.children])
        if node.name == macros.LOOP:
            return self._loop(node, scope)
        if node.name == macros.BIND:
            value = self._typed(node.children[0], scope)
            body = self._typed(node.children[1], {**scope, node.children[2].name: value.type})
            return Typed(node, body.type, (value, body))
        if (node.kind, node.name, len(node.children)) == ("call", "has", 1):
            if node.children[0].kind != "select":
                raise CompileError("`has` takes a field, as in `has(self.a)`")
            return Typed(node, BOOL, self._name_or_field(node.children[0], scope).children)
        return self._call(node, scope)

    def _name_or_field(self, node: Node, scope: Scope) -> Typed:
        name = qualified_name(node)
        if name in scope:
            self.uses_old_self |= name == "oldSelf"
            return Typed(node, scope[name])
        if name in _TYPE_NAMES:
            return Typed(Node("name", name), Type("type", (_TYPE_NAMES[name],)))
        if node.kind == "name":
            raise CompileError(f"undeclared reference to '{name}'")
        owner = self._typed(node.children[0], scope)
        return Typed(node, self._field(owner.type, node.name, is_optional=False), (owner,))

    def _field(self, owner: Type, name: str, *, is_optional: bool) -> Type:
        owner = resolved(owner, self._bindings)
        if owner.name == "optional":
            owner, is_optional = owner.parameters[0], True
        if owner.name == "map":
            found = owner.parameters[1]
        elif owner.name == "object":
            if name in RESERVED:
                self.needs.add(Need(signatures.BARE_KEYWORDS, f"`.{name}` for `.__{name}__`"))
            field = self._objects[owner].fields.get(f"__{name}__" if name in RESERVED else name)
            if field is None:
                raise CompileError(f"there is no field `{name}`")
            self._declare(field)
            found = field.type or DYN
        elif owner == DYN or owner.is_variable:
            self._fit([DYN], [owner])
            found = DYN
        else:
            raise CompileError(f"there is no field `{name}` in a value of type {owner}")
        return Type("optional", (found,)) if is_optional else found

    def _aggregate(self, node: Node, children: list[Typed]) -> Typed:
        types = [child.type for child in children]
        if node.kind == "list":
            return Typed(node, Type("list", (self._common(types),)), children)
        if node.kind == "map":
            both = (self._common(types[::2]), self._common(types[1::2]))
            return Typed(node, Type("map", both), children)
        if types[0].name not in ("optional", "dyn"):
            raise CompileError(f"an entry marked `?` must be optional, and is {types[0]}")
        return Typed(node, (types[0].parameters or (DYN,))[0], children)

    def _common(self, types: Sequence[Type]) -> Type:
        common = types[0] if types else self._variable()
        for other in types[1:]:
            common = more_general(common, other) if self._fit([common], [other]) else DYN
        return common

    def _loop(self, node: Node, scope: Scope) -> Typed:
        items, first = (self._typed(child, scope) for child in node.children[:2])
        accumulator, *names = (child.name for child in node.children[5:])
        container = resolved(items.type, self._bindings)
        if container.name == "list":
            types = (INT, *container.parameters)[-len(names) :]
        elif container.name == "map":
            types = container.parameters
        elif container == DYN or container.is_variable:
            self._fit([DYN], [container])
            types = (DYN, DYN)
        else:
            raise CompileError(f"a macro needs a list or a map, and is given {container}")
        if len(names) == 2:
            self.needs.add(Need(signatures.TWO_VARIABLES, "a macro with two variables"))
        inner = {**scope, accumulator: first.type, **dict(zip(names, types, strict=False))}
        condition, step = (self._typed(child, inner) for child in node.children[2:4])
        self._fit([first.type], [step.type])
        result = self._typed(node.children[4], inner)
        parts = (items, first, condition, step, result)
        return Typed(node, resolved(result.type, self._bindings), parts)

    def _call(self, node: Node, scope: Scope) -> Typed:
        table = signatures.overloads()
        if node.kind == "method":
            whole_name = f"{qualified_name(node.children[0])}.{node.name}"
            if whole_name in table:
                node = Node("call", whole_name, node.children[1:])
        children = [self._typed(child, scope) for child in node.children]
        if node.name == "_?._":
            self.needs.add(Need(signatures.OPTIONALS, "`.?`"))
            found = self._field(children[0].type, str(node.children[1].value), is_optional=True)
            return Typed(node, found, children, [Overload(False, (), found, signatures.OPTIONALS)])
        if node.name not in table:
            raise CompileError(f"undeclared reference to '{node.name}'")
        given = [child.type for child in children]
        matches, results = [], []
        for overload in table[node.name]:
            shape = (overload.is_method, len(overload.parameters))
            if shape == (node.kind == "method", len(given)) and (
                result := self._result(overload, given)
            ):
                matches.append(overload)
                results.append(result)
        if not matches:
            listed = ", ".join(str(resolved(found, self._bindings, DYN)) for found in given)
            raise CompileError(f"found no matching overload for '{node.name}' on ({listed})")
        if minor := min(overload.minor for overload in matches):
            self.needs.add(Need(minor, _feature(node.name)))
        return Typed(node, results[0] if len(set(results)) == 1 else DYN, children, matches)

    def _result(self, overload: Overload, given: Sequence[Type]) -> Type | None:
        fresh = {variable: self._variable() for variable in overload.variables}
        wanted = [resolved(found, fresh) for found in overload.parameters]
        if not self._fit(given, wanted):
            return None
        return resolved(resolved(overload.result, fresh), self._bindings)


def _feature(function: str) -> str:
    if function == "@insert":
        return "a macro with two variables"
    if function.startswith(("_<", "_>")):
        return "a comparison of different kinds of number"
    return "`[?]`" if function == "_[?_]" else f"`{function.lstrip('@')}()`"
