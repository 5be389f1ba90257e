from shop.price import discount, shipping


def test_small_order() -> None:
    assert shipping(1000) == 500


def test_discount() -> None:
    assert discount(1000, 10) == 900
