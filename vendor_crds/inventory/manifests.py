"""The manifests among a repository's files, and an account of what could not be checked."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from vendor_crds.findings import Failure, Finding, Level, count
from vendor_crds.inventory.patches import Patching, patch_files
from vendor_crds.inventory.placeholders import is_undecided, placeholder_paths
from vendor_crds.inventory.survey import Survey
from vendor_crds.kube import yamlio
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.kustomize import MANIFEST_ENDINGS, NAMES
from vendor_crds.kube.objects import CRD_MARK, KubeObject, objects_in
from vendor_crds.validation import cel_engine
from vendor_crds.validation.judge import judge
from vendor_crds.validation.schema import Violation

_TEMPLATE_LINE = re.compile(rb"(?m)^[ \t]*(?:\{\{|\{%|#%|#@)")
_IS_CRD = re.compile(rb"(?m)^kind: *" + CRD_MARK)
_HELM_RELEASE = re.compile(rb"""(?m)^kind: *["']?HelmRelease""")
_REASONS = {
    "patch": ("Kustomize patch", ""),
    "template": ("template", ""),
    "unreadable": ("file", "that cannot be read"),
    "no-crd": ("object", "with no CRD here"),
    "placeholder": ("object", "in part, for variables, encrypted values or patches"),
    "cel": ("object", "in part, for CEL rules"),
    "helmrelease": ("HelmRelease", "whose rendered resources are unknown"),
}


class Manifests:
    def __init__(self, survey: Survey, paths: Sequence[Path]) -> None:
        self._survey = survey
        self._paths = paths
        self._patching = Patching(survey)
        self._checked: set[int] = set()
        self._partly: dict[str, set[int]] = {"placeholder": set(), "cel": set()}
        self.skipped: Counter[str] = Counter()
        self.notes: list[Finding] = []

    @cached_property
    def _files(self) -> list[Path]:
        found: list[Path] = []
        for path in self._paths:
            if path == self._survey.root:
                found += self._survey.files
            elif self._survey.is_file(path):
                found.append(path)
            else:
                found += self._survey.search(path, MANIFEST_ENDINGS)
        return [path for path in dict.fromkeys(found) if path.name not in NAMES]

    @cached_property
    def _patch_files(self) -> set[Path]:
        return patch_files(self._survey)

    def read(self, groups: Collection[str] | None = None) -> Iterator[KubeObject]:
        """With `groups`, files that name none of them are not even parsed."""
        marks = [b"apiVersion"] if groups is None else [f"{it}/".encode() for it in groups]
        for file in self._files:
            data = self._survey.read(file) or b""
            if b"HelmRelease" in data:
                self.skipped["helmrelease"] += len(_HELM_RELEASE.findall(data))
            if not any(mark in data for mark in marks) and data[:2] not in (
                b"\xff\xfe",
                b"\xfe\xff",
            ):
                continue
            if file in self._patch_files:
                self._skip("patch", file, "a Kustomize patch is only part of an object")
            elif self._survey.is_chart_template(file):
                self._skip("template", file, "a template is no YAML until it is rendered")
            else:
                yield from self._objects(file, data, marks)

    def _skip(self, reason: str, file: Path, cause: str, line: int | None = None) -> None:
        self.skipped[reason] += 1
        self.notes.append(Finding("notice", "not-checked", cause, "", file, line))

    def _objects(self, file: Path, data: bytes, marks: list[bytes]) -> Iterator[KubeObject]:
        problem = None
        try:
            documents = list(yamlio.split(data))
        except Failure as failure:
            documents, problem = [], failure.finding
        found: list[KubeObject] = []
        for document in documents:
            if any(mark in document.text for mark in marks) and not _IS_CRD.search(document.text):
                try:
                    found += objects_in(document, file)
                except Failure as failure:
                    problem = problem or failure.finding
        is_ytt_or_jinja = b"\n#@" in b"\n" + data or b"#% " in data
        if (problem and (b"{{" in data or b"{%" in data)) or is_ytt_or_jinja:
            self._skip("template", file, "a template is no YAML until it is rendered")
            if _TEMPLATE_LINE.search(data):
                return  # Its control lines may decide about the documents that do parse.
        elif problem:
            self.skipped["unreadable"] += 1
            self.notes.append(
                problem._replace(level="warning", rule="not-checked", fatal=False, file=file)
            )
        for item in found:
            if "$patch" in item.body:
                self._skip("patch", file, "a Kustomize patch is only part of an object")
            elif not item.is_crd:
                yield item

    def judge(self, crd: Crd, found: KubeObject, *, reapplied: bool = False) -> list[Violation]:
        """The violations that are certain. What is not is put on the account."""
        body = found.body
        if "sops" in body and b"ENC[" in found.document.text:
            body = {key: value for key, value in body.items() if key != "sops"}
        self.note_checked(found)
        text = found.document.text
        if b"${" in text or b"ENC[" in text:
            self._partly["placeholder"].add(id(found))
        violations = judge(crd, body, reapplied=reapplied)
        if not violations:
            return []
        placeholders, patched = list(placeholder_paths(body)), list(self._patching.touches(found))
        certain = []
        for violation in violations:
            if is_undecided(violation, placeholders, patched):
                self._note(
                    "placeholder",
                    found,
                    violation,
                    "it depends on a variable, an encrypted value or a patch",
                )
            elif violation.rule == "not-checked":
                self._note(
                    "cel", found, violation, f"a CEL rule was not checked: {violation.cause}"
                )
            else:
                certain.append(violation)
        return certain

    def note_checked(self, found: KubeObject) -> None:
        self._checked.add(id(found))

    def _note(self, reason: str, found: KubeObject, violation: Violation, cause: str) -> None:
        self._partly[reason].add(id(found))
        if reason == "cel" and not cel_engine.is_installed():
            remedy = "Install vendor-crds with the extra `cel`."
            self.notes.append(
                Finding("warning", "not-checked", "CEL rules were not checked", remedy)
            )
            return
        line = found.line_of(*violation.path)
        level: Level = "warning" if reason == "cel" else "notice"
        cause = str(violation._replace(cause=cause))
        self.notes.append(
            Finding(level, "not-checked", cause, "", found.file, line, subject=found.label)
        )

    @property
    def checked(self) -> int:
        return len(self._checked)

    def account(self) -> dict[str, int]:
        tallies = {**self.skipped, **{reason: len(ids) for reason, ids in self._partly.items()}}
        return {reason: tallies[reason] for reason in _REASONS if tallies.get(reason)}

    def account_lines(self) -> list[str]:
        parts: Iterable[str] = (
            f"{count(number, _REASONS[reason][0])} {_REASONS[reason][1]}".strip()
            for reason, number in self.account().items()
        )
        listed = "; ".join(parts)
        return [f"Not checked: {listed}."] if listed else []


def finding_for(violation: Violation, found: KubeObject, crd: Crd, remedy: str = "") -> Finding:
    level: Level = "warning" if violation.rule == "field-dropped" else "error"
    line = found.line_of(*violation.path)
    return Finding(
        level,
        violation.rule,
        str(violation),
        remedy,
        found.file,
        line,
        crd.name,
        subject=found.label,
    )
