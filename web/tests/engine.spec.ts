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
  // The keys of `far` span one word more than 2^32 words of a bitmap.
  await app.run(`
    far(x * 3) :- :range(0, x, 300). far(2 ^ 38 + 9000).
    near(x, y * 5) :- :range(0, x, 2000), :range(0, y, 20).
    both(x, y) :- near(x, y), far(y), y != x.
    total(n) :- n = count : both(_, _).`);
  await app.expectRows(["13993"]);
  await app.command(`CREATE TABLE t AS SELECT * FROM generate_series(1, 5) AS s(i);
    CREATE MATERIALIZED VIEW v AS SELECT i FROM t ORDER BY i OFFSET 4294967297; SELECT count(*) FROM v`);
  await app.expectRows(["0"]);
});
