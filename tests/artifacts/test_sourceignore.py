import itertools
import os
import random
import subprocess
import tarfile
import time
from pathlib import Path

import pytest

from tests.support import needs
from vendor_crds.artifacts.artifact import Artifact, File
from vendor_crds.artifacts.sourceignore import without_ignored
from vendor_crds.files.trees import WorkTree

GIT_FILES = [".gitignore", "a/.gitattributes", "a/.git/config"]
OTHER_DEFAULTS = [
    ".github/ci.yaml",
    "a/.sops.yaml",
    "a/logo.png",
    "a.zip/b.yaml",
    "cloudbuild.yaml",
]


def artifact(names, texts=None):
    contents = dict.fromkeys(names, "") | (texts or {})
    tree = WorkTree({Path("/", name): text.encode() for name, text in contents.items()})
    return Artifact({name: File(tree, Path("/", name)) for name in contents})


def dropped(source, ignore=None):
    return set(source.names) - set(without_ignored(source, ignore).names)


def test_an_artifact_that_loses_nothing_is_returned_itself():
    source = artifact(["a.yaml", "a/.github", "png", "a.tgz"], {"not.sourceignore": "*"})
    assert without_ignored(source) is source
    assert without_ignored(source, "other") is source


@pytest.mark.parametrize(
    ("texts", "ignore", "defaults_apply"),
    [
        ({}, None, True),
        ({".sourceignore": "# a comment\n \n"}, "", True),
        ({"deep/down/.sourceignore": "other"}, None, False),
        ({}, "[malformed", False),
    ],
)
def test_any_pattern_switches_off_the_defaults_but_for_git_files(texts, ignore, defaults_apply):
    source = artifact(["a.yaml", *GIT_FILES, *OTHER_DEFAULTS], texts)
    assert dropped(source, ignore) == set(GIT_FILES + OTHER_DEFAULTS * defaults_apply)


def test_deeper_files_win_and_the_spec_wins_over_all():
    texts = {".sourceignore": "*.md\r\n!.gitignore\r\n", "a/.sourceignore": "!/*.md\nx.yaml"}
    source = artifact(["r.md", "a/r.md", "a/b/r.md", "ab/x.yaml", "a/x.yaml", ".gitignore"], texts)
    assert dropped(source) == {"r.md", "a/b/r.md", "a/x.yaml"}
    assert dropped(source, "!x.yaml\n/a/r.md") == {"r.md", "a/b/r.md", "a/r.md"}


def test_a_file_can_be_included_again_below_an_excluded_folder():
    source = artifact(["apps/prod/a.yaml", "apps/test/a.yaml", "README.md"])
    assert without_ignored(source, "/*\n!/apps/prod/").names == ["apps/prod/a.yaml"]


def some_pattern(rng):
    pieces = ["a", "b", "ab", "*", "*", "**", "**", "*.md", "a*", "?", "[!a]", "[^a]", "a**", "["]
    pattern = "/".join(rng.choices(pieces, k=rng.choice([1, 1, 2, 2, 3])))
    return rng.choice(["", "", "!"]) + rng.choice(["", "/"]) + pattern + rng.choice(["", "/", " "])


def test_patterns_match_as_in_flux(tmp_path):
    needs.programs("flux")
    folders = [path for depth in range(4) for path in itertools.product("ab", repeat=depth)]
    names = ["/".join((*folder, file)) for folder in folders for file in ("ab", "c", "a.md")]
    for name in names:
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "source" / name).touch()
    env = {"PATH": os.environ["PATH"], "KUBECONFIG": os.devnull}
    rng = random.Random(1)
    for _ in range(40):
        patterns = [some_pattern(rng) for _ in range(rng.randint(1, 4))]
        command = ["flux", "build", "artifact", "--path", tmp_path / "source"]
        command += ["--output", tmp_path / "out.tgz", "--ignore-paths=" + ",".join(patterns)]
        subprocess.run(command, env=env, check=True, capture_output=True)
        with tarfile.open(tmp_path / "out.tgz") as archive:
            expected = sorted(member.name for member in archive if member.isfile())
        assert without_ignored(artifact(names), "\n".join(patterns)).names == expected, patterns


def test_many_files_and_many_stars_are_quick():
    source = artifact([f"apps/{n // 10}/{n}.yaml" for n in range(20_000)] + ["logo.png"])
    deep = artifact(["a/" * 50 + "a" * 200])
    start = time.process_time()
    assert len(without_ignored(source).names) == 20_000
    assert dropped(deep, "*a" * 50 + "b\n" + "**/a/" * 25 + "b") == set()
    assert time.process_time() - start < 0.5
