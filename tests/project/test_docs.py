import re
import shlex

import pytest

from tests.support.needs import PROJECT
from vendor_crds.arguments import COMMANDS
from vendor_crds.options import NAMES
from vendor_crds.rules import RULES

README = (PROJECT / "README.md").read_text()
PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")]


def page(name):
    return (PROJECT / "docs" / name).read_text()


def test_findings_page_has_every_rule_and_no_other():
    rules = page("findings.md").partition("## Rules")[2]
    assert sorted(re.findall(r"(?m)^\| `([a-z-]+)` \|", rules)) == sorted(RULES)


def test_every_option_is_documented():
    assert [name for name in NAMES if f"`{name}" not in page("sources.md")] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_documented(repo, command):
    flags = set(re.findall(r"(?m)^  (--[a-z-]+)", repo.text(command, "--help")))
    assert f"`{command}" in page("commands.md")
    assert [flag for flag in flags if f"`{flag}" not in page("commands.md")] == []


@pytest.mark.parametrize("file", PAGES, ids=lambda it: it.name)
def test_links_lead_somewhere(file):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", file.read_text()):
        path = file.parent / target if target else file
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in (
                re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings
            )


def test_readme_shows_real_output_and_its_offline_commands_run(repo):
    def without_hashes(text):
        return re.sub(r"Committed \w+", "Committed", text)

    played = without_hashes(repo.text("demo", "played"))
    [shown] = re.findall(r"```console\n(.*?)```", README, re.DOTALL)
    assert without_hashes(shown) in played

    blocks = "".join(re.findall(r"```sh\n(.*?)```", README, re.DOTALL))
    lines = re.findall(r"(?m)^vendor-crds ([^#\n]*)", blocks)
    offline = [it for it in map(shlex.split, lines) if it[0] not in ("apply", "add")]
    statuses = {
        it[0]: repo.execute("vendor-crds", *it, cwd="played", expect=None).status for it in offline
    }
    # The demo leaves two manifests broken.
    assert {name for name, status in statuses.items() if status} == {"validate"}
    assert statuses["validate"] == 1 and len(statuses) > 6
