"""The fuzzer's seeds, and everything that it has found."""

import pytest

from tests.fuzz import targets
from tests.support.samples import zipped

FINDS = [
    (targets.addresses, "git@hub.c:]/b/tree/rv1.1/c"),
    (targets.archives, zipped({"x": ""}).replace(b"x", b"\0")),
]


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


@pytest.mark.parametrize("target", targets.SEEDS)
def test_seeds_get_past_the_first_check(target):
    for seed in targets.SEEDS[target]:
        assert targets.attempt(target, as_bytes(seed)) == "accepted", seed


@pytest.mark.parametrize(("target", "data"), FINDS)
def test_only_our_own_errors_come_out(target, data):
    assert targets.attempt(target, as_bytes(data)) in ("accepted", "refused")
