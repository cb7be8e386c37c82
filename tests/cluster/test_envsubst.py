import os
import random
import re
import shutil
import subprocess
import time

import pytest

from tests.support import needs
from vendor_crds.controllers.kustomization.envsubst import Unknown, expand
from vendor_crds.findings import Failure

VARIABLES = {
    "PATHS": "a/b.c/a-b.tar.gz",
    "WORD": "Banana",
    "ODD": "a$b\\c}*[x]${WORD}",
    "EMPTY": "",
    "TWO": "2",
    "STAR": "*a",
    "größe": "Straße İΣ",
    "BACK": "-3",
}
NAMES = ["PATHS", "PATHS", "WORD", "WORD", "ODD", "EMPTY", "TWO", "STAR", "UNSET"]
PATTERN_PIECES = [*"aab.B/n***??", "[a-c]", "[^a]", "]c-a[", "[z-a]", "[!a]", "[a-]", "\\*", "["]
TEXT_PIECES = [*"ab/:#%$\\{ é", "$$", "\\/", "\\\\", "$WORD"]
MALFORMED = [
    *("${}", "${A", "${A-d}", "${A+d}", "${a.b}", "${A[@]}", "${ A}", "${A²}", "${#}", "${#A:-d}"),
    *("${A:}", "${A::1}", "${A:1:}", "${A:é}", "${A#}", "${A#a${B}}", "${A/a}", "${A///b}"),
    *("${A^^^}", "${A^a}", "${A:-${B}", "${A/a/${B}c}", "${WORD:1:-1}"),
]


def flux(text, *flags):
    needs.programs("flux")
    env = VARIABLES | {"KUBECONFIG": os.devnull}
    command = [shutil.which("flux"), "envsubst", *flags]
    return subprocess.run(command, input=text, env=env, capture_output=True, encoding="utf-8")


def failure(text, lookup=VARIABLES.get):
    with pytest.raises(Failure) as caught:
        expand(text, lookup)
    return caught.value.finding


def some_expression(rng, depth=0):
    def argument(pieces):
        if depth < 2 and rng.random() < 0.2:
            return some_expression(rng, depth + 1)
        return "".join(rng.choices(pieces, k=rng.randint(1, 3)))

    def number():
        return rng.choice(["0", "1", "3", "99", "x", " 1", "02", "${TWO}", "9" * 20])

    forms = [
        lambda: "",
        lambda: rng.choice([",", ",,", "^", "^^", ",^"]),
        lambda: (
            rng.choice(["=", ":=", ":-", ":?", ":+"])
            + "".join(argument(TEXT_PIECES) for _ in range(rng.randint(0, 2)))
        ),
        lambda: ":" + rng.choice([number(), "${BACK}"]) + rng.choice(["", f":{number()}", "::+1"]),
        lambda: rng.choice(["#", "##", "%", "%%"]) + argument(PATTERN_PIECES),
        lambda: (
            rng.choice(["/", "//", "/#", "/%"])
            + rng.choice([*"aaB}*z", "\\/", "$$", "\\\\", "${EMPTY}", argument(TEXT_PIECES)])
            + rng.choice(["/", "//"])
            + rng.choice(["", argument(TEXT_PIECES)])
        ),
    ]
    name = rng.choice(NAMES)
    return "${#" + name + "}" if rng.random() < 0.05 else "${" + name + rng.choice(forms)() + "}"


@pytest.fixture(scope="module")
def generated():
    """Lines with their expansions, or None where they are refused. The CLI reads line by line."""
    rng = random.Random(1)
    lines = ["${größe^^} ${größe,,} ${#größe} ${größe:4:2} ${größe%Σ} ${größe//${EMPTY}/-}"]
    for _ in range(6000):
        before, after = rng.choices([""] * 10 + TEXT_PIECES, k=2)
        lines.append(before + some_expression(rng) + after)
    expansions = {}
    for line in lines:
        try:
            expansions[line] = expand(line, VARIABLES.get)
        except Failure:
            expansions[line] = None
    return expansions


