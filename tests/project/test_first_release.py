"""What the first release offered. Never regenerate the record: later versions must offer it all."""

import json
from pathlib import Path

from tests.project import interface
from tests.support import needs

RECORD = json.loads(Path(__file__).with_name("first-release.json").read_text())


def lost(recorded, offered):
    return [
        (group, entry)
        for group, entries in recorded.items()
        for entry in entries
        if entry not in offered.get(group, [])
    ]


def test_every_command_and_flag_is_still_offered(repo):
    assert lost(RECORD["command line"], interface.command_line(repo)) == []


def test_action_hooks_and_rules_keep_their_names():
    assert lost(RECORD["names"], interface.published_names(needs.PROJECT)) == []


def test_reports_keep_their_keys_types_and_exit_status(repo, upstream):
    needs.programs("kustomize")
    assert lost(RECORD["json"], interface.json_reports(repo, upstream)) == []
