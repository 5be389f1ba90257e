from shop.text import slug


def test_slug() -> None:
    assert slug("Red Hat") == "red-hat"


def test_empty_slug() -> None:
    assert slug("") == ""