def test_every_form_expands_as_in_flux(generated):
    ours = {line: expansion for line, expansion in generated.items() if expansion}
    assert len(ours) > 3000
    run = flux("\n".join(ours))
    assert run.stderr == ""
    for line, expected in zip(ours, run.stdout.splitlines(), strict=True):
        assert ours[line].text == ours[line].marked == expected, line


def test_what_is_refused_fails_in_flux(generated):
    refused = [line for line, expansion in generated.items() if not expansion]
    for line in MALFORMED + refused[:8]:
        assert failure(line).rule == "build-failed"
        assert flux(line).returncode != 0, line


def test_unset_names_what_strict_mode_fails_on(generated):
    passing = [line for line, expansion in generated.items() if expansion and not expansion.unset]
    assert flux("\n".join(passing), "--strict").returncode == 0
    for line in (
        "${UNSET}",
        "${WORD:-${UNSET}}",
        "${WORD/a/${UNSET}}",
        "${EMPTY}${OTHER=}${UNSET}",
    ):
        named = re.findall(r'not set.*"(\w+)"', flux(line, "--strict").stderr)
        assert list(expand(line, VARIABLES.get).unset) == named == ["UNSET"]


def test_a_function_of_an_unset_variable_counts_as_unset():
    """The controller's strict mode fails on these. The flux 2.8 CLI's does not."""
    assert expand("${#A}${B^^}${C:1}${D%x}${E/a/b}${F:+x}", {}.get).unset == set("ABCDE")


def test_an_expression_may_span_lines():
    assert expand("a: ${A:=one\n  two}\n", {}.get).text == "a: one\n  two\n"


@pytest.mark.parametrize(
    ("source", "text", "marked"),
    [
        ("a${SECRET}b", "a<s>b", "a<s>b"),
        ("${SECRET^^} ${#SECRET} ${SECRET:=d}", "<s> <s> <s>", "<s> <s> <s>"),
        ("${MAYBE} ${MAYBE:1}", "<m> <m>", "<m> <m>"),
        ("${MAYBE:=${WORD}s}", "Bananas", "<m>"),
        ("${MAYBE:=}", "", "<m>"),
        ("${WORD/a/${SECRET}}", "<s>", "<s>"),
        ("${WORD:=${SECRET}}", "Banana", "Banana"),
        ("${UNSET:=a${SECRET}}", "<s>", "<s>"),
        ("${UNSET:=a${MAYBE:=b}}", "ab", "<m>"),
    ],
)
def test_unknown_values_leave_their_placeholder(source, text, marked):
    unknown = {"SECRET": Unknown("<s>"), "MAYBE": Unknown("<m>", may_be_unset=True)}
    used = set(re.findall("[A-Z]+", source))
    assert expand(source, (VARIABLES | unknown).get) == (text, marked, set(), used)


def test_errors_quote_no_data():
    assert failure("${A:=hunter2\npassword: x").cause.endswith("`${A:`")
    assert failure("${" + "A" * 100).cause.endswith("`${" + "A" * 38 + "`")
    assert failure("${größe:5}").cause.startswith("a substring of `größe` cuts a character")


@pytest.mark.parametrize(
    "text",
    [
        "${A:=" * 5000 + "}" * 5000,
        "${A}" * 100,
        "${A//a/${A}}",
        "${EMPTY:=" + "${A}" * 100 + "}",
        "${A##*" + "?" * 1000 + "b}",
        "${#A}" * 1000,
    ],
    ids=["nesting", "output", "replacement", "default", "pattern", "work"],
)
def test_exploding_input_is_refused(text):
    assert failure(text, {"A": "a" * 1_000_000}.get).rule == "limit-exceeded"


def test_large_and_awkward_input_is_quick():
    start = time.process_time()
    plain = "key: value\n" * 200_000
    assert expand(plain + "${WORD}", VARIABLES.get).text == plain + "Banana"
    assert expand("$$" * 50_000, {}.get).text == "$" * 50_000
    assert expand("${A##" + "*a" * 50 + "b}", {"A": "a" * 5000}.get).text == "a" * 5000
    assert expand("${A:=" * 100 + "x" + "}" * 100, {}.get).text == "x"
    assert time.process_time() - start < 1
