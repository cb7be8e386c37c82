"""The options in `# vendor-crds:` comments."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from vendor_crds.findings import Failure, Finding
from vendor_crds.rules import RULES

_FLAGS = ("split", "allow-http")
_KUSTOMIZATION_WIDE = ("allow-removal", "accept", "manifests")
_LISTS = ("include", "exclude", "path", "prefer", "values", *_KUSTOMIZATION_WIDE)
_SINGLES = ("only", "release", "namespace", "tracks", "kube-version", "allow-digest")
NAMES = (*_FLAGS, *_LISTS, *_SINGLES, "set")
# Quotes keep spaces in a value. A `#` that starts a word starts a remark.
_WORD = re.compile(r"""(?:[^\s"']|"[^"]*"|'[^']*')+|\S""")


class Option(NamedTuple):
    name: str
    values: tuple[str, ...]

    @property
    def is_kustomization_wide(self) -> bool:
        return self.name in _KUSTOMIZATION_WIDE


class Options(NamedTuple):
    """The options of one source, or of one kustomization."""

    given: tuple[Option, ...] = ()

    def __call__(self, name: str) -> list[str]:
        """Every value that was given for this option, in order."""
        return [value for option in self.given if option.name == name for value in option.values]

    def has(self, name: str) -> bool:
        return any(option.name == name for option in self.given)

    def last(self, name: str) -> str:
        """The value that was given last, or an empty one."""
        values = self(name)
        return values[-1] if values else ""

    def canonical(self) -> list[str]:
        """The options as the lock records them: sorted, except where their order matters."""
        words = []
        for name in sorted({option.name for option in self.given}):
            if name in _FLAGS:
                words.append(name)
            elif name in ("set", "values"):
                words += (f"{name}={value}" for value in self(name))
            elif name in _SINGLES:
                words.append(f"{name}={self.last(name)}")
            else:
                words.append(f"{name}={','.join(sorted(set(self(name))))}")
        return words

    def allows_removal(self, crd: str) -> bool:
        return matches_any(crd, self("allow-removal"))

    def accepts(self, rule: str, name: str) -> bool:
        pairs = (value.partition(":") for value in self("accept"))
        return any(rule == accepted and fnmatchcase(name, glob) for accepted, _, glob in pairs)

    def weigh(
        self, finding: Finding, names: Iterable[str] = (), where: str = "the kustomization"
    ) -> Finding:
        """Turn a finding that `accept=` covers, for its CRD or for all `names`, into a notice."""
        subjects = [finding.crd] if finding.crd else list(names) or [""]
        if finding.fatal or not all(self.accepts(finding.rule, name) for name in subjects):
            return finding
        return finding._replace(level="notice", remedy=f"Accepted in {where}.")


def matches_any(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def quoted(option: str) -> str:
    """The option with its spaces and quotes protected, so that `parse_options` reads it back."""

    def protect(match: re.Match[str]) -> str:
        quote = "'" if match[0] == '"' else '"'
        return f"{quote}{match[0]}{quote}"

    return re.sub(r"""[\s']+|\"""", protect, option)


def parse_options(text: str) -> list[Option]:
    words: list[str] = []
    for word in _WORD.findall(text):
        if word.startswith("#"):
            break
        if word in ("'", '"'):
            raise Failure("option-invalid", "a quote is not closed", "Close it.")
        word = re.sub(r"""(["'])(.*?)\1""", r"\2", word)
        if words and words[-1].endswith(",") and word.partition("=")[0] not in NAMES:
            words[-1] += word  # People put a space after a comma.
        else:
            words.append(word)
    if not words:
        raise Failure("option-invalid", "this comment holds no option", "Add one, or remove it.")
    return [_option(word.rstrip(",")) for word in words]


def _option(word: str) -> Option:
    name, equals, value = word.partition("=")
    if name not in NAMES:
        raise Failure("option-invalid", f"unknown option `{name}`", suggestion(name, NAMES))
    if name in _FLAGS:
        if equals:
            raise Failure("option-invalid", f"`{name}` takes no value", f"Write just `{name}`.")
        return Option(name, ())
    values = tuple(filter(None, value.split(",") if name in _LISTS else [value]))
    if not values or not value.isprintable():
        remedy = f"Write {name}=VALUE, with no space around the `=`."
        raise Failure("option-invalid", f"`{name}` needs a value", remedy)
    return list_option(name, values)


def list_option(name: str, values: tuple[str, ...]) -> Option:
    for item in values:
        if name in _SHAPES:
            pattern, remedy = _SHAPES[name]
            if not re.fullmatch(pattern, item, re.DOTALL):
                raise Failure("option-invalid", f"`{name}={item}` is not valid", remedy)
        if name == "accept" and (rule := item.partition(":")[0]) not in RULES:
            raise Failure("option-invalid", f"unknown rule `{rule}`", suggestion(rule, RULES))
    return Option(name, values)


_DNS_NAME = r"[a-z0-9][a-z0-9.-]*"
# The pattern that an option's values must match, and what to say when one does not.
_SHAPES = {
    "only": ("crds", "Write only=crds."),
    "set": (r"[^=]+=.*", "Write set=KEY=VALUE."),
    "accept": (r"[^:]+:.+", "Write accept=RULE:GLOB, or RULE:* for every CRD."),
    "kube-version": (r"v?1\.[0-9]{1,3}(\.[0-9]{1,3})?", "Write it like kube-version=1.34."),
    "allow-digest": (r"sha256:[0-9a-f]{64}", "Write allow-digest=sha256: and 64 hex digits."),
    "release": (_DNS_NAME, "Use lower-case letters, digits and dashes."),
    "namespace": (_DNS_NAME, "Use lower-case letters, digits and dashes."),
}


def suggestion(word: str, known: tuple[str, ...]) -> str:
    from difflib import get_close_matches

    if close := get_close_matches(word.lower(), known, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"Use one of: {', '.join(sorted(known))}."
