"""Which comments of a kustomization are sources, and which are prose."""

from __future__ import annotations

import re
from bisect import bisect_right
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vendor_crds.fetch.address import Address, parse_address
from vendor_crds.files.kustomizations import VENDOR, is_remote
from vendor_crds.findings import Failure, Finding, collecting
from vendor_crds.options import NAMES, Option, Options, parse_options
from vendor_crds.sources.layout import Comment, Entry, Layout

_ADDRESS_START = (
    r"(?:[a-z][\w+]*:/|git::|helmrelease:|[\w.-]+@[\w.-]+:\S|github\.com[/:]"
    r"|[\w-]+(?:\.[\w-]+)+(?::\d+)?/\S*\?ref=)"
)
_ADDRESS_COMMENT = re.compile(
    rf"(?:[\w-]+(?: [\w-]+)?:\s+|[\w-]+:(?=https://))??(?P<address>{_ADDRESS_START}\S*+)(?P<rest>.*)",
    re.IGNORECASE,
)
_OPTIONS_COMMENT = re.compile(r"vendor-crds\s*:(?P<options>.*)")
_MISSPELT_OPTIONS = re.compile(
    rf"vendor[-_ ]?crds?(?:\s*:|\s)\s*+(?:[\w-]+=|(?:{'|'.join(NAMES)})\s*$)", re.IGNORECASE
)
_RENOVATE = re.compile(r"renovate|Renovate:.*=")
# Forms that only this tool reads, so they cannot be a link in a prose comment.
_OWN_SYNTAX = re.compile(r"helmrelease:\S|helm\+http")
_FETCHABLE = re.compile(r"oci://|helm\+|helmrelease:|\?ref=|\.(ya?ml|json|tgz|tar\.gz|zip)\b")
_MAY_HOLD_SOURCES = re.compile(
    rb"(?i)vendor|helmrelease:|helm\+http|renovate[^\n]*\n\s*#|\n<{7} |^\xff\xfe|^\xfe\xff"
)


class Source(NamedTuple):
    """An address in a comment, with the Renovate comment above it and the options below."""

    line: int
    # The line of its last `# vendor-crds:` comment, or of the address if it has none.
    last_line: int
    address: Address
    options: Options
    renovate: str
    # Whether a Renovate or options comment marks it. If not, only its entry in vendor/ does.
    is_annotated: bool

    @property
    def yields_one_file(self) -> bool:
        return self.address.kind == "file" and not self.options.has("split")


class Declarations(NamedTuple):
    sources: list[Source]
    # Unmarked addresses that share their entry with a marked source above them. Each is prose,
    # unless a lock shows that the entry is its own.
    contested: list[Source]
    options: Options
    problems: list[Finding]


def may_hold_sources(data: bytes) -> bool:
    """A quick test that saves parsing the many kustomizations without a source."""
    return _MAY_HOLD_SOURCES.search(data) is not None


def is_renovate(comment: Comment | None) -> bool:
    return comment is not None and _RENOVATE.match(comment.text) is not None


def points_into_vendor(entry: Entry | None) -> bool:
    """Whether the entry starts with `vendor/`. paths.py checks that no `..` leads out again."""
    return entry is not None and Path(entry.value).parts[:1] == (VENDOR,)


def entry_below(layout: Layout, line: int) -> Entry | None:
    index = bisect_right(layout.entries, line, key=lambda entry: entry.line)
    return layout.entries[index] if index < len(layout.entries) else None


def read_declarations(layout: Layout) -> Declarations:
    return _Recognizer(layout).run()


