"""What some tests need beyond Python and git. Missing, it skips them, or fails them in CI."""

import os
import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
SHARED = PROJECT.parent / "shared"


def programs(*names):
    for name in names:
        if not shutil.which(name):
            _missing(f"{name} is not on the PATH; `make test` or .ci/run installs it")


def shared(relative):
    if not (SHARED / relative).exists():
        reason = f"../shared/{relative} is not there; it holds other projects' CRDs"
        _missing(reason, optional=bool(os.environ.get("WITHOUT_SHARED")))
    return SHARED / relative


def _missing(reason, optional=False):
    (pytest.fail if os.environ.get("REQUIRE_TOOLS") and not optional else pytest.skip)(reason)
