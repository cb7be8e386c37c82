"""Matching many names against many lines like those of `.gitignore`, within a limit."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from vendor_crds import limits
from vendor_crds.findings import RunStopped

_NOT_LITERAL = re.compile(r"\[.*|[*?/\\\s]", re.DOTALL)


class Rule(NamedTuple):
    pattern: str
    excludes: bool
    # Where it was written: "" or `apps/`.
    folder: str
    # Text that every matching name holds. Looking for it spares most uses of a regex.
    word: str


class Matcher:
    """`translate` gives a regex for the start of a name that has a slash at its end.

    For a pattern that matches nothing, it gives None or "". `place` names the lines in a message.
    """

    def __init__(self, translate: Callable[[str], str | None], place: str) -> None:
        self._translate = translate
        self._place = place
        self._regexes: dict[str, re.Pattern[str]] = {}
        self._steps_left = limits.IGNORE_STEPS

    def parse(self, lines: Iterable[str], folder: str = "") -> list[Rule]:
        """Last line first, since that is the strongest."""
        rules = []
        for line in lines:
            if line.strip() and not line.startswith("#"):
                self._spend(10)
                pattern = line.removeprefix("!")
                word = max(_NOT_LITERAL.split(pattern), key=len)
                rules.append(Rule(pattern, not line.startswith("!"), folder, word))
        return rules[::-1]

    def matches(self, rules: Sequence[Rule], name: str) -> Iterator[tuple[Rule, bool]]:
        """Each rule that matches, and whether it matches the file itself or only a folder."""
        self._steps_left += limits.IGNORE_STEPS_FOR_EACH
        self._spend(len(rules) // 32)
        path = f"{name}/"
        for rule in rules:
            if rule.word in name:
                self._spend(1 + len(rule.pattern) // 32)
                if match := self._regex(rule.pattern).match(path, len(rule.folder)):
                    yield rule, match.end() == len(path)

    def _regex(self, pattern: str) -> re.Pattern[str]:
        if pattern not in self._regexes:
            self._spend(20 * len(pattern))
            self._regexes[pattern] = re.compile(self._translate(pattern) or "(?!)")
        return self._regexes[pattern]

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            cause = (
                f"matching the patterns of {self._place} takes more than the limit of "
                f"{limits.IGNORE_STEPS:,} steps, plus {limits.IGNORE_STEPS_FOR_EACH} for each file"
            )
            raise RunStopped(cause, "Use fewer patterns, such as one for a whole folder.")
