// What passes between the page and the worker.

export type Language = "datalog" | "sql";

export interface Program {
  language: Language;
  text: string;
}

/** A file that the user added. Adding one again gives it a new `version`. */
export interface DataFile {
  name: string;
  version: number;
  contents: Blob;
}

/** The `file` of a diagnostic or proof step whose place is in the editor's text. */
export const PROGRAM = "program";

/** An nj_diagnostic. `column` and `length` count bytes, and a `line` or `column` of 0 is unknown. */
export interface Diagnostic {
  code: string;
  message: string;
  hint: string;
  file: string;
  excerpt: string;
  line: number;
  column: number;
  length: number;
}

export class Failure extends Error {
  readonly diagnostic: Diagnostic;

  constructor(parts: Partial<Diagnostic> & { message: string }) {
    super(parts.message);
    this.diagnostic = { code: "", hint: "", file: "", excerpt: "", line: 0, column: 0, length: 0, ...parts };
  }
}

/** A relation, or a query's result. Views and virtual tables have a `size` of -1. */
export interface Table {
  name: string;
  kind: string;
  size: number;
}

export interface Column {
  name: string;
  type: string;
  isNumeric: boolean;
  isNullable: boolean;
}

export type Row = (string | null)[];

/** Some of a table's `size` rows, from the one at `first`. */
export interface Page {
  size: number;
  first: number;
  columns: Column[];
  rows: Row[];
}

/** What a commit did to a relation. A side holds only the first of its rows. */
export interface Change {
  relation: string;
  added: Pick<Page, "size" | "rows">;
  removed: Pick<Page, "size" | "rows">;
}

/** How the database stands after a run or a command, whether or not that succeeded. */
export interface Outcome {
  tables: Table[];
  /** Absent after the first run. */
  changes?: Change[];
  /** Tables that may have changed, but were too large to compare. */
  uncompared: string[];
  /** The result of the last query. */
  answer?: string;
  error?: Diagnostic;
  warnings: Diagnostic[];
  printed: string;
  milliseconds: number;
}

export interface ProofStep {
  kind: "asserted" | "derived" | "condition" | "aggregate" | "unexplained";
  text: string;
  rule: string | null;
  file: string | null;
  line: number;
  omitted: number;
  premises: number[];
}

export interface Point {
  x: number;
  y: number;
}

/** A picture of the first rows of a table of `size` rows. A node's point is its centre. */
export interface Drawing {
  size: number;
  width: number;
  height: number;
  nodes: (Point & { label: string; shown: string; width: number; height: number })[];
  edges: { from: number; to: number; row: Row; points: Point[] }[];
}

export interface Progress {
  round: number;
  bytes: number;
}

/** What the worker does for the page. */
export interface Requests {
  run(program: Program, files: DataFile[]): Outcome;
  command(text: string): Outcome;
  page(table: string, first: number, count: number): Page;
  why(relation: string, index: number): ProofStep[];
  plan(table: string): string;
  draw(table: string): Drawing;
  /** The text that loads a file into a new relation. In Datalog, fails with "bad-header" if `hasHeader` is needed. */
  loader(language: Language, files: DataFile[], name: string, relation: string, hasHeader?: boolean): string;
}

export type Request = { module: WebAssembly.Module } | { method: keyof Requests; parameters: unknown[] };

/** Each method's request gets one reply that is not progress, in order. After a crash the worker is of no use. */
export type Reply = { progress: Progress } | { result: unknown } | { failure: Diagnostic } | { crash: string };

export const isDatalog = (table: Table): boolean => table.kind === "asserted" || table.kind === "derived";

/** Whether its rows were given, and not computed. */
export const isBase = (table: Table): boolean => table.kind === "asserted" || table.kind === "table";
