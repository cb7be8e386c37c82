"""Macros written out as the loops that the server checks and prices."""

from __future__ import annotations

from vendor_crds.validation.cel.syntax import CompileError, Node

# A call whose children are the range, the accumulator's first value, the condition, the step,
# the result, and then the names of the accumulator and of the loop's variables.
LOOP = "@loop"
# A call whose children are a value, an expression, and the name that the value has in it.
BIND = "@bind"

_RESULT = Node("name", "@result")
_TRUE, _FALSE = Node("literal", "bool", value=True), Node("literal", "bool", value=False)
_ZERO, _ONE = Node("literal", "int", value=0), Node("literal", "int", value=1)
# For a macro and its number of arguments, how many of those are variables.
_VARIABLES = {
    **{(name, 2): 1 for name in ("all", "exists", "exists_one", "map", "filter")},
    **{(name, 2): 1 for name in ("optMap", "optFlatMap", "sortBy")},
    ("map", 3): 1,
    **{(name, 3): 2 for name in ("all", "exists", "exists_one", "existsOne")},
    **{(f"transform{kind}", n): 2 for kind in ("List", "Map", "MapEntry") for n in (3, 4)},
}


def expanded(node: Node) -> Node:
    """The node itself, unless it is a macro. Macros further down are left as they are."""
    count = _VARIABLES.get((node.name, len(node.children) - 1))
    if node.kind != "method" or not count:
        return node
    target, *arguments = node.children
    variables, body = arguments[:count], arguments[count:]
    if any(variable.kind != "name" or variable.name == "__result__" for variable in variables):
        raise CompileError(f"the variable of `{node.name}` must be a plain name")
    if len({variable.name for variable in variables}) < count:
        raise CompileError(f"`{node.name}` has two variables of one name")
    if node.name in ("optMap", "optFlatMap"):
        value = _call(BIND, Node("method", "value", (target,)), *body, *variables)
        present = _call("optional.of", value) if node.name == "optMap" else value
        has_value = Node("method", "hasValue", (target,))
        return _call("_?_:_", has_value, present, _call("optional.none"))
    if node.name == "sortBy":
        items = Node("name", "@items")
        keys = Node("method", "map", (items, *arguments))
        return _call(BIND, target, Node("method", "@sortBy", (items, keys)), items)
    return _call(LOOP, target, *_loop(node.name, variables[0], body), _RESULT, *variables)


def _call(name: str, *children: Node) -> Node:
    return Node("call", name, children)


def _loop(macro: str, variable: Node, body: list[Node]) -> tuple[Node, Node, Node, Node]:
    if macro == "all":
        return _TRUE, _call("@not_strictly_false", _RESULT), _call("_&&_", _RESULT, *body), _RESULT
    if macro == "exists":
        condition = _call("@not_strictly_false", _call("!_", _RESULT))
        return _FALSE, condition, _call("_||_", _RESULT, *body), _RESULT
    if macro in ("exists_one", "existsOne"):
        step = _call("_?_:_", *body, _call("_+_", _RESULT, _ONE), _RESULT)
        return _ZERO, _TRUE, step, _call("_==_", _RESULT, _ONE)
    *tests, item = [*body, variable] if macro == "filter" else body
    if macro == "transformMap":
        first, step = Node("map"), _call("@insert", _RESULT, variable, item)
    elif macro == "transformMapEntry":
        first, step = Node("map"), _call("@insert", _RESULT, item)
    else:
        first, step = Node("list"), _call("_+_", _RESULT, Node("list", children=(item,)))
    return first, _TRUE, _call("_?_:_", *tests, step, _RESULT) if tests else step, _RESULT