class _Recognizer:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._own_line = {
            comment.line: comment for comment in layout.comments if comment.on_own_line
        }
        self._options: dict[int, list[Option]] = {}
        self._contested: list[tuple[Comment, re.Match[str]]] = []
        self._problems: list[Finding] = []

    def run(self) -> Declarations:
        file = self._layout.file
        for comment in self._layout.comments:
            with collecting(self._problems, file, comment.line):
                self._read_options(comment)
        every_option = (option for found in self._options.values() for option in found)
        wide = [option for option in every_option if option.is_kustomization_wide]
        sources = []
        for comment, match in self._source_comments():
            with collecting(self._problems, file, comment.line):
                sources.append(self._source(comment, match))
        for line, options in self._options.items():
            if stray := [option.name for option in options if not option.is_kustomization_wide]:
                cause = f"`{stray[0]}` belongs to a source, and no address stands directly above"
                remedy = "Move it to a comment on the line below the source's address."
                self._problems.append(Failure("option-invalid", cause, remedy, file, line).finding)
        contested = []
        for comment, match in self._contested:
            with suppress(Failure):
                contested.append(self._source(comment, match))
        return Declarations(sources, contested, Options(tuple(wide)), self._problems)

    def _read_options(self, comment: Comment) -> None:
        if match := _OPTIONS_COMMENT.match(comment.text):
            self._options[comment.line] = []  # Even unreadable options mark a source.
            self._options[comment.line] = parse_options(match["options"])
        elif _MISSPELT_OPTIONS.match(comment.text):
            remedy = "Start the comment with exactly `# vendor-crds:`."
            raise Failure("option-invalid", "this looks like options, but is misspelt", remedy)

    def _has_options(self, line: int) -> bool:
        return line in self._options and line in self._own_line

    def _is_annotated(self, comment: Comment, rest: str) -> bool:
        below = entry_below(self._layout, comment.line)
        renovate = is_renovate(self._own_line.get(comment.line - 1)) or "# renovate" in rest
        before_remote = below is not None and is_remote(below.value)
        return (renovate and not before_remote) or self._has_options(comment.line + 1)

    def _source_comments(self) -> list[tuple[Comment, re.Match[str]]]:
        annotated = []
        bare: dict[Entry | None, tuple[Comment, re.Match[str]]] = {}
        for comment in self._own_line.values():
            match = _ADDRESS_COMMENT.fullmatch(comment.text)
            if not match or is_renovate(comment) or comment.line in self._options:
                continue
            below = entry_below(self._layout, comment.line)
            if not self._in_list(comment.line):
                if _FETCHABLE.search(match["address"]):
                    self._reject_if_misplaced(comment)
            elif self._is_annotated(comment, match["rest"]):
                annotated.append((comment, match))
            elif points_into_vendor(below):
                if _stands_alone(match):
                    bare[below] = (comment, match)  # The nearest one wins.
            elif _OWN_SYNTAX.match(match["address"]):
                cause = "nothing marks this address as a source"
                self._complain(comment, cause, "Put `# vendor-crds: only=crds` directly below it.")
            elif _FETCHABLE.search(match["address"]):
                self._reject_if_parted(comment, below)
        for comment, _ in annotated:
            # An entry belongs to the marked source above it, not to an unmarked address.
            entry = entry_below(self._layout, comment.line)
            if entry in bare:
                unmarked, match = bare.pop(entry)
                if unmarked.line > comment.line:
                    self._contested.append((unmarked, match))
        return sorted([*annotated, *bare.values()], key=lambda pair: pair[0].line)

    def _in_list(self, line: int) -> bool:
        section = self._layout.sections.get("resources")
        return section is not None and section.line < line <= section.last_line

    def _complain(self, comment: Comment, cause: str, remedy: str) -> None:
        failure = Failure("source-invalid", cause, remedy, self._layout.file, comment.line)
        self._problems.append(failure.finding)

    def _reject_if_misplaced(self, comment: Comment) -> None:
        rest = (line.strip() for line in self._layout.lines[comment.line :])
        content = next((line for line in rest if line and not line.startswith("#")), "")
        # Above an image or a generator's address, the comments are meant for Renovate alone.
        if re.search(r"://|\?ref=|^(- )?(name|newTag|version):", content):
            return
        if is_renovate(self._own_line.get(comment.line - 1)):
            cause = "this source is outside the `resources` list"
            self._complain(comment, cause, "Move it and its Renovate comment into that list.")

    def _reject_if_parted(self, comment: Comment, below: Entry | None) -> None:
        above = comment.line - 1
        while above > 0 and not self._layout.lines[above - 1].strip():
            above -= 1
        if is_renovate(self._own_line.get(above)) and not (below and is_remote(below.value)):
            cause = "an empty line parts this address from its Renovate comment"
            self._complain(comment, cause, "Remove the empty line.")

    def _source(self, comment: Comment, match: re.Match[str]) -> Source:
        last, options = comment.line, []
        while self._has_options(last + 1):
            last += 1
            options += [
                option for option in self._options.pop(last) if not option.is_kustomization_wide
            ]
        if not _stands_alone(match):
            raise Failure(
                "source-invalid",
                f"`{match['rest'].strip()}` follows the address",
                "Keep one address alone in its comment; options go on the next line, "
                "after `# vendor-crds:`.",
            )
        above = self._own_line.get(comment.line - 1)
        renovate = above.text if above and is_renovate(above) else ""
        address = parse_address(match["address"])
        is_annotated = bool(renovate) or last > comment.line or "# renovate" in match["rest"]
        source = Source(
            comment.line, last, address, Options(tuple(options)), renovate, is_annotated
        )
        _require_fitting_options(source)
        return source


def _stands_alone(match: re.Match[str]) -> bool:
    """Whether nothing but a remark follows the address."""
    rest = match["rest"].strip()
    return not rest or (rest.startswith("#") and "vendor-crds:" not in rest)


def _require_fitting_options(source: Source) -> None:
    kind, options = source.address.kind, source.options
    if options.has("path") and kind == "file":
        cause = "`path` chooses files in an archive, a directory or a chart, and this is one file"
        raise Failure("option-invalid", cause, "Choose CRDs with include= or exclude=.")
    for name in ("set", "values", "release", "namespace", "kube-version"):
        if options.has(name) and kind in ("file", "git"):
            cause = f"`{name}` is for charts, and this source is none"
            raise Failure("option-invalid", cause, "Remove it.")
