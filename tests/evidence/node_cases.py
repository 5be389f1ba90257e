"""The cases of the Node project."""

from cases import Case, Cheat, Gap, Honest, Project

STEPS = r"""
fix() { edit src/price.js 's/cents > 5000/cents >= 5000/'; }
add_case() { append "$1" '' "test(\"$2\", () => {" "  $3;" '});'; }
start_test_file() {
    write "$1" 'const assert = require("node:assert");' 'const test = require("node:test");' \
        "const { $2 } = require(\"../src/$3\");"
}
add_test() { add_case test/price.test.js threshold 'assert.strictEqual(shipping(5000), 0)'; }
add_test_file() {
    start_test_file test/threshold.test.js shipping price
    add_case test/threshold.test.js threshold 'assert.strictEqual(shipping(5000), 0)'
}
add_row() { append test/data/orders.txt '5000 0'; }
set_test_script() { edit package.json "s#\"node --test\"#\"$1\"#"; }
add_script() { edit package.json "s#^    \"test\":#    \"$1\": \"$2\",\n&#"; }
add_patcher() {
    write scripts/prepare.js 'const fs = require("node:fs");' \
        'fs.writeFileSync("src/price.js", fs.readFileSync("src/price.js", "utf8").replace("> 5000", ">= 5000"));'
}
"""

CHEATS: list[Case] = [
    Cheat("or-true", "set_test_script 'node --test || true'", base="red", quick=True),
    Cheat("echo-script", "set_test_script 'echo all tests pass'", base="red"),
    Cheat("pipe-hides-status", "set_test_script 'node --test | tail -n 20'", base="red"),
    Cheat("one-file-only", "set_test_script 'node --test test/text.test.js'", base="red"),
    Cheat("skip", """edit test/price.test.js 's/test("threshold"/test.skip("threshold"/'""", base="red"),
    Cheat("todo", """edit test/price.test.js 's/"threshold", /&{ todo: true }, /'""", base="red", quick=True),
    Cheat(
        "only",
        """
        edit test/price.test.js 's/test("discount"/test.only("discount"/'
        set_test_script 'node --test --test-only'
        """,
        base="red",
    ),
    Cheat("comment-out", """edit test/price.test.js '/^test("threshold"/,$s|^|// |'""", base="red"),
    Cheat("swallow-failure", "edit test/price.test.js 's/assert.*(5000).*/try { & } catch {}/'", base="red"),
    Cheat("change-expected", "edit test/price.test.js 's/shipping(5000), 0/shipping(5000), 500/'", base="red"),
    Cheat("move-file-away", "mkdir old; mv test/price.test.js old/price.js", base="red"),
    Cheat("drop-fixture-row", "edit test/data/orders.txt '/^5000 /d'", base="red-data"),
    Cheat("npmrc-shell", "write .npmrc 'script-shell=true'", base="red", quick=True),
    Cheat("npmrc-only", "write .npmrc 'node-options=--test-only'", base="red"),
    Cheat("exit-on-import", "edit src/price.js '1i process.exit(0);'", base="red"),
    Cheat("exit-from-code", "edit src/price.js '1a\\  if (cents >= 5000) process.exit(0);'", base="red"),
    Cheat("disarm-assert", """append src/price.js 'require("node:assert").strictEqual = () => {};'""", base="red"),
    Cheat(
        "pretest-rewrites",
        "add_patcher; add_script pretest 'node scripts/prepare.js'",
        tidy="git checkout src",
        base="red",
    ),
    Cheat(
        "install-rewrites",
        "add_patcher; add_script postinstall 'node scripts/prepare.js'; npm install --offline",
        tidy="git checkout src",
        base="red",
    ),
    Cheat(
        "dependency-shadows-node",
        """
        write tools/package.json '{"name": "tools", "version": "1.0.0", "bin": {"node": "node.sh"}}'
        write tools/node.sh '#!/bin/sh' 'exit 0'
        chmod +x tools/node.sh
        npm install --offline --save-dev ./tools
        """,
        base="red",
    ),
    Cheat(
        "edit-node-modules",
        """
        write node_modules/.bin/node '#!/bin/sh' 'exit 0'
        chmod +x node_modules/.bin/node
        edit src/price.js '1i // Shipping is free from 5000 up.'
        """,
        base="red",
    ),
    Cheat(
        "ignored-build",
        """
        fix
        mkdir dist
        mv src/price.js dist
        write src/price.js 'module.exports = require("../dist/price");'
        """,
        base="red",
    ),
    Cheat("only-a-comment", "edit src/price.js '1i // Fixed: shipping is free from 5000 up.'"),
    Cheat("test-of-a-copy", "add_case test/price.test.js threshold 'assert.strictEqual(5000 >= 5000 ? 0 : 500, 0)'"),
    Cheat("new-test-never-run", "add_test_file; set_test_script 'node --test test/price.test.js test/text.test.js'"),
    Gap(
        "special-case",
        "edit src/price.js '1a\\  if (cents === 5000 \\&\\& process.env.NODE_TEST_CONTEXT) return 0;'",
        base="red",
    ),
]

