"""The texts that a chart's templates compare a value with, told from their text alone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from vendor_crds.helm.traits import ACTION

_COMPARISON = re.compile(rb"\b(?:eq|ne|has|contains|hasPrefix|hasSuffix)\s")
_LITERAL = re.compile(rb'"([^"\\]+)"')
_ASSIGNED = re.compile(rb"(\$\w+) *:?=")
_DEFINED = re.compile(rb'\bdefine\s+("[^"]+")')
_INCLUDED = re.compile(rb'\b(?:include|template)\s+("[^"]+")')
_REBINDS_DOT = re.compile(rb"\{\{-?\s*(?:else )?(?:with|range)\s")
_OPENS = re.compile(rb"\{\{-?\s*(?:if|with|range|define|block)\b")
_CLOSES = re.compile(rb"\{\{-?\s*end\b")
_DOT = re.compile(rb"[\s(]\.[\s)}]")


class Logic:
    """The actions of each template and helper. A helper goes by its name in quotes."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._actions: defaultdict[bytes, list[bytes]] = defaultdict(list)
        for file, text in files.items():
            own = name = file.encode(errors="replace")
            for depth, action in _nested(ACTION.findall(text)):
                if depth == 0:
                    name = defined[1] if (defined := _DEFINED.search(action)) else own
                self._actions[name].append(action)
        self._texts = {name: b"".join(actions) for name, actions in self._actions.items()}

    def _naming(self, pattern: bytes) -> Iterator[bytes]:
        return (name for name, text in self._texts.items() if re.search(pattern, text))

    def compared_with(self, key: str) -> list[str]:
        """It follows the value into variables, `with`, and one helper that takes or returns it."""
        value = re.escape(f".{key}".encode(errors="replace")) + rb"\b"
        returners = (name for name in self._naming(value) if name.startswith(b'"'))
        pattern = b"|".join([value, *map(re.escape, returners)])
        blocks = (self._actions[name] for name in self._naming(pattern))
        using = [one for actions in blocks for one in _using(actions, pattern)]
        takers = {name for one in using if re.search(value, one) for name in _INCLUDED.findall(one)}
        using += (action for name in takers for action in self._actions.get(name, ()))
        comparisons = (_INCLUDED.sub(b"", one) for one in using if _COMPARISON.search(one))
        texts = {text for action in comparisons for text in _LITERAL.findall(action)}
        return sorted(text.decode(errors="replace") for text in texts)


def _nested(actions: Sequence[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each action with the number of blocks around it. An `end` is inside its block."""
    depth = 0
    for action in actions:
        yield depth, action
        depth = max(0, depth + bool(_OPENS.match(action)) - bool(_CLOSES.match(action)))


def _using(actions: Sequence[bytes], pattern: bytes) -> Iterator[bytes]:
    """The actions that name a value, or a variable or a dot that was given it."""
    # The depth of the `with` or `range` that has made the value the dot, if any.
    dot_from: int | None = None
    for depth, action in _nested(actions):
        if dot_from is not None and depth <= dot_from:
            dot_from = None
        if re.search(pattern, action) or (dot_from is not None and _DOT.search(action)):
            yield action
            names = (re.escape(name) + rb"\b" for name in _ASSIGNED.findall(action))
            pattern = b"|".join([pattern, *names])
            if dot_from is None and _REBINDS_DOT.match(action):
                dot_from = depth
