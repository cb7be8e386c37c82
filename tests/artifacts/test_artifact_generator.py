import io
import tarfile
from pathlib import Path

import pytest
import yaml

from vendor_crds.artifacts.artifact import Artifact, File
from vendor_crds.artifacts.artifact_generator import generate
from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Failure


def artifact(contents):
    tree = WorkTree({Path("/repo", name): content for name, content in contents.items()})
    return Artifact({name: File(tree, Path("/repo", name)) for name in contents})


def tarball(name, kind=tarfile.REGTYPE):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.type, member.size = kind, 4 if kind == tarfile.REGTYPE else 0
        archive.addfile(member, io.BytesIO(b"a: 1"))
    return packed.getvalue()


SOURCES = {
    "repo": artifact(dict.fromkeys(["top.yaml", "apps/a.yaml", "apps/x.md", "apps/b/c.yaml"], b"")),
    "values": artifact(
        {
            "base/sub/v.yaml": b"image: {name: a, tag: 1}\nports: [1, 2]\n---\ndebug: yes\n",
            "prod/sub/v.yaml": b"image: {tag: '2'}\nports: [3]\n",
            "list.yaml": b"[1]",
            "broken.yaml": b"a: [",
        }
    ),
    "packed": artifact(
        {
            "good/deep/app.TGZ": tarball("./app/a.yaml"),
            "good/notes.txt": b"",
            "escape.tgz": tarball("../a.yaml"),
            "link.tgz": tarball("a.yaml", tarfile.SYMTYPE),
            "text.tgz": b"PK",
        }
    ),
    "other": artifact({".sourceignore": b"*.yaml", "a.yaml": b"", "logo.png": b""}),
}


def copy(source, target="", **more):
    return {"from": f"@{source}", "to": f"@artifact/{target}", **more}


def run(*operations):
    return generate({"name": "app", "copy": list(operations)}, SOURCES)


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("top.yaml", "", "top.yaml"),
        ("top.yaml", "out", "out"),
        ("./apps/a.yaml", "out/", "out/a.yaml"),
        ("apps/b", "out", "out/b/c.yaml"),
        ("apps/b/", "out/", "out/b/c.yaml"),
        ("apps/**", "out", "out/a.yaml out/b/c.yaml out/x.md"),
        ("apps/*", "", "apps/a.yaml apps/b/c.yaml apps/x.md"),
        ("apps/*.yaml", "out/", "out/apps/a.yaml"),
        ("**/*.yaml", "", "apps/a.yaml"),
        ("*/b/**", "", "apps/b/c.yaml"),
        ("./*.yaml", "", "top.yaml"),
        ("**", "", "apps/a.yaml apps/b/c.yaml apps/x.md top.yaml"),
        ("", "o", "o/apps/a.yaml o/apps/b/c.yaml o/apps/x.md o/top.yaml"),
    ],
)
def test_files_land_where_the_controller_puts_them(source, target, expected):
    assert run(copy(f"repo/{source}", target)).names == expected.split()


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.yaml", "x.md"),
        ("b", "a.yaml x.md"),
        ("b/**", "a.yaml x.md"),
        ("apps/b/*", "a.yaml x.md"),
        ("**/c.*", "a.yaml x.md"),
        ("{a,x}.{md,y{a,}ml}", "b/c.yaml"),
        ("[!a].*", "a.yaml"),
        ("b/", "a.yaml b/c.yaml x.md"),
    ],
)
def test_exclusions(pattern, expected):
    assert run(copy("repo/apps/**", exclude=[pattern])).names == expected.split()
    in_folder = [f"apps/{name}" for name in expected.split()]
    assert run(copy("repo/apps", exclude=[pattern])).names == in_folder


def test_later_copies_win_and_files_still_lead_to_the_source():
    result = run(
        copy("repo/apps/**", "out"),
        copy("repo/top.yaml", "out/a.yaml"),
        copy("repo/top.yaml", "out/b"),
        copy("repo/apps/x.md", "out/a.yaml", exclude=["*.md"]),
    )
    top = SOURCES["repo"].files["top.yaml"]
    assert result.files["out/a.yaml"] is result.files["out/b/top.yaml"] is top


