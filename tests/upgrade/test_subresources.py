import pytest

from tests.support.flux import verdict
from tests.support.samples import crd, version

SCALE = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
WITH_SELECTOR = SCALE | {"labelSelectorPath": ".status.selector"}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [(SCALE, WITH_SELECTOR, set()), (WITH_SELECTOR, SCALE, {("subresource-changed", "risk")})],
)
def test_scale_subresource_that_only_gains_a_path_is_no_risk(prod, before, after, expected):
    prod.write("infra/gadget.yaml", crd("gadget", version(subresources={"scale": before})))
    prod.commit()
    prod.write("infra/gadget.yaml", crd("gadget", version(subresources={"scale": after})))
    assert verdict(prod)[1] == expected
