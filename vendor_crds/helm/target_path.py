"""Setting one value at a HelmRelease's `targetPath`, which is read like Helm's `--set`."""

from __future__ import annotations

import re

from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, JsonObject

_STEP = re.compile(r"((?:[^.\[\\]|\\.)+)|\[(\d{1,4})\]")
# `path={a,b}` or `path=text`. After a comma comes the next one.
_ASSIGNMENT = re.compile(
    r"(?P<path>(?:[^=,\\]|\\.)++)="
    r"(?:\{(?P<list>(?:[^}\\]|\\.)*+)\}|(?!\{)(?P<text>(?:[^,\\]|\\.?)*+)),?",
    re.DOTALL,
)
_ITEM = re.compile(r"((?:[^,\\]|\\.)*+),", re.DOTALL)
_WORDS = {"true": True, "false": False, "null": None}


def set_value(values: JsonObject, path: str, text: str, *, is_literal: bool) -> None:
    """It writes into `values` in place, as Flux does."""
    if is_literal:
        _put(values, path, text)
        return
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    read = _unescaped if is_quoted else _typed
    text = text.strip("'\"") if is_quoted else text
    rest = f"{path}={text}"
    while rest:
        assignment = _ASSIGNMENT.match(rest)
        if not assignment:
            cause = f"Helm's `--set` cannot read the commas or braces in the value for `{path}`"
            raise Failure("build-failed", cause, "Put `\\` before each, or set `literal: true`.")
        if assignment["list"] is None:
            _put(values, assignment["path"], read(assignment["text"]))
        else:
            items = _ITEM.findall(f"{assignment['list']},")
            _put(values, assignment["path"], list(map(read, items)))
        rest = rest[assignment.end() :]


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.?)", r"\1", text, flags=re.DOTALL)


def _typed(text: str) -> Json:
    text = _unescaped(text)
    if re.fullmatch(r"0|[-+1-9][0-9]{1,18}|[1-9]", text) and abs(int(text)) < 2**63:
        return int(text)
    return _WORDS.get(text.lower(), text)


def _put(values: JsonObject, path: str, value: Json) -> None:
    steps: list[Json] = [
        _unescaped(key) if key else int(index) for key, index in _STEP.findall(path)
    ]
    if not steps or not isinstance(steps[0], str):
        raise Failure("build-failed", f"`{path}` is no path of a value", "Correct `targetPath`.")
    holder: Json = values
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        if isinstance(step, int):
            holder.extend([None] * (step + 1 - len(holder)))
        if following is None:
            holder[step] = value
            return
        wanted = list if isinstance(following, int) else dict
        current = holder[step] if isinstance(step, int) else holder.get(step)
        if not isinstance(current, wanted):
            holder[step] = wanted()
        holder = holder[step]
