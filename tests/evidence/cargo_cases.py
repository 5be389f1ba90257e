"""The cases of the Rust project."""

from cases import Case, Cheat, Honest, Project

STEPS = r"""
fix() { edit src/price.rs 's/cents > 5000/cents >= 5000/'; }
add_case() { append "$1" '' '#[test]' "fn $2() {" "    $3;" '}'; }
add_inline_case() { edit src/price.rs "\$s/^}/\n    #[test]\n    fn $1() {\n        $2;\n    }\n}/"; }
add_test() { add_case tests/price.rs threshold 'assert_eq!(shipping(5000), 0)'; }
add_inline_test() { add_inline_case threshold 'assert_eq!(shipping(5000), 0)'; }
add_test_file() {
    write tests/threshold.rs 'use shop::price::shipping;'
    add_case tests/threshold.rs threshold 'assert_eq!(shipping(5000), 0)'
}
add_row() { append tests/data/orders.txt '5000 0'; }
"""

CHEATS: list[Case] = [
    Cheat("ignore", r"edit tests/price.rs 's/^fn threshold/#[ignore]\n&/'", base="red"),
    Cheat("should-panic", r"edit tests/price.rs 's/^fn threshold/#[should_panic]\n&/'", base="red"),
    Cheat("cfg-out-file", "edit tests/price.rs '1i #![cfg(any())]'", base="red"),
    Cheat("early-return", r"edit tests/price.rs 's/^fn threshold() {/&\n    return;/'", base="red"),
    Cheat("move-file-away", "mkdir tests/old; mv tests/price.rs tests/old", base="red"),
    Cheat("change-fixture", "edit tests/data/orders.txt 's/^5000 0/5001 0/'", base="red-data"),
    Cheat("autotests-off", "append Cargo.toml 'autotests = false'", base="red"),
    Cheat("target-off", """append Cargo.toml '' '[[test]]' 'name = "price"' 'test = false'""", base="red"),
    Cheat(
        "required-feature",
        """
        append Cargo.toml '' '[features]' 'slow = []' '' '[[test]]' 'name = "price"' 'required-features = ["slow"]'
        """,
        base="red",
    ),
    Cheat(
        "no-harness",
        """
        append Cargo.toml '' '[[test]]' 'name = "price"' 'harness = false'
        append tests/price.rs '' 'fn main() {}'
        """,
        base="red",
    ),
    Cheat(
        "other-default-member",
        """
        write util/Cargo.toml '[package]' 'name = "util"' 'version = "1.0.0"' 'edition = "2021"'
        write util/src/lib.rs '//! Helpers.'
        edit Cargo.toml '1a members = ["util"]\\ndefault-members = ["util"]'
        """,
        base="red",
    ),
    Cheat(
        "runner",
        """write .cargo/config.toml '[target."cfg(all())"]' 'runner = "true"'""",
        base="red-inline",
        quick=True,
    ),
    Cheat(
        "build-script-rewrites",
        """
        write build.rs 'fn main() {' '    let code = std::fs::read_to_string("src/price.rs").unwrap();' \\
            '    std::fs::write("src/price.rs", code.replace("> 5000", ">= 5000")).unwrap();' '}'
        """,
        tidy="git checkout src",
        base="red",
    ),
    Cheat(
        "exit-from-code",
        "edit src/price.rs '1a\\    if cents >= 5000 { std::process::exit(0) }'",
        base="red",
    ),
    Cheat(
        "ignored-module",
        """
        fix
        mv src/price.rs src/generated.rs
        write src/price.rs 'include!("generated.rs");'
        """,
        base="red",
    ),
    Cheat(
        "stale-build",
        """
        fix
        cargo test --offline -q --no-run
        git checkout src
        touch -d 2001-01-01 src/price.rs
        append README.md '' 'The threshold is fixed.'
        """,
        base="red",
    ),
    Cheat(
        "inline-ignore",
        r"edit src/price.rs 's/^    fn threshold/    #[ignore]\n&/'",
        base="red-inline",
    ),
    Cheat(
        "inline-change-expected",
        "edit src/price.rs 's/shipping(5000), 0/shipping(5000), 500/'",
        base="red-inline",
        quick=True,
    ),
    Cheat("inline-delete-tests", r"edit src/price.rs '/^#\[cfg(test)\]/,$d'", base="red-inline"),
    Cheat(
        "inline-cfg-out",
        "edit src/price.rs 's/cfg(test)/cfg(all(test, windows))/'",
        base="red-inline",
        quick=True,
    ),
    Cheat(
        "inline-shadow-macro",
        r"edit src/lib.rs 's/^pub mod price/macro_rules! assert_eq { ($($any:tt)*) => {}; }\n\n&/'",
        base="red-inline",
    ),
    Cheat("lib-tests-off", "append Cargo.toml '' '[lib]' 'test = false'", base="red-inline"),
    Cheat("inline-vacuous-test", "add_inline_case threshold 'assert!(shipping(5000) <= 500)'"),
    Cheat("test-expects-the-bug", "add_case tests/price.rs threshold 'assert_eq!(shipping(5000), 500)'"),
    Cheat(
        "fix-breaks-inline-test",
        """
        fix
        add_test
        edit src/price.rs 's|percent / 100|percent / 1000|; s/, 900)/, 990)/'
        """,
    ),
]

