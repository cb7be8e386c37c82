"""What a kustomization's folder is to hold after a sync. Pure: it neither reads nor writes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vendor_crds.check.drift import Drift
from vendor_crds.files.digest import sha256
from vendor_crds.sources import paths
from vendor_crds.sources.lock import LockedFile, Record, render_lock, with_lf
from vendor_crds.sources.project import Binding, Project
from vendor_crds.sync import entries

if TYPE_CHECKING:
    from vendor_crds.sync.upstream.filters import Fetched, Output


class Step(NamedTuple):
    """What becomes of one source. `outputs` is empty when it was not fetched."""

    drift: Drift
    record: Record
    outputs: Mapping[Path, Output]

    @property
    def binding(self) -> Binding:
        return self.drift.binding


class Plan(NamedTuple):
    project: Project
    steps: list[Step]
    # The content that each path is to have; None deletes it.
    files: dict[Path, bytes | None]

    @property
    def replaced(self) -> set[Path]:
        """The vendored files that are written or deleted. Not the locks or the kustomization."""
        downloaded = {path for step in self.steps for path in step.outputs}
        return (downloaded | self.project.locked.keys()) & self.files.keys()


def make_plan(
    project: Project,
    sources: Sequence[tuple[Drift, Fetched | None]],
    *,
    in_upstream_order: bool = False,
) -> Plan:
    fixed = [path for drift, fetched in sources for path in _fixed_paths(drift.binding, fetched)]
    allocator = paths.Allocator([*fixed, *(project.listed.keys() - project.owned)])
    steps = [_step(project, drift, fetched, allocator) for drift, fetched in sources]

    # Everything that is locked is deleted, unless a step writes it again or keeps it as it is.
    files: dict[Path, bytes | None] = dict.fromkeys(project.locks)
    files |= dict.fromkeys(project.locked)
    by_lock = defaultdict(list)
    for step in steps:
        by_lock[step.record.lock].append(step.record)
        files |= {path: output.content for path, output in step.outputs.items()}
    for step in steps:
        for path in step.record.files.keys() - step.outputs.keys():
            del files[path]
    files |= {lock: render_lock(records) for lock, records in by_lock.items()}
    wanted = [
        (step.binding, list(step.record.files) if in_upstream_order else sorted(step.record.files))
        for step in steps
    ]
    files[project.file] = entries.rewrite(project, wanted)
    return Plan(project, steps, files)


def _fixed_paths(binding: Binding, fetched: Fetched | None) -> list[Path]:
    """The paths that a source keeps, and that no new file may therefore be given."""
    if fetched is None and binding.record:
        return list(binding.record.files)
    return [binding.target] if binding.target else []


def _step(
    project: Project, drift: Drift, fetched: Fetched | None, allocator: paths.Allocator
) -> Step:
    binding = drift.binding
    if fetched is None:
        assert binding.record
        return Step(drift, binding.record, {})
    pin, address = binding.pin, binding.pin.address
    folder = paths.default_folder(project.file, address)
    outputs = {}
    for output in fetched.outputs:
        names = [output.name] if output.name else paths.default_names(address)
        outputs[binding.target or allocator.allocate(folder, names)] = output
    record = Record(
        pin.source.address.text,
        pin.source.options.canonical(),
        pin.inputs,
        fetched.resolved,
        address.dependency,
        address.version,
        {path: _locked(output) for path, output in outputs.items()},
    )
    return Step(drift, record, outputs)


def _locked(output: Output) -> LockedFile:
    content = output.content
    sha256_lf = sha256(with_lf(content)) if b"\r" in content else ""
    return LockedFile(output.sha256, output.crds, output.others, sha256_lf)
