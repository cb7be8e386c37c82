import re
import shutil
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.installing import pip_env
from tests.support.needs import PROJECT

PINNED = (PROJECT / "vendor_crds/action/requirements.txt").read_text()


def test_pins_match_pyproject():
    """After a change of dependencies, run `make requirements`."""
    entries = [line for line in PINNED.replace("\\\n", "").splitlines() if line[0] != "#"]
    assert all("--hash=sha256:" in entry for entry in entries) and "://" not in PINNED
    pins = dict(entry.split()[0].split("==") for entry in entries)
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    waiting = [Requirement(line) for line in project["dependencies"]]
    for requirement in waiting:
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier
    needed = set()
    while waiting:
        requirement = waiting.pop()
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            needed.add(canonicalize_name(requirement.name))
            waiting += map(Requirement, metadata.requires(requirement.name) or [])
    assert needed == set(pins)


def test_action_needs_no_other_action():
    # A runner downloads each one, also for a step that it skips.
    assert "uses:" not in (PROJECT / "action.yml").read_text()


@pytest.mark.parametrize("name", ["vendor-crds-update.yml", "vendor-crds-check.yml"])
def test_workflows_pin_other_actions_by_commit(name):
    used = re.findall(r" uses: (\w\S+)", (PROJECT / ".github/workflows" / name).read_text())
    assert used and all(re.search(r"@[0-9a-f]{40}$", action) for action in used)


@pytest.mark.slow
def test_wheel_with_another_hash_is_refused(repo):
    (repo / "vendor_crds/action").mkdir(parents=True)
    shutil.copy(PROJECT / "vendor_crds/action/install.sh", repo / "vendor_crds/action")
    pin = re.search(r"^idna==\S+", PINNED, re.MULTILINE)[0]
    repo.write("vendor_crds/action/requirements.txt", f"{pin} --hash=sha256:{'0' * 64}\n")
    outcome = repo.execute("bash", "vendor_crds/action/install.sh", "venv", env=pip_env(), expect=2)
    assert "DO NOT MATCH THE HASHES" in outcome.errors and "::error " in outcome.output
