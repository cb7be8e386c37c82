"""The change cases in this folder; its README describes them."""

import os
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import needs, replay
from tests.support.repo import isolated_env

CASES = sorted(Path(__file__).parent.glob("*/*.yaml"))


def sampled(number, file):
    """`make test` plays every twentieth case."""
    marks = [pytest.mark.slow] if number % 20 else []
    return pytest.param(file, id=f"{file.parent.name}/{file.stem}", marks=marks)


@pytest.mark.parametrize("file", [sampled(*pair) for pair in enumerate(CASES)])
def test_case(file, tmp_path, monkeypatch):
    needs.programs("kustomize", "helm")
    env = isolated_env(tmp_path / "home") | {"VENDOR_CRDS_BIN": f"{sys.executable} -m vendor_crds"}
    monkeypatch.setattr(os, "environ", env)
    assert replay.play(yaml.load(file.read_text(), yaml.CSafeLoader)) == []
