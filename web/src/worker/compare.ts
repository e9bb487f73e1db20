// The difference between two databases. A SQL script is a series of steps, so an edited one runs in a new database.
import type { Change, Outcome, Row } from "../protocol";
import { type Database, SHOWN_CHANGES } from "./database";

const COMPARED_ROWS = 50_000;

/** Those of `rows` that are left once each of `others` has cancelled an equal one. */
function surplus(rows: Row[], others: Row[]): Change["added"] {
  const counts = new Map<string, number>();
  for (const key of others.map((row) => JSON.stringify(row))) counts.set(key, (counts.get(key) ?? 0) + 1);
  const left = rows.filter((row) => {
    const key = JSON.stringify(row);
    const count = counts.get(key) ?? 0;
    counts.set(key, count - 1);
    return count <= 0;
  });
  return { size: left.length, rows: left.slice(0, SHOWN_CHANGES) };
}

/** As a subscriber would hear it: of the stored relations that the older one has. */
export function compare(older: Database, newer: Database): Pick<Outcome, "changes" | "uncompared"> {
  const sizes = new Map(newer.tables().map((table) => [table.name, table.size]));
  const changes = [];
  const uncompared = [];
  for (const { name, kind, size } of older.tables()) {
    if (kind === "query" || size < 0) continue;
    const newSize = sizes.get(name) ?? -1;
    if (Math.max(size, newSize) > COMPARED_ROWS) {
      uncompared.push(name);
      continue;
    }
    const before = older.page(name, 0, size).rows;
    const after = newSize < 0 ? [] : newer.page(name, 0, newSize).rows;
    const change = { relation: name, added: surplus(after, before), removed: surplus(before, after) };
    if (change.added.size || change.removed.size) changes.push(change);
  }
  return { changes, uncompared };
}
