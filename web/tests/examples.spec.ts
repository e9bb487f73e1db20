import { expect, test } from "./playground";

// For each example: its tables' sizes, its first row, and a table's size after the suggested command.
const expected = {
  Ancestors: ["parent10ancestor24sibling3", "Ares|Harmonia", "ancestor18−6"],
  "Shortest paths": ["road12distance10link24offer25route9", "Bath|272", "distance10+3−3"],
  "Points-to analysis": ["assign1load1new3store2alias3holds2points_to6", "box|new Box", "(answer)2"],
  "Million-spoke triangles": ["link3,000,000triangle2,999,997", "0|1|2", "triangle3,000,003+6"],
  Sensors: ["answer130,816reading16,842,496window65,536", "0|0", "answer130,819+3"],
  "Students (SQL views)": [
    "students3takes5courses3sallies2sallies_mean1(query 1)3",
    "Fields|Logic|-0.5",
    "sallies2+1−1",
  ],
};

test("every example runs, and so does its command", async ({ app }) => {
  await expect(app.at("#examples option:enabled")).toHaveText(Object.keys(expected));
  for (const [title, [sizes, firstRow, changed]] of Object.entries(expected)) {
    await app.example(title);
    await expect(app.at("#tables")).toHaveText(sizes);
    await expect(app.at("#problems")).toBeEmpty();
    expect((await app.rows())[0]).toBe(firstRow);
    await app.command("");
    await expect(app.at("#tables")).toContainText(changed);
  }
});
