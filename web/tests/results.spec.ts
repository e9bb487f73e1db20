import { expect, test } from "./playground";

test("a row has a proof, a relation a graph, and a rule a plan", async ({ app, page }) => {
  await page.getByRole("row", { name: "Cronus Ares" }).click();
  await expect(app.at(".claim")).toHaveText([
    'ancestor("Cronus", "Ares")',
    'ancestor("Cronus", "Zeus")',
    'parent("Cronus", "Zeus")',
    'parent("Zeus", "Ares")',
  ]);
  await app.at("button.rule").first().click();
  expect(await page.evaluate("getSelection().toString()")).toBe("ancestor(a, c) :- ancestor(a, b), parent(b, c).");

  await app.view("Plan");
  await expect(app.at(".plan")).toContainText("recursive stratum ancestor");
  await app.view("Graph");
  await expect(app.at(".edge")).toHaveCount(24);
  await expect(app.at(".node")).toHaveCount(11);
  await app.run("loop(1, 1). loop(1, 2). loop(2, 1). wide(1, 2, 3).");
  await expect(app.at("#table")).toContainText("Only two columns");
  await app.choose("loop");
  await expect(app.at(".edge")).toHaveCount(3);
});

test("a table pages through millions of rows, each with its own proof", async ({ app, page }) => {
  await app.run("cell(x, y) :- :range(0, x, 2000), :range(0, y, 1000).");
  await page.getByRole("button", { name: "Last page" }).click();
  await expect(app.at("tbody tr").last()).toHaveText("2,000,0001999999");
  await page.getByRole("spinbutton").fill("12346");
  await page.keyboard.press("Enter");
  await expect.poll(async () => (await app.rows())[0]).toBe("1234|500");
  await app.at("tbody tr").nth(2).click();
  await expect(app.at(".claim").first()).toHaveText("cell(1234, 502)");

  await app.command("SELECT i FROM generate_series(1, 250) AS s(i) ORDER BY i DESC");
  for (const [name, first] of Object.entries({ Last: "50", Previous: "150", First: "250" })) {
    await page.getByRole("button", { name: `${name} page` }).click();
    await expect.poll(async () => (await app.rows())[0]).toBe(first);
  }
});

test("a deep proof opens step by step", async ({ app }) => {
  await app.run("r(0). r(x - 1) :- r(x), x > -20000.");
  await app.at("tbody tr").first().click();
  await app.at('.claim[aria-expanded="false"]').click();
  await expect(app.at("button.claim").last()).toHaveText("r(-19987)");
});

test("users' text stays text", async ({ app }) => {
  const markup = "<img src=x onerror=alert(1)>";
  const staysText = async (selector) => {
    await expect(app.at(selector)).toContainText(markup);
    await expect(app.at("main img:not(.cm-widgetBuffer)")).toHaveCount(0);
  };
  const program = `e("${markup}", "\\"\\\\"). p(x, y) :- e(x, y), y != "${markup}".`;
  await app.run(program);
  await app.expectRows([`${markup}|"\\`]);
  await app.at("tbody tr").click();
  await staysText("#proof");
  for (const view of ["Plan", "Graph"]) {
    await app.view(view);
    await staysText("#table");
  }
  await app.command(`+e("${markup}", "b")`);
  await staysText("#changes");
  await app.drop(`${markup}.csv`, `a,b\n${markup}\n`);
  await staysText("#files");
  await staysText("#problems");
  await app.view("Rows");
  await app.command(`CREATE TABLE "${markup}"("${markup}" TEXT); INSERT INTO "${markup}" VALUES ('')`);
  await app.choose(markup);
  await staysText("#tables");
  await staysText("thead");
});

test("it works by keyboard on a narrow screen", async ({ app, page }) => {
  const tabTo = async (selector) => {
    for (let presses = 0; presses < 20 && !(await app.at(`${selector}:focus`).count()); presses++)
      await page.keyboard.press("Tab");
    await expect(app.at(`${selector}:focus`)).toHaveCount(1);
  };
  await page.setViewportSize({ width: 340, height: 640 });
  await tabTo(".cm-content");
  await page.keyboard.insertText("n(x) :- :range(0, x, 1000000).\n");
  await expect(app.at("#tables")).toContainText("1,000,000");
  await tabTo("#tables input");
  await page.keyboard.press("ArrowRight");
  await tabTo("#page-Next");
  await page.keyboard.press("Enter");
  await expect.poll(async () => (await app.rows())[0]).toBe("100");
  await expect(app.at("#page-Next")).toBeFocused();
  await tabTo("tbody tr");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(app.at(".claim").first()).toHaveText("n(101)");
  const rightEdges = await app
    .at("header > *, section, .bar :is(button, input, label)")
    .evaluateAll((all) => all.map((element) => element.getBoundingClientRect().right));
  expect(Math.max(...rightEdges)).toBeLessThanOrEqual(330);
});
