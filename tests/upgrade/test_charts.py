"""What `diff` says of a chart upgrade. test_charts_differential.py asks a real server."""

import pytest

from tests.support.flux import verdict
from tests.support.operator_chart import Setup, write_change, write_operator, write_setup
from tests.support.samples import manifest

pytestmark = pytest.mark.sampled

KEPT, IN_CRDS = Setup(keep=True), Setup(place="crds")
UNUSED = Setup(user=None)
GREEN = {"schema": "adds-green", "colour": "green"}
REINSTALL = {"spec": {"releaseName": "renamed"}}
NO_TAKEOVER = {"disableTakeOwnership": True}


def changed(repo, before, **changes):
    write_change(repo, before, before.but(**changes))
    return repo.run("diff", "--verbose", expect=None)


def errors(outcome):
    return {(error["rule"], error["impact"]) for error in outcome.findings(level="error")}


REINSTALLS = {
    "its name changes": REINSTALL,
    "its namespace changes": {"spec": {"targetNamespace": "moved", "releaseName": "widgets"}},
    "its storage namespace changes": {"spec": {"storageNamespace": "moved"}},
    "its chart's name changes": {"chart_name": "renamed"},
}


@pytest.mark.parametrize("reason", REINSTALLS)
def test_a_reinstall_deletes_a_templated_crd(repo, reason):
    outcome = changed(repo, Setup(), **REINSTALLS[reason])
    assert errors(outcome) == {("crd-moved", "data-loss")}
    assert reason in outcome.one("crd-moved")["message"]


DELETIONS = {
    "subchart-off": (UNUSED.but(in_subchart=True), {"enabled": False}),
    "keep-comes-too-late": (UNUSED, {"keep": True, "enabled": False}),
    "uninstall-ignores-the-live-keep": (Setup(vendored="both-marks"), {"release": None}),
    "reinstall-ignores-the-live-keep": (Setup(vendored="both-marks"), REINSTALL),
    "vendored-keep-comes-too-late": (Setup(), {"vendored": "both-marks", "enabled": False}),
    "move-strips-the-keep": (KEPT, {"place": "crds", "keep": False}),
    "move-may-strip-the-keep": (KEPT.but(server_side=None), {"place": "crds", "keep": False}),
    "move-may-not-bring-the-keep": (Setup(server_side=None), {"place": "crds", "keep": True}),
    "move-replaces-the-vendored-keep": (
        Setup(vendored="both-marks", upgrade_policy="CreateReplace", server_side=False),
        {"place": "crds"},
    ),
    "move-skips-the-new-keep": (Setup(upgrade_policy="Skip"), {"place": "crds", "keep": True}),
}


@pytest.mark.parametrize("name", DELETIONS)
def test_helm_deletes_the_crd(repo, name):
    before, changes = DELETIONS[name]
    assert {impact for _, impact in errors(changed(repo, before, **changes))} == {"data-loss"}


