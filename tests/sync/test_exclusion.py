import json
import os
import time

from vendor_crds.files.exclusion import exclusion

NAMES = ["a.1.yaml", "a.x.yaml", "b/a", "b/c/a", "b/c/d/e.md", "c/b/a", "-", "]", "[", "a b", "*"]
PATTERNS = [
    *("a", "/a", "b/", "/b", "b/a", "b/*", "b/**", "**/c", "b/**/a", "**/c/**", "**", "*/", "**/"),
    *("*.[[:digit:]].yaml", "*.[![:digit:]].yaml", "[[:punct:]]", "[]]", "[a-]", "[!a-c]", "[^-]"),
    *("[", "[]", "\\[", "\\*", "a\\ b", "a ", "/", "#a", "?", "b/**/", "a**l", "[[:nothing:]]"),
]


def test_patterns_mean_what_they_do_to_git(repo):
    for pattern in PATTERNS:
        repo.write(".gitignore", f"{pattern}\n")
        asked = "".join(f"./{name}\n" for name in NAMES)
        found = repo.execute("git", "check-ignore", "--stdin", input=asked, expect=None).output
        excluded = filter(exclusion([pattern], ""), NAMES)
        assert [f"./{name}" for name in excluded] == found.splitlines(), pattern


def test_what_an_exclamation_mark_brings_back():
    assert not exclusion(["b/", "!b/a"], "")("b/a")
    assert not exclusion(["b/", "!b/c/"], "")("b/c/a")
    assert exclusion(["*.md", "!b/"], "")("b/e.md")
    assert exclusion(["!b/a", "b/"], "")("b/a")


def test_many_stars_are_quick():
    start = time.process_time()
    assert not exclusion(["*a" * 50 + "*[b]", "**/a/" * 25 + "[b]"], "")("a/" * 50 + "a" * 200)
    assert time.process_time() - start < 0.5


def test_many_patterns_and_a_name_that_is_not_utf_8(prod):
    patterns = [f"apps/team-{n}/**/*.example.yaml" for n in range(3000)] + ["*.[[:digit:]].yaml"]
    prod.write("vendor-crds.toml", f"exclude = {json.dumps(patterns)}")
    prod.write(os.fsdecode(b"caf\xe9.txt"), "")
    prod.write("apps/broken.1.yaml", "{")
    prod.write("apps/team-2999/a/broken.example.yaml", "{")
    assert not prod.run("validate").findings()
