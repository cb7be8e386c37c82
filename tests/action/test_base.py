"""What the Action compares with, for each event, on the shallow clone that a runner has."""

import pytest

from tests.support.flux import NUMBER, widget_crd
from tests.support.forge import GitHub
from tests.support.runner import BRANCH, PUSH, Runner, pull_request
from tests.support.samples import crd, manifest

pytestmark = pytest.mark.sampled

CRD = "infra/widget.yaml"
MAIN = {"ref": "refs/heads/main", "repository": {"default_branch": "main"}}
QUEUE = {"ref": f"refs/heads/{BRANCH}", "merge_group": {"base_ref": "refs/heads/main"}}


@pytest.fixture
def github(upstream):
    return GitHub(upstream)


@pytest.fixture
def runner(prod, github):
    return Runner(prod, prod.add_remote(), github)


def push(repo, name, content, branch="main"):
    """Commit one file on a branch, which starts at main. Returns the commit before."""
    repo.git("switch", "--force-create", branch, "main")
    before = repo.git("rev-parse", "HEAD")
    repo.write(name, content)
    repo.commit()
    repo.git("push", "--force", "origin", branch)
    return before


def fork_of_main():
    event = pull_request("someone/r")
    event["pull_request"]["head"]["ref"] = "main"
    return event


@pytest.mark.parametrize(
    "event",
    [PUSH, pull_request("o/r"), fork_of_main(), QUEUE],
    ids=["push", "pull-request", "fork-of-main", "merge-group"],
)
def test_object_that_main_has_gained_since_is_judged(prod, runner, event):
    push(prod, "apps/one.yaml", manifest({"size": 1}))
    push(prod, CRD, widget_crd(size=NUMBER), BRANCH)
    assert runner.run(event)["verdict"] == "safe"
    push(prod, "apps/two.yaml", manifest({"colour": "red"}, name="two"))
    assert runner.run(event, expect=1)["verdict"] == "unsafe"
    assert "apps/two.yaml" in runner.summary


def test_tip_is_fetched_again_and_the_checkouts_copy_serves_if_that_fails(prod, runner):
    push(prod, "apps/one.yaml", manifest({"size": 1}))
    push(prod, CRD, widget_crd(size=NUMBER), BRANCH)

    def fetch_all(checkout):
        checkout.git("fetch", "--unshallow", "origin", "+refs/heads/*:refs/remotes/origin/*")

    def lose_access(checkout):
        checkout.git("remote", "set-url", "origin", checkout / "nowhere")

    runner.run(mode="check", prepare=lose_access, expect=2)
    assert "`fetch-depth: 0`" in runner.summary
    outputs = runner.run(mode="check", prepare=lambda it: (fetch_all(it), lose_access(it)))
    assert outputs["verdict"] == "safe"

    def main_moves_on(checkout):
        fetch_all(checkout)
        push(prod, "apps/two.yaml", manifest({"colour": "red"}, name="two"))

    assert runner.run(mode="check", prepare=main_moves_on, expect=1)["verdict"] == "unsafe"


def test_conflict_with_the_base_is_red(prod, runner, github):
    push(prod, "apps/one.yaml", manifest({"size": 2}), BRANCH)
    push(prod, "apps/one.yaml", manifest({"size": 3}))
    assert runner.run(expect=2)["verdict"] == "unknown"
    assert github.statuses[runner.head]["state"] == "failure"
    assert "conflicts" in github.comments[0]["body"]


def test_push_to_the_default_branch_is_compared_with_what_it_replaced(prod, runner):
    runner.branch = "main"
    before = push(prod, CRD, widget_crd(size=NUMBER))
    push(prod, "notes.txt", "A second commit in the same push.")
    assert runner.run(MAIN | {"before": before}, expect=1)["verdict"] == "unsafe"


@pytest.mark.parametrize("adds_a_commit", [False, True])
def test_forced_push_deletes_what_the_dropped_commits_brought(prod, runner, adds_a_commit):
    runner.branch = "main"
    start = push(prod, "infra/gadget.yaml", crd("gadget"))
    dropped = prod.git("rev-parse", "HEAD")
    prod.git("reset", "--hard", start)
    if adds_a_commit:
        prod.commit("Another")
    prod.git("push", "--force", "origin", "main")
    event = MAIN | {"before": dropped, "after": runner.head}
    assert runner.run(event, expect=1)["verdict"] == "unsafe"
    assert "gadgets.acme.example" in runner.summary
    assert not (prod / "../runner/.git/MERGE_HEAD").exists()


@pytest.mark.parametrize("before", ["0" * 40, "1" * 40], ids=["first-push", "commit-is-gone"])
def test_push_with_nothing_to_compare_with_is_unknown(runner, github, before):
    runner.branch = "main"
    assert runner.run(MAIN | {"before": before}, expect=1)["verdict"] == "unknown"
    assert "nothing to compare with" in runner.summary
    assert github.statuses[runner.head]["state"] == "failure"
    assert runner.run(MAIN | {"before": before}, strict="false")["verdict"] == "unknown"


def test_run_by_hand_with_no_change_passes_but_vouches_for_nothing(runner, github):
    runner.branch = "main"
    assert runner.run(MAIN)["verdict"] == "unknown"
    assert "Nothing to compare" in runner.summary and github.statuses == {}


def test_edit_by_an_earlier_step_is_a_change(runner):
    runner.branch = "main"
    outputs = runner.run(MAIN, prepare=lambda it: it.write(CRD, widget_crd(size=NUMBER)), expect=1)
    assert outputs["verdict"] == "unsafe"


def test_checkout_of_the_base_in_place_of_the_change_is_refused(prod, runner):
    push(prod, CRD, widget_crd(size=NUMBER), BRANCH)
    event = PUSH | {"after": runner.head}
    runner.branch = "main"
    assert runner.run(event, expect=2)["verdict"] == "unknown"
    assert "Remove `ref`" in runner.summary
    runner.branch = BRANCH
    assert runner.run(event, expect=1)["verdict"] == "unsafe"


@pytest.mark.parametrize("event", [PUSH, pull_request("o/r")], ids=["push", "pull-request"])
def test_empty_commit_with_a_trailer_lets_the_branch_through(prod, runner, github, event):
    push(prod, "infra/gadget.yaml", crd("gadget"))
    push(prod, "infra/gadget.yaml", crd("lever"), BRANCH)
    runner.run(event, expect=1)
    trailer = "Vendor-Crds-Accept: crd-removed:gadgets.acme.example"
    prod.git("commit", "--allow-empty", "-m", "No Gadget is left", "--trailer", trailer)
    prod.git("push", "origin", BRANCH)
    runner.run(event)
    assert github.statuses[runner.head]["state"] == "success"
    assert prod.git("rev-parse", "--short", "HEAD") in github.comments[0]["body"]
