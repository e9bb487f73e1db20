// What the last edit or command added and removed.
import { type Change, isBase, type Outcome, type Row } from "../protocol";
import { digits, html, note } from "./dom";

export function badges(changes: Change[]): HTMLElement[] {
  const total = (side: "added" | "removed"): number => changes.reduce((sum, change) => sum + change[side].size, 0);
  return (["added", "removed"] as const)
    .filter(total)
    .map((side) => html("span", { class: `badge ${side}` }, (side === "added" ? "+" : "−") + digits(total(side))));
}

function rowsOf(change: Change, side: "added" | "removed"): HTMLElement[] {
  const { size, rows } = change[side];
  const item = (text: string): HTMLElement => html("li", { class: side }, `${side === "added" ? "+" : "−"} ${text}`);
  const text = (row: Row): string => row.map((value) => value ?? "NULL").join(", ") || "()";
  return [...rows.map(text), ...(size > rows.length ? [`${digits(size - rows.length)} more`] : [])].map(item);
}

/** The relations that were edited come before those downstream. */
export function changeList({ changes = [], uncompared, tables }: Outcome): HTMLElement[] {
  const edited = new Set(tables.filter(isBase).map((table) => table.name));
  const list: HTMLElement[] = changes
    .toSorted((a, b) => Number(edited.has(b.relation)) - Number(edited.has(a.relation)))
    .map((change) =>
      html(
        "div",
        { class: "change" },
        html("h3", {}, html("span", {}, change.relation), ...badges([change])),
        html("ul", {}, ...rowsOf(change, "removed"), ...rowsOf(change, "added")),
      ),
    );
  if (uncompared.length) list.push(note(`Too large to compare with the last run: ${uncompared.join(", ")}.`));
  return list.length ? list : [note("No row changed.")];
}
