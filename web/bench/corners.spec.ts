// The browser's part of bench/corners.py, which names the folder of its requests and facts in CORNERS.
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { test } from "../tests/playground";
import { untilShown } from "./timing";

const folder = process.env.CORNERS;
const requests = folder ? JSON.parse(readFileSync(join(folder, "requests.json"), "utf8")) : [];

for (const { name, language, program, inputs, changes, timeout } of requests)
  test(name, async ({ app, page }) => {
    test.setTimeout(1000 * timeout);
    const timed = async (type, action) => (await untilShown(page, type, "result", action)) / 1000;
    await app.language(language === "sql" ? "SQL" : "Datalog");
    await app.run(program); // fails for lack of its files, and runs again when they come
    const files = inputs.map((table) => join(folder, `${table}.facts`));
    const load = await timed("change", () => app.at("#picker").setInputFiles(files));
    const pairs = [];
    for (const [deletion, insertion] of changes)
      pairs.push(
        (await timed("submit", () => app.command(deletion))) + (await timed("submit", () => app.command(insertion))),
      );
    const [first, ...rest] = pairs;
    const seconds = { load, first, commit: rest.reduce((a, b) => a + b) / rest.length / 2 };
    const size = Number((await app.at('.chip:has(input[value="result"]) .size').textContent()).replaceAll(",", ""));
    appendFileSync(join(folder, "replies.jsonl"), JSON.stringify([name, { seconds, size }]) + "\n");
  });
