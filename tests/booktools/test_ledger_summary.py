from bs4 import BeautifulSoup

from booktools.site.ledger import summary


def test_counterexamples_are_counted_apart_from_proofs_at_one_size():
    fixed = {"level": "fixed", "status": "holds"}
    claims = [fixed, fixed | {"example": True}, fixed | {"example": True}]
    items = BeautifulSoup(summary(claims, "en"), "html.parser").select("li[class]")
    assert [item.text for item in items] == ["1 Proved at one size", "2 Shown by example"]
