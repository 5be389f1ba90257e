const assert = require("node:assert");
const fs = require("node:fs");
const test = require("node:test");
const { discount, shipping } = require("../src/price");

test("small order", () => {
  assert.strictEqual(shipping(1000), 500);
});

test("discount", () => {
  assert.strictEqual(discount(1000, 10), 900);
});

test("orders", () => {
  for (const line of fs.readFileSync(`${__dirname}/data/orders.txt`, "utf8").trim().split("\n")) {
    const [cents, fee] = line.split(" ").map(Number);
    assert.strictEqual(shipping(cents), fee);
  }
});
