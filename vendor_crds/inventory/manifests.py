"""The manifests among a repository's files, and what can be said of each with certainty."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from vendor_crds.findings import Finding, Level, collecting
from vendor_crds.inventory.coverage import Coverage, Reason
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

_CONTROL_LINE = re.compile(rb"(?m)^[ \t]*(?:\{\{|\{%|#%|#@)")
# ytt's and makejinja's templates hide in comments, so they parse.
_COMMENT_TEMPLATE = re.compile(rb"(?m)^[ \t]*#% |#@ |^#@\w")
_IS_CRD = re.compile(rb"(?m)^kind: *" + CRD_MARK)
_HELM_RELEASE = re.compile(rb"""(?m)^kind: *["']?HelmRelease""")
_WHY_SKIPPED = {
    "patch": "a Kustomize patch is only part of an object",
    "template": "a template is no YAML until it is rendered",
}


class Manifests:
    def __init__(self, survey: Survey, paths: Sequence[Path]) -> None:
        self._survey = survey
        self._paths = paths
        self._patching = Patching(survey)
        self.coverage = Coverage()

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
        for file in self._files():
            data = self._survey.read(file) or b""
            if b"HelmRelease" in data:
                self.coverage.skip("helmrelease", len(_HELM_RELEASE.findall(data)))
            if not any(mark in data for mark in marks) and not data.startswith(yamlio.UTF_16_MARKS):
                continue
            if file in self._patch_files:
                self._skip("patch", file)
            elif self._survey.is_chart_template(file) or _COMMENT_TEMPLATE.search(data):
                self._skip("template", file)
            else:
                yield from self._objects(file, data, marks)

    def _skip(self, reason: Reason, file: Path) -> None:
        self.coverage.skip(reason)
        self.coverage.notes.append(Finding("notice", "not-checked", _WHY_SKIPPED[reason], "", file))

    def _objects(self, file: Path, data: bytes, marks: list[bytes]) -> Iterator[KubeObject]:
        found: list[KubeObject] = []
        problems: list[Finding] = []
        with collecting(problems, file):
            for document in yamlio.split(data):
                text = document.text
                if any(mark in text for mark in marks) and not _IS_CRD.search(text):
                    with collecting(problems, file):
                        found += objects_in(document, file)
        if problems and (b"{{" in data or b"{%" in data):
            self._skip("template", file)
            if _CONTROL_LINE.search(data):
                return  # It may also decide about the documents that do parse.
        elif problems:
            self.coverage.skip("unreadable")
            note = problems[0]._replace(level="warning", rule="not-checked", fatal=False)
            self.coverage.notes.append(note)
        for item in found:
            if "$patch" in item.body:
                self._skip("patch", file)
            elif not item.is_crd:
                yield item

    def judge(self, crd: Crd, found: KubeObject, *, reapplied: bool = False) -> list[Violation]:
        """The violations that are certain. The others go on the account."""
        body, text = found.body, found.document.text
        if b"ENC[" in text:
            body = {key: value for key, value in body.items() if key != "sops"}
        is_final = b"${" not in text and b"ENC[" not in text
        self.coverage.add(found, except_for=None if is_final else "placeholder")
        violations = judge(crd, body, reapplied=reapplied)
        if not violations:
            return []
        placeholders, patched = list(placeholder_paths(body)), list(self._patching.touches(found))
        certain = []
        for violation in violations:
            if is_undecided(violation, placeholders, patched):
                cause = "it depends on a variable, an encrypted value or a patch"
                self._note("placeholder", "notice", found, violation._replace(cause=cause))
            elif violation.rule == "not-checked":
                cause = f"a CEL rule was not checked: {violation.cause}"
                self._note("cel", "warning", found, violation._replace(cause=cause))
            else:
                certain.append(violation)
        return certain

    def _note(self, reason: Reason, level: Level, found: KubeObject, violation: Violation) -> None:
        self.coverage.add(found, except_for=reason)
        if reason == "cel" and not cel_engine.is_installed():
            remedy = "Install vendor-crds with the extra `cel`."
            note = Finding(level, "not-checked", "CEL rules were not checked", remedy)
        else:
            place = (found.file, found.line_of(*violation.path))
            note = Finding(level, "not-checked", str(violation), "", *place, subject=found.label)
        self.coverage.notes.append(note)


def finding_for(violation: Violation, found: KubeObject, crd: Crd, remedy: str = "") -> Finding:
    level: Level = "warning" if violation.rule == "field-dropped" else "error"
    place = (found.file, found.line_of(*violation.path))
    return Finding(
        level, violation.rule, str(violation), remedy, *place, crd.name, None, found.label
    )
