// Times the page from a user's action to the rows on the screen. Needs the native build, to compare with.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "../tests/playground";
import { untilShown } from "./timing";

const RUNS = 5;

/** Prints and returns the median. */
async function measure(title, once) {
  const times = [];
  for (let run = 0; run < RUNS; run++) times.push(await once());
  const median = times.sort((a, b) => a - b)[RUNS >> 1];
  console.log(`${title}: ${median.toFixed(0)} ms`);
  return median;
}

test("examples", async ({ app, page, site }) => {
  await measure("Load the page, and run the first example", async () => {
    await page.goto("about:blank");
    await page.goto(site);
    await page.waitForFunction(() => document.querySelector("tbody"));
    return page.evaluate(() => performance.now());
  });
  let fact = 0;
  await page.getByLabel("Run as I type").uncheck();
  await measure("Add a fact, and press Run", async () => {
    await app.at(".cm-content").press("ControlOrMeta+End");
    await page.keyboard.insertText(`parent("Ares", "${++fact}").`);
    return untilShown(page, "click", `${24 + 4 * fact} rows`, () => app.at("#run").click());
  });

  const native = await measure("Triangles, native", () => {
    const start = performance.now();
    execFileSync("../build/natterjack", ["-j1", "examples/triangles.dl"]);
    return performance.now() - start;
  });
  const computed = [];
  await measure("Triangles, until the first page", async () => {
    await page.goto("about:blank"); // so that no run finds the engine warm
    await page.goto(site);
    await app.settled();
    const time = await untilShown(page, "change", "2,999,997", () => app.example("Million-spoke triangles"));
    const [, amount, unit] = /([\d.]+) (m?s)/.exec(await app.at("#status").textContent());
    computed.push(amount * (unit === "s" ? 1000 : 1));
    return time;
  });
  const inBrowser = await measure("Triangles, computed", () => computed.pop());
  await measure("Turn to another page of those", () =>
    untilShown(page, "change", "2,999,997", async () => {
      await page.getByRole("spinbutton").fill(String(20000 + ++fact));
      await page.keyboard.press("Enter");
    }),
  );
  expect(inBrowser / native).toBeLessThanOrEqual(3);
});

test("a million rows of a 50 MB CSV file", async ({ app, page, site }, info) => {
  test.setTimeout(300_000);
  const path = info.outputPath("orders.csv");
  const row = (_, i) =>
    `${i},customer ${(i * 7919) % 50021},2024-0${1 + (i % 9)}-1${i % 10},${((i * 31) % 99991) / 100},warehouse ${i % 97}\n`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, "id,customer,day,price,origin\n" + Array.from({ length: 1e6 }, row).join(""));
  for (const language of ["Datalog", "SQL"])
    await measure(`Add the file, in ${language}`, async () => {
      await page.goto("about:blank");
      await page.goto(site);
      await app.language(language);
      return untilShown(page, "change", "1,000,000 rows", () => app.at("#picker").setInputFiles(path));
    });
  for (const [query, size] of [
    ["SELECT origin, sum(price) FROM orders GROUP BY origin", "97 rows"],
    ["SELECT * FROM orders ORDER BY customer, price", "1,000,000 rows"],
  ])
    await measure(query, () => untilShown(page, "submit", size, () => app.command(query)));
});
