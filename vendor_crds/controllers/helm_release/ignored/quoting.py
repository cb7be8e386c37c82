"""Telling without a render that a value still arrives, since both charts print it as it is."""

from __future__ import annotations

import re
from collections import defaultdict

from vendor_crds.controllers.helm_release.ignored.facts import Facts
from vendor_crds.kube.values import FieldPath, Json, as_text

# Such as an address, a path or a tag. It is not in the output by chance.
_DISTINCTIVE = re.compile(r"(?=.*[./:]).{6,}")
# These often steer a template, while another field of that name happens to have the same value.
_STEERING_KEY = re.compile(r"(?i)enable|disable|create|install|deploy|type$|kind$|mode$")


class Quotes:
    def __init__(self, old: Facts, new: Facts) -> None:
        self._lost = "\n".join(fact.text for fact in old - new)
        self._lost_keys = {step for fact in old - new for step in fact.path[-3:]}
        self._kept = "\n".join(fact.text for fact in old & new)
        self._keys_by_text: defaultdict[str, set[str]] = defaultdict(set)
        for fact in old & new:
            self._keys_by_text[fact.text].update(fact.path[-3:])

    def still_print(self, path: FieldPath, value: Json) -> bool:
        key = str(path[-1])
        items = value if isinstance(value, list) else [value]
        lines = [line for item in items for line in as_text(item).splitlines() if line]
        return bool(lines) and all(self._is_kept(key, line) for line in lines)

    def _is_kept(self, key: str, text: str) -> bool:
        if _DISTINCTIVE.fullmatch(text):
            return text in self._kept and text not in self._lost
        if _STEERING_KEY.match(key) or key not in self._keys_by_text.get(text, ()):
            return False
        # Any lost switch may say `true`, so for one of those only its key tells.
        return key not in self._lost_keys and (text in ("true", "false") or text not in self._lost)
