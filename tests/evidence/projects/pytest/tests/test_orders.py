from pathlib import Path

from shop.price import shipping


def test_orders() -> None:
    for line in (Path(__file__).parent / "data/orders.txt").read_text().splitlines():
        cents, fee = map(int, line.split())
        assert shipping(cents) == fee
