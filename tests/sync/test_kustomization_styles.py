import random
import re

import pytest

from tests.support.samples import WIDGETS, bundle, crd, names_in, release, source

pytestmark = pytest.mark.sampled

ENTRY = re.compile(r""" *- +["']?(\./)?vendor/\S+""")
PROSE = [
    "",
    "# ┌────────┐",
    "# - https://github.com/acme/old/releases/download/v0.1.0/crds.yaml",
    "# yaml-language-server: $schema=https://json.schemastore.org/kustomization",
    "# see https://github.com/acme/widgets/issues/1 for why",
]
PATCHES = f"""patches:
- target: {{kind: None}}
  patch: |-
    # renovate: datasource=github-releases depName=in/scalar
    # {release(project="never")}
    - {{op: remove, path: /x}}"""


def random_kustomization(rng, project_prefix):
    indent, quote = " " * rng.choice([0, 2, 3, 4]), rng.choice(["", '"', "'"])

    def comment(text):
        return rng.choice([indent, indent, ""]) + text if text else ""

    lines = [
        *rng.choice([[], ["---"]]),
        "kind: Kustomization",
        rng.choice(["resources:", "resources:\t# all"]),
    ]
    for name in rng.sample("abc", rng.randint(1, 3)):
        lines += map(comment, rng.sample(PROSE, rng.randint(0, 2)))
        if name == "b":
            lines += [comment("# https://github.com/acme/b/issues/7"), f"{indent}- local.yaml"]
        lines.append(comment(rng.choice(["# renovate: depName=a/b", "#renovate-raw: x"])))
        lines.append(
            comment(rng.choice(["# ", "#", "# crd-url: "]) + release(project=project_prefix + name))
        )
        if rng.random() < 0.5:
            lines.append(comment("# vendor-crds: split"))
        elif rng.random() < 0.5:
            lines.append(f"{indent}- {quote}./vendor/{name}.yaml{quote}")
    lines += rng.choice([[], PATCHES.split("\n")])
    end = rng.choice(["\n", "\r\n"])
    return rng.choice(["", "\ufeff"]) + end.join(lines) + rng.choice([end, ""])


def without_entries(text):
    """Everything else, with each line's end, and whether the file ends in one."""
    lines = (text + ("" if text.endswith("\n") else "\r\n" if "\r" in text else "\n")).split("\n")
    return [line for line in lines if not ENTRY.match(line)], text.endswith("\n")


@pytest.mark.parametrize("seed", range(3))
def test_only_resource_lines_change_and_a_second_sync_changes_nothing(repo, upstream, seed):
    rng = random.Random(seed)
    files = [f"k{number}/kustomization.yaml" for number in range(40)]
    for name in "abc":
        upstream[release(project=name)] = bundle(f"{name}m", f"{name}d", f"{name}x")
        upstream[release("v2.0.0", name)] = bundle(f"{name}m", f"{name}a", f"{name}z")
    for file in files:
        repo.write(file, random_kustomization(rng, ""))
        repo.write(file.replace("kustomization", "local"), crd("local"))
    for tag in ("v1.0.0", "v2.0.0"):
        before = {file: repo.read(file).replace("v1.0.0", tag) for file in files}
        for file in files:
            repo.write(file, before[file])
        repo.run("sync", "--allow-removal")
        for file in files:
            assert without_entries(repo.read(file)) == without_entries(before[file])
            assert "\r" not in before[file] or not re.search(r"(?<!\r)\n", repo.read(file))
        repo.refuses("sync", "--refresh", expect=0)
        repo.run("check")
    for number in range(0, 40, 8):
        sources = repo.run("list", f"k{number}").json["sources"]
        expected = {name for listed in sources for name in listed["crds"]}
        assert set(names_in(repo.build(f"k{number}"))) - {"locals.acme.example"} == expected


def test_kept_entries_stay_and_new_ones_join_in_order(repo, upstream):
    upstream[release()] = bundle("b", "d", "f")
    upstream[release("v2.0.0")] = bundle("a", "b", "c", "f")
    repo.declare(source(options="split allow-removal=*"), "- local.yaml")
    repo.write("local.yaml", crd("local"))
    repo.run("sync")
    entry = "  - ./vendor/acme_widgets/{}s.acme.example.yaml".format
    repo.edit(
        entry("d"), f"{entry('d')}  # my remark\n  # https://github.com/acme/widgets/issues/3"
    )
    assert len(repo.run("list").json["sources"]) == 1
    repo.edit("v1.0.0", "v2.0.0")
    repo.run("sync")
    assert repo.read().splitlines()[6:] == [
        *map(entry, "abc"),
        "  # my remark",
        "  # https://github.com/acme/widgets/issues/3",
        entry("f"),
        "  - local.yaml",
    ]
    repo.run("check")


RECOGNISED = {
    "bare-above-vendor-entry": ([f"# {release()}", f"- {WIDGETS}"], [4]),
    "nearest-bare-wins": (["# https://acme.example/docs", f"# {release()}", f"- {WIDGETS}"], [5]),
    "annotated-wins": ([source(), "# docs: https://acme.example/docs", f"- {WIDGETS}"], [5]),
    "options-alone": ([f"# {release()}", "# vendor-crds: split"], [4]),
    "trailing-remark": (["# renovate: x", f"# {release()} # until the next major"], [5]),
    "link-above-local": (["# https://github.com/acme/widgets/issues/1", "- release.yaml"], []),
    "link-above-remote": ([source("https://acme.example/notes"), f"- {release()}"], []),
    "sentences": (["# Renovate cannot bump it:", f"# {release()}", "# Vendor CRDs: later"], []),
    "disabled": (["# renovate: x", f"# - {release()}"], []),
}


@pytest.mark.parametrize(("lines", "expected"), RECOGNISED.values(), ids=RECOGNISED)
def test_which_comments_are_sources(repo, lines, expected):
    repo.declare(*lines)
    assert [listed["line"] for listed in repo.run("list").json["sources"]] == expected


def test_empty_flow_list_is_opened_and_a_full_one_explained(repo, upstream):
    upstream[release()] = crd()
    repo.write("kustomization.yaml", f"resources: [a.yaml]\n{source()}\n")
    assert "block list" in repo.refuses("sync").one("kustomization-invalid")["message"]
    repo.edit("[a.yaml]", "[] # none yet")
    repo.run("sync")
    assert repo.read() == f"resources: # none yet\n{source()}\n- ./{WIDGETS}\n"


def test_new_source_above_a_bare_one_leaves_it_its_file(repo, upstream):
    upstream[release()], upstream[release(project="gears")] = crd(), crd("gear")
    repo.declare(f"# {release()}", f"- {WIDGETS}")
    repo.run("sync")
    repo.declare(source(release(project="gears")), f"# {release()}", f"- {WIDGETS}")
    repo.run("sync")
    assert repo.read(WIDGETS) == crd()
    assert [listed["state"] for listed in repo.run("list").json["sources"]] == ["current"] * 2
