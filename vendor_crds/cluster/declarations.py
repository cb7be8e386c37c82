"""What a revision's `# vendor-crds:` comments and locks say, as far as a verdict needs it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from pathlib import Path

from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.files.kustomizations import VENDOR
from vendor_crds.files.ledger import Ledger
from vendor_crds.files.trees import join
from vendor_crds.findings import Failure, Finding
from vendor_crds.model.revision import Declarations, Dependency, Pin
from vendor_crds.sources.comments import may_hold_sources
from vendor_crds.sources.project import Binding, Project
from vendor_crds.sources.scan import scan


def read_declarations(checkout: Checkout, ledger: Ledger) -> Declarations:
    def may_declare(name: str) -> bool:
        has_vendor = checkout.artifact.is_folder(posixpath.join(posixpath.dirname(name), VENDOR))
        question = f"sources in {checkout.identity(name)}"
        return has_vendor or ledger.fact(
            question, lambda: may_hold_sources(checkout.read_name(name) or b"")
        )

    scanned = scan(
        checkout, [checkout.root / name for name in filter(may_declare, checkout.kustomizations)]
    )
    pins, manifests = [], {}
    vendored: dict[Path, Dependency] = {}
    # A misspelt decision must not look as if it had been taken.
    problems = [problem for problem in scanned.problems if problem.rule == "option-invalid"]
    for project in scanned.projects:
        for binding in project.bindings:
            pins.append(_pin(checkout, project, binding))
            vendored |= dict.fromkeys(binding.entries, pins[-1].dependency)
        # The lock knows what the files are; a pin may be ahead of them.
        for record in project.records:
            vendored |= dict.fromkeys(record.files, Dependency(record.dependency, record.version))
        if names := project.options("manifests"):
            manifests[project.file] = [join(project.file.parent, name) for name in names]
            problems += _missing_manifests(checkout, project)
    pins += _unreadable_pins(scanned.problems, checkout)
    options = {project.file: project.options for project in scanned.projects}
    return Declarations(pins, vendored, options, manifests, problems)


def _pin(checkout: Checkout, project: Project, binding: Binding) -> Pin:
    address, source = binding.pin.address, binding.source
    unsynced, content = "", []
    if binding.record:
        unsynced = binding.outdated
    elif not any(map(checkout.is_file, binding.entries)):
        unsynced = "it is not vendored yet"
    else:
        content = [checkout.read(entry) for entry in sorted(binding.entries)]
    followed = source.options.last("tracks")
    if source.address.kind == "helmrelease":
        followed = f"{source.address.location}#{source.address.member}"
    path, _, name = followed.partition("#")
    return Pin(
        project.file,
        source.line,
        Dependency(address.dependency, address.version),
        frozenset(binding.entries),
        (join(project.file.parent, path), name) if path else None,
        unsynced,
        content,
    )


def _unreadable_pins(problems: list[Finding], checkout: Checkout) -> Iterator[Pin]:
    """A source that cannot be read cannot be known to be synced either."""
    for problem in problems:
        if problem.file and problem.rule in ("source-invalid", "helmrelease-unresolved"):
            name = checkout.name_of(problem.file.parent)
            line = problem.line or 1
            yield Pin(problem.file, line, Dependency(name), frozenset(), None, problem.cause)


def _missing_manifests(checkout: Checkout, project: Project) -> Iterator[Finding]:
    for name in project.options("manifests"):
        path: Path = join(project.file.parent, name)
        if not checkout.is_file(path) and not checkout.artifact.is_folder(checkout.name_of(path)):
            cause = f"manifests={name} names no file, so nothing would be checked"
            remedy = "Give a path relative to the kustomization."
            yield Failure("option-invalid", cause, remedy, project.file).finding
