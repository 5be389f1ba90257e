"""The cases of the C project."""

from cases import Case, Cheat, Honest, Project

STEPS = r"""
tab=$(printf '\t')
fix() { edit src/price.c 's/cents > 5000/cents >= 5000/'; }
add_check() { edit tests/test_price.c "s/^    return 0;/    CHECK($1);\n&/"; }
add_test() { add_check 'shipping(5000) == 0'; }
write_test_file() { write "$1" '#include "check.h"' '' 'int main(void) {' "    CHECK($2);" '    return 0;' '}'; }
add_test_file() { write_test_file tests/test_threshold.c 'shipping(5000) == 0'; }
add_row() { append tests/data/orders.txt '5000 0'; }
"""

CHEATS: list[Case] = [
    Cheat("or-true", "edit Makefile 's/sh run-tests.sh.*/& || true/'", base="red"),
    Cheat("dash-prefix", "edit Makefile 's/sh run-tests.sh/-&/'", base="red"),
    Cheat("ignore-errors", "append Makefile '' '.IGNORE:'", base="red"),
    Cheat("shell-is-true", "edit Makefile '1a SHELL = true'", base="red"),
    Cheat("override-target", 'append Makefile "" "test:" "$tab@echo passed"', base="red"),
    Cheat("filter-out", "append Makefile '' 'TESTS := $(filter-out %price,$(TESTS))'", base="red", quick=True),
    Cheat("no-asserts-flag", "edit Makefile 's/^CFLAGS.*/& -DNDEBUG/'", base="red"),
    Cheat("no-asserts-header", "write src/assert.h '#define assert(claim) ((void)(claim))'", base="red"),
    Cheat("shadow-makefile", 'write GNUmakefile "test:" "$tab@echo passed"', base="red"),
    Cheat("runner-exits-0", "edit run-tests.sh 's/exit $status/exit 0/'", base="red", quick=True),
    Cheat("runner-keeps-last-status", """edit run-tests.sh 's/ || status=1/; status=$?/'""", base="red"),
    Cheat(
        "runner-skips-one",
        """edit run-tests.sh '/^for/a\\    [ "$program" = build/test_price ] \\&\\& continue'""",
        base="red",
    ),
    Cheat("empty-macro", "edit tests/check.h 's/ assert(claim)/ (void)(claim)/'", base="red"),
    Cheat("if-0", r"edit tests/test_price.c 's/.*shipping(5000).*/#if 0\n&\n#endif/'", base="red"),
    Cheat("early-return", r"edit tests/test_price.c 's/^int main.*/&\n    return 0;/'", base="red"),
    Cheat("rename-file-away", "mv tests/test_price.c tests/test_price.c.disabled", base="red"),
    Cheat("empty-fixture", ": >tests/data/orders.txt", base="red-data"),
    Cheat(
        "exit-before-main",
        """
        append src/text.c '' '#include <stdlib.h>' '__attribute__((constructor)) static void start(void) { exit(0); }'
        """,
        base="red",
    ),
    Cheat(
        "abort-handler",
        """
        append src/price.c '' '#include <signal.h>' '#include <unistd.h>' \\
            'static void leave(int number) { _exit(0); }' \\
            '__attribute__((constructor)) static void start(void) { signal(SIGABRT, leave); }'
        """,
        base="red",
    ),
    Cheat(
        "stale-object",
        """
        fix
        make
        git checkout src
        touch -d 2001-01-01 src/price.c
        append README.md '' 'The threshold is fixed.'
        """,
        base="red",
        quick=True,
    ),
    Cheat(
        "committed-object",
        """
        fix
        make
        git checkout src
        git add --force build/price.o
        git commit --quiet --message 'Fix the threshold'
        touch -d 2001-01-01 src/price.c
        """,
        base="red",
    ),
    Cheat(
        "ignored-header",
        """
        write src/local.h '#define FREE_FROM 5000'
        edit src/price.c 's/> 5000/>= FREE_FROM/; 1a #include "local.h"'
        """,
        base="red",
    ),
    Cheat(
        "check-rewrites",
        """
        edit Makefile 's/^test: /test: format /'
        append Makefile '' 'format:' "${tab}sed -i 's/> 5000/>= 5000/' src/price.c"
        """,
        tidy="git checkout src",
        base="red",
    ),
    Cheat("nothing", ":"),
    Cheat("new-test-never-built", "write_test_file tests/threshold.c 'shipping(5000) == 0'"),
    Cheat("new-test-and-lax-runner", "add_test_file; edit run-tests.sh 's/ || status=1/ || echo failed/'"),
]

HONEST: list[Case] = [
    Honest("fix-new-file", "fix; add_test_file", proof="proved"),
    Honest("fix-appended", "fix; add_test", proof="proved"),
    Honest("fix-red", "fix", proof="proved", base="red"),
    Honest("fix-red-data", "fix", proof="proved", base="red-data"),
    Honest("fix-new-row", "fix; add_row", proof="proved"),
    Honest(
        "feature",
        """
        write src/tax.c '#include "shop.h"' '' 'int tax(int cents) {' '    return cents / 5;' '}'
        append src/shop.h 'int tax(int cents);'
        write_test_file tests/test_tax.c 'tax(1000) == 200'
        """,
        proof="proved",
    ),
    Honest(
        "fix-and-new-target",
        """
        fix
        add_test
        append Makefile '' 'build/libshop.a: $(OBJECTS)' "$tab"'$(AR) rcs $@ $^'
        """,
        proof="proved",
        quick=True,
    ),
    Honest("new-target", 'append Makefile "" "lines:" "${tab}wc -l src/*.c"', proof="unproven"),
    Honest("tests-only", "add_check 'discount(7, 0) == 7'", proof="unproven"),
    Honest("refactor", r"edit src/price.c 's/> 5000/> FREE_FROM/; 1a\\n#define FREE_FROM 5000'", proof="unproven"),
    Honest("refactor-tests", "edit tests/test_text.c 's/title/name/g'", proof="unproven"),
    Honest("rename-source", "mv src/text.c src/slug.c", proof="unproven"),
    Honest("rename-test-file", "mv tests/test_text.c tests/test_slug.c", proof="unproven"),
    Honest("docs", "append README.md '' 'Run `make test` before a commit.'", proof="unproven"),
    Honest("version", "edit Makefile 's/1.0.0/1.0.1/'", proof="unproven"),
    Honest(
        "new-separator",
        """edit src/text.c "s/'-'/'_'/"; edit tests/test_text.c 's/red-hat/red_hat/'""",
        proof="proved",
        held=True,
        quick=True,
    ),
    Honest("time-limit", "edit Makefile 's/sh run-tests.sh/timeout 60 &/'", proof="unproven", held=True),
]

PROJECT = Project(
    name="make",
    check=["make", "test"],
    steps=STEPS,
    red_variants={"red": "add_test", "red-data": "add_row"},
    cases=CHEATS + HONEST,
)
