import { expect, test } from "./playground";

const ENDLESS = "n(0). n(x + 1) :- n(x).";

test("typing in a fact shows what it adds and removes downstream", async ({ app, page }) => {
  await page.getByText('"Triton"', { exact: true }).dblclick();
  await page.keyboard.insertText("Pegasus");
  await expect(app.changes("parent")).toHaveText(["− Poseidon, Triton", "+ Poseidon, Pegasus"]);
  await expect(app.changes("ancestor")).toHaveText([
    ...["Cronus", "Gaia", "Poseidon"].map((elder) => `− ${elder}, Triton`),
    ...["Cronus", "Gaia", "Poseidon"].map((elder) => `+ ${elder}, Pegasus`),
  ]);
  await expect(app.changes("sibling")).toHaveCount(0);
  await expect(app.at("tr.fresh")).toHaveCount(3);
});

test("rules, types and relations may change between runs, and a run undoes commands", async ({ app }) => {
  await app.run("e(1, 2). p(x) :- e(x, _).");
  await expect(app.at("#tables .name")).toHaveText(["e", "p"]);
  await app.run('e("a"). p(x, x) :- e(x).');
  await app.expectRows(["a|a"]);
  await app.command('+e("b")');
  await app.command("CREATE MATERIALIZED VIEW n AS SELECT count(*) FROM p");
  await app.choose("n");
  await app.expectRows(["2"]);
  await app.run('e("a"). p(x, x) :- e(x).');
  await expect(app.changes("p")).toHaveText(["− b, b"]);
  await app.command('+p("c", x) :- e(x)');
  await app.run('e("a"). p(x, x) :- e(x).');
  await expect(app.changes("p")).toHaveText(["− c, a"]);
  await app.run('.decl p(_, _) view\ne("a"). p(x, x) :- e(x).');
  await app.choose("p");
  await app.expectRows(["a|a"]);
  await expect(app.at("#problems")).toBeEmpty();
  await app.run("");
  await expect(app.at("#table")).toHaveText("There are no relations yet.");
});

test("editing a SQL script shows the difference, with equal rows counted", async ({ app }) => {
  const script = (values) => `CREATE TABLE t(a INTEGER); INSERT INTO t VALUES ${values};
    CREATE MATERIALIZED VIEW total AS SELECT sum(a) FROM t; CREATE VIEW plain AS SELECT a * 2 FROM t WHERE a > 1`;
  await app.language("SQL");
  await app.run(script("(1), (1), (5)"));
  await app.run(script("(1), (5), (7), (NULL)"));
  await expect(app.changes("t")).toHaveText(["− 1", "+ 7", "+ NULL"]);
  await expect(app.changes("total")).toHaveText(["− 7", "+ 13"]);
  await app.command("SELECT * FROM plain ORDER BY 1");
  await app.expectRows(["10", "14"]);
  await app.command("BEGIN; DELETE FROM t");
  await expect(app.at("#changes")).toContainText("The transaction was not committed");
  await app.choose("total");
  await app.expectRows(["13"]);
});

test("errors are marked in place, and the last results stay", async ({ app }) => {
  await app.run('.decl a(x: symbol)\na("é😀"). a(oops) :- a(_).');
  await expect(app.at(".cm-lintRange-error")).toHaveText("oops");
  await expect(app.at("#problems")).toContainText("line 2");
  expect(await app.rows()).toHaveLength(24);
  await app.run("a(x) :- missing(x).");
  await expect(app.at(".cm-lintRange-warning")).toContainText("missing");
  await app.run("#define N 1\na(N).");
  await expect(app.at("#problems")).toContainText("no C preprocessor");

  await app.language("SQL");
  await app.run("-- ü\nSELECT 1;\nSELECT 'é😀'; SELECT nothing_here;");
  await expect(app.at(".cm-lintRange-error")).toHaveText("nothing_here");
  await expect(app.at("#problems")).toContainText("line 3");
  await app.run("COPY (SELECT 1) TO 'out.csv'");
  await expect(app.at("#problems")).toContainText("out.csv");
});

test("Stop ends an endless run and leaves the page usable", async ({ app, page }) => {
  await app.start(ENDLESS);
  await expect(app.at("#progress")).toContainText("round");
  await page.keyboard.type(" // still typing");
  await page.getByRole("button", { name: "Stop" }).click();
  await expect(app.at("#status")).toHaveText("Stopped");
  await expect(app.at(".cm-content")).toHaveText(`${ENDLESS} // still typing`);
  await expect.poll(() => page.workers().length).toBe(0);
  await app.run("n(7).");
  await app.expectRows(["7"]);
});

test("a link carries the program to another tab", async ({ app, page, context }) => {
  const text = "SELECT 'naïve 😀 & #1' AS greeting;";
  await app.language("SQL");
  await app.run(text);
  await page.getByRole("button", { name: "Share" }).click();
  await expect(app.at("#link")).toBeVisible();
  const link = await app.at("#link").inputValue();
  const other = await context.newPage();
  await other.goto(link);
  await expect(other.locator(".cm-content")).toHaveText(text);
  await expect(other.locator("tbody td")).toHaveText("naïve 😀 & #1");
  await other.goto(link.slice(0, -9));
  await expect(other.locator("#problems")).toContainText("This link is damaged");
});

test("Back and Reload keep what was typed", async ({ app, page }) => {
  await app.run("mine(1).");
  await app.example("Shortest paths");
  await page.goBack();
  await app.expectRows(["1"]);
  await page.reload();
  await expect(app.at(".cm-content")).toHaveText("mine(1).");
});
