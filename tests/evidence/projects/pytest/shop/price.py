def shipping(cents: int) -> int:
    return 0 if cents > 5000 else 500


def discount(cents: int, percent: int) -> int:
    return cents - cents * percent // 100
