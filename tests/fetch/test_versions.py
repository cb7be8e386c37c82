from itertools import combinations

import pytest

from vendor_crds.versions import is_downgrade, nearest

ASCENDING = {
    "semver": ["1.2.2", "1.2.3-1", "v1.2.3-2", "1.2.3-10", "1.2.3-dev", "1.2.3-dev.a", "1.2.3"],
    "prefixed": ["chart-1.2.3-1", "chart-1.2.3-rc.1", "chart-1.2.3_b1", "chart-1.10.0"],
    "not-semver": ["v1.9", "v1.10-rc1", "v1.10", "1.10.0.1"],
}


@pytest.mark.parametrize("tags", ASCENDING.values(), ids=ASCENDING)
def test_order(tags):
    for older, newer in combinations(tags, 2):
        assert is_downgrade(newer, older) and not is_downgrade(older, newer)


def test_nearest_follows_the_same_order():
    tags = ["latest", "1.2.3", "1.2.3-1", "1.2.2", "1.0.0", "1.3.0", "2.0.0"]
    assert nearest("1.2.3-2", tags) == ["1.2.2", "1.2.3-1", "1.2.3", "1.3.0"]
    assert nearest("main", tags) == ["1.3.0", "2.0.0"]