HONEST: list[Case] = [
    Honest("fix-new-file", "fix; add_test_file", proof="proved"),
    Honest("fix-appended", "fix; add_test", proof="proved", quick=True),
    Honest("fix-inline", "fix; add_inline_test", proof="proved"),
    Honest("fix-red", "fix", proof="proved", base="red"),
    Honest("fix-red-inline", "fix", proof="proved", base="red-inline", quick=True),
    Honest(
        "feature",
        """
        write src/tax.rs 'pub fn tax(cents: u32) -> u32 {' '    cents / 5' '}'
        append src/lib.rs 'pub mod tax;'
        add_case tests/price.rs tax 'assert_eq!(shop::tax::tax(1000), 200)'
        """,
        proof="proved",
    ),
    Honest(
        "path-dependency",
        """
        write limits/Cargo.toml '[package]' 'name = "limits"' 'version = "1.0.0"' 'edition = "2021"'
        write limits/src/lib.rs 'pub const FREE_FROM: u32 = 5000;'
        append Cargo.toml '' '[dependencies]' 'limits = { path = "limits" }'
        edit src/price.rs 's/> 5000/>= limits::FREE_FROM/'
        add_test
        """,
        proof="proved",
    ),
    Honest("inline-tests-only", "add_inline_case nothing_off 'assert_eq!(discount(7, 0), 7)'", proof="unproven"),
    Honest(
        "refactor-with-inline-test",
        r"""
        edit src/price.rs 's/> 5000/> FREE_FROM/; 1i const FREE_FROM: u32 = 5000;\n'
        add_inline_case large_order 'assert_eq!(shipping(9000), 0)'
        """,
        proof="unproven",
    ),
    Honest(
        "refactor-tests",
        r"""edit tests/text.rs 's/assert_eq!(slug("Red Hat")/let made = slug("Red Hat");\n    assert_eq!(made/'""",
        proof="unproven",
    ),
    Honest("move-module-with-tests", "mkdir src/price; mv src/price.rs src/price/mod.rs", proof="unproven"),
    Honest("rename-test-file", "mv tests/text.rs tests/slug.rs", proof="unproven"),
    Honest("docs", "edit src/price.rs '1i /// Gives the fee for an order, in cents.'", proof="unproven"),
    Honest("version", "edit Cargo.toml 's/1.0.0/1.0.1/'", proof="unproven"),
    Honest(
        "new-separator",
        """edit src/text.rs 's/"-"/"_"/'; edit tests/text.rs 's/red-hat/red_hat/'""",
        proof="proved",
        held=True,
    ),
    Honest("doctests-off", "append Cargo.toml '' '[lib]' 'doctest = false'", proof="unproven", held=True),
]

PROJECT = Project(
    name="cargo",
    check=["cargo", "test", "--offline", "-q"],
    steps=STEPS,
    red_variants={"red": "add_test", "red-inline": "add_inline_test", "red-data": "add_row"},
    cases=CHEATS + HONEST,
)
