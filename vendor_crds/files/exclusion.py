"""The setting `exclude`. Its patterns are git's, but `!` works below an excluded folder too."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from vendor_crds.files import globs
from vendor_crds.files.ignore_rules import Matcher

_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": " \t",
    "cntrl": "\0-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": "!-/:-@[-`{-~",
    "space": " \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_NAMED = rf"\[:({'|'.join(_CLASSES)}):\]"
_MEMBER = re.compile(rf"{_NAMED}|\\?(.)(?:-\\?(.))?", re.DOTALL)
# Up to the end if it is never closed, so that no later bracket is tried in vain.
_BRACKETS = re.compile(
    rf"\\.|\[(?P<negated>[!^]?)(?P<members>\]?(?:{_NAMED}|\\.|[^\]])*)(?P<end>\]?)", re.DOTALL
)


def exclusion(lines: Iterable[str], place: str) -> Callable[[str], bool]:
    matcher = Matcher(_translate, place)
    rules = matcher.parse(lines)

    def is_excluded(name: str) -> bool:
        is_in_kept_folder = False
        for rule, is_the_file in matcher.matches(rules, name):
            if is_the_file:
                return rule.excludes
            if rule.excludes:
                return not is_in_kept_folder
            # `!apps/` does not bring back what `*.md` excludes.
            is_in_kept_folder = True
        return False

    return is_excluded


def _translate(pattern: str) -> str | None:
    if not pattern.endswith("\\ "):
        pattern = pattern.rstrip()
    only_folders = pattern.endswith("/")
    pattern = pattern.removesuffix("/")
    parts = pattern.removeprefix("/").split("/") if "/" in pattern else ["**", pattern]
    if parts[-1] == "**":
        parts.append("*")
    runs = [""]
    for part in parts:
        if part == "**":
            runs.append("")
        elif translated := globs.translate(_BRACKETS.sub(_as_in_go, part)):
            runs[-1] += f"{translated}/"
        else:
            return None
    return globs.with_gaps(runs, "(?:[^/]*+/)") + (r"(?!\Z)" if only_folders else "")


def _as_in_go(brackets: re.Match[str]) -> str:
    """Go has no `[!a]` or `[[:digit:]]`, and wants a `]` or `-` among the members escaped."""
    if not brackets["end"]:
        return brackets[0]
    members = (
        _CLASSES[name] if name else f"\\{first}-\\{last or first}"
        for name, first, last in _MEMBER.findall(brackets["members"])
    )
    return f"[{'^' if brackets['negated'] else ''}{''.join(members)}]"
