import { expect, test } from "./playground";

const STOCK = '\uFEFFItem;Count;Unit price\r\n"rope; long";12;2.5\r\ncafé;7;0.25\r\n';

test("a dropped CSV file becomes a relation or a table", async ({ app }) => {
  await app.drop("my stock.csv", STOCK);
  await app.expectRows(["café|7|0.25", "rope; long|12|2.5"]);
  await expect(app.at("thead th")).toHaveText(["item symbol", "count_2 number", "unit_price float"]);
  await app.drop("my stock.csv", STOCK.replace("12", "13"));
  await expect(app.changes("my_stock")).toHaveText(["− rope; long, 12, 2.5", "+ rope; long, 13, 2.5"]);

  await app.language("SQL");
  await app.drop(`it's "odd".csv`, STOCK);
  await app.expectRows(["café|7|0.25", "rope; long|12|2.50"]);
});

test("a fact file serves the program's .input, also after Stop", async ({ app, page }) => {
  const program = ".decl edge(a: number, b: number)\n.input edge";
  await app.run(program);
  await expect(app.at("#problems")).toContainText("edge.facts");
  await app.drop("edge.facts", "1\t2\n3\tx\n");
  await expect(app.at("#problems")).toContainText("edge.facts, line 2");
  await app.drop("edge.facts", "1\t2\n");
  await app.expectRows(["1|2"]);
  await app.start("n(0). n(x + 1) :- n(x).");
  await page.getByRole("button", { name: "Stop" }).click();
  await app.run(program);
  await app.expectRows(["1|2"]);
  await app.drop("names.facts", 'a\t"1\n');
  await app.expectRows(['a|"1']);
  await page.getByRole("button", { name: "Remove edge.facts" }).click();
  await expect(app.at("#problems .error")).toContainText("edge.facts");
});

test("the user settles a first line that may be a header, and a dropped program opens", async ({ app, page }) => {
  await app.drop("pairs.csv", "1,2\n3,4\n");
  await page.getByRole("button", { name: "A row of data" }).click();
  await app.expectRows(["1|2", "3|4"]);
  await app.drop("sum.sql", "SELECT sum(column2) FROM read_csv('pairs.csv', header = false)");
  await app.expectRows(["6"]);
});
