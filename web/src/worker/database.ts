// One live database, with the results of its queries and the plans that it has run.
import {
  type Change,
  type Diagnostic,
  Failure,
  isDatalog,
  type Page,
  PROGRAM,
  type ProofStep,
  type Table,
} from "../protocol";
import { ask, call, listening, type Pointer, splitSql } from "./engine";

export const SHOWN_CHANGES = 50;

/** Sorting copies the rows out of their compressed form. Larger tables are shown in the order that they are stored in. */
const SORTED_ROWS = { datalog: 5_000_000, other: 50_000 };

/** In a plan, the engine's own rule for a derived relation's asserted rows, when it has none. */
const NO_ASSERTED_ROWS = /^ {2}\S+\(x1(, x\d+)*\)\n {4}not run: .*\n/gm;

/** Moves a place in a statement to its place in the script, in which it follows `before`. */
function placeInScript(diagnostic: Diagnostic, before: string): Diagnostic {
  if (diagnostic.file !== "query") return diagnostic;
  const lines = before.split("\n");
  const indent = diagnostic.line === 1 ? new TextEncoder().encode(lines.at(-1)).length : 0;
  return { ...diagnostic, file: PROGRAM, line: diagnostic.line + lines.length - 1, column: diagnostic.column + indent };
}

export class Database {
  /** Whether it may have SQL's tables or a command's rules, which replacing the program would not remove. */
  hasExtras = false;
  /** The name of the last query's result, until the caller clears it. */
  answer?: string;

  private readonly db = call("open");
  private rules = 0;
  private readonly watched: string[] = [];
  private readonly plans = new Map<string, string>();
  private readonly answers = new Map<string, Pointer>();
  private selected?: { name: string; rows: Pointer };

  close(): void {
    this.deselect();
    for (const rows of this.answers.values()) call("close_cursor", rows);
    call("close", this.db);
  }

  /** Does `work`, which may write, and adds to `changes` what its commits did to the watched relations. */
  changing(work: () => void, changes: Change[]): void {
    this.deselect();
    const side = (rows: Pointer): Page => this.read(this.sort(rows, SORTED_ROWS.other), 0, SHOWN_CHANGES);
    let plan = "";
    try {
      listening(
        {
          plan: (text) => (plan += text),
          change: ({ relation, added, removed }) =>
            changes.push({ relation: this.watched[relation], added: side(added), removed: side(removed) }),
        },
        work,
      );
      if (call("roll_back", this.db))
        throw new Failure({
          message: "the transaction was not committed, so it is undone",
          hint: "End it with COMMIT.",
        });
    } finally {
      call("roll_back", this.db);
      this.keepPlans(plan);
    }
  }

  /** Subscribes to the stored relations that are new. */
  watch(): void {
    for (const { name, size } of this.relations())
      if (size >= 0 && !this.watched.includes(name)) call("watch", this.db, name, this.watched.push(name) - 1);
  }

  setDatalog(text: string): void {
    this.rules = call("set_program", this.db, PROGRAM, text, BigInt(this.rules));
    for (const rows of this.answers.values()) call("close_cursor", rows);
    this.answers.clear();
  }

  runSql(script: string, warn: (warning: Diagnostic) => void): void {
    let before = "";
    for (const statement of splitSql(script)) {
      try {
        listening({ warning: (warning) => warn(placeInScript(warning, before)) }, () => {
          this.query(`query ${this.answers.size + 1}`, statement, true);
        });
      } catch (error) {
        throw error instanceof Failure ? new Failure(placeInScript(error.diagnostic, before)) : error;
      }
      before += statement;
    }
  }

  /** `+fact.`, `-fact.` and `?- body.` are Datalog, as in the shell, and anything else is SQL. */
  command(text: string): void {
    const [, sign, rest] = /^\s*(\?-|\+|-(?!-))?(.*?)\s*$/s.exec(text) as string[];
    if (!sign) for (const statement of splitSql(text)) this.query("answer", statement, true);
    else if (sign === "?-") this.query("answer", rest, false);
    else if (call("change_facts", this.db, rest.endsWith(".") ? rest : `${rest}.`, sign === "+")) this.hasExtras = true;
  }

  tables(): Table[] {
    const answers = [...this.answers].map(([name, rows]) => ({
      name,
      kind: "query",
      size: this.read(rows, 0, 0).size,
    }));
    return [...this.relations(), ...answers];
  }

  page(name: string, first: number, count: number): Page {
    return this.read(this.select(name), first, count);
  }

  why(relation: string, index: number): ProofStep[] {
    if (!this.page(relation, index, 1).rows.length) throw new Failure({ message: "that row has gone" });
    return ask("proof", "why", this.db, this.select(relation), BigInt(index));
  }

  plan(name: string): string {
    return this.plans.get(name) ?? "";
  }

  /** Runs one statement. Its rows, if it has any, become the table `name`. */
  private query(name: string, text: string, isSql: boolean): void {
    let plan = "";
    const rows = listening({ plan: (part) => (plan += part) }, () => call("ask", this.db, text, isSql));
    if (!rows) {
      this.hasExtras = true;
      this.keepPlans(plan);
      return;
    }
    this.answer = `(${name})`;
    call("close_cursor", this.answers.get(this.answer) ?? 0);
    this.answers.set(this.answer, rows);
    this.plans.set(this.answer, plan);
    if (!isSql) this.sort(rows, SORTED_ROWS.datalog);
  }

  /** Files each stratum's plan under the relations that its first line names, or that its hidden ones serve. */
  private keepPlans(text: string): void {
    if (!text) return;
    const relations = new Set(this.relations().map((table) => table.name));
    const fresh = new Map<string, string>();
    for (const stratum of text.replace(NO_ASSERTED_ROWS, "").split(/^(?=\S)/m)) {
      const names = /stratum (.*)/.exec(stratum)?.[1].split(", ") ?? [];
      for (const name of new Set(names.map((name) => (relations.has(name) ? name : name.replace(/(\.\d+)?#.*/, "")))))
        fresh.set(name, (fresh.get(name) ?? "") + stratum);
    }
    for (const [name, plan] of fresh) this.plans.set(name, plan);
  }

  private relations(): Table[] {
    const rows = call("list_relations", this.db);
    const page = this.read(rows, 0, 2 ** 31 - 1);
    call("close_cursor", rows);
    return page.rows.map(([name, kind, , size]) => ({ name: String(name), kind: String(kind), size: Number(size) }));
  }

  private read(rows: Pointer, first: number, count: number): Page {
    return ask("page", "read", this.db, rows, BigInt(first), count);
  }

  private sort(rows: Pointer, limit: number): Pointer {
    if (this.read(rows, 0, 0).size <= limit) call("sort", this.db, rows);
    return rows;
  }

  private select(name: string): Pointer {
    const known = this.selected?.name === name ? this.selected.rows : this.answers.get(name);
    if (known) return known;
    this.deselect();
    const table = this.relations().find((relation) => relation.name === name);
    const rows = call("select", this.db, name);
    this.selected = { name, rows };
    return this.sort(rows, table && isDatalog(table) ? SORTED_ROWS.datalog : SORTED_ROWS.other);
  }

  private deselect(): void {
    call("close_cursor", this.selected?.rows ?? 0);
    this.selected = undefined;
  }
}
