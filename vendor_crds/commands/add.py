"""Declare a source with the right Renovate comment, then sync it."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from vendor_crds.commands import building
from vendor_crds.fetch.address import Address, parse_address
from vendor_crds.files.kustomizations import NAMES, kustomization_in
from vendor_crds.files.trees import WorkTree, join
from vendor_crds.findings import Failure, Finding, Report, shown, some
from vendor_crds.onboarding.declaring import with_source
from vendor_crds.options import parse_options, quoted
from vendor_crds.renovate import our_config
from vendor_crds.report.output import show_progress
from vendor_crds.sources import paths
from vendor_crds.sources.paths import repository_root
from vendor_crds.sources.scan import absolute, find_kustomizations, scan, settings_for
from vendor_crds.sync.flags import Draft, Flags
from vendor_crds.sync.run import start
from vendor_crds.sync.syncing import sync


def run(args: Namespace) -> Report:
    address, options = parse_address(args.address), list(args.options)
    for option in options:
        parse_options(quoted(option))
    file = _target(args.to)
    if address.kind == "helmrelease":
        address = _relative_to(file, address)
    entry = None
    # With no Renovate comment, an entry or an option has to mark the address as a source.
    if not options and not our_config.comment_for(address):
        if address.kind == "file":
            entry = _first_free_entry(file, address)
        else:
            options = ["only=crds" if address.kind == "helmrelease" else "split"]
    with start([file], Flags.given(vars(args))) as started:
        original = WorkTree().read(file)
        draft = Draft(original, with_source(file, original, address, options, entry))
        report = sync(started, show_progress, {file: draft})
    notes = []
    if address.version and not address.floating and not our_config.comment_for(address):
        notes.append(our_config.underivable(file))
    if not report.exit_status and not args.dry_run:
        notes += _if_unapplied(file)
    return report._replace(findings=[*report.findings, *notes])


def _if_unapplied(file: Path) -> Iterator[Finding]:
    """Silent if git shows no cluster, or one that may apply the file."""
    root = repository_root(file.parent)
    revision = building.outline(root)
    clusters = [one for one in revision.clusters if one.has_root] if revision else []
    name = file.relative_to(root).as_posix()
    gaps = (gap for one in clusters for gap in one.gaps if gap.owner.is_applied)
    read = (*(one.files for one in clusters), *(gap.reads.files for gap in gaps))
    if clusters and not any(name in names for names in read):
        cause = "no cluster applies this folder, so its CRDs only serve to judge objects"
        remedy = "To install them, list it in a kustomization, or give it a Flux Kustomization."
        yield Finding("notice", "unapplied", cause, remedy, file)


def _target(given: str | None) -> Path:
    """The kustomization to add to: the one given, the only one with sources, or the one here."""
    tree = WorkTree()
    if given:
        path = absolute(given)
        if path.name in NAMES:
            return path
        if path.is_file() or path.suffix in (".yaml", ".yml"):
            remedy = f"Give a folder, or a file named {', '.join(NAMES)}."
            raise Failure("usage", f"`{given}` is no kustomization", remedy)
        return kustomization_in(tree, path) or path / NAMES[0]
    here = kustomization_in(tree, Path.cwd())
    everywhere = find_kustomizations(tree, [Path.cwd()], settings_for(tree, [Path.cwd()]))
    with_sources = [project.file for project in scan(tree, everywhere).projects if project.bindings]
    if len(with_sources) == 1:
        return with_sources[0]
    if here or not everywhere:
        return here or Path.cwd() / NAMES[0]
    which = f" These have sources: {some(map(shown, with_sources))}." if with_sources else ""
    remedy = f"Choose one, or a new folder, with --to PATH.{which}"
    raise Failure("usage", "it is not clear which kustomization is meant", remedy)


def _relative_to(file: Path, address: Address) -> Address:
    """The source's path starts at the kustomization, but a shell completes one from here."""
    given = absolute(address.location)
    is_from_kustomization = join(file.parent, address.location).is_file()
    if not given.is_file() or (is_from_kustomization and not os.path.isabs(address.location)):
        return address
    path = quote(Path(os.path.relpath(given, file.parent)).as_posix())
    return parse_address(f"helmrelease:{path}#{address.member}".removesuffix("#"))


def _first_free_entry(file: Path, address: Address) -> str:
    folder = paths.default_folder(file, address)
    path = paths.Allocator(WorkTree().walk(folder)).allocate(folder, paths.default_names(address))
    return paths.entry_for(file, path)
