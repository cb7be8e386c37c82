"""The manifests among a repository's files, and what can be said of each with certainty."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from vendor_crds.files.kustomizations import MANIFEST_ENDINGS, NAMES
from vendor_crds.findings import Finding, Level, collecting
from vendor_crds.inventory.builds import Builds
from vendor_crds.inventory.coverage import Coverage, Reason
from vendor_crds.inventory.patches import patch_files
from vendor_crds.inventory.placeholders import is_undecided, placeholders_in
from vendor_crds.inventory.survey import Survey, built_from
from vendor_crds.kube import yamlio
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import CRD_MARK, KubeObject, objects_in
from vendor_crds.kube.values import merged
from vendor_crds.validation import cel_engine
from vendor_crds.validation.schema import Violation

_CONTROL_LINE = re.compile(rb"(?m)^[ \t]*(?:\{\{|\{%|#%|#@)")
# ytt's and makejinja's templates hide in comments, so they parse.
_COMMENT_TEMPLATE = re.compile(rb"(?m)^[ \t]*#% |#@ |^#@\w")
_IS_CRD = re.compile(rb"(?m)^kind: *" + CRD_MARK)
_HELM_RELEASE = re.compile(rb"""(?m)^kind: *["']?HelmRelease""")
_WHY_SKIPPED = {
    "patch": "a patch is judged only as part of the objects that it changes here",
    "template": "a template is no YAML until it is rendered",
}


class Manifests:
    def __init__(self, survey: Survey, paths: Sequence[Path]) -> None:
        self._survey = survey
        self._paths = paths
        self._builds = Builds(survey)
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
        found += built_from(self._survey, (it for it in self._paths if it != self._survey.root))
        return [path for path in dict.fromkeys(found) if path.name not in NAMES]

    def read(self, groups: Collection[str] | None = None) -> Iterator[KubeObject]:
        """With `groups`, files that name none of them are not even parsed."""
        marks = [b"apiVersion"] if groups is None else [f"{it}/".encode() for it in groups]
        for file in self._files():
            data = self._survey.read(file) or b""
            if b"HelmRelease" in data:
                self.coverage.skip("helmrelease", len(_HELM_RELEASE.findall(data)))
            if not any(mark in data for mark in marks) and not data.startswith(yamlio.UTF_16_MARKS):
                continue
            if file in patch_files(self._survey):
                self._skip("patch", file)
            elif self._survey.is_chart_template(file) or _COMMENT_TEMPLATE.search(data):
                self._skip("template", file)
            else:
                yield from self._objects(file, data, marks)

    def by_kind(self, groups: Collection[str]) -> defaultdict[tuple[str, str], list[KubeObject]]:
        grouped: defaultdict[tuple[str, str], list[KubeObject]] = defaultdict(list)
        for found in self.read(groups) if groups else ():
            grouped[found.group, found.kind].append(found)
        return grouped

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

    def as_sent(self, found: KubeObject, within: Sequence[Path] = ()) -> list[KubeObject]:
        """What reaches the API server: once for each way in which builds patch it."""
        text = found.document.text
        is_final = b"${" not in text and b"ENC[" not in text
        self.coverage.add(found, except_for=None if is_final else "placeholder")
        scope = [*within] or [it for it in self._paths if it != self._survey.root]
        return [_decrypted_and_quoted(it) for it in self._builds.variants(found, scope)]

    def certain(
        self, found: KubeObject, violations: Sequence[Violation], doubt: Level = "notice"
    ) -> list[Violation]:
        """The others go on the account, at the level `doubt`."""
        placeholders = list(placeholders_in(found.body)) if violations else []
        certain = []
        for violation in violations:
            if violation.rule == "not-checked":
                cause = f"a CEL rule was not checked: {violation.cause}"
                self._note("cel", "warning", found, violation._replace(cause=cause))
            elif is_undecided(violation, placeholders):
                cause = f"a variable or a secret decides whether it is valid ({violation.rule})"
                self._note("placeholder", doubt, found, violation._replace(cause=cause))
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


def _decrypted_and_quoted(found: KubeObject) -> KubeObject:
    """Flux drops SOPS' own key, and Kustomize turns every annotation into text."""
    body = found.body
    if "sops" in body and b"ENC[" in found.document.text:
        body = {key: value for key, value in body.items() if key != "sops"}
    scalars = {k: v for k, v in found.annotations.items() if isinstance(v, int | float)}
    if scalars:
        body = merged(body, {"metadata": {"annotations": {k: str(v) for k, v in scalars.items()}}})
    return replace(found, body=body)


def finding_for(violation: Violation, found: KubeObject, crd: Crd, remedy: str = "") -> Finding:
    level: Level = "warning" if violation.rule == "field-dropped" else "error"
    place = (found.file, found.line_of(*violation.path))
    return Finding(
        level, violation.rule, str(violation), remedy, *place, crd.name, None, found.label
    )
