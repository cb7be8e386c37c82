"""`init`: the workflows, or the job, for the forge in use."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from vendor_crds.files.trees import Tree
from vendor_crds.findings import Failure, shown
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import JsonObject, dig, list_at, map_at
from vendor_crds.onboarding.origin import Origin
from vendor_crds.onboarding.outcome import Outcome
from vendor_crds.sources.layout import read_layout
from vendor_crds.sources.splice import Splice

WORKFLOWS = ("vendor-crds-update.yml", "vendor-crds-check.yml")
_GITHUB_WORKFLOWS = (*WORKFLOWS, "vendor-crds-cache.yml")
# A forge reads only the first of its folders that exists, so a new one could hide workflows.
_FOLDERS = {
    "github": (".github/workflows",),
    "forgejo": (".forgejo/workflows", ".gitea/workflows", ".github/workflows"),
    "gitea": (".gitea/workflows", ".github/workflows"),
}
_GITLAB_JOB = ".gitlab/vendor-crds.yml"
_MERGE_REQUEST_RULE = '- if: $CI_PIPELINE_SOURCE == "merge_request_event"'
_IF_YOU_ADD_THEM = f"If you turn on merge-request pipelines, uncomment their rule in {_GITLAB_JOB}."
_REQUIRE_PATTERN = "Require the status pattern `vendor-crds*` on the default branch."
STEPS = {
    "github": (
        "Make the status `vendor-crds` required on the default branch, so that automerge waits.",
    ),
    "forgejo": (
        "Enable Actions, with a runner labelled `docker`, or change `runs-on` to your label.",
        _REQUIRE_PATTERN,
    ),
    "gitea": (
        "Enable Actions, with a Docker runner labelled `ubuntu-latest`, or change `runs-on`.",
        _REQUIRE_PATTERN,
    ),
    "gitlab": (
        "Turn on `Pipelines must succeed` for merge requests, so that automerge waits.",
        "The job only judges. For a vendored source, run `vendor-crds sync` on Renovate's branch, "
        "or let Renovate do so with `postUpgradeTasks` (docs/automation.md).",
    ),
}


def _template(name: str) -> str:
    return resources.files(__package__).joinpath(f"templates/{name}").read_text("utf-8")


def workflow(name: str, action: str, forge: str = "github") -> str:
    if forge == "github":
        return _template(name).replace("uses: ./", f"uses: {action}")
    text = _template(f"forgejo/{name}").replace("uses: ./", f"uses: https://github.com/{action}")
    return text.replace("runs-on: docker", "runs-on: ubuntu-latest") if forge == "gitea" else text


def outcomes(tree: Tree, root: Path, forge: str, origin: Origin) -> Iterator[Outcome]:
    if forge == "gitlab":
        yield from _gitlab(tree, root, origin)
        return
    folders = [root / name for name in _FOLDERS[forge]]
    folder = next((folder for folder in folders if folder.is_dir()), folders[0])
    for name in _GITHUB_WORKFLOWS if forge == "github" else WORKFLOWS:
        yield _whole_file(tree, folder / name, workflow(name, "@".join(origin), forge), origin)


def _whole_file(tree: Tree, file: Path, wanted: str, origin: Origin) -> Outcome:
    present = tree.read(file)
    if present is None:
        return Outcome(file, wanted.encode())
    if f"{origin.repository}@".encode() in present:
        return Outcome(file, steps=tuple(_upgrade_steps(file, present)))
    return Outcome(file, None, "it exists, and does not use vendor-crds", wanted)


def _upgrade_steps(file: Path, present: bytes) -> Iterator[str]:
    if file.name == WORKFLOWS[0] and re.search(rb"(?m)^    paths:", present):
        yield (
            f"Delete the `paths` filter from {shown(file)}. With it, a rebase by Renovate can "
            "drop the vendored files and start no run."
        )
    if file.as_posix().endswith(_GITLAB_JOB) and not re.search(rb"(?m)^ +(rules|only):", present):
        yield (
            f"Delete {shown(file)}, and run `vendor-crds init` again. It has no `rules`, so it "
            "is in no merge-request pipeline."
        )


def _has_only_branch_pipelines(pipeline: JsonObject) -> bool:
    """There our rule would start merge-request pipelines that lack the user's own jobs."""
    jobs = [job for job in pipeline.values() if dig(job, "script") or dig(job, "trigger")]
    includes = pipeline.get("include") or []
    is_whole = includes in ([], [{"local": _GITLAB_JOB}]) and "workflow" not in pipeline
    text = repr(pipeline).lower()
    return bool(jobs) and is_whole and "'rules'" not in text and "merge_request" not in text


def _gitlab(tree: Tree, root: Path, origin: Origin) -> Iterator[Outcome]:
    file, entry = root / ".gitlab-ci.yml", f"- local: {_GITLAB_JOB}"
    present = tree.read(file)
    try:
        pipeline = map_at(yamlio.load_first(present or b""))
    except Failure:
        pipeline = {}
    job = _template("gitlab.yml").replace("OWNER/REPO@REF", "@".join(origin))
    stages = [stage for stage in list_at(pipeline, "stages") if stage not in (".pre", ".post")]
    if stages and "test" not in stages:
        job = job.replace("stage: test", f"stage: {json.dumps(stages[0])}")
    if has_only_branches := _has_only_branch_pipelines(pipeline):
        job = job.replace(_MERGE_REQUEST_RULE, f"# {_MERGE_REQUEST_RULE}")
    outcome = _whole_file(tree, root / _GITLAB_JOB, job, origin)
    yield outcome._replace(steps=(_IF_YOU_ADD_THEM,)) if has_only_branches else outcome
    if present is None:
        yield Outcome(file, f"include:\n  {entry}\n".encode())
        return
    if _GITLAB_JOB.encode() in present:
        yield Outcome(file)
        return
    try:
        splice = Splice(read_layout(file, present))
        splice.append_to_list("include", [entry])
        wanted = {**pipeline, "include": [*list_at(pipeline, "include"), {"local": _GITLAB_JOB}]}
        if yamlio.load_first(splice.result()) == wanted:
            yield Outcome(file, splice.result())
            return
    except Failure:
        pass
    yield Outcome(file, None, "its `include` cannot be extended safely", f"include:\n  {entry}")
