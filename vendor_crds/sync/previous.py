"""What a kustomization held before this sync, including what no lock vouches for."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from vendor_crds.files.trees import GitTree, Tree
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import CRD_MARK, readable_objects
from vendor_crds.sync.plan import Plan, Step


class Baseline:
    def __init__(self, tree: Tree, plan: Plan, cleanup: ExitStack) -> None:
        self.tree = tree
        self._plan = plan
        self._cleanup = cleanup
        self._crds: dict[int, dict[str, Sequence[str]]] = {}

    @cached_property
    def _head(self) -> GitTree | None:
        head = GitTree.head(self._plan.project.file.parent)
        return head and self._cleanup.enter_context(head)

    def committed(self, path: Path) -> bytes | None:
        return self._head.read(path) if self._head else None

    def content(self, path: Path) -> bytes:
        """A file that was deleted by hand is still in the cluster, so the last commit counts."""
        return self.tree.read(path) or self.committed(path) or b""

    def crds(self, step: Step) -> dict[str, Sequence[str]]:
        """The source's CRDs so far, with their served versions."""
        line = step.binding.source.line
        if line not in self._crds:
            record = step.binding.record
            unlocked = [it for it in step.binding.entries if not record or it not in record.files]
            found = dict(record.crds) if record else {}
            for path in (*unlocked, *step.drift.edited):
                content, output = self.content(path), step.outputs.get(path)
                if output and output.content == content:
                    found = {**output.crds, **found}
                else:
                    objects = readable_objects(content, path, CRD_MARK)
                    found = {it.name: Crd(it).served for it in objects if it.is_crd} | found
            self._crds[line] = found
        return self._crds[line]
