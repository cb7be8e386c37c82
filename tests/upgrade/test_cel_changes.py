"""Rules that need a newer Kubernetes, or that come close to a budget."""

import pytest

from tests.support.samples import crd, version
from tests.validation.cel_cases import DEAR, TEXT, ruled


def widget(*rules, **more):
    return crd("widget", version(spec=ruled(TEXT | more, *rules)))


def bump(repo, old, new, expect=0):
    repo.write("old.yaml", old)
    repo.write("new.yaml", new)
    return repo.run("diff", "--old", "old.yaml", "--new", "new.yaml", expect=expect)


def set_version(repo, minor):
    repo.write("vendor-crds.toml", f'[clusters.prod]\nkube-version = "1.{minor}"\n')


@pytest.mark.parametrize(
    ("rule", "minor"),
    [
        ("isQuantity(self)", 29),
        ("sets.contains([self], ['a'])", 30),
        ("isIP(self)", 31),
        ("format.uuid().validate(self).hasValue()", 32),
        ("[self].all(i, v, v != '')", 33),
        ({"rule": "true", "messageExpression": "isSemver(self) ? 'a' : 'b'"}, 34),
    ],
)
def test_a_bump_that_needs_more_gets_a_notice(repo, rule, minor):
    finding = bump(repo, widget("isURL(self)"), widget(rule)).one("kube-version-raised")
    assert finding["level"] == "notice"
    assert f"needs Kubernetes 1.{minor}" in finding["message"]


def test_a_bump_that_needs_no_more_gets_none(repo):
    outcome = bump(repo, widget("isIP(self)"), widget("isCIDR(self)"))
    assert outcome.findings("kube-version-raised") == []


def test_needing_more_than_the_assumed_version_is_a_warning(repo):
    outcome = bump(repo, "", widget("[self].sort() == [self]"))
    assert outcome.one("kube-version-raised")["level"] == "warning"


def test_a_cluster_that_is_too_old_rejects_only_new_rules(prod):
    prod.write("infra/widget.yaml", widget("true"))
    prod.commit()
    prod.write("infra/widget.yaml", widget("isIP(self)"))
    set_version(prod, 30)
    finding = prod.run("diff", expect=1).one("crd-invalid")
    assert finding["impact"] == "rejected" and "`isIP()`" in finding["message"]
    set_version(prod, 31)
    outcome = prod.run("diff", expect=None)
    assert outcome.findings("crd-invalid") == outcome.findings("kube-version-raised") == []
    set_version(prod, 30)
    prod.commit()
    prod.write("infra/widget.yaml", widget("isIP(self)", maxLength=40))
    assert prod.run("diff", expect=None).findings("crd-invalid") == []


def test_coming_close_to_the_budget_is_a_warning(repo):
    half, full = (crd("widget", version(spec=DEAR | {"maxItems": n})) for n in (10**6, 4_900_000))
    assert "98.0%" in bump(repo, half, full).one("cel-cost-close")["message"]
    assert bump(repo, full, half).findings("cel-cost-close") == []
