// One page of a table, and the controls that turn it.
import type { Page } from "../protocol";
import { button, counted, digits, html, note } from "./dom";

export const PAGE_ROWS = 100;

const LONGEST_CELL = 1000;

/** One row at a time is in the tab order. The arrow keys move between rows, and Enter chooses one. */
function makeChoosable(rows: HTMLTableRowElement[], choose: (index: number) => void): void {
  rows.forEach((row, index) => {
    row.tabIndex = index ? -1 : 0;
    row.addEventListener("focus", () => {
      for (const other of rows) other.tabIndex = other === row ? 0 : -1;
    });
    row.addEventListener("click", () => {
      for (const other of rows) other.ariaCurrent = other === row ? "true" : null;
      choose(index);
    });
    row.addEventListener("keydown", (event) => {
      const moves: Partial<Record<string, number>> = {
        ArrowUp: index - 1,
        ArrowDown: index + 1,
        Home: 0,
        End: rows.length - 1,
      };
      const target = moves[event.key];
      if (target !== undefined) rows.at(Math.max(target, 0))?.focus();
      else if ((event.key === "Enter" && !event.ctrlKey && !event.metaKey) || event.key === " ") row.click();
      else return;
      event.preventDefault();
    });
  });
}

function cell(value: string | null, isNumeric: boolean): HTMLElement {
  const text = value === null ? "NULL" : value.length > LONGEST_CELL ? `${value.slice(0, LONGEST_CELL)}…` : value;
  return html("td", { class: `${isNumeric ? "numeric" : ""} ${value === null ? "null" : ""}` }, text);
}

/** `fresh` holds the JSON of rows that were just added. `choose` gets a row's index in the whole table. */
export function rowTable(page: Page, fresh: Set<string>, choose?: (index: number) => void): HTMLElement {
  if (!page.size) return note(page.columns.length ? "No rows." : "False.");
  const headings = page.columns.map(({ name, type, isNumeric }) =>
    html("th", { scope: "col", class: isNumeric ? "numeric" : "" }, name, " ", html("small", {}, type)),
  );
  const rows = page.rows.map((row, i) =>
    html(
      "tr",
      fresh.has(JSON.stringify(row)) ? { class: "fresh" } : {},
      html("th", { scope: "row" }, digits(page.first + i + 1)),
      ...(row.length ? row : ["true"]).map((value, column) => cell(value, page.columns.at(column)?.isNumeric ?? false)),
    ),
  );
  if (choose) makeChoosable(rows, (index) => choose(page.first + index));
  return html(
    "table",
    choose ? { class: "choosable" } : {},
    html("thead", {}, html("tr", {}, html("td"), ...headings)),
    html("tbody", {}, ...rows),
  );
}

/** The controls have ids, by which they keep the focus from page to page. */
export function pager({ size, first }: Page, turnTo: (first: number) => void): HTMLElement[] {
  const total = html("span", { class: "total" }, counted(size, "row"));
  const last = Math.ceil(size / PAGE_ROWS);
  if (last < 2) return [total];
  const present = first / PAGE_ROWS + 1;
  const go = (number: number): void => turnTo((Math.min(Math.max(Math.trunc(number) || 1, 1), last) - 1) * PAGE_ROWS);
  const turner = (name: string, sign: string, number: number): HTMLElement =>
    button(
      { id: `page-${name}`, "aria-label": `${name} page`, "aria-disabled": String(number === present) },
      () => go(number),
      sign,
    );
  const input = html("input", {
    id: "page-number",
    type: "number",
    min: 1,
    max: last,
    value: present,
    "aria-label": "Page",
  });
  input.addEventListener("change", () => go(input.valueAsNumber));
  const turners = [
    turner("First", "«", 1),
    turner("Previous", "‹", Math.max(present - 1, 1)),
    input,
    `of ${digits(last)}`,
    turner("Next", "›", Math.min(present + 1, last)),
    turner("Last", "»", last),
  ];
  return [total, html("span", { class: "turners" }, ...turners)];
}
