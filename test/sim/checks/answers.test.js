import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { differenceOf, matches, shapeDifference, withoutVarying } from "#lab/sim/checks/answers";
import { runs } from "../../support/generated.js";

const json = JSON.stringify;

test("a difference names the first field, with both values", () => {
  const [got, expected] = ["Kettle", "Title 1"].map((title) => json({ orders: [{ id: 1, title }] }));
  assert.equal(differenceOf(got, expected), { field: "orders[0].title", got: '"Kettle"', expected: '"Title 1"' });
  assert.equal(differenceOf("[]", "[1]"), { field: "[0]", got: "nothing", expected: "1" });
});

test("a field that varies is left out, and every other is still compared", () => {
  const { answer, fields } = withoutVarying(json([{ at: 1, name: "a" }]), json([{ at: 2, name: "a" }]));
  assert.equal(fields, ["[].at"]);
  assert.ok(matches(json([{ at: 9, name: "a" }]), answer));
  assert.not.ok(matches(json([{ at: 9, name: "b" }]), answer));
  assert.not.ok(matches("[]", answer));
  assert.is(withoutVarying(json({ at: 1 }), json({ at: 2 })).answer, undefined);
});

test("a type that is lost is named by its field", () => {
  assert.equal(shapeDifference({}, { "/0/at": "Date" }, json([{ at: "2031" }])), {
    field: "[0].at",
    got: "string",
    expected: "Date",
  });
});

test("what is left of two answers matches both", () => {
  const property = fc.property(fc.json({ maxDepth: 2 }), fc.json({ maxDepth: 2 }), (a, b) => {
    const { answer } = withoutVarying(json({ id: 1, rest: JSON.parse(a) }), json({ id: 1, rest: JSON.parse(b) }));
    for (const rest of [a, b]) assert.ok(matches(json({ id: 1, rest: JSON.parse(rest) }), answer));
    assert.not.ok(matches(json({ id: 2, rest: JSON.parse(a) }), answer));
  });
  fc.assert(property, runs(200));
});

test.run();