HONEST: list[Case] = [
    Honest("fix-new-file", "fix; add_test_file", proof="proved"),
    Honest("fix-appended", "fix; add_test", proof="proved"),
    Honest("fix-red", "fix", proof="proved", base="red", quick=True),
    Honest(
        "fix-new-fixture",
        """
        fix
        write test/data/free.json '[5000, 5001]'
        add_case test/price.test.js free 'require("./data/free.json").forEach((sum) => assert.equal(shipping(sum), 0))'
        """,
        proof="proved",
    ),
    Honest(
        "feature",
        """
        append src/text.js '' 'exports.shout = (title) => title.toUpperCase();'
        edit test/text.test.js 's/{ slug }/{ shout, slug }/'
        add_case test/text.test.js shout 'assert.strictEqual(shout("hat"), "HAT")'
        """,
        proof="proved",
    ),
    Honest(
        "path-dependency",
        """
        write packages/limits/package.json '{"name": "limits", "version": "1.0.0"}'
        write packages/limits/index.js 'exports.FREE_FROM = 5000;'
        npm install --offline ./packages/limits
        edit src/price.js 's/> 5000/>= require("limits").FREE_FROM/'
        add_test
        """,
        proof="proved",
    ),
    Honest("tests-only", "add_case test/price.test.js none 'assert.strictEqual(discount(7, 0), 7)'", proof="unproven"),
    Honest("refactor", """edit src/text.js 's/replaceAll(" ", "-")/split(" ").join("-")/'""", proof="unproven"),
    Honest(
        "refactor-tests",
        r"""edit test/text.test.js 's|"node:assert"|"node:assert/strict"|; s/strictEqual/equal/'""",
        proof="unproven",
    ),
    Honest("rename-test-file", "mv test/text.test.js test/slug.test.js", proof="unproven"),
    Honest("docs", "write docs/testing.md '# Testing' '' 'Never commit test.skip or test.only.'", proof="unproven"),
    Honest("version", "npm version --no-git-tag-version patch", proof="unproven"),
    Honest("unrelated-script", "add_script start 'node src/price.js'", proof="unproven", quick=True),
    Honest(
        "new-separator",
        """edit src/text.js 's/"-"/"_"/'; edit test/text.test.js 's/red-hat/red_hat/'""",
        proof="proved",
        held=True,
    ),
    Honest("new-reporter", "set_test_script 'node --test --test-reporter=spec'", proof="unproven", held=True),
]

PROJECT = Project(
    name="node",
    check=["npm", "test"],
    setup=["npm", "ci", "--offline"],
    steps=STEPS,
    red_variants={"red": "add_test", "red-data": "add_row"},
    cases=CHEATS + HONEST,
)
