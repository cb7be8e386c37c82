"""What `audit` says of the CRDs that charts render."""

import pytest

from tests.support.flux import kustomization, plain_object, verdict
from tests.support.operator_chart import RELEASE, Setup, write_setup
from tests.support.samples import dump

pytestmark = pytest.mark.sampled

KEPT = Setup(keep=True)
CHART = "HelmRelease flux-system/widgets"


def audit(repo, setup):
    write_setup(repo, setup)
    return repo.run("audit")


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        (Setup(), {"from": "templates", "protected": False, "policy": None}),
        (KEPT.but(in_subchart=True), {"from": "templates", "protected": True, "policy": None}),
        (Setup(place="crds"), {"from": "crds", "protected": True, "policy": "Create"}),
    ],
)
def test_a_chart_is_listed_as_the_owner(repo, setup, expected):
    [crd] = audit(repo, setup).json["crds"]
    assert crd["owners"] == [{"owner": CHART, **expected}]


@pytest.mark.parametrize(
    ("place", "advice", "wrong"), [("templates", "keep", "Skip"), ("crds", "Skip", "keep")]
)
def test_two_owners_get_one_piece_of_advice_that_fits_the_chart(repo, place, advice, wrong):
    outcome = audit(repo, Setup(place=place, vendored="prune-disabled"))
    assert len(outcome.json["crds"][0]["owners"]) == 2
    [warning] = outcome.findings(level="warning")
    assert (warning["rule"], warning["file"]) == ("two-owners", RELEASE)
    assert advice in warning["message"] and wrong not in warning["message"]


def test_skip_does_not_switch_templates_off(repo):
    setup = Setup(vendored="both-marks", install_policy="Skip", upgrade_policy="Skip")
    assert audit(repo, setup).rules("warning") == {"two-owners"}


def test_a_crd_is_needed_first_if_its_object_does_not_wait_for_the_operator(repo):
    assert audit(repo, KEPT).json["crds"][0]["needed_first"] is False
    repo.write("clusters/prod/apps.yaml", kustomization("apps"))
    assert repo.run("audit").json["crds"][0]["needed_first"] is True


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        (Setup(), {"prune-unprotected"}),
        (Setup(user="chart"), {"prune-unprotected"}),
        (Setup(user=None), set()),
        (KEPT, set()),
        (Setup(place="crds"), set()),
        (Setup(place="crds", server_side=False), {"crd-stale"}),
        (Setup(place="crds", upgrade_policy="Skip"), {"crd-stale"}),
        (Setup(place="crds", upgrade_policy="Skip", user=None), set()),
    ],
    ids=repr,
)
def test_only_a_crd_in_use_is_warned_of(repo, setup, expected):
    assert audit(repo, setup).rules("warning") == expected


def add_webhook(repo, service_namespace):
    """A vendored CRD calls flux-system/hook, and the chart renders that Service, or another."""
    write_setup(repo, Setup(place=None, vendored="prune-disabled"))
    service = {"service": {"namespace": "flux-system", "name": "hook"}}
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": service}
    conversion = dump({"conversion": {"strategy": "Webhook", "webhook": webhook}})
    indented = "".join(f"  {line}\n" for line in conversion.splitlines())
    repo.write("crds/widget.yaml", repo.read("crds/widget.yaml") + indented)
    if service_namespace is not None:
        service = plain_object("Service", "hook", service_namespace)
        repo.write("charts/widgets/templates/service.yaml", service)


@pytest.mark.parametrize("namespace", ["flux-system", ""])
def test_a_chart_may_hold_the_webhook_service(repo, namespace):
    add_webhook(repo, namespace)
    assert repo.run("audit").rules("warning") == set()


@pytest.mark.parametrize(
    ("namespace", "advice"), [(None, "Install the operator there"), ("other", "is in `other`")]
)
def test_a_webhook_leads_nowhere(repo, namespace, advice):
    add_webhook(repo, namespace)
    assert advice in repo.run("audit").one("webhook-missing")["message"]


def test_a_service_without_a_namespace_is_in_that_of_its_release(repo):
    add_webhook(repo, "")
    repo.edit("  chart:\n", "  targetNamespace: other\n  chart:\n", RELEASE)
    assert "is in `other`" in repo.run("audit").one("webhook-missing")["message"]


def test_a_chart_out_of_reach_may_hold_the_service(repo):
    add_webhook(repo, None)
    repo.edit("charts/widgets", "charts/missing", RELEASE)
    assert "webhook-missing" not in repo.run("audit", expect=None).rules()


def test_diff_warns_of_the_bump_that_drops_the_service_and_no_later(repo):
    add_webhook(repo, "flux-system")
    repo.commit()
    (repo / "charts/widgets/templates/service.yaml").unlink()
    repo.edit("version: 1.0.", "version: 2.0.", "charts/widgets/Chart.yaml")
    assert verdict(repo) == ("safe", {("webhook-missing", "risk")})
    repo.commit()
    repo.edit("version: 2.0.", "version: 3.0.", "charts/widgets/Chart.yaml")
    assert verdict(repo) == ("safe", set())


@pytest.mark.parametrize("vendored", ["bare", "prune-disabled"])
def test_fix_lets_the_chart_hand_its_crd_over(repo, vendored):
    setup = Setup(vendored=vendored)
    write_setup(repo, setup)
    repo.declare("- widget.yaml", name="crds/kustomization.yaml")
    repo.run("audit", "--fix")
    repo.commit()
    repo.edit("enabled: true", "enabled: false", RELEASE)
    assert repo.run("diff").json["verdict"] == "safe"
    assert "Added" not in repo.text("audit", "--fix")
