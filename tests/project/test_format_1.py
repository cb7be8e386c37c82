"""A tree written by the first release. Never regenerate it: every later version must read it.

Its files end in `.frozen`, so that no search from the project's root takes them for real ones.
"""

from pathlib import Path

import pytest

FROZEN = Path(__file__).with_name("format-1")


@pytest.fixture
def thawed(repo):
    for file in FROZEN.rglob("*.frozen"):
        repo.write(file.relative_to(FROZEN).with_suffix(""), file.read_bytes())
    return repo


def test_passes_check_unchanged(thawed):
    outcome = thawed.refuses("check", expect=0)
    assert outcome.findings() == []
    assert outcome.json["summary"] == "Up to date: 4 sources, 4 CRDs."


def test_sync_has_nothing_to_do(thawed, upstream):
    assert thawed.refuses("sync", expect=0).json["changed"] is False
    assert upstream.seen == []
