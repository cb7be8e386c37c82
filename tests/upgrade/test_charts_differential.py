"""Generated chart upgrades, whose verdict real helm and a real API server decide.

SEEDS=100-200 plays other seeds.
"""

import os
import random

import pytest

from tests.support.flux import verdict
from tests.support.operator_chart import SCHEMAS, VENDORED_MARKS, Setup, write_setup
from tests.support.reconcile import Flux

pytestmark = pytest.mark.slow

SEEDS = range(*map(int, os.environ.get("SEEDS", "0-10").split("-")))
POLICIES = ("Skip", "Create", "CreateReplace")


def generate(seed):
    """The apply mode is always set: without it, a warning is all that `diff` can give."""
    rng = random.Random(seed)
    pick = rng.choice
    before = Setup(
        place=pick(("templates", "crds")),
        in_subchart=rng.random() < 0.3,
        keep=rng.random() < 0.5,
        upgrade_policy=pick(POLICIES),
        server_side=rng.random() < 0.5,
        vendored=pick(list(VENDORED_MARKS)) if rng.random() < 0.3 else None,
        user=pick(("manifest", "manifest", "chart", "chart", None)),
        user_version=pick(("v1", "v1", "v1beta1")),
    )
    other_place = "crds" if before.place == "templates" else "templates"
    edits = [
        {"place": other_place},
        {"place": other_place, "keep": True},
        {"place": None},
        {"enabled": False},
        {"keep": not before.keep},
        {"upgrade_policy": pick(POLICIES)},
        {"release": pick((None, "renamed"))},
        pick(({"chart_name": "renamed"}, {"spec": {"targetNamespace": "moved"}})),
        {"spec": {"releaseName": "renamed"}, "install_policy": pick(POLICIES)},
        {"vendored": None if before.vendored else pick(list(VENDORED_MARKS))},
        {"schema": pick(SCHEMAS[1:])},
        {"schema": "adds-green", "colour": "green"},
        {"schema": "drops-red", "colour": "blue"},
        {"schema": "drops-beta", "user_version": "v1"},
        {"schema": "drops-beta", "user": None},
        {"colour": pick(("blue", "green"))},
    ]
    after = before
    for edit in rng.sample(edits, pick((1, 2, 2, 3))):
        after = after.but(**edit)
    return before, after


BETA_APP, KEPT = Setup(user="chart", user_version="v1beta1"), Setup(keep=True)
NO_TAKEOVER = {"install": {"disableTakeOwnership": True}}
REPLACING = Setup(vendored="both-marks", upgrade_policy="CreateReplace", server_side=False)
# What few seeds reach.
PICKED = {
    "old-manifest": (BETA_APP, BETA_APP.but(schema="drops-beta", user_version="v1")),
    "old-manifest-uninstalled": (BETA_APP, BETA_APP.but(schema="drops-beta", user=None)),
    "install-skips": (Setup(place="crds"), Setup(place="crds", install_policy="Skip")),
    "move-strips-the-keep": (KEPT, Setup(place="crds")),
    "move-replaces-the-vendored-keep": (REPLACING, REPLACING.but(place="crds")),
    "takeover-refused": (KEPT, KEPT.but(spec=NO_TAKEOVER | {"releaseName": "renamed"})),
}
CASES = PICKED | {f"seed-{seed}": generate(seed) for seed in SEEDS}


@pytest.mark.parametrize("name", CASES)
def test_diff_fails_exactly_when_the_cluster_is_harmed(repo, cluster, name):
    """Harm counts on either side of the race between a new chart and the Kustomizations."""
    before, after = CASES[name]
    write_setup(repo, before)
    repo.commit()
    lost, failures = [], []
    for charts_first in (True, False):
        write_setup(repo, before)
        flux = Flux(cluster, repo)
        assert flux.reconcile() == ([], [])
        write_setup(repo, after)
        observed = flux.reconcile(charts_first=charts_first)
        lost += observed.lost
        failures += observed.failures

    word, found = verdict(repo)
    if not lost and not failures:
        failures = [f"rebuilt: {failure}" for failure in Flux(cluster, repo).reconcile().failures]
    print(f"{before}\n{after}\nlost {lost}, failures {failures}\n{word}: {found}")
    assert word == ("unsafe" if lost or failures else "safe")
    assert any(impact == "data-loss" for _, impact in found) == bool(lost)