def test_the_result_loses_the_default_exclusions_and_no_more():
    assert run(copy("other/**")).names == [".sourceignore", "a.yaml"]


def test_merge_joins_maps_and_replaces_lists():
    result = run(
        copy("values/base/sub/v.yaml", strategy="Merge"),
        copy("values/prod/sub/**", strategy="Merge"),
    )
    expected = {"image": {"name": "a", "tag": "2"}, "ports": [3], "debug": True}
    assert yaml.safe_load(result.read("v.yaml")) == expected
    address = "@values/base/sub/v.yaml merged with @values/prod/sub/v.yaml"
    assert result.files["v.yaml"].address == address


def test_merge_overwrites_the_files_of_a_matched_folder():
    result = run(copy("values/base/**"), copy("values/prod/**", strategy="Merge"))
    assert result.files["sub/v.yaml"] is SOURCES["values"].files["prod/sub/v.yaml"]


@pytest.mark.parametrize("source", ["good/deep/app.TGZ", "good/**", "**/app.{TGZ,zip}"])
def test_extract_unpacks_tarballs_and_passes_over_the_rest(source):
    result = run(copy(f"packed/{source}", "out", strategy="Extract"))
    assert result.names == ["out/app/a.yaml"]
    assert result.read("out/app/a.yaml") == b"a: 1"
    assert result.files["out/app/a.yaml"].address == "app/a.yaml in @packed/good/deep/app.TGZ"


@pytest.mark.parametrize(
    ("operation", "rule", "words"),
    [
        ("text", "build-failed", "must start with"),
        (copy("nobody/a"), "build-failed", "no source has the alias"),
        (copy("repo/gone"), "build-failed", "no such file"),
        (copy("repo/../repo/top.yaml"), "build-failed", "no such file"),
        (copy("repo//repo/top.yaml"), "build-failed", "no such file"),
        (copy("repo/../*"), "build-failed", "nothing in the source matches"),
        (copy("repo/[a"), "build-failed", "malformed"),
        (copy("repo/*.yaml", exclude=["top.*"]), "build-failed", "every match is excluded"),
        (copy("repo/top.yaml", "a/../../b"), "build-failed", "leads out"),
        (copy("repo/top.yaml", "/etc/"), "build-failed", "leads out"),
        (copy("repo/top.yaml", ".."), "build-failed", "cannot become a file"),
        (copy("repo/apps", "first"), "build-failed", "cannot become a folder"),
        (copy("values/list.yaml", "first", strategy="Merge"), "build-failed", "mappings"),
        (copy("values/broken.yaml", "first", strategy="Merge"), "build-failed", "not valid YAML"),
        (copy("packed/good", strategy="Extract"), "build-failed", "not a folder"),
        (copy("repo/top.yaml", strategy="Extract"), "build-failed", "ends in .tar.gz"),
        (copy("packed/text.tgz", strategy="Extract"), "build-failed", "no gzip"),
        (copy("packed/escape.tgz", "a", strategy="Extract"), "build-failed", "leads out"),
        (copy("packed/good/**", "..", strategy="Extract"), "build-failed", "leads out"),
        (copy("packed/link.tgz", strategy="Extract"), "not-built", "the link"),
        (copy("repo/apps", strategy="Zip"), "not-built", "the strategy `Zip`"),
        (copy("repo/gone", optional=True), "not-built", "the field `optional`"),
        (copy("repo/apps", exclude=["{a,b}" * 50]), "not-built", "the pattern"),
    ],
)
def test_what_cannot_be_copied_says_why(operation, rule, words):
    with pytest.raises(Failure, match=words) as failure:
        run(copy("repo/top.yaml", "first"), operation)
    assert failure.value.finding.rule == rule
