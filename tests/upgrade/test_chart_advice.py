"""The how-to in docs/charts.md and the advice in findings, followed one commit at a time."""

from typing import NamedTuple

import pytest

from tests.support.flux import verdict
from tests.support.operator_chart import Setup, write_change, write_setup
from tests.support.reconcile import Flux

pytestmark = pytest.mark.sampled

TEMPLATED, IN_CRDS = Setup(), Setup(place="crds")
SKIP = {"install_policy": "Skip", "upgrade_policy": "Skip"}
REPLACE = {"install_policy": "CreateReplace", "upgrade_policy": "CreateReplace"}
VENDOR, PROTECT, UNVENDOR = ({"vendored": mark} for mark in ("both-marks", "prune-disabled", None))


class Route(NamedTuple):
    start: Setup
    # What each commit changes.
    commits: list
    # The change that gets the advice, the finding's rule, and the advice.
    rash: dict | None = None
    rule: str = ""
    advice: str = ""


ROUTES = {
    "templates-to-vendored": Route(TEMPLATED, [VENDOR, {"enabled": False}]),
    "crds-to-vendored": Route(IN_CRDS, [VENDOR, SKIP]),
    "vendored-to-templates": Route(
        Setup(enabled=False, vendored="bare"), [PROTECT, {"enabled": True, "keep": True}, UNVENDOR]
    ),
    "vendored-to-crds": Route(IN_CRDS.but(vendored="bare", **SKIP), [PROTECT, REPLACE, UNVENDOR]),
    "keep-before-switching-off": Route(
        Setup(user=None),
        [{"keep": True}, {"enabled": False}],
        {"enabled": False},
        "crd-removed",
        "1. Annotate the CRD with `helm.sh/resource-policy: keep`",
    ),
    "keep-before-renaming": Route(
        TEMPLATED,
        [{"keep": True}, {"release": "renamed"}],
        {"release": "renamed"},
        "crd-moved",
        "1. Annotate the CRD with `helm.sh/resource-policy: keep`",
    ),
    "move-to-crds": Route(
        TEMPLATED,
        [{"keep": True, "upgrade_policy": "Skip"}, {"place": "crds", "keep": False}],
        {"place": "crds"},
        "crd-moved",
        "and set `upgrade.crds: Skip`",
    ),
    "stale": Route(
        IN_CRDS.but(server_side=False),
        [{"schema": "adds-green", "colour": "green", "upgrade_policy": "CreateReplace"}],
        {"schema": "adds-green", "colour": "green"},
        "value-invalid",
        "Set `upgrade.crds: CreateReplace` on that HelmRelease; the same change will do.",
    ),
    "old-manifest": Route(
        Setup(user="chart", user_version="v1beta1"),
        [{"user_version": "v1"}, {"schema": "drops-beta"}],
        {"user_version": "v1", "schema": "drops-beta"},
        "version-unserved",
        "1. Make the chart render v1",
    ),
    "old-manifest-uninstalled": Route(
        Setup(user="chart", user_version="v1beta1"),
        [{"user": None}, {"schema": "drops-beta"}],
        {"user": None, "schema": "drops-beta"},
        "version-unserved",
        "1. Delete the HelmRelease",
    ),
    "two-owners": Route(
        TEMPLATED.but(**PROTECT),
        [{"keep": True}, {"enabled": False}],
        {"enabled": False},
        "crd-moved",
        "run `vendor-crds audit --fix`. 2. Merge that alone",
    ),
}


def commits_of(route, repo):
    """Write each step in turn, and commit it once the caller has looked."""
    setup = route.start
    for changes in route.commits:
        repo.commit()
        setup = setup.but(**changes)
        write_setup(repo, setup)
        yield changes


@pytest.mark.parametrize("name", [name for name, route in ROUTES.items() if route.rash])
def test_the_rash_change_gets_the_advice(repo, name):
    route = ROUTES[name]
    write_change(repo, route.start, route.start.but(**route.rash))
    errors = repo.run("diff", expect=1).findings(route.rule, "error")
    assert any(route.advice in error["message"] for error in errors), errors


@pytest.mark.parametrize("name", ROUTES)
def test_each_step_is_safe(repo, name):
    write_setup(repo, ROUTES[name].start)
    for changes in commits_of(ROUTES[name], repo):
        word, found = verdict(repo)
        assert word == "safe", (changes, found)
    assert "two-owners" not in repo.run("audit").rules()


@pytest.mark.slow
@pytest.mark.parametrize("name", ROUTES)
def test_no_step_loses_the_crd_or_its_object(repo, cluster, name):
    def widget_uids():
        answer = cluster.request("GET", "/apis/acme.example/v1/widgets")
        return [widget["metadata"]["uid"] for widget in answer.json()["items"]]

    write_setup(repo, ROUTES[name].start)
    flux = Flux(cluster, repo)
    assert flux.reconcile() == ([], [])
    widgets = widget_uids()
    for changes in commits_of(ROUTES[name], repo):
        assert flux.reconcile() == ([], []), changes
    is_deleted = {"user": None} in ROUTES[name].commits
    assert widget_uids() == ([] if is_deleted else widgets)
