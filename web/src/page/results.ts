// The tables of the database, one of which is shown as rows, a graph or a plan; and the proof of a row.
import { Failure, isBase, isDatalog, type Outcome, type Table } from "../protocol";
import { badges } from "./changes";
import { type Client, Stopped } from "./client";
import { highlighted } from "./datalog";
import { byId, counted, digits, html, note, sentence } from "./dom";
import { graph } from "./graph";
import { proofTree } from "./proof";
import { PAGE_ROWS, pager, rowTable } from "./rows";

type Shown = { body: Element; bar?: HTMLElement[] };

const tableList = byId("tables", HTMLElement);
const viewList = byId("views", HTMLFormElement);
const body = byId("table", HTMLElement);
const bar = byId("pager", HTMLElement);
const proof = byId("proof", HTMLElement);

const rank = (table: Table): number => (table.kind === "query" ? 2 : isBase(table) ? 0 : 1);

/** Says what went wrong in place of an answer. Undefined if the worker was stopped. */
async function orFailure(answer: Promise<Shown>): Promise<Shown | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof Failure) return { body: note(`${sentence(error.message)}.`) };
    if (!(error instanceof Stopped)) throw error;
  }
}

export class Results {
  private outcome?: Outcome;
  private table?: Table;
  private first = 0;

  constructor(
    private readonly client: Client,
    private readonly reveal: (line: number) => void,
  ) {
    viewList.addEventListener("change", () => void this.showTable());
  }

  clear(message: string): void {
    this.outcome = this.table = undefined;
    tableList.replaceChildren();
    bar.replaceChildren();
    body.replaceChildren(note(message));
    this.clearProof();
  }

  /** Shows the table `wanted`, or else a new query's result, or the table that was shown, or `usual`. */
  show(outcome: Outcome, wanted?: string, usual?: string): void {
    if (outcome.answer !== this.outcome?.answer) wanted ??= outcome.answer;
    this.outcome = outcome;
    const tables = outcome.tables.toSorted((a, b) => rank(a) - rank(b));
    const named = [wanted, this.table?.name, usual].map((name) => tables.find((table) => table.name === name));
    const chosen = named.find(Boolean) ?? tables.at(-1);
    if (!chosen) {
      this.clear("There are no relations yet.");
      return;
    }
    tableList.replaceChildren(...tables.map((table) => this.chip(table, table === chosen)));
    this.choose(chosen, chosen.name === this.table?.name && !wanted && this.first < chosen.size ? this.first : 0);
  }

  private chip(table: Table, isChosen: boolean): HTMLElement {
    const input = html("input", { type: "radio", name: "table", value: table.name });
    input.checked = isChosen;
    input.addEventListener("change", () => this.choose(table, 0));
    return html(
      "label",
      { class: "chip", title: table.kind },
      input,
      html("span", { class: "name" }, table.name),
      html("span", { class: "size" }, table.size < 0 ? table.kind : digits(table.size)),
      ...badges(this.outcome?.changes?.filter((change) => change.relation === table.name) ?? []),
    );
  }

  private choose(table: Table, first: number): void {
    this.table = table;
    this.first = first;
    this.clearProof();
    void this.showTable();
  }

  private clearProof(): void {
    const hasProofs = !this.table || isDatalog(this.table);
    proof.replaceChildren(
      note(hasProofs ? "Choose a row to see why it holds." : "Only the rows of Datalog's relations have proofs."),
    );
  }

  private async showTable(): Promise<void> {
    const { table } = this;
    if (!table) return;
    body.ariaBusy = "true";
    const shown = await orFailure(this.render(table, new FormData(viewList).get("view")));
    body.ariaBusy = null;
    if (!shown || table !== this.table) return;
    const focused = bar.contains(document.activeElement) ? document.activeElement?.id : undefined;
    body.replaceChildren(shown.body);
    body.scrollTo(0, 0);
    bar.replaceChildren(...(shown.bar ?? []));
    if (focused) document.getElementById(focused)?.focus();
  }

  private async render(table: Table, view: unknown): Promise<Shown> {
    const changes = this.outcome?.changes?.filter((change) => change.relation === table.name) ?? [];
    const fresh = new Set(changes.flatMap((change) => change.added.rows.map((row) => JSON.stringify(row))));
    const explain = isDatalog(table) ? (index: number) => void this.showProof(table, index) : undefined;
    if (view === "plan") {
      const plan = isBase(table) ? "" : await this.client.request("plan", table.name);
      return {
        body: plan
          ? html("pre", { class: "plan" }, highlighted(plan))
          : note("These rows are read as they are stored, with no plan."),
      };
    }
    if (view === "graph") {
      const drawing = await this.client.request("draw", table.name);
      const { size, edges } = drawing;
      const total = (edges.length < size ? `The first ${edges.length} of ` : "") + counted(size, "row");
      return {
        body: size ? graph(drawing, fresh, explain) : note("No rows."),
        bar: [html("span", { class: "total" }, total)],
      };
    }
    const page = await this.client.request("page", table.name, this.first, PAGE_ROWS);
    const turnTo = (first: number): void => {
      this.first = first;
      void this.showTable();
    };
    return { body: rowTable(page, fresh, explain), bar: pager(page, turnTo) };
  }

  private async showProof(table: Table, index: number): Promise<void> {
    const steps = this.client.request("why", table.name, index);
    const shown = await orFailure(steps.then((found) => ({ body: proofTree(found, this.reveal) })));
    if (!shown || table !== this.table) return;
    proof.replaceChildren(shown.body);
    proof.scrollIntoView({ block: "nearest" });
  }
}
