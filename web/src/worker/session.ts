// Keeps a database in step with the editor's program.
import { type Change, Failure, type Outcome, type Program, type Requests } from "../protocol";
import { compare } from "./compare";
import { Database } from "./database";
import { draw, DRAWN_ROWS } from "./draw";
import { listening, setFiles } from "./engine";
import { loader } from "./loader";

const MOST_PRINTED = 10_000; // characters

export function createSession(): Requests {
  let database = new Database();
  let hasRun = false;

  function report(work: (outcome: Outcome, changes: Change[]) => void): Outcome {
    const changes: Change[] = [];
    const outcome: Outcome = { tables: [], changes, uncompared: [], warnings: [], printed: "", milliseconds: 0 };
    database.answer = undefined;
    const start = performance.now();
    try {
      listening(
        {
          warning: (warning) => outcome.warnings.push(warning),
          printed: (text) => (outcome.printed += text.slice(0, MOST_PRINTED - outcome.printed.length)),
        },
        () => {
          work(outcome, changes);
        },
      );
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      outcome.error = error.diagnostic;
    }
    outcome.milliseconds = performance.now() - start;
    database.watch();
    return { ...outcome, tables: database.tables(), answer: database.answer };
  }

  /** The present database stays if the program fails. */
  function runAfresh(program: Program, outcome: Outcome): void {
    let other = new Database();
    try {
      other.changing(() => {
        if (program.language === "sql") other.runSql(program.text, (warning) => outcome.warnings.push(warning));
        else other.setDatalog(program.text);
      }, []);
      Object.assign(outcome, hasRun ? compare(database, other) : { changes: undefined });
      [database, other] = [other, database];
      hasRun = true;
    } finally {
      other.close();
    }
  }

  return {
    run: (program, files) => {
      setFiles(files);
      return report((outcome, changes) => {
        if (!hasRun || program.language === "sql" || database.hasExtras) runAfresh(program, outcome);
        else database.changing(() => database.setDatalog(program.text), changes);
      });
    },
    command: (text) => report((_, changes) => database.changing(() => database.command(text), changes)),
    page: (table, first, count) => database.page(table, first, count),
    why: (relation, index) => database.why(relation, index),
    plan: (table) => database.plan(table),
    draw: (table) => {
      const page = database.page(table, 0, DRAWN_ROWS);
      if (page.columns.length !== 2)
        throw new Failure({
          message: `only two columns can be drawn as a graph, and ${table} has ${page.columns.length}`,
        });
      return draw(page);
    },
    loader: (language, files, name, relation, hasHeader) => {
      setFiles(files);
      return loader(language, files.filter((file) => file.name === name)[0], relation, hasHeader);
    },
  };
}
