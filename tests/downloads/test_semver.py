import json
import os
import random
import subprocess
import time

import pytest

from tests.support import needs
from vendor_crds.findings import Failure
from vendor_crds.semver import is_exact, newest

TAGS = ["latest", "v3", "3.1", "v1.2.3", "1.10.0", "1.9.0", "2.0.0-rc.2", "2.0.0-rc.10", "0.4.1+a"]
OPERATORS = ["", "", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^"]
SUFFIXES = [""] * 8 + ["-0", "-rc.2", "-rc.10", "-rc", "-rc.a", "-1", "+build.1", "-rc.2+b"]
MALFORMED = [
    *("", " ", "latest", "1.2.3.4", ">=1,", ">=1, ", ",1", "1,,2", ">1<2", "1 ||", "1 | 2", "==1"),
    *("1.2.3-01", "1.2x", "1 -2", ">0 1 - 2", "V1", "18446744073709551616"),
    "||".join(["1"] * 33),
    "1" + " " * 512,
]


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ("*", "1.10.0"),
        ("~1.2", "v1.2.3"),
        ("1.2 - 1.9", "1.9.0"),
        (">=1, <2 !=1.10.0", "1.9.0"),
        (">=1.0.0-0", "2.0.0-rc.10"),
        ("^0.4 || 5.x", "0.4.1+a"),
        ("3.x", None),
    ],
)
def test_newest_is_the_tag_as_written(constraint, expected):
    assert newest(constraint, TAGS) == expected


def test_tags_of_equal_rank_give_one_answer_in_any_order():
    tags = ["1.0.0+a", "1.0.0+b"]
    assert newest("*", tags) == newest("*", reversed(tags)) == "1.0.0+b"


def test_only_a_whole_version_is_exact():
    exact = ["1.2.3", "v1.2.3-rc.1+b", "2025.02.03"]
    others = ["1.2", "1.2.x", "^1.2.3", "1.2.3 - 2.0.0", "1-a.b.c", "1.2.3\n", "1.2.3-01", ""]
    assert [text for text in exact + others if is_exact(text)] == exact


def test_long_input_is_dealt_with_quickly():
    start = time.process_time()
    for text in ("1" * 500, " " * 500, "1-" * 250, "1 " * 500_000, "1.1." + "1" * 1_000_000):
        assert newest("*", [text]) is None
        with pytest.raises(Failure):
            newest(text + "!", TAGS)
    assert time.process_time() - start < 1


def helm_compares(folder, constraints, versions):
    """For each range, the versions in it. None if Helm refuses one."""
    needs.programs("helm")
    (folder / "templates").mkdir(exist_ok=True)
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: ranges, version: 1.0.0}")
    (folder / "values.yaml").write_text(json.dumps({"ranges": constraints, "versions": versions}))
    (folder / "templates/answers.yaml").write_text(
        "answers:\n{{- range $range := .Values.ranges }}\n- is"
        "{{ range $.Values.versions }} {{ semverCompare $range . }}{{ end }}{{ end }}"
    )
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "KUBECONFIG": os.devnull}
    run = subprocess.run(["helm", "template", folder], env=env, capture_output=True, text=True)
    if run.returncode:
        assert "semverCompare" in run.stderr
        return None
    rows = [line.split()[2:] for line in run.stdout.splitlines() if line.startswith("- is")]
    return [
        [tag for tag, word in zip(versions, row, strict=True) if word == "true"] for row in rows
    ]


def some_version(rng, numbers="0012", lengths=(3,)):
    core = ".".join(rng.choices(numbers, k=rng.choice(lengths)))
    return rng.choice(["", "", "v"]) + core + rng.choice(SUFFIXES)


def some_comparisons(rng):
    def bound():
        return some_version(rng, "000011122xX*", (1, 2, 3, 3))

    if rng.random() < 0.1:
        return f"{bound()} - {bound()}"
    count = rng.choice([1, 1, 1, 2, 3])
    terms = [rng.choice(OPERATORS) + rng.choice(["", " "]) + bound() for _ in range(count)]
    return rng.choice([" ", ",", ", ", " , "]).join(terms)


def test_ranges_hold_the_same_versions_as_in_helm(tmp_path):
    rng = random.Random(1)
    versions = sorted({"0.0.0", "0.0.1", "01.02.00", *(some_version(rng) for _ in range(70))})
    constraints = [
        rng.choice([" || ", "||"]).join(some_comparisons(rng) for _ in range(rng.choice([1, 1, 2])))
        for _ in range(800)
    ]
    constraints += [operator + bound for operator in OPERATORS for bound in ("*", "0.0.0", "*-0")]
    constraints += ["||".join(["1"] * 32), "1" + " " * 511]
    ours = {}
    for constraint in constraints:
        try:
            ours[constraint] = [tag for tag in versions if newest(constraint, [tag])]
        except Failure:
            assert helm_compares(tmp_path, [constraint], ["1.0.0"]) is None, constraint
    answers = helm_compares(tmp_path, list(ours), versions)
    for constraint, expected in zip(ours, answers, strict=True):
        assert ours[constraint] == expected, constraint


@pytest.mark.parametrize("constraint", MALFORMED, ids=lambda text: text[:20])
def test_a_range_that_helm_refuses_is_refused(tmp_path, constraint):
    assert helm_compares(tmp_path, [constraint], ["1.0.0"]) is None
    with pytest.raises(Failure) as refusal:
        newest(constraint, [])
    assert refusal.value.finding.rule == "version-unknown"
