import ast
import re
from functools import cache
from pathlib import Path

from tests.support.needs import PROJECT
from tests.support.repo import Repo
from vendor_crds.rules import RULES
from vendor_crds.sync.upstream.fetcher import KINDS

PACKAGE = PROJECT / "vendor_crds"
SOURCES = sorted(PACKAGE.rglob("*.py"))


@cache
def imports(file):
    return list(each_import(file))


def each_import(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{it.name}".split(".") for it in node.names)
        elif isinstance(node, ast.Import):
            yield from (it.name.split(".") for it in node.names)


def test_imports_run_down_the_table_in_the_docs():
    rows = re.findall(
        r"(?m)^\| `(\w+)(?:/|\.py)` \|", (PROJECT / "docs/architecture.md").read_text()
    )
    layers = ["__main__", *rows, "__init__", "__version__"]
    for file in SOURCES:
        own = layers.index(Path(file.relative_to(PACKAGE).parts[0]).stem)
        for name in imports(file):
            assert name[0] != "vendor_crds" or layers.index(name[1]) >= own, (file, name)


def test_each_parser_and_engine_sits_behind_one_module():
    homes = {"yaml": "yamlio", "git": "commit", "re2": "patterns", "packaging": "versions"}
    for library, home in homes.items():
        assert {it.stem for it in SOURCES for name in imports(it) if name[0] == library} == {home}


def test_every_rule_is_used():
    code = "".join(it.read_text() for it in SOURCES if it.name != "rules.py")
    assert [rule for rule in RULES if f'"{rule}"' not in code] == []


def test_every_kind_of_address_has_its_module():
    assert all(
        "def fetch(" in (PACKAGE / f"sync/upstream/{it}.py").read_text() for it in KINDS.values()
    )


def test_search_from_the_root_finds_only_the_shipped_pins(repo):
    sources = Repo(PROJECT, repo.env).run("list").json["sources"]
    assert {it["file"] for it in sources} == {"setup/crds/kustomization.yaml"}
    assert len({it["dependency"] for it in sources}) == 4
