"""What every command answers with: findings, gathered in a report."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from vendor_crds.rules import Rule

Level = Literal["error", "warning", "notice"]
Impact = Literal["rejected", "data-loss", "breaks", "latent", "risk", "unused"]

UNCHANGED = "No files were changed."


class Finding(NamedTuple):
    level: Level
    rule: Rule
    cause: str
    remedy: str = ""
    file: Path | None = None
    line: int | None = None
    crd: str | None = None
    impact: Impact | None = None
    # What is at that place. It stands apart from the cause so that repeats can be grouped.
    subject: str = ""
    # The job could not be done (exit 2), as opposed to a verdict (exit 1).
    fatal: bool = False
    # The clusters that it is true of.
    clusters: tuple[str, ...] = ()
    # It stands for something that could not be judged, and so rules out the verdict `safe`.
    is_undecided: bool = False
    # What an `accept` has to match, unless it matches `crd`. And the kustomizations, outermost
    # first, whose comments may accept it.
    names: tuple[str, ...] = ()
    via: tuple[Path, ...] = ()
    # If it holds a merge up: each `RULE:GLOB` that it takes to accept it.
    accept: tuple[str, ...] = ()
    # The object that it is about, for counting.
    manifest: Hashable = None
    # Of a change to a whole CRD: a few words that can stand for the cause.
    gist: str = ""
    # The CRDs whose `allow-removal` takes in this deletion too, if each of them has one.
    leaves_with: tuple[str, ...] = ()
    # What is true of this subject alone, where many share the cause: why it could not be built.
    detail: str = ""

    @property
    def message(self) -> str:
        text = ": ".join(filter(None, (self.subject, self.cause, self.detail)))
        return f"{text}\n{self.remedy}" if self.remedy else text

    def at(self, file: Path | None, line: int | None = None, subject: str = "") -> Finding:
        """Fill in a place, unless a more exact one is known already."""
        if self.file is not None:
            return self
        return self._replace(file=file, line=self.line or line, subject=self.subject or subject)


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Report(NamedTuple):
    verdict: str
    findings: Sequence[Finding] = ()
    table: Table | None = None
    details: Sequence[str] = ()
    # Further top-level keys of the JSON form.
    data: Mapping[str, object] | None = None
    # Whether what is undecided fails too.
    is_strict: bool = False
    # With several clusters, each finding says which of them it is about.
    names_clusters: bool = False
    # What `build` prints. The report then goes to standard error.
    output: str = ""
    # The consent that the change itself brings, which is shown before all else.
    consent: Sequence[str] = ()
    # The command line that made the report, to which `--accept` can be added.
    command: str = ""
    # Whether commits were compared, so that a trailer can accept a finding too.
    reads_trailers: bool = False
    # What the reader can do about all the findings together.
    advice: Sequence[str] = ()
    # Whether it judges a change, and so starts with the verdict and with what was judged.
    has_headline: bool = False

    @property
    def exit_status(self) -> int:
        if any(finding.fatal for finding in self.findings):
            return 2
        is_undecided = any(finding.is_undecided for finding in self.findings)
        return int(has_errors(self.findings) or (self.is_strict and is_undecided))


class Failure(Exception):
    """The job cannot be done, for a reason that the user can act on."""

    def __init__(
        self,
        rule: Rule,
        cause: str,
        remedy: str = "",
        file: Path | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(cause)
        self.finding = Finding("error", rule, cause, remedy, file, line, fatal=True)

    @classmethod
    def of(cls, finding: Finding) -> Failure:
        return cls(finding.rule, finding.cause, finding.remedy, finding.file, finding.line)


class RunStopped(Exception):
    """A limit that ends the run. As a `Failure` it would become a gap, which may pass for safe."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.failure = Failure("limit-exceeded", cause, remedy)


@contextmanager
def collecting(
    findings: list[Finding], file: Path | None = None, line: int | None = None, subject: str = ""
) -> Iterator[None]:
    """Note a failure and carry on, so that a run reports all of its problems together."""
    try:
        yield
    except Failure as failure:
        findings.append(failure.finding.at(file, line, subject))


@contextmanager
def located(file: Path, line: int | None = None) -> Iterator[None]:
    """Give a place to a failure that is raised without one."""
    try:
        yield
    except Failure as failure:
        failure.finding = failure.finding.at(file, line)
        raise


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.level == "error" for finding in findings)


def manifests_with_errors(findings: Iterable[Finding]) -> int:
    return len({finding.manifest for finding in findings if finding.level == "error"} - {None})


def state_of_files(findings: Iterable[Finding]) -> str:
    """What a command that writes can say after an error."""
    if any(one.rule == "transaction-unfinished" and one.fatal for one in findings):
        return "Some files are not as they were."
    return UNCHANGED


def across_clusters(findings: Iterable[Finding]) -> list[Finding]:
    """One fault in three clusters is one finding."""
    clusters: dict[Finding, dict[str, None]] = {}
    for finding in findings:
        names = clusters.setdefault(finding._replace(clusters=()), {})
        names.update(dict.fromkeys(finding.clusters))
    return [finding._replace(clusters=tuple(names)) for finding, names in clusters.items()]


def tally(findings: Sequence[Finding]) -> str:
    """`2 errors, 1 warning`; empty when there is nothing above a notice."""
    levels = [finding.level for finding in findings]
    return ", ".join(
        count(levels.count(level), level) for level in ("error", "warning") if level in levels
    )


def shown(path: Path, line: int | None = None) -> str:
    text = os.path.relpath(path).replace(os.sep, "/")
    return f"{text}:{line}" if line else text


def count(number: int, noun: str) -> str:
    plural = (
        f"{noun[:-1]}ies" if noun.endswith(("cy", "ry")) else f"{noun}{'e' * noun.endswith('ch')}s"
    )
    return f"{number:,} {noun if number == 1 else plural}"


def some(names: Iterable[str], most: int = 5) -> str:
    listed = list(names)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
