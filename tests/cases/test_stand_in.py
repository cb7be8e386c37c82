"""The stand-in for Flux must do what the real controllers did, in each case that it follows."""

import shutil
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.support.reconcile import DROPPED, Flux, NotFollowed
from tests.support.replay import lay

pytestmark = pytest.mark.slow

CASES = sorted(Path(__file__).parent.glob("*/*.yaml"))
FEWEST_PLAYED = 70


def outcome(observed):
    """Of all that can be lost, the stand-in sees only CRDs. They are named without a kind."""
    lost = sorted(name for name in observed.get("lost", []) if " " not in name)
    stages = ("failed_before", "fails", "fails_rebuilt")
    return lost, [stage for stage in stages if observed.get(stage)]


def play(case, root, cluster, repo, upstream):
    """The `observed` of one root. As there, only a cluster that came to no harm is rebuilt."""

    def push(flux, files):
        shutil.rmtree(repo.path)
        lay(repo.path, {name: it for name, it in files.items() if it is not None})
        lost, failures = flux.reconcile()
        return lost, [failure for failure in failures if not failure.startswith(DROPPED)]

    if "outside_git" in case:
        raise NotFollowed("objects that are not in git")
    before, after = case["before"], case["before"] | case["after"]
    flux, seen = Flux(cluster, repo, root, upstream), {}
    if "earlier" in case:
        push(flux, before | case["earlier"])
    _, seen["failed_before"] = push(flux, before)
    seen["lost"], seen["fails"] = push(flux, after)
    if not seen["lost"] and not seen["fails"]:
        _, seen["fails_rebuilt"] = push(Flux(cluster, repo, root, upstream), after)
    return seen


def observe(case, cluster, repo):
    seen = {}
    with tempfile.TemporaryDirectory() as upstream:
        lay(Path(upstream), case.get("upstream", {}))
        for root in case["roots"]:
            for stage, found in play(case, root, cluster, repo, Path(upstream)).items():
                seen.setdefault(stage, []).extend(found)
    return seen


def test_stand_in_does_what_the_controllers_did(cluster, repo):
    played, differing = 0, {}
    for file in CASES:
        case = yaml.load(file.read_text(), yaml.CSafeLoader)
        if "observed" not in case:
            continue
        try:
            seen = observe(case, cluster, repo)
        except NotFollowed as reason:
            print(f"{file.stem}: left out for {reason}")
            continue
        played += 1
        if outcome(seen) != outcome(case["observed"]):
            differing[file.stem] = seen
    assert not differing, yaml.safe_dump(differing)
    assert played >= FEWEST_PLAYED
