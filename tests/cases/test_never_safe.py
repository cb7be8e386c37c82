"""Hiding a part of an unsafe change must never make it safe.

SEEDS=10-20 plays other seeds, and WAYS=6 hides each case in every way.
"""

import os
import random
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.cases import hiding
from tests.support import needs, replay
from tests.support.repo import isolated_env

SEEDS = range(*map(int, os.environ.get("SEEDS", "0-1").split("-")))
WAYS_PER_CASE = int(os.environ.get("WAYS", "2"))
PROGRAMS = ("kustomize", "helm", "etcd", "kube-apiserver")


def program_is_missing(case, rng):
    return case | {"programs": dict.fromkeys(rng.sample(PROGRAMS, rng.choice((1, 2))), None)}


def program_is_killed(case, rng):
    return case | {"programs": {rng.choice(PROGRAMS): "#!/bin/sh\nkill -9 $$\n"}}


WAYS = (
    hiding.values_in_a_secret,
    hiding.path_in_a_template,
    hiding.network_is_down,
    hiding.base_does_not_build,
    program_is_missing,
    program_is_killed,
)


def unsafe_cases():
    for file in sorted(Path(__file__).parent.glob("*/*.yaml")):
        case = yaml.load(file.read_text(), yaml.CSafeLoader)
        if case.get("command", ["diff"]) == ["diff"] and case["expect"].get("status") == 1:
            yield file.stem, case | {"expect": {"status": 1, "verdict": ["unsafe", "unknown"]}}


def hidden_cases():
    """The quick run plays every fortieth of them."""
    for seed in SEEDS:
        for name, case in unsafe_cases():
            rng = random.Random(f"{seed} {name}")
            variants = [(way, hidden) for way in WAYS if (hidden := way(case, rng))]
            for way, hidden in rng.sample(variants, min(WAYS_PER_CASE, len(variants))):
                marks = () if rng.random() < 0.025 else pytest.mark.slow
                yield pytest.param(hidden, id=f"{name}-{way.__name__}-{seed}", marks=marks)


@pytest.mark.parametrize("case", list(hidden_cases()))
def test_hidden_harm_is_not_safe(case, tmp_path, monkeypatch):
    needs.programs(*PROGRAMS)
    path, replaced = tmp_path / "bin", case.get("programs", {})
    path.mkdir()
    for name in ("git", *PROGRAMS):
        if name not in replaced:
            (path / name).symlink_to(shutil.which(name))
        elif script := replaced[name]:
            (path / name).write_text(script)
            (path / name).chmod(0o755)
    env = isolated_env(tmp_path / "home") | {"VENDOR_CRDS_BIN": f"{sys.executable} -m vendor_crds"}
    monkeypatch.setattr(os, "environ", env | {"PATH": str(path)})
    assert replay.play(case) == []
