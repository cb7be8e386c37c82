"""Set a repository up: workflows, Renovate settings and the commit hook."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from vendor_crds.check.renovate_advice import unseen_pins
from vendor_crds.commands import building
from vendor_crds.files.transaction import write_files
from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Failure, Finding, Report, Table, count, shown
from vendor_crds.onboarding import hooks, renovate_setup, setup_files
from vendor_crds.onboarding.forge import find_forge
from vendor_crds.onboarding.origin import find_origin
from vendor_crds.onboarding.outcome import Outcome
from vendor_crds.settings import SETTINGS_NAME, Settings
from vendor_crds.sources.paths import repository_root
from vendor_crds.sources.scan import find_kustomizations, scan, settings_for

_ASSUMED_GITHUB = (
    "The forge could not be told, so the workflows are GitHub's. For another, delete them and "
    "run `vendor-crds init --forge` with `forgejo`, `gitea` or `gitlab`."
)


def run(args: Namespace) -> Report:
    root, tree = repository_root(Path.cwd()), WorkTree()
    origin = find_origin(args.origin)
    known_forge = args.forge or find_forge(root)
    forge = known_forge or "github"
    try:
        settings = settings_for(tree, [root])
    except Failure:
        settings = Settings(root / SETTINGS_NAME)  # The search for clusters reports it.
    scanned = scan(tree, find_kustomizations(tree, [root], settings))
    projects = [project for project in scanned.projects if project.bindings]
    results = [
        *setup_files.outcomes(tree, root, forge, origin),
        renovate_setup.outcome(tree, root, forge, origin, projects),
        hooks.outcome(tree, root, origin),
    ]
    rows = [[shown(outcome.file), _verb(outcome)] for outcome in results]
    written = {outcome.file: outcome.content for outcome in results if outcome.content is not None}
    write_files(root, written)

    findings = [_manual_step(outcome) for outcome in results if outcome.by_hand]
    findings += unseen_pins(WorkTree(), projects, settings)
    steps = [step for outcome in results for step in outcome.steps]
    steps += ["Commit and push."] if written else []
    steps += setup_files.STEPS[forge]
    steps += [] if known_forge else [_ASSUMED_GITHUB]
    ending = [*_clusters(root), "Left for you, unless done already:"]
    ending += [f"- {step}" for step in steps]
    verdict = f"Wrote {count(len(written), 'file')}." if written else "Nothing to write."
    return Report(verdict, findings, Table(["File", "Result"], rows), tuple(ending))


def _manual_step(outcome: Outcome) -> Finding:
    remedy = f"Add this by hand:\n```\n{outcome.by_hand.rstrip()}\n```"
    cause = f"not changed: {outcome.why_not}"
    return Finding("warning", "manual-step", cause, remedy, outcome.file)


def _clusters(root: Path) -> list[str]:
    revision = building.outline(root)
    if revision is None:
        return ["The clusters could not be found. `vendor-crds validate` says why."]
    roots = revision.roots
    clusters = {name: one.path for name, one in roots.items() if not one.is_stand_in}
    if not clusters:
        return ["No cluster was found, so the repository's manifests are judged as one."]
    listed = [f"- {name}, from `{path or '.'}`" for name, path in clusters.items()]
    return [f"Found {count(len(clusters), 'cluster')}:", *listed]


def _verb(outcome: Outcome) -> str:
    if outcome.content is None:
        return "left to you" if outcome.by_hand else "set up already"
    return "extended" if outcome.file.exists() else "created"
