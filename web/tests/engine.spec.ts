// Where the WebAssembly build differs from the native one: JavaScript's RegExp, a small stack, and 32-bit sizes.
import { expect, test } from "./playground";

test("match takes whole texts, byte by byte", async ({ app }) => {
  await app.run(String.raw`
    text("ab"). text("abc"). text("à"). text("a b").
    pattern("a|ab"). pattern(".."). pattern(".\\s.?"). pattern("\\xC3."). pattern("a)|(b").
    found(p, t) :- pattern(p), text(t), match(p, t).
    .output found`);
  await app.expectRows(["..|ab", "..|à", ".\\s.?|a b", "\\xC3.|à", "a|ab|ab"]);
  await expect(app.at("#problems")).toContainText("is not a regular expression");
});

test("nesting is refused before the stack is full", async ({ app }) => {
  await app.run(`n(${"(".repeat(20000)}1${")".repeat(20000)}).`);
  await expect(app.at("#problems")).toContainText("nested more than");
  await app.command(`SELECT ${Array(400).fill("1").join(" + ")}`);
  await app.expectRows(["400"]);
});

test("counts and spans beyond 32 bits are not cut short", async ({ app }) => {
  // The join searches the neighbours of 0 again and again, and a bitmap of them would have just over 2^32 words.
  await app.run(`
    e(0, x * 2) :- :range(1, x, 3000). e(0, 2 ^ 38 + 64).
    e(x, 0), e(x, x + 2), e(x, x + 3), e(x, x + 9), e(x, x + 10), e(x, x + 20) :- :range(1, x, 6000).
    triangle(x, y, z) :- e(x, y), e(y, z), e(z, x).`);
  await expect(app.at("#pager")).toContainText("44,922 rows");
  await app.command(`CREATE TABLE t AS SELECT * FROM generate_series(1, 5) AS s(i);
    CREATE MATERIALIZED VIEW v AS SELECT i FROM t ORDER BY i OFFSET 4294967297; SELECT count(*) FROM v`);
  await app.expectRows(["0"]);
});

test("ORDER BY sorts rows that are scattered, equal or in order", async ({ app }) => {
  for (const key of [(i) => (i * 7919) % 1009, (i) => i % 2, (i) => -i]) {
    const values = Array.from({ length: 1000 }, (_, i) => key(i + 1));
    await app.command(`SELECT v FROM (VALUES (${values.join("), (")})) AS t(v) ORDER BY v OFFSET 450`);
    await app.expectRows(
      values
        .sort((a, b) => a - b)
        .slice(450, 550)
        .map(String),
    );
  }
});