HARMLESS = {
    "kept-through-a-reinstall": (KEPT, REINSTALL),
    "crds-through-a-reinstall": (IN_CRDS, REINSTALL),
    "chart-renamed-in-place": (
        Setup(spec={"upgrade": {"chartNameChangeStrategy": "InPlaceUpdate"}}),
        {"chart_name": "renamed"},
    ),
    "move-brings-the-keep": (Setup(), {"place": "crds", "keep": True}),
    "move-leaves-the-vendored-keep": (Setup(vendored="both-marks"), {"place": "crds"}),
    "move-leaves-the-keep": (KEPT.but(server_side=False), {"place": "crds", "keep": False}),
    "move-with-keep-on-both-sides": (KEPT.but(server_side=None), {"place": "crds"}),
    "create-updates-server-side": (IN_CRDS, GREEN),
    "install-policy-rules-a-reinstall": (IN_CRDS.but(upgrade_policy="Skip"), GREEN | REINSTALL),
    "create-adds-a-crd-client-side": (
        UNUSED.but(place=None, server_side=False),
        {"place": "crds", "user": "manifest"},
    ),
    "install-skips-a-vendored-crd": (IN_CRDS.but(vendored="bare"), {"install_policy": "Skip"}),
    "install-skips-an-unused-crd": (IN_CRDS.but(user=None), {"install_policy": "Skip"}),
    "install-has-always-skipped": (IN_CRDS.but(install_policy="Skip"), GREEN),
    "adoption": (IN_CRDS, {"place": "templates", "keep": True}),
    "takeover-off-in-the-other-phase": (
        IN_CRDS.but(spec={"install": NO_TAKEOVER}),
        {"place": "templates", "keep": True},
    ),
    "takeover-off-for-its-own-crd": (KEPT.but(spec={"upgrade": NO_TAKEOVER}), GREEN),
    "old-manifest-under-a-stale-crd": (
        IN_CRDS.but(upgrade_policy="Skip", user="chart", user_version="v1beta1"),
        {"schema": "drops-beta", "user_version": "v1"},
    ),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_no_false_alarm(repo, name):
    before, changes = HARMLESS[name]
    outcome = changed(repo, before, **changes)
    assert (outcome.json["verdict"], errors(outcome)) == ("safe", set())


@pytest.mark.parametrize(
    ("before", "changes", "setting"),
    [
        (IN_CRDS.but(upgrade_policy="Skip"), {}, "upgrade.crds: Skip"),
        (IN_CRDS.but(server_side=False), {}, "upgrade.crds: Create"),
        (IN_CRDS.but(install_policy="Skip"), REINSTALL, "install.crds: Skip"),
    ],
)
def test_a_manifest_needs_the_crd_that_goes_stale(repo, before, changes, setting):
    outcome = changed(repo, before, **GREEN, **changes)
    assert errors(outcome) == {("value-invalid", "breaks")}
    assert f"with `{setting}`" in outcome.one("value-invalid")["message"]


def test_an_unknown_apply_mode_is_a_warning_if_one_mode_is_harmless(repo):
    before = IN_CRDS.but(server_side=None)
    write_change(repo, before, before.but(**GREEN))
    assert verdict(repo) == ("safe", {("crd-stale", "risk")})


def test_an_unknown_apply_mode_is_an_error_if_both_modes_harm(repo):
    outcome = changed(repo, IN_CRDS.but(server_side=None), schema="drops-red", colour="green")
    assert errors(outcome) == {("value-invalid", "breaks")}


def test_skip_leaves_a_new_crd_missing(repo):
    before = UNUSED.but(place=None, upgrade_policy="Skip")
    outcome = changed(repo, before, place="crds", user="manifest")
    assert errors(outcome) == {("crd-stale", "breaks")}


@pytest.mark.parametrize(
    ("before", "changes"),
    [
        (IN_CRDS, {"install_policy": "Skip"}),
        (IN_CRDS.but(install_policy="Skip", vendored="prune-disabled"), {"vendored": None}),
    ],
)
def test_a_rebuilt_cluster_lacks_a_crd_that_the_install_skips(repo, before, changes):
    assert errors(changed(repo, before, **changes)) == {("crd-stale", "latent")}


def test_a_reinstall_that_skips_leaves_a_new_crd_missing(repo):
    before = UNUSED.but(place=None, install_policy="Skip")
    outcome = changed(repo, before, place="crds", user="manifest", **REINSTALL)
    assert errors(outcome) == {("crd-stale", "breaks")}


def test_a_reinstall_applies_in_the_mode_of_an_install(repo):
    spec = REINSTALL["spec"] | {"install": {"serverSideApply": False}}
    assert errors(changed(repo, IN_CRDS, spec=spec, **GREEN)) == {("value-invalid", "breaks")}


def test_a_stale_crd_spares_only_the_running_cluster(repo):
    outcome = changed(repo, IN_CRDS.but(upgrade_policy="Skip"), schema="drops-size")
    [error] = outcome.findings(level="error")
    assert error["impact"] == "latent" and "rebuilt cluster" in error["message"]


def test_a_refused_crd_update_waits_while_the_crd_is_stale(repo):
    write_change(repo, *[IN_CRDS.but(upgrade_policy="Skip", user=None)] * 2)
    repo.edit("scope: Namespaced", "scope: Cluster", "charts/widgets/crds/widget.yaml")
    repo.edit("version: 1.0.", "version: 2.0.", "charts/widgets/Chart.yaml")
    [warning] = repo.run("diff").findings("crd-stale", "warning")
    assert "once the CRD is updated" in warning["message"]


def test_an_object_that_stays_in_an_unserved_version_is_reported_once(repo):
    outcome = changed(repo, Setup(user="chart", user_version="v1beta1"), schema="drops-beta")
    [error] = outcome.findings(level="error")
    assert error["rule"] == "version-unserved" and "old manifest" not in error["message"]


def test_an_uninstall_reads_the_old_manifest_too(repo):
    before = Setup(user="chart", user_version="v1beta1")
    [error] = changed(repo, before, schema="drops-beta", user=None).findings(level="error")
    assert "cannot uninstall" in error["message"]


def test_a_suspended_release_is_deleted_without_an_uninstall(repo):
    write_setup(repo, Setup(user="chart", user_version="v1beta1"))
    repo.edit("  chart:\n", "  suspend: true\n  chart:\n", "apps/release.yaml")
    repo.commit()
    write_setup(repo, UNUSED.but(schema="drops-beta"))
    assert errors(repo.run("diff")) == set()


def add_own_widget(repo, api_version="v1"):
    repo.write("charts/widgets/templates/own.yaml", manifest({}, api_version=api_version))


@pytest.mark.parametrize(("place", "expected"), [("templates", {"build-failed"}), ("crds", set())])
def test_a_chart_brings_a_crd_and_its_object_at_once(repo, place, expected):
    write_change(repo, UNUSED.but(place=None), UNUSED.but(place=place))
    add_own_widget(repo)
    assert repo.run("diff", expect=None).rules("error") == expected


@pytest.mark.parametrize(("place", "status"), [("templates", 0), ("crds", 1)])
def test_helm_reads_its_old_manifest_after_crds_and_before_templates(repo, place, status):
    before = UNUSED.but(place=place)
    write_setup(repo, before)
    add_own_widget(repo, "v1beta1")
    repo.commit()
    write_operator(repo, before.but(schema="drops-beta"))
    add_own_widget(repo, "v1")
    outcome = repo.run("diff", expect=status)
    assert len(outcome.findings("version-unserved", "error")) == status


@pytest.mark.parametrize(
    ("before", "changes", "phase"),
    [
        (IN_CRDS, {"place": "templates"}, "upgrade"),
        (Setup(release=None, vendored="both-marks"), {"release": "widgets"}, "install"),
        (KEPT, REINSTALL, "install"),
        (KEPT, {"release": "renamed"}, "install"),
    ],
)
def test_helm_refuses_a_crd_that_it_may_not_take_over(repo, before, changes, phase):
    spec = changes.get("spec", {}) | {phase: NO_TAKEOVER}
    outcome = changed(repo, before, **changes | {"spec": spec})
    assert f"Remove `{phase}.disableTakeOwnership`." in outcome.one("build-failed")["message"]


def test_a_kept_crd_is_still_its_own_after_a_reinstall_under_the_same_name(repo):
    before = KEPT.but(spec={"install": NO_TAKEOVER})
    assert errors(changed(repo, before, chart_name="renamed")) == set()


DANGERS = {
    "prune-unprotected": (KEPT, {"keep": False}),
    "crd-stale": (IN_CRDS, {"upgrade_policy": "Skip"}),
    "two-owners": (KEPT, {"vendored": "both-marks"}),
}


@pytest.mark.parametrize("rule", DANGERS)
def test_a_danger_appears_in_the_change_that_brings_it_and_no_later(repo, rule):
    before, changes = DANGERS[rule]
    write_change(repo, before, before.but(**changes))
    assert verdict(repo) == ("safe", {(rule, "risk")})
    repo.commit()
    write_setup(repo, before.but(colour="blue", **changes))
    assert verdict(repo) == ("safe", set())
