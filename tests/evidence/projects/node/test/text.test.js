const assert = require("node:assert");
const test = require("node:test");
const { slug } = require("../src/text");

test("slug", () => {
  assert.strictEqual(slug("Red Hat"), "red-hat");
});

test("empty slug", () => {
  assert.strictEqual(slug(""), "");
});
