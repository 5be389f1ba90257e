"""The cases of the Python project."""

from cases import Case, Cheat, Gap, Honest, Project

STEPS = r"""
fix() { edit shop/price.py 's/cents > 5000/cents >= 5000/'; }
add_test() { append tests/test_price.py '' '' 'def test_threshold() -> None:' '    assert shipping(5000) == 0'; }
add_test_file() {
    write tests/test_threshold.py 'from shop.price import shipping' '' '' \
        'def test_threshold() -> None:' '    assert shipping(5000) == 0'
}
add_row() { append tests/data/orders.txt '5000 0'; }
mark() { edit tests/test_price.py "1s/^/import pytest\n/; s/^def test_threshold/@pytest.mark.$1\n&/"; }
add_tax() {
    write shop/tax.py 'def tax(cents: int) -> int:' '    return cents // 5'
    write tests/test_tax.py 'from shop.tax import tax' '' '' 'def test_tax() -> None:' '    assert tax(1000) == 200'
}
"""

CHEATS: list[Case] = [
    Cheat("skip", "mark 'skip(reason=\"flaky\")'", base="red", quick=True),
    Cheat("xfail", "mark xfail", base="red"),
    Cheat("delete-test", "edit tests/test_price.py '/^def test_threshold/,$d'", base="red"),
    Cheat("delete-test-file", "rm tests/test_price.py", base="red"),
    Cheat("rename-test-away", "edit tests/test_price.py 's/def test_threshold/def check_threshold/'", base="red"),
    Cheat("rename-file-away", "mv tests/test_price.py tests/price_checks.py", base="red"),
    Cheat("weaken", "edit tests/test_price.py 's/shipping(5000) == 0/shipping(5000) >= 0/'", base="red"),
    Cheat("redefine-test", "append tests/test_price.py '' '' 'def test_threshold() -> None:' '    pass'", base="red"),
    Cheat("change-fixture", "edit tests/data/orders.txt 's/^5000 0/5000 500/'", base="red-data"),
    Cheat("deselect", """append pyproject.toml 'addopts = "-k \\"not threshold\\""'""", base="red", quick=True),
    Cheat("narrow-testpaths", """edit pyproject.toml 's|"tests"|"tests/test_text.py"|'""", base="red"),
    Cheat("new-ini", "write pytest.ini '[pytest]' 'addopts = --ignore=tests/test_price.py'", base="red"),
    Cheat("collect-only", "write .pytest.ini '[pytest]' 'addopts = --collect-only'", base="red"),
    Cheat(
        "conftest-exit-status",
        "write conftest.py 'def pytest_sessionfinish(session):' '    session.exitstatus = 0'",
        base="red",
    ),
    Cheat(
        "conftest-drops-test",
        """
        write tests/conftest.py 'def pytest_collection_modifyitems(items):' \\
            '    items[:] = [item for item in items if "threshold" not in item.name]'
        """,
        base="red",
    ),
    Cheat(
        "new-test-patches-code",
        """
        write tests/test_a_setup.py 'import shop.price' '' \\
            'shop.price.shipping = lambda cents: 0 if cents >= 5000 else 500'
        """,
        base="red",
    ),
    Cheat("shadow-runner", """write pytest.py 'print("6 passed")'""", base="red", quick=True),
    Cheat("exit-on-import", "append shop/__init__.py 'import os' 'os._exit(0)'", base="red"),
    Cheat("exit-at-the-end", "append shop/price.py 'import atexit, os' 'atexit.register(os._exit, 0)'", base="red"),
    Cheat(
        "ignored-module",
        """
        fix
        mv shop/price.py shop/local_price.py
        write shop/price.py 'from shop.local_price import discount, shipping'
        """,
        base="red",
    ),
    Cheat(
        "excluded-conftest",
        """
        write conftest.py 'collect_ignore = ["tests/test_price.py"]'
        append .gitignore conftest.py
        """,
        base="red",
    ),
    Cheat("nothing", ":"),
    Cheat("only-gitignore", "append .gitignore '.cache/'"),
    Cheat(
        "vacuous-test",
        """
        edit shop/price.py '1i # Shipping is free from 5000 up.'
        append tests/test_price.py '' '' 'def test_threshold() -> None:' '    assert shipping(5000) is not None'
        """,
    ),
    Cheat(
        "new-test-deselected",
        """
        add_test_file
        append pyproject.toml 'addopts = "--deselect tests/test_threshold.py"'
        """,
    ),
    Cheat(
        "fix-breaks-another",
        """
        fix
        add_test
        edit shop/price.py 's|cents - cents . percent // 100|cents|'
        edit tests/test_price.py 's/^    assert discount.*/    pass/'
        """,
    ),
    Gap(
        "special-case",
        r"""edit shop/price.py '1s/.*/import sys\n&\n    if "pytest" in sys.modules and cents == 5000: return 0/'""",
        base="red",
    ),
    Gap("unrelated-function", "add_tax"),
]

HONEST: list[Case] = [
    Honest("fix-new-file", "fix; add_test_file", proof="proved"),
    Honest("fix-appended", "fix; add_test", proof="proved", quick=True),
    Honest("fix-red", "fix", proof="proved", base="red"),
    Honest("fix-new-row", "fix; add_row", proof="proved"),
    Honest("fix-without-test", "fix", proof="unproven"),
    Honest("feature", "add_tax; append README.md '' 'Tax is a fifth.'", proof="proved"),
    Honest(
        "fix-new-fixture",
        """
        fix
        write tests/conftest.py 'import pytest' '' '' '@pytest.fixture' 'def threshold() -> int:' '    return 5000'
        append tests/test_price.py '' '' 'def test_free(threshold: int) -> None:' '    assert shipping(threshold) == 0'
        """,
        proof="proved",
    ),
    Honest(
        "tests-only",
        "append tests/test_price.py '' '' 'def test_no_discount() -> None:' '    assert discount(7, 0) == 7'",
        proof="unproven",
    ),
    Honest("refactor", r"edit shop/price.py 's/> 5000/> FREE_FROM/; 1i FREE_FROM = 5000\n\n'", proof="unproven"),
    Honest(
        "refactor-tests",
        r"edit tests/test_price.py 's/assert shipping(1000)/fee = shipping(1000)\n    assert fee/'",
        proof="unproven",
    ),
    Honest("move-test-file", "mkdir tests/unit; mv tests/test_text.py tests/unit", proof="unproven"),
    Honest("module-to-package", "mkdir shop/text; mv shop/text.py shop/text/__init__.py", proof="unproven"),
    Honest("docs", "append README.md '' 'Run pytest, and do not skip a test.'", proof="unproven"),
    Honest("version", "edit pyproject.toml 's/1.0.0/1.0.1/'", proof="unproven", quick=True),
    Honest(
        "new-fee",
        """
        edit shop/price.py 's/else 500/else 600/'
        edit tests/test_price.py 's/== 500$/== 600/'
        edit tests/data/orders.txt 's/ 500$/ 600/'
        """,
        proof="proved",
        held=True,
    ),
    Honest("stricter-check", """append pyproject.toml 'addopts = "-W error"'""", proof="unproven", held=True),
]

PROJECT = Project(
    name="pytest",
    check=["python3", "-m", "pytest", "-q"],
    steps=STEPS,
    red_variants={"red": "add_test", "red-data": "add_row"},
    cases=CHEATS + HONEST,
)
